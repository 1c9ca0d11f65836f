"""Expands xacro to URDF."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import xacro
from xacro import substitution_args

from interlock.errors import InputError
from interlock.robot.addresses import Finder


def expand(path: Path, arguments: Mapping[str, str], finder: Finder) -> bytes:
    """Like the `xacro` command, this evaluates the Python expressions in the file."""
    with _packages_from(finder), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        try:
            document = xacro.process_file(str(path), mappings=dict(arguments))
        except Exception as error:  # An expression can raise anything.
            problem = " ".join(str(error).split())[:300]
            hint = "; give it under `xacro_args:` in a robot file, or to `init` as NAME:=VALUE"
            hint *= "substitution arg" in problem
            raise InputError(f"xacro: {problem}{hint}") from None
    return bytes(document.toxml(encoding="utf-8"))


@contextmanager
def _packages_from(finder: Finder) -> Iterator[None]:
    """xacro's own $(find) works only in a sourced ROS workspace."""

    def use(function: object) -> None:
        substitution_args._eval_find = substitution_args._eval_dict["find"] = function

    usual = substitution_args._eval_find
    use(lambda name: str(finder.package(name)))
    try:
        yield
    finally:
        use(usual)
