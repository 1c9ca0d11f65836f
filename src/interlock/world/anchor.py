"""Where a mobile base stood while the arm's world was measured."""

import math

from interlock.arrays import Array
from interlock.authority.machine import FRESH
from interlock.odometry import OdometryHistory
from interlock.planar import apart
from interlock.records import Odometry, SensorAge

SHIFT, TURN = 0.001, 0.001
"""Metres and radians of the base's movement that make a measured world wrong."""
STILL_FOR = 0.25
"""Seconds for which the base must have stood before a frame counts."""


class Anchor:
    def __init__(self, topic: str, reach: float) -> None:
        """The world extends `reach` metres from the base's origin."""
        self.carried = 0.0
        """The furthest, in metres, that the base has ever taken any of the world from its start."""
        self._topic, self._reach = topic, reach
        self._first: Array | None = None
        self._odometry = OdometryHistory(topic)
        self._pose: Array | None = None
        self._still_from = math.inf

    @property
    def age(self) -> SensorAge:
        """While the base moves, or cannot be seen to stand, the world is stale."""
        stamp = self._odometry.stamp
        if stamp > -math.inf and not self.covers(stamp):
            return SensorAge("odometry", self._topic, -math.inf, FRESH, "the base is moving")
        return SensorAge("odometry", self._topic, stamp, 2 * FRESH, self._odometry.problem)

    def covers(self, stamp: float) -> bool:
        """Whether the base stood here when something was captured."""
        return stamp >= self._still_from and self._odometry.stamp >= self._still_from

    def place(self, stamp: float) -> Array | None:
        """The base's pose at that time, as nearly as it is known."""
        pose = self._odometry.pose_at(stamp)
        return self._pose if pose is None else pose

    def has_left(self, reading: Odometry, now: float, clearance: float) -> bool:
        """Take a reading, and say whether the base has left a place of which something was known.

        That is one at which frames could be taken, or one within the start `clearance`.
        """
        stood = self._odometry.stamp >= self._still_from
        if not self._odometry.add(reading, now):
            return False
        if self._pose is not None:
            shift, turn = apart(self._pose, reading.pose)
            if shift <= SHIFT and turn <= TURN:
                return False
        self._pose, self._still_from = reading.pose, reading.stamp + STILL_FOR
        if self._first is None:
            self._first = reading.pose
            return False
        before, (shift, turn) = self.carried, apart(self._first, reading.pose)
        self.carried = max(before, shift + turn * self._reach)
        return stood or before < min(clearance, self.carried)

    def forget_times(self) -> None:
        self._odometry.clear()
        self._still_from = -math.inf if self._pose is not None else math.inf
