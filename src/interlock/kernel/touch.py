"""Touching to a bounded depth.

A body is no deeper than `d` in anything if some shift of length `d` would leave it clear. Unlike
shrinking it, that holds for a thin finger and a thin obstacle.
"""

import numpy as np

from interlock.arrays import Array
from interlock.kernel.bodies import Body, Kind
from interlock.kernel.probe import Obstacle, Probe
from interlock.kernel.standoff import height, standoff

SHARE = 0.5
"""The share of the depth that is used. The rest is for error in where the surface is."""
_FOOT = 0.0025
"""Metres more that a payload may sink downwards. It must reach its support, its underside is
known only roughly, and the leash bounds what it really presses."""
_AROUND = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_RING = np.column_stack((np.cos(_AROUND), np.sin(_AROUND)))
_ACROSS = np.vstack(([0.0, 0.0], _RING, _RING[::2] / 2))
_TRIES = 4


class Toucher:
    """Follows bodies along their contacts, and remembers on which side of them each one is."""

    def __init__(self) -> None:
        self._sides: dict[str, Array] = {}

    def leave(self, name: str) -> None:
        self._sides.pop(name, None)

    def follow(
        self, body: Body, probe: Probe, first: int, last: int, depth: float
    ) -> Obstacle | None:
        """Check rows along which `body` may sink `depth` metres into surfaces."""
        # Shrinking takes up part of the depth, and lets the body into a gap that no shift clears.
        shrink = min(body.girth, SHARE * depth)
        margins = np.full_like(probe.margins, -np.inf)
        margins[:, body.parts] = -shrink
        probe = probe.but(margins=margins)
        shift = self._sides.get(body.name, np.zeros(3)) if first == 0 else np.zeros(3)
        found = probe.but(shift=shift).run(first, last)
        while found:
            row = int(found.row)
            world, spare = probe.kernel.world, SHARE * depth - shrink
            across = standoff(world, found.place)
            # A margin is lumpy. What lies beneath cannot slide away, so its lumps may be sunk into.
            down = max(across, height(world, found.place)) + _FOOT * (body.kind is Kind.PAYLOAD)
            shifts = _shifts(across + spare, down + spare)
            # A body cannot come out on the far side of what it is pressing on.
            near = shifts[shifts @ shift >= 0]
            start = probe.frees(row, near)
            options = probe.frees(min(row + 1, last), start) if len(start) else start
            if not len(options) and found.at_once:
                options = start
            best: Obstacle | None = found
            for option in _central(options)[:_TRIES]:
                attempt = probe.but(shift=option).run(row, last)
                if attempt is None or (best and _further(attempt, best)):
                    best, shift = attempt, option
                if best is None:
                    break
            if best is found:
                return found
            if row == 0:
                self._sides[body.name] = shift
            found = best
        return None


def _further(attempt: Obstacle, best: Obstacle) -> bool:
    return attempt.row > best.row + 0.01 or (best.at_once and not attempt.at_once)


def _shifts(across: float, down: float) -> Array:
    heights = (0.0, down, down / 2, -across)
    flat = np.tile(_ACROSS * across, (len(heights), 1))
    return np.column_stack((flat, np.repeat(heights, len(_ACROSS))))


def _central(shifts: Array) -> Array:
    """The shifts in order of how squarely they point out of the obstacle."""
    if not len(shifts):
        return shifts
    mean = shifts.mean(axis=0)
    aside = np.linalg.norm(np.cross(shifts, mean), axis=1)
    return np.asarray(shifts[np.argsort(aside / 2 - shifts @ mean, kind="stable")])
