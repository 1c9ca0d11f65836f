"""Settles each colour proposal: a movement, lighting, or something that cannot be verified."""

import math
from dataclasses import dataclass
from functools import cache, partial
from itertools import permutations, product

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
_MOST_FOLLOWED, _MOST_PARTNERS = 12, 4
_LARGEST = 0.15
"""The share of the picture beyond which a patch is not one thing, and is not followed."""
_REACH = 0.025
"""The share of the picture from which a change that crosses its border may be an arm."""
_SHARP, _CRISP = 0.2, 0.3
"""Any outline in focus is sharper than the first. Only the hardest shadows reach the second."""
_STEP = 0.025
"""A change with no greater kink than this has no outline."""

Call = tuple[Reason, str]
_UNCONFIRMED = Reason.UNVERIFIED, "the picture changed, but no movement confirms it"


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
    shake: float
    """Cells by which the camera moved, and so its correction may be out; inf if nothing shows."""


def settle(difference: Difference, context: Context) -> list[Finding]:
    proposals = [one for one in patches(difference.changed, _JOIN) if one.area >= LEAST_AREA]
    if not proposals:
        return []
    settler, grid = _Settler(difference, context), context.grid
    calls = {patch: call for patch in proposals if (call := settler.call(patch))}
    if context.shake < math.inf and all(reason is not Reason.MOVED for reason, _ in calls.values()):
        calls |= settler.far_move()
    return [Finding(*call, grid.name, grid.box(patch)) for patch, call in calls.items()]


class _Settler:
    def __init__(self, difference: Difference, context: Context) -> None:
        self._difference, self._context, self._grid = difference, context, context.grid
        movers = context.allowed | context.hidden
        self._beside, self._around = (
            grown(movers, 2 * _JOIN),
            grown(movers, max(movers.shape) // 12),
        )
        self._edges = cache(partial(flow.edges, difference))
        self._followed = 0
        self._stranded: list[Patch] = []
        """Changes that are no shadow, and no movement within themselves."""

    def call(self, patch: Patch) -> Call | None:
        """None for lighting, and for a movement within the tolerance."""
        difference, context = self._difference, self._context
        shade = patch.of(difference.tinted).sum() < LEAST_AREA
        sharpness, step = _outline(difference, patch)
        level = context.level is not None and patch.of(context.level).mean() > 0.5
        soft = sharpness < _SHARP and step < _STEP
        beside = patch.of(self._beside).mean()
        if shade and level and (soft or beside == 1):
            return None
        if context.level is None and _reaches_in(patch, self._grid):
            return Reason.OCCLUDED, "something reaches in from the picture's edge, as an arm does"
        moved = None
        if followed := self._followed < _MOST_FOLLOWED and self._one_thing(patch):
            self._followed += 1
            moved = self._movement(patch, patch)
            self._stranded += [] if moved or shade else [patch]
        whole = moved and moved.match >= flow.CLEAN
        blurred = sharpness < _CRISP
        cast = difference.relit or context.arm_moved or (blurred and beside > 0)
        if shade and level and cast and not (moved and (whole or not blurred)):
            return None
        if not followed:
            return _UNCONFIRMED
        if shade and soft and not moved and patch.of(self._around).all():
            return None
        if not moved or moved.length <= self._grid.tolerance:
            moved = moved or flow.slight(difference, patch)
            within = moved.length <= self._grid.tolerance
            return None if within and flow.explains(difference, patch, moved.step) else _UNCONFIRMED
        if shade and (difference.relit or beside > 0.3 or (blurred and (cast or not whole))):
            return Reason.UNVERIFIED, "a shadow or a grey thing moved"
        beyond = moved.length > self._grid.tolerance + context.shake
        return self._moved(moved) if beyond else _UNCONFIRMED

    def far_move(self) -> dict[Patch, Call]:
        """A thing that went far left one patch and made another, perhaps in an allowed region."""
        if not (ends := self._stranded[:_MOST_PARTNERS]):
            return {}
        inside = list(filter(self._one_thing, patches(self._context.allowed)))
        routes: list[tuple[Patch, ...]] = list(permutations(ends, 2))
        routes += [route for pair in product(ends[:2], inside[:2]) for route in permutations(pair)]
        for route in routes:
            moved = self._movement(*route)
            if moved and moved.match >= flow.CLEAN:
                return {patch: self._moved(moved) for patch in route if patch in ends}
        return {}

    def _movement(self, source: Patch, sink: Patch) -> flow.Movement | None:
        return flow.movement(self._difference, self._edges(source), self._edges(sink))

    def _one_thing(self, patch: Patch) -> bool:
        return patch.mask.size < _LARGEST * self._beside.size

    def _moved(self, moved: flow.Movement) -> Call:
        return Reason.MOVED, f"something moved {moved.length * self._grid.step:.0f} px"


def _outline(difference: Difference, patch: Patch) -> tuple[float, float]:
    """Of the change in brightness: the share that comes within one cell, and its greatest kink."""
    change = difference.after[patch.window][..., 0] - difference.before[patch.window][..., 0]
    slope = cv2.magnitude(*(cv2.Sobel(change, -1, x, 1 - x, scale=1 / 8) for x in (1, 0)))
    kink, values = np.abs(change - cv2.blur(change, (5, 5))), change[patch.mask]
    depth = max(np.abs(values).max(), 1e-6)
    return float(slope[patch.mask].max() / depth), float(kink[patch.mask].max())


def _reaches_in(patch: Patch, grid: Grid) -> bool:
    (rows, columns), (height, width) = patch.window, grid.shape
    crosses = 0 in (rows.start, columns.start) or rows.stop == height or columns.stop == width
    return crosses and patch.mask.size > _REACH * float(np.prod(grid.shape))
