"""Opens a run, or follows one as its recorder writes it."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from mcap.writer import MCAP0_MAGIC

from interlock.errors import InputError
from interlock.evidence.recording import Recording, Unreadable
from interlock.evidence.ruling import Adjudicate
from interlock.evidence.verify import Archive, Report
from interlock.evidence.verify.archive import SEALS
from interlock.evidence.verify.messages import Batch, Gatherer
from interlock_cli.workbench.courtesy import give_way
from interlock_cli.workbench.run.history import History
from interlock_cli.workbench.run.worlds import Survey
from interlock_ros.roster import Roster

POLL = 0.1
"""Seconds between looks at a growing record."""
RETELL = 1.0
"""Seconds between updates of the events while nothing new happens, as a hold grows longer."""


class Source:
    """Reads on a thread of its own, until it is closed. With `graph`, the run is live.

    A live run is read from its record's files, so the five nodes never know that they are watched.
    """

    def __init__(
        self, path: Path, keys: Collection[bytes] | None = None, graph: Roster | None = None
    ) -> None:
        if not graph:
            Archive(path).close()
        self.path, self.graph, self._keys = path, graph, keys
        self.sealed = _size(path / SEALS)
        self.history: History | None = None
        self.survey: Survey | None = None
        self.report: Report | None = None
        self.adjudicate: Adjudicate | None = None
        self.problem = ""
        """Why the run cannot be shown, or cannot be shown further."""
        self.grew_at = time.monotonic()
        self.wanted = threading.Event()
        """Set once the first picture is drawn. What can wait for that, does."""
        self._closed = threading.Event()
        self.thread = threading.Thread(target=self._work)
        self.thread.start()

    @property
    def has_grown(self) -> bool:
        return _size(self.path / SEALS) != self.sealed

    def close(self) -> None:
        self._closed.set()
        self.wanted.set()

    def _work(self) -> None:
        give_way()
        try:
            self._follow() if self.graph else self._load()
        except Unreadable as damage:
            self.report, self.problem = damage.report, str(damage)
        except (InputError, OSError) as error:
            self.problem = str(error)
        except BaseException as error:
            self.problem = f"the record cannot be read: {error!r}"
            raise

    def _load(self) -> None:
        with Recording(self.path, self._keys) as recording:
            history = History(recording)
            for batch in recording.batches:
                history.take(batch)
                if self._closed.is_set():
                    return
            self.report = recording.finish()
            if not history.start <= history.end:
                raise InputError("the record holds no message that can be read")
            history.tell()
            self.survey = survey = Survey(history)
            self.history = history
            self.wanted.wait()
            while not self._closed.is_set() and survey.advance():
                pass
            if not self._closed.is_set() and any(
                event.incident and event.incident.stops for event in history.events
            ):
                from interlock_sim.adjudication import witness

                self.adjudicate = witness(recording)

    def _follow(self) -> None:
        while True:
            try:
                with Recording(self.path, self._keys) as recording:
                    break
            except (InputError, Unreadable):  # The recorder has yet to describe the run.
                if self._closed.wait(2 * POLL):
                    return
        history, told_at = History(recording), 0.0
        self.survey = survey = Survey(history)
        with ExitStack() as files:
            tail = _Tail(self.path, files)
            while not self._closed.is_set():
                news = [history.take(batch) for batch in tail.batches()]
                if news and history.start <= history.end:
                    self.grew_at = time.monotonic()
                    if any(news) or self.grew_at - told_at >= RETELL:
                        told_at = self.grew_at
                        history.tell()
                    self.history = history
                if not (self.wanted.is_set() and survey.advance()):
                    self._closed.wait(POLL)


class _Tail:
    """The blocks that have been sealed since the last look. They are verified when the run ends."""

    def __init__(self, run: Path, files: ExitStack) -> None:
        self._run, self._seals = run, files.enter_context((run / SEALS).open("rb"))
        self._name, self._gatherer = "", Gatherer()

    def batches(self) -> Iterator[Batch]:
        for word, *fields in map(str.split, _whole_lines(self._seals)):
            if word != "data" or not fields[0].endswith(".mcap"):
                continue
            name, start, end = fields[0], int(fields[1]), int(fields[2])
            if self._gatherer.size and (name != self._name or self._gatherer.size > 1 << 24):
                yield self._gatherer.take()
            if name != self._name:
                self._name, self._gatherer = name, Gatherer()
            with (self._run / name).open("rb") as file:
                file.seek(start)
                self._gatherer.add(file.read(end - start), 0 if start else len(MCAP0_MAGIC))
        if self._gatherer.size:
            yield self._gatherer.take()


def _whole_lines(file: IO[bytes]) -> Iterator[str]:
    while (line := file.readline()).endswith(b"\n"):
        yield line.decode()
    file.seek(-len(line), 1)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
