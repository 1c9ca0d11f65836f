"""Runs an unmodified navigator's goals through the authority machine.

Nothing links a navigator's commands or child actions to its goals. So everything here follows from
what can be seen outside it: each action's goals, the newest plan, and the commands themselves.
"""

import math
from dataclasses import dataclass, replace
from itertools import count

from interlock.authority.evidence import Claim, Decision, ProviderReport
from interlock.authority.machine import FRESH, Authority
from interlock.clock import is_fresh
from interlock.records import (
    Answer,
    Cause,
    Command,
    Dispatch,
    Domain,
    Goal,
    GoalState,
    NavigatorStatus,
    Outcome,
    Stage,
)

NAVIGATE, FOLLOW = "navigate_to_pose", "follow_path"
NAVIGATORS = (NAVIGATE, "navigate_through_poses")
DOCKING = ("dock_robot", "undock_robot")
"""They write commands themselves, and may call a navigator to reach the dock."""
PLANNERS = ("compute_path_to_pose", "compute_path_through_poses")
BEHAVIOURS = ("spin", "backup", "drive_on_heading", "assisted_teleop", "wait")
ACTIONS = (*NAVIGATORS, *DOCKING, *PLANNERS, "smooth_path", FOLLOW, *BEHAVIOURS)
SMOOTHER = "velocity_smoother"
"""No action. To cancel it is to give it a zero, in place of the command that it is repeating."""

ALIVE = 0.5
"""Seconds for which the navigator's answer, and its feedback on a goal, show that it lives."""
DRAIN = 0.15
"""Seconds with no active goal and no command to move, after which the smoother has drained."""
TAIL = 1.7
"""Seconds for which the smoother may repeat and then ramp down a command."""
ORPHAN = 0.5
"""Seconds after which a child action with no parent is cancelled."""
REPEAT = 0.2
"""Seconds between cancels of a goal that has not ended."""


@dataclass
class _Turn:
    claim: Claim
    since: float
    """When it began to wait: for admission, and then for its plan."""
    goal: Goal | None = None
    """None if it reached the navigator directly."""
    action: str = NAVIGATE
    id: str = ""
    generation: int = 0
    confirmed_at: float = math.inf


