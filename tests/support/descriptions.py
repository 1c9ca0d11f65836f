"""Small robot descriptions, written for a test."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

BOX = '<box size="0.05 0.05 0.05"/>'


def link(name, geometry=BOX, xyz="0 0 0", tag="collision"):
    solid = f'<{tag}><origin xyz="{xyz}"/><geometry>{geometry}</geometry></{tag}>'
    return f'<link name="{name}">{solid if geometry else ""}</link>'


def joint(name, parent, child, kind="revolute", xyz="0 0 0.2", axis="0 1 0", span=1.0, more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/>'
        f'<limit lower="{-span}" upper="{span}" velocity="1" effort="1"/>{more}</joint>'
    )


def urdf(folder, *elements, name="arm.urdf"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<robot name="arm">{"".join(elements)}</robot>')
    return path


def one_joint(folder, geometry, name="arm.urdf"):
    """A base, and a link named `tip` with this geometry."""
    return urdf(folder, link("base"), link("tip", geometry), joint("j", "base", "tip"), name=name)


def pieces_of(robot, name):
    return [part.vertices for part in robot.parts if part.link == name]


def outside(points, pieces):
    """How far each point lies beyond the nearest piece's planes; negative inside one."""
    planes = [ConvexHull(piece).equations for piece in pieces]
    return np.min([(points @ p[:, :3].T + p[:, 3]).max(axis=1) for p in planes], axis=0)


def fork():
    """A U, 200 mm wide and tall, with 20 mm walls and nothing at its origin."""
    outline = [(-5, -5), (5, -5), (5, 5), (4, 5), (4, -4), (-4, -4), (-4, 5), (-5, 5)]
    faces = [(0, 1, 4), (0, 4, 5), (1, 2, 3), (1, 3, 4), (0, 5, 6), (0, 6, 7)]
    mesh = trimesh.creation.extrude_triangulation(np.array(outline) / 50, np.array(faces), 0.05)
    return mesh.apply_translation((0, 0, -0.025))
