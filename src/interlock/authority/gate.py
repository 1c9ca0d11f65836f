"""The gate node: it decides who owns the arm, and turns their certificates into permits."""

from collections.abc import Iterable

from interlock.authority.evidence import WORDS, Claim, Decision, DriveReport
from interlock.authority.key import Key
from interlock.authority.machine import Authority
from interlock.clock import is_fresh
from interlock.node import Node
from interlock.records import (
    Answer,
    Approval,
    Ask,
    Cause,
    Certificate,
    Domain,
    GateStatus,
    HalStatus,
    Permit,
    Phase,
    Record,
    RecorderHealth,
    Reply,
    Request,
    Role,
)

HEARTBEAT = 0.1
"""Seconds between statuses while nothing changes."""
RECORDER_AGE = 1.0
"""Seconds for which the recorder's word holds."""
MAX_NAME = 200


class Gate(Node):
    role = Role.GATE

    def __init__(self, key: Key, lease: float, recorded: bool = True) -> None:
        """No permit outlasts `lease` seconds. Without `recorded`, no recorder is waited for."""
        super().__init__(key)
        self.authority = Authority(self.boot)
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
            case Request(ask=Ask.RENEW, domain=Domain.ARM):
                self.authority.renew(record.client, now)
            case Request():
                out.append(self._reply(record.client, record.ask, self._decide(record, now)))
            case Approval():
                out.append(self._reply(record.client, Ask.APPROVE, self._approve(record, now)))
        # The status goes first: the kernel must know of an owner before that owner's chunks.
        return [*self._advance(now), *out]

    def _advance(self, now: float) -> Iterable[Record]:
        self.authority.tick(now)
        status = self._status(now)
        news = (status.phase, status.generation, status.hal_boot, status.missing, status.cleared)
        if news == self._told and 0.0 <= now - self._told_at < HEARTBEAT:
            return ()
        self._told, self._told_at = news, now
        return [status]

    def _clock_broke(self, cause: Cause, now: float) -> Iterable[Record]:
        self._recorder = None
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
        if request.domain is not Domain.ARM:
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
        if request.client not in self.authority.operations and (why := self._not_recording(now)):
            return Decision(Answer.UNKNOWN, Cause.NOT_RECORDING, why)
        return self.authority.claim(Claim(request.client, request.priority), now)

    def _approve(self, approval: Approval, now: float) -> Decision:
        if approval.gate_boot != self.boot or approval.domain is not Domain.ARM:
            return _RESTARTED
        return self.authority.approve(approval.generation, now)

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
