"""Judges a running robot's measured motion, as the kernel would have judged its commands."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import Any

import numpy as np

from interlock.arrays import Array
from interlock.authority.key import Key
from interlock.commission.handling import Handling
from interlock.config.declared import declared_world
from interlock.config.scene import Scene
from interlock.feedback import MAX_GAP, JointHistory
from interlock.kernel.kernel import Kernel
from interlock.kernel.verdict import Clearance, Outcome
from interlock.records import JointState, Record, WorldUpdate
from interlock.result import Result
from interlock.world.bridge import Bridge
from interlock.world.replica import Replica, stale

STEP = 0.02
"""Seconds of motion that are checked at a time."""
HORIZON = 0.25
"""Metres. Clearances beyond this are not measured."""
MOST_STOPS = 1000
IMPACT = 4.0
"""Multiples of the touch speed. A slower approach would only have been eased, and is no stop."""
_IN_RANGE = 0.01
_WARM_UP = 2.0
_SHOWN = 20


@dataclass(frozen=True)
class Stop:
    """A spell in which the robot would have been held. Times count from the first joint state."""

    start: float
    end: float
    outcome: Outcome
    part: str
    message: str


class Shadow:
    """It has no HAL and makes no command. Feed it the plant's records."""

    def __init__(self, scene: Scene) -> None:
        self._robot = robot = scene.load_robot()
        self._key, self._told = Key(), count(1)
        self._bridge = Bridge(scene, self._key)
        self._replica = Replica(declared_world(scene, robot))
        self._kernel = Kernel(robot, self._replica.world)
        self._handling = Handling(scene, self._replica)
        self._joints = JointHistory(robot, scene.plant.joint_states_topic, 2.0)
        self._last: tuple[float, Array] | None = None
        self._began = math.nan
        self._now = -math.inf
        self._impact = IMPACT * scene.touch.speed if scene.touch else math.inf
        self.problem = ""
        """Why the joints stopped coming, if their source said."""
        self.stops: list[Stop] = []
        self.checked = 0.0
        """Seconds of motion that were judged."""
        self.least: dict[str, Any] | None = None
        """The closest approach, beyond the sensing margin."""

    def add(self, record: Record, now: float) -> None:
        if self._last and now < self._now - MAX_GAP:
            self._note(self._last[0], self._last[0], Outcome.UNKNOWN, "", "the clock jumped back")
            self._joints.clear()
            self._began, self._last = self._began + now - self._now, None
        self._now = now
        if isinstance(record, JointState):
            self._joints.add(record, now)
        self._tell_bridge(record, now)
        stamp = self._joints.stamp
        if (
            self._replica.whole
            and stamp > -math.inf
            and (not self._last or stamp >= self._last[0] + STEP * 0.9)
        ):
            q = self._joints.positions
            for payload in self._handling.follow(stamp, q, now):
                self._tell_bridge(self._key.seal(payload, "shadow", next(self._told), now), now)
            self._judge(stamp, q, stale(self._replica.sensors, now))

    def end(self, now: float) -> None:
        """Count any silence since the last joint state."""
        if self._last and now - self._last[0] > 2 * MAX_GAP:
            self._note(self._last[0], now, Outcome.UNKNOWN, "", self._joints.problem)

    @property
    def result(self) -> Result:
        if any(stop.outcome is Outcome.BLOCKED for stop in self.stops):
            return Result.FAIL
        return Result.PASS if self.checked and not (self.stops or self.problem) else Result.UNKNOWN

    def to_json(self) -> dict[str, Any]:
        stops = [vars(stop) for stop in self.stops]
        return {
            "result": self.result,
            "seconds": self.checked,
            "least_clearance": self.least,
            "stops": stops,
            "problem": self.problem,
        }

    def lines(self) -> Iterator[str]:
        if not (self.checked or self.stops):
            heard = self._last and stale(self._replica.sensors, self._now)
            why = self.problem or heard or self._joints.problem
            yield f"{self.result}: nothing was checked: {why}"
            return
        yield f"{self.result}: checked {self.checked:.1f} s; stops: {len(self.stops)}"
        if self.problem:
            yield self.problem
        if least := self.least:
            yield (
                f"least clearance: {least['distance'] * 1000:.1f} mm at {least['time']:.1f} s, "
                f"from {least['part']} to {least['other'] or 'the cell'}"
            )
        elif self.checked:
            yield f"least clearance: over {HORIZON * 1000:.0f} mm"
        shown = sorted(self.stops, key=lambda stop: stop.outcome is not Outcome.BLOCKED)[:_SHOWN]
        for stop in sorted(shown, key=lambda stop: stop.start):
            yield f"  {stop.start:6.1f} to {stop.end:.1f} s  {stop.outcome}: {stop.message}"
        if more := len(self.stops) - len(shown):
            yield f"  and {more} more, which --json lists"

    def _tell_bridge(self, record: Record, now: float) -> None:
        for made in self._bridge.handle(record, now):
            if isinstance(made, WorldUpdate):
                self._replica.apply(made)

    def _judge(self, stamp: float, q: Array, problem: str) -> None:
        (since, before), self._last = self._last or (stamp, q), (stamp, q)
        if math.isnan(self._began):
            self._began = stamp
        if stamp - since > MAX_GAP:
            problem = "the joint states had a gap"
        if problem:
            if self.checked or stamp > self._began + _WARM_UP:
                self._note(since, stamp, Outcome.UNKNOWN, "", problem)
            return
        self.checked += stamp - since
        # A measured joint may rest a hair beyond its limit.
        rows = np.array([before, q])
        within = rows.clip(self._robot.lower, self._robot.upper)
        rows, touching = (
            np.where(abs(rows - within) < 1e-3, within, rows),
            self._handling.may_touch(q),
        )
        verdict = self._kernel.check_margins(rows, np.where(touching, -np.inf, 0.0))
        if not verdict:
            self._note(since, stamp, verdict.outcome, verdict.part, verdict.message)
        limit = self.least["distance"] if self.least else HORIZON
        if touching.any():
            earlier, gaps = self._kernel.clearances(rows, max(limit, _IN_RANGE))
            # Passing close by is no impact, so the gap must shrink quickly too.
            closing = touching & (gaps < 0) & (earlier - gaps > self._impact * STEP / 2)
            for part in compress(self._kernel.parts, closing):
                if (speed := self._handling.speed(part, before, q, stamp - since)) > self._impact:
                    words = f"{part.name} met something at {speed:.2f} m/s, too fast for a touch"
                    self._note(since, stamp, Outcome.BLOCKED, part.name, words)
            gaps = np.where(touching, np.inf, gaps)
            near = Clearance(float(gaps.min()), self._kernel.parts[gaps.argmin()].name)
        else:
            near = self._kernel.clearance(q, max(limit, 0.0))
        if near.part and near.distance < limit - 1e-6:
            time = stamp - self._began
            self.least = {
                "distance": near.distance,
                "time": time,
                "part": near.part,
                "other": near.other,
            }

    def _note(self, start: float, end: float, outcome: Outcome, part: str, message: str) -> None:
        stop = Stop(start - self._began, end - self._began, outcome, part, message)
        last = self.stops[-1] if self.stops else None
        if last and (stop.start - last.end < 0.5 or len(self.stops) == MOST_STOPS):
            # One spell keeps its first words, unless it turns from unknown to blocked.
            worse = outcome is Outcome.BLOCKED and last.outcome is not outcome
            self.stops[-1] = replace(stop if worse else last, start=last.start, end=stop.end)
        else:
            self.stops.append(stop)
