"""Point clouds, organised or not. They enter the world as depth images, by its one safe path."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interlock.arrays import Array, rigid
from interlock.errors import InputError
from interlock.world.camera import FARTHEST, Camera
from interlock.world.world import World

MAX_POINTS = 4_000_000
MAX_PIXELS = 2048
"""Along each side of an image made from a cloud."""
NEAREST = 1e-3
"""Metres. Drivers write (0, 0, 0) for no reading."""
_FLOATS = {7: "f4", 8: "f8"}
"""PointField's FLOAT32 and FLOAT64."""
_PITCHES = 0.0015 * 1.4 ** np.arange(11)
"""The pixel sizes tried for a cloud that no pinhole camera made, in radians."""
_FACES = [np.roll(np.eye(3), k, axis=1) * (1, sign, sign) for k in range(3) for sign in (1, -1)]
"""Six optical frames that look along the axes."""

Image = tuple[NDArray[np.float32], Camera]


def decode(
    fields: Iterable[tuple[str, int, int, int]],
    data: Any,
    width: int,
    height: int,
    point_step: int,
    row_step: int,
    big_endian: bool = False,
) -> NDArray[np.float32]:
    """Return a PointCloud2's (height, width, 3) points.

    Each field is (name, offset, datatype, count), and `data` is any buffer of bytes.
    """
    if width * height > MAX_POINTS:
        raise InputError(f"a cloud has {width * height:,} points; the limit is {MAX_POINTS:,}")
    points = np.empty((height, width, 3), dtype=np.float32)
    if not points.size:
        return points
    layout = {name: (offset, datatype) for name, offset, datatype, _ in fields}
    # Many publishers leave row_step at 0, or stale, when there is no padding.
    row_step = max(row_step, width * point_step) if height > 1 else width * point_step
    if len(data) < (height - 1) * row_step + width * point_step:
        raise InputError(f"a {width}×{height} cloud is cut short at {len(data)} bytes")
    for axis, name in enumerate("xyz"):
        if name not in layout:
            raise InputError(f"a cloud has no field {name!r}; it has: {', '.join(layout)}")
        offset, datatype = layout[name]
        if datatype not in _FLOATS:
            raise InputError(f"a cloud's field {name!r} should be FLOAT32 or FLOAT64 metres")
        dtype = np.dtype("<>"[big_endian] + _FLOATS[datatype])
        if not 0 <= offset <= point_step - dtype.itemsize:
            raise InputError(f"a cloud's field {name!r} lies outside its {point_step}-byte point")
        points[..., axis] = np.ndarray((height, width), dtype, data, offset, (row_step, point_step))
    return points


def integrate_points(
    world: World,
    points: ArrayLike,
    pose: ArrayLike,
    q: ArrayLike,
    *,
    stamp: float | None = None,
    blur: float = 0.0,
    **errors: float,
) -> None:
    """Integrate (n, 3) or (height, width, 3) points, in metres in the sensor's frame.

    `pose` is that frame's. `errors` are Camera's `noise`, `position_error` and `angle_error`.
    """
    sensor = rigid(pose, "pose")
    for face, (depth, camera) in as_images(points, **errors):
        turned = sensor.copy()
        turned[:3, :3] = sensor[:3, :3] @ face
        world.integrate(depth, camera, turned, q, stamp=stamp, blur=blur)


def as_images(points: ArrayLike, **errors: float) -> list[tuple[Array, Image]]:
    """The depth images that a cloud enters the world as, each after its turn from the sensor."""
    return list(_images(_readings(points), Camera(1.0, 1.0, 0.0, 0.0, **errors)))


def as_image(points: ArrayLike) -> Image | None:
    """The depth image that a cloud in a camera's optical frame was made from, if one was."""
    readings = _readings(points)
    return _original_image(readings, Camera(1.0, 1.0, 0.0, 0.0)) if readings.size else None


