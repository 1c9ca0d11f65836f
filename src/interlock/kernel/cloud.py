"""Clouds of the centres of the world's surface-sized cells."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from interlock.arrays import Array
from interlock.world.world import SIZES

SIZE = SIZES[1]
TOUCHING = np.ones((3, 3, 3), dtype=bool)
Indices = tuple[NDArray[np.intp], ...]


def indices(points: Array, lower: Array) -> Indices:
    """Where they are in a grid whose first cell is centred on `lower`."""
    return tuple(np.round((points - lower) / SIZE).astype(np.intp).T)


def clumps(points: Array) -> NDArray[np.intp]:
    """A label for each cell, which it shares with those that it is joined to."""
    grid, cells = _grid(points)
    return np.asarray(ndimage.label(grid, TOUCHING)[0][cells])


def joined(surface: Array, seeds: Array, height: float) -> NDArray[np.bool_]:
    """Which surface cells at or above a height are joined to the seeds."""
    high, seeds = surface[:, 2] > height - 1e-9, seeds[seeds[:, 2] > height - 1e-9]
    labels = clumps(np.vstack((seeds, surface[high])))
    high[high] = np.isin(labels[len(seeds) :], labels[: len(seeds)])
    return high


def bare(points: Array, steps: Array) -> NDArray[np.bool_]:
    """Which cells have no neighbour a step away. `steps` is (k, cells, 3), of -1, 0 and 1."""
    grid, cells = _grid(points)
    there = np.column_stack(cells) + 1 + steps.astype(np.intp)
    return np.asarray(~np.pad(grid, 1)[tuple(np.moveaxis(there, -1, 0))])


def _grid(points: Array) -> tuple[NDArray[np.bool_], Indices]:
    cells = indices(points, points.min(axis=0))
    grid = np.zeros([axis.max() + 1 for axis in cells], dtype=bool)
    grid[cells] = True
    return grid, cells
