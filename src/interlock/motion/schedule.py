"""A motion together with what it was made from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from interlock.arrays import Array
from interlock.encoding import digest
from interlock.motion.motion import Motion
from interlock.motion.spline import Spline


@dataclass(frozen=True, eq=False)
class Schedule:
    """All that is needed to time a motion again, or to join another onto it."""

    motion: Motion
    path: Spline
    """Timed as its chunks asked. Its knots are the motion's, from the splice on."""
    rates: Array
    """The rate along `path` at each knot."""
    rows: Array
    """The place on `path` of each row."""
    due: float
    """The time at which the last row would run if nothing slowed the arm."""
    cramped: bool
    """Its surroundings have slowed it."""

    @cached_property
    def digest(self) -> str:
        return digest(self.motion)

    @property
    def times(self) -> Array:
        """The place on the motion of each knot of `path`."""
        return self.motion.times[-len(self.rates) :]

    def knot_at(self, place: float) -> float:
        """The first knot of `path` at or after a place on it, or else its last."""
        times = self.path.times
        return float(times[min(int(times.searchsorted(place - 1e-9)), len(times) - 1)])

    def counting(self, rows: int) -> "Schedule":
        """The same, for a chunk of so many rows that ends as its own rows do."""
        if rows == len(self.rows):
            return self
        motion = replace(self.motion, rows=np.pad(self.motion.rows, (rows, 0))[-rows:])
        return replace(self, motion=motion, rows=np.pad(self.rows, (rows, 0))[-rows:])

    def on_path(self, place: float) -> float:
        return float(np.interp(place, self.times, self.path.times))


@dataclass(frozen=True, eq=False)
class Handover:
    """Where a new motion takes over from the one that is running."""

    schedule: Schedule
    cursor: float
    """A place that the cursor has reached."""
    earliest: float
    """A place that it will not have passed when the new motion arrives."""

    @cached_property
    def knot(self) -> int:
        """The splice, as an index into the schedule's path."""
        return min(
            int(self.schedule.times.searchsorted(self.earliest)), len(self.schedule.rates) - 1
        )

    @property
    def place(self) -> float:
        """The splice, on the schedule's path."""
        return float(self.schedule.path.times[self.knot])

    @property
    def rate(self) -> float:
        return float(self.schedule.rates[self.knot])

    def later(self, seconds: float) -> "Handover":
        return replace(self, earliest=float(self.schedule.times[self.knot]) + seconds)

    def continued(self, onward: Motion) -> Motion:
        """The running motion from its cursor to the splice, and then one that is timed from 0."""
        old = self.schedule.motion
        last = len(old.times) - len(self.schedule.rates) + self.knot
        first = max(min(int(old.times.searchsorted(self.cursor, "right")) - 1, last), 0)
        shared, splice = slice(first, last + 1), float(old.times[last])
        return Motion(
            np.concatenate((old.times[shared], splice + onward.times[1:])),
            np.vstack((old.positions[shared], onward.positions[1:])),
            np.vstack((old.velocities[shared], onward.velocities[1:])),
            self.schedule.digest,
            splice,
            splice + onward.rows,
        )
