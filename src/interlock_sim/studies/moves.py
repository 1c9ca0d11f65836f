"""The studies' scenes, and the straight moves that they make in them."""

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene, load_scene
from interlock.files import find
from interlock.plans import Plan, PosePlan
from interlock.plans.plan import ease
from interlock.robot.model import Robot

RATE = 30
"""Rows a second."""


def study_scene(name: str) -> Scene:
    return load_scene(find(name, "scenes/studies"))


def straight_move(robot: Robot, link: str, middle: Array, move: Array, seconds: float) -> Plan:
    """With the least jerk and without turning, through where `middle` puts the link."""
    steps = round(seconds * RATE)
    poses = np.tile(robot.pose(middle, link), (steps + 1, 1, 1))
    poses[:, :3, 3] += np.outer(ease(np.linspace(0, 1, steps + 1)) - 0.5, move)
    return PosePlan.of(poses, seconds / steps, link).solved(robot, middle)


def heading(random: np.random.Generator) -> Array:
    """A level unit vector."""
    angle = random.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle), 0.0])
