"""The world as a scene declares it, before any measurement."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from interlock.config.scene import Scene
from interlock.convex import CUBE
from interlock.robot.model import Robot
from interlock.world.views import KeptView
from interlock.world.world import CELL, World


def recall(world: World, scene: Scene, views: Sequence[KeptView]) -> None:
    """Add a scene's kept views to its declared world, after the start clearance."""
    for view in views:
        view.show(world)
    # The boxes were approved with these surfaces known, so their shadows are no news there.
    for box in scene.clear if views else ():
        lower, upper = np.clip([box.lower, box.upper], *world.bounds)
        if (upper - lower).min() > CELL and not len(world.surface(lower, upper)):
            world.erase(np.where(CUBE > 0, upper, lower))


def declared_world(scene: Scene, robot: Robot, q: ArrayLike | None = None) -> World:
    """Return a world with the scene's clear volumes, OctoMap file and fixtures.

    With `q`, the robot's first measured position, the start clearance is declared too.
    """
    world = World(robot, base=scene.base.matrix)
    for box in scene.clear:
        world.declare_clear(box.lower, box.upper)
    if q is not None:
        world.declare_clear_around(q, scene.start_clearance)
    if scene.octomap and scene.octomap.file:
        from interlock.world.octomap import set_tree

        set_tree(world, scene.octomap.read())
    for fixture in scene.fixtures:
        for piece in fixture.pieces():
            world.declare_fixture(fixture.name, piece)
    return world
