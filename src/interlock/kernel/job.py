"""One chunk's progress, and the receipts and stops that report it."""

from dataclasses import dataclass, field
from typing import Any

from interlock.arrays import Array
from interlock.kernel.judge import Hindrance
from interlock.kernel.permission import Permission
from interlock.motion.schedule import Schedule
from interlock.records import Cause, Chunk, HalStatus, Piece, Progress, Receipt, Record, Stop

_UNDER_WAY = (Progress.PENDING, Progress.RUNNING, Progress.HELD)


@dataclass(eq=False)
class Job:
    chunk: Chunk
    rows: Array
    permission: Permission
    schedules: list[Schedule] = field(default_factory=list)
    """Its newest schedule, after the one that stays if the HAL cannot join that."""
    slow: list[tuple[float, float]] = field(default_factory=list)
    """Places on the schedule's path that were found too fast, and the m/s at which to take them."""
    retime: bool = False
    """Something that its pace depended on has changed."""
    strained: bool = False
    """Its newest schedule was paced for an arm that is held off its path."""
    misses: int = 0
    """How many of its motions in a row the HAL could not join."""
    begun: bool = False
    rows_run: int = 0
    held_since: float | None = None
    receipt: Receipt | None = None
    stopped_by: tuple[Cause, str, str] | None = None

    @property
    def schedule(self) -> Schedule | None:
        return self.schedules[-1] if self.schedules else None

    @property
    def over(self) -> bool:
        return self.receipt is not None and self.receipt.progress not in _UNDER_WAY

    def follow(self, hal: HalStatus) -> bool:
        """Note how far the HAL has got, and say whether that is the end."""
        schedule = self.schedule
        if not schedule or schedule.digest != hal.motion:
            return False
        self.begun, self.misses = True, 0
        run = int(schedule.motion.rows.searchsorted(hal.cursor + 1e-9, "right"))
        self.rows_run = max(self.rows_run, run)
        return hal.cursor >= schedule.motion.end - 1e-9

    def report(self, progress: Progress, hindrance: Hindrance | None = None) -> list[Record]:
        """A receipt, if there is anything new to say."""
        last, chunk = self.receipt, self.chunk
        cause, message = (hindrance.cause, hindrance.message) if hindrance else (Cause.NONE, "")
        news = progress, self.rows_run, cause
        if self.over or (last and (last.progress, last.rows_run, last.cause) == news):
            return []
        motion = self.schedule.digest if self.schedule else ""
        self.receipt = Receipt(chunk.owner, chunk.generation, chunk.number, *news, message, motion)
        return [self.receipt]

    def stop(
        self, hindrance: Hindrance, world: int, q_now: Array, payload: tuple[Piece, ...]
    ) -> list[Stop]:
        """A record of why the arm is stopping, unless the last one gave the same reason."""
        obstacle = hindrance.obstacle
        key = hindrance.cause, hindrance.part, obstacle.verdict.other if obstacle else ""
        if key == self.stopped_by:
            return []
        self.stopped_by = key
        check: dict[str, Any] = {}
        if obstacle:
            probe, rows = obstacle.probe, slice(int(obstacle.row), int(obstacle.row) + 2)
            check = {
                "place": obstacle.place,
                "margins": probe.margins[rows].max(axis=0),
                "self_margin": float(probe.self_margins[rows].max()),
                "shift": probe.shift,
                "ignore": probe.ignore,
            }
        return [
            Stop(
                self.chunk.generation,
                self.chunk.number,
                self.schedule.digest if self.schedule else "",
                hindrance.cause,
                hindrance.message,
                world,
                *key[1:],
                q=hindrance.q,
                q_now=q_now,
                payload=payload,
                **check,
            )
        ]
