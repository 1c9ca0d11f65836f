"""Noticing that ROS time cannot be trusted."""

from interlock.records import Cause

MAX_STALL = 2.0
"""Seconds of steady time for which ROS time may stand still, as a slow simulator's does."""
MAX_LEAP = 2.0
"""Seconds by which ROS time may advance between two readings."""
SKEW = 0.05
"""Seconds by which another process's reading of ROS time may be ahead of ours."""


def is_fresh(stamp: float, now: float, max_age: float) -> bool:
    """A stamp from the future is not fresh, and nor is NaN."""
    return -SKEW <= now - stamp <= max_age


class ClockWatch:
    """Compares each reading of ROS time with the one before, and with a steady clock."""

    def __init__(self) -> None:
        self.stalled = False
        self._last: float | None = None
        self._still_since: float | None = None

    def read(self, now: float, steady: float | None = None) -> Cause:
        """Say what went wrong at this reading. A stall is reported once."""
        last, self._last = self._last, now
        if now != last:
            self.stalled, self._still_since = False, steady
            jumped = last is not None and not 0.0 < now - last <= MAX_LEAP
            return Cause.CLOCK_JUMP if jumped else Cause.NONE
        if steady is None or self.stalled:
            return Cause.NONE
        if self._still_since is None:
            self._still_since = steady
        self.stalled = steady - self._still_since > MAX_STALL
        return Cause.CLOCK_STALL if self.stalled else Cause.NONE