def _readings(points: ArrayLike) -> NDArray[np.float32]:
    """(3, n), without the points that stand for no reading."""
    try:
        array = np.asarray(points)
        if array.size <= 3 * MAX_POINTS:  # Or else it is refused below, without being copied.
            array = array.astype(np.float32, copy=False)
    except (TypeError, ValueError):
        raise InputError("points must be numbers") from None
    if array.ndim not in (2, 3) or array.shape[-1] != 3 or array.size > 3 * MAX_POINTS:
        wanted = f"at most {MAX_POINTS:,}, as (n, 3) or (height, width, 3)"
        raise InputError(f"points must be {wanted}, not {array.shape}")
    columns = np.ascontiguousarray(array.reshape(-1, 3).T)
    farthest = np.abs(columns).max(axis=0)
    read = np.isfinite(farthest) & (farthest > NEAREST)
    # With nothing nearer, the cloud is probably in millimetres, and is refused for that.
    near = read & (farthest < FARTHEST)
    return np.compress(near if near.any() else read, columns, axis=1)


def _images(points: NDArray[np.float32], model: Camera) -> Iterator[tuple[Array, Image]]:
    if not points.size:
        return
    middle = points.mean(axis=1)
    ahead = max(_FACES, key=lambda face: float(middle @ face[:, 2]))
    if image := _original_image(ahead.T.astype(np.float32) @ points, model):
        yield ahead, image
        return
    for face in _FACES:
        local = face.T.astype(np.float32) @ points
        # The faces overlap, since an image clears nothing at its very edge.
        local = np.compress(np.abs(local[:2]).max(axis=0) < 1.1 * local[2], local, axis=1)
        if local.size:
            yield face, _binned_image(local, model)


def _original_image(points: NDArray[np.float32], model: Camera) -> Image | None:
    """The depth image that these points came from, if their directions lie on a pixel grid."""
    if points[2].min() <= 0:
        return None
    slopes = points[:2] / points[2]
    grids = [grid for slope in slopes if (grid := _grid(slope))]
    if len(grids) < 2:
        return None
    (fx, cx, u), (fy, cy, v) = grids
    return _nearest(u, v, points[2]), replace(model, fx=fx, fy=fy, cx=cx, cy=cy)


def _grid(slopes: NDArray[np.float32]) -> tuple[float, float, NDArray[np.intp]] | None:
    """The focal length, the principal point and each point's pixel, along one axis."""
    ordered = np.sort(slopes).astype(np.float64)
    lines = ordered[np.append(True, np.diff(ordered) > 2e-5)]
    if not 8 <= len(lines) <= MAX_PIXELS:
        return None
    steps = np.diff(lines)
    focal = float(np.rint(steps / np.median(steps)).sum() / (lines[-1] - lines[0]))
    centre = -focal * float(lines[0])
    exact = slopes * focal + centre
    pixel = np.rint(exact)
    if pixel.max() >= MAX_PIXELS or np.abs(exact - pixel).max() > 0.02:
        return None
    return focal, centre, pixel.astype(np.intp)


def _binned_image(points: NDArray[np.float32], model: Camera) -> Image:
    """The finest image that the points fill. Each pixel takes its nearest point."""
    slopes = points[:2] / points[2]
    corner = slopes.min(axis=1)
    for pitch in _PITCHES.tolist():
        u, v = np.rint((slopes - corner[:, None]) / pitch).astype(np.intp) + 2
        depth = np.pad(_nearest(u, v, points[2]), (0, 2))
        filled = depth > 0
        pairs = (filled[1:] & filled[:-1]).sum(), (filled[:, 1:] & filled[:, :-1]).sum()
        if min(pairs) > 0.95 * filled.sum():
            break
    cx, cy = (2 - corner / pitch).tolist()
    # A point is moved to its pixel's centre, by at most half a diagonal.
    moved = model.angle_error + pitch / np.sqrt(2)
    return depth, replace(model, fx=1 / pitch, fy=1 / pitch, cx=cx, cy=cy, angle_error=moved)


def _nearest(
    u: NDArray[np.intp], v: NDArray[np.intp], z: NDArray[np.float32]
) -> NDArray[np.float32]:
    depth = np.full((v.max() + 1, u.max() + 1), np.inf, dtype=np.float32)
    np.minimum.at(depth.reshape(-1), v * depth.shape[1] + u, z)
    depth[np.isinf(depth)] = 0
    return depth
