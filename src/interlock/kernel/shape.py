"""The shape of a grasped thing, taken from the world. Lengths are in the world's frame, z up."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree

from interlock.arrays import Array
from interlock.convex import CUBE
from interlock.kernel.standoff import DIRECTIONS
from interlock.world.world import CELL, SIZES, Space, World

REACH = 0.4
"""Metres from the fingers that a payload may extend. What goes on further is scenery."""
BREADTH = 0.2
"""Metres. What is wider than this in two directions, seen from above, is scenery."""
_SIZE = SIZES[1]
"""Everything here is a cloud of the centres of the world's surface-sized cells."""
_RING = (0.012, 0.03)
"""Metres from a thing's outline between which its support is looked for."""
_SPLITS = 3
_TOUCHING = np.ones((3, 3, 3), dtype=bool)


@dataclass(frozen=True, eq=False)
class Shape:
    pieces: tuple[Array, ...]
    """The vertices of convex pieces that cover it, down to its support."""
    place: tuple[Array, ...]
    """The same with their margin, but short of the support's: what to clear once it is held."""
    attached: bool = False
    """It runs on into scenery, and only the part near the fingers is covered."""
    whole: "Shape | None" = None
    """What it is if its support is a part of it, as a kettle is of its handle."""
    witnesses: Array = field(default_factory=lambda: np.empty((0, 3)))
    """Clear points just over that support, which it would fill if it were lifted too."""


@dataclass(frozen=True, eq=False)
class _Support:
    height: float
    floor: float
    """The top of its margin."""
    foot: float
    """The lowest that a thing can be told from the margin, which heaps up round it."""
    ring: Array
    """(n, 2) where it was found."""


def grasped_shape(world: World, fingers: Array, gap: float) -> Shape | None:
    """The thing between fingers with these vertices, `gap` metres apart; None if none was seen."""
    centre = fingers.mean(axis=0)
    seeds = world.surface(fingers.min(axis=0), fingers.max(axis=0))
    seeds = seeds[contains(fingers, seeds, _SIZE / 2)]
    if not len(seeds):
        return None

    grip = float(np.quantile(seeds[:, 2], 0.6, method="lower"))
    surface = world.surface(centre - REACH, centre + REACH)
    behind = max(gap, 3 * _SIZE)
    support = _support(world, surface, surface[_joined(surface, seeds, grip)], grip)
    own = _joined(surface, seeds, support.foot)
    if _runs_on(surface[own], centre) or _breadth(surface[own]) > BREADTH:
        own &= np.linalg.norm(surface[:, :2] - centre[:2], axis=1) < gap + 2 * _SIZE
        own &= np.abs(surface[:, 2] - centre[2]) < BREADTH
        return replace(_covered(world, surface, own, support, behind), attached=True)
    shape = _covered(world, surface, own, support, behind)

    under = support.height - 2 * _SIZE
    top = surface[_joined(surface, seeds, under)]
    if not len(support.ring) or _runs_on(top, centre):
        return shape
    lower = _support(world, surface, top, under)
    own = _joined(surface, seeds, lower.foot)
    if _runs_on(surface[own], centre):
        return shape
    witnesses = np.column_stack(
        (support.ring, np.full(len(support.ring), support.floor + _SIZE / 2))
    )
    witnesses = witnesses[world.state(witnesses) == Space.CLEAR]
    return replace(shape, whole=_covered(world, surface, own, lower, behind), witnesses=witnesses)


