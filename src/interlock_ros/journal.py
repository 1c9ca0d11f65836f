"""A copy of a node's latest records that outlives the node.

DDS drops what a lagging reader has yet to take when the writer ends, and may take seconds to resend
the rest. So each node writes its records for the recorder here before it publishes them.
"""

import fcntl
import marshal
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path

from interlock.evidence import cdr
from interlock.records import Role, Sealed
from interlock.routing import inputs
from interlock_ros.roster import is_held

KEPT = 2000
"""At least so many of the busiest kind are kept. DDS keeps no more for a reader that lags."""
_KINDS = {kind.__name__: kind for kind in inputs(Role.EVIDENCE) if issubclass(kind, Sealed)}


class Journal:
    """Two pages in a new folder within `home`. Its lock tells the recorder that the node lives."""

    def __init__(self, home: Path) -> None:
        self._folder = Path(
            tempfile.mkdtemp(prefix=f"journal-{time.monotonic_ns():020}-", dir=home)
        )
        self._lock = (self._folder / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._counts: Counter[str] = Counter()
        self._number, self._page = 0, FileIO(self._folder / "0.page", "x")

    def write(self, step: Sequence[tuple[type, bytes]]) -> None:
        """Keep all of one step's records or none. Each is its class, and its CDR."""
        if kept := [(kind.__name__, data) for kind, data in step if kind.__name__ in _KINDS]:
            for name, _ in kept:
                self._counts[name] += 1
            # On a full disk DDS still delivers them, and `verify` notices any that it does not.
            with suppress(OSError):
                self._page.write(marshal.dumps((time.monotonic(), kept)))

    def trim(self) -> None:
        """Call now and then, when no record is waiting to go out."""
        if max(self._counts.values(), default=0) >= KEPT:
            with suppress(OSError):
                (self._folder / f"{self._number - 1}.page").unlink(missing_ok=True)
                page = FileIO(self._folder / f"{self._number + 1}.page", "x")
                self._page.close()
                self._number, self._page, self._counts = self._number + 1, page, Counter()

    def close(self) -> None:
        self._page.close()
        self._lock.close()


class Salvage:
    """The recorder's side. It leaves alone what was published before the steady time `since`.

    Nothing older may still be waiting in DDS, or what is collected would overtake it.
    """

    def __init__(self, home: Path, heard: Callable[[Sealed], int], since: float) -> None:
        self._home, self._heard, self._began = home, heard, since
        self._read: dict[Path, int] = {}
        self._ahead: set[bytes] = set()

    def collect(self) -> list[Sealed]:
        """What DDS has not delivered, oldest node first. An ended node's journal is removed."""
        found: list[Sealed] = []
        read, self._read = self._read, {}
        for folder in sorted({page.parent for page in self._home.glob("journal-*/*.page")}):
            ended, entries = not is_held(folder / "lock"), []
            for page in sorted(folder.glob("*.page"), key=lambda page: int(page.stem)):
                entries += self._entries(page, read.get(page, 0))
            found += self._unheard(entries)
            if ended:
                shutil.rmtree(folder)
        self._ahead.update(record.mac for record in found)
        return found

    def has_overtaken(self, record: Sealed) -> bool:
        """Whether DDS has delivered, after all, a record that was collected."""
        if record.mac not in self._ahead:
            return False
        self._ahead.remove(record.mac)
        return True

    def _entries(self, page: Path, start: int) -> list[tuple[str, bytes]]:
        entries: list[tuple[str, bytes]] = []
        self._read[page] = start
        # The last step may be unfinished. Then none of it has been published.
        with suppress(FileNotFoundError, EOFError, ValueError, TypeError), page.open("rb") as file:
            file.seek(start)
            while True:
                written, step = marshal.load(file)
                entries += step if written >= self._began else []
                self._read[page] = file.tell()
        return entries

    def _unheard(self, entries: list[tuple[str, bytes]]) -> list[Sealed]:
        """Each topic is delivered in order, so only its newest records need be decoded."""
        found, delivered = [], set()
        for name, data in reversed(entries):
            if name not in delivered:
                record = cdr.decode(_KINDS[name], data)
                if record.seq > self._heard(record):
                    found.append(record)
                else:
                    delivered.add(name)
        return found[::-1]
