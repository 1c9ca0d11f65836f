"""Convex shapes in the form that the native geometry takes: a snug frame, vertices and planes."""

from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from interlock import _native
from interlock.arrays import Array
from interlock.robot.transforms import apply_inverse

if TYPE_CHECKING:
    from scipy.spatial import ConvexHull

CUBE = np.array(list(product((-1.0, 1.0), repeat=3)))
_SORTED_PLANES = 96
"""The kernel and the self-filter try at most this many planes, so the best must come first."""


def native_hull(vertices: Array, body: int = 0, offset: Array | None = None) -> _native.Hull:
    """The hull of `vertices`, which are in the frame `offset` of a body."""
    frame, corners, planes = _fit(vertices.astype(np.float64).tobytes())
    return _native.Hull(body, frame if offset is None else offset @ frame, corners, planes)


def grown(vertices: Array, distance: float) -> Array:
    """Points whose hull lies just inside the set within `distance` of the hull of `vertices`."""
    if not distance:
        return vertices
    k = np.arange(200) + 0.5
    z, turn = 1 - k / 100, k * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - z * z)
    directions = np.column_stack([ring * np.cos(turn), ring * np.sin(turn), z])
    hull = _solid(vertices)
    on_faces = hull.points[hull.simplices] + distance * hull.equations[:, None, :3]
    on_corners = vertices[(directions @ vertices.T).argmax(axis=1)] + distance * directions
    return np.vstack([on_faces.reshape(-1, 3), on_corners])


def _solid(vertices: Array) -> "ConvexHull":
    # SciPy would be half of the start-up of the gate and the HAL, which make no hulls.
    from scipy.spatial import ConvexHull, QhullError

    try:
        return ConvexHull(vertices)
    except QhullError:
        # A plate, a wire or a point has no hull until it has some thickness.
        return ConvexHull((vertices[:, None] + 1e-5 * CUBE).reshape(-1, 3), qhull_options="QJ")


@lru_cache(maxsize=4096)
def _fit(data: bytes) -> tuple[Array, Array, Array]:
    hull = _solid(np.frombuffer(data).reshape(-1, 3))
    corners = hull.points[hull.vertices]
    a, b, c = hull.points[hull.simplices].transpose(1, 0, 2)
    _, first, face = np.unique(
        hull.equations[:, :3].round(6) + 0.0, axis=0, return_index=True, return_inverse=True
    )
    areas = np.bincount(face, np.linalg.norm(np.cross(b - a, c - a), axis=1)).astype(float)
    normals = _best_first(hull.equations[first, :3], areas)
    frame = _snug_frame(corners, normals[:16])
    corners, normals = apply_inverse(frame, corners), normals @ frame[:3, :3]
    return frame, corners, np.column_stack([normals, (normals @ corners.T).max(axis=1)])


def _best_first(normals: Array, areas: Array) -> Array:
    """Large faces first, and those that point a new way before those that do not."""
    weight = np.sqrt(areas) + 1e-9
    novelty = np.ones(len(normals))
    for _ in range(min(_SORTED_PLANES, len(normals))):
        best = (weight * novelty).argmax()
        lowest = min(novelty.min(), 0.0)
        novelty = np.minimum(novelty, np.abs(1 - normals @ normals[best]))
        novelty[best] = lowest - 1
    chosen_first = np.argsort(np.where(novelty < 0, -novelty, np.inf), kind="stable")
    return normals[chosen_first]


def _snug_frame(corners: Array, normals: Array) -> Array:
    """The centre and axes of the smallest box found that lies flat on one of `normals`."""
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    turns = np.linspace(0, np.pi / 2, 30, endpoint=False)[:, None, None]
    x = np.cos(turns) * across + np.sin(turns) * np.cross(normals, across)
    z = np.broadcast_to(normals, x.shape)
    axes = np.stack([x, np.cross(z, x), z], axis=-2).reshape(-1, 3, 3)
    along = (axes.reshape(-1, 3) @ corners.T).reshape(len(axes), 3, -1)
    lower, upper = along.min(axis=2), along.max(axis=2)
    best = (upper - lower + 0.01).prod(axis=1).argmin()
    frame = np.eye(4)
    frame[:3, :3] = axes[best].T
    frame[:3, 3] = axes[best].T @ (lower[best] + upper[best]) / 2
    return frame
