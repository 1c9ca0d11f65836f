"""Distances from coal, each confirmed by arithmetic that owes nothing to coal."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import coal
import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from interlock.arrays import Array
from interlock_sim.ruler import convex

TOLERANCE = 5e-5
"""Metres within which a distance is confirmed."""


class Unconfirmed(Exception):
    """coal's answer did not survive the check."""


@dataclass(frozen=True, eq=False)
class Gap:
    distance: float
    """Metres; negative for an overlap."""
    points: tuple[Array, Array]
    """The nearest, or deepest, point of each solid."""


def least_gap(first: Sequence[Array], second: Sequence[Array]) -> Gap:
    """The gap between two solids, each given as the (n, 3) vertices of its convex pieces."""
    return min((gap(*pair) for pair in product(first, second)), key=lambda one: one.distance)


def gap(first: Array, second: Array) -> Gap:
    distance, normal, points = measure(first, second)
    # The plane across the normal bounds the distance from below.
    bound = (second @ normal).min() - (first @ normal).max()
    planes = ConvexHull(first).equations, ConvexHull(second).equations
    if distance > 0:
        # Two points, one in each solid, bound it from above.
        outside = [(faces @ (*at, 1.0)).max() for faces, at in zip(planes, points, strict=True)]
        errors = [*outside, abs(np.linalg.norm(points[1] - points[0]) - distance)]
    else:
        errors = [-_common_ball(np.vstack(planes))]
    errors += [abs(bound - distance), abs(np.linalg.norm(normal) - 1)]
    if not all(error <= TOLERANCE for error in errors):
        raise Unconfirmed(f"coal gave {distance * 1e3:.2f} mm, which a plane does not confirm")
    return Gap(distance, points)


def measure(first: Array, second: Array) -> tuple[float, Array, tuple[Array, Array]]:
    """coal's signed distance, its direction from the first solid to the second, and its ends."""
    request, result, here = coal.DistanceRequest(), coal.DistanceResult(), coal.Transform3s()
    request.gjk_tolerance = request.epa_tolerance = 1e-9
    request.epa_max_iterations = 512
    distance = coal.distance(convex(first), here, convex(second), here, request, result)
    points = np.array(result.getNearestPoint1()), np.array(result.getNearestPoint2())
    return distance, np.array(result.normal), points


def _common_ball(planes: Array) -> float:
    """The radius of the largest ball behind every plane. It is negative if the solids are apart."""
    rows = np.column_stack([planes[:, :3], np.ones(len(planes))])
    found = linprog([0, 0, 0, -1], A_ub=rows, b_ub=-planes[:, 3], bounds=(None, None))
    return float(found.x[3]) if found.success else -np.inf
