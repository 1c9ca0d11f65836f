"""Finds the pairs in a folder."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from interlock.audit.reading import PICTURES, SNAPSHOTS
from interlock.errors import InputError
from interlock.files import file_errors

_NAME = re.compile(r"(?:(.*)[-_. ])?(before|after|allowed)", re.IGNORECASE)


@dataclass(frozen=True)
class Episode:
    name: str
    before: Path | None = None
    after: Path | None = None
    allowed: Path | None = None


def episodes(folder: Path, after: Path | None = None) -> list[Episode]:
    """NAME_before.*, NAME_after.* and NAME_allowed.yaml, or the same inside a folder NAME.

    Given `after`, the two folders hold files of the same names. Half a pair is listed too.
    """
    found: dict[str, dict[str, Path]] = defaultdict(dict)

    def add(name: str, role: str, path: Path) -> None:
        # A snapshot's own pictures may share its name.
        other = found[name].setdefault(role, path)
        if other != path and _is_snapshot(other) == _is_snapshot(path):
            raise InputError(f"{other} and {path} are both the {role} file of one episode")
        if _is_snapshot(path):
            found[name][role] = path

    if after:
        for role, place in (("before", folder), ("after", after)):
            for path in _files(place):
                add(path.stem, role, path)
    else:
        for place in (folder, *(one for one in _entries(folder) if one.is_dir())):
            for path in _files(place):
                if match := _NAME.fullmatch(path.stem):
                    parts = (place.name * (place != folder), match[1])
                    add("-".join(filter(None, parts)), match[2].lower(), path)
    listed = [
        Episode(name or folder.absolute().name, **files)
        for name, files in sorted(found.items())
        if files.keys() - {"allowed"}
    ]
    if not listed:
        raise InputError(
            f"{folder}: found no NAME_before.* and NAME_after.*, here or one level down"
        )
    return listed


def _is_snapshot(path: Path) -> bool:
    return path.suffix.lower() in SNAPSHOTS


def _files(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.suffix.lower() in PICTURES + SNAPSHOTS]


def _entries(folder: Path) -> list[Path]:
    with file_errors(folder):
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
