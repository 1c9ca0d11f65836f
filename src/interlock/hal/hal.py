"""The HAL node: the only writer to the motors, and the witness of what they did."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from interlock.authority.evidence import WORDS
from interlock.authority.key import Key
from interlock.config.scene import Scene
from interlock.hal.arm import ArmBackend
from interlock.hal.backend import Backend
from interlock.hal.base import BaseBackend
from interlock.hal.latch import Latch
from interlock.node import Node
from interlock.note import FaultNote
from interlock.records import Cause, Domain, GateStatus, HalStatus, Permit, Record, Role


class Hal(Node):
    """One latch covers the arm and the base: a fault in either stops both."""

    role = Role.HAL

    def __init__(self, scene: Scene, key: Key, notes: Path | None = None) -> None:
        """In the folder `notes`, a fault outlives this HAL."""
        super().__init__(key)
        robot = scene.load_robot()
        self._backends: dict[Domain, Backend] = {}
        if robot.joint_names:
            self._backends[Domain.ARM] = ArmBackend(scene)
        if robot.base:
            self._backends[Domain.BASE] = BaseBackend(scene, robot.base)
        self._all = tuple(self._backends.values())
        self._latch = Latch(self.boot)
        self._note = FaultNote(notes, self.role)
        if fault := self._note.recall():
            self._latch.trip(*fault)
        self._now = -math.inf
        self._answerable = False  # From an admission until the robot has been seen at rest after.

    def health(self, now: float) -> tuple[bool, str]:
        if self._latch.fault is not Cause.NONE:
            return False, self._latch.message
        if problem := self._blindness(now):
            return False, problem
        if any(backend.moving(now) for backend in self._all):
            return True, "moving" if self._latch.open else "braking"
        return True, "holding" if self._latch.open else "sealed"

    def close(self, now: float) -> list[Record]:
        self._latch.open = False
        return [*self._brake(now), *self.tick(now)]

    def _receive(self, record: Record, now: float) -> Iterable[Record]:
        self._now = now
        match record:
            case Permit():
                return self._execute(record, now)
            case GateStatus():
                was_open = self._latch.open
                changed = self._latch.follow(record, now)
                if not changed and was_open == self._latch.open:
                    return ()
                self._answerable |= self._latch.open
                return [*self._brake(now), self._status(now)]
        return [out for backend in self._all for out in backend.sense(record, now)]

    def _advance(self, now: float) -> Iterable[Record]:
        self._now = now
        out = [*self._watch(now)] if self._answerable else []
        out += [sent for backend in self._all for sent in backend.keep_up(now)]
        sighted = not self._blindness(now)
        at_rest = sighted and not self._latch.open
        at_rest = at_rest and all(one.at_rest(now, self._answerable) for one in self._all)
        if at_rest:
            self._answerable = False
        if sighted and not self._answerable:
            for backend in self._all:
                backend.let_go(now)
        self._note.follow(self._latch.fault, self._latch.message)
        return [*out, self._status(now, at_rest)]

    def _clock_broke(self, cause: Cause, now: float) -> Iterable[Record]:
        for backend in self._all:
            backend.clock_broke(now - self._now)
        self._latch.forget_times()
        self._now = now
        return self._fail(cause, WORDS[cause], now) if self._answerable else ()

    def _execute(self, permit: Permit, now: float) -> Sequence[Record]:
        if objection := self._latch.objection(permit, now):
            return [self._refuse(permit, *objection)]
        if problem := self._blindness(now):
            return [self._refuse(permit, Cause.NO_FEEDBACK, problem)]
        backend = self._backends[permit.certificate.domain]
        if not backend.moving(now):
            # It may have been moved since the last tick, and would rush back.
            self._watch(now)
            if objection := self._latch.objection(permit, now):
                return [self._refuse(permit, *objection), self._status(now)]
        sent, trouble = backend.execute(permit, now)
        return [*sent, self._refuse(permit, *trouble) if trouble else self._status(now)]

    def _refuse(self, permit: Permit, cause: Cause, why: str) -> Record:
        refusal = self._refusal(permit, cause, why)
        return replace(refusal, generation=permit.generation, motion=permit.certificate.digest)

    def _watch(self, now: float) -> Sequence[Record]:
        troubles = [trouble for backend in self._all if (trouble := backend.watch(now))]
        return self._fail(*troubles[0], now) if troubles else ()

    def _fail(self, cause: Cause, message: str, now: float) -> Sequence[Record]:
        was_open = self._latch.open
        self._latch.trip(cause, message)
        return self._brake(now) if was_open or cause is Cause.CLOCK_JUMP else ()

    def _brake(self, now: float) -> Sequence[Record]:
        urgent = self._latch.fault is not Cause.NONE
        return [sent for backend in self._all for sent in backend.brake(now, urgent)]

    def _blindness(self, now: float) -> str:
        for backend in self._all:
            if problem := backend.blindness(now):
                return problem
        return WORDS[Cause.CLOCK_STALL] if self._clock.stalled else ""

    def _status(self, now: float, at_rest: bool = False) -> HalStatus:
        latch, measured = self._latch, math.inf
        fields: dict[str, Any] = {}
        for backend in self._all:
            report = backend.report(now)
            measured = min(measured, report.get("measured_at", -1.0))
            fields |= report
            if permit := backend.permit:
                fields |= {"permit": permit.seq, "accepted": permit.certificate.clear_to}
        fields["measured_at"] = measured
        return HalStatus(
            gate_boot=latch.gate_boot,
            generation=latch.generation,
            sealed=not latch.open,
            at_rest=at_rest,
            fault=latch.fault,
            fault_number=latch.fault_number,
            message=latch.message or self._blindness(now),
            **fields,
        )
