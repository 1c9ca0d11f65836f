"""`interlock run`."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from interlock.errors import InputError
from interlock.result import Result
from interlock_cli.report import (
    GET_ROS,
    JsonFlag,
    finish,
    has_ros,
    needs_opengl,
    needs_ros,
    printable,
)

if TYPE_CHECKING:
    from interlock.config.scene import Scene
    from interlock_sim.episode import Progress
    from interlock_sim.score import RunResult
    from interlock_sim.terrain.run import Report, TerrainResult


def run(
    scene: Annotated[str, typer.Argument(help="A shipped scene, such as shelf, or a path.")],
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the run. By default, one under runs/.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Varies layout and noise.")] = 0,
    in_process: Annotated[
        bool, typer.Option("--in-process", help="Call the five nodes in one process, without ROS.")
    ] = False,
    gate_off: Annotated[
        bool, typer.Option("--gate-off", help="Wire the policy straight to the simulated plant.")
    ] = False,
    policy: Annotated[
        bool, typer.Option(help="Without the scripted policy, the graph waits for your own client.")
    ] = True,
    gif: Annotated[bool, typer.Option(help="Save a picture of the run.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Start the graph, run a scene, and write a run folder.

    A scene with no scripted policy runs until Ctrl-C, for your own client to connect to.
    """
    from interlock.config.scene import load_scene
    from interlock.folders import new_folder

    one_process = in_process or gate_off
    if one_process and not policy:
        raise InputError("--no-policy needs the graph; leave out --in-process and --gate-off")
    loaded = load_scene(scene)
    if not (one_process or has_ros()) and policy and _scripted(loaded):
        print(
            f"No ROS 2 here, so this runs in one process. For the graph, {GET_ROS}.",
            file=sys.stderr,
        )
        one_process = in_process = True
    if not one_process:
        needs_ros()
        from interlock_ros.graph import startable

        loaded = startable(loaded)
    if loaded.sim is not None or one_process:
        needs_opengl()
        from interlock_sim.config import sim_config

        terrain = sim_config(loaded).terrain
        if terrain and gate_off:
            raise InputError("--gate-off is for arms; a rover runs only through the gate")
        policy = (one_process or _scripted(loaded)) and policy
    folder = new_folder(out, loaded.name)
    # A service manager's stop ends the run in order, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not policy or loaded.sim is None:
        _serve(loaded, folder, seed, as_json)

    from interlock.transport import AuthorityError
    from interlock_ros.supervisor import GraphError

    result: RunResult | TerrainResult
    try:
        with _progress() as show:
            if terrain:
                result = _grade(loaded, seed, folder, in_process, show, gif)
            else:
                from interlock_sim import rigs
                from interlock_sim.nodes.rig import graph
                from interlock_sim.run import run_scene

                rig = rigs.gate_off if gate_off else rigs.in_process if in_process else graph
                result = run_scene(loaded, seed, folder, rig, show, gif)
    except (GraphError, AuthorityError, OSError) as error:
        _cut_short(loaded, folder, str(error), as_json)
    except KeyboardInterrupt:
        _cut_short(loaded, folder, "interrupted", as_json)
    finish(result.to_json(), result.lines(), as_json)


def _scripted(scene: "Scene") -> bool:
    if scene.sim is None:
        return False
    from interlock_sim.config import sim_config

    config = sim_config(scene)
    return bool(config.terrain.route if config.terrain else config.policy)


def _grade(
    scene: "Scene", seed: int, folder: Path, in_process: bool, show: "Report", picture: bool
) -> "TerrainResult":
    from interlock_sim.terrain.run import run_terrain

    if in_process:
        return run_terrain(scene, seed, folder, progress=show, picture=picture)
    from interlock_sim.nodes.mobile_rig import graph

    return run_terrain(scene, seed, folder, graph, show, picture)


@contextmanager
def _progress() -> Iterator[Callable[["Progress"], None]]:
    """A line on stderr for each step and each hold, and on a terminal a live one below them."""
    from rich.console import Console
    from rich.text import Text

    console, last = Console(stderr=True, markup=False, highlight=False, emoji=False), None
    with console.status("starting") as status:

        def show(now: "Progress") -> None:
            nonlocal last
            step = f"{now.time:5.1f} s  step {min(now.step + 1, now.steps)}/{now.steps}"
            if last != (last := (now.step, now.cause)):
                line = f"{step}  {now.label}{now.note and ': '}{now.note}"
                console.print(printable([line]), soft_wrap=True)
            doing = "judging the run" if now.step >= now.steps else f"chunk {now.chunks + 1}"
            status.update(Text(f"{step}  {doing}"))

        yield show


def _serve(scene: "Scene", folder: Path, seed: int, as_json: bool) -> NoReturn:
    from interlock.evidence.seals import seal_run
    from interlock.evidence.verify import verify
    from interlock.transport import AuthorityError
    from interlock_ros.graph import Graph
    from interlock_ros.supervisor import GraphError, Supervisor

    graph = Graph(scene, folder, seed=seed, annex=True)
    try:
        with suppress(KeyboardInterrupt), Supervisor(graph) as supervisor:
            supervisor.await_ready()
            where = f"ROS domain {graph.roster.domain}"
            print(f"{scene.name} is running on {where}. Ctrl-C ends it.", file=sys.stderr)
            supervisor.watch()
    except (GraphError, AuthorityError) as error:
        _cut_short(scene, folder, str(error), as_json)
    _count_contacts(scene, folder)
    if not seal_run(folder):
        _cut_short(scene, folder, "the record was not closed", as_json)
    report = verify(folder)
    lines = [*report.lines(), f"run: {folder}"]
    result = Result.worst([report.result, *([report.audit.result] if report.audit else [])])
    finish(report.to_json() | {"result": result, "run": folder}, lines, as_json)


def _count_contacts(scene: "Scene", folder: Path) -> int | None:
    if scene.sim is None:
        return None
    from interlock_sim.run import count_contacts

    return count_contacts(scene, folder)


def _cut_short(scene: "Scene", folder: Path, why: str, as_json: bool) -> NoReturn:
    """A run that did not reach its end is no pass, but what it touched on the way still counts."""
    from interlock.evidence.seals import seal_run

    contacts = _count_contacts(scene, folder)
    with suppress(InputError):  # Ctrl-C may have come after the run was sealed.
        seal_run(folder)
    result = "fail" if contacts else "unknown"
    report = {"result": result, "unpermitted_contacts": contacts, "run": folder, "error": why}
    touched = f"; {contacts} unpermitted contacts" if contacts else ""
    finish(report, [f"{scene.name}: {result}: {why}{touched}", f"  run  {folder}"], as_json)
