"""Cells, their frames, and poses and paths whose true clearance is known."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
import trimesh
from benchmarks.geometry.arms import Arm, Piece, load_arm
from benchmarks.geometry.cells import Kind, Solid, camera_poses, furniture
from benchmarks.geometry.depth import Frame, Stage
from benchmarks.geometry.ruler import Ruler, Sight
from benchmarks.geometry.store import stored

from interlock.arrays import Array
from interlock.robot.transforms import shift

START_CLEARANCE = 0.05
SURVEY_POSES = 4
SEEN_WITHIN = 0.02
"""A pose's surroundings reach this far from its hulls, or nearly to the nearest solid."""
PAYLOAD = trimesh.creation.box((0.012, 0.012, 0.3), shift((0, 0, 0.2)))
"""A 300 mm rod, in the hand's frame."""
MAX_TRIES = 30_000


@dataclass(frozen=True, eq=False)
class Cell:
    """Solids, and every camera's view of them with the arm in each of a few poses."""

    arm_name: str
    seed: int
    solids: list[Solid]
    cameras: list[Array]
    frames: list[Frame]
    """In order of the arm's pose, then of camera. The first pose has the start clearance."""

    @property
    def arm(self) -> Arm:
        return load_arm(self.arm_name)


@stored
def make_cell(name: str, seed: int) -> Cell:
    arm, rng = load_arm(name), np.random.default_rng(seed)
    cameras = camera_poses(rng, arm.spec.size, 2 + seed % 3)
    solids = [
        solid
        for solid in furniture(rng, arm.spec.size)
        if solid.kind is Kind.ROOM or Ruler(arm, [solid], arm.pieces)(arm.home) > START_CLEARANCE
    ]
    ruler = Ruler(arm, solids)
    draws = (arm.random(rng) for _ in range(MAX_TRIES))
    poses = [
        arm.home,
        *islice((q for q in draws if ruler(q) > 0.03 and arm.allows(q)), SURVEY_POSES - 1),
    ]
    stages = [Stage(solids, arm, q) for q in poses]
    frames = [stage.frame(camera) for stage in stages for camera in cameras]
    return Cell(name, seed, solids, cameras, frames)


@lru_cache(maxsize=1)
def _instruments(name: str, seed: int) -> tuple[Cell, Ruler, Sight]:
    cell = make_cell(name, seed)
    sight = Sight(cell.arm, cell.solids, cell.frames, START_CLEARANCE)
    return cell, Ruler(cell.arm, cell.solids), sight


def _rng(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, *purpose.encode()])


def _poses_at(
    ruler: Ruler, rng: np.random.Generator, low: float, high: float, start: Callable[[], Array]
) -> Iterator[tuple[Array, float]]:
    """Poses whose clearances are spread evenly between `low` and `high`, found by bisection."""
    arm = ruler.arm
    for _ in range(MAX_TRIES):
        target, free, near = rng.uniform(low, high), start(), arm.random(rng)
        if ruler(near) >= target or ruler(free) <= target:
            continue
        for _ in range(24):
            q = (free + near) / 2
            clearance = ruler(q)
            if abs(clearance - target) < 0.1 * (high - low) and low < clearance < high:
                if arm.allows(q):
                    yield q, clearance
                break
            free, near = (q, near) if clearance > target else (free, q)


def _starts(arm: Arm, rng: np.random.Generator) -> Callable[[], Array]:
    """Poses between home and anywhere, so that most are in the part of the cell that is in view."""
    return lambda: arm.home + rng.random() * (arm.random(rng) - arm.home)


@stored
def clear_poses(name: str, seed: int, low: float, high: float, count: int) -> Array:
    """Poses from `low` to `high` metres clear, whose surroundings the cameras saw."""
    cell, ruler, sight = _instruments(name, seed)
    rng = _rng(seed, f"clear {low}")
    poses = _poses_at(ruler, rng, low, high, _starts(cell.arm, rng))
    seen = (q for q, gap in poses if sight.saw_around(q, min(0.9 * gap, SEEN_WITHIN)))
    return np.array(list(islice(seen, count)))


