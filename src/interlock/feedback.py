"""The robot's measured joints over the last few seconds, however its drivers split them up."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from interlock.arrays import Array
from interlock.clock import is_fresh
from interlock.motion.limits import gripper_joints
from interlock.records import JointState
from interlock.robot.model import Robot

MAX_GAP = 0.25
"""Seconds between two readings beyond which the joint's position between them is unknown."""
OVERTRAVEL = 0.2
"""Radians or metres past a joint's limit at which a reading is taken to be wrong."""
LEAP = 5.0
"""A reading that needs this many times a joint's top speed counts only if the next bears it out."""
_ROUNDED = 0.01
"""Radians or metres by which a limit may stand inside a stop that is really at zero."""


class JointHistory:
    """Readings that are not finite, not plausible or not newer than the last are left out."""

    def __init__(self, robot: Robot, topic: str, span: float, leaps: bool = False) -> None:
        """With `leaps`, a reading that leaps counts at once, for a caller that faults on it."""
        self._names = robot.joint_names
        self._index = {name: index for index, name in enumerate(self._names)}
        self._lower = (robot.lower - OVERTRAVEL).tolist()
        self._upper = (robot.upper + OVERTRAVEL).tolist()
        self._grippers = set(gripper_joints(robot))
        self._never_zero = ((robot.lower > _ROUNDED) | (robot.upper < -_ROUNDED)).tolist()
        self._fastest, self._leaps = (LEAP * robot.max_velocity).tolist(), leaps
        self._topic = topic
        self._span = span
        self.clear()

    def clear(self) -> None:
        self._stamps: list[list[float]] = [[] for _ in self._names]
        self._values: list[list[float]] = [[] for _ in self._names]
        self._speeds = [0.0] * len(self._names)
        self._problems: dict[int, str] = {}
        self._leapt: set[int] = set()

    def forget_past(self) -> None:
        """Keep only each joint's newest reading."""
        for readings in (*self._stamps, *self._values):
            del readings[:-1]

    def add(self, state: JointState, now: float) -> None:
        known = [(self._index[n], at) for at, n in enumerate(state.names) if n in self._index]
        positions, speeds = state.positions.tolist(), state.velocities.tolist()
        if len(positions) != len(state.names):
            problem = "its message does not have one position for each name"
        elif not is_fresh(state.stamp, now, self._span):
            problem = f"it is stamped {state.stamp:.2f} s at {now:.2f} s"
        else:
            # A driver that has yet to read its encoders, or misses a read, may send zeros.
            arm = [positions[at] for joint, at in known if joint not in self._grippers]
            zeros = bool(arm) and len(known) > 1 and not any(arm)
            problem = self._implausible(known, positions, zeros)
            problem = problem or self._leap(known, positions, state.stamp, zeros)
        if len(speeds) != len(positions):
            speeds = [math.nan] * len(positions)
        for joint, at in known:
            if problem:
                self._problems[joint] = problem
            else:
                self._add(joint, state.stamp, positions[at], speeds[at])

    @property
    def stamp(self) -> float:
        """The capture time of the oldest of `positions`; -inf until every joint has been heard."""
        return min(stamps[-1] if stamps else -math.inf for stamps in self._stamps)

    @property
    def positions(self) -> Array:
        return np.array([values[-1] for values in self._values])

    @property
    def velocities(self) -> Array:
        return np.array(self._speeds)

    @property
    def problem(self) -> str:
        """Why the joint that has waited longest has no newer reading."""
        joint = min(range(len(self._names)), key=lambda j: self._stamps[j][-1:])
        why = self._problems.get(joint, "its readings stopped" if self._stamps[joint] else "")
        return f"no fresh {self._names[joint]} on {self._topic}" + (why and f": {why}")

    def at(self, time: float) -> Array | None:
        """The positions at `time`, if readings on both sides of it show them."""
        q = []
        for stamps, values in zip(self._stamps, self._values, strict=True):
            after = bisect_left(stamps, time)
            if after == len(stamps):
                return None
            if stamps[after] == time:
                q.append(values[after])
            elif after and (gap := stamps[after] - stamps[after - 1]) <= MAX_GAP:
                back = (stamps[after] - time) / gap
                q.append(values[after] + back * (values[after - 1] - values[after]))
            else:
                return None
        return np.array(q)

    def spread(self, since: float) -> Array | None:
        """How far each joint has ranged from `since` on, if it was watched all that time."""
        ranges = []
        for stamps, values in zip(self._stamps, self._values, strict=True):
            first = bisect_right(stamps, since) - 1
            if first < 0 or since - stamps[first] > MAX_GAP:
                return None
            ranges.append(max(values[first:]) - min(values[first:]))
        return np.array(ranges)

    def _implausible(
        self, known: list[tuple[int, int]], positions: list[float], zeros: bool
    ) -> str:
        """One such value spoils its whole message: in degrees, the small ones would pass."""
        for joint, at in known:
            value = positions[at]
            if not (math.isfinite(value) and self._lower[joint] <= value <= self._upper[joint]):
                return f"{self._names[joint]} cannot be at {value:g}; use radians and metres"
            if zeros and not value and self._never_zero[joint]:
                return f"the joints all read zero, where {self._names[joint]} cannot be"
        return ""

    def _leap(
        self, known: list[tuple[int, int]], positions: list[float], stamp: float, zeros: bool
    ) -> str:
        problem = ""
        for joint, at in known:
            if stamps := self._stamps[joint]:
                change = positions[at] - self._values[joint][-1]
                if self._lower[joint] == -math.inf:
                    change = math.remainder(change, math.tau)
                seconds, zero = abs(stamp - stamps[-1]), zeros and not positions[at]
                if zero and (seconds > MAX_GAP or joint in self._leapt):
                    seconds = 0.0  # No wait makes them true.
                if abs(change) <= OVERTRAVEL + self._fastest[joint] * seconds:
                    continue
                if zero or not (self._leaps or joint in self._leapt):
                    self._leapt.add(joint)
                    problem = f"{self._names[joint]} leapt to {positions[at]:g}"
        return problem

    def _add(self, joint: int, stamp: float, value: float, speed: float) -> None:
        stamps, values = self._stamps[joint], self._values[joint]
        if stamps and stamp <= stamps[-1]:
            self._problems[joint] = "its stamps are not advancing"
            return
        if stamps and self._lower[joint] == -math.inf:  # A continuous joint's driver may wrap it.
            value -= math.tau * round((value - values[-1]) / math.tau)
        if not math.isfinite(speed):
            speed = (value - values[-1]) / (stamp - stamps[-1]) if stamps else 0.0
        self._problems.pop(joint, None)
        self._leapt.discard(joint)
        self._speeds[joint] = speed
        stamps.append(stamp)
        values.append(value)
        if stamps[0] < stamp - 2 * self._span:
            old = bisect_left(stamps, stamp - self._span)
            del stamps[:old], values[:old]
