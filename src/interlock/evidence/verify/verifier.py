"""Reads a run once, checking as it goes."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from interlock.evidence.keys import own_public_keys
from interlock.evidence.verify.archive import READ_ERRORS, Archive
from interlock.evidence.verify.chain import Chain
from interlock.evidence.verify.columns import Columns, Words, columns, parse
from interlock.evidence.verify.execution import FIELDS, Execution
from interlock.evidence.verify.findings import MOST_LISTED, Check, Findings
from interlock.evidence.verify.messages import Batch, Channel, batches
from interlock.evidence.verify.report import Report, Section
from interlock.result import Result

PREFIX = "interlock_msgs/msg/"
RESULT, AUDIT = "result.json", "audit/audit.json"
LARGEST_SIDE_FILE = 2 << 30
_DECISIONS = ("Certificate", "Permit", "Receipt", "Stop")
_MOST_POLICIES = 20


def verify(run: str | Path, keys: Collection[bytes] | None = None) -> Report:
    """Check a run folder or ZIP. `keys` are the public keys to trust; by default the user's own."""
    with Archive(run) as archive:
        return Verifier(archive, keys).finish()


class Verifier:
    """Others may read the run from `batches`, which holds only what matches its seals."""

    def __init__(self, archive: Archive, keys: Collection[bytes] | None = None) -> None:
        self._archive = archive
        self._findings = Findings()
        self._chain = Chain(archive, own_public_keys() if keys is None else keys, self._findings)
        self._words = Words()
        self._execution = Execution(self._words)
        self._counts: Counter[str] = Counter()
        self._last: dict[tuple[str, int], int] = {}
        self._span = np.inf, -np.inf
        self._policies: dict[str, None] = {}
        self.batches = self._read()

    def signed(self, name: str) -> bytes | None:
        """The content of a file, if its seal has been read and matches."""
        if not self._chain.sound(name) or self._archive.sizes[name] > LARGEST_SIDE_FILE:
            return None
        try:
            with self._archive.open(name) as file:
                return file.read()
        except READ_ERRORS:
            return None

    def _read(self) -> Iterator[Batch]:
        for batch in batches(self._chain.blocks(), self._findings):
            for channel, starts in batch.starts.items():
                self._counts[channel.topic] += len(starts)
                if len(starts) and channel.type.startswith(PREFIX):
                    try:
                        self._take(batch, channel)
                    except (ValueError, LookupError) as error:
                        self._findings.fail(Check.FORMAT, f"{channel.topic} is malformed: {error}")
            yield batch

    def _take(self, batch: Batch, channel: Channel) -> None:
        kind = channel.type.removeprefix(PREFIX)
        times = batch.times(channel)
        self._span = min(self._span[0], times.min()), max(self._span[1], times.max())
        names = {name for name, _, _ in parse(channel.definition)[""]}
        if {"boot", "seq"} <= names:
            wanted = {"boot", "seq", *FIELDS.get(kind, ())}
            # Runs from before mobile bases have no velocities.
            absent = (
                set() if " twist\n" in channel.definition else {n for n in wanted if "twist" in n}
            )
            table = columns(batch, channel, wanted - absent, self._words)
            table |= dict.fromkeys(absent, np.zeros(len(times)))
            self._find_gaps(kind, table | {"time": times})
            if kind in FIELDS:
                self._execution.add(kind, table)
        elif kind == "Request" and "policy" in names:
            texts = Words(longest=None)
            for number in np.unique(columns(batch, channel, {"policy"}, texts)["policy"]):
                if number and len(self._policies) < _MOST_POLICIES:
                    self._policies[texts.text(number)[:200]] = None

    def _find_gaps(self, kind: str, table: Columns) -> None:
        for boot in np.unique(table["boot"]).tolist():
            rows = table["boot"] == boot
            numbers, times = table["seq"][rows], table["time"][rows]
            # Statuses flow before the recorder is up. Decisions wait for it, so they start at 1.
            first = 0 if kind in _DECISIONS else numbers[0] - 1
            before = np.append(self._last.get((kind, boot), first), numbers[:-1])
            self._last[kind, boot] = numbers[-1]
            gaps = np.flatnonzero(numbers != before + 1)
            messages = [
                f"at {times[row]:.3f} s, {kind} {numbers[row]} comes after {before[row]}"
                for row in gaps[:MOST_LISTED]
            ]
            # What was published while no recorder ran is missing, and nobody hid it.
            result = Result.UNKNOWN if self._chain.resumed else Result.FAIL
            self._findings.add(Check.GAP, result, messages, len(gaps))

    def finish(self) -> Report:
        for _ in self.batches:
            pass
        chain, seconds = self._chain, max(0.0, float(self._span[1] - self._span[0]))
        self._execution.judge(whole=all(check is Check.KEY for check, _ in self._findings.counts))
        files = {name: self.signed(f"record/{name}.json") for name in ("robot", "scene")}
        score = self._score()
        integrity = Section(
            self._findings.result,
            f"{self._counts.total():,} messages over {seconds:.1f} s, {chain.seals:,} seals"
            + (f", key {chain.key[:16]}" if chain.key else ""),
            tuple(self._findings.all()),
        )
        return Report(
            run=str(self._archive.path),
            integrity=integrity,
            execution=self._judge_execution(score),
            task=self._judge_task(score),
            format=chain.version,
            id=chain.id,
            key=chain.key,
            seconds=seconds,
            messages=dict(sorted(self._counts.items())),
            digests={
                name: hashlib.sha256(data).hexdigest() for name, data in files.items() if data
            },
            policies=tuple(self._policies),
            unsigned=tuple(chain.unsigned),
            audit=self._judge_audit(),
        )

    def _score(self, name: str = RESULT) -> dict[str, Any]:
        """What a simulator, a test rig or the auditor signed into the run."""
        try:
            return dict(json.loads(self.signed(name) or "{}"))
        except (ValueError, TypeError, RecursionError):
            return {}

    def _judge_execution(self, score: dict[str, Any]) -> Section:
        found, count = self._execution.findings, self._execution.motions
        summary = f"{count:,} motion{'s' * (count != 1)} ran"
        if found.result is Result.PASS:
            summary += ", each under its permit" if count > 1 else ", under its permit"
        if contacts := score.get("unpermitted_contacts"):
            found.fail(Check.CONTACT, f"unpermitted contacts in result.json: {contacts!s:.20}")
        return self._claim(found.result, summary, found)

    def _judge_task(self, score: dict[str, Any]) -> Section:
        if score.get("task") not in list(Result):
            return Section(Result.UNKNOWN, "no signed result.json scores it")
        summaries = score.get("summaries")
        summary = summaries.get("task") if isinstance(summaries, dict) else None
        return self._claim(
            Result(score["task"]), f"{summary or 'by result.json'!s:.300}", Findings()
        )

    def _judge_audit(self) -> Section | None:
        settings, audit = self._score("record/scene.json").get("settings"), self._score(AUDIT)
        if not (isinstance(settings, dict) and "audit" in settings):
            return None
        if audit.get("result") not in list(Result):
            return Section(Result.UNKNOWN, f"the scene asks for one, and no signed {AUDIT} has it")
        return self._claim(Result(audit["result"]), f"{audit.get('summary')!s:.300}", Findings())

    def _claim(self, result: Result, summary: str, found: Findings) -> Section:
        """Nothing passes on the word of evidence that is itself in doubt."""
        if result is Result.PASS and self._findings.result is not Result.PASS:
            return Section(Result.UNKNOWN, f"unproven; the record says: {summary}")
        return Section(result, summary, tuple(found.all()))
