"""Looking at a running robot, stopping it, and approving its recovery."""

from dataclasses import dataclass
from itertools import count

from interlock.authority.gate import describe
from interlock.authority.key import Key
from interlock.authority.machine import LOST
from interlock.clock import is_fresh
from interlock.records import Answer, Approval, Ask, Cause, GateStatus, HalStatus, Phase, Request
from interlock.result import Result
from interlock.transport import Line, Transport

_SILENT = "no gate answered; is the graph running?"


@dataclass(frozen=True)
class Report:
    result: Result
    message: str
    gate: GateStatus | None
    hal: HalStatus | None


def status(transport: Transport, timeout: float = 5.0) -> Report:
    """A pass if the robot is owned or ready for an owner, and a fail if it needs approval."""
    line = _listen(transport, timeout)
    if not (gate := _live(line)):
        return _report(line, Result.UNKNOWN, _SILENT)
    ready = Result.UNKNOWN if gate.missing else Result.PASS
    return _report(line, Result.FAIL if gate.phase is Phase.FAULTED else ready, describe(gate))


def stop(transport: Transport, timeout: float = 5.0) -> Report:
    """A pass only once the robot has been seen at rest."""
    line = Line(transport, "operator")

    def settled() -> bool:
        gate, reply = _live(line), line.reply
        if not (gate and reply and gate.boot == reply.boot and gate.stamp > reply.stamp):
            return False
        return gate.phase is Phase.FAULTED and set(gate.missing) <= {Cause.NOT_RECORDING}

    def ask() -> None:
        if not (line.reply and line.gate and line.gate.boot == line.reply.boot):
            transport.publish(Request(Ask.STOP, line.name, transport.now()))

    if line.wait(settled, timeout, ask):
        return _report(line, Result.PASS, "stopped and at rest; `interlock approve` lets it go on")
    if not (line.reply and line.gate):
        return _report(line, Result.UNKNOWN, _SILENT)
    return _report(line, Result.UNKNOWN, f"stop taken, but not settled: {describe(line.gate)}")


def approve(
    transport: Transport,
    key: Key,
    timeout: float = 5.0,
    replace_provider: bool = False,
    seen: GateStatus | None = None,
) -> Report:
    """Approve recovery from the fault that the gate shows now, and from no later one.

    With `replace_provider`, a dead navigator need not say how its goal ended. With `seen`, only
    the fault that it shows is approved, and the gate refuses if there has been another since.
    """
    line = _listen(transport, timeout)
    if not (gate := _live(line)):
        return _report(line, Result.UNKNOWN, _SILENT)
    if gate.phase is not Phase.FAULTED:
        return _report(line, Result.PASS, f"nothing to approve: {describe(gate)}")
    gate = seen or gate
    approval, numbers = Approval(line.name, gate.boot, gate.generation, replace_provider), count(1)
    line.wait(
        lambda: line.reply and line.reply.answer is not Answer.UNKNOWN,
        timeout,
        lambda: transport.publish(key.seal(approval, line.name, next(numbers), transport.now())),
    )
    if not (reply := line.reply):
        return _report(line, Result.UNKNOWN, "the gate did not take it; is this the run's key?")
    if reply.answer is Answer.YES:
        return _report(line, Result.PASS, f"approved recovery from: {gate.message}")
    result = Result.FAIL if reply.answer is Answer.NO else Result.UNKNOWN
    return _report(line, result, f"not approved: {reply.message}")


def _listen(transport: Transport, timeout: float) -> Line:
    line = Line(transport, "operator")
    line.wait(lambda: _live(line) and line.hal, timeout)
    return line


def _live(line: Line) -> GateStatus | None:
    fresh = line.gate and is_fresh(line.gate.stamp, line.transport.now(), LOST)
    return line.gate if fresh else None


def _report(line: Line, result: Result, message: str) -> Report:
    return Report(result, message, line.gate, line.hal)
