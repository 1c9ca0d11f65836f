"""Where a new chunk meets the path that the arm is on, so that it neither goes back nor cuts in."""

import numpy as np

from interlock.arrays import Array
from interlock.motion.path import BLEND, blend, through_rows
from interlock.motion.schedule import Handover
from interlock.motion.spline import Spline
from interlock.robot.model import Robot

CARRY = 0.6
"""The most seconds of the old path that are kept to reach a chunk that starts further along it."""
SKIP = 0.35
"""The most seconds of a late chunk's first rows that are dropped because the arm is past them."""
BACKLOG = 3.0
"""The most seconds of a stream that may wait their turn."""
_PATIENCE = 0.003
"""Metres that a place must be nearer for each second that it is later, to count as nearer."""
_WALK = 0.1
"""The least m/s at which a gap before the first row is crossed."""
_NEAR = 0.002


class Joiner:
    """Paths come with the place on them of each row of the chunk."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._levers = robot.levers

    def from_rest(self, q: Array, rows: Array, dt: float) -> tuple[Spline, Array]:
        return self._onward(q, None, rows, dt, self._gap(q, rows, dt))

    def continues(self, old: Handover, rows: Array, dt: float, now: float) -> bool:
        """Whether the rows are the next ones of a stream, rather than a change of plan."""
        schedule = old.schedule
        if schedule.due - now > 3 * dt or schedule.path.end - old.place > BACKLOG:
            return False
        end, slope = schedule.path.positions[-1], schedule.path.velocities[-1]
        if (np.abs(rows[0] - end) > 3 * dt * self._robot.max_velocity).any():
            return False
        # A lone row follows other lone rows, and a longer chunk only as its punctual remainder.
        if len(rows) == 1 and (len(schedule.rows) == 1 or abs(schedule.due - now) > dt):
            return len(schedule.rows) == 1
        # A policy that looks before it plans starts again from the arm, however far behind that is.
        step = max(self._distance(end, end + slope * dt), self._distance(rows[0], rows[:2][-1]))
        from_arm = self._distance(schedule.motion.at(old.cursor)[0], rows[0])
        return bool(self._distance(end, rows[0]) <= max(2 * step + _NEAR, from_arm))

    def leaving(self, old: Handover, clear_to: float, rows: Array) -> float:
        """Where to leave the old path: at once, unless it leads to where the rows begin."""
        path = old.schedule.path
        furthest = min(old.schedule.on_path(clear_to), old.place + CARRY)
        last = path.times.searchsorted(furthest, "right")
        ahead = slice(old.knot, max(last, old.knot + 1))
        before = 2 * rows[0] - rows[1] if len(rows) > 1 else rows[0]
        distances = self._distance(path.positions[ahead], before)
        best = int((distances + _PATIENCE * path.times[ahead]).argmin())
        return float(path.times[ahead][best if distances[best] < distances[0] / 2 else 0])

    def joined(
        self, old: Handover, leave: float, rows: Array, dt: float, appended: bool
    ) -> tuple[Spline, Array]:
        """The old path from the splice to `leave`, and then the rows."""
        path = old.schedule.path
        kept = path.through(path.knots(old.place, leave))
        q, slope, passed = kept.positions[-1], kept.velocities[-1], 0
        if old.place >= path.end:
            onward, places = self._onward(
                q, None, rows, dt, dt if appended else self._gap(q, rows, dt)
            )
        elif appended and old.place < (before := old.schedule.knot_at(leave - dt)) < leave:
            # The old path's last row was shaped as an end. Now it has a successor.
            kept = path.through(path.knots(old.place, before))
            start = kept.positions[-1], kept.velocities[-1]
            onward, places = self._onward(*start, np.vstack((q, rows)), dt, leave - before)
            places = places[1:]
        elif appended:
            onward, places = self._onward(q, slope, rows, dt, dt)
        else:
            passed, first = self._entry(q, slope, rows, dt)
            # The turn into a new plan is on no path that was asked for, so it may swing wide.
            onward, places = self._onward(q, None, rows[passed:], dt, first)
            onward.velocities[0] = slope
            rate = float(np.interp(leave, path.times, old.schedule.rates))
            onward = blend(self._robot, onward, rate)
        return kept.then(onward), kept.end + np.concatenate((np.zeros(passed), places))

    def _distance(self, a: Array, b: Array) -> Array:
        """Roughly the metres that the links move between configurations."""
        return np.asarray(np.sqrt(np.square((a - b) * self._levers).sum(axis=-1)))

    def _entry(self, q: Array, slope: Array, rows: Array, dt: float) -> tuple[int, float]:
        """How many rows an arm at `q` has passed, and the seconds from it to the next."""
        early = rows[: int(SKIP / dt) + 1]
        index = int((self._distance(early, q) + _PATIENCE * dt * np.arange(len(early))).argmin())
        index = min(index, len(rows) - 2)
        if index >= 0:
            step = (rows[index + 1] - rows[index]) * self._levers
            along = (q - rows[index]) * self._levers @ step / max(step @ step, 1e-18)
            phase = index + min(max(along, -1.0), 0.5)
            if phase > -0.5 and (slope * self._levers) @ step > 0:
                passed = min(int(np.ceil(phase + 0.5)), len(rows) - 1)
                return passed, max((passed - phase) * dt, self._gap(q, rows[passed:], dt) / 2)
        return 0, self._gap(q, rows, dt)

    def _gap(self, q: Array, rows: Array, dt: float) -> float:
        """Seconds to the first row: `dt`, or more if the chunk starts some way off."""
        if len(rows) == 1:
            return dt
        speed = max(float(self._distance(rows[0], rows[1])) / dt, _WALK)
        return max(dt, min(float(self._distance(q, rows[0])) / speed, BLEND))

    def _onward(
        self, q: Array, slope: Array | None, rows: Array, dt: float, first: float
    ) -> tuple[Spline, Array]:
        asked = np.full(len(rows), dt)
        asked[0] = first
        return through_rows(self._robot, np.vstack((q, rows)), asked, slope)
