"""The gate node: it decides who owns the robot, and turns their certificates into permits."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from interlock.authority.evidence import WORDS, Claim, Decision, DriveReport
from interlock.authority.key import Key
from interlock.authority.machine import Authority
from interlock.authority.navigation import Navigation
from interlock.clock import is_fresh
from interlock.node import Node
from interlock.note import FaultNote
from interlock.policy.fingerprints import fingerprints, mismatch
from interlock.records import (
    Answer,
    Approval,
    Ask,
    Cause,
    Certificate,
    Command,
    Domain,
    GateStatus,
    HalStatus,
    NavigatorStatus,
    Outcome,
    Permit,
    Phase,
    Record,
    RecorderHealth,
    Reply,
    Request,
    Role,
)

if TYPE_CHECKING:
    from interlock.config.scene import Scene

HEARTBEAT = 0.1
"""Seconds between statuses while nothing changes."""
RECORDER_AGE = 1.0
"""Seconds for which the recorder's word holds."""
MAX_NAME = 200


class Gate(Node):
    role = Role.GATE

    def __init__(
        self,
        key: Key,
        lease: float,
        recorded: bool = True,
        scene: "Scene | None" = None,
        notes: Path | None = None,
    ) -> None:
        """No permit outlasts `lease` seconds. Without `recorded`, no recorder is waited for.

        Without `scene`, the robot is an arm. In the folder `notes`, a fault outlives this gate.
        """
        super().__init__(key)
        self.authority = Authority(self.boot)
        self._note = FaultNote(notes, self.role)
        if fault := self._note.recall():
            self.authority.inherit(*fault)
        self._domains = scene.domains if scene else (Domain.ARM,)
        self._navigation: Navigation | None = None
        if scene and Domain.BASE in self._domains:
            tolerance = scene.navigator.goal_tolerance
            self._navigation = Navigation(self.authority, tolerance, scene.hold_limit)
        self._contracts: dict[Domain, tuple[str, ...]] = {}
        if scene and scene.contract:
            domain = Domain.BASE if scene.contract.drives_base else Domain.ARM
            self._contracts[domain] = fingerprints(scene.contract)
        self._lease = lease
        self._recorded = recorded
        self._recorder: RecorderHealth | None = None
        self._last_stop = ""
        self._told: tuple[object, ...] = ()
        self._told_at = 0.0

    def health(self, now: float) -> tuple[bool, str]:
        status = self._status(now)
        ok = status.phase is not Phase.FAULTED and Cause.NOT_RECORDING not in status.missing
        return ok, describe(status)

    def _receive(self, record: Record, now: float) -> Iterable[Record]:
        out: list[Record] = []
        match record:
            case Certificate():
                return [self._permit(record, now)]
            case HalStatus():
                self.authority.report_drive(_drive_report(record), now)
            case RecorderHealth():
                self._recorder = record
            case Command() if self._navigation:
                self._navigation.hear(record, now)
                return ()
            case NavigatorStatus() if self._navigation:
                self._navigation.hear(record, now)
            case Request(ask=Ask.RENEW):
                self.authority.renew(record.client, now)
            case Request():
                out.append(self._reply(record.client, record.ask, self._decide(record, now)))
            case Approval():
                out.append(self._reply(record.client, Ask.APPROVE, self._approve(record, now)))
        # The status goes first: the kernel must know of an owner before that owner's chunks.
        return [*self._advance(now), *out]

    def _advance(self, now: float) -> Iterable[Record]:
        self.authority.tick(now)
        orders = self._navigation.advance(now) if self._navigation else []
        self._note.follow(self.authority.fault, self.authority.message)
        status = self._status(now)
        news = (
            *(status.phase, status.generation, status.hal_boot, status.missing, status.cleared),
            status.navigator_from,
        )
        if news == self._told and 0.0 <= now - self._told_at < HEARTBEAT:
            return orders
        self._told, self._told_at = news, now
        return [status, *orders]

    def _clock_broke(self, cause: Cause, now: float) -> Iterable[Record]:
        self._recorder = None
        if self._navigation:
            self._navigation.forget_times()
        self.authority.clock_broke(cause, now)
        return self._advance(now)

    def close(self, now: float) -> list[Record]:
        if self.authority.owner:
            self.authority.release(self.authority.owner, now)
        return self.tick(now)

    def _permit(self, certificate: Certificate, now: float) -> Record:
        authority = self.authority
        if certificate.gate_boot != self.boot:
            return self._refusal(certificate, Cause.OLD_BOOT, "it was made for another gate")
        if not (is_fresh(certificate.stamp, now, float("inf")) and now < certificate.until):
            return self._refusal(certificate, Cause.EXPIRED, "its time has passed")
        if problem := self._not_recording(now):
            return self._refusal(certificate, Cause.NOT_RECORDING, problem)
        if self._navigation and (cause := self._navigation.objection(now)):
            return self._refusal(certificate, cause, WORDS[cause])
        if authority.owner and certificate.domain is not authority.domain:
            why = f"{authority.owner} may move only the {authority.domain}"
            return self._refusal(certificate, Cause.NOT_OWNER, why)
        if not (authority.output(certificate.generation, now) and authority.drive):
            return self._refusal(certificate, Cause.OLD_GENERATION, "its owner has no authority")
        deadline = min(certificate.until, now + self._lease)
        return Permit(certificate, authority.generation, deadline, authority.drive.boot)

    def _not_recording(self, now: float) -> str:
        health = self._recorder
        if not self._recorded:
            return ""
        if not (health and is_fresh(health.stamp, now, RECORDER_AGE)):
            return "the recorder is not reporting"
        return "" if health.ok else f"recording has failed: {health.message}"

    def _decide(self, request: Request, now: float) -> Decision:
        if request.ask is Ask.STOP:
            # A repeat of the same request must not keep settlement from starting.
            if request.client != self._last_stop or self.authority.fault is Cause.NONE:
                self.authority.stop(request.client[:MAX_NAME] or "someone", now)
            self._last_stop = request.client
            return Decision(Answer.YES)
        if request.domain not in self._domains:
            return Decision(Answer.NO, Cause.NOT_OWNER, f"this robot has no {request.domain}")
        if not 0 < len(request.client) <= MAX_NAME:
            return Decision(Answer.NO, Cause.NOT_OWNER, f"a name has 1 to {MAX_NAME} characters")
        if request.ask is Ask.APPROVE:
            return Decision(
                Answer.NO, Cause.FORGED, "an approval must be sealed with the run's key"
            )
        if request.gate_boot != self.boot:
            return _RESTARTED
        if request.ask is Ask.RELEASE:
            return self.authority.release(request.client, now)
        # A goal holds no actions, so no contract describes it.
        navigated = request.goal and request.domain is Domain.BASE
        wanted = None if navigated else self._contracts.get(request.domain)
        if wanted and (why := mismatch(wanted, request.contract)):
            return Decision(Answer.NO, Cause.CONTRACT, why)
        if request.client not in self.authority.operations:
            if why := self._not_recording(now):
                return Decision(Answer.UNKNOWN, Cause.NOT_RECORDING, why)
            if request.after and (unmet := self._unmet(request.after)):
                return unmet
        claim = Claim(
            request.client, request.priority, False, request.deadline, False, request.domain
        )
        if not (goal := request.goal):
            return self.authority.claim(claim, now)
        if not (self._navigation and math.isfinite(goal.x + goal.y + goal.yaw)):
            return Decision(Answer.NO, Cause.BAD_COMMAND, "a goal needs a base, and a finite pose")
        return self._navigation.claim(claim, goal, now)

    def _unmet(self, client: str) -> Decision | None:
        """Why a step that follows that client's goal cannot start."""
        step = self.authority.operations.get(client)
        if step and step.settled and step.outcome is Outcome.SUCCEEDED:
            return None
        if step and (step.ended is Cause.NONE or step.outcome is Outcome.SUCCEEDED):
            why = "the step before has yet to succeed and settle"
            return Decision(Answer.UNKNOWN, Cause.NO_OUTCOME, why)
        return Decision(Answer.NO, Cause.STEP_FAILED, "the step before did not succeed")

    def _approve(self, approval: Approval, now: float) -> Decision:
        if approval.gate_boot != self.boot:
            return _RESTARTED
        return self.authority.approve(approval.generation, now, approval.replace_provider)

    def _reply(self, client: str, ask: Ask, decision: Decision) -> Reply:
        operation = self.authority.operations.get(client)
        return Reply(client, ask, decision.answer, decision.cause, decision.message, operation)

    def _status(self, now: float) -> GateStatus:
        authority = self.authority
        recording = (Cause.NOT_RECORDING,) if self._not_recording(now) else ()
        return GateStatus(
            phase=authority.phase(now),
            generation=authority.generation,
            owner=authority.owner,
            hal_boot=authority.drive.boot if authority.drive else "",
            cause=authority.cause,
            message=authority.message,
            missing=(*authority.missing(now), *recording),
            cleared=authority.cleared,
            domain=authority.domain,
            navigator_from=self._navigation.commands_from if self._navigation else math.inf,
        )


_RESTARTED = Decision(Answer.NO, Cause.OLD_BOOT, "the gate has restarted since then")


def describe(status: GateStatus) -> str:
    """The gate's state in one line."""
    state = {
        Phase.IDLE: "at rest, with no owner",
        Phase.OWNED: f"owned by {status.owner}",
        Phase.SETTLING: f"settling: {status.message}",
        Phase.FAULTED: f"needs approval: {status.message}",
    }[status.phase]
    return "; ".join([state, *(WORDS[cause] for cause in status.missing)])


def _drive_report(status: HalStatus) -> DriveReport:
    return DriveReport(
        status.boot,
        status.seq,
        status.stamp,
        status.gate_boot,
        status.generation,
        status.sealed,
        status.at_rest,
        status.measured_at,
        status.fault,
        status.fault_number,
        status.message,
    )
