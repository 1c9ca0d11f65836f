"""Turns a scene's objects and a seed into solid shapes at poses."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.reading import blame
from interlock.config.scene import Scene
from interlock.config.values import Pose, Solid
from interlock.robot.model import Robot
from interlock.robot.transforms import from_rpy
from interlock_sim.config import Hollow, SimConfig, SimObject
from interlock_sim.imported import imported_shapes


class Stream(IntEnum):
    """Each use of the seed draws from a stream of its own, so runs of one seed stay paired."""

    LAYOUT = 0
    CAMERA = 1
    POLICY = 2


def generator(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, stream, index])


@dataclass(frozen=True, eq=False)
class Placed:
    """An object of one run."""

    config: SimObject
    pose: Array
    shapes: tuple[Array, ...]
    """Convex pieces, each (n, 3) vertices in the object's frame."""

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def moves(self) -> bool:
        return bool(self.config.mass or self.config.visit)


def lay_out(scene: Scene, config: SimConfig, seed: int) -> list[Placed]:
    """Place the scene's fixtures, which are real too, and then the simulator's own objects."""
    fixtures = [SimObject(name=fixture.name, solids=(fixture,)) for fixture in scene.fixtures]
    random = generator(seed, Stream.LAYOUT)
    placed: dict[str, Placed] = {}
    for thing in (*fixtures, *config.objects):
        vary = thing.vary
        x, y, z, yaw = random.uniform(-1, 1, 4) * (vary.x, vary.y, vary.z, vary.yaw)
        pose = from_rpy((0, 0, 0), (0, 0, yaw)) @ thing.pose.matrix
        pose[:3, 3] = np.add(thing.pose.position, (x, y, z))
        if thing.frame:
            pose = placed[thing.frame].pose @ pose
        with blame(scene.source, f"sim.objects: {thing.name}"):
            shapes = [piece for solid in _solids(thing) for piece in solid.pieces()]
            if thing.mjcf:
                shapes += imported_shapes(thing.mjcf, Path(scene.source or "").parent)
        placed[thing.name] = Placed(thing, pose, tuple(shapes))
    return list(placed.values())


def start_position(config: SimConfig, robot: Robot) -> Array:
    pairs = zip(robot.joint_names, robot.home, strict=True)
    return np.array([config.start.get(name, home) for name, home in pairs])


def hand_link(robot: Robot) -> str:
    """The link that the policy steers and the fingers move with."""
    return robot.grippers[0].hand if robot.grippers else robot.links[-1].name


def _solids(thing: SimObject) -> list[Solid]:
    solids = list(thing.solids)
    if thing.box:
        solids.append(Solid(box=thing.box, pose=Pose(position=(0, 0, thing.box[2] / 2))))
    if thing.cylinder:
        standing = Pose(position=(0, 0, thing.cylinder.length / 2))
        solids.append(Solid(cylinder=thing.cylinder, pose=standing))
    if thing.hollow:
        solids += _walls(thing.hollow)
    return solids


def _walls(hollow: Hollow) -> list[Solid]:
    x, y, z = hollow.inside
    inner = np.array([[-x / 2, -y / 2, 0], [x / 2, y / 2, z]])
    walls = []
    # Each wall spans those made before it, so they meet without overlapping.
    for axis, letter in enumerate("xyz"):
        for end, sign in enumerate("-+"):
            if sign + letter in hollow.open:
                continue
            wall = inner.copy()
            wall[1 - end, axis] = inner[end, axis]
            wall[end, axis] = inner[end, axis] = inner[end, axis] + hollow.wall * (2 * end - 1)
            size, centre = wall[1] - wall[0], wall.mean(axis=0)
            walls.append(Solid(box=tuple(size), pose=Pose(position=tuple(centre))))
    return walls
