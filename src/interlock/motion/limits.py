"""How a robot's acceleration limits are shared between a path's corners, its pace and braking."""

import numpy as np

from interlock.arrays import Array
from interlock.motion.spline import Spline
from interlock.robot.model import Robot

CORNERING = 0.78
"""The share of the acceleration limit that a path's own curvature may use."""
SHAPING = 0.8
"""The share that a motion may use in all. The rest is kept for braking anywhere along it."""
FOLLOWING = 0.95
"""The share that a motion and its braking may use together."""
STEP = 0.01
"""Seconds of path between the places at which the limits are applied."""
SETTLING = 0.08
"""Seconds that a servo takes to settle. The tracking bound follows their greatest speed."""
_SUDDEN = 400.0
"""The most that the squared rate may change in a second of path, however slow the path is."""


def gripper_joints(robot: Robot) -> list[int]:
    return [robot.joint_names.index(gripper.joint) for gripper in robot.grippers]


def acceleration_limits(robot: Robot) -> Array:
    """A gripper takes position goals and ramps by itself, so only its speed is limited."""
    limits = robot.max_acceleration.copy()
    limits[gripper_joints(robot)] = np.inf
    return limits


class Demand:
    """What each segment of a path asks of each joint at full rate; arrays are (n - 1, joints).

    At rate `r` a joint accelerates by `q'' r² + q' (r²)' / 2`. Where the path itself speeds a
    joint up, the first term takes nothing from braking, and the other way about.
    """

    def __init__(self, path: Spline) -> None:
        begin, end = path.accelerations()
        self._spans = path.times[1:] - path.times[:-1]
        # A joint is fastest at a knot, or where its acceleration changes sign.
        turn = (begin * end < 0) * np.abs(begin) / (np.abs(begin - end) + 1e-12)
        peak = np.abs(path.velocities[:-1] + begin * turn * self._spans[:, None] / 2)
        speeds = np.abs(path.velocities)
        self.speed: Array = np.maximum(np.maximum(speeds[:-1], speeds[1:]), peak)
        self.curving: Array = np.maximum(np.abs(begin), np.abs(end))
        heading = np.sign(path.velocities)
        begin, end = begin * heading[:-1], end * heading[1:]
        self.gaining: Array = np.maximum(np.maximum(begin, end), 0)
        self.losing: Array = -np.minimum(np.minimum(begin, end), 0)

    def change(self, spare: Array) -> Array:
        """How much the squared rate may change over each segment, using `spare` acceleration."""
        load = (self.speed / np.maximum(spare, 1e-9)).max(axis=1, initial=2 / _SUDDEN)
        return np.asarray(2 * self._spans / load)


def running_sum(values: Array) -> Array:
    """0, then the sum up to each value."""
    return np.concatenate(([0.0], np.cumsum(values)))


def elapsed(places: Array, rates: Array) -> Array:
    """Seconds from `places[0]` to each place, at constant acceleration between them."""
    return running_sum(2 * (places[1:] - places[:-1]) / np.maximum(rates[:-1] + rates[1:], 1e-9))