class Navigation:
    """No goal waits more than `patience` seconds, for admission or for a plan."""

    def __init__(self, authority: Authority, tolerance: float, patience: float) -> None:
        self._authority, self._tolerance, self._patience = authority, tolerance, patience
        self._status: NavigatorStatus | None = None
        self._next: _Turn | None = None
        self._turn: _Turn | None = None  # The last that was dispatched.
        self._reports = count(1)
        self.forget_times()

    def forget_times(self) -> None:
        self._status = None
        self._started = math.inf
        self._cancelled: dict[str, float] = {}
        self._busy_at = self._parented_at = self._commanded_at = self._commanded_from = -math.inf

    @property
    def commands_from(self) -> float:
        """The navigator's commands from this time on are the owner's."""
        turn = self._owning
        return turn.confirmed_at if turn else math.inf

    def objection(self, now: float) -> Cause | None:
        """Why no command may pass, if the owner is one of the navigator's goals."""
        if not (turn := self._owning):
            return None
        if turn.confirmed_at > now:
            return Cause.NO_PLAN
        return None if self._is_alive(now) else Cause.PROVIDER_LOST

    def claim(self, claim: Claim, goal: Goal, now: float) -> Decision:
        return self._claim(_Turn(claim, now, goal), now)

    def hear(self, record: NavigatorStatus | Command, now: float) -> None:
        if isinstance(record, NavigatorStatus):
            newer = not self._status or record.stamp >= self._status.stamp
            if newer and is_fresh(record.stamp, now, FRESH):
                self._status = record
        elif record.twist and not record.owner:
            if now - self._commanded_at >= DRAIN:
                self._commanded_from = now
            self._commanded_at = now

    def advance(self, now: float) -> list[Dispatch]:
        self._started = min(self._started, now)
        self._give_up(now)
        if not (status := self._status):
            return []
        self._follow_turn(status, now)
        self._adopt(status, now)
        drained = self._is_drained(status, now)
        if self._is_alive(now):
            lacks = Cause.NONE if status.has_controller else Cause.NO_CONTROLLER
            lacks = lacks if status.has_map else Cause.NO_MAP
            report = ProviderReport(status.instance, next(self._reports), now, drained, lacks)
            self._authority.report_provider(report, now)
        return [*self._dispatch(now), *self._cancel(status, now)]

    @property
    def _owning(self) -> _Turn | None:
        turn = self._turn
        return turn if turn and turn.claim.client == self._authority.owner else None

    @property
    def _waiting(self) -> _Turn | None:
        turn, authority = self._next, self._authority
        return turn if turn and turn.claim.client in (authority.waiting, authority.owner) else None

    def _claim(self, turn: _Turn, now: float) -> Decision:
        authority = self._authority
        new = turn.claim.client not in authority.operations
        # A goal takes over from a goal, but from a teleoperator or an arm only by priority.
        goals = {"", *(one.claim.client for one in (self._turn, self._next) if one)}
        replaces = {authority.owner, authority.waiting} <= goals
        turn.claim = replace(turn.claim, replaces=replaces, provided=True, domain=Domain.BASE)
        decision = authority.claim(turn.claim, now)
        if new and decision.answer is not Answer.NO:
            self._next = turn
        elif new:
            authority.release(turn.claim.client, now, decision.cause)
        return decision

    def _give_up(self, now: float) -> None:
        if (turn := self._waiting) and now - turn.since > self._patience:
            cause = self._authority.claim(turn.claim, now).cause
            self._authority.release(turn.claim.client, now, cause)
        turn = self._owning
        if turn and turn.confirmed_at > now > turn.since + self._patience:
            self._authority.release(turn.claim.client, now, Cause.NO_PLAN)

    def _follow_turn(self, status: NavigatorStatus, now: float) -> None:
        turn, authority = self._turn, self._authority
        if not (turn and (state := _find(status, turn))):
            return
        if state.stage is not Stage.REJECTED:
            authority.goal_accepted(status.instance, turn.generation, now)
        if state.stage is not Stage.ACTIVE:
            authority.goal_ended(status.instance, turn.generation, Outcome(state.stage), now)
        elif turn.confirmed_at == math.inf and self._follows_its_plan(turn, state, status):
            turn.confirmed_at = now
        if not turn.goal:
            authority.renew(turn.claim.client, now)

    def _follows_its_plan(self, turn: _Turn, state: GoalState, status: NavigatorStatus) -> bool:
        """The goal was accepted, then planned for, and the controller was then given a path."""
        if turn.action in DOCKING:
            return True
        later = [one for one in status.goals if one.accepted_at >= state.accepted_at]
        asked = min((one.accepted_at for one in later if one.action in PLANNERS), default=math.inf)
        goal, end = turn.goal, status.plan_end
        if not end or status.planned_at < asked:
            return False
        if goal and goal.frame.lstrip("/") != end.frame.lstrip("/"):
            return False
        if goal and not math.hypot(goal.x - end.x, goal.y - end.y) <= self._tolerance:
            return False
        return any(one.action == FOLLOW and one.accepted_at >= asked for one in _active(later))

    def _adopt(self, status: NavigatorStatus, now: float) -> None:
        authority, waiting = self._authority, self._waiting
        for state in _parents(status)[-1:]:
            name = f"{state.action} {state.id}"
            # A goal from before this gate has an unknown past, and is never resumed.
            new = state.accepted_at >= self._started and is_fresh(state.accepted_at, now, TAIL)
            if new and not state.id.startswith(authority.boot) and name not in authority.operations:
                self._claim(_Turn(Claim(name), now, None, state.action, state.id), now)
        if waiting and not waiting.goal:
            found = _find(status, waiting)
            if found and found.stage is Stage.ACTIVE:
                authority.renew(waiting.claim.client, now)
            else:
                authority.release(waiting.claim.client, now)

    def _is_drained(self, status: NavigatorStatus, now: float) -> bool:
        """Whether nothing is left of any goal but one that waits to be adopted."""
        adopted = _find(status, self._waiting) if self._waiting else None
        parents = _parents(status)
        for one in _active(status.goals):
            child = adopted and one not in parents and one.accepted_at >= adopted.accepted_at
            if one != adopted and not child:
                self._busy_at = now
        if now - max(self._busy_at, self._commanded_at) >= DRAIN:
            return True
        if not adopted or now - self._busy_at < TAIL:
            return False
        # Its own commands hide the end of the tail, unless they were flowing with no goal at all.
        return not self._busy_at + TAIL < adopted.accepted_at > self._commanded_from + DRAIN

    def _dispatch(self, now: float) -> list[Dispatch]:
        turn, authority = self._waiting, self._authority
        if not (turn and authority.dispatch(authority.generation, now)):
            return []
        self._turn, self._next = turn, None
        turn.generation, turn.since = authority.generation, now
        if not turn.goal:
            return []
        turn.id = f"{authority.boot}{turn.generation:016x}"
        return [Dispatch(turn.action, turn.id, turn.claim.client, turn.goal)]

    def _cancel(self, status: NavigatorStatus, now: float) -> list[Dispatch]:
        """A reply proves nothing, so each cancel is repeated until the goal is seen to end."""
        wanted = {turn.id for turn in (self._owning, self._waiting) if turn}
        doomed = _parents(status)
        if doomed or self._owning:
            self._parented_at = now
        else:
            since = (one for one in _active(status.goals) if one.action not in PLANNERS)
            doomed = [o for o in since if now - max(self._parented_at, o.accepted_at) > ORPHAN]
        actions = {one.id: one.action for one in doomed if one.id not in wanted}
        if self._busy_at < self._commanded_at > now - DRAIN and not _active(status.goals):
            actions[""] = SMOOTHER
        due = [name for name in actions if now - self._cancelled.get(name, -math.inf) >= REPEAT]
        self._cancelled = {name: now if name in due else self._cancelled[name] for name in actions}
        return [Dispatch(actions[name], name) for name in due]

    def _is_alive(self, now: float) -> bool:
        status, turn = self._status, self._owning
        if not (status and is_fresh(status.stamp, now, FRESH)):
            return False
        # Its services can answer while its tree hangs, and the controller would drive on.
        ticking = not turn or turn.action != NAVIGATE
        if turn and now - max(status.feedback_at, turn.confirmed_at) <= ALIVE:
            ticking = True
        return ticking and is_fresh(status.answered_at, now, ALIVE)


def _active(goals: tuple[GoalState, ...] | list[GoalState]) -> list[GoalState]:
    return [one for one in goals if one.stage is Stage.ACTIVE]


def _find(status: NavigatorStatus, turn: _Turn) -> GoalState | None:
    return next((one for one in status.goals if one.id == turn.id), None)


def _parents(status: NavigatorStatus) -> list[GoalState]:
    """The active goals that are nobody's children, oldest first."""
    active = sorted(_active(status.goals), key=lambda one: one.accepted_at)
    docking = min((one.accepted_at for one in active if one.action in DOCKING), default=math.inf)
    return [
        one
        for one in active
        if one.action in DOCKING or (one.action in NAVIGATORS and one.accepted_at < docking)
    ]
