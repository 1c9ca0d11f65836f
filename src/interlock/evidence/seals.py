"""Writes the chain of signed lines that covers every byte of a run. See docs/evidence.md."""

import fcntl
import hashlib
import os
import secrets
from io import FileIO
from pathlib import Path
from urllib.parse import quote

from interlock.errors import InputError
from interlock.evidence.keys import key_path, private_key

VERSION = 1
RECORD = "record"
SEALS = f"{RECORD}/seals"
_LONGEST_LINE = 4096


def write_all(file: FileIO, data: bytes) -> None:
    """Hand `data` to the operating system, so that it outlives this process."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


class Seals:
    """The chain of the run in `folder`, begun or taken up where another process left it."""

    def __init__(self, folder: Path, key: Path | None = None) -> None:
        key = key or key_path()
        if key.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{folder}: a run must not hold the signing key {key}")
        self.folder = folder
        self._key = private_key(key)
        self._previous = b""
        (folder / RECORD).mkdir(parents=True, exist_ok=True)
        self._file = FileIO(folder / SEALS, "a+")
        try:
            self.found = self._take_up()
            """The first word of the last line that was there already; empty for a new chain."""
        except BaseException:
            self._file.close()
            raise

    def _take_up(self) -> str:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{self.folder}: another process is recording there") from None
        public = self._key.public_key().public_bytes_raw().hex()
        descriptor = self._file.fileno()
        size = os.fstat(descriptor).st_size
        if size == 0:
            self._sign(f"interlock-evidence {VERSION} {secrets.token_hex(16)} {public}")
            return ""
        start = max(0, size - 2 * _LONGEST_LINE)
        *lines, torn = os.pread(descriptor, size - start, start).split(b"\n")
        ours = public.encode() in os.pread(descriptor, _LONGEST_LINE, 0).split()[:4]
        if not ours or not lines or lines[-1].startswith((b"end ", b"abandoned ")):
            raise InputError(f"{self.folder} already holds a run; choose another folder")
        self._file.truncate(size - len(torn))
        self._previous = lines[-1] + b"\n"
        return lines[-1].partition(b" ")[0].decode(errors="replace")

    def cover(self, name: str, start: int, end: int, digest: str) -> None:
        """Vouch for bytes `start` to `end` of the file `name`, which are already written."""
        self.add(f"data {quote(os.fsencode(name))} {start} {end} {digest}")

    def cover_file(self, name: str) -> None:
        with (self.folder / name).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            self.cover(name, 0, file.tell(), digest)

    def add(self, statement: str) -> None:
        self._sign(f"{statement} {hashlib.sha256(self._previous).hexdigest()}")

    def _sign(self, text: str) -> None:
        line = f"{text} {self._key.sign(text.encode()).hex()}\n".encode()
        write_all(self._file, line)
        self._previous = line

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


def seal_run(folder: Path, key: Path | None = None) -> bool:
    """Sign the files that others wrote beside the record, and end its chain.

    For a `Recorder` made with `annex=True`. Returns whether the chain was ended: a record that was
    never closed stays cut short, although the files beside it are signed.
    """
    folder = Path(folder)
    if not (folder / SEALS).is_file():
        return False
    try:
        seals = Seals(folder, key)
        try:
            for path in sorted(folder.rglob("*")):
                name = path.relative_to(folder)
                if name.parts[0] != RECORD and path.is_file() and not path.is_symlink():
                    seals.cover_file(name.as_posix())
            seals.add("end" if seals.found == "closed" else "abandoned")
        finally:
            seals.close()
    except OSError:
        return False
    return seals.found == "closed"
