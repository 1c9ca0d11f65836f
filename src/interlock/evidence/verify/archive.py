"""The files of a run, in a folder or a ZIP. Nothing is ever extracted, and no link is followed."""

import os
import stat
import zipfile
import zlib
from pathlib import Path
from typing import IO, Self

from interlock.errors import InputError

SEALS = "record/seals"
MOST_FILES = 100_000
MOST_INFLATION = 100
"""How many times larger than a ZIP its content may be, beyond the first 64 MB."""
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, ValueError)


class Archive:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.sizes: dict[str, int] = {}
        """Every regular file, by its path within the run."""
        self._zip: zipfile.ZipFile | None = None
        self._prefix = ""
        try:
            if self.path.is_dir():
                self._list_folder()
            elif self.path.is_file():
                self._list_zip()
            else:
                raise InputError(f"{path}: no such run folder or ZIP")
        except BaseException:
            self.close()
            raise

    def _list_folder(self) -> None:
        if not (self.path / "record").is_dir():
            raise InputError(f"{self.path}: not a run folder, as it has no record/ in it")
        for folder, _, files in os.walk(self.path):
            for file in (Path(folder, name) for name in files):
                if stat.S_ISREG((status := file.lstat()).st_mode):
                    self.sizes[file.relative_to(self.path).as_posix()] = status.st_size
            self._limit(len(self.sizes))

    def _list_zip(self) -> None:
        try:
            self._zip = zipfile.ZipFile(self.path)
        except READ_ERRORS:
            raise InputError(f"{self.path}: not a run folder, nor a readable ZIP of one") from None
        self._limit(len(self._zip.infolist()))
        members = [member for member in self._zip.infolist() if member.filename[-1:] != "/"]
        seen: set[str] = set()
        for member in members:
            if flaw := _flaw(member, seen):
                raise InputError(f"{self.path}: refused, as {member.filename!r} {flaw}")
            seen.add(member.filename)
        allowed = MOST_INFLATION * self.path.stat().st_size + (64 << 20)
        if sum(member.file_size for member in members) > allowed:
            raise InputError(
                f"{self.path}: refused, as it unpacks to over {MOST_INFLATION}× its size"
            )
        roots = [name.removesuffix(SEALS) for name in seen if f"/{name}".endswith(f"/{SEALS}")]
        if len(roots) != 1:
            raise InputError(f"{self.path}: holds {len(roots)} runs, and must hold one")
        self._prefix = roots[0]
        for member in members:
            inside = member.filename.startswith(self._prefix)
            name = member.filename.removeprefix(self._prefix) if inside else f"../{member.filename}"
            self.sizes[name] = member.file_size

    def _limit(self, count: int) -> None:
        if count > MOST_FILES:
            raise InputError(f"{self.path}: refused, as it holds over {MOST_FILES} files")

    def open(self, name: str) -> IO[bytes]:
        if name not in self.sizes or name.startswith("../"):
            raise FileNotFoundError(name)
        if self._zip:
            return self._zip.open(self._prefix + name)
        return (self.path / name).open("rb")

    def close(self) -> None:
        if self._zip:
            self._zip.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _flaw(member: zipfile.ZipInfo, seen: set[str]) -> str:
    """Why another tool might unpack something other than what we read."""
    name = member.orig_filename
    if {"", ".", ".."} & set(name.split("/")) or "\\" in name or "\0" in name:
        return "is not a plain relative path"
    if name in seen:
        return "is in it twice"
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
        return "is not a regular file"
    if member.flag_bits & 1:
        return "is encrypted"
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is neither stored nor deflated"
    return ""
