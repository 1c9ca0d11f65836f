"""Telling a sensor that has frozen from one that looks at a still scene."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.planar import apart
from interlock.records import Cloud, DepthFrame
from interlock.robot.outline import Outline
from interlock.robot.transforms import apply
from interlock.world.camera import depth_unit

_STILL = 1e-4
_MOVED = 0.005
"""Metres of link movement that any sensor which sees the link must show."""
_DRIVEN = 0.002
"""Metres or radians of a base's movement that any sensor on it must show."""
_HIDDEN = 0.15
"""A link's centre is hidden if the reading there is more than this many metres nearer."""
_CONE = np.cos(0.03)
_FLICKER, _FLICKERING = 0.0005, 0.1
"""A sensor is noisy if this share of a still view rose by this many metres, and as many fell."""


class Repeats:
    """One sensor's frames. Only a noiseless sensor repeats itself, and only if nothing moves."""

    def __init__(self, outline: Outline, base: Array, link: str | None) -> None:
        self._outline, self._base, self._link = outline, base, link
        self._last: tuple[NDArray[Any], Array] | None = None
        self._passed: tuple[NDArray[Any], Array] | None = None  # With where it first came.
        self._noisy = self._frozen = self._carried = False

    def carried(self) -> None:
        """The base has taken the sensor elsewhere, so its last frame cannot come again."""
        self._frozen = self._carried = True

    def passed_over(self, frame: DepthFrame | Cloud, q: Array, place: Array) -> None:
        """Note an unused frame from a base at `place`, since the sensor may freeze on that one."""
        values = _values(frame)
        if not (self._passed and _same(self._passed[0], values)):
            self._passed = values.copy(), place
        elif self._noisy or max(apart(self._passed[1], place)) > _DRIVEN:
            self._last = self._passed[0], q
            self.carried()

    def frozen(self, frame: DepthFrame | Cloud, q: Array, pose: Array) -> bool:
        """Take the next frame, captured with the robot at `q` and the sensor at `pose`."""
        values = _values(frame)
        if self._last is None or not _same(self._last[0], values):
            carried, self._carried = self._carried, False
            if self._last and not carried and self._outline.moved(self._last[1], q).max() < _STILL:
                self._noisy = _flickers(self._last[0], values)
            # The copy is for a plant that draws every frame into one buffer.
            self._last, self._frozen = (values.copy(), q), False
        elif not self._frozen:
            self._frozen = self._noisy or self._should_differ(frame, self._last[1], q, pose)
        return self._frozen

    def _should_differ(self, frame: Any, before: Array, q: Array, pose: Array) -> bool:
        if self._link:
            return self._outline.frame_moved(self._link, before, q) > _MOVED
        moved = self._outline.moved(before, q) > _MOVED
        centres = np.concatenate([self._outline.corners(at)[moved].mean(1) for at in (before, q)])
        view = np.linalg.inv(pose) @ self._base
        sees: Callable[[Any, Array], bool] = _in_cloud if isinstance(frame, Cloud) else _in_image
        return bool(moved.any()) and sees(frame, apply(view, centres))


def _values(frame: DepthFrame | Cloud) -> NDArray[Any]:
    return frame.depth if isinstance(frame, DepthFrame) else frame.points


def _in_image(frame: DepthFrame, centres: Array) -> bool:
    x, y, z = centres[centres[:, 2] > 0].T
    column, row = np.rint(frame.fx * x / z + frame.cx), np.rint(frame.fy * y / z + frame.cy)
    height, width = frame.depth.shape
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    readings = metres(frame.depth[row[inside].astype(int), column[inside].astype(int)])
    return bool((readings > z[inside] - _HIDDEN).any())


def _in_cloud(cloud: Cloud, centres: Array) -> bool:
    points = metres(cloud.points.reshape(-1, 3))
    ranges, distances = np.linalg.norm(points, axis=1)[:, None], np.linalg.norm(centres, axis=1)
    towards = points @ centres.T > _CONE * ranges * distances
    return bool((towards & (ranges > distances - _HIDDEN)).any())


def metres(values: NDArray[Any]) -> Array:
    """With NaN where there is no reading."""
    scaled = values * depth_unit(values)
    return np.where(np.isfinite(scaled) & (scaled != 0), scaled, np.nan)


def _same(one: NDArray[Any], other: NDArray[Any]) -> bool:
    # Bytes, because NaN differs from itself. The sparse test settles nearly every frame.
    return all(one[::step].tobytes() == other[::step].tobytes() for step in (37, 1))


def _flickers(one: NDArray[Any], other: NDArray[Any]) -> bool:
    if one.shape != other.shape:
        return False
    change = metres(other.reshape(-1)[::61]) - metres(one.reshape(-1)[::61])
    both_ways = min((change > _FLICKER).sum(), (change < -_FLICKER).sum())
    return bool(both_ways > _FLICKERING * np.isfinite(change).sum())
