"""4×4 rigid transforms. NumPy alone, because every process needs these at start-up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from interlock.arrays import Array


def turn(axis: ArrayLike, angle: float) -> Array:
    """A rotation of `angle` radians about a unit `axis`."""
    cross = np.cross(np.eye(3), np.asarray(axis, dtype=np.float64))
    pose = np.eye(4)
    pose[:3, :3] += np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
    return pose


def shift(position: ArrayLike) -> Array:
    pose = np.eye(4)
    pose[:3, 3] = position
    return pose


def from_rpy(position: ArrayLike, rpy: Sequence[float]) -> Array:
    x, y, z = np.eye(3)
    return shift(position) @ turn(z, rpy[2]) @ turn(y, rpy[1]) @ turn(x, rpy[0])


def from_quaternion(position: ArrayLike, xyzw: ArrayLike) -> Array:
    quaternion = np.asarray(xyzw, dtype=np.float64)
    sine = float(np.linalg.norm(quaternion[:3]))
    if sine == 0:
        return shift(position)
    return shift(position) @ turn(quaternion[:3] / sine, 2 * np.arctan2(sine, quaternion[3]))


def look_at(position: ArrayLike, target: ArrayLike) -> Array:
    """An upright optical frame (z forward, y down). Looking straight down, x is the world's."""
    forward = np.asarray(target, dtype=np.float64) - np.asarray(position, dtype=np.float64)
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, (0.0, 0.0, 1.0))
    size = np.linalg.norm(right)
    right = right / size if size > 1e-9 else np.array([1.0, 0.0, 0.0])
    pose = shift(position)
    pose[:3, :3] = np.column_stack([right, np.cross(forward, right), forward])
    return pose


def apply(pose: Array, points: Array) -> Array:
    """Move (n, 3) points by a pose."""
    moved: Array = points @ pose[:3, :3].T + pose[:3, 3]
    return moved


def apply_inverse(pose: Array, points: Array) -> Array:
    """Express (n, 3) points in the frame that a pose places."""
    moved: Array = (points - pose[:3, 3]) @ pose[:3, :3]
    return moved
