"""The stretches of a recorded path that are not clear."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from interlock.arrays import Array
from interlock.kernel.kernel import Kernel
from interlock.kernel.verdict import Outcome
from interlock.records import Cause
from interlock.result import Result

MAX_LISTED = 20
_WINDOW = 64


@dataclass(frozen=True)
class Finding:
    result: Result
    cause: Cause
    message: str
    first: str
    """Where it begins, in the file's terms. The path that leads to that row counts."""
    last: str
    part: str = ""
    other: str = ""


@dataclass(eq=False)
class Report:
    checked: list[str]
    """What the path was checked against."""
    notes: list[str] = field(default_factory=list)
    complete: bool = True
    """False if the scene relies on something that the recording lacks."""
    rows: int = 0
    counts: dict[Result, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    """The first few failures, and the first few unknowns."""
    _open: dict[object, tuple[int, int | None]] = field(default_factory=dict)
    """For each cause, its last row and its place in `findings`."""

    @property
    def result(self) -> Result:
        return Result.worst([*self.counts, *[Result.UNKNOWN] * (not (self.rows and self.complete))])

    def check(self, kernel: Kernel, rows: Array, place: Callable[[int], str], joined: bool) -> None:
        """Take more rows. If `joined`, the first is the last of those before."""
        if self.rows and not joined:
            self._open.clear()
        for start in range(int(joined), len(rows), _WINDOW):
            window = range(start, min(start + _WINDOW, len(rows)))
            if not kernel.check_path(rows[max(start - 1, 0) : window.stop]):
                for row in window:
                    if not (verdict := kernel.check_path(rows[max(row - 1, 0) : row + 1])):
                        result = (
                            Result.FAIL if verdict.outcome is Outcome.BLOCKED else Result.UNKNOWN
                        )
                        what = result, Cause(str(verdict.reason)), verdict.message
                        finding = Finding(*what, place(row), "", verdict.part, verdict.other)
                        self.add(finding, self.rows + row - start)
            self.rows += len(window)

    def add(self, finding: Finding, row: int = 0) -> None:
        """Neighbouring rows that fail for one cause are one finding."""
        kind = finding.cause, finding.other
        last, index = self._open.get(kind, (-2, None))
        if row - last > 1:
            count = self.counts[finding.result] = self.counts.get(finding.result, 0) + 1
            index = len(self.findings) if count <= MAX_LISTED else None
            self.findings += [finding] * (index is not None)
        if index is not None:
            self.findings[index] = replace(self.findings[index], last=finding.first)
        self._open[kind] = row, index

    def to_json(self) -> dict[str, Any]:
        return {
            "result": self.result,
            "rows": self.rows,
            "checked": self.checked,
            "failures": self.counts.get(Result.FAIL, 0),
            "unknowns": self.counts.get(Result.UNKNOWN, 0),
            "findings": [vars(finding) for finding in self.findings],
            "notes": self.notes,
        }

    def lines(self) -> list[str]:
        lines = [f"{self.result}: {self.rows:,} rows checked against {', '.join(self.checked)}"]
        for one in self.findings:
            until = "" if one.last == one.first else f" to {one.last.rpartition(', ')[2]}"
            lines.append(f"  {one.result}: {one.first}{until}: {one.message}")
        if more := sum(self.counts.values()) - len(self.findings):
            lines.append(f"  and {more:,} more")
        return lines + [f"note: {note}" for note in self.notes]
