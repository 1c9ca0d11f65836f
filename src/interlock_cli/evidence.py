"""The commands that work on a run's evidence."""

from pathlib import Path
from typing import Annotated

import typer

from interlock.errors import InputError
from interlock_cli.report import JsonFlag, finish

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or an exported ZIP.")]
Keys = Annotated[
    list[str] | None,
    typer.Option(
        "--key",
        metavar="PUBLIC",
        help="Trust this key instead of your own: a .pub file, or 64 hex digits. Repeatable.",
    ),
]


def verify(run: Run, key: Keys = None, as_json: JsonFlag = False) -> None:
    """Check a run's signatures, and that every motion had its permit."""
    from interlock.evidence.verify import verify

    report = verify(run, trusted(key))
    finish(report.to_json(), report.lines(), as_json)


def explain(
    run: Run,
    stop: Annotated[int | None, typer.Option(metavar="N", help="Explain only this one.")] = None,
    out: Annotated[Path | None, typer.Option(help="The PNG. By default RUN.stops.png.")] = None,
    key: Keys = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what stopped the robot and what would fix it, with a picture."""
    from interlock.evidence.explain import explain
    from interlock_sim.adjudication import witness

    out = out or _beside(run, ".stops.png")
    if out.resolve().is_relative_to(run.resolve()):
        raise InputError(f"{out}: a picture there would change the run; choose another --out")
    found = explain(run, out, stop, witness, trusted(key))
    finish(found.to_json(), found.lines(), as_json)


def replay(
    run: Run,
    scene: Annotated[str | None, typer.Option(help="List what this scene would change.")] = None,
    robot: Annotated[str | None, typer.Option(help="List what this robot would change.")] = None,
    key: Keys = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the recorded inputs through the kernel again, and compare the verdicts."""
    from interlock import load_robot, load_scene
    from interlock.evidence.replay import replay

    others = load_scene(scene) if scene else None, load_robot(robot) if robot else None
    found = replay(run, *others, trusted(key))
    finish(found.to_json(), found.lines(), as_json)


def export(
    run: Run,
    out: Annotated[Path | None, typer.Option(help="The ZIP to write. By default RUN.zip.")] = None,
    key: Keys = None,
    as_json: JsonFlag = False,
) -> None:
    """Pack a run into one ZIP, and verify that."""
    from interlock.evidence.export import export

    out = out or _beside(run, ".zip")
    report = export(run, out, trusted(key))
    lines = [*report.lines(), f"wrote {out}", f"Others check it with --key {report.key}"]
    finish({**report.to_json(), "run": run, "zip": out}, lines, as_json)


def trusted(keys: list[str] | None) -> list[bytes] | None:
    from interlock.evidence.keys import public_key

    return [public_key(key) for key in keys] if keys else None


def _beside(run: Path, ending: str) -> Path:
    """A path next to the run, so that looking at evidence never adds to it."""
    run = run.resolve() if run.name in ("", "..") else run
    return run.parent / f"{run.name.removesuffix('.zip')}{ending}"
