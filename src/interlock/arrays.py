"""Array types, and the checks that arrays from users go through."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interlock.errors import InputError

Array = NDArray[np.float64]
MAX_ROWS = 2000
"""In one chunk."""
MAX_EXTENT, MAX_PAYLOAD = 1000.0, 5.0
"""Metres that a shape may lie from the world's origin, and a payload from its link's."""


def finite(value: ArrayLike, name: str, *shape: int | None) -> Array:
    """Return `value` as finite floats of the given shape, in which None is any size but zero."""
    wanted = "(" + ", ".join("n" if size is None else str(size) for size in shape) + ")"
    try:
        array = np.asarray(value, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers of shape {wanted}") from None
    fits = array.ndim == len(shape) and all(
        have > 0 if size is None else have == size
        for have, size in zip(array.shape, shape, strict=True)
    )
    if not fits:
        raise InputError(f"{name} must have shape {wanted}, not {array.shape}")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"{name} must be finite, but holds {array[tuple(index)]} at {index}")
    return array


def chunk_rows(value: ArrayLike, columns: Sequence[str]) -> Array:
    """Return a policy's output as (n, columns). It may be one row, or a batch of one chunk."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"rows must be numbers: {str(error).splitlines()[0]:.150}") from None
    if array.ndim == 3 and len(array) == 1:
        array = array[0]
    elif array.ndim < 2 and array.size == len(columns):
        array = array.reshape(1, -1)
    if array.ndim == 2 and len(array) > MAX_ROWS:
        raise InputError(f"a chunk may have {MAX_ROWS} rows, but this one has {len(array)}")
    if array.ndim != 2 or array.shape[1] != len(columns):
        wanted = f"(n, {len(columns)}), not {array.shape}"
        raise InputError(
            f"rows must be numbers of shape {wanted}; the columns are {', '.join(columns)}"
        )
    return finite(array, "rows", None, len(columns))


def rigid(value: ArrayLike, name: str) -> Array:
    """Return `value` as a 4×4 rigid transform."""
    pose = finite(value, name, 4, 4)
    rotation = pose[:3, :3]
    skew = np.abs(rotation.T @ rotation - np.eye(3)).max()
    if skew > 1e-3 or np.linalg.det(rotation) < 0 or np.abs(pose[3] - (0, 0, 0, 1)).max() > 1e-9:
        raise InputError(
            f"{name} must be a rigid transform: a rotation, with the translation in the last column"
        )
    return pose


def hull_points(vertices: ArrayLike, extent: float = MAX_EXTENT) -> Array:
    """A copy of a convex shape's (n, 3) vertices."""
    points = finite(vertices, "vertices", None, 3).copy()
    if np.abs(points).max() > extent:
        raise InputError(f"vertices must be in metres, and within {extent:.0f} of the origin")
    return points
