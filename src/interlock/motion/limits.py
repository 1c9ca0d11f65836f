"""How a robot's speed and acceleration limits are shared out."""

import numpy as np

from interlock.arrays import Array
from interlock.robot.model import Robot

CORNERING = 0.7
"""The share of the acceleration limit that a path's own curvature may use."""
SHAPING = 0.8
"""The share that a motion may use in all. The rest is kept for braking anywhere along it."""
FOLLOWING = 0.95
"""The share that a motion and its braking may use together."""
STEP = 0.01
"""Seconds of path between the places at which the limits are applied."""
SUDDEN = 400.0
"""The most that the squared rate may change in a second of path, however slow the path is."""


def gripper_joints(robot: Robot) -> list[int]:
    return [robot.joint_names.index(gripper.joint) for gripper in robot.grippers]


def acceleration_limits(robot: Robot) -> Array:
    """A gripper takes position goals and ramps by itself, so only its speed is limited."""
    limits = robot.max_acceleration.copy()
    limits[gripper_joints(robot)] = np.inf
    return limits


def rate_budget(places: Array, speeds: Array, spare: Array) -> Array:
    """How much the squared rate may change from `places[0]` to each place.

    At rate `r` a joint accelerates by `q'' r² + q' (r²)' / 2`. `spare` is what the first term
    leaves of the limit and `speeds` is `|q'|`, both for each interval and joint.
    """
    load = (speeds / np.maximum(spare, 1e-9)).max(axis=1)
    slopes = 2 / np.maximum(load, 2 / SUDDEN)
    return np.concatenate(([0.0], np.cumsum(slopes * np.diff(places))))


def elapsed(places: Array, rates: Array) -> Array:
    """Seconds from `places[0]` to each place, at constant acceleration between them."""
    mean = np.maximum(rates[:-1] + rates[1:], 1e-9) / 2
    return np.concatenate(([0.0], np.cumsum(np.diff(places) / mean)))
