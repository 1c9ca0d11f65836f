"""Random linkages, with kinematics and distances that owe nothing to the kernel."""

from itertools import combinations

import numpy as np
from benchmarks.geometry.arms import convex, gap
from scipy.spatial.transform import Rotation

from interlock.robot.model import JointKind, Link, Part, Robot

JOINTS = 5


def random_pose(rng, spread):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(rng.normal(size=3)).as_matrix()
    pose[:3, 3] = rng.uniform(-spread, spread, 3)
    return pose


def lump(rng, size):
    """Anything from a needle to a plate to a pebble."""
    points = rng.uniform(-1, 1, (rng.integers(4, 40), 3)) * size * rng.uniform(0.03, 1, 3)
    pose = random_pose(rng, size)
    return points @ pose[:3, :3].T + pose[:3, 3]


def linkage(rng):
    """A branching chain of turning, sliding, fixed and mimic joints about arbitrary axes."""
    links = [Link("0")]
    for i, index in enumerate([*range(JOINTS), -1, 1], start=1):
        axis = rng.normal(size=3)
        kind = JointKind.PRISMATIC if rng.random() < 0.2 else JointKind.REVOLUTE
        links.append(
            Link(
                name=str(i),
                parent=max(i - 1 - 2 * (rng.random() < 0.25), 0),
                origin=random_pose(rng, 0.2),
                kind=JointKind.FIXED if index < 0 else kind,
                axis=axis / np.linalg.norm(axis),
                index=index,
                multiplier=0.1 if kind == JointKind.PRISMATIC else rng.choice((1.0, -1.5)),
                offset=rng.uniform(-0.1, 0.1),
            )
        )
    parts = tuple(Part(link.name, link.name, lump(rng, 0.08)) for link in links[1:6])
    ones = np.ones(JOINTS)
    pairs = tuple(combinations((part.link for part in parts), 2))
    names = tuple(f"j{i}" for i in range(JOINTS))
    return Robot(
        "linkage", names, tuple(links), parts, -8 * ones, 8 * ones, ones, ones, 0 * ones, pairs
    )


def place(robot, q):
    poses = []
    for link in robot.links:
        move, value = np.eye(4), link.multiplier * q[link.index] + link.offset
        if link.kind == JointKind.REVOLUTE:
            move[:3, :3] = Rotation.from_rotvec(link.axis * value).as_matrix()
        elif link.kind == JointKind.PRISMATIC:
            move[:3, 3] = link.axis * value
        poses.append((poses[link.parent] if poses else np.eye(4)) @ link.origin @ move)
    return dict(zip((link.name for link in robot.links), poses, strict=True))


class Truth:
    """coal's least distance between checked pairs, and from any part to a fixed obstacle."""

    def __init__(self, robot, obstacles=()):
        self.robot = robot
        self.shapes = {part.link: convex(part.vertices) for part in robot.parts}
        self.obstacles = [convex(vertices) for vertices in obstacles]

    def __call__(self, q):
        poses = place(self.robot, q)
        placed = {link: (shape, poses[link]) for link, shape in self.shapes.items()}
        own = [gap(*placed[a], *placed[b]) for a, b in self.robot.self_pairs]
        rest = [gap(*p, shape, np.eye(4)) for p in placed.values() for shape in self.obstacles]
        return min(own + rest)
