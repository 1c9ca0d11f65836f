"""Runs a record's inputs through the kernel again, and compares what comes out."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from interlock import records as r
from interlock.config.scene import Scene
from interlock.encoding import digest
from interlock.errors import InputError
from interlock.evidence import cell
from interlock.evidence.recording import Recording, Unreadable
from interlock.evidence.second_opinion import Change, SecondOpinion
from interlock.evidence.verify import Check, Report
from interlock.evidence.verify.report import Section
from interlock.kernel.node import Checker
from interlock.result import Result
from interlock.robot.model import Robot

OUTPUTS = (r.Certificate, r.Stop, r.Receipt, r.Payload)
MOST_LISTED = 20
IN_FLIGHT = 1.0
"""Seconds at the record's end in which an input may be there without its output, or vice versa."""
_MOST_UNMATCHED = 50_000


@dataclass(frozen=True)
class Replay:
    report: Report
    replay: Section
    compared: int = 0
    """Certificates, stops, receipts and payloads that came out bit for bit as recorded."""
    differences: tuple[str, ...] = ()
    """The first that did not."""
    changes: tuple[Change, ...] = ()
    """Under the other robot or scene."""

    @property
    def result(self) -> Result:
        return Result.worst((self.replay.result, self.report.integrity.result))

    def to_json(self) -> dict[str, Any]:
        verified = self.report.to_json()
        return verified | {
            "result": self.result,
            "replay": self.replay.result,
            "summaries": verified["summaries"] | {"replay": self.replay.summary},
            "compared": self.compared,
            "differences": self.differences,
            "changes": [asdict(change) for change in self.changes],
        }

    def lines(self) -> list[str]:
        lines = [*self.report.lines(), self.replay.line("replay")]
        lines += [f"  {difference}" for difference in self.differences]
        for change in self.changes[:MOST_LISTED]:
            when = f"  {change.time:7.2f} s, chunk {change.chunk:<4}"
            lines += [f"{when} was: {change.was}", f"{'':{len(when)}} now: {change.now}"]
        if len(self.changes) > MOST_LISTED:
            lines.append(f"  and {len(self.changes) - MOST_LISTED} more, which --json lists")
        return lines


def replay(
    run: str | Path,
    scene: Scene | None = None,
    robot: Robot | None = None,
    keys: Collection[bytes] | None = None,
) -> Replay:
    """With another `scene` or `robot`, also list the chunks whose verdict would change."""
    try:
        recording = Recording(run, keys)
    except Unreadable as damage:
        return Replay(damage.report, Section(Result.UNKNOWN, str(damage)))
    with recording:
        other = None
        if scene or robot:
            other = cell.stored(scene) if scene else recording.scene
            other = other.with_robot(robot) if robot else other
        session = _Session(recording, other)
        for batch in recording.batches:
            for kind in OUTPUTS:
                for record in recording.read(batch, kind):
                    session.tally(record, record.boot, record.stamp, recorded=True)
            for step in recording.read(batch, r.KernelInput):
                session.feed(step)
        return session.conclude(recording.finish())


class _Session:
    def __init__(self, recording: Recording, other: cell.StoredScene | None) -> None:
        self._recording, self._other = recording, other
        self._kernels: dict[str, tuple[Checker, SecondOpinion | None]] = {}
        self._steps: Counter[str] = Counter()
        self._lost, self._latest = "", 0.0
        self._unmatched: dict[tuple[float, str, str], list[tuple[bool, r.Record]]] = {}
        self._same: Counter[type] = Counter()

    def feed(self, step: r.KernelInput) -> None:
        self._steps[step.boot] += 1
        self._latest = step.stamp
        if step.seq != self._steps[step.boot] and not self._lost:
            self._lost = f"the kernel's inputs before {step.stamp:.2f} s are not all in the record"
        if self._lost or len(self._unmatched) > _MOST_UNMATCHED:
            return
        if step.boot not in self._kernels:
            self._kernels[step.boot] = self._start()
        checker, opinion = self._kernels[step.boot]
        record = self._recording.consumed(step)
        if opinion:
            opinion.follow(step, record)
        checker.restore(step.cells)
        for output in checker.feed(record, step.stamp):
            if isinstance(output, OUTPUTS):
                self.tally(output, step.boot, step.stamp, recorded=False)

    def _start(self) -> tuple[Checker, SecondOpinion | None]:
        scene = self._recording.scene
        checker, opinion = Checker(scene), None
        if self._other:
            if not checker.certifier:
                raise InputError("only an arm's run can be replayed with another robot or scene")
            opinion = SecondOpinion(scene, checker.certifier.judge.kernel, self._other)
            checker.certifier.judge = opinion
        return checker, opinion

    def tally(self, record: r.Record, boot: str, stamp: float, recorded: bool) -> None:
        key = stamp, boot, digest(record, r.SEAL)
        waiting = self._unmatched.get(key)
        if waiting and waiting[0][0] != recorded:
            waiting.pop()
            self._same[type(record)] += 1
            if not waiting:
                del self._unmatched[key]
        elif not self._lost and len(self._unmatched) <= _MOST_UNMATCHED:
            self._unmatched.setdefault(key, []).append((recorded, record))

    def _cut_off(self, report: Report) -> bool:
        """Whether all that is unmatched was still on its way to the recorder when that died."""
        cut = any(finding.check is Check.COMPLETE for finding in report.integrity.findings)
        return cut and all(stamp > self._latest - IN_FLIGHT for stamp, _, _ in self._unmatched)

    def conclude(self, report: Report) -> Replay:
        differences = [
            f"{stamp:7.3f} s, {'recorded' if recorded else 'replayed'} only: {_describe(record)}"
            for (stamp, _, _), waiting in sorted(self._unmatched.items())
            for recorded, record in waiting
        ]
        if self._cut_off(report):
            differences = []
        opinions = [opinion for _, opinion in self._kernels.values() if opinion]
        changes = tuple(change for opinion in opinions for change in opinion.changes)
        if self._lost:
            differences, section = [], Section(Result.UNKNOWN, self._lost)
        elif differences and not self._recording.same_kernel:
            section = Section(Result.UNKNOWN, "another build made this run, and this one differs")
        elif differences:
            section = Section(Result.FAIL, "the kernel does not give what was recorded")
        elif not (self._same[r.Certificate] or self._same[r.Stop]):
            section = Section(Result.UNKNOWN, "the kernel gave no verdict, so none was compared")
        elif opinions:
            section = _second_opinion(opinions, changes)
        else:
            same = f"{self._same[r.Certificate]:,} certificates and {self._same[r.Stop]:,} stops"
            section = Section(Result.PASS, f"{same} came out the same, bit for bit")
        return Replay(
            report, section, self._same.total(), tuple(differences[:MOST_LISTED]), changes
        )


def _second_opinion(opinions: list[SecondOpinion], changes: tuple[Change, ...]) -> Section:
    ignored, checks = opinions[0].ignored, sum(opinion.checks for opinion in opinions)
    summary = f"the verdict would change for {len(changes)} chunks, over {checks:,} checks"
    if ignored:
        summary += f"; it takes a new run to try changes to {', '.join(ignored)}"
    return Section(Result.FAIL if changes else Result.UNKNOWN if ignored else Result.PASS, summary)


def _describe(record: r.Record) -> str:
    match record:
        case r.Certificate():
            return f"motion {record.digest[:12]} is clear to {record.clear_to:.6f}"
        case r.Stop():
            return f"stop: {record.message}"
        case r.Receipt():
            return f"chunk {record.chunk} is {record.progress} after {record.rows_run} rows"
    return "a payload"
