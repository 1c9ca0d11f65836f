"""Following a payload that turns or slides in fingers that stay as they were.

The bridge removes a payload's image where it thinks the payload is. So a part that has moved out
of that shape shows as a surface beside it, in space that was clear as the payload came near.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.convex import CUBE
from interlock.kernel.cloud import clumps
from interlock.kernel.shape import contains, corners, points_in
from interlock.robot.transforms import apply
from interlock.world.world import SIZES, World

_SIZE, _BRICK = SIZES[1:3]
_BESIDE = 0.02
"""Metres from the old shape within which what sticks out of it begins."""
_NEAR, _AROUND = 0.03, 0.09
"""Metres from the payload's box between which whatever is not clear is noted as scenery."""
_ANGLES = np.radians(np.arange(2.5, 121, 2.5))
_SLIDES = _SIZE / 2 * np.arange(1, 25)
_SAMPLE = 16
_LEAST = 6
"""Cells. Fewer may be noise."""


@dataclass(frozen=True, eq=False)
class Slip:
    pieces: list[Array]
    """Where the payload's pieces now are, in the world's frame."""
    image: list[Array]
    """Convex volumes in which it has been taken for an obstacle."""


class Watch:
    """Watches one payload. Its fingers close along the unit `axis` through `pinch`, in the hand."""

    def __init__(self, world: World, pinch: Array, axis: Array) -> None:
        self._world, self._pinch, self._axis = world, pinch, axis
        self._box = np.full((2, 3), np.inf)
        self._scenery = _bricks(np.empty((0, 3)))

    def look(self, held: Sequence[Array], pose: Array) -> Slip | None:
        """Call it often, with the payload's pieces in the world's frame and the hand's pose."""
        vertices, last = np.vstack(held), self._box
        lower, upper = self._box = np.array([vertices.min(axis=0), vertices.max(axis=0)])
        followed = np.abs(self._box - last).max() < _AROUND - _NEAR
        slip = self._find(held, pose) if followed else None
        centres = self._world.boxes(lower - _AROUND, upper + _AROUND, _BRICK)
        near = ((lower - _NEAR < centres) & (centres < upper + _NEAR)).all(axis=1) & followed
        bricks = _bricks(centres)
        self._scenery = bricks[~near | np.isin(bricks, self._scenery)]
        return slip

    def _find(self, held: Sequence[Array], pose: Array) -> Slip | None:
        near = self._world.surface(self._box[0] - _BESIDE, self._box[1] + _BESIDE)
        near = near[~np.isin(_bricks(near), self._scenery)]
        if len(near) < _LEAST or len(near := near[_within(held, near, _BESIDE)]) < _LEAST:
            return None
        pinch = apply(pose, self._pinch)
        moves = _moves(pinch, pose[:3, :3] @ self._axis)
        fitting = _fits(held, moves, near[:: 1 + len(near) // _SAMPLE])
        if fitting[0] or not fitting.any():
            return None

        # All that is joined to those cells must be new too, and fit in the moved shape.
        reach = np.linalg.norm(np.vstack(held) - pinch, axis=1).max() + _SLIDES[-1] + _BESIDE
        cells = self._world.surface(pinch - reach, pinch + reach)
        labels = clumps(np.vstack((near, cells)))
        labels, joined = labels[len(near) :], np.unique(labels[: len(near)])
        own, moves = np.isin(labels, joined), moves[fitting]
        if np.isin(_bricks(cells[own]), self._scenery).any():
            return None
        if not len(moves := moves[_fits(held, moves, cells[own])]):
            return None
        # The first to fit does so only by the slack.
        pieces = [apply(moves[:2][-1], piece) for piece in held]
        image = [_padded(cells[labels == label], _SIZE) for label in joined]
        insides = [_inside(piece, cells[~own]) for piece in pieces]
        return Slip(pieces, image + [part for part in insides if len(part)])


def _bricks(points: Array) -> NDArray[np.int64]:
    """A number for the 20 mm cube that each point is in."""
    return np.asarray(np.floor(points / _BRICK).astype(np.int64) @ (1, 1 << 20, 1 << 40))


def _moves(pinch: Array, axis: Array) -> Array:
    """(n, 4, 4): none, then ever further turns each way, then ever longer slides."""
    moves = np.tile(np.eye(4), (1 + 2 * len(_ANGLES) + len(_SLIDES), 1, 1))
    turns, slides = moves[1 : -len(_SLIDES)], moves[-len(_SLIDES) :]
    turns[:, :3, :3] = Rotation.from_rotvec(np.outer(np.r_[_ANGLES, -_ANGLES], axis)).as_matrix()
    turns[:, :3, 3] = pinch - turns[:, :3, :3] @ pinch
    slides[:, :3, 3] = np.outer(_SLIDES, axis * axis[2] - (0, 0, 1))
    return moves


def _fits(held: Sequence[Array], moves: Array, cells: Array) -> NDArray[np.bool_]:
    """Which of the moves would bring the payload to where all the cells are."""
    back = ((cells - moves[:, None, :3, 3]) @ moves[:, :3, :3]).reshape(-1, 3)
    return np.asarray(_within(held, back, _SIZE).reshape(len(moves), -1).all(axis=1))


def _within(held: Sequence[Array], points: Array, slack: float) -> NDArray[np.bool_]:
    return np.asarray(np.any([contains(piece, points, slack) for piece in held], axis=0))


def _padded(cells: Array, by: float) -> Array:
    return np.asarray(corners(cells)[:, None] + by * CUBE).reshape(-1, 3)


def _inside(piece: Array, others: Array) -> Array:
    """The part of a piece that is well away from other surfaces, where shadows would be trapped."""
    points = points_in(piece, _SIZE)
    points = points[KDTree(others).query(points, distance_upper_bound=2.5 * _SIZE)[0] == np.inf]
    whole = len(points) and not contains(_padded(points, _SIZE / 2), others, _SIZE / 2).any()
    return _padded(points, _SIZE / 2) if whole else points[:0]
