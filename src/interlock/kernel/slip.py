"""Following a payload that turns or slides in fingers that stay as they were.

The bridge removes a payload's image where it thinks the payload is, so a part that has moved out
of that shape shows as a surface that hangs in the air beside it. Scenery never does: it stands on
something, or was there before.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from interlock.arrays import Array
from interlock.convex import CUBE
from interlock.kernel.shape import clumps, contains, corners, points_in
from interlock.robot.transforms import apply, shift, turn
from interlock.world.world import SIZES, World

_SIZE = SIZES[1]
_BESIDE = 4 * _SIZE
"""Metres from the old shape within which what sticks out of it begins."""
_ANGLES = np.radians(np.arange(2.5, 121, 2.5))
_SLIDES = _SIZE / 2 * np.arange(1, 25)
_LEAST = 6
"""Cells. Fewer may be noise."""


@dataclass(frozen=True, eq=False)
class Slip:
    move: Array
    """4×4, in the world's frame: from the old shape to the new."""
    image: tuple[Array, ...]
    """Convex volumes in which the payload has been taken for an obstacle."""


def find_slip(
    world: World, held: list[Array], pinch: Array, axis: Array, scenery: KDTree
) -> Slip | None:
    """How the pieces `held` have turned about a unit `axis` through `pinch`, or slid down.

    `scenery` holds the surface cells that are known not to be the payload.
    """
    vertices = np.vstack(held)
    near = _new(world, vertices.min(axis=0) - _BESIDE, vertices.max(axis=0) + _BESIDE, scenery)
    if len(near) < _LEAST or _within(held, near, _BESIDE).sum() < _LEAST:
        return None
    reach = np.linalg.norm(vertices - pinch, axis=1).max() + _SLIDES[-1] + _BESIDE
    cells = _new(world, pinch - reach, pinch + reach, scenery)
    labels = clumps(cells)
    # Nothing is explained that could not fit in the payload, which spares testing a whole table.
    span = np.linalg.norm(np.ptp(vertices, axis=0)) + _BESIDE
    groups = [cells[labels == label] for label in np.unique(labels)]
    groups = [group for group in groups if np.linalg.norm(np.ptp(group, axis=0)) < span]
    hanging = [
        group
        for group in groups
        if scenery.query(group, distance_upper_bound=3 * _SIZE)[0].min() == np.inf
        and _within(held, group, _BESIDE).any()
    ]
    if sum(map(len, hanging)) < _LEAST:
        return None
    for moves in _ways(pinch, axis):
        fitting = np.flatnonzero(_fits(held, moves, np.vstack(hanging)))
        if not len(fitting) or fitting[0] == 0:
            continue
        # The first to fit does so only by the slack.
        move = moves[fitting[:2][-1]]
        image = [_padded(group) for group in groups if _fits(held, move[None], group)[0]]
        others = world.surface(pinch - reach, pinch + reach)
        others = others[~_within(image, others, 0.0)]
        insides = [_inside(apply(move, piece), others) for piece in held]
        return Slip(move, (*image, *(part for part in insides if len(part))))
    return None


def _new(world: World, lower: Array, upper: Array, scenery: KDTree) -> Array:
    cells = world.surface(lower, upper)
    return np.asarray(cells[scenery.query(cells, distance_upper_bound=1.8 * _SIZE)[0] == np.inf])


def _ways(pinch: Array, axis: Array) -> list[Array]:
    """Each way that it can slip, as (n, 4, 4) moves that begin with none."""
    ways = [
        [shift(pinch) @ turn(axis, angle) @ shift(-pinch) for angle in sign * _ANGLES]
        for sign in (1, -1)
    ]
    down = axis * axis[2] - (0, 0, 1)
    ways.append([shift(length * down) for length in _SLIDES])
    return [np.array([np.eye(4), *moves]) for moves in ways]


def _fits(held: list[Array], moves: Array, cells: Array) -> Array:
    """Which of the moves would bring the payload to where all the cells are."""
    back = np.vstack([apply(move, cells) for move in np.linalg.inv(moves)])
    return np.asarray(_within(held, back, _SIZE).reshape(len(moves), -1).all(axis=1))


def _within(held: list[Array], points: Array, slack: float) -> Array:
    return np.asarray(np.any([contains(piece, points, slack) for piece in held], axis=0))


def _padded(cells: Array, by: float = _SIZE) -> Array:
    return np.asarray(corners(cells)[:, None] + by * CUBE).reshape(-1, 3)


def _inside(piece: Array, others: Array) -> Array:
    """The part of a piece that is well away from other surfaces, where shadows would be trapped."""
    points = points_in(piece, _SIZE)
    points = points[KDTree(others).query(points, distance_upper_bound=2.5 * _SIZE)[0] == np.inf]
    whole = len(points) and not contains(_padded(points, _SIZE / 2), others, _SIZE / 2).any()
    return _padded(points, _SIZE / 2) if whole else points[:0]