def contains(vertices: Array, points: Array, slack: float = 0.0) -> NDArray[np.bool_]:
    """Which points are within about `slack` metres of a convex shape."""
    planes = ConvexHull(vertices).equations
    lower, upper = vertices.min(axis=0) - slack, vertices.max(axis=0) + slack
    inside = np.asarray(((lower < points) & (points < upper)).all(axis=1))
    # A few planes at a time: every point against every plane can take hundreds of megabytes.
    for some in np.array_split(planes, len(planes) // 16 + 1):
        inside[inside] = (points[inside] @ some[:, :3].T + some[:, 3]).max(axis=1) < slack
    return inside


def points_in(vertices: Array, step: float, within: Array | None = None) -> Array:
    """The points of a lattice that are in a convex shape, and in the (2, 3) box `within`."""
    lower, upper = vertices.min(axis=0), vertices.max(axis=0)
    if within is not None:
        lower, upper = np.maximum(lower, within[0]), np.minimum(upper, within[1])
    axes = map(partial(np.arange, step=step), lower, upper)
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    return points[contains(vertices, points)]


def clumps(points: Array) -> NDArray[np.intp]:
    """A label for each cell, which it shares with those that it is joined to."""
    cells = _cells(points, points.min(axis=0))
    grid = np.zeros([axis.max() + 1 for axis in cells], dtype=bool)
    grid[cells] = True
    return np.asarray(ndimage.label(grid, _TOUCHING)[0][cells])


def _covered(
    world: World, surface: Array, own: NDArray[np.bool_], support: _Support, behind: float
) -> Shape:
    others = surface[~own & (surface[:, 2] > support.foot)]
    solid, margin = _filled(world, surface[own], others, behind)
    pieces = _split(solid, _SPLITS)
    places = [np.vstack((solid, margin))]
    if len(pieces) > 1:
        apart = [KDTree(piece).query(margin, distance_upper_bound=4 * _SIZE)[0] for piece in pieces]
        places = [
            np.vstack((p, margin[np.argmin(apart, axis=0) == i])) for i, p in enumerate(pieces)
        ]
    return Shape(
        tuple(_stood(piece, _SIZE, support.foot, support.height) for piece in pieces),
        tuple(_stood(place, _SIZE + CELL / 2, support.foot, support.floor) for place in places),
    )


def _cells(points: Array, lower: Array) -> tuple[NDArray[np.intp], ...]:
    return tuple(np.round((points - lower) / _SIZE).astype(np.intp).T)


def _joined(surface: Array, seeds: Array, height: float) -> NDArray[np.bool_]:
    """Which surface cells at or above a height are joined to the seeds."""
    high, seeds = surface[:, 2] > height - 1e-9, seeds[seeds[:, 2] > height - 1e-9]
    labels = clumps(np.vstack((seeds, surface[high])))
    high[high] = np.isin(labels[len(seeds) :], labels[: len(seeds)])
    return high


def _support(world: World, surface: Array, top: Array, grip: float) -> _Support:
    """What a thing stands on: the first broad surface round its `top`, below the height `grip`."""
    lower, upper = top.min(axis=0) - _RING[1], top.max(axis=0) + _RING[1]
    around = surface[((surface > lower) & (surface < upper))[:, :2].all(axis=1)]
    around = around[around[:, 2] < grip]
    apart, _ = KDTree(top[:, :2]).query(around[:, :2], distance_upper_bound=_RING[1])
    ring = around[(apart > _RING[0]) & (apart < _RING[1])]
    heights, counts = np.unique(ring[:, 2].round(6), return_counts=True)
    # A support fills much of the ring at one height, and a wall only a line of it at each.
    outline = np.pi * (np.ptp(top[:, :2], axis=0).mean() + sum(_RING))
    broad = heights[counts > 0.25 * outline * (_RING[1] - _RING[0]) / _SIZE**2]
    known = _fixture_under(world, top.mean(axis=0)[:2], grip)
    if len(broad) and broad[-1] > known + _SIZE:
        # Noise spreads a camera's readings over a few layers; a map's solid has only its top.
        solid = len(broad) > 3 and broad[-1] - broad[-4] < 3.5 * _SIZE
        layers = 1 if solid else 3
        ring = ring[np.abs(ring[:, 2] - broad[-1]) < (layers - 0.5) * _SIZE]
        support, least = float(ring[:, 2].mean()), broad[-1] + _SIZE / 2
    elif known > grip - REACH:
        # The world holds no readings of a fixture.
        ring, support, least = np.where(CUBE > 0, upper, lower), known, known
    else:
        return _Support(grip - REACH, grip - REACH, grip - REACH, np.empty((0, 2)))
    steps = support + CELL * (np.arange(int(world.margin / CELL) + 1) + 0.5)
    columns = np.column_stack((ring[:, :2].repeat(len(steps), axis=0), np.tile(steps, len(ring))))
    filled = (world.state(columns) != Space.CLEAR).reshape(len(ring), -1).sum(axis=1)
    floor = max(support + CELL * float(np.median(filled)), least)
    return _Support(support, floor, min(floor + 1.5 * _SIZE, grip), ring[:, :2])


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


def _runs_on(points: Array, centre: Array) -> bool:
    return bool(np.abs(points - centre).max() > REACH - 2 * _SIZE)


def _breadth(points: Array) -> float:
    flat = points[:, :2] - points[:, :2].mean(axis=0)
    _, axes = np.linalg.eigh(flat.T @ flat)
    return float(np.ptp(flat @ axes[:, 0]))


def _filled(world: World, own: Array, others: Array, behind: float) -> tuple[Array, Array]:
    """The cells that a thing may fill, and those of its margin.

    It may fill its own surface, and any space under that or within `behind` metres of it that no
    camera has seen empty: its inside, and its hidden side.
    """
    room = (np.ceil(behind / _SIZE) + 2) * _SIZE
    lower, upper = own.min(axis=0) - (room, room, 0), own.max(axis=0) + room
    counts = np.round((upper - lower) / _SIZE).astype(int) + 1
    points = lower + _SIZE * np.moveaxis(np.indices(counts), 0, -1)
    solid = (world.state(points.reshape(-1, 3)) != Space.CLEAR).reshape(counts)

    def distance(to: Array) -> Array:
        empty = np.ones_like(solid)
        empty[_cells(to[((to > lower - CELL) & (to < upper + CELL)).all(axis=1)], lower)] = False
        return np.asarray(np.inf if empty.all() else ndimage.distance_transform_edt(empty, _SIZE))

    mine = distance(own)
    under = np.logical_or.accumulate((mine == 0)[..., ::-1], axis=2)[..., ::-1]
    foreign = distance(others)
    solid &= ((mine <= behind) | under) & (mine < foreign)
    # A speck of margin left behind would be in the payload's way, and hidden by it.
    specks = distance(world.boxes(lower, upper, _SIZE)) == 0
    skin = mine < 1.9 * _SIZE
    # Threads and films of unseen space are the shadows of holes in the images.
    hidden = ndimage.binary_opening(solid, _TOUCHING)
    labels, _ = ndimage.label(hidden | (mine == 0))
    hidden &= np.isin(labels, labels[mine == 0]) & ~skin
    filled = hidden | (mine == 0)
    margin = specks & ndimage.binary_dilation(filled, _TOUCHING, iterations=2)
    inside = ndimage.binary_erosion(filled)  # No hull needs it.
    return points[filled & ~inside], points[margin & ~filled & (mine < foreign)]


def _split(points: Array, splits: int) -> list[Array]:
    """Cut a concave cloud in two, again and again, while that makes its hulls much smaller."""
    if not splits or len(points) < 64:
        return [points]
    _, axes = np.linalg.eigh(np.cov(points.T))
    axes[:, 0] = 0, 0, 1  # Things stand upright, and are seldom concave across their thinnest way.
    cuts = [
        (points[along <= at + _SIZE / 2], points[along >= at - _SIZE / 2])
        for along in (points @ axes).T
        for at in np.linspace(along.min(), along.max(), 9)[1:-1]
    ]
    volumes = [_volume(first) + _volume(second) for first, second in cuts]
    if min(volumes) > 0.9 * _volume(points):
        return [points]
    return [piece for half in cuts[int(np.argmin(volumes))] for piece in _split(half, splits - 1)]


def _volume(points: Array) -> float:
    """Roughly that of the hull, from the points that reach furthest in a few directions."""
    outermost = points[np.unique((points @ DIRECTIONS.T).argmax(axis=0))]
    return float(ConvexHull(_cubes(outermost, _SIZE)).volume)


def _cubes(points: Array, size: float) -> Array:
    return np.asarray(points[:, None] + size / 2 * CUBE).reshape(-1, 3)


def _stood(points: Array, size: float, foot: float, height: float) -> Array:
    """The hull of cubes about the points, carried down to a height if they reach the `foot`."""
    cubes = _cubes(corners(points), size)
    if points[:, 2].min() < foot + _SIZE:
        feet = cubes[cubes[:, 2] < points[:, 2].min()]
        cubes = np.vstack((cubes, np.column_stack((feet[:, :2], np.full(len(feet), height)))))
    cubes[:, 2] = np.maximum(cubes[:, 2], height)
    return np.asarray(cubes[ConvexHull(cubes.round(9)).vertices])


def corners(points: Array) -> Array:
    """Enough of the points to have the same hull, even if they are flat."""
    return points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 64 else points
