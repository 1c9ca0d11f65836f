"""Settles each colour proposal: a movement, lighting, or something that cannot be verified."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from interlock.audit import flow
from interlock.audit.difference import Difference
from interlock.audit.findings import Finding, Reason
from interlock.audit.frames import Mask
from interlock.audit.grid import Grid
from interlock.audit.masks import Patch, grown, patches

LEAST_AREA = 4
"""Cells. A smaller proposal is noise."""
_JOIN = 3
_MOST_FOLLOWED, _MOST_PARTNERS = 8, 4
_LARGEST = 0.15
"""The share of the picture beyond which a patch is not one thing, and is not followed."""
_REACH = 0.025
"""The share of the picture from which a change that crosses its border may be an arm."""
_SHARP, _CRISP = 0.2, 0.28
"""Any outline in focus is sharper than the first. Only the hardest shadows reach the second."""
_CLEAN = 0.6
"""The correlation from which a grey shape has moved as a whole, as shadows seldom do."""


@dataclass(frozen=True, eq=False)
class Context:
    """What else is known about the two pictures."""

    grid: Grid
    allowed: Mask
    """Where things have leave to move, and so to move their shadows."""
    hidden: Mask
    level: Mask | None
    """Where depth shows that nothing rose, fell or left. None without depth."""
    arm_moved: bool
    anchored: bool
    """Whether something has shown that the camera stood still."""


def settle(difference: Difference, context: Context) -> Iterator[Finding]:
    proposals = [one for one in patches(difference.changed, _JOIN) if one.area >= LEAST_AREA]
    if not proposals:
        return
    grid, by_allowed = context.grid, grown(context.allowed | context.hidden, 2 * _JOIN)
    edges = cache(lambda patch: flow.edges(difference, patch))
    unsettled: list[Patch] = []
    doubts: list[Finding] = []
    followed = verified = 0
    for patch in proposals:
        shade = patch.of(difference.tinted).sum() < LEAST_AREA
        sharpness = _sharpness(difference, patch)
        beside = patch.of(by_allowed).any()
        cast = difference.relit or context.arm_moved or beside
        level = context.level is not None and patch.of(context.level).mean() > 0.5
        if shade and level and sharpness < _SHARP:
            continue
        message = "the picture changed, but no movement confirms it"
        if context.level is None and _reaches_in(patch, grid):
            message = "something reaches in from the picture's edge, as an arm does"
            doubts.append(Finding(Reason.OCCLUDED, message, grid.name, grid.box(patch)))
            continue
        moved = None
        if followed < _MOST_FOLLOWED and patch.mask.size < _LARGEST * by_allowed.size:
            followed += 1
            moved = flow.movement(difference, edges(patch), edges(patch))
            unsettled += [] if moved or shade else [patch]
        whole = moved and moved.match >= _CLEAN
        if shade and level and cast and not whole:
            continue
        if moved and moved.length <= grid.tolerance:
            if flow.explains(difference, patch, moved.step):
                continue
        elif moved and shade and (difference.relit or ((cast or not whole) and sharpness < _CRISP)):
            message = "a shadow or a grey thing moved"
        elif moved and context.anchored:
            verified += 1
            yield _moved(moved, patch, grid)
            continue
        doubts.append(Finding(Reason.UNVERIFIED, message, grid.name, grid.box(patch)))
    if context.anchored and unsettled and not verified:
        # A thing that went far left one patch and made another, perhaps in an allowed region.
        inside = [
            one for one in patches(context.allowed) if one.mask.size < _LARGEST * by_allowed.size
        ]
        nearby = unsettled[:_MOST_PARTNERS]
        routes = [(a, b) for a in nearby for b in nearby if a is not b]
        routes += [pair for a in nearby[:2] for b in inside[:2] for pair in ((a, b), (b, a))]
        for source, sink in routes:
            moved = flow.movement(difference, edges(source), edges(sink))
            if moved and moved.match >= _CLEAN:
                ends = [one for one in (source, sink) if one in nearby]
                yield from (_moved(moved, one, grid) for one in ends)
                doubts = [one for one in doubts if one.region not in map(grid.box, ends)]
                break
    yield from doubts


def _moved(moved: flow.Movement, patch: Patch, grid: Grid) -> Finding:
    message = f"something moved {moved.length * grid.step:.0f} px"
    return Finding(Reason.MOVED, message, grid.name, grid.box(patch))


def _sharpness(difference: Difference, patch: Patch) -> float:
    """The share of the change in brightness that comes within one cell."""
    change = difference.after[patch.window][..., 0] - difference.before[patch.window][..., 0]
    slope = cv2.magnitude(*(cv2.Sobel(change, -1, x, 1 - x, scale=1 / 8) for x in (1, 0)))
    return float(
        slope[patch.mask].max() / max(np.ptp(change[patch.mask]), np.abs(change[patch.mask]).max())
    )


def _reaches_in(patch: Patch, grid: Grid) -> bool:
    (rows, columns), (height, width) = patch.window, grid.shape
    crosses = 0 in (rows.start, columns.start) or rows.stop == height or columns.stop == width
    return crosses and patch.mask.size > _REACH * float(np.prod(grid.shape))
