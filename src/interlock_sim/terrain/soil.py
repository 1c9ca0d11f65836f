"""Loose soil as a height field. A blade moves it, and none is made or lost."""

import math

import numpy as np

from interlock.arrays import Array
from interlock.planar import place, seen_from
from interlock.robot.base import Base
from interlock.terrain.maps import Grid
from interlock_sim.layout import Stream, generator
from interlock_sim.terrain.config import Mound, SimTerrain

THICK = 2.0
"""The blade's thickness in cells, which leaves no gap between them at any heading."""
FLOW, MOST_SLIDES = 0.4, 12
"""The share of an excess slope that one slide removes, and the most slides in a step."""
_SETTLED = 1e-5
"""Metres."""


class Tracks:
    """A rigid chassis, which lies in the plane that best fits the ground beneath it."""

    def __init__(self, base: Base) -> None:
        # Rings of the footprint's corners, from near its middle to near its edge.
        self.points = np.vstack([share * base.footprint for share in (0.2, 0.4, 0.6)])
        self._fit = np.linalg.pinv(np.insert(self.points, 0, 1.0, axis=1))

    def plane(self, heights: Array, points: Array) -> Array:
        """Its height at (n, 2) `points` of the base's frame, from the ground's at our `points`."""
        middle, *slope = self._fit @ heights
        return np.asarray(middle + points @ slope)


class Soil:
    def __init__(self, config: SimTerrain, base: Base, seed: int) -> None:
        self._config, self._tracks = config, Tracks(base)
        self.origin, self.resolution = np.array(config.area.lower), config.resolution
        cells = np.moveaxis(np.indices(config.shape), 0, -1)
        self._centres = self.origin + (cells + 0.5) * self.resolution
        self.heights = self._surface(config.mounds, generator(seed, Stream.LAYOUT, 1))
        self.target = self._surface(config.target, generator(seed, Stream.LAYOUT, 2))
        self._loose = True

    def step(self, pose: Array, lift: float, speed: float) -> None:
        """Soil above the blade's edge goes before it, or behind it if `speed` is negative."""
        blade, thickness = self._config.blade, THICK * self.resolution
        middle = blade.forward - thickness / 2
        near = self._cells(place(pose, np.array([middle, 0.0])), blade.width + thickness)
        heights, centres = self.heights[near], self._centres[near]
        local = seen_from(pose[None], centres.reshape(-1, 2))[0].reshape(centres.shape)
        under = (abs(local - (middle, 0.0)) <= (thickness / 2, blade.width / 2)).all(axis=-1)
        grid = Grid(self.heights, self.origin, self.resolution)
        ground = np.nan_to_num(grid.at(place(pose, self._tracks.points)), nan=self._config.level)
        places = local[under]
        places[:, 0] = blade.forward
        ceiling = np.full_like(self.heights, np.inf)
        ceiling[near][under] = edge = self._tracks.plane(ground, places) + lift
        cut = np.maximum(heights[under] - edge, 0.0)
        if cut.max(initial=0.0) > _SETTLED:
            heights[under] -= cut
            places[:, 0] = middle + math.copysign(thickness / 2 + self.resolution, speed)
            cells = (place(pose, places) - self.origin) // self.resolution
            i, j = cells.clip(0, np.subtract(self.heights.shape, 1)).astype(int).T
            np.add.at(self.heights, (i, j), cut)
            self._loose = True
        if self._loose:
            # The heap must spread as fast as the blade feeds it.
            for _ in range(MOST_SLIDES):
                if self._slide(heights, ceiling[near]) < self.resolution / 50:
                    break
            self._loose = self._slide(self.heights, ceiling) > _SETTLED

    def _cells(self, centre: Array, reach: float) -> tuple[slice, ...]:
        ends = np.add.outer(centre - self.origin, (-reach, reach)) // self.resolution + (0, 1)
        return tuple(slice(*pair) for pair in ends.clip(min=0).astype(int).tolist())

    def _slide(self, heights: Array, ceiling: Array) -> float:
        """Let soil fall one cell, but not above `ceiling`. Returns the most that moved, in m."""
        steepest, most = math.tan(self._config.repose) * self.resolution, 0.0
        for rows, tops in ((heights, ceiling), (heights.T, ceiling.T)):
            rise, room = rows[1:] - rows[:-1], np.maximum(tops - rows, 0.0)
            excess = rise - np.minimum(np.maximum(rise, -steepest), steepest)
            flow = np.minimum(np.maximum(FLOW * excess, -room[1:]), room[:-1])
            rows[:-1] += flow
            rows[1:] -= flow
            most = max(most, float(abs(flow).max(initial=0.0)))
        return most

    def _surface(self, mounds: tuple[Mound, ...], random: np.random.Generator) -> Array:
        heights = np.full(self._config.shape, self._config.level)
        for mound in mounds:
            centre = mound.centre + mound.vary * random.uniform(-1, 1, 2)
            out = np.linalg.norm(self._centres - centre, axis=-1) / mound.radius
            heights += mound.height * np.cos(np.minimum(out, 1.0) * np.pi / 2) ** 2
        return heights
