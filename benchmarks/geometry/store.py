"""Keeps generated questions on disk, until the code that generates them changes."""

import hashlib
import pickle
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from interlock.robot.cache import cache_folder

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_SOURCES = ("arms", "cells", "depth", "ruler", "cases")
_CODE = b"".join((Path(__file__).parent / f"{name}.py").read_bytes() for name in _SOURCES)
FOLDER = cache_folder() / "benchmark" / hashlib.sha256(_CODE).hexdigest()[:12]


def stored(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """For functions of names and numbers. Nothing that Interlock answers is ever kept."""

    @wraps(function)
    def load(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        path = FOLDER / "-".join(map(str, (function.__name__, *args, *kwargs.items())))
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{path.name}.partial")
            partial.write_bytes(pickle.dumps(function(*args, **kwargs)))
            partial.replace(path)
        value: Value = pickle.loads(path.read_bytes())
        return value

    return load
