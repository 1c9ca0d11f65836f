"""The shape of a grasped thing, taken from the world. Lengths are in the world's frame, z up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree

from interlock.arrays import Array
from interlock.convex import CUBE
from interlock.world.world import CELL, SIZES, Space, World

REACH = 0.4
"""Metres from the fingers that a payload may extend. What goes on further is scenery."""
BREADTH = 0.2
"""Metres. What is wider than this in two directions, seen from above, is scenery."""
_SURFACE = SIZES[1]
_GRID = 2 * CELL
_RING = (0.012, 0.03)
"""Metres from a thing's outline between which its support is looked for."""
_SPLITS = 3
_TOUCHING = np.ones((3, 3, 3), dtype=bool)


@dataclass(frozen=True, eq=False)
class Shape:
    pieces: tuple[Array, ...]
    """The vertices of convex pieces that cover it, down to its support."""
    place: tuple[Array, ...]
    """The same, stopping short of the support's own margin: what to clear once it is held."""
    attached: bool
    """It runs on into scenery, and only the part near the fingers is covered."""


def grasped_shape(world: World, fingers: Array, gap: float) -> Shape | None:
    """The thing between fingers with these vertices, `gap` metres apart; None if none was seen."""
    centre = fingers.mean(axis=0)
    surface = world.surface(centre - REACH, centre + REACH)
    planes = ConvexHull(fingers).equations
    near = np.flatnonzero(
        np.abs(surface - centre).max(axis=1, initial=0) < np.ptp(fingers, axis=0).max()
    )
    seeds = near[(surface[near] @ planes[:, :3].T + planes[:, 3]).max(axis=1) < _SURFACE / 2]
    if not len(seeds):
        return None

    grip = float(np.quantile(surface[seeds, 2], 0.6))
    top = _connected(surface, seeds, grip)
    support, floor = _support(world, surface, surface[top], grip)
    own = _connected(surface, seeds, min(floor + _SURFACE / 2, grip))
    attached = _is_scenery(surface[own], centre)
    if attached:
        own &= np.linalg.norm(surface[:, :2] - centre[:2], axis=1) < gap + 2 * _SURFACE
        own &= np.abs(surface[:, 2] - centre[2]) < BREADTH
    others = surface[~own & (surface[:, 2] > floor + _SURFACE)]
    solid = _solid(world, surface[own], others, floor, max(gap, world.margin + _SURFACE))
    pieces = _split(solid, _SPLITS)
    return Shape(
        tuple(_hull(_stood(piece, floor, support), _GRID) for piece in pieces),
        tuple(_hull(piece, 2 * _GRID, floor) for piece in pieces),
        attached,
    )


def _connected(surface: Array, seeds: NDArray[np.intp], above: float) -> NDArray[np.bool_]:
    """Which surface cells at or above a height are joined to the seeds."""
    high = surface[:, 2] >= above - 1e-9
    cells = np.round((surface[high] - surface[high].min(axis=0)) / _SURFACE).astype(int).T
    grid = np.zeros(cells.max(axis=1) + 1, dtype=bool)
    grid[tuple(cells)] = True
    labels = np.zeros(len(surface), dtype=int)
    labels[high] = ndimage.label(grid, _TOUCHING)[0][tuple(cells)]
    return high & np.isin(labels, labels[seeds])


def _support(world: World, surface: Array, top: Array, grip: float) -> tuple[float, float]:
    """The height of what a thing stands on, and of the top of that surface's margin."""
    lower, upper = top.min(axis=0) - _RING[1], top.max(axis=0) + _RING[1]
    around = surface[((surface > lower) & (surface < upper))[:, :2].all(axis=1)]
    around = around[around[:, 2] < grip]
    apart, _ = KDTree(top[:, :2]).query(around[:, :2], distance_upper_bound=_RING[1])
    ring = around[(apart > _RING[0]) & (apart < _RING[1])]
    heights, counts = np.unique(ring[:, 2].round(6), return_counts=True)
    # A support fills much of the ring at one height, and a wall only a line of it at each.
    outline = 2 * np.ptp(top[:, :2], axis=0).sum() + np.pi * sum(_RING)
    broad = heights[counts > 0.25 * outline * (_RING[1] - _RING[0]) / _SURFACE**2]
    if not len(broad):
        return grip - REACH, grip - REACH
    ring = ring[np.abs(ring[:, 2] - broad[-1] + _SURFACE / 2) < 2 * _SURFACE]
    support = float(ring[:, 2].mean())
    steps = support + CELL * np.arange(int(world.margin / CELL) + 1)
    columns = np.column_stack((ring[:, :2].repeat(len(steps), axis=0), np.tile(steps, len(ring))))
    filled = (world.state(columns) != Space.CLEAR).reshape(len(ring), -1).sum(axis=1)
    return support, support + CELL * max(float(np.median(filled)), 2.0)


