"""A stretch of a motion as straight segments, with the margins that make them cover it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from interlock.arrays import Array
from interlock.kernel.bodies import Bodies, furthest
from interlock.motion.limits import SETTLING, STEP, gripper_joints
from interlock.motion.spline import Spline, subdivide
from interlock.robot.model import Robot

SLACK = 0.00015
"""Metres of jitter that a retreat is allowed, once. Every margin holds them in reserve."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """Arrays have an entry for each row. A row answers for the segments on both sides of it."""

    places: Array
    rows: Array
    """(n, joints)"""
    extremes: Array
    """(n, 2, joints) the least and greatest joint values on the way to the next row."""
    corners: Array
    """(n, links, 8, 3) of `Bodies.corners`."""
    speeds: Array
    """(n, links) the greatest m/s from which a servo may still be settling."""
    margins: Array
    """(n, links) metres: the tracking bound, and how far the curve can leave the segments."""

    @classmethod
    def of(cls, motion: Spline, start: float, end: float, bodies: Bodies) -> Self:
        robot = bodies.robot
        knots = motion.knots(start, end)
        places = subdivide(knots, np.diff(knots) / STEP) if end > start else knots.repeat(2)
        rows, velocities = motion.at(places)
        spans = np.maximum(np.diff(places), 1e-9)[:, None]

        # A cubic lies within the hull of its Bézier control points. Their offsets from the chord
        # at a third and two thirds weigh at most 3/4 in all.
        thirds = np.diff(rows, axis=0) / 3
        early, late = velocities[:-1] * spans / 3, velocities[1:] * spans / 3
        bulge = 0.75 * np.maximum(np.abs(early - thirds), np.abs(late - thirds)) @ robot.levers
        first, second = rows[:-1] + early, rows[1:] - late
        lowest = np.minimum(np.minimum(first, second), rows[1:])
        highest = np.maximum(np.maximum(first, second), rows[1:])
        extremes = np.stack((lowest, highest), axis=1)

        corners = bodies.corners(rows)
        speeds = _both_sides(furthest(np.diff(corners, axis=0)) / spans)
        speeds = _lately(places, speeds)
        margins = robot.tracking.at_rest + robot.tracking.per_speed * speeds
        margins += _both_sides(bulge + SLACK)[:, None]
        return cls(
            places, rows, np.concatenate((extremes, extremes[-1:])), corners, speeds, margins
        )

    def since(self, place: float, end: float) -> Self:
        """From `place`, on the segment that holds it, to the first row at or after `end`."""
        first = int(self.places[1:-1].searchsorted(place, "right"))
        kept = slice(first, max(int(self.places.searchsorted(end)), first + 1) + 1)
        places, rows = self.places[kept].copy(), self.rows[kept].copy()
        corners = np.copy(self.corners[kept], order="K")
        share = min(max((place - places[0]) / max(places[1] - places[0], 1e-12), 0.0), 1.0)
        for values in (places, rows, corners):
            values[0] += share * (values[1] - values[0])
        return type(self)(
            places, rows, self.extremes[kept], corners, self.speeds[kept], self.margins[kept]
        )

    def place(self, row: float) -> float:
        """The place on the motion of a row, with its fraction."""
        return float(np.interp(row, np.arange(len(self.places)), self.places))

    def beyond_limits(self, robot: Robot) -> tuple[int, int] | None:
        """The first segment that passes a joint's limit, and the joint.

        A joint that starts beyond its limit may come back, and may not go further.
        """
        lower = np.minimum(robot.lower - 1e-6, self.rows[0] - 1e-12)
        upper = np.maximum(robot.upper + 1e-6, self.rows[0] + 1e-12)
        beyond = (self.extremes[:, 0] < lower) | (self.extremes[:, 1] > upper)
        # The first segment's extremes may be behind the cursor.
        beyond[0] &= (self.rows[1] < lower) | (self.rows[1] > upper)
        beyond[:, gripper_joints(robot)] = False
        segment, joint = divmod(int(beyond[:-1].argmax()), beyond.shape[1])
        return (segment, joint) if beyond[segment, joint] else None


def _both_sides(segments: Array) -> Array:
    padded = np.concatenate((segments[:1], segments, segments[-1:]))
    return np.asarray(np.maximum(padded[:-1], padded[1:]))


def _lately(places: Array, speeds: Array) -> Array:
    """For each row, the greatest of the speeds in the `SETTLING` seconds up to it."""
    first, rows = places.searchsorted(places - SETTLING), np.arange(len(places))
    widths, greatest, reach = rows - first, speeds, 1
    # Each pass doubles the stretch that a row has looked back over, as far as its own window.
    while reach <= widths.max():
        earlier = rows - np.minimum(reach, np.maximum(widths - reach + 1, 0))
        greatest, reach = np.maximum(greatest, greatest[earlier]), 2 * reach
    return greatest
