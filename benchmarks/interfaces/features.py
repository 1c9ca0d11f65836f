"""Each function yields a feature, its input's size, and its CPU seconds through each interface."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from timeit import Timer
from unittest.mock import patch

import numpy as np
import psutil
from benchmarks.geometry.cases import clear_chunks, make_cell
from benchmarks.geometry.depth import FX, NOISE, WIDTH, Frame
from benchmarks.geometry.rig import Rig
from benchmarks.geometry.speed import timed
from benchmarks.interfaces import inputs
from benchmarks.terrain import observation_ms
from benchmarks.workbench import Viewer, cpu, served
from PIL import Image

import interlock
from interlock.audit import audit
from interlock.evidence.explain import explain
from interlock.evidence.export import export
from interlock.evidence.replay import replay
from interlock.evidence.verify import verify
from interlock.offline.check import check
from interlock.plans import Evaluator, Plan, Torque

Timings = Iterator[tuple[str, str, dict[str, float]]]
INTERLOCK = [sys.executable, "-P", "-m", "interlock_cli"]
CHUNKS, PAUSE = 10, 0.2


def python(call: Callable[[], object]) -> float:
    """A call that takes under a second is repeated, so that what it first imports is left out."""
    if (first := timed(call)) > 1:
        return first
    calls, seconds = Timer(call, timer=time.process_time).autorange()
    return seconds / calls


def command(*arguments: object, ends: int = 0) -> float:
    """Start-up is included, and so is each process that the command starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([*INTERLOCK, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != ends:
        raise RuntimeError(f"{arguments} ended with {done.returncode}: {done.stdout}{done.stderr}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def start(folder: Path, scale: int) -> Timings:
    """The commands that have no row of their own, as far as reading their scene."""
    if scale == 1:
        yield "--help", "", {"command": command("--help")}
        yield "ur --mock", "", {"command": command("ur", "--mock")}
        for name in ("run", "battery", "survey", "ready", "shadow"):
            yield f"{name}: start-up", "", {"command": command(name, folder / "no.yaml", ends=2)}


def robots(folder: Path, scale: int) -> Timings:
    urdf, size = inputs.arms(folder, scale), f"{6 * scale} joints"
    interlock.load_robot("panda")
    with patch.dict(os.environ, XDG_CACHE_HOME=str(folder)):
        yield "a robot's first load", size, {"python": timed(lambda: interlock.load_robot(urdf))}
        yield "later loads", size, {"python": python(lambda: interlock.load_robot(urdf))}
        yield "inspect", size, {"command": command("inspect", urdf)}
        yield "init", size, {"command": command("init", urdf, "--out", folder / "init")}


def geometry(folder: Path, scale: int) -> Timings:
    cell, rng = make_cell("panda", 2000), np.random.default_rng(0)
    rig = Rig(cell, noisy=True).see(cell.frames)
    chunks = cycle(
        np.linspace(rows[0], rows[-1], 50 * scale)
        for rows in clear_chunks("panda", 2000, 12)
        if rig.passes(rows)
    )
    seconds = python(lambda: rig.kernel.check_path(next(chunks)))
    yield "check_path", f"{50 * scale} rows", {"python": seconds}

    robot = interlock.load_robot("so101")
    world = interlock.World(robot)
    world.declare_clear((-0.45, -0.45, -0.2), (0.6, 0.45, 0.6))
    kernel, poses = interlock.Kernel(robot, world), cycle(inputs.sway(robot, np.arange(8)))
    seconds = python(lambda: kernel.clearance(next(poses), scale / 10))
    yield "clearance", f"{scale / 10:g} m", {"python": seconds}

    (width, height), first = inputs.size(scale), cell.frames[0]
    focus, depth = FX * width / WIDTH, Image.fromarray(first.depth)
    camera = interlock.Camera(focus, focus, (width - 1) / 2, (height - 1) / 2, NOISE)
    frame = Frame(np.asarray(depth.resize((width, height), Image.NEAREST)), first.pose, first.q)
    images = cycle([frame.image(rng) for _ in range(4)])
    seconds = python(lambda: rig.world.integrate(next(images), camera, frame.pose, frame.q))
    yield "integrate", f"{width}×{height}", {"python": seconds}


def sending(folder: Path, scale: int) -> Timings:
    """A chunk, and the next 0.2 s of its motion. The simulator is counted too."""
    path = inputs.cell(folder, "panda", sim={})
    scene, dt = interlock.load_scene(path), 1 / 30

    def each(via: str, processes: list[psutil.Process]) -> float:
        with interlock.connect(scene, via, timeout=60) as arm:
            began, before = arm.now(), time.process_time() + sum(map(cpu, processes))
            for _ in range(CHUNKS):
                ahead = arm.now() - began + dt * np.arange(1, 50 * scale + 1)
                if (receipt := arm.send(inputs.sway(scene.load_robot(), ahead), dt)).message:
                    raise RuntimeError(receipt.message)
                arm.sleep(PAUSE)
            return (time.process_time() + sum(map(cpu, processes)) - before) / CHUNKS

    alone = each("sim", [])
    serve = [*INTERLOCK, "run", path, "--no-policy", "--out", folder / "graph"]
    with (
        patch.dict(os.environ, XDG_RUNTIME_DIR=str(folder)),
        psutil.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as graph,
    ):
        try:
            if not any(b"is running" in line for line in graph.stderr):
                raise RuntimeError("the graph did not start")
            processes = [graph, *graph.children(recursive=True)]
            started, through = sum(map(cpu, processes)), each("ros", processes)
        finally:
            graph.terminate()
            graph.communicate()
    yield "send", f"{50 * scale} rows", {"python": alone, "ros": through}
    if scale == 1:
        yield "the graph's start-up", "", {"ros": started}


def checking(folder: Path, scale: int) -> Timings:
    path, rows = inputs.cell(folder, "panda"), 3000 * scale
    scene = interlock.load_scene(path)
    for kind, file in inputs.recordings(folder, scene.load_robot(), rows).items():
        seconds = {"python": python(lambda file=file: check(file, scene))}
        seconds["command"] = command("check", file, "--scene", path)
        yield f"check: {kind}", f"{rows:,} rows", seconds


def evidence(folder: Path, scale: int) -> Timings:
    run, size, numbers = inputs.run(folder, 15 * scale), f"{15 * scale} s", count()
    calls = {
        "verify": lambda: verify(run),
        "export": lambda: export(run, folder / f"{next(numbers)}.zip"),
        "explain": lambda: explain(run, folder / "stops.png"),
        "replay": lambda: replay(run),
    }
    for name, call in calls.items():
        yield name, size, {"python": python(call), "command": command(name, run)}
    with served(run) as (process, address), ExitStack() as stack:
        Viewer(address, stack).until('class="lanes"')
        seconds = cpu(process)
    yield "view", size, {"command": seconds}


def auditing(folder: Path, scale: int) -> Timings:
    pair, allowed = inputs.photographs(folder, scale), folder / "allowed.yaml"
    allowed.write_text("regions: []")
    seconds = {"python": python(lambda: audit(*pair, allowed))}
    seconds["command"] = command(
        "audit", *pair, "--allowed", allowed, "--out", folder / "a", ends=1
    )
    yield "audit", "{}×{}".format(*inputs.size(scale)), seconds


def plans(folder: Path, scale: int) -> Timings:
    scene = interlock.load_scene(inputs.cell(folder, "ur5"))
    robot, evaluator = scene.load_robot(), Evaluator(scene, Torque(scene))
    plan = Plan.of(inputs.sway(robot, np.arange(50 * scale) / 20), 0.05, robot.joint_names)
    yield "evaluate", f"{50 * scale} rows", {"python": python(lambda: evaluator.evaluate(plan))}


def terrain(folder: Path, scale: int) -> Timings:
    side = round(100 * scale**0.5)
    seconds = observation_ms(interlock.load_scene("rover"), side, "noisy") / 1000
    yield "height maps", f"{side}×{side}", {"python": seconds}


FEATURES = start, robots, geometry, sending, checking, evidence, auditing, plans, terrain
