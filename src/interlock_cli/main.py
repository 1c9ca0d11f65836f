"""The table of commands, and the entry point."""

import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from interlock.errors import InputError
from interlock_cli.report import refuse

# Command -> the module that holds a function of that name. `--help` imports them all, so each
# keeps numpy, ROS and the like inside its functions.
COMMANDS: dict[str, str] = {
    "run": "run",
    "battery": "battery",
    "inspect": "models",
    "init": "models",
    "survey": "cell",
    "ready": "cell",
    "shadow": "cell",
    "ur": "ur",
    "status": "operate",
    "stop": "operate",
    "approve": "operate",
    "check": "check",
    "audit": "audit",
    "verify": "evidence",
    "explain": "evidence",
    "replay": "evidence",
    "export": "evidence",
    "view": "workbench.command",
}


class _Commands(TyperGroup):
    """Imports a command when it is asked for."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command()(getattr(import_module(f"interlock_cli.{COMMANDS[cmd_name]}"), cmd_name))
        return typer.main.get_command(app)


def main(args: list[str] | None = None) -> None:
    """Run one command, and exit with its code."""
    args = sys.argv[1:] if args is None else args
    commands = _Commands(
        help="A collision and authority gate between a robot's policy and its motors.",
        epilog="Exit codes: 0 pass, 1 fail, 2 bad input, 3 unknown.",
        no_args_is_help=True,
        rich_markup_mode=None,
    )
    try:
        commands.main(args, prog_name="interlock")
    except InputError as error:
        refuse(error, as_json="--json" in args)
