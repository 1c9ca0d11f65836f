"""`interlock ready`, `survey` and `shadow`. None of them writes to a robot."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from interlock.errors import InputError
from interlock.result import Result
from interlock_cli.report import JsonFlag, finish, needs_opengl, needs_ros

if TYPE_CHECKING:
    from interlock.commission.capture import Capture
    from interlock.config.scene import Scene

SceneName = Annotated[str, typer.Argument(metavar="SCENE", help="A shipped scene, or a path.")]
Seconds = Annotated[
    int,
    typer.Option(min=1, max=600, help="How long to listen to a real cell. Ctrl-C ends it sooner."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="Varies a simulated cell.")]


def ready(
    name: SceneName, seconds: Seconds = 45, seed: Seed = 0, as_json: JsonFlag = False
) -> None:
    """Check each readiness gate, while you move the arm by your own means.

    Hardware moves only after all of them have passed.
    """
    from interlock.commission import passes
    from interlock.commission.gates import State, readiness
    from interlock.config.scene import load_scene
    from interlock_ros.domain import users

    scene = load_scene(name)
    domain = users(os.environ) if scene.sim is None else None
    capture = _capture(scene, seconds, seed)
    gates = readiness(capture)
    result = Result.worst(gate.result for gate in gates)
    if domain is not None:
        passes.save(
            capture.scene, domain, [one.name for one in gates if one.state is not State.PASS]
        )
    may_move = domain is not None and result is Result.PASS and scene.hardware.move
    width, lines = max(len(gate.name) for gate in gates), []
    for gate in gates:
        lines.append(f"{gate.state:<10}  {gate.name:<{width}}  {gate.evidence}")
        lines += [f"{'':<{width + 12}}  fix: {gate.fix}"] * bool(gate.fix)
    if domain is None:
        outcome = "this is a simulation, which lets no hardware move"
    elif result is Result.PASS:
        outcome = "hardware may move" + " once the scene says `hardware: {move: true}`" * (
            not may_move
        )
    else:
        outcome = "hardware will not move"
    report = {"result": result, "may_move": may_move, "gates": [vars(gate) for gate in gates]}
    finish(report, [*lines, f"{result}: {outcome}"], as_json)


def survey(
    name: SceneName,
    out: Annotated[
        Path | None, typer.Option(help="The new scene. By default, SCENE.surveyed.yaml here.")
    ] = None,
    seconds: Seconds = 45,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Measure the cameras and servos while you move the arm, and write a scene that says so."""
    from interlock.commission import rewriting
    from interlock.commission import survey as measuring
    from interlock.config.scene import load_scene

    scene = load_scene(name)
    out = out or Path(f"{scene.name}.surveyed.yaml")
    for path in (out, *([rewriting.views_file(out)] if out.name else [])):
        if os.path.lexists(path) or not os.access(out.parent, os.W_OK):
            raise InputError(f"{path} exists or cannot be written; give another --out")
    found, sim = measuring.survey(_capture(scene, seconds, seed)), None
    if scene.sim is not None:
        from interlock_sim.rehearsal import pinned

        sim = pinned(scene, seed)
    lines, measured = list(found.lines()), found.scene != found.capture.scene
    if measured:
        rewriting.write(found, out, sim)
        offers = bool(found.proposals) or found.has_views
        lines.append(f"wrote {out}" + "; approve what it proposes by removing each #" * offers)
    views = rewriting.views_file(out) if measured and found.has_views else None
    report = found.to_json() | {"scene": out if measured else None, "views": views}
    finish(report, [*lines, str(found.result)], as_json)


def shadow(
    name: SceneName,
    seconds: Annotated[int, typer.Option(min=1, help="How long. Ctrl-C ends it sooner.")] = 3600,
    rtde: Annotated[
        str | None, typer.Option(metavar="HOST", help="Take the joints from this UR, not from ROS.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="With --rtde.")] = 30004,
    as_json: JsonFlag = False,
) -> None:
    """Watch a running robot, and report what would have been stopped. Nothing is written."""
    from interlock.commission.shadow import Shadow
    from interlock.config.scene import load_scene
    from interlock.ur.feed import Feed

    scene = load_scene(name)
    if not scene.load_robot().joint_names:
        raise InputError(f"{scene.name}: shadow watches an arm, and this robot has none")
    feed = Feed(scene.load_robot(), rtde, port) if rtde else None
    _announce(f"watching {scene.name}")
    if feed and not scene.cameras and not (scene.octomap and scene.octomap.topic):
        watcher = Shadow(scene)
        watcher.end(feed.listen(seconds, watcher.add))
    else:
        needs_ros()
        from interlock_ros.listener import listening

        with listening(scene) as listener:
            watcher = Shadow(listener.scene)
            unusable = listener.listen(seconds, watcher.add, feed.poll if feed else None)
            watcher.problem = "; ".join(f"{topic}: {why}" for topic, why in unusable.items())
            watcher.end(listener.now())
    if feed:
        feed.close()
        watcher.problem = feed.problem or watcher.problem
    finish(watcher.to_json(), list(watcher.lines()), as_json)


def _capture(scene: "Scene", seconds: int, seed: int) -> "Capture":
    if scene.sim is not None:
        needs_opengl()
        from interlock_sim.rehearsal import rehearse

        if scene.load_robot().base:
            raise InputError(f"{scene.name}: only a fixed arm's cell can be measured in simulation")

        return rehearse(scene, seed)
    needs_ros()
    from interlock_ros.listener import listening

    with listening(scene) as listener:
        _announce(f"listening for {seconds} s: move the arm briskly between poses, pausing at each")
        return listener.capture(seconds)


def _announce(words: str) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"{words}. Ctrl-C ends it.", file=sys.stderr)
