"""Telling a camera that has frozen from one that looks at a still scene."""

import numpy as np

from interlock.arrays import Array
from interlock.records import DepthFrame
from interlock.robot.outline import Outline

_STILL = 1e-4
_MOVED = 0.005
"""Metres of link movement that any camera which sees the link must show."""
_HIDDEN = 0.15
"""A link's centre is hidden if the reading there is more than this many metres nearer."""
_FLICKER, _FLICKERING = 0.0005, 0.1
"""A camera is noisy if this share of a still view rose by this many metres, and as many fell."""
_SPARSE = np.s_[::8, ::8]


class Repeats:
    """One camera's frames. Only a noiseless camera repeats itself, and only if nothing moves."""

    def __init__(self, outline: Outline, base: Array, link: str | None) -> None:
        self._outline, self._base, self._link = outline, base, link
        self._last: tuple[DepthFrame, Array] | None = None
        self._noisy = self._frozen = False

    def frozen(self, frame: DepthFrame, q: Array, pose: Array) -> bool:
        """Take the next frame, captured with the robot at `q` and the camera at `pose`."""
        if self._last is None or not _same(self._last[0], frame):
            if self._last and self._outline.moved(self._last[1], q).max() < _STILL:
                self._noisy = _flickers(self._last[0], frame)
            # The copy is for a plant that draws every frame into one buffer.
            self._last = DepthFrame(**vars(frame) | {"depth": frame.depth.copy()}), q
            self._frozen = False
        elif not self._frozen:
            self._frozen = self._noisy or self._should_differ(frame, self._last[1], q, pose)
        return self._frozen

    def _should_differ(self, frame: DepthFrame, before: Array, q: Array, pose: Array) -> bool:
        moved = self._outline.moved(before, q) > _MOVED
        if not moved.any():
            return False
        if self._link:
            return bool(self._outline.frame_moved(self._link, before, q) > _MOVED)
        centres = np.concatenate([self._outline.corners(at)[moved].mean(1) for at in (before, q)])
        view = np.linalg.inv(pose) @ self._base
        x, y, z = (centres @ view[:3, :3].T + view[:3, 3]).T
        z = np.where(z > 0, z, np.nan)
        column, row = np.rint(frame.fx * x / z + frame.cx), np.rint(frame.fy * y / z + frame.cy)
        height, width = frame.depth.shape
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        readings = metres(frame.depth[row[inside].astype(int), column[inside].astype(int)])
        return bool((readings > z[inside] - _HIDDEN).any())


def metres(depth: np.ndarray) -> Array:
    """Depth in metres, with NaN where there is no reading."""
    values = depth * (0.001 if depth.dtype == np.uint16 else 1.0)
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def _same(one: DepthFrame, other: DepthFrame) -> bool:
    # Bytes, because NaN differs from itself. The sparse test settles nearly every frame.
    return all(
        one.depth[pixels].tobytes() == other.depth[pixels].tobytes() for pixels in (_SPARSE, ...)
    )


def _flickers(one: DepthFrame, other: DepthFrame) -> bool:
    if one.depth.shape != other.depth.shape:
        return False
    change = metres(other.depth[_SPARSE]) - metres(one.depth[_SPARSE])
    both_ways = min((change > _FLICKER).sum(), (change < -_FLICKER).sum())
    return bool(both_ways > _FLICKERING * np.isfinite(change).sum())
