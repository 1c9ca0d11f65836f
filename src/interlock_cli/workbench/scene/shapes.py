"""Hulls and cubes, as meshes."""

from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from interlock.arrays import Array
from interlock.evidence.drawing.faces import triangles
from interlock_cli.workbench.scene.stage import Mesh

Grid = NDArray[np.bool_]


def hulls(pieces: Iterable[Array]) -> Mesh:
    corners = np.vstack([np.empty((0, 3)), *(triangles(one).reshape(-1, 3) for one in pieces)])
    return corners.astype(np.float32), np.arange(len(corners), dtype=np.uint32).reshape(-1, 3)


def nearest_on(pieces: Iterable[Array], place: Array) -> Array:
    """The point of these convex pieces that is nearest to a place."""
    found: list[Array] = []
    for vertices in pieces:
        # Any multiple of the best convex weights is best here too, so they need only be rescaled.
        weights, _ = nnls(np.vstack(((vertices - place).T, np.ones(len(vertices)))), (0, 0, 0, 1))
        found.append(weights @ vertices / weights.sum())
    return min(found, key=lambda point: float(np.linalg.norm(point - place)))


def grid(centres: Array, lower: Array, shape: Iterable[int], size: float) -> Grid:
    """Which cubes of a block, whose corner is at `lower`, have these centres."""
    cubes = np.zeros(tuple(shape), bool)
    indices = np.floor((centres - lower) / size).astype(int)
    cubes[tuple(indices[((indices >= 0) & (indices < cubes.shape)).all(axis=1)].T)] = True
    return cubes


def skin(solid: Grid, lower: Array, size: float, facing: Grid | None = None) -> Mesh:
    """The faces of `solid` cubes that look onto `facing` ones; by default, onto any others.

    Neighbours in a row become one rectangle.
    """
    open_ = np.pad(~solid, 1, constant_values=True) if facing is None else np.pad(facing, 1)
    quads = []
    for normal, side in product(range(3), (0, 1)):
        beyond = [slice(1, -1)] * 3
        beyond[normal] = slice(2, None) if side else slice(None, -2)
        axes = [normal, (normal + 1) % 3, (normal + 2) % 3]
        rows = np.zeros(np.add(np.take(solid.shape, axes), (0, 0, 1)), bool)
        rows[..., :-1] = (solid & open_[tuple(beyond)]).transpose(axes)
        edges = np.flatnonzero(np.diff(rows.ravel(), prepend=False))
        level, across, begin = np.unravel_index(edges[::2], rows.shape)
        end = begin + edges[1::2] - edges[::2]
        quad = np.empty((len(level), 4, 3), np.float32)
        quad[..., axes[0]] = (level + side)[:, None]
        quad[..., axes[1]] = across[:, None] + (0, 1, 1, 0)
        quad[..., axes[2]] = np.column_stack((begin, begin, end, end))
        quads.append(quad if side else quad[:, ::-1])
    corners = (np.vstack(quads).reshape(-1, 3) * size + lower).astype(np.float32)
    faces = np.arange(0, len(corners), 4)[:, None] + (0, 1, 2, 0, 2, 3)
    return corners, faces.reshape(-1, 3).astype(np.uint32)


def joined(first: Mesh, second: Mesh) -> Mesh:
    return np.vstack((first[0], second[0])), np.vstack((first[1], second[1] + len(first[0])))
