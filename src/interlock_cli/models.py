"""`interlock inspect` and `init`."""

from pathlib import Path
from typing import Annotated

import typer

from interlock.errors import InputError
from interlock.result import Result
from interlock_cli.report import JsonFlag, finish

Arguments = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME:=VALUE]...", help="A xacro's arguments.")
]


def inspect(
    model: Annotated[str, typer.Argument(help="A URDF, xacro, MJCF, robot file or mesh.")],
    arguments: Arguments = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what a model holds, and try it in MuJoCo. This lets nothing move."""
    from interlock.commission.inspection import load_model
    from interlock_sim.dry_run import dry_run

    values = parsed(arguments)
    loaded = load_model(model, values)
    result, words = dry_run(str(loaded.path), values)
    lines = [*loaded.lines(), f"{result}: MuJoCo: {words}"]
    finish({"result": result, **loaded.facts(), "mujoco": words}, lines, as_json)


def init(
    model: Annotated[str, typer.Argument(help="A URDF, xacro or MJCF.")],
    arguments: Arguments = None,
    out: Annotated[Path, typer.Option(help="The folder for the two files.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Write a commented robot.yaml and scene.yaml, with cautious limits."""
    from interlock.commission.inspection import load_model
    from interlock.commission.starter import write_files
    from interlock.config.scene import load_scene

    values = parsed(arguments)
    loaded = load_model(model, values)
    if not loaded.robot:
        raise InputError(f"{model} is a mesh; give a URDF, xacro or MJCF")
    robot, scene = write_files(loaded.robot, loaded.path, values, out)
    load_scene(scene)
    lines = [f"wrote {robot} and {scene}", "next: add your cameras, then `interlock survey`"]
    finish({"result": Result.PASS, "robot": robot, "scene": scene}, lines, as_json)


def parsed(arguments: list[str] | None) -> dict[str, str]:
    if wrong := [one for one in arguments or () if ":=" not in one]:
        raise InputError(f"{wrong[0]!r} should be NAME:=VALUE, as for xacro")
    return {name: value for name, _, value in (one.partition(":=") for one in arguments or ())}
