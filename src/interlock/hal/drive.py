"""The executing motion, and the trajectories that carry it to the motors."""

from dataclasses import replace

import numpy as np

from interlock.arrays import Array
from interlock.motion.follower import Follower, Run
from interlock.motion.motion import Motion
from interlock.motion.tray_follower import follower_of
from interlock.records import Trajectory
from interlock.robot.model import Robot

LEAD = 0.02
"""Seconds for which a new trajectory repeats the last, so that it may arrive that much late."""
MEMORY = 1.5
"""Seconds of past commands that are kept to compare with feedback."""
_SLIVER = 1e-4


class Drive:
    """Whatever it has sent ends at rest, no further along the motion than it was allowed."""

    def __init__(self, robot: Robot, position: Array, now: float) -> None:
        self._robot = robot
        self._follower: Follower | None = None
        self.digest = ""
        self.plan = _resting(position, 0.0, now)
        """All that has been commanded, recently past and to come, in ROS time."""
        self.sent_until = now
        """When the last trajectory ends. It may rest for a while first."""

    def cursor(self, time: float) -> tuple[float, float]:
        """The commanded place and rate."""
        places = self.plan.places
        after = min(int(self.plan.times.searchsorted(time, "right")), len(places) - 1)
        # A motion starts and ends at rest by itself, at full rate. Between runs, nothing advances.
        if places[after] == places[max(after - 1, 0)]:
            return float(places[after]), 0.0
        return self.plan.cursor(time)

    def take(self, motion: Motion, digest: str, clear_to: float, now: float) -> str:
        """Switch to a motion that joins this one ahead of the cursor, or say why not."""
        place, rate = self.cursor(now + LEAD)
        if self._follower and rate > 0:
            position, slope = self._follower.motion.at(place)
            velocity = slope * rate
        else:
            position, velocity = self.plan.at(now + LEAD)
        if not motion.parent:
            if self.plan.end > now + LEAD:
                return "it starts from rest, and the arm is moving"
            place, rate = motion.start, 0.0
        elif motion.parent != self.digest:
            return "its parent is not the executing motion"
        elif place > motion.splice:
            return "the cursor has passed its splice"
        follower = follower_of(motion, self._robot)
        if not follower.joins(position, velocity, place, rate):
            return "it does not join the executing motion in position and velocity"
        if motion.parent and not follower.can_stop(place, rate, clear_to):
            return "the arm could not stop on it in time"
        self._follower, self.digest = follower, digest
        if not motion.parent:
            self.plan = replace(self.plan, places=np.full(len(self.plan.times), motion.start))
        return ""

    def run(self, clear_to: float, deadline: float, now: float) -> list[Trajectory]:
        """Go on until `deadline` and then brake, coming to rest by `clear_to`."""
        if not self._follower:
            return []
        start, old = now + LEAD, self.plan
        run = self._follower.run(*self.cursor(start), clear_to, deadline - start)
        if len(run.times) == 1 and old.end <= start:
            return []
        if old.end < now:
            old = _joined(old, slice(None), _resting(old.positions[-1], old.places[-1], 0.0), now)
        first, last = old.times.searchsorted((now - MEMORY, start - _SLIVER))
        # If it is too late to stop, the tail that was sent may brake a hair harder than a new one.
        if run.places[-1] <= max(clear_to, old.places[-1]) + 1e-9:
            self.plan = _joined(old, slice(max(first - 1, 0), last), run, start)
        plan = self.plan
        if plan.end + _SLIVER < self.sent_until:
            # A controller refuses one that has ended when it arrives, and the last would run on.
            rest = _resting(plan.positions[-1], plan.places[-1], 0.0)
            plan = _joined(plan, slice(None), rest, self.sent_until)
        self.sent_until = plan.end
        # It starts in the past, because some controllers drop their old trajectory on arrival.
        sent = slice(max(int(plan.times.searchsorted(now, "right")) - 1, 0), None)
        times, names = plan.times[sent], self._robot.joint_names
        stamp = float(times[0])
        return [
            Trajectory(stamp, names, times - stamp, plan.positions[sent], plan.velocities[sent])
        ]

    def brake(self, now: float, urgent: bool = True) -> list[Trajectory]:
        """Unless it is `urgent`, a tray keeps its load, within the tail that was already sent."""
        if self._robot.tray and not urgent:
            return self.run(float(self.plan.places[-1]), now, now)
        return self.run(self.cursor(now + LEAD)[0], now, now)

    def shift(self, seconds: float) -> None:
        """Follow a clock that has been set."""
        self.plan = replace(self.plan, times=self.plan.times + seconds)
        self.sent_until += seconds


def _resting(position: Array, place: float, time: float) -> Run:
    still = np.zeros((1, len(position)))
    return Run(np.array([time]), position[None], still, np.array([place]), np.zeros(1))


def _joined(old: Run, kept: slice, new: Run, start: float) -> Run:
    return Run(
        np.concatenate((old.times[kept], new.times + start)),
        np.concatenate((old.positions[kept], new.positions)),
        np.concatenate((old.velocities[kept], new.velocities)),
        np.concatenate((old.places[kept], new.places)),
        np.concatenate((old.rates[kept], new.rates)),
    )
