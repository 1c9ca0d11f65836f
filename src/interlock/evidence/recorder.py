"""The `evidence` node's work: writing the signed record, and saying whether that is going well."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from interlock import records as r
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.evidence import cdr, cell, schema, software
from interlock.evidence.bag import Bag, Topic
from interlock.evidence.seals import Seals
from interlock.evidence.views import Views

SEAL_PERIOD = 0.5
"""Seconds, of ROS time or of the steady clock, whichever passes first."""
SEAL_BYTES = 16 << 20
HEALTH_PERIOD = 0.1
PERMIT_WAIT = 2.0
"""Seconds by which a permit may reach the recorder after the HAL's report of it, while it runs."""
_DECISIONS = (r.Certificate, r.Permit, r.Receipt, r.Stop)


@cache
def topic_of(kind: type, name: str = "") -> Topic:
    name = name or f"/{schema.topic_name(kind)}"
    return Topic(name, schema.type_name(kind), schema.definition(kind))


class Recorder:
    """Writes `folder/record/`. After a crash, a new recorder carries the same chain on.

    With `annex`, the chain is left for `seal_run` to end, once the files beside it are written.
    A file is closed at `file_bytes` or after `file_seconds`, which bounds the index held in memory.
    """

    def __init__(
        self,
        folder: Path,
        scene: Scene,
        *,
        annex: bool = False,
        key: Path | None = None,
        file_bytes: int = 128 << 20,
        file_seconds: float = 600.0,
    ) -> None:
        self.problem = ""
        """Why the record cannot be relied on. Once set, it stays."""
        self._annex, self._file_bytes, self._file_seconds = annex, file_bytes, file_seconds
        self._heard: dict[tuple[type, str], int] = {}
        self._permits: dict[str, int] = {}
        self._awaited: tuple[str, int] | None = None
        self._waited = self._ticked_at = 0.0
        self._sealed_at = self._sealed_steady = self._reported_at = -float("inf")
        self._file_began: float | None = None
        self._reported = ""
        self._writing = True
        robot = scene.load_robot()
        self._views = Views(scene, robot)
        files = cell.describe(scene, robot) | {software.SOFTWARE: cell.as_json(software.describe())}
        try:
            self._seals = Seals(Path(folder), key)
            try:
                self._begin(files)
            except BaseException:
                self._seals.close()
                raise
        except OSError as error:
            raise InputError(f"{folder}: cannot record there: {error.strerror}") from None

    def _begin(self, files: dict[str, bytes]) -> None:
        folder = self._seals.folder
        self._resumed = bool(self._seals.found)
        if self._resumed:
            same = all((folder / name).read_bytes() == content for name, content in files.items())
            if self._seals.found == "closed" or not same:
                raise InputError(f"{folder} already holds a run; choose another folder")
            self._seals.add("resumed")
        else:
            for name, content in files.items():
                (folder / name).write_bytes(content)
                self._seals.cover_file(name)
        about = {"began": datetime.now(UTC).isoformat(timespec="seconds"), **cell.digests(files)}
        self._bag = Bag(self._seals, about)

    def write(self, record: r.Record, now: float) -> None:
        if isinstance(record, r.Sealed):
            self._watch_for_gaps(record)
        if not self._writing:
            return
        try:
            if self._file_began is None:
                self._file_began = now
                self._add(self._views.standing(), now, "/markers")
            self._add(record, now)
            for name, message in self._views.of(record):
                self._add(message, now, name)
            if self._bag.pending > SEAL_BYTES:
                self._seal(now)
        except OSError as error:
            self._fail(error)

    def tick(self, now: float) -> list[r.RecorderHealth]:
        """Seal what is due. Call at 10 Hz or more, also while ROS time stands still."""
        waited = max(abs(now - self._sealed_at), time.monotonic() - self._sealed_steady)
        if self._writing and waited >= SEAL_PERIOD:
            try:
                self._seal(now)
            except OSError as error:
                self._fail(error)
        # A recorder that was held up has a backlog, in which the permit may well be.
        self._waited += min(abs(now - self._ticked_at), HEALTH_PERIOD) if self._awaited else 0.0
        self._ticked_at = now
        if self._awaited and self._waited > PERMIT_WAIT:
            self._note(f"the record has a gap: permit {self._awaited[1]} never reached it")
        if abs(now - self._reported_at) < HEALTH_PERIOD and self.problem == self._reported:
            return []
        self._reported_at, self._reported = now, self.problem
        return [r.RecorderHealth(not self.problem, self.problem)]

    def close(self, now: float) -> None:
        if not self._writing:
            return
        try:
            self._bag.close()
            self._seals.add("closed" if self._annex else "end")
            self._seals.close()
        except OSError as error:
            self._fail(error)
        self._writing = False
        self._note("the record is closed")

    def _add(self, message: object, now: float, name: str = "") -> None:
        kind: type = type(message)
        self._bag.add(topic_of(kind, name), cdr.encode(message), now)

    def _seal(self, now: float) -> None:
        self._sealed_at, self._sealed_steady = now, time.monotonic()
        self._bag.seal()
        age = 0.0 if self._file_began is None else abs(now - self._file_began)
        if self._bag.size >= self._file_bytes or age >= self._file_seconds:
            self._bag.rotate()
            self._file_began = None

    def _watch_for_gaps(self, record: r.Sealed) -> None:
        series = type(record), record.boot
        # Statuses flow before the recorder is up. Decisions wait for it, so they start at 1.
        whole = isinstance(record, _DECISIONS) and not self._resumed
        last = self._heard.get(series, 0 if whole else record.seq - 1)
        if record.seq != last + 1:
            name = type(record).__name__
            self._note(f"the record has a gap: {name} {record.seq} came after {last}")
        self._heard[series] = record.seq
        # The loss of a series' newest records shows only in what other nodes say.
        if isinstance(record, r.Permit):
            self._permits[record.hal_boot] = max(self._permits.get(record.hal_boot, 0), record.seq)
        elif isinstance(record, r.HalStatus) and record.rate > 0 and not self._resumed:
            self._awaited = self._awaited or (record.boot, record.permit)
        if self._awaited and self._permits.get(self._awaited[0], 0) >= self._awaited[1]:
            self._awaited, self._waited = None, 0.0

    def _note(self, problem: str) -> None:
        self.problem = self.problem or problem

    def _fail(self, error: OSError) -> None:
        self._writing = False
        self._note(f"the record cannot be written: {error.strerror}")
        with suppress(OSError):
            self._bag.abandon()
        with suppress(OSError, ValueError):
            self._seals.close()
