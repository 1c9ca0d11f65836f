"""Turns a laser's scans into the edge of the space that they show to be clear."""

import math

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.planar import apart, change, place
from interlock.records import Scan, Surroundings
from interlock.robot.base import Base

MAX_BEAMS = 10_000
USEFUL = 3.0
"""Metres beyond the longest stopping path at which a scan's points are dropped."""
_MOVED = 0.02
"""Metres, or radians, after which a live scan of anything cannot stay the same."""
_UNSEEN_SPACING = math.radians(2.0)
_Mask = NDArray[np.bool_]


class Laser:
    """As in REP 117, +inf is clear to the laser's range, and -inf is something too near to measure.

    NaN, zero, a range beyond the laser's and a return from the robot itself show nothing.
    """

    def __init__(self, base: Base, horizon: float) -> None:
        self._base = base
        stopping = base.max_speed * (horizon + base.max_speed / base.braking / 2)
        self._useful = base.reach + stopping + USEFUL
        self._last: tuple[bytes, Array] | None = None  # Ranges, and where they were first seen.
        self._noisy = False

    def read(self, scan: Scan, pose: Array, end: Array | None = None) -> Surroundings:
        """`pose` is the base's at the scan's first beam, and `end` at its last."""
        numbers = (scan.first, scan.step, scan.range_min, scan.range_max, *scan.origin)
        sound = math.isfinite(sum(numbers)) and scan.step and scan.range_min < scan.range_max
        if not (sound and 1 < len(scan.ranges) <= MAX_BEAMS):
            why = f"it needs finite angles and limits, and from 2 to {MAX_BEAMS:,} beams"
            return Surroundings(scan.stamp, problem=why)
        points, hits, unseen = self._edge(scan)
        # Returns too far away to be hits still show that this is no empty room.
        beams = len(scan.ranges)
        returns = (scan.ranges > 0) & (scan.ranges < scan.range_max) & ~unseen[:beams]
        returns &= self._base.distance(points[:beams]) > 0
        if self._is_frozen(scan, pose, bool(hits.any() or returns.any())):
            return Surroundings(
                scan.stamp, problem="it is frozen: one scan repeats with new stamps"
            )
        shares = np.minimum(np.arange(len(points)) / (len(scan.ranges) - 1), 1.0)[:, None]
        points = place(pose if end is None else pose + shares * change(pose, end), points)
        return Surroundings(scan.stamp, points[hits], points[unseen])

    def _edge(self, scan: Scan) -> tuple[Array, _Mask, _Mask]:
        """Where each beam ends, and which of those are obstacles and which unseen space."""
        base, ranges = self._base, scan.ranges
        angles = scan.first + scan.step * np.arange(len(ranges))
        # What lies outside the field of view is one more run of beams with no reading.
        rest = math.tau - abs(scan.step) * len(ranges)
        behind = np.arange(_UNSEEN_SPACING / 2, rest, _UNSEEN_SPACING)
        angles = np.append(angles, angles[-1] + math.copysign(1.0, scan.step) * behind)
        widths = np.append(np.full(len(ranges), abs(scan.step)), [_UNSEEN_SPACING] * len(behind))
        ranges = np.append(ranges, np.full(len(behind), np.nan))
        rays = np.column_stack((np.cos(angles), np.sin(angles)))
        edge = base.exit(scan.origin, rays)

        invalid = (ranges == 0) | (ranges > scan.range_max)
        far = np.isposinf(ranges) | (base.zero_is_far & invalid)
        lengths = np.where(far, scan.range_max, np.where(np.isneginf(ranges), edge, ranges))
        points = scan.origin + rays * np.nan_to_num(lengths)[:, None]
        blind = ~(lengths > 0) | (invalid & ~far) | (base.distance(points) <= 0)
        if blind.any():
            # Runs are numbered by the readings before them, and the last joins the first.
            runs = (~blind).cumsum() % max(int((~blind).sum()), 1)
            wide = blind & (np.bincount(runs, widths * blind)[runs] > base.max_blind_angle)
            points[wide] = scan.origin + rays[wide] * edge[wide, None]
            far = far & ~blind | wide
        near = np.hypot(*points.T) < self._useful
        return points, near & ~blind & ~far, near & far

    def _is_frozen(self, scan: Scan, pose: Array, shows_something: bool) -> bool:
        ranges, last = scan.ranges.tobytes(), self._last
        moved = max(apart(pose, last[1])) if last else math.inf
        if last and ranges == last[0]:
            return shows_something and (self._noisy or moved > _MOVED)
        if last and moved < _MOVED / 10 and len(ranges) == len(last[0]):
            # A passing object changes some beams. Noise changes most.
            before, finite = np.frombuffer(last[0]), np.isfinite(scan.ranges)
            self._noisy |= bool((before != scan.ranges)[finite].sum() > max(finite.sum() / 2, 20))
        self._last = ranges, pose
        return False
