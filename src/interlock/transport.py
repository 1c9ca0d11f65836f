"""How a client or an operator reaches the nodes, with or without ROS."""

import math
import os
import secrets
import time
from collections.abc import Callable
from typing import Protocol

from interlock.clock import MAX_LEAP
from interlock.records import Cause, GateStatus, HalStatus, Receipt, Record, Reply

RETRY = 0.1
"""Seconds between repeats of a request."""


class Transport(Protocol):
    def now(self) -> float:
        """ROS time, in seconds."""

    def publish(self, record: Record) -> None: ...

    def poll(self) -> list[Record]:
        """All that has come for clients. If nothing has, it lets up to about 50 ms pass first."""

    def close(self) -> None: ...


class AuthorityError(RuntimeError):
    """The robot is not, or is no longer, this client's to move. The message is one line."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause, self.message = cause, message

    def __str__(self) -> str:
        return self.message


def new_name(kind: str) -> str:
    """A name that no other client has had."""
    return f"{kind}-{os.getpid()}-{secrets.token_hex(6)}"


class Line:
    """One party's connection: the newest word from each node, and waiting with a time limit."""

    def __init__(
        self, transport: Transport, kind: str, hear: Callable[[Record], None] | None = None
    ) -> None:
        """`hear` is given every record that comes."""
        self._hear = hear
        self.transport = transport
        self.name = new_name(kind)
        self.gate: GateStatus | None = None
        self.hal: HalStatus | None = None
        self.reply: Reply | None = None
        self.receipt: Receipt | None = None

    def wait(
        self, done: Callable[[], object], timeout: float, repeat: Callable[[], None] | None = None
    ) -> bool:
        """Poll at least once, until `done`. Meanwhile call `repeat` every `RETRY` seconds.

        `timeout` is in ROS time, unless that stands still for as long by the steady clock.
        """
        waited, repeated = 0.0, -math.inf
        last, moved_at = self.transport.now(), time.monotonic()
        while True:
            if repeat and waited - repeated >= RETRY:
                repeated = waited
                repeat()
            for record in self.transport.poll():
                self._take(record)
            if done():
                return True
            now = self.transport.now()
            if now != last:
                waited += now - last if 0.0 < now - last <= MAX_LEAP else 0.0
                last, moved_at = now, time.monotonic()
            if waited >= timeout or time.monotonic() - moved_at > max(timeout, MAX_LEAP):
                return False

    def _take(self, record: Record) -> None:
        if self._hear:
            self._hear(record)
        match record:
            case GateStatus():
                self.gate = record
            case HalStatus():
                self.hal = record
            case Reply() if record.client == self.name:
                self.reply = record
            case Receipt() if record.owner == self.name:
                if not self.receipt or record.chunk >= self.receipt.chunk:
                    self.receipt = record
