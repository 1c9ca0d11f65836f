"""Reading and writing users' files, and finding the ones that ship with Interlock."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from interlock.errors import InputError


@contextmanager
def file_errors(path: Path | str | None = None) -> Iterator[None]:
    """Turn an OSError into an InputError that names `path`, or else the file that failed."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path or error.filename}: {error.strerror}") from None


def read_limited(path: Path, limit: int) -> bytes:
    """Return the content of a regular file of at most `limit` bytes."""
    with file_errors(path):
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit / 1e6:g} MB")
        return path.read_bytes()


def write_json(path: Path, content: Any) -> None:
    """In the layout of every report and result."""
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def expanded(path: str | Path) -> Path:
    """Expand a leading ~. Path.expanduser would raise on a file that is named `~draft`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def shipped(folder: str) -> dict[str, Path]:
    """The YAML files in the shipped folder `robots` or `scenes`, by name."""
    found = (Path(__file__).parent / "shipped" / folder).glob("*.yaml")
    return {path.stem: path for path in sorted(found)}


def find(name_or_path: str | Path, folder: str, relative_to: Path = Path()) -> Path:
    """Return the shipped file of this name, or else the file at this path."""
    choices = shipped(folder)
    if isinstance(name_or_path, str) and name_or_path in choices:
        return choices[name_or_path]
    path = relative_to / expanded(name_or_path)
    try:
        if path.is_file():
            return path.absolute()
    except OSError as error:
        raise InputError(f"{str(path)!r:.200}: {error.strerror}") from None
    raise InputError(
        f"{str(path)!r} is neither a file nor one of the shipped {folder}: {', '.join(choices)}"
    )
