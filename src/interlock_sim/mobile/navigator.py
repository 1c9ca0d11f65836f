"""A stand-in for Nav2, with its awkward habits. It drives straight at its goal, and has no map."""

import math
import random
from array import array
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.authority.navigation import FOLLOW, NAVIGATE, PLANNERS, SMOOTHER
from interlock.planar import apart
from interlock.records import (
    STILL,
    Command,
    Dispatch,
    Goal,
    GoalState,
    NavigatorStatus,
    Record,
    Stage,
    Twist,
)

LOG_FILE = "navigator.npy"
RATE, REPLAN, PLANNING, ACCEPTING = 0.05, 1.0, 0.03, 0.03
CHILD_LAG, SMOOTHER_TIMEOUT = 0.1, 1.0
"""Seconds for which a child outlives its cancelled parent, and the smoother repeats a command."""
STUCK, MOST_RECOVERIES = 3.0, 4
RECOVERIES = (("spin", Twist(yaw=0.8)), ("backup", Twist(x=-0.1)))
SPEED, TURN = 0.26, 1.5
_SMOOTHING = np.array([2.5, 3.2]) * RATE
_KEPT = 24


@dataclass
class Habits:
    """What has gone wrong with it."""

    has_map: bool = True
    has_controller: bool = True
    active: bool = True
    """False after a missed bond heartbeat: its goals are aborted, with no error."""
    frozen: bool = False
    """Its tree and services hang, and its controller drives on."""
    tree_hung: bool = False
    """As `frozen`, but its services still answer."""
    child_hangs: bool = False
    keeps_publishing: bool = False
    plans_elsewhere: bool = False
    rejects: bool = False


@dataclass
class _Child:
    id: str
    goal: Goal
    twist: Twist | None = None
    """A recovery's. The controller works out its own."""
    ends_at: float = math.inf


