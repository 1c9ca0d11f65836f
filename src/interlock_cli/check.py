"""The command that checks a recorded trajectory."""

from pathlib import Path
from typing import Annotated

import typer

from interlock.errors import InputError
from interlock_cli.report import JsonFlag, finish


def check(
    trajectory: Annotated[
        Path,
        typer.Argument(
            metavar="TRAJECTORY",
            help="CSV, NumPy, a LeRobot dataset or Parquet file, or a ROS bag.",
        ),
    ],
    robot: Annotated[str | None, typer.Option(help="A shipped name, or a robot's file.")] = None,
    scene: Annotated[str | None, typer.Option(help="The robot and its surroundings.")] = None,
    contract: Annotated[Path | None, typer.Option(help="Gives the names and units.")] = None,
    degrees: Annotated[bool, typer.Option("--degrees", help="Angles are in degrees.")] = False,
    column: Annotated[str | None, typer.Option(help="A dataset's feature, or an array.")] = None,
    episode: Annotated[int | None, typer.Option(metavar="N", help="Check only this one.")] = None,
    topic: Annotated[list[str] | None, typer.Option(help="Joint states. Repeatable.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a recorded trajectory for joint limits and collisions."""
    from interlock.config.contract import load_contract
    from interlock.config.scene import load_scene, parse_scene
    from interlock.offline.check import Options, check

    if not (scene or robot):
        raise InputError("give --robot or --scene")
    cell = load_scene(scene) if scene else parse_scene({"robot": robot})
    if scene and robot:
        other = parse_scene(cell.model_dump(exclude_none=True) | {"robot": robot})
        cell = cell.model_copy(update={"robot": other.robot})
    names = load_contract(contract) if contract else None
    report = check(trajectory, cell, Options(names, degrees, column, episode, tuple(topic or ())))
    finish(report.to_json(), report.lines(), as_json)
