"""The poses through which the simulated operator jogs an arm, as the hardware page advises."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.kernel.kernel import Kernel
from interlock.motion.limits import gripper_joints
from interlock.world.world import World

POSES, TRIED = 16, 8000
SWING = 1.1
"""Radians within which each joint stays of its start."""
SPEED, LEAST_MOVE = 1.4, 0.7
"""The mean rad/s of the joint that goes furthest, and the least seconds of a move."""
ROOM = 0.02
"""Metres that the operator keeps between the arm and any object."""
SIDES = 6
_AIMED = np.cos(0.35)
_LOOK_FROM = (0.18, 0.5)
"""Metres between a camera on the arm and what it is pointed at."""

Shapes = Sequence[tuple[str, Array]]


def tour(scene: Scene, shapes: Shapes, start: Array, seed: int) -> Iterator[tuple[Array, Array]]:
    """The times and rows of curved moves that keep well clear of `shapes`.

    They point each camera on the arm at the things in the touch region, from several sides.
    """
    robot, random = scene.load_robot(), np.random.default_rng([seed, POSES])
    world = World(robot, scene.base.matrix)
    world.declare_clear(*world.bounds)
    for name, shape in shapes:
        world.declare_fixture(name, shape)
    kernel = Kernel(robot, world)
    # A small arm's shoulder is nearer to the table than that, wherever it goes.
    room = np.minimum(ROOM, 0.9 * kernel.clearances([start], 2 * ROOM)[0])
    swing = np.minimum(SWING, (robot.upper - robot.lower) / 3)
    swing[gripper_joints(robot)] = 0.0
    sizes = random.uniform(0.5, 1, (TRIED, 1))
    goals = start + random.uniform(-1, 1, (TRIED, len(start))) * sizes * swing
    looks = _looks(scene, goals, _things(scene, shapes))
    # Only a low view sees under a roof, so it counts for several others.
    fresh = np.resize([1.0] * SIDES + [3.0], looks.shape[1])
    untried = np.ones(TRIED, bool)
    time = np.linspace(0.0, 1.0, 51)
    part, here = (time**2 * (3 - 2 * time))[:, None], start
    for _ in range(POSES):
        for index in np.argsort(-(looks @ fresh), kind="stable"):
            bulge = random.uniform(-0.5, 0.5, len(start)) * swing
            rows = here + part * (goals[index] - here) + part * (1 - part) * bulge
            if untried[index] and kernel.check_margins(rows, room, 0.002):
                break
        else:
            return
        yield time * max(abs(rows[-1] - here).max() / SPEED, LEAST_MOVE), rows
        fresh[looks[index]] *= 0.2
        here = rows[-1]
        untried &= abs(goals - here).max(axis=1) > 0.3


def _things(scene: Scene, shapes: Shapes) -> Array:
    """Places about the touch region at which there is something other than a table or a wall."""
    places = {}
    for _, shape in shapes if scene.touch else ():
        low, high = shape.min(axis=0), shape.max(axis=0)
        assert scene.touch
        if (high - low).max() < 0.6:
            for place in ((low + high) / 2, np.append((low + high)[:2] / 2, high[2])):
                if abs(place.clip(scene.touch.lower, scene.touch.upper) - place).max() < 0.1:
                    places[tuple(np.rint(place / 0.08))] = place
    return np.reshape(list(places.values()), (-1, 3))


def _looks(scene: Scene, goals: Array, things: Array) -> NDArray[np.bool_]:
    """For each goal, whether it shows each thing from each side, and from low down."""
    found = np.zeros((len(goals), len(things), SIDES + 1), bool)
    for camera in (one for one in scene.cameras if one.link):
        poses = camera.pose_at(scene.load_robot(), scene.base.matrix, goals)
        rays = things - poses[:, None, :3, 3]
        ranges = np.linalg.norm(rays, axis=2)
        aimed = np.einsum("ijk,ik->ij", rays, poses[:, :3, 2]) > _AIMED * ranges
        aimed &= (ranges > _LOOK_FROM[0]) & (ranges < _LOOK_FROM[1])
        sides = np.rint(np.arctan2(rays[..., 1], rays[..., 0]) / (2 * np.pi) * SIDES) % SIDES
        sides[rays[..., 2] > -0.1 * ranges] = SIDES
        found |= aimed[..., None] & (sides[..., None] == np.arange(SIDES + 1))
    return found.reshape(len(goals), -1)
