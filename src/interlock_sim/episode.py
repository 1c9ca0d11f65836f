"""The policy's loop, which is the same in one process, through the graph and with the gate off."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

import numpy as np

from interlock.arrays import Array
from interlock.records import Cause, Receipt
from interlock.transport import AuthorityError
from interlock_sim.config import SimConfig
from interlock_sim.plant import PERIOD
from interlock_sim.policy import DT, ScriptedPolicy

SETTLE = 0.3
STILL = 0.03
"""Radians within which an arm counts as not having moved."""


class Arm(Protocol):
    """The part of `interlock.client.Arm` that an episode uses."""

    @property
    def receipt(self) -> Receipt | None: ...
    def now(self) -> float: ...
    def sleep(self, seconds: float, /) -> None: ...
    def observe(self) -> Any: ...
    def send(self, rows: Array, /, *, dt: float) -> Any: ...


@dataclass(frozen=True)
class Session:
    """A connected arm, and the scripted policy's view of the objects."""

    arm: Arm
    sight: Callable[[], dict[str, Array]]


@dataclass(frozen=True)
class Progress:
    """How an episode stands, once for each chunk."""

    time: float
    step: int
    steps: int
    label: str
    chunks: int
    cause: Cause = Cause.NONE
    note: str = ""
    """Why the gate is holding or refusing, if it is. The policy never sees it."""


class Ending(StrEnum):
    FINISHED = "finished"
    STUCK = "stuck"
    TIME_LIMIT = "time_limit"
    REVOKED = "revoked"


@dataclass(frozen=True)
class Episode:
    ending: Ending
    start: float
    end: float
    timeline: tuple[Progress, ...]
    note: str = ""


def play(
    session: Session,
    policy: ScriptedPolicy,
    config: SimConfig,
    progress: Callable[[Progress], None] | None = None,
) -> Episode:
    """Run the policy until its script ends, or it gets no further."""
    timeline: list[Progress] = []

    def report(moment: Progress) -> None:
        timeline.append(moment)
        if progress:
            progress(moment)

    start = session.arm.now()
    try:
        ending, note = _loop(session, policy, config, report)
    except AuthorityError as error:
        ending, note = Ending.REVOKED, str(error)
    return Episode(ending, start, session.arm.now(), tuple(timeline), note)


def _loop(
    session: Session, policy: ScriptedPolicy, config: SimConfig, report: Callable[[Progress], None]
) -> tuple[Ending, str]:
    arm, script = session.arm, policy.script
    start = moved_at = arm.now()
    place, chunks = arm.observe().positions, 0
    while True:
        seen = arm.observe()
        rows = policy(seen.stamp, seen.positions, seen.velocities, session.sight())
        receipt = arm.receipt
        cause, note = (receipt.cause, receipt.message) if receipt else (Cause.NONE, "")
        steps = len(script.steps)
        report(Progress(seen.stamp, policy.step, steps, policy.label, chunks, cause, note))
        if np.abs(seen.positions - place).max() > STILL:
            place, moved_at = seen.positions, seen.stamp
        if policy.done:
            arm.sleep(SETTLE)
            return Ending.FINISHED, ""
        if seen.stamp - moved_at > config.patience:
            return Ending.STUCK, note
        if seen.stamp - start > config.time_limit:
            return Ending.TIME_LIMIT, note
        arm.sleep(max(seen.stamp + script.latency - arm.now(), 0.0))
        arm.send(rows, dt=DT)
        chunks += 1
        # The next observation takes a control period to arrive.
        arm.sleep(max(seen.stamp + script.period - PERIOD - arm.now(), 0.0))
