"""How every command ends: one result, as text or as JSON, and its exit code."""

import json
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Annotated, Any, NoReturn

import typer

from interlock.errors import InputError

EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 3}
BAD_INPUT = 2

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]


def finish(report: Mapping[str, Any], text: str, as_json: bool) -> NoReturn:
    """Print `report` or `text`, and exit with the code for `report["result"]`.

    The text is printed as it is, so names from users' files need no escaping.
    """
    print(json.dumps(report, default=_plain) if as_json else text)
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
    print(f"error: {line}", file=sys.stderr)
    if as_json:
        print(json.dumps({"result": "unknown", "error": line}))
    sys.exit(BAD_INPUT)


def needs(message: str, *modules: str) -> None:
    """Refuse with `message` unless the optional `modules` are installed."""
    if not all(find_spec(module) for module in modules):
        raise InputError(message)


def needs_ros() -> None:
    message = "the graph needs ROS 2 and this workspace: `make setup`, then `source setup.bash`"
    needs(message, "rclpy", "interlock_msgs")


def _plain(value: Any) -> Any:
    """Arrays become lists, and paths become text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
