"""What the verifier found."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from interlock.result import Result

MOST_LISTED = 50
"""Findings listed for each check; further ones are counted."""


class Check(StrEnum):
    SIGNATURE = "signature"
    KEY = "key"
    CHAIN = "chain"
    BYTES = "bytes"
    FILES = "files"
    COMPLETE = "complete"
    FORMAT = "format"
    GAP = "gap"
    PERMIT = "permit"
    CERTIFICATE = "certificate"
    MOTION = "motion"
    FAULT = "fault"
    CONTACT = "contact"


@dataclass(frozen=True)
class Finding:
    check: Check
    result: Result
    message: str


@dataclass
class Findings:
    listed: list[Finding] = field(default_factory=list)
    counts: Counter[tuple[Check, Result]] = field(default_factory=Counter)

    def fail(self, check: Check, message: str) -> None:
        self.add(check, Result.FAIL, [message], 1)

    def unknown(self, check: Check, message: str) -> None:
        self.add(check, Result.UNKNOWN, [message], 1)

    def add(self, check: Check, result: Result, messages: list[str], count: int) -> None:
        """Count `count` findings, of which `messages` describe the first."""
        if count:
            room = max(0, MOST_LISTED - self.counts[check, result])
            self.listed += [Finding(check, result, message) for message in messages[:room]]
            self.counts[check, result] += count

    @property
    def result(self) -> Result:
        return Result.worst(result for _, result in self.counts)

    def all(self) -> list[Finding]:
        return self.listed + [
            Finding(check, result, f"and {count - MOST_LISTED} more like these")
            for (check, result), count in self.counts.items()
            if count > MOST_LISTED
        ]
