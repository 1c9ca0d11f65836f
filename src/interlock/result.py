"""The three values that every verdict on a run can take."""

from collections.abc import Iterable
from enum import StrEnum


class Result(StrEnum):
    PASS = "pass"
    UNKNOWN = "unknown"
    FAIL = "fail"

    @classmethod
    def worst(cls, results: Iterable["Result"]) -> "Result":
        """A failure outweighs an unknown, which outweighs a pass."""
        return max(results, key=list(cls).index, default=cls.PASS)
