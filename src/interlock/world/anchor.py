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
    def __init__(self, topic: str) -> None:
        self._topic = topic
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

    def has_left(self, reading: Odometry, now: float) -> bool:
        """Take a reading, and say whether it ends a stand in which frames could be taken."""
        stood = self._odometry.stamp >= self._still_from
        if not self._odometry.add(reading, now):
            return False
        if self._pose is not None:
            shift, turn = apart(self._pose, reading.pose)
            if shift <= SHIFT and turn <= TURN:
                return False
        self._pose, self._still_from = reading.pose, reading.stamp + STILL_FOR
        return stood

    def forget_times(self) -> None:
        self._odometry.clear()
        self._still_from = -math.inf if self._pose is not None else math.inf
