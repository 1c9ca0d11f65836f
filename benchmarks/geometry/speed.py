"""Time, traffic and memory. Frames are timed in CPU time, so other load matters little."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count, cycle, islice, product
from multiprocessing import get_context

import numpy as np
import psutil
from benchmarks.geometry.cases import Cell, clear_chunks, make_cell
from benchmarks.geometry.cells import Kind, Solid
from benchmarks.geometry.depth import Frame, Stage, cloud
from benchmarks.geometry.peers import CoalPeer, OctomapPeer
from benchmarks.geometry.rig import Plan, Rig, Row

from interlock import Space
from interlock.arrays import Array
from interlock.robot.transforms import shift, turn

INTEGRATE_TARGET, CHECK_TARGET = 100, 120
TRAFFIC_TARGET, MEMORY_TARGET = 3.0, 300
"""MB/s and MB."""


def timed(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def integration(plan: Plan) -> Iterator[Row]:
    """One noisy frame from a moving camera, up to the next check; octomap-python at 10 mm"""
    for name in plan.arms:
        ours, theirs = [], []
        for seed in plan.seeds[: 1 if plan.quick else 3]:
            cell, rng = make_cell(name, seed), np.random.default_rng(seed)
            frames = _orbit(cell, 10 if plan.quick else 30)
            ours += _frame_times(Rig(cell, noisy=True).see(cell.frames), frames)
            peer = OctomapPeer(cell)
            times = [
                timed(partial(peer.insert, cloud(f.image(rng), f.pose), f.pose[:3, 3].copy()))
                for f in frames[: 2 if plan.quick else 3]
            ]
            # Its first frame also builds the tree.
            theirs += times[1:]
        yield {"arm": name} | _versus(ours, theirs, "ms", INTEGRATE_TARGET)


def checking(plan: Plan) -> Iterator[Row]:
    """check_path on clear 50-row chunks; coal on the same rows against a 10 mm octree"""
    for name in plan.arms:
        ours, theirs, offered = [], [], 0
        for seed in plan.seeds:
            cell = make_cell(name, seed)
            rig, peer = Rig(cell, noisy=True).see(cell.frames), CoalPeer(cell)
            chunks = clear_chunks(name, seed, plan.poses // 2)
            # A refusal ends early, so only chunks that both pass are timed.
            clear = [rows for rows in chunks if rig.passes(rows) and peer.passes(rows)]
            offered += len(chunks)
            ours += _chunk_times(rig.kernel.check_path, clear, 21)
            theirs += _chunk_times(peer.passes, clear, 5)
        row = {"arm": name, "chunks": f"{len(ours)} of {offered}"}
        yield row | _versus(ours, theirs, "us", CHECK_TARGET)


def traffic(plan: Plan) -> Iterator[Row]:
    """World changes from three noisy cameras at 10 Hz, with the arm moving"""
    for name in plan.arms:
        cell = make_cell(name, next(seed for seed in count(plan.seeds[0]) if seed % 3 == 1))
        rig, sizes = Rig(cell, noisy=True).see(cell.frames), []
        rig.world.changes()
        for q in _wander(cell, 4 if plan.quick else 20):
            stage = Stage(cell.solids, cell.arm, q)
            sizes += [len(rig.see([stage.frame(c)]).world.changes()) for c in cell.cameras]
        rate = float(np.mean(sizes)) * 30 / 1e6
        yield {
            "arm": name,
            "mb_per_s": rate,
            "target": TRAFFIC_TARGET,
            "snapshot_mb": len(rig.world.snapshot()) / 1e6,
            "met": rate <= TRAFFIC_TARGET,
        }


def scale(plan: Plan) -> Iterator[Row]:
    """The usual cell, and one world that holds ten of them, each with its cameras"""
    for name in plan.arms:
        for copies in (1, 10):
            # A fresh process, or memory freed by earlier sections would hide the world's.
            chunks = list(clear_chunks(name, plan.seeds[0], plan.poses // 2))
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                yield pool.submit(_at_scale, name, plan.seeds[0], copies, chunks).result()


def _at_scale(name: str, seed: int, copies: int, chunks: list[Array]) -> Row:
    cell, reach = make_cell(name, seed), None
    if copies > 1:
        cell, reach = _hall(cell, copies)
    frames = _orbit(cell, 10)
    Rig(cell, noisy=True)  # Imports and the robot are not the world's memory.
    before = psutil.Process().memory_info().rss
    rig = Rig(cell, noisy=True, reach=reach).see(cell.frames)
    clear = [rows for rows in chunks if rig.passes(rows)]
    chunk_times = _chunk_times(rig.kernel.check_path, clear, 21)
    frame_times = _frame_times(rig, frames)
    memory = (psutil.Process().memory_info().rss - before) / 1e6
    return {
        "arm": name,
        "cells": copies,
        "world_m3": float(np.prod(np.ptp(rig.world.bounds, axis=0))),
        "seen_surface_m2": len(rig.world.boxes(*rig.world.bounds, 0.02, Space.OCCUPIED)) * 0.02**2,
        "frame_ms": 1e3 * _median(frame_times),
        "chunk_us": 1e6 * _median(chunk_times),
        "world_mb": memory,
        "met": memory < MEMORY_TARGET,
    }


def _hall(cell: Cell, copies: int) -> tuple[Cell, float]:
    """Copies of a cell around the robot's own, and the reach that takes them in."""
    pitch = 2.4 * cell.arm.spec.size
    spots = sorted(product(range(-2, 3), repeat=2), key=lambda spot: math.hypot(*spot))[:copies]
    places = [shift((pitch * x, pitch * y, 0)) for x, y in spots]
    furniture = [solid for solid in cell.solids if solid.kind is not Kind.ROOM]
    solids = [replace(solid, pose=place @ solid.pose) for place in places for solid in furniture]
    reach = pitch * (math.hypot(*spots[-1]) + 0.5)
    # A floor inside the world would add ten times more surface than all the furniture.
    solids.append(Solid(Kind.ROOM, np.array([40.0, 40.0, 0.1]), shift((0, 0, -reach - 1))))
    frames = []
    for q in (frame.q for frame in cell.frames[:: len(cell.cameras)]):
        stage = Stage(solids, cell.arm, q)
        frames += [stage.frame(place @ camera) for place in places for camera in cell.cameras]
        places = places[:1]
    return replace(cell, solids=solids, frames=frames), reach


