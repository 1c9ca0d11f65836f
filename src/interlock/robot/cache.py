"""A disk cache for the slow steps of loading a robot, keyed by the content of their inputs."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

Value = TypeVar("Value")

_CODE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
"""Part of every key, so that another version of the loaders never reads this one's answers."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "interlock"


def cached(
    step: str, inputs: list[bytes], kind: TypeAdapter[Value], compute: Callable[[], Value]
) -> Value:
    """Return `compute()`, or what it gave before for the same inputs.

    An entry that is damaged, or a cache that cannot be written, costs only time.
    """
    key = _digest(b"".join(_digest(part) for part in (_CODE, *inputs)))
    path = cache_folder() / step / key.decode()
    with suppress(OSError, ValueError):
        check, content = path.read_bytes().split(b"\n", 1)
        if check == _digest(content):
            return kind.validate_json(content)
    value = compute()
    content = kind.dump_json(value)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(_digest(content) + b"\n" + content)
        Path(file.name).replace(path)
    return value


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
