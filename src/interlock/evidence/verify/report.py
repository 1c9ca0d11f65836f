"""Three separate results: the evidence, the execution and the task."""

from dataclasses import asdict, dataclass
from typing import Any

from interlock.evidence.verify.findings import Finding
from interlock.result import Result


@dataclass(frozen=True)
class Section:
    result: Result
    summary: str
    findings: tuple[Finding, ...] = ()

    def line(self, name: str) -> str:
        return f"{name:<10} {self.result:<8} {self.summary}"


@dataclass(frozen=True)
class Report:
    run: str
    integrity: Section
    execution: Section
    task: Section
    format: int
    id: str
    key: str
    """The public key that the run names, in hex."""
    seconds: float
    messages: dict[str, int]
    """How many were read, by topic."""
    digests: dict[str, str]
    """SHA-256 of the robot and the scene."""
    policies: tuple[str, ...]
    """What each owner said that it was."""
    unsigned: tuple[str, ...]
    """Files beside the record that nothing vouches for."""
    audit: Section | None = None
    """Of the rest of the scene, if the scene says what may change. Like the task, it has no say."""

    @property
    def result(self) -> Result:
        """Whether the run shows that only permitted motion ran. The task has no say in it."""
        return Result.worst((self.integrity.result, self.execution.result))

    def sections(self) -> dict[str, Section]:
        named = {"execution": self.execution, "evidence": self.integrity, "task": self.task}
        return named | ({"audit": self.audit} if self.audit else {})

    def results(self) -> dict[str, Result]:
        return {name: section.result for name, section in self.sections().items()}

    def to_json(self) -> dict[str, Any]:
        details = {name: one for name, one in vars(self).items() if not isinstance(one, Section)}
        details.pop("audit", None)
        sections = {name: asdict(section) for name, section in self.sections().items()}
        findings = [
            {"section": name, **finding}
            for name, section in sections.items()
            for finding in section["findings"]
        ]
        summaries = {name: section["summary"] for name, section in sections.items()}
        return {
            "result": self.result,
            **self.results(),
            "summaries": summaries,
            "findings": findings,
            **details,
        }

    def lines(self) -> list[str]:
        lines = []
        for name, section in self.sections().items():
            lines.append(section.line(name))
            lines += [f"  {one.check} ({one.result}): {one.message}" for one in section.findings]
        if self.unsigned:
            more = f" and {len(self.unsigned) - 5} more" if len(self.unsigned) > 5 else ""
            lines.append(f"not signed, and not used: {', '.join(self.unsigned[:5])}{more}")
        return lines
