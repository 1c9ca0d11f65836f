"""The shape of a grasped thing, taken from the world. Lengths are in the world's frame, z up."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree

from interlock.arrays import Array
from interlock.convex import CUBE
from interlock.kernel.backdrop import Backdrop, backdrop
from interlock.kernel.cloud import SIZE, TOUCHING, indices, joined
from interlock.kernel.standoff import DIRECTIONS
from interlock.kernel.support import REACH, Support, neighbour, standing, support_of
from interlock.world.world import CELL, Space, World

BREADTH = 0.2
"""Metres. What is wider than this in two directions, seen from above, is scenery."""
_SPLITS, _WALLS = 3, 5
_FLAT = 0.008
"""Square metres. A smaller flat may be a face of the thing itself."""
_SKIN = 3 * CELL
"""Metres before a backdrop's face that stay in the world, where a payload has lain against it."""


@dataclass(frozen=True, eq=False)
class Shape:
    pieces: tuple[Array, ...]
    """The vertices of convex pieces that cover it, down to its support."""
    place: tuple[Array, ...]
    """The same with their margin, but short of the support's: what to clear once it is held."""
    whole: "Shape | None" = None
    """What it is if its support or its backdrop is a part of it, as a kettle is of its handle."""
    witnesses: Array = field(default_factory=lambda: np.empty((0, 3)))
    """Clear points just over that part, which it would fill if it were lifted too."""


def grasped_shape(world: World, fingers: Array, closing: Array, movable: bool) -> Shape | None:
    """The thing between fingers with these vertices, `closing` apart; None if none was seen.

    If scenery there is `movable`, a thing that runs on into it is a handle, and has no pieces.
    """
    centre = fingers.mean(axis=0)
    seeds = world.surface(fingers.min(axis=0), fingers.max(axis=0))
    seeds = seeds[contains(fingers, seeds, SIZE / 2)]
    if not len(seeds):
        return None

    surface = world.surface(centre - REACH, centre + REACH)
    gap = float(np.linalg.norm(closing))
    behind = max(gap, 3 * SIZE)
    among = np.ones(len(surface), dtype=bool)
    support, own = stood, everything = standing(world, surface, seeds, among)
    scenery = fixed = _is_scenery(surface[own], centre)
    if scenery and movable:
        return Shape((), ())

    flats: list[Backdrop] = []
    while len(flats) < _WALLS and (flat := backdrop(world, surface[own], fingers, closing)):
        if not flat.spares(seeds).any():
            return None  # The fingertips only stand on it.
        if flat.area < _FLAT or not (scenery or flat.length > BREADTH):
            break
        flats.append(flat)
        among, seeds = among & flat.spares(surface), seeds[flat.spares(seeds)]
        support, own = standing(world, surface, seeds, among)
        scenery = _is_scenery(surface[own], centre)
    if support.beside > support.foot:
        among &= ~neighbour(surface, seeds, support.beside)
        support, own = standing(world, surface, seeds, among)
        scenery = _is_scenery(surface[own], centre)
    if scenery:
        own &= np.linalg.norm(surface[:, :2] - centre[:2], axis=1) < gap + 2 * SIZE
        own &= np.abs(surface[:, 2] - centre[2]) < BREADTH
    shape = _covered(world, surface, own, support, behind)
    for flat in flats:
        shape = Shape(
            tuple(corners(flat.met(piece, 0.0)) for piece in shape.pieces),
            tuple(corners(flat.met(piece, _SKIN)) for piece in shape.place),
        )
    if fixed or scenery:
        return shape
    if (everything & ~own).any():
        whole = _covered(world, surface, everything, stood, behind)
        return replace(shape, whole=whole, witnesses=_over(world, surface[everything & ~own]))
    return _with_support(world, surface, seeds, shape, support, centre, behind)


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


def _with_support(
    world: World,
    surface: Array,
    seeds: Array,
    shape: Shape,
    support: Support,
    centre: Array,
    behind: float,
) -> Shape:
    """The shape, with what it would be if its support is small enough to come too."""
    under = support.height - 2 * SIZE
    top = surface[joined(surface, seeds, under)]
    if not len(support.ring) or _runs_on(top, centre):
        return shape
    lower = support_of(world, surface, top, under)
    own = joined(surface, seeds, lower.foot)
    if _runs_on(surface[own], centre):
        return shape
    witnesses = np.column_stack(
        (support.ring, np.full(len(support.ring), support.floor + SIZE / 2))
    )
    witnesses = witnesses[world.state(witnesses) == Space.CLEAR]
    return replace(shape, whole=_covered(world, surface, own, lower, behind), witnesses=witnesses)


def _over(world: World, cells: Array) -> Array:
    """The lowest clear point within a few cells over each, if it has one."""
    columns = cells[:, None] + np.outer(np.arange(1, 5), (0, 0, SIZE))
    clear = world.state(columns.reshape(-1, 3)).reshape(-1, 4) == Space.CLEAR
    return np.unique(columns[clear & (clear.cumsum(axis=1) == 1)].round(9), axis=0)


