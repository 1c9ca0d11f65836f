"""Which run is open, and the hold on its graph if it is live."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from interlock import operator
from interlock.authority.key import Key
from interlock.errors import InputError
from interlock.records import GateStatus
from interlock.result import Result
from interlock_cli.workbench.launch import Launch
from interlock_cli.workbench.run.source import Source
from interlock_cli.workbench.standby import Act, Standby
from interlock_ros.roster import Roster


class Desk:
    """Its methods may be called from any thread that has not given way, as they start processes."""

    def __init__(self, run: Path | None, keys: Collection[bytes] | None = None) -> None:
        self.keys = keys
        self.source: Source | None = None
        self.graphs = Roster.running()
        self.runs: list[Path] = []
        """Those under runs/, newest first."""
        self.launch: Launch | None = None
        self.notice = ""
        """Why the run that was started last came to nothing."""
        self._standby: Standby | None = None
        self._lock = threading.RLock()
        if run:
            self.open(run)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._swap(None)
        if self.launch:
            self.launch.end()
            self.launch.wait()

    def open(self, run: Path) -> None:
        """A run whose graph is running opens live."""
        same = (one for one in Roster.running() if Path(one.run).resolve() == run.resolve())
        self._swap(Source(run.absolute(), self.keys, next(same, None)))

    def start(self, scene: str, seed: int, policy: bool) -> None:
        with self._lock:
            if self.launch:
                raise InputError("a run that was started here is still going; end it first")
            self.notice, self.launch = "", Launch(scene, seed, policy)
            self._swap(None)

    def stop(self) -> operator.Report:
        return self._act(lambda _: operator.stop)

    def approve(self, seen: GateStatus, replace_provider: bool) -> operator.Report:
        options = partial(operator.approve, replace_provider=replace_provider, seen=seen)
        return self._act(lambda graph: partial(options, key=Key.load(graph.key)))

    def look(self) -> None:
        """Follow graphs as they start and end."""
        with self._lock:
            self._look()

    def _look(self) -> None:
        self.graphs, source, launch = Roster.running(), self.source, self.launch
        with suppress(OSError):
            records = sorted(Path("runs").glob("*/record"), key=lambda path: -path.stat().st_mtime)
            self.runs = [record.parent for record in records]
        if launch and not launch.running:
            self.notice, self.launch = launch.wait(), None
        try:
            if source and source.graph:
                if source.graph not in self.graphs:
                    self.open(source.path)
            elif source:
                # A run is scored and sealed after its graph has ended.
                if source.has_grown and (source.history or source.problem):
                    self.open(source.path)
            elif launch:
                is_up = any(Path(graph.run) == launch.folder for graph in self.graphs)
                if is_up or not (self.launch or self.notice):
                    self.open(launch.folder)
            elif len(self.graphs) == 1:
                self.open(Path(self.graphs[0].run))
        except InputError as error:
            self.notice = self.notice or str(error)
            self._swap(None)

    def _act(self, choose: Callable[[Roster], Act]) -> operator.Report:
        if not (standby := self._standby):
            return operator.Report(Result.UNKNOWN, "no live run is open", None, None)
        return standby.ask(choose(standby.graph))

    def _swap(self, source: Source | None) -> None:
        with self._lock:
            before, standby = self.source, self._standby
            self._standby = Standby(source.graph) if source and source.graph else None
            self.source = source
        if before:
            before.close()
        if standby:
            standby.close()
