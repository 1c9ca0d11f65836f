"""How far behind the edge of clear space a surface really is, at one place."""

from itertools import product

import numpy as np

from interlock.arrays import Array
from interlock.world.world import CELL, SIZES, Space, World

_STEPS = np.array([step for step in product((0.0, 1.0, -1.0), repeat=3) if any(step)])
DIRECTIONS = _STEPS / np.linalg.norm(_STEPS, axis=1, keepdims=True)
"""Towards the 26 neighbours of a cube."""
_PATCH = 1.8 * SIZES[1]
_THINNEST = 0.003


def standoff(world: World, place: Array) -> float:
    """Metres from the middle of the measured surface near `place` to clear space; 0 with none.

    `World.margin` is the worst case of the worst camera, and near ones do much better.
    """
    reach = world.margin + SIZES[1]
    cells = world.surface(place - reach, place + reach)
    if not len(cells):
        return 0.0
    nearest = cells[np.square(cells - place).sum(axis=1).argmin()]
    middle = cells[np.square(cells - nearest).sum(axis=1) < _PATCH**2].mean(axis=0)
    lengths = CELL * np.arange(1, reach / CELL)
    rays = middle + lengths[:, None, None] * DIRECTIONS
    clear = (world.state(rays.reshape(-1, 3)) == Space.CLEAR).reshape(len(lengths), -1).any(axis=1)
    return float(lengths[clear.argmax()] - CELL / 2) if clear.any() else world.margin


def height(world: World, place: Array) -> float:
    """Metres from the measured surface under `place` up to it; 0 if that is not in its margin."""
    aside, reach = SIZES[1], world.margin + SIZES[1]
    levels = world.surface(place - (aside, aside, reach), place + (aside, aside, CELL))[:, 2]
    if not len(levels):
        return 0.0
    rise = float(place[2] - levels[levels > levels.max() - _PATCH].mean())
    # Noise spreads readings into the layer above, but no camera's margin is thinner than this.
    return min(max(rise, _THINNEST), world.margin) if rise <= world.margin else 0.0