def _covered(
    world: World, surface: Array, own: NDArray[np.bool_], support: Support, behind: float
) -> Shape:
    others = surface[~own & (surface[:, 2] > support.foot)]
    solid, margin = _filled(world, surface[own], others, behind)
    pieces = _split(solid, _SPLITS)
    places = [np.vstack((solid, margin))]
    if len(pieces) > 1:
        apart = [KDTree(piece).query(margin, distance_upper_bound=4 * SIZE)[0] for piece in pieces]
        places = [
            np.vstack((p, margin[np.argmin(apart, axis=0) == i])) for i, p in enumerate(pieces)
        ]
    return Shape(
        tuple(_stood(piece, SIZE, support.foot, support.height) for piece in pieces),
        tuple(_stood(place, SIZE + CELL / 2, support.foot, support.floor) for place in places),
    )


def _runs_on(points: Array, centre: Array) -> bool:
    return bool(np.abs(points - centre).max() > REACH - 2 * SIZE)


def _is_scenery(points: Array, centre: Array) -> bool:
    return _runs_on(points, centre) or _breadth(points) > BREADTH


def _breadth(points: Array) -> float:
    flat = points[:, :2] - points[:, :2].mean(axis=0)
    _, axes = np.linalg.eigh(flat.T @ flat)
    return float(np.ptp(flat @ axes[:, 0]))


def _filled(world: World, own: Array, others: Array, behind: float) -> tuple[Array, Array]:
    """The cells that a thing may fill, and those of its margin.

    It may fill its own surface, and any space under that or within `behind` metres of it that no
    camera has seen empty: its inside, and its hidden side.
    """
    room = (np.ceil(behind / SIZE) + 2) * SIZE
    lower, upper = own.min(axis=0) - (room, room, 0), own.max(axis=0) + room
    counts = np.round((upper - lower) / SIZE).astype(int) + 1
    points = lower + SIZE * np.moveaxis(np.indices(counts), 0, -1)
    solid = (world.state(points.reshape(-1, 3)) != Space.CLEAR).reshape(counts)

    def distance(to: Array) -> Array:
        empty = np.ones_like(solid)
        empty[indices(to[((to > lower - CELL) & (to < upper + CELL)).all(axis=1)], lower)] = False
        return np.asarray(np.inf if empty.all() else ndimage.distance_transform_edt(empty, SIZE))

    mine = distance(own)
    under = np.logical_or.accumulate((mine == 0)[..., ::-1], axis=2)[..., ::-1]
    foreign = distance(others)
    solid &= ((mine <= behind) | under) & (mine < foreign)
    # A speck of margin left behind would be in the payload's way, and hidden by it.
    specks = distance(world.boxes(lower, upper, SIZE)) == 0
    skin = mine < 1.9 * SIZE
    # Threads and films of unseen space are the shadows of holes in the images.
    hidden = ndimage.binary_opening(solid, TOUCHING)
    labels, _ = ndimage.label(hidden | (mine == 0))
    hidden &= np.isin(labels, labels[mine == 0]) & ~skin
    filled = hidden | (mine == 0)
    margin = specks & ndimage.binary_dilation(filled, TOUCHING, iterations=2)
    inside = ndimage.binary_erosion(filled)  # No hull needs it.
    return points[filled & ~inside], points[margin & ~filled & (mine < foreign)]


def _split(points: Array, splits: int) -> list[Array]:
    """Cut a concave cloud in two, again and again, while that makes its hulls much smaller."""
    if not splits or len(points) < 64:
        return [points]
    _, axes = np.linalg.eigh(np.cov(points.T))
    axes[:, 0] = 0, 0, 1  # Things stand upright, and are seldom concave across their thinnest way.
    cuts = [
        (points[along <= at + SIZE / 2], points[along >= at - SIZE / 2])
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
    return float(ConvexHull(_cubes(outermost, SIZE)).volume)


def _cubes(points: Array, size: float) -> Array:
    return np.asarray(points[:, None] + size / 2 * CUBE).reshape(-1, 3)


def _stood(points: Array, size: float, foot: float, height: float) -> Array:
    """The hull of cubes about the points, carried down to a height if they reach the `foot`."""
    cubes = _cubes(corners(points), size)
    if points[:, 2].min() < foot + SIZE:
        feet = cubes[cubes[:, 2] < points[:, 2].min()]
        cubes = np.vstack((cubes, np.column_stack((feet[:, :2], np.full(len(feet), height)))))
    cubes[:, 2] = np.maximum(cubes[:, 2], height)
    return np.asarray(cubes[ConvexHull(cubes.round(9)).vertices])


def corners(points: Array) -> Array:
    """Enough of the points to have the same hull, even if they are flat."""
    return points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 64 else points