def _wander(cell: Cell, steps: int) -> Array:
    """Poses 0.1 s apart, on a slow sway that stays close to home."""
    span = np.minimum(cell.arm.upper - cell.arm.lower, 1.0)
    sway = 0.06 * np.sin(np.arange(steps)[:, None] * 0.6 + np.arange(len(span))) * span
    return np.clip(cell.arm.home + sway, cell.arm.lower, cell.arm.upper)


def _orbit(cell: Cell, steps: int) -> list[Frame]:
    """The first camera circles the base at about 0.3 m/s, at 10 Hz."""
    return [
        Stage(cell.solids, cell.arm, q).frame(turn((0, 0, 1), 0.025 * (step + 1)) @ cell.cameras[0])
        for step, q in enumerate(_wander(cell, steps))
    ]


def _frame_times(rig: Rig, frames: list[Frame]) -> list[float]:
    rng, times = np.random.default_rng(0), []
    for frame in frames:
        image, start = frame.image(rng), time.process_time()
        rig.world.integrate(image, rig.camera, frame.pose, frame.q)
        rig.kernel.check_path(frame.q[None])
        times.append(time.process_time() - start)
    return times


def _chunk_times(check: Callable[[Array], object], chunks: list[Array], passes: int) -> list[float]:
    """Each chunk's median over several passes. No chunk is checked twice running."""
    times = []
    # One call is too short for the CPU clock. The median drops calls that were interrupted.
    for rows in islice(cycle(chunks), passes * len(chunks)):
        start = time.perf_counter()
        check(rows)
        times.append(time.perf_counter() - start)
    return list(np.median(np.reshape(times, (passes, -1)), axis=0))


def _median(times: list[float]) -> float:
    return float(np.median(times)) if times else float("nan")


def _versus(ours: list[float], theirs: list[float], unit: str, target: int) -> Row:
    factor = {"ms": 1e3, "us": 1e6}[unit]
    ratio = _median(theirs) / _median(ours)
    return {
        f"p50_{unit}": factor * _median(ours),
        f"worst_{unit}": factor * max(ours, default=float("nan")),
        f"peer_{unit}": factor * _median(theirs),
        "times_faster": ratio,
        "target": target,
        "met": ratio >= target,
    }
