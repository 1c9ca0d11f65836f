"""A mapper's cells, resampled. A cell of the result is NaN unless half of it has been seen."""

import math
from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.config.terrain import Rectangle
from interlock.planar import place

MIN_SEEN = 0.5 - 1e-9
MOST_SAMPLES = 8
"""Along each side of a local cell."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells, as in `HeightMap`. A height that is not finite is unseen."""

    heights: Array
    origin: Array
    resolution: float

    def area_mean(self, area: Rectangle, shape: tuple[int, ...]) -> Array:
        """The mean over each cell of `area`, in which our cells count by their overlap."""
        (rows, across), (columns, along) = (
            self._overlaps(axis, area, shape[axis]) for axis in (0, 1)
        )
        heights = self.heights[rows, columns]
        seen = np.isfinite(heights)
        if seen.all():
            return _mean(across @ heights @ along.T, np.outer(across.sum(1), along.sum(1)))
        return _mean(across @ np.where(seen, heights, 0.0) @ along.T, across @ seen @ along.T)

    def around(self, pose: Array, window: Rectangle, shape: tuple[int, ...]) -> Array:
        """The cells of `window` in the frame of `pose`, each the mean of samples spread over it."""
        axes, split = [], []
        for low, high, count in zip(window.lower, window.upper, shape, strict=True):
            samples = min(math.ceil((high - low) / count / self.resolution - 1e-9), MOST_SAMPLES)
            samples = max(samples, 1)
            axes.append(low + (np.arange(count * samples) + 0.5) * (high - low) / count / samples)
            split += [count, samples]
        points = place(pose, np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
        total, seen = (part.reshape(split).mean(axis=(1, 3)) for part in self._bilinear(points))
        return _mean(total, seen)

    def at(self, points: Array) -> Array:
        """The height at each of (..., 2) places, between the centres of the cells around it."""
        return _mean(*self._bilinear(points))

    def _overlaps(self, axis: int, area: Rectangle, count: int) -> tuple[slice, Array]:
        """Our cells that `area` meets, and the share of each of its own that each one covers."""
        ends = (
            np.array([area.lower[axis], area.upper[axis]]) - self.origin[axis]
        ) / self.resolution
        first, last = ends.clip(0, self.heights.shape[axis])
        ours = np.arange(math.floor(first), math.ceil(last))
        step = (ends[1] - ends[0]) / count
        theirs = ends[0] + step * np.arange(count)[:, None]
        shared = np.minimum(theirs + step, ours + 1) - np.maximum(theirs, ours)
        return slice(math.floor(first), math.ceil(last)), np.maximum(shared, 0.0) / step

    def _bilinear(self, points: Array) -> tuple[Array, Array]:
        """The weighted sum of the seen cells around each point, and their weight."""
        rows, columns = self.heights.shape
        x = ((points[..., 0] - self.origin[0]) / self.resolution - 0.5).clip(-2, rows)
        y = ((points[..., 1] - self.origin[1]) / self.resolution - 0.5).clip(-2, columns)
        pair = np.arange(2).reshape(2, *[1] * x.ndim)
        i, j = (np.floor(one).astype(np.intp) + pair for one in (x, y))
        across = (1 - abs(x - i)) * ((i >= 0) & (i < rows))
        along = (1 - abs(y - j)) * ((j >= 0) & (j < columns))
        heights = self.heights[i.clip(0, rows - 1)[:, None], j.clip(0, columns - 1)]
        seen = np.isfinite(heights)
        weights = across[:, None] * along * seen
        return (weights * np.where(seen, heights, 0.0)).sum(axis=(0, 1)), weights.sum(axis=(0, 1))


def _mean(total: Array, seen: Array) -> Array:
    return np.where(seen >= MIN_SEEN, total / np.maximum(seen, MIN_SEEN), np.nan)