class StandInNavigator:
    """Implements `Navigator`. Its log says which goal each command was for.

    Every command has a direction of its own, so the drive's log can be matched with this one.
    """

    def __init__(self, seed: int = 0) -> None:
        self.habits = Habits()
        self.pose: Array = np.zeros(3)
        self.goals: dict[str, GoalState] = {}
        self.plan: tuple[float, Goal | None] = (-1.0, None)
        self.recoveries = 0
        self.ticked_at = -1.0
        self._random = random.Random(seed)
        self._instance = self._new_id()
        self._arriving: list[tuple[float, str, Goal]] = []
        self._current: tuple[str, Goal] | None = None
        self._planner: _Child | None = None
        self._child: _Child | None = None
        self._replan_at = self._control_at = self._answered_at = self._told_at = -1.0
        self._progress = (0.0, self.pose)
        self._target, self._target_at, self._target_goal = STILL, -math.inf, Goal(0.0, 0.0)
        self._speeds = np.zeros(2)
        self._told: tuple[GoalState, ...] = ()
        self._log = array("d")

    def handle(self, dispatch: Dispatch, now: float) -> None:
        if dispatch.goal:
            self._arriving.append((now + ACCEPTING, dispatch.id, dispatch.goal))
        elif dispatch.action == SMOOTHER:
            self.flush()
        else:
            self.cancel(dispatch.id, now)

    def step(self, now: float) -> list[Record]:
        command = self.advance(now)
        out: list[Record] = [] if command is None else [Command(now, command)]
        habits, goals = self.habits, tuple(self.goals.values())
        if habits.active and not habits.frozen:
            self._answered_at = now
        if goals != self._told or now - self._told_at > 0.09:
            self._told, self._told_at = goals, now
            ready = (self._answered_at, habits.has_map, habits.has_controller)
            out.append(
                NavigatorStatus(now, self._instance, *ready, goals, self.ticked_at, *self.plan)
            )
        return out

    def accept(self, name: str, goal: Goal, now: float, action: str = NAVIGATE) -> None:
        """A goal aborts the one before, whose controller drives on until the next plan."""
        self._begin(action, now, name)
        if self.habits.rejects or not self.habits.active:
            self._end(name, Stage.REJECTED)
            return
        if self._current:
            self._end(self._current[0], Stage.ABORTED)
        self._current, self.recoveries, self._progress = (name, goal), 0, (now, self.pose)
        self._replan_at = self._replan_at if self._child else now

    def cancel(self, name: str, now: float) -> None:
        if self._current and name == self._current[0]:
            if not (self.habits.frozen or self.habits.tree_hung):
                self._finish(Stage.CANCELED, now)
        elif self._child and name == self._child.id:
            self._child.ends_at = now

    def flush(self) -> None:
        """A zero has come on the smoother's input."""
        self._target = STILL

    def advance(self, now: float) -> Twist | None:
        """Run everything that is due, and give the smoother's command if there is one."""
        if not self.habits.active:
            self._finish(Stage.ABORTED, now)
        if not (self.habits.frozen or self.habits.tree_hung):
            while self._arriving and self._arriving[0][0] <= now:
                self.accept(*self._arriving.pop(0)[1:], now)
            self._run_tree(now)
        if now < self._control_at:
            return None
        self._control_at = max(self._control_at + RATE, now)
        self._run_child(now)
        return self._smooth(now)

    def save(self, out: Path) -> None:
        np.save(out / LOG_FILE, np.reshape(self._log, (-1, 5)))

    def _run_tree(self, now: float) -> None:
        if not self._current:
            return
        self.ticked_at, goal = now, self._current[1]
        if self._child and self._child.twist:
            self._progress, self._replan_at = (now, self.pose), now
        elif self._planner and now >= self._planner.ends_at:
            planner, self._planner = self._planner, None
            self._end(planner.id, Stage.SUCCEEDED)
            end = replace(goal, x=goal.x + 2) if self.habits.plans_elsewhere else planner.goal
            self.plan = now, end
            self._start_child(FOLLOW, end, now)
        elif not self._planner and now >= self._replan_at:
            self._replan_at = now + REPLAN
            self._planner = _Child(self._begin(PLANNERS[0], now), goal, None, now + PLANNING)
        if max(apart(self._progress[1], self.pose)) > 0.05:
            self._progress = now, self.pose
        elif now - self._progress[0] > STUCK and self.recoveries == MOST_RECOVERIES:
            self._finish(Stage.ABORTED, now)
        elif now - self._progress[0] > STUCK:
            action, twist = RECOVERIES[self.recoveries % len(RECOVERIES)]
            self.recoveries += 1
            self._start_child(action, goal, now, twist, now + 1.0)

    def _start_child(
        self, action: str, goal: Goal, now: float, twist: Twist | None = None, end: float = math.inf
    ) -> None:
        if self._child:
            self._end(self._child.id, Stage.ABORTED)
        self._child = _Child(self._begin(action, now), goal, twist, end)

    def _run_child(self, now: float) -> None:
        if not (child := self._child):
            return
        twist = child.twist or _steer(self.pose, child.goal)
        if not twist and self._current and self._current[1] == child.goal:
            self._finish(Stage.SUCCEEDED, now)
            child.ends_at = now
        if now >= child.ends_at and not self.habits.child_hangs:
            self._end(child.id, Stage.SUCCEEDED if self._current or not twist else Stage.CANCELED)
            self._child = None
            # Half the time it ends without a word, and leaves the smoother its last command.
            if twist and self._random.random() < 0.5:
                return
            twist = STILL
        self._target, self._target_at, self._target_goal = twist, now, child.goal

    def _smooth(self, now: float) -> Twist | None:
        if self.habits.keeps_publishing:
            self._target, self._target_at = Twist(0.2), now
        target = self._target if now - self._target_at < SMOOTHER_TIMEOUT else STILL
        if not (target or self._speeds.any()):
            return None
        self._speeds += ((target.x, target.yaw) - self._speeds).clip(-_SMOOTHING, _SMOOTHING)
        if not self._speeds.any():
            return STILL
        x, yaw = (speed + self._random.uniform(-1e-4, 1e-4) for speed in self._speeds.tolist())
        self._log.extend((now, x, yaw, self._target_goal.x, self._target_goal.y))
        return Twist(x, 0.0, yaw)

    def _finish(self, stage: Stage, now: float) -> None:
        if self._current:
            self._end(self._current[0], stage)
        if self._planner:
            self._end(self._planner.id, Stage.CANCELED)
        if self._child:
            self._child.ends_at = min(self._child.ends_at, now + CHILD_LAG)
        self._current = self._planner = None

    def _begin(self, action: str, now: float, name: str = "") -> str:
        name = name or self._new_id()
        self.goals[name] = GoalState(action, name, now)
        return name

    def _end(self, name: str, stage: Stage) -> None:
        self.goals[name] = replace(self.goals.pop(name), stage=stage)
        for old in [one for one in self.goals.values() if one.stage is not Stage.ACTIVE][:-_KEPT]:
            del self.goals[old.id]

    def _new_id(self) -> str:
        return self._random.randbytes(16).hex()


def _steer(pose: Array, goal: Goal) -> Twist:
    """Turn to the goal, drive there, and turn to its heading. Zero means arrived."""
    x, y, yaw = pose.tolist()
    distance = math.hypot(goal.x - x, goal.y - y)
    heading = math.atan2(goal.y - y, goal.x - x) if distance > 0.03 else goal.yaw
    error = math.remainder(heading - yaw, math.tau)
    turn = max(-TURN, min(TURN, 2.5 * error))
    if distance > 0.03:
        return Twist(min(SPEED, 1.5 * distance) * max(math.cos(error), 0.0) ** 4, 0.0, turn)
    return Twist(yaw=turn) if abs(error) > 0.05 else STILL
