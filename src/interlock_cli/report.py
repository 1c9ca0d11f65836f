"""How every command ends: one result, as text or as JSON, and its exit code."""

import json
import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Annotated, Any, NoReturn

import typer

from interlock.errors import InputError

EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 3}
BAD_INPUT = 2
GET_ROS = "in a clone, run `pip install ./msgs`, or `make setup` and `source setup.bash`"

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]


def finish(report: Mapping[str, Any], lines: list[str], as_json: bool) -> NoReturn:
    """Print `report` or `lines`, and exit with the code for `report["result"]`."""
    print(json.dumps(report, default=_plain) if as_json else printable(lines))
    sys.exit(EXIT_CODES[report["result"]])


def printable(lines: list[str]) -> str:
    """Names in a file come from others: they must not steer the terminal or forge a line."""
    return "\n".join(
        "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
        for line in lines
    )


def refuse(error: InputError, as_json: bool) -> NoReturn:
    """Name the bad input in one line on stderr. Nothing was checked, so the result is unknown."""
    line = " ".join(str(error).splitlines())
    print(printable([f"error: {line}"]), file=sys.stderr)
    if as_json:
        print(json.dumps({"result": "unknown", "error": line}))
    sys.exit(BAD_INPUT)


def needs(message: str, *modules: str) -> None:
    """Refuse with `message` unless the optional `modules` are installed."""
    if not all(find_spec(module) for module in modules):
        raise InputError(message)


def has_ros() -> bool:
    return all(map(find_spec, ("rclpy", "interlock_msgs")))


def needs_ros() -> None:
    if not has_ros():
        raise InputError(f"the graph needs ROS 2 and Interlock's interfaces; {GET_ROS}")


def needs_opengl() -> None:
    """Without EGL, importing MuJoCo fails in words that do not say so."""
    from ctypes import CDLL

    try:
        if os.environ.get("MUJOCO_GL", "egl") == "egl":
            CDLL("libEGL.so.1")
    except OSError:
        packages = "libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0"
        raise InputError(f"simulation needs EGL; on Debian or Ubuntu, install {packages}") from None


def _plain(value: Any) -> Any:
    """Arrays become lists, and paths become text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
