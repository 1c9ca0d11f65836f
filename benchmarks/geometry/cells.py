"""Work cells made from seeds, with nothing aligned to an axis."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.robot.transforms import look_at, shift

ROD_DIAMETER = 0.012
CAMERA_DISTANCE = 1.3


class Kind(StrEnum):
    TABLE = "table"
    SHELF = "shelf"
    CLUTTER = "clutter"
    ROD = "rod"
    ROOM = "room"


@dataclass(frozen=True, eq=False)
class Solid:
    """A box, or a cylinder as a 48-sided prism: cameras and coal get the same polytope."""

    kind: Kind
    size: Array
    pose: Array
    round: bool = False

    @cached_property
    def mesh(self) -> trimesh.Trimesh:
        if self.round:
            return trimesh.creation.cylinder(
                self.size[0] / 2, self.size[2], sections=48, transform=self.pose
            )
        return trimesh.creation.box(self.size, self.pose)


def tilt(rng: np.random.Generator, most: float, yaw: float | None = None) -> Array:
    """A lean of up to `most` radians about x and y, and a turn about z."""
    pose = np.eye(4)
    angles = [*rng.uniform(-most, most, 2), rng.uniform(-np.pi, np.pi) if yaw is None else yaw]
    pose[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix()
    return pose


def furniture(rng: np.random.Generator, size: float) -> list[Solid]:
    """A tilted table with leaning clutter and rods, and a skewed shelf, in a room."""
    return _room(rng, size) + _table(rng, size) + _shelf(rng, size)


def camera_poses(rng: np.random.Generator, size: float, count: int) -> list[Array]:
    """Optical frames spread around the cell, each about 1.3 m from its middle."""
    poses, first = [], rng.uniform(-0.4, 0.4)
    spread = np.linspace(-1, 1, count) * {2: 1.0, 3: 1.7}.get(count, 2.1) * (count > 1)
    for azimuth in first + spread + rng.uniform(-0.15, 0.15, count):
        target = size * (np.array([0.25, 0.0, 0.3]) + rng.uniform(-0.05, 0.05, 3))
        rise = rng.uniform(0.45, 0.9)
        outward = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(rise)]) * np.cos(rise)
        position = target + outward * CAMERA_DISTANCE * rng.uniform(0.92, 1.08)
        poses.append(look_at(position, target) @ tilt(rng, 0.0, rng.uniform(-0.2, 0.2)))
    return poses


def _room(rng: np.random.Generator, size: float) -> list[Solid]:
    """A floor and walls beyond the arm's reach, so that every ray has a reading."""
    turn = tilt(rng, 0.02)
    floor = shift((0, 0, -1.15 * size - 0.15))
    solids = [Solid(Kind.ROOM, np.array([4.4, 4.4, 0.1]), turn @ floor)]
    for quarter in range(4):
        wall = tilt(rng, 0.0, quarter * np.pi / 2) @ shift((2.05, 0, 0.5))
        solids.append(Solid(Kind.ROOM, np.array([0.1, 4.4, 5.0]), turn @ wall))
    return solids


def _table(rng: np.random.Generator, size: float) -> list[Solid]:
    centre = size * rng.uniform((0.58, -0.08, -0.06), (0.66, 0.08, 0.04))
    # The start clearance does not shrink with the arm.
    centre[0] += 0.1 * (1 - size)
    top = shift(centre) @ tilt(rng, 0.08, rng.uniform(-0.2, 0.2))
    slab = size * np.array([0.6, 1.1, 0.04])
    solids = [Solid(Kind.TABLE, slab, top @ shift((0, 0, -slab[2] / 2)))]

    def stand(kind: Kind, extents: Array, lean: float, rounded: bool) -> Solid:
        foot = shift((*(rng.uniform(-0.42, 0.42, 2) * slab[:2]), 0.0))
        pose = top @ foot @ tilt(rng, lean) @ shift((0, 0, 0.45 * extents[2]))
        return Solid(kind, extents, pose, rounded)

    for index in range(7):
        extents = size * rng.uniform((0.04, 0.04, 0.06), (0.12, 0.12, 0.25))
        rounded = index % 3 == 0
        solids.append(stand(Kind.CLUTTER, extents[[0, 0 if rounded else 1, 2]], 0.35, rounded))
    for _ in range(3):
        extents = np.array([ROD_DIAMETER, ROD_DIAMETER, size * rng.uniform(0.35, 0.65)])
        solids.append(stand(Kind.ROD, extents, 0.4, True))
    return solids


def _shelf(rng: np.random.Generator, size: float) -> list[Solid]:
    bearing = rng.choice((-1, 1)) * rng.uniform(1.2, 2.2)
    skew = tilt(rng, 0.1, rng.uniform(-0.3, 0.3))
    frame = tilt(rng, 0.0, bearing) @ shift((size * rng.uniform(0.6, 0.72), 0, 0)) @ skew
    depth, width, height = size * rng.uniform((0.22, 0.45, 0.5), (0.3, 0.6, 0.62))
    boards = [((depth, width, 0.018), (0, 0, level * height / 2)) for level in range(3)]
    boards += [((depth, 0.018, height), (0, side * width / 2, height / 2)) for side in (-1, 1)]
    return [Solid(Kind.SHELF, np.array(extents), frame @ shift(at)) for extents, at in boards]
