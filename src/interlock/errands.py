"""A client's side of a mobile base."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from interlock.authority.evidence import WORDS
from interlock.clock import is_fresh
from interlock.records import (
    Answer,
    Ask,
    Cause,
    Command,
    Domain,
    GateStatus,
    Goal,
    Operation,
    Outcome,
    Receipt,
    Record,
    Reply,
    Request,
    Twist,
)
from interlock.transport import RETRY, Line, Transport, new_name


@dataclass(eq=False)
class Errand:
    """One turn with the base. When it is `done`, `operation` is the gate's last account of it."""

    request: Request
    operation: Operation
    done: bool = False
    cause: Cause = Cause.NONE
    """What it waits for, or why it ended."""
    message: str = ""
    receipt: Receipt | None = None
    """Whether the kernel is holding the base, and why."""
    asked_at: float = -math.inf
    hopeful_at: float = 0.0
    """When it was last known to own the base, or was begun or cancelled."""

    @property
    def name(self) -> str:
        return self.request.client

    @property
    def succeeded(self) -> bool:
        return self.operation.outcome is Outcome.SUCCEEDED and self.operation.settled


class Errands:
    """Repeats each errand's request until it has ended, or has waited for `timeout` seconds."""

    def __init__(self, publish: Callable[[Record], None], timeout: float) -> None:
        self._publish, self._timeout = publish, timeout
        self._live: dict[str, Errand] = {}
        self._gate_boot = ""

    def start(
        self,
        goal: Goal | None,
        now: float,
        *,
        priority: int = 0,
        deadline: float = math.inf,
        after: str = "",
        contract: tuple[str, ...] = (),
        policy: str = "",
    ) -> Errand:
        name = new_name("goal" if goal else "driver")
        request = Request(
            Ask.CLAIM, name, now, "", priority, Domain.BASE, policy, goal, deadline, after, contract
        )
        errand = self._live[name] = Errand(request, Operation(name), hopeful_at=now)
        self.tick(now)
        return errand

    def cancel(self, errand: Errand, now: float) -> None:
        errand.request, errand.asked_at = replace(errand.request, ask=Ask.RELEASE), -math.inf
        self.tick(now)

    def take(self, record: Record) -> None:
        if isinstance(record, GateStatus):
            self._gate_boot = record.boot
        elif isinstance(record, Receipt) and (errand := self._live.get(record.owner)):
            errand.receipt = record
        elif isinstance(record, Reply) and (errand := self._live.get(record.client)):
            operation = errand.operation = record.operation or errand.operation
            errand.cause, errand.message = record.cause, record.message
            if record.cause is Cause.OLD_BOOT:
                self._end(errand)
            elif operation.settled or (record.answer is Answer.NO and not operation.generation):
                if operation.ended not in (Cause.NONE, record.cause):
                    errand.cause = operation.ended
                    errand.message = WORDS.get(operation.ended, operation.ended.value)
                if errand.cause is Cause.RELEASED and operation.outcome is not Outcome.UNKNOWN:
                    errand.message = f"the goal ended as {operation.outcome}"
                self._end(errand)
            elif record.answer is Answer.YES or (errand.request.after and not record.operation):
                errand.hopeful_at = record.stamp

    def tick(self, now: float) -> None:
        for errand in list(self._live.values()):
            if not is_fresh(errand.hopeful_at, now, self._timeout):
                if errand.cause is Cause.NONE:
                    errand.cause, errand.message = Cause.STARTING, "the gate did not answer"
                self._end(errand)
                self._publish(replace(errand.request, ask=Ask.RELEASE, stamp=now))
            elif self._gate_boot and not 0 <= now - errand.asked_at < RETRY:
                # It stays with its first gate, so that a restart cannot resume it.
                boot = errand.request.gate_boot or self._gate_boot
                errand.request = replace(errand.request, stamp=now, gate_boot=boot)
                errand.asked_at = now
                self._publish(errand.request)

    def _end(self, errand: Errand) -> None:
        errand.done = True
        del self._live[errand.name]


class MobileBase:
    """Sends goals to the navigator, or drives by hand, through the gate.

    An errand that is neither running nor settled for `timeout` seconds ends as it stands.
    """

    def __init__(
        self,
        transport: Transport,
        timeout: float = 15.0,
        hear: Callable[[Record], None] = lambda _: None,
    ) -> None:
        """`hear` is given every record that comes."""

        def take(record: Record) -> None:
            self._errands.take(record)
            hear(record)

        self._errands = Errands(transport.publish, timeout)
        self.line = Line(transport, "base", take)
        """The newest word from the gate and the HAL."""

    def now(self) -> float:
        return self.line.transport.now()

    def go(
        self, goal: Goal, *, priority: int = 0, within: float = math.inf, after: str = ""
    ) -> Errand:
        """Start a goal, in place of any other of no higher priority. It ends `within` seconds."""
        now = self.now()
        return self._errands.start(goal, now, priority=priority, deadline=now + within, after=after)

    def take_over(
        self, priority: int = 1, contract: tuple[str, ...] = (), policy: str = ""
    ) -> Errand:
        """Claim the base for `drive`. `contract` is a policy's fingerprints, `policy` its name."""
        now = self.now()
        return self._errands.start(None, now, priority=priority, contract=contract, policy=policy)

    def drive(self, errand: Errand, twist: Twist) -> None:
        """Propose a velocity for one lease. It is ignored unless `errand` owns the base."""
        command = Command(self.now(), twist, errand.name, errand.operation.generation)
        self.line.transport.publish(command)

    def cancel(self, errand: Errand) -> None:
        self._errands.cancel(errand, self.now())

    def wait(self, errand: Errand, timeout: float = math.inf) -> Errand:
        self.until(lambda: errand.done, timeout)
        return errand

    def until(self, done: Callable[[], object], timeout: float) -> bool:
        """Keep every errand going until `done`, for at most `timeout` seconds."""

        def check() -> object:
            self._errands.tick(self.now())
            return done()

        return self.line.wait(check, timeout)
