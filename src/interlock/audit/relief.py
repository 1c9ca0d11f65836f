"""Compares depth: what now stands where there was free space, or the reverse."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from interlock.audit.findings import Finding, Reason
from interlock.audit.frames import Image, Mask
from interlock.audit.grid import Grid
from interlock.audit.masks import Patch, bounds, grown, patches, spread
from interlock.audit.thresholds import Thresholds

SIGMAS = 4.0
RISE = 0.005
"""Metres. A wider tolerance applies only sideways, or a low thing could slide any distance."""
DOUBT = 0.7
"""A change of more than this share of the tolerance is too close to call."""
_LEAST_VERIFIED, _LEAST_DOUBTED = 6, 4
_MOST_PROBED = 1500
_ROUNDING = 0.0008
"""Metres. Readings in whole millimetres flicker by one, and their median shows no noise."""


@dataclass(frozen=True, eq=False)
class Relief:
    before: Image
    after: Image
    read: Mask
    """Both have a reading, and it is steady enough for the tolerance."""
    differs: Mask
    limit: Image
    """Metres that noise may account for."""
    excess: Image
    """Metres at 1 m that are left for the threshold, once noise is allowed for."""

    @property
    def nearer(self) -> Image:
        return cv2.min(self.before, self.after)

    @property
    def farther(self) -> Image:
        return cv2.max(self.before, self.after)


def measure(before: Image, after: Image, tolerance: float, thresholds: Thresholds) -> Relief:
    """`tolerance` is in metres."""
    nearer = cv2.min(before, after)
    squared, read = np.maximum(nearer * nearer, 0.25), nearer > 0
    gap = cv2.absdiff(before, after) / squared
    noise = SIGMAS * spread(gap[::3, ::3][read[::3, ::3]])
    limit = (noise + thresholds.depth) * squared + _ROUNDING
    differs = read & (gap * squared > limit)
    return Relief(
        before, after, differs | read & (limit < 2 * tolerance), differs, limit, gap - noise
    )


def edges_shifted(relief: Relief, excused: Mask) -> bool:
    """Whether most outlines differ, as when a camera slides along a table."""
    both = ~grown((relief.nearer == 0) | excused, 1)
    step = cv2.morphologyEx(relief.before, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    outline = both & (step > 0.01 + 4 * relief.limit)
    # Any outline flickers by one cell.
    wide = cv2.erode(relief.differs.view(np.uint8), np.ones((2, 2), np.uint8)).view(bool)
    shifted = outline & grown(wide, 2)
    if shifted.sum() < max(50, outline.sum() / 2):
        return False
    return bool(shifted[bounds(shifted)].size > shifted.size / 8)


def settle(relief: Relief, suspect: Mask, tolerance: float, grid: Grid) -> Iterator[Finding]:
    """A surface has changed if all within the tolerance of it is free in the other picture."""
    reach = np.array([tolerance, tolerance, min(tolerance, RISE)], np.float32)
    offsets = _ball(min(3, 1 + int(grid.tolerance / 2))) * reach
    nearer, sure, doubted = relief.nearer, grid.blank(), grid.blank()
    for other in (relief.before, relief.after):
        for patch in patches(suspect & (other > nearer), 1):
            if patch.area < _LEAST_DOUBTED:
                continue
            rows, columns = (one[:: 1 + patch.area // _MOST_PROBED] for one in patch.cells())
            points = grid.pose[:3, 3] + grid.rays(rows, columns) * nearer[rows, columns, None]
            noise = relief.limit[rows, columns, None] / 4
            reading, depth = grid.look(other, points[:, None] + DOUBT * offsets)
            # A hole beside a surface may be where it came from: that is doubt, and no proof.
            doubted[rows, columns] = ((reading > depth + noise) | (reading == 0)).all(axis=1)
            reading, depth = grid.look(other, points[:, None] + offsets)
            sure[rows, columns] = (reading > depth + noise).all(axis=1)
    if not doubted.any():
        return
    # Readings at the rim of a hole are often wrong by centimetres.
    sure &= ~grown(nearer == 0, 2)
    for patch in patches(suspect & grown(doubted, 2), 3):
        if patch.of(sure).sum() >= _LEAST_VERIFIED:
            reason, size = Reason.CHANGED, "more than"
        elif patch.of(doubted).sum() >= _LEAST_DOUBTED:
            reason, size = Reason.UNVERIFIED, "about"
        else:
            continue
        message = f"a surface moved by {size} the tolerance of {1000 * tolerance:g} mm"
        yield Finding(reason, message, grid.name, grid.box(patch), place(patch, nearer, grid))


def place(patch: Patch, depth: Image, grid: Grid) -> tuple[float, ...] | None:
    """The middle of a patch in the world, to the millimetre."""
    readings = patch.of(depth)
    if not readings.any():
        return None
    points = (grid.rays(*patch.cells()) * readings[:, None])[readings > 0]
    return tuple((grid.pose[:3, 3] + np.median(points, axis=0)).round(3).tolist())


def _ball(shells: int) -> Image:
    """Points through a unit ball."""
    ways = np.array([way for way in np.ndindex(3, 3, 3) if way != (1, 1, 1)], np.float32) - 1
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    return np.vstack([ways * (shell + 1) / shells for shell in range(shells)])