def _is_scenery(points: Array, centre: Array) -> bool:
    flat = points[:, :2] - points[:, :2].mean(axis=0)
    _, axes = np.linalg.eigh(flat.T @ flat)
    narrow = np.ptp(flat @ axes[:, 0])
    return bool(narrow > BREADTH or np.abs(points - centre).max() > REACH - 2 * _SURFACE)


def _solid(world: World, own: Array, others: Array, floor: float, behind: float) -> Array:
    """Points of space that is not clear, up to `behind` metres from the thing's own surface.

    That takes in its margin, its inside, and the side that no camera has seen.
    """
    lower, upper = own.min(axis=0) - behind, own.max(axis=0) + behind
    lower[2] = max(lower[2], floor)
    axes = [np.arange(low + _GRID / 2, high, _GRID) for low, high in zip(lower, upper, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    solid = (world.state(points.reshape(-1, 3)) != Space.CLEAR).reshape(points.shape[:3])
    # Threads and films of unseen space are the shadows of holes in the images.
    solid = ndimage.binary_opening(solid, _TOUCHING, border_value=1)

    def distance(to: Array) -> Array:
        cells = np.floor((to - lower) / _GRID).astype(int)
        empty = np.ones_like(solid)
        empty[tuple(cells[((cells >= 0) & (cells < solid.shape)).all(axis=1)].T)] = False
        return np.asarray(
            ndimage.distance_transform_edt(empty, _GRID) if not empty.all() else np.inf
        )

    mine = distance(own)
    labels, _ = ndimage.label(solid & (mine <= behind) & (mine <= distance(others)))
    kept = np.isin(labels, labels[mine == 0]) & (labels > 0)
    return np.vstack((points[kept], own))


def _split(points: Array, splits: int) -> list[Array]:
    """Halve a concave cloud until hulls fit its pieces."""
    whole = _volume(points)
    if not splits or whole < 1.5 * len(points) * _GRID**3:
        return [points]
    _, axes = np.linalg.eigh(np.cov(points.T))
    cuts = [
        (points[along <= at + _GRID], points[along >= at - _GRID])
        for along in (points @ axes[:, 1:]).T
        for at in np.quantile(along, (0.3, 0.5, 0.7))
    ]
    volumes = [_volume(first) + _volume(second) for first, second in cuts]
    if min(volumes) > 0.9 * whole:
        return [points]
    return [piece for half in cuts[int(np.argmin(volumes))] for piece in _split(half, splits - 1)]


def _volume(points: Array) -> float:
    return float(ConvexHull(_hull(points, _GRID)).volume)


def _stood(points: Array, floor: float, support: float) -> Array:
    """The points, carried on down through the support's margin if they reach it."""
    feet = points[points[:, 2] < floor + 2 * _SURFACE]
    if not len(feet) or feet[:, 2].min() > floor + _SURFACE:
        return points
    return np.vstack((points, np.column_stack((feet[:, :2], np.full(len(feet), support)))))


def _hull(points: Array, size: float, floor: float = -np.inf) -> Array:
    """The vertices of the hull of cubes about the points, cut off at a height."""
    if len(points) > 8:
        points = points[ConvexHull(points, qhull_options="QJ").vertices]
    cubes = (points[:, None] + size / 2 * CUBE).reshape(-1, 3)
    cubes[:, 2] = np.maximum(cubes[:, 2], floor)
    return np.asarray(cubes[ConvexHull(cubes).vertices])
