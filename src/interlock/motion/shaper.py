"""Shaping: a chunk's rows become a motion that joins the one that is running."""

from collections.abc import Callable

import numpy as np

from interlock.arrays import Array
from interlock.motion.joining import Joiner
from interlock.motion.limits import elapsed, gripper_joints
from interlock.motion.motion import Motion
from interlock.motion.rows import smooth
from interlock.motion.schedule import Handover, Schedule
from interlock.motion.spline import Spline
from interlock.motion.sway import Sway
from interlock.motion.timing import Timing
from interlock.motion.tray_timing import TrayTiming
from interlock.robot.model import Robot

Pace = Callable[[Spline], Array]
"""Gives the greatest rate that the surroundings allow on each segment of a path."""

LAG, HURRY = 0.1, 2.0
"""A stream that is over `LAG` seconds behind makes up time, at up to `HURRY` times its pace."""
_LONGER = 0.025
_LEAST = 1e-4
"""Seconds of path that are too few to time again."""


def freely(path: Spline) -> Array:
    """The pace when nothing is near."""
    return np.full(len(path.times) - 1, np.inf)


class Shaper:
    """Makes schedules. It keeps no state, and takes rows as `read_rows` gives them."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._joiner = Joiner(robot)
        self._sway = Sway(robot)
        self._grippers = gripper_joints(robot)
        self._timing: type[Timing] = TrayTiming if robot.tray else Timing

    def start(self, q: Array, rows: Array, dt: float, now: float, pace: Pace) -> Schedule:
        """Shape a chunk for an arm at rest at `q`."""
        path, places = self._joiner.from_rest(q, smooth(self._robot, rows), dt)
        return self._schedule(
            self._timing(path, self._robot, 1.0), places, now + len(rows) * dt, pace
        )

    def join(
        self, old: Handover, clear_to: float, rows: Array, dt: float, now: float, pace: Pace
    ) -> Schedule:
        """Shape a chunk to take over from a motion that is clear as far as `clear_to`."""
        rows, end = smooth(self._robot, rows), old.schedule.path.end
        due, hurry = now + len(rows) * dt, 1.0
        appended = clear_to >= old.schedule.motion.end and self._joiner.continues(
            old, rows, dt, now
        )
        if appended:
            late = end - old.place - (old.schedule.due - now)
            leave, hurry = end, min(1 + max(late - LAG, 0), HURRY)
            due += max(old.schedule.due - now, 0)
        else:
            leave = self._joiner.leaving(old, clear_to, rows)

        # An arm too fast for the new path stays on the old one until it has slowed enough.
        longer = _LONGER
        while True:
            path, places = self._joiner.joined(old, leave, rows, dt, appended)
            timing = self._timing(path, self._robot, max(hurry, old.rate))
            if timing.can_enter(old.rate):
                break
            if leave >= end:
                old = old.later(longer)
            leave, longer = old.schedule.knot_at(leave + longer), 2 * longer
        fastest = np.where(timing.path.times[1:] <= leave, hurry, 1.0)
        return self._schedule(timing, places, due, pace, old, fastest)

    def retime(self, old: Handover, pace: Pace) -> Schedule | None:
        """Time what is left of a running schedule afresh; None if too little is left."""
        schedule = old.schedule
        while old.place < schedule.path.end - _LEAST:
            path = schedule.path.through(schedule.path.times[old.knot :])
            timing = self._timing(path, self._robot, max(1.0, old.rate))
            if timing.can_enter(old.rate):
                return self._schedule(timing, schedule.rows, schedule.due, pace, old)
            old = old.later(_LONGER)
        return None

    def resume(self, schedule: Schedule, cursor: float, pace: Pace) -> Schedule:
        """Time what is left of a schedule afresh, for an arm that is at rest on it."""
        motion = schedule.motion
        if cursor < motion.splice:
            # Before its splice a motion has no path, and stands in for one.
            shared = motion.through(motion.knots(cursor, motion.splice))
            shift = schedule.path.start - motion.splice
            path = Spline(shared.times + shift, shared.positions, shared.velocities).then(
                schedule.path
            )
        else:
            place = min(schedule.on_path(cursor), schedule.path.end - _LEAST)
            path = schedule.path.through(schedule.path.knots(place, schedule.path.end))
            path.positions[0] = motion.at(cursor)[0]
        return self._schedule(
            self._timing(path, self._robot, 1.0), schedule.rows, schedule.due, pace
        )

    def _schedule(
        self,
        timing: Timing,
        rows: Array,
        due: float,
        pace: Pace,
        old: Handover | None = None,
        fastest: Array | float = 1.0,
    ) -> Schedule:
        path = timing.path
        allowed = pace(path)
        wanted = np.minimum(np.minimum(allowed, fastest), self._sway.rates(path))
        rates = timing.rates(old.rate if old else 0.0, wanted)
        times, positions = elapsed(path.times, rates), path.positions.copy()
        velocities = path.velocities * rates[:, None]
        # A gripper that reverses as it nears its stop would otherwise swing past it.
        lower, upper = self._robot.lower[self._grippers], self._robot.upper[self._grippers]
        grips = positions[1:, self._grippers]
        positions[1:, self._grippers] = grips.clip(lower, upper)
        velocities[1:, self._grippers] *= (lower < grips) & (grips < upper)
        motion = Motion(times, positions, velocities, "", 0.0, np.interp(rows, path.times, times))
        return Schedule(
            old.continued(motion) if old else motion,
            path,
            rates,
            rows,
            due,
            bool(allowed.min() < 1),
        )
