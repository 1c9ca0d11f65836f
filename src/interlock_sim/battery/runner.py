"""Runs what a battery's folder still lacks, one file for each trial."""

import fcntl
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from interlock.errors import InputError
from interlock.files import write_json
from interlock.folders import new_folder
from interlock_sim.battery.plan import Arm, Battery, Kind
from interlock_sim.battery.pools import Pool
from interlock_sim.battery.source import source_digest
from interlock_sim.battery.trial import Order, Outcome, Trial, failed

MANIFEST, SCENES = "manifest.json", "scenes.json"
_TRIAL = TypeAdapter(Trial)


def orders(battery: Battery, seeds: range, arms: Sequence[Arm], graph: bool) -> list[Order]:
    """Seed by seed, so that an interrupted battery is still paired and covers every case."""
    return [Order(c, seed, arm, graph) for seed in seeds for c in battery.cases for arm in arms]


@dataclass(frozen=True)
class Ledger:
    """A battery's folder."""

    folder: Path
    kind: Kind
    manifest: dict[str, Any]

    def trials(self) -> list[Trial]:
        """All that it holds: asking for fewer seeds must not drop a loss from the report."""
        found = filter(None, map(_read, (self.folder / "trials").glob("*.json")))
        cases, arms = list(self.manifest["cases"]), list(Arm)
        return sorted(found, key=lambda one: (one.seed, cases.index(one.case), arms.index(one.arm)))

    def missing(self, wanted: Sequence[Order]) -> int:
        return sum(_read(self._file(order)) is None for order in wanted)

    def pending(self, wanted: Sequence[Order]) -> list[Order]:
        """Harness errors are tried again, unless Interlock made contact: that must not be lost."""

        def settled(trial: Trial | None) -> bool:
            return bool(trial and (trial.outcome != Outcome.ERROR or trial.incident))

        return [order for order in wanted if not settled(_read(self._file(order)))]

    def run(
        self, wanted: Sequence[Order], pool: Pool, done: Callable[[Trial], None], keep: bool = False
    ) -> None:
        waiting = self.pending(wanted)[::-1]
        running: dict[Future[Any], Order] = {}
        while waiting or running:
            try:
                while waiting and len(running) < pool.jobs:
                    order = waiting.pop()
                    if incident := self._cut_short(order):
                        done(self._write(order, incident, keep))
                        continue
                    shutil.rmtree(self._run(order), ignore_errors=True)
                    running[pool.submit(order, self._run(order))] = order
            except BrokenExecutor:
                waiting.clear()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                order = running.pop(future)
                # Each run reads its scene afresh.
                if order.case.digest() != self.manifest["cases"][order.case.name]:
                    shutil.rmtree(self._run(order), ignore_errors=True)
                    raise InputError(f"{order.case.scene} changed; put it back to resume")
                done(self._write(order, pool.collect(order, self._run(order), future), keep))

    def _cut_short(self, order: Order) -> Trial | None:
        """An earlier attempt that was interrupted after Interlock had made contact."""
        if not self._run(order).is_dir():
            return None
        trial = failed(order, "interrupted after an unpermitted contact", self._run(order))
        return trial if trial.incident else None

    def _run(self, order: Order) -> Path:
        return self.folder / "runs" / order.name

    def _file(self, order: Order) -> Path:
        return self.folder / "trials" / f"{order.name}.json"

    def _write(self, order: Order, trial: Trial, keep: bool) -> Trial:
        broken = trial.outcome in (Outcome.ERROR, Outcome.UNPERMITTED_MOTION)
        worth_a_look = broken or trial.lost(self.kind)
        kept = (keep or worth_a_look) and self._run(order).is_dir()
        earlier = _read(self._file(order))
        errors = [*earlier.earlier_errors, earlier.summary] if earlier else []
        trial = replace(trial, run=f"runs/{order.name}" if kept else None, earlier_errors=errors)
        self._file(order).write_bytes(_TRIAL.dump_json(trial))
        if not kept:
            shutil.rmtree(self._run(order), ignore_errors=True)
        return trial


def _read(file: Path) -> Trial | None:
    """None if it is absent, or was cut short as it was written."""
    with suppress(OSError, ValueError):
        return _TRIAL.validate_json(file.read_bytes())
    return None


@contextmanager
def open_ledger(out: Path | None, name: str, battery: Battery, graph: bool) -> Iterator[Ledger]:
    """A new folder, or one that the same code began on the same scenes."""
    cases = {case.name: case.digest() for case in battery.cases}
    manifest = {"source": source_digest(), "cases": cases, "graph": graph}
    if not (out and (out / MANIFEST).is_file()):
        scenes = {case.name: case.described() for case in battery.cases}
        out = new_folder(out, name)
        (out / "trials").mkdir()
        write_json(out / MANIFEST, manifest)
        write_json(out / SCENES, scenes)
    with (out / MANIFEST).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            begun = dict(json.load(file))
        except BlockingIOError:
            raise InputError(f"{out}: another battery is running in this folder") from None
        except (ValueError, TypeError):
            raise InputError(f"{out / MANIFEST} is not a battery's; give a new folder") from None
        for key, what in {"source": "code", "cases": "scenes", "graph": "--graph"}.items():
            if begun.get(key) != manifest[key]:
                raise InputError(f"{out} was begun with different {what}; give a new folder")
        yield Ledger(out.absolute(), battery.kind, manifest)
