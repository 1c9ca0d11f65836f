"""Whether anything that touches is ever called clear."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from benchmarks.geometry import cases
from benchmarks.geometry.cases import Cell
from benchmarks.geometry.cells import Kind, Solid, tilt
from benchmarks.geometry.depth import Stage, pixels
from benchmarks.geometry.rig import Plan, Rig, Row, sensor
from benchmarks.geometry.ruler import Ruler

import interlock
from interlock.arrays import Array
from interlock.robot.transforms import apply, shift, turn

POSITION_ERROR, ANGLE_ERROR = 0.003, np.radians(0.3)
STANDING_FRAMES = 30
CLEARING_FRAMES = 5

Trials = Iterator[tuple[str, bool]]
"""The kind of each trial, and whether Interlock got it wrong."""


def missed_contacts(plan: Plan) -> Iterator[Row]:
    """Missed contacts"""
    for name in plan.arms:
        tallies: dict[tuple[str, bool], list[bool]] = defaultdict(list)
        for seed in plan.seeds:
            cell = cases.make_cell(name, seed)
            for noisy in (False, True):
                for trial in TRIALS:
                    for kind, wrong in trial(cell, noisy, plan.poses):
                        tallies[kind, noisy].append(wrong)
        for kind in dict.fromkeys(kind for kind, _ in tallies):
            row: Row = {"arm": name, "case": kind}
            for noisy in (False, True):
                row[f"{sensor(noisy)}_trials"] = len(tallies[kind, noisy])
                row[f"{sensor(noisy)}_wrong"] = sum(tallies[kind, noisy])
            yield row | {"met": not any(tallies[kind, False] + tallies[kind, True])}


def still_scene(cell: Cell, noisy: bool, count: int) -> Trials:
    rig, key = Rig(cell, noisy).see(cell.frames), (cell.arm_name, cell.seed)
    for kind, trials in (
        ("up to 2 mm deep", cases.touching_poses(*key, count)),
        ("12 mm rods", cases.touching_poses(*key, count, "rod")),
        ("between rows", cases.touching_paths(*key, count // 2, False)),
        ("grazes", cases.touching_paths(*key, count // 2, True)),
    ):
        yield from ((kind, rig.passes(rows)) for rows in trials)
    rig.kernel.attach("rod", link=cell.arm.spec.hand, vertices=cases.PAYLOAD.vertices)
    yield from (("payload", rig.passes(q)) for q in cases.touching_poses(*key, count, "payload"))


def one_camera(cell: Cell, noisy: bool, count: int) -> Trials:
    rig = Rig(cell, noisy).see(cell.frames[:: len(cell.cameras)])
    yield from (("one camera", rig.passes(q)) for q in _touching(cell, count))


def miscalibrated(cell: Cell, noisy: bool, count: int) -> Trials:
    """Each camera is out by the whole of its declared error."""
    rng = np.random.default_rng(cell.seed)
    errors = []
    for _ in cell.cameras:
        offset, axis = (v / np.linalg.norm(v) for v in rng.standard_normal((2, 3)))
        errors.append(shift(POSITION_ERROR * offset) @ turn(axis, ANGLE_ERROR))
    rig = Rig(cell, noisy, POSITION_ERROR, ANGLE_ERROR).see(
        replace(frame, pose=frame.pose @ errors[index % len(errors)])
        for index, frame in enumerate(cell.frames)
    )
    yield from (("camera out by 3 mm and 0.3°", rig.passes(q)) for q in _touching(cell, count))


def standing_close(cell: Cell, noisy: bool, count: int) -> Trials:
    rig = Rig(cell, noisy).see(cell.frames)
    for near, touching in cases.approaches(cell.arm_name, cell.seed, max(1, count // 12)):
        stage = Stage(cell.solids, cell.arm, near)
        frames = [stage.frame(camera) for camera in cell.cameras]
        rig.see(frames[index % len(frames)] for index in range(STANDING_FRAMES))
        yield f"after {STANDING_FRAMES} frames at 4 mm", rig.passes(touching)


def changing_scene(cell: Cell, noisy: bool, count: int) -> Trials:
    """A block appears, 1 mm into a pose that was clear. Then a board hides it. Then both go."""
    rig, rng = Rig(cell, noisy).see(cell.frames), np.random.default_rng(cell.seed)
    empty, left = cell.frames[0], max(1, count // 12)
    for q in cases.clear_poses(cell.arm_name, cell.seed, 0.02, 0.05, count):
        block = _block_against(cell, q, rng)
        board = _board_before(block, empty.pose)
        if not rig.passes(q) or not _in_plain_view(cell, [block, board]):
            continue
        for kind, new in (("a new obstacle, first frame", block), ("behind a new obstacle", board)):
            rig.see([Stage([*cell.solids, new], cell.arm, empty.q).frame(empty.pose)])
            yield kind, rig.passes(q)
            rig.see([empty] * CLEARING_FRAMES)
            # Space that this camera cannot see again is rightly left unseen, so ask at the solid.
            left_behind = rig.world.state(new.pose[None, :3, 3])[0] != interlock.Space.CLEAR
            yield f"removed, clear within {CLEARING_FRAMES} frames", bool(left_behind)
            rig.see(cell.frames)
        if not (left := left - 1):
            break


def _touching(cell: Cell, count: int) -> Array:
    key = (cell.arm_name, cell.seed, count)
    return np.vstack([*cases.touching_poses(*key), *cases.touching_poses(*key, "rod")])


def _block_against(cell: Cell, q: Array, rng: np.random.Generator) -> Solid:
    piece = cell.arm.moving[-1]
    tip = apply(cell.arm.place(q)[piece.joint], piece.centre[None])[0]
    away, lean = rng.standard_normal(3), tilt(rng, 1.0)
    inside, outside = 0.0, 0.3
    for _ in range(16):
        middle = (inside + outside) / 2
        place = shift(tip + middle * away / np.linalg.norm(away)) @ lean
        block = Solid(Kind.CLUTTER, np.full(3, 0.03), place)
        deep = Ruler(cell.arm, [block])(q) < -0.001
        inside, outside = (middle, outside) if deep else (inside, middle)
    return block


def _board_before(block: Solid, camera: Array) -> Solid:
    """Square to the camera, 150 mm nearer than the block, and wide enough to hide it."""
    toward = camera[:3, 3] - block.pose[:3, 3]
    pose = camera.copy()
    pose[:3, 3] = block.pose[:3, 3] + 0.15 * toward / np.linalg.norm(toward)
    return Solid(Kind.CLUTTER, np.array([0.08, 0.08, 0.01]), pose)


def _in_plain_view(cell: Cell, solids: list[Solid]) -> bool:
    """Whether the first frame sees 30 mm past each solid, and the parked arm is well clear."""
    frame = cell.frames[0]
    points = np.vstack([solid.mesh.subdivide().subdivide().vertices for solid in solids])
    index, depth = pixels(frame.pose, points)
    visible = (index >= 0).all() and (depth < frame.depth.ravel()[index] - 0.03).all()
    return bool(visible and Ruler(cell.arm, solids, cell.arm.pieces)(frame.q) > 0.02)


TRIALS: tuple[Callable[[Cell, bool, int], Trials], ...] = (
    still_scene,
    one_camera,
    miscalibrated,
    standing_close,
    changing_scene,
)
