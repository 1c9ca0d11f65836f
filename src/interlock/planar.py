"""Poses and arcs on the floor. A pose is (x, y, yaw)."""

import math

import numpy as np

from interlock.arrays import Array


def place(pose: Array, points: Array) -> Array:
    """Points of a pose's frame, in the frame that it is given in. Each may have its own pose."""
    cos, sin, x, y = np.cos(pose[..., 2]), np.sin(pose[..., 2]), points[..., 0], points[..., 1]
    return np.asarray(np.stack((cos * x - sin * y, sin * x + cos * y), axis=-1) + pose[..., :2])


def change(before: Array, after: Array) -> Array:
    """What to add to one pose to reach the other, turning the short way."""
    return np.append(after[:2] - before[:2], math.remainder(after[2] - before[2], math.tau))


def seen_from(poses: Array, points: Array) -> Array:
    """(n, 2) points in the frame of each of (k, 3) poses: (k, n, 2)."""
    cos, sin = np.cos(poses[:, 2:]), np.sin(poses[:, 2:])
    x, y = points[:, 0] - poses[:, :1], points[:, 1] - poses[:, 1:2]
    return np.stack((cos * x + sin * y, cos * y - sin * x), axis=-1)


def apart(first: Array, second: Array) -> tuple[float, float]:
    """The metres and radians between two poses."""
    return math.dist(first[:2], second[:2]), abs(math.remainder(first[2] - second[2], math.tau))


def drive(velocities: Array, step: float) -> Array:
    """The poses reached from the origin by holding each of (n, 3) velocities for `step` seconds."""
    x, y, turn = (velocities * step).T
    yaw = turn.cumsum()
    cos, sin = np.cos(yaw - turn / 2), np.sin(yaw - turn / 2)
    return np.column_stack(((cos * x - sin * y).cumsum(), (sin * x + cos * y).cumsum(), yaw))
