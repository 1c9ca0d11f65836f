"""What a base really did, from the simulator's poses and the drive's and navigator's own logs."""

import math
from pathlib import Path

import coal
import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.records import Goal
from interlock.robot.transforms import from_rpy
from interlock_sim.mobile import navigator, plant
from interlock_sim.mobile.rover import PERIOD, Rover
from interlock_sim.ruler import convex

Place = tuple[float, float]
"""A goal's x and y, which name it."""
_MOVING, _TURNING = 0.005, 0.01
"""m/s and rad/s."""


class BaseTruth:
    def __init__(self, folder: Path, rover: Rover) -> None:
        with np.load(folder / plant.LOG_FILE) as log:
            rows, commands, self._shifts = log["rows"], log["commands"], log["shifts"]
        self.folder, self._rover = folder, rover
        self.times, self.poses = rows[:, 0], rows[:, 1:4]
        self.driven = rows[:, 4:].any(axis=1)
        """Whether the drive was obeying a command to move, in each period."""
        steps = np.diff(self.poses, axis=0, append=self.poses[-1:]) / PERIOD
        turns = abs((steps[:, 2] * PERIOD + math.pi) % math.tau - math.pi) / PERIOD
        self.moving = (np.hypot(steps[:, 0], steps[:, 1]) > _MOVING) | (turns > _TURNING)
        commands = commands[commands[:, 1:].any(axis=1)]
        self.applied_at: Array = commands[:, 0]
        self.proposed: Array = np.load(folder / navigator.LOG_FILE)
        """The navigator's commands: time, speed, turn, and the goal's x and y."""
        self.sources = _sources(commands, self.proposed)
        """For each applied command, the goal that it was for; None if not the navigator's."""

    @classmethod
    def load(cls, folder: Path, scene: Scene) -> "BaseTruth":
        """With the scene's objects where that run's seed put them."""
        with np.load(folder / plant.LOG_FILE) as log:
            return cls(folder, Rover.of(scene, int(log["seed"])))

    def applied(self, goal: Goal) -> Array:
        """When the drive took commands that were for this goal."""
        return self.applied_at[[source == (goal.x, goal.y) for source in self.sources]]

    def offered_after(self, goal: Goal, time: float) -> int:
        """How many commands for this goal the navigator sent after `time`."""
        mine = (self.proposed[:, 3:] == (goal.x, goal.y)).all(axis=1)
        return int((mine & (self.proposed[:, 0] > time)).sum())

    def braked(self, after: float) -> float:
        """When the drive first obeyed no command to move."""
        return self._first(~self.driven, after)

    def rested(self, after: float) -> float:
        return self._first(~self.moving & ~self.driven, after)

    def is_moving(self, time: float) -> bool:
        return bool(self.moving[self.times.searchsorted(time - PERIOD / 2)])

    def is_still(self, start: float, end: float = math.inf) -> bool:
        during = (self.times >= start) & (self.times < end)
        return bool(during.any() and not (self.moving | self.driven)[during].any())

    def miss(self, goal: Goal, time: float = math.inf) -> float:
        """Metres from the goal, at `time` or else at the end."""
        pose = self.poses[min(int(self.times.searchsorted(time)), len(self.times) - 1)]
        return math.dist(pose[:2], (goal.x, goal.y))

    def handovers(self) -> list[tuple[Place | None, float, float]]:
        """Each change of source: the new one, the old one's last command, and the new's first."""
        times, sources = self.applied_at.tolist(), self.sources
        return [
            (sources[at], times[at - 1], times[at])
            for at in range(1, len(times))
            if sources[at] != sources[at - 1]
        ]

    def clearance(self) -> float:
        """The least metres between the moving base and any object, by coal."""
        body, request, least = convex(self._rover.solid), coal.DistanceRequest(), math.inf
        rows = np.flatnonzero(self.moving)
        places = [from_rpy((x, y, 0), (0, 0, yaw)) for x, y, yaw in self.poses[rows[::2]]]
        frames = [coal.Transform3s(one[:3, :3], one[:3, 3]) for one in places]
        for index, pieces in enumerate(self._rover.obstacles.values()):
            own = self._shifts[self._shifts[:, 1] == index]
            shifts = [coal.Transform3s(np.eye(3), np.array([x, y, 0])) for x, y in own[:, 2:]]
            shifts.insert(0, coal.Transform3s())
            since = own[:, 0].searchsorted(self.times[rows[::2]], "right").tolist()
            for solid in map(convex, pieces):
                for frame, shift in zip(frames, since, strict=True):
                    result = coal.DistanceResult()
                    found = coal.distance(body, frame, solid, shifts[shift], request, result)
                    least = min(least, found)
        return least

    def _first(self, where: Array, after: float) -> float:
        return float(self.times[where & (self.times >= after - 1e-9)].min(initial=math.inf))


def _sources(applied: Array, proposed: Array) -> list[Place | None]:
    """Slowing a command keeps its direction, and no two of the navigator's share one."""
    sources: list[Place | None] = []
    directions = np.arctan2(proposed[:, 1], proposed[:, 2])
    for time, speed, turn in applied.tolist():
        first, last = proposed[:, 0].searchsorted((time - 5.0, time + 0.2))
        same = np.flatnonzero(abs(directions[first:last] - math.atan2(speed, turn)) < 1e-13)
        x, y = proposed[first + same[0], 3:] if len(same) else (None, None)
        sources.append(None if x is None or y is None else (float(x), float(y)))
    return sources
