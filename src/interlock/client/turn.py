"""One client's turn as the arm's owner: its claim, its signs of life and its release."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from interlock.records import Answer, Ask, Cause, Operation, Request
from interlock.transport import AuthorityError, Line

RENEW = 1.0
"""Seconds between signs of life."""


@dataclass(eq=False)
class Turn:
    """Waiting for a node for more than `timeout` seconds raises `AuthorityError`."""

    line: Line
    timeout: float
    policy: str
    priority: int
    after: str
    fingerprints: tuple[str, ...]
    """Of the contract that it presents."""
    difference: Callable[[], str]
    """Says how that contract differs from the scene's."""
    generation: int = field(default=0, init=False)
    """0 outside the turn."""
    _gate_boot: str = field(default="", init=False)
    _renewed: float = field(default=-math.inf, init=False)

    @property
    def used(self) -> bool:
        return bool(self._gate_boot)

    def claim(self) -> None:
        """Return once the HAL has taken up the new owner."""
        line = self.line
        if not (line.wait(lambda: line.gate, self.timeout) and line.gate):
            raise AuthorityError(Cause.STARTING, "no gate answered; is the graph running?")
        self._gate_boot = line.gate.boot
        try:
            self.generation = self._ask(Ask.CLAIM).generation
            if not line.wait(self._opened, self.timeout):
                raise AuthorityError(Cause.HAL_LOST, "the HAL did not take up the new owner")
        except BaseException:
            self.tell(Ask.RELEASE)
            raise

    def release(self) -> None:
        """Return once the gate has seen the arm at rest."""
        try:
            self._ask(Ask.RELEASE)
        finally:
            self.generation = 0

    def require(self) -> None:
        """Raise `AuthorityError` unless this client still owns the arm."""
        gate = self.line.gate
        if not (self.generation and gate):
            raise AuthorityError(Cause.NOT_OWNER, "use the arm inside its `with` block")
        if gate.boot != self._gate_boot:
            raise AuthorityError(Cause.OLD_BOOT, "ownership ended: the gate has restarted")
        if gate.generation != self.generation:
            why = gate.message or "another client took over"
            raise AuthorityError(gate.cause, f"ownership ended: {why}")

    def wait(self, done: Callable[[], object], timeout: float) -> bool:
        """Wait as `Line.wait` does, and give signs of life meanwhile."""
        return self.line.wait(done, timeout, self._renew)

    def tell(self, ask: Ask) -> None:
        """Send a request, without waiting for its answer."""
        transport = self.line.transport
        transport.publish(
            Request(
                ask,
                self.line.name,
                transport.now(),
                self._gate_boot,
                self.priority,
                policy=self.policy,
                after=self.after,
                contract=self.fingerprints,
            )
        )

    def _ask(self, ask: Ask) -> Operation:
        line = self.line
        line.wait(
            lambda: line.reply and line.reply.ask is ask and line.reply.answer != Answer.UNKNOWN,
            self.timeout,
            lambda: self.tell(ask),
        )
        reply = line.reply
        if not reply or reply.ask is not ask:
            raise AuthorityError(Cause.STARTING, "the gate did not answer")
        if reply.answer is not Answer.YES or not reply.operation:
            detail = line.hal.message if line.hal and reply.answer is Answer.UNKNOWN else ""
            if reply.cause is Cause.CONTRACT:
                detail = self.difference()
            raise AuthorityError(reply.cause, reply.message + (detail and f" ({detail})"))
        return reply.operation

    def _opened(self) -> bool:
        hal, gate = self.line.hal, self.line.gate
        return bool(hal and gate and min(hal.generation, gate.generation) >= self.generation)

    def _renew(self) -> None:
        now = self.line.transport.now()
        if self.generation and abs(now - self._renewed) >= RENEW:
            self._renewed = now
            self.tell(Ask.RENEW)
