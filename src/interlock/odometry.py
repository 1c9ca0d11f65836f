"""A base's odometry over the last few seconds."""

import math
from collections import deque
from itertools import pairwise

from interlock.arrays import Array
from interlock.clock import is_fresh
from interlock.feedback import MAX_GAP
from interlock.planar import apart, change
from interlock.records import Odometry, Twist

QUIET_FOR, QUIET_SAMPLES = 1.0, 10
QUIET_SHIFT, QUIET_TURN = 0.01, 0.02
"""The most metres and radians of drift in a quiet spell, and the most m/s and rad/s in it."""
QUIET_BLADE = 0.002
"""The same for a blade, in metres and m/s."""
SPAN = 2.0


def is_slow(twist: Twist) -> bool:
    slow = math.hypot(twist.x, twist.y) <= QUIET_SHIFT and abs(twist.yaw) <= QUIET_TURN
    return slow and abs(twist.blade) <= QUIET_BLADE


class OdometryHistory:
    """Readings that are not finite, not recent or not newer than the last are left out."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self.clear()

    def clear(self) -> None:
        self._readings: deque[Odometry] = deque()
        self._why = ""

    @property
    def newest(self) -> Odometry | None:
        return self._readings[-1] if self._readings else None

    @property
    def stamp(self) -> float:
        return self._readings[-1].stamp if self._readings else -math.inf

    @property
    def problem(self) -> str:
        return f"no fresh odometry on {self._topic}" + (self._why and f": {self._why}")

    def add(self, reading: Odometry, now: float) -> bool:
        twist = reading.twist
        if not math.isfinite(reading.pose.sum() + twist.x + twist.y + twist.yaw):
            self._why = "its values are not finite"
        elif not math.isfinite(reading.blade + twist.blade):
            self._why = "the blade's joint has no fresh, finite reading"
        elif not is_fresh(reading.stamp, now, SPAN):
            self._why = f"it is stamped {reading.stamp:.2f} s at {now:.2f} s"
        elif reading.stamp <= self.stamp:
            self._why = "its stamps are not advancing"
        else:
            self._why = "its readings stopped"
            self._readings.append(reading)
            while self._readings[0].stamp < reading.stamp - SPAN:
                self._readings.popleft()
            return True
        return False

    def pose_at(self, time: float) -> Array | None:
        """Between the readings on either side of `time`, if there are such."""
        for after, before in pairwise(reversed(self._readings)):
            if before.stamp <= time:
                if time > after.stamp or after.stamp - before.stamp > MAX_GAP:
                    return None
                share = (time - before.stamp) / (after.stamp - before.stamp)
                return before.pose + share * change(before.pose, after.pose)
        return None

    def is_quiet(self, since: float) -> bool:
        """Whether the newest readings make an unbroken quiet spell, all of it after `since`."""
        if not (newest := self.newest):
            return False
        later = newest.stamp
        for count, reading in enumerate(reversed(self._readings), 1):
            if reading.stamp < since or later - reading.stamp > MAX_GAP:
                return False
            if not is_slow(reading.twist) or abs(reading.blade - newest.blade) > QUIET_BLADE:
                return False
            shift, turn = apart(reading.pose, newest.pose)
            if shift > QUIET_SHIFT or turn > QUIET_TURN:
                return False
            if count >= QUIET_SAMPLES and newest.stamp - reading.stamp >= QUIET_FOR - 1e-6:
                return True
            later = reading.stamp
        return False
