"""What an audit found, and its three results."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from interlock.audit.thresholds import Thresholds
from interlock.config.allowed import Allowed
from interlock.result import Result

MOST_SHOWN = 12


class Reason(StrEnum):
    MOVED = "moved"
    CHANGED = "changed"
    UNVERIFIED = "unverified"
    OCCLUDED = "occluded"
    UNCOVERED = "uncovered"
    UNSEEN = "unseen"
    CAMERA_MOVED = "camera_moved"
    UNREGISTERED = "unregistered"
    NO_FRAME = "no_frame"
    NOTHING_CHECKED = "nothing_checked"

    @property
    def result(self) -> Result:
        return Result.FAIL if self in (Reason.MOVED, Reason.CHANGED) else Result.UNKNOWN


@dataclass(frozen=True)
class Finding:
    reason: Reason
    message: str
    camera: str
    region: tuple[int, int, int, int] | None = None
    """x0, y0, x1, y1 in that camera's first picture. None if it gave no picture."""
    place: tuple[float, ...] | None = None
    """Metres in the world, where there is depth."""

    def __str__(self) -> str:
        text = f"{self.message}, at {list(self.region)}" if self.region else self.message
        return text if self.camera == "camera" else f"{text} ({self.camera})"


@dataclass(frozen=True)
class Goal:
    result: Result
    summary: str


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...]
    """Verified changes first."""
    goal: Goal | None
    """None unless both a target and a destination are given."""
    allowed: Allowed
    """With each phrase located."""
    thresholds: Thresholds

    @property
    def intact(self) -> Result:
        """A verified change fails, whatever else is unclear. Only no finding at all passes."""
        return Result.worst(finding.reason.result for finding in self.findings)

    @property
    def valid(self) -> Result:
        """Whether the whole protected area was measured. Missing evidence is never a failure."""
        return Result.UNKNOWN if self._doubts() else Result.PASS

    @property
    def result(self) -> Result:
        return Result.worst((self.intact, self.goal.result if self.goal else Result.PASS))

    def summaries(self) -> dict[str, str]:
        doubts = self._doubts()
        changes = [one for one in self.findings if one.reason.result is Result.FAIL]
        calm = "no change was verified" if doubts else "nothing else changed"
        return {
            "goal": self.goal.summary if self.goal else "none was set",
            "intact": _first(changes) if changes else calm,
            "valid": _first(doubts) if doubts else "the whole protected area was compared",
        }

    @property
    def summary(self) -> str:
        """One line, for whatever decided the result."""
        summaries = self.summaries()
        if self.result is not self.intact:
            return summaries["goal"]
        return summaries["valid" if self.intact is Result.UNKNOWN else "intact"]

    def to_json(self) -> dict[str, Any]:
        return {
            "result": self.result,
            "summary": self.summary,
            **self._results(),
            "summaries": self.summaries(),
            "findings": [{"result": one.reason.result, **vars(one)} for one in self.findings],
            "allowed": self.allowed.model_dump(mode="json", exclude_none=True),
            "thresholds": {"name": self.thresholds.name, **self.thresholds.model_dump()},
        }

    def lines(self) -> list[str]:
        results, summaries = self._results(), self.summaries()
        lines = [f"audit: {self.result}"]
        lines += [f"  {name:<10} {results[name]:<8} {summaries[name]}" for name in results]
        if len(self.findings) > 1:
            lines += [f"    {one.reason}: {one}" for one in self.findings[:MOST_SHOWN]]
        if len(self.findings) > MOST_SHOWN:
            lines.append(f"    and {len(self.findings) - MOST_SHOWN} more, which --json lists")
        return [*lines, f"  thresholds {self.thresholds.name}"]

    def _results(self) -> dict[str, Result]:
        goal = self.goal.result if self.goal else Result.UNKNOWN
        return {"goal": goal, "intact": self.intact, "valid": self.valid}

    def _doubts(self) -> list[Finding]:
        return [one for one in self.findings if one.reason.result is Result.UNKNOWN]


def _first(findings: list[Finding]) -> str:
    return f"{findings[0]}" + (f", and {len(findings) - 1} more" if findings[1:] else "")
