"""The world as a scene declares it, before any measurement."""

from numpy.typing import ArrayLike

from interlock.config.scene import Scene
from interlock.robot.model import Robot
from interlock.world.world import World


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
