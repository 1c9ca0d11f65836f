"""Each of a contract's terrain leaves, in the policy's numbers, from one height map."""

from collections.abc import Callable

import numpy as np

from interlock.arrays import Array
from interlock.config.columns import ANGLES, LENGTHS, PLANAR
from interlock.config.observations import GLOBAL_MAPS, MAPS, TARGETS, Leaf, Source
from interlock.config.terrain import Terrain
from interlock.planar import change
from interlock.policy.units import Conversion, conversion
from interlock.records import HeightMap
from interlock.terrain.maps import Grid

Maker = Callable[[HeightMap, float], Array]
"""Takes the map, and the time of the observation."""


def maker(leaf: Leaf, terrain: Terrain) -> Maker:
    if leaf.source in MAPS:
        return _heights(leaf, terrain)
    units = _units(leaf)
    if leaf.source is Source.MAP_AGE:
        return lambda ground, now: units.from_si(np.array([age(ground.stamp, now)]))
    if leaf.source is Source.MAP_VELOCITY:
        return lambda ground, _: units.from_si(
            np.array([getattr(ground.twist, axis) for axis in leaf.order])
        )
    picked = [PLANAR.index(axis) for axis in leaf.order]
    return lambda ground, _: units.from_si(change(np.zeros(3), ground.pose)[picked])


def age(stamp: float, now: float) -> float:
    """Seconds, to the microsecond, so that five tenths are no more than a half."""
    return max(0.0, round(now - stamp, 6))


def in_si(leaf: Leaf, numbers: Array) -> Array:
    """A leaf that a policy was shown, back in metres and radians, with NaN for unseen."""
    return _units(leaf).to_si(np.where(numbers == leaf.unseen, np.nan, numbers))


def _units(leaf: Leaf) -> Conversion:
    if leaf.source is Source.MAP_AGE:
        return conversion(leaf, [None])
    return conversion(leaf, [ANGLES if axis == "yaw" else LENGTHS for axis in leaf.order or "z"])


def _heights(leaf: Leaf, terrain: Terrain) -> Maker:
    units = _units(leaf)
    whole, wanted = leaf.source in GLOBAL_MAPS, leaf.source in TARGETS
    region = terrain.area if whole else terrain.window
    assert region

    def make(ground: HeightMap, now: float) -> Array:
        grid = Grid(ground.target if wanted else ground.heights, ground.origin, ground.resolution)
        if whole:
            return units.from_si(grid.area_mean(region, leaf.shape) - terrain.datum)
        return units.from_si(grid.around(ground.pose, region, leaf.shape) - terrain.datum)

    return make
