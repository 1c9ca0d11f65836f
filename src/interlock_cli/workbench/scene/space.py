"""Occupied and unseen space, as meshes."""

from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.world.world import SIZES, Space, World
from interlock_cli.workbench.scene.shapes import Grid, grid, joined, skin
from interlock_cli.workbench.scene.stage import Mesh

FINE, COARSE, BLOCK = SIZES[1:4]
NEAR = 0.32
"""Metres around the focus within which surfaces are fine, and unseen space is drawn."""
PATCH = 8
"""Fine cubes from the place of a stop to the edge of what is drawn as in the way."""
FAR = 1.6
"""The most metres around the robot within which surfaces are drawn."""


@dataclass(frozen=True, eq=False)
class Spaces:
    occupied: Mesh
    unseen: Mesh


def spaces(world: World, focus: Array, fine: bool, all_unseen: bool = False) -> Spaces:
    """Unseen space is most of any world, so only its edge towards clear space is drawn."""
    middle = np.mean(world.bounds, axis=0)
    half = min(FAR, float(world.bounds[1][0] - middle[0]))
    whole, near = _box(middle, half), _box(focus, NEAR)
    centres = world.boxes(*whole, COARSE, Space.OCCUPIED)
    inside = ((near[0] < centres) & (centres < near[1])).all(axis=1)
    occupied = _cubes(centres[~inside] if fine else centres, COARSE)
    if fine:
        occupied = joined(occupied, _cubes(world.surface(*near), FINE))
    size, box = (BLOCK, whole) if all_unseen else (COARSE, near)
    shape = np.rint((box[1] - box[0]) / size).astype(int)
    closed = grid(world.boxes(*box, size), box[0], shape, size)
    # Every surface is wrapped in its sensing margin, which would hide it.
    wrapped = _grown(grid(centres, box[0], shape, size), round(world.margin / size + 0.3))
    return Spaces(occupied, skin(closed & ~wrapped, box[0], size, facing=~closed))


def in_the_way(world: World, place: Array) -> Mesh:
    """All that is not clear just around a place, margins included, which is what was refused."""
    lower = (np.floor(place / FINE) - PATCH) * FINE
    centres = world.boxes(lower, lower + (2 * PATCH + 1) * FINE, FINE)
    return _cubes(centres[np.linalg.norm(centres - place, axis=1) < PATCH * FINE], FINE)


def _box(middle: Array, half: float) -> tuple[Array, Array]:
    """On the lattice of the largest cubes."""
    return np.rint((middle - half) / BLOCK) * BLOCK, np.rint((middle + half) / BLOCK) * BLOCK


def _cubes(centres: Array, size: float) -> Mesh:
    corners = centres if len(centres) else np.zeros((1, 3))
    lower = corners.min(axis=0) - size / 2
    shape = np.rint(np.ptp(corners, axis=0) / size).astype(int) + 1
    return skin(grid(centres, lower, shape, size), lower, size)


def _grown(cubes: Grid, steps: int) -> Grid:
    for axis in (0, 1, 2) * steps:
        along = cubes.swapaxes(0, axis)
        along[1:] |= along[:-1].copy()
        along[:-1] |= along[1:].copy()
    return cubes
