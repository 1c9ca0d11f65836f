"""What a grasped thing stands on, and what only stands beside it. The world's z is up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, KDTree

from interlock.arrays import Array
from interlock.convex import CUBE
from interlock.kernel.cloud import SIZE, joined
from interlock.world.world import CELL, Space, World

REACH = 0.4
"""Metres from the fingers that a payload may extend. What goes on further is scenery."""
_RING = (0.012, 0.03)
"""Metres from a thing's outline between which its support is looked for."""


@dataclass(frozen=True, eq=False)
class Support:
    height: float
    floor: float
    """The top of its margin."""
    foot: float
    """The lowest that a thing can be told from the margin, which heaps up round it."""
    ring: Array
    """(n, 2) where it was found."""
    beside: float = -np.inf
    """The height of a broad surface on one side only: a neighbour's top."""


def standing(
    world: World, surface: Array, seeds: Array, among: NDArray[np.bool_]
) -> tuple[Support, NDArray[np.bool_]]:
    """What the seeds' thing stands on, and which of the cells `among` the surface are its own."""
    grip, cells = float(np.quantile(seeds[:, 2], 0.6, method="lower")), surface[among]
    support = support_of(world, surface, cells[joined(cells, seeds, grip)], grip)
    own = among.copy()
    own[among] = joined(cells, seeds, support.foot)
    return support, own


def support_of(world: World, surface: Array, top: Array, grip: float) -> Support:
    """What a thing stands on: the first broad surface round its `top`, below the height `grip`."""
    lower, upper = top.min(axis=0) - _RING[1], top.max(axis=0) + _RING[1]
    around = surface[((surface > lower) & (surface < upper))[:, :2].all(axis=1)]
    around = around[around[:, 2] < grip]
    apart, _ = KDTree(top[:, :2]).query(around[:, :2], distance_upper_bound=_RING[1])
    ring = around[(apart > _RING[0]) & (apart < _RING[1])]
    heights, counts = np.unique(ring[:, 2].round(6), return_counts=True)
    # A support fills much of the ring at one height, and a wall only a line of it at each.
    outline = np.pi * (np.ptp(top[:, :2], axis=0).mean() + sum(_RING))
    broad = heights[counts > 0.25 * outline * (_RING[1] - _RING[0]) / SIZE**2]
    beside = -np.inf
    while len(broad) and not _is_under(world, top[:, :2], broad[-1]):
        beside, broad = max(beside, broad[-1]), broad[:-1]
    known = _fixture_under(world, top.mean(axis=0)[:2], grip)
    if len(broad) and broad[-1] > known + SIZE:
        # Noise spreads a camera's readings over a few layers; a map's solid has only its top.
        solid = len(broad) > 3 and broad[-1] - broad[-4] < 3.5 * SIZE
        layers = 1 if solid else 3
        ring = ring[np.abs(ring[:, 2] - broad[-1]) < (layers - 0.5) * SIZE]
        support, least = float(ring[:, 2].mean()), broad[-1] + SIZE / 2
    elif known > grip - REACH:
        # The world holds no readings of a fixture.
        ring, support, least = np.where(CUBE > 0, upper, lower), known, known
    else:
        return Support(grip - REACH, grip - REACH, grip - REACH, np.empty((0, 2)), beside)
    steps = support + CELL * (np.arange(int(world.margin / CELL) + 1) + 0.5)
    columns = np.column_stack((ring[:, :2].repeat(len(steps), axis=0), np.tile(steps, len(ring))))
    filled = (world.state(columns) != Space.CLEAR).reshape(len(ring), -1).sum(axis=1)
    floor = max(support + CELL * float(np.median(filled)), least)
    return Support(support, floor, min(floor + 1.5 * SIZE, grip), ring[:, :2], beside)


def neighbour(surface: Array, seeds: Array, height: float) -> NDArray[np.bool_]:
    """Which cells are of a low thing with its top at this height, and not under the seeds' own."""
    over = min(height + 2.5 * SIZE, seeds[:, 2].max())
    outline = KDTree(surface[joined(surface, seeds, over), :2])
    low = surface[:, 2] < over
    own, _ = outline.query(surface[low, :2], distance_upper_bound=4 * SIZE)
    tops = surface[low][(own > 1.5 * SIZE) & (surface[low, 2] > height - 1.5 * SIZE), :2]
    low[low] = KDTree(tops).query(surface[low, :2], distance_upper_bound=2 * SIZE)[0] < own
    return low


def _is_under(world: World, outline: Array, height: float) -> bool:
    """Whether a surface at this height may bear a thing, and is not only a neighbour's top."""
    lower, upper = outline.min(axis=0) - _RING[1], outline.max(axis=0) + _RING[1]
    ring = np.mgrid[lower[0] : upper[0] : SIZE, lower[1] : upper[1] : SIZE].reshape(2, -1).T
    apart, _ = KDTree(outline).query(ring, distance_upper_bound=_RING[1])
    ring = ring[(apart > _RING[0]) & (apart < _RING[1])]
    ring = ring[world.state(np.column_stack((ring, np.full(len(ring), height)))) != Space.CLEAR]
    # With more than half of the way round seen empty, the thing would topple.
    angles = np.sort(np.arctan2(*(ring - (lower + upper) / 2).T))
    return bool(len(ring) and np.diff(angles, append=angles[0] + 2 * np.pi).max() < 1.05 * np.pi)


def _fixture_under(world: World, place: Array, height: float) -> float:
    """The highest top of a fixture that is below a point; -inf if there is none."""
    tops = [-np.inf]
    for fixture in world.fixtures:
        planes = ConvexHull(fixture.vertices, qhull_options="QJ").equations
        rest, up = planes[:, :2] @ place + planes[:, 3], planes[:, 2] > 1e-6
        top = float((-rest[up] / planes[up, 2]).min())
        if top < height and (rest + planes[:, 2] * top).max() < 1e-6:
            tops.append(top)
    return max(tops)
