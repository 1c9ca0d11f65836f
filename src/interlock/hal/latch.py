"""The HAL's side of authority: which permits it may take. An arm and a base can share it."""

import math

from interlock.authority.machine import LOST
from interlock.clock import is_fresh
from interlock.records import Cause, GateStatus, Permit, Phase


class Latch:
    """Open for one generation of one gate at a time. A generation that has closed never reopens."""

    def __init__(self, boot: str) -> None:
        self.gate_boot = ""
        self.generation = 0
        self.open = False
        self.fault = Cause.NONE
        self.fault_number = 0
        self.message = ""
        self._boot = boot
        self._gate_stamp = -math.inf
        self._opened: dict[str, int] = {}

    def follow(self, status: GateStatus, now: float) -> bool:
        """Take the gate's word, and say whether the generation changed."""
        if status.hal_boot != self._boot or not is_fresh(status.stamp, now, LOST):
            return False
        if status.boot != self.gate_boot and status.stamp <= self._gate_stamp:
            return False
        changed = (status.boot, status.generation) != (self.gate_boot, self.generation)
        self.gate_boot, self.generation = status.boot, status.generation
        self._gate_stamp = status.stamp
        if status.cleared >= self.fault_number:
            self.fault, self.message = Cause.NONE, ""
        if status.phase is Phase.FAULTED:
            self.trip(status.cause, status.message)
        if changed or status.phase is not Phase.OWNED:
            self.open = False
        if status.phase is Phase.OWNED and status.generation > self._opened.get(status.boot, 0):
            self._opened[status.boot] = status.generation
            self.open = self.fault is Cause.NONE
        return changed

    def trip(self, cause: Cause, message: str) -> None:
        """Close until an operator approves."""
        self.open = False
        if self.fault is Cause.NONE:
            self.fault, self.message = cause, message
            self.fault_number += 1

    def forget_times(self) -> None:
        self._gate_stamp = -math.inf

    def objection(self, permit: Permit, now: float) -> tuple[Cause, str] | None:
        """Why an authentic permit that has not been seen before is still no good."""
        if (permit.hal_boot, permit.boot) != (self._boot, self.gate_boot):
            return Cause.OLD_BOOT, "it dates from before a restart of the gate or the HAL"
        if self.fault is not Cause.NONE:
            return Cause.NEEDS_APPROVAL, self.message
        if not self.open or permit.generation != self.generation:
            return Cause.OLD_GENERATION, f"generation {permit.generation} is not open"
        if not (is_fresh(permit.stamp, now, math.inf) and now < permit.deadline):
            return Cause.EXPIRED, "its time has passed"
        return None
