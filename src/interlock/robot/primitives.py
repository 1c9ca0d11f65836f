"""Polytopes that cover boxes, cylinders, capsules and ellipsoids."""

from functools import cache
from itertools import product

import numpy as np

from interlock.arrays import Array
from interlock.robot.description import ShapeKind

TOLERANCE = 0.0005
"""Metres by which a polytope may stand out from a round shape, until it has the most vertices."""
MAX_SIDES = 256
MAX_SPHERE_POINTS = 2048


def primitive(kind: ShapeKind, size: tuple[float, ...]) -> Array:
    """Return vertices whose hull contains the shape."""
    if kind is ShapeKind.BOX:
        return np.array(list(product(*((-edge / 2, edge / 2) for edge in size))))
    if kind is ShapeKind.ELLIPSOID:
        return _ball(max(size)) * size
    radius, length = size
    end = np.array([0.0, 0.0, length / 2])
    section = radius * (_ball(radius) if kind is ShapeKind.CAPSULE else _disc(radius))
    return np.concatenate([section - end, section + end])


def _disc(radius: float) -> Array:
    needed = np.pi / np.arccos(radius / (radius + TOLERANCE))
    sides = int(np.clip(4 * np.ceil(needed / 4), 8, MAX_SIDES))
    # The half step puts a flat, and not a corner, on each axis.
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    circle = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(sides)])
    disc: Array = circle / np.cos(np.pi / sides)
    return disc


def _ball(radius: float) -> Array:
    # n evenly spread points leave faces about 3.8 / n inside the unit sphere.
    return _around_unit_sphere(int(np.clip(4 * radius / TOLERANCE, 24, MAX_SPHERE_POINTS)))


@cache
def _around_unit_sphere(count: int) -> Array:
    from scipy.spatial import ConvexHull

    z = 1 - (2 * np.arange(count) + 1) / count
    angles = np.arange(count) * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z**2)
    points = np.column_stack([ring * np.cos(angles), ring * np.sin(angles), z])
    around: Array = points / -ConvexHull(points).equations[:, 3].max()
    return around