@stored
def touching_poses(name: str, seed: int, count: int, target: str = "any") -> Array:
    """Poses at most 2 mm into a solid, by `any` link, only into a `rod`, or only by the `payload`.

    Every second one has the rest of the arm in seen space, where only the contact can stop it.
    """
    cell, ruler, sight = _instruments(name, seed)
    arm, rng = cell.arm, _rng(seed, f"touching {target}")
    joint, hand = arm.hand()
    rods = [solid for solid in cell.solids if solid.kind is Kind.ROD]
    others = [solid for solid in cell.solids if solid.kind is not Kind.ROD]
    touching, rest = ruler, None
    if target == "rod" and rods:
        touching, rest = Ruler(arm, rods), Ruler(arm, others)
    elif target == "payload":
        payload = Piece(joint, PAYLOAD.copy().apply_transform(hand))
        touching, rest = Ruler(arm, cell.solids, [payload]), ruler
    found: list[Array] = []
    for q, _ in _poses_at(touching, rng, -0.002, 0.0, _starts(arm, rng)):
        if (not rest or rest(q) > 0.01) and (len(found) % 2 or sight.saw_around(q, -0.003)):
            found.append(q)
            if len(found) == count:
                break
    return np.array(found)


@stored
def touching_paths(name: str, seed: int, count: int, graze: bool) -> Array:
    """(count, 2, joints): two rows 15 mm clear in seen space, and contact between them.

    A graze is aimed along the surface, at most 0.3 mm into it. The others pass through a rod.
    """
    cell, ruler, sight = _instruments(name, seed)
    arm, rng = cell.arm, _rng(seed, f"paths {graze}")
    rods = [solid for solid in cell.solids if solid.kind is Kind.ROD]
    touching = ruler if graze or not rods else Ruler(arm, rods)
    found: list[list[Array]] = []
    for q, depth in _poses_at(touching, rng, -0.0003 if graze else -0.006, 0.0, _starts(arm, rng)):
        slope = np.array([touching(q + step) - depth for step in 1e-4 * np.eye(len(q))])
        for _ in range(4):
            direction = rng.standard_normal(len(q)) * (arm.upper - arm.lower)
            if graze:
                direction -= slope * (slope @ direction) / (slope @ slope + 1e-30)
            direction /= np.abs(direction).max()
            ends = [_leave(ruler, q, sign * direction) for sign in (-1, 1)]
            rows = [end for end in ends if end is not None]
            if len(rows) == 2 and all(sight.saw_around(row, 0.01) for row in rows):
                found.append(rows)
                break
        if len(found) == count:
            break
    return np.array(found)


def _leave(ruler: Ruler, q: Array, direction: Array) -> Array | None:
    for distance in (0.1, 0.2, 0.35, 0.6):
        end = q + distance * direction
        if ruler(end) > 0.015:
            return end if ruler.arm.allows(end) else None
    return None


@stored
def clear_chunks(name: str, seed: int, count: int) -> Array:
    """(count, 50, joints): bowed paths in seen space that pass 15 to 50 mm from a solid.

    The joint that moves most moves 0.5 rad.
    """
    cell, ruler, sight = _instruments(name, seed)
    arm, rng = cell.arm, _rng(seed, "chunks")
    turning = arm.upper - arm.lower > 0.5
    along = np.linspace(-0.5, 0.5, 50)[:, None]
    found: list[Array] = []
    for q, gap in _poses_at(ruler, rng, 0.015, 0.05, _starts(arm, rng)):
        for _ in range(6 * sight.saw_around(q, min(0.9 * gap, SEEN_WITHIN))):
            direction, bow = rng.standard_normal((2, len(q))) * turning
            rows = along * direction + 0.3 * along**2 * bow
            rows = q + (rows - rows[rng.integers(50)]) * 0.5 / np.ptp(rows, axis=0).max()
            if all(
                ruler(row) > 0.015 and arm.allows(row) for row in [rows[0], *rows[::-1]]
            ) and all(sight.saw_around(row, 0.013) for row in rows[::7]):
                found.append(rows)
                break
        if len(found) == count:
            break
    return np.array(found)


@stored
def approaches(name: str, seed: int, count: int) -> Array:
    """(count, 2, joints): a pose 4 mm from a solid, and one close by that is 0.5 mm into it."""
    cell, ruler, sight = _instruments(name, seed)
    rng = _rng(seed, "approaches")
    found: list[list[Array]] = []
    for q, gap in _poses_at(ruler, rng, 0.0038, 0.0042, _starts(cell.arm, rng)):
        slope = np.array([ruler(q + step) - gap for step in 1e-4 * np.eye(len(q))]) / 1e-4
        slope *= cell.arm.upper - cell.arm.lower > 0.5
        touching = q - slope * (gap + 0.0005) / (slope @ slope + 1e-30)
        if -0.001 < ruler(touching) < 0 and cell.arm.allows(touching) and sight.saw_around(q, 0.0):
            found.append([q, touching])
            if len(found) == count:
                break
    return np.array(found)
