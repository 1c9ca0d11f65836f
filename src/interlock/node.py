"""What the five nodes share: they take records and the time, and return records."""

import secrets
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

from interlock.authority.key import Key
from interlock.clock import ClockWatch
from interlock.records import Cause, Record, Refusal, Role, Sealed


class Node(ABC):
    """Checks the seal of all that comes in, seals all that goes out, and watches the clock."""

    role: ClassVar[Role]

    def __init__(self, key: Key) -> None:
        self.boot = secrets.token_hex(8)
        self._key = key
        self._clock = ClockWatch()
        self._sent: Counter[type] = Counter()
        self._heard: dict[tuple[type, str], int] = {}

    def handle(self, record: Record, now: float) -> list[Record]:
        """Take one record of a class that `routing.ROUTES` sends to this role."""
        out = self._watch_clock(now, None)
        if not isinstance(record, Sealed):
            out += self._receive(record, now)
        elif not self._key.accepts(record):
            out.append(self._refusal(record, Cause.FORGED, "it was not made with this run's key"))
        elif record.seq <= self.heard(record):
            out.append(self._refusal(record, Cause.REPLAYED, "it, or a newer one, came before"))
        else:
            self._heard[type(record), record.boot] = record.seq
            out += self._receive(record, now)
        return self._seal(out, now)

    def heard(self, record: Sealed) -> int:
        """The newest number taken from this record's series; 0 if none was."""
        return self._heard.get((type(record), record.boot), 0)

    def tick(self, now: float, steady: float | None = None) -> list[Record]:
        """Call every `routing.TICK` seconds, with a steady clock's time if ROS time can stall."""
        return self._seal([*self._watch_clock(now, steady), *self._advance(now)], now)

    def close(self, now: float) -> list[Record]:
        """Call once, on an orderly shutdown."""
        return []

    @abstractmethod
    def health(self, now: float) -> tuple[bool, str]:
        """Whether all is well, and the node's state in plain words."""

    @abstractmethod
    def _receive(self, record: Record, now: float) -> Iterable[Record]: ...

    @abstractmethod
    def _advance(self, now: float) -> Iterable[Record]: ...

    def _clock_broke(self, cause: Cause, now: float) -> Iterable[Record]:
        return ()

    def _refusal(self, record: Record, cause: Cause, why: str) -> Refusal:
        kind = type(record).__name__
        return Refusal(self.role, kind, cause, f"{self.role} refused a {kind}: {why}")

    def _watch_clock(self, now: float, steady: float | None) -> list[Record]:
        cause = self._clock.read(now, steady)
        return [] if cause is Cause.NONE else list(self._clock_broke(cause, now))

    def _seal(self, records: list[Record], now: float) -> list[Record]:
        for index, record in enumerate(records):
            if isinstance(record, Sealed):
                kind = type(record)
                self._sent[kind] += 1
                records[index] = self._key.seal(record, self.boot, self._sent[kind], now)
        return records
