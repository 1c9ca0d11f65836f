"""Keeps a mapper's newest usable height map, which stands in for any that are dropped."""

import math
from dataclasses import astuple, replace

import numpy as np

from interlock.arrays import finite
from interlock.clock import is_fresh
from interlock.config.contract import Contract
from interlock.config.observations import MAPPED, TARGETS
from interlock.config.values import MAX_LENGTH
from interlock.errors import InputError, ObservationError
from interlock.evidence.schema import topic_name
from interlock.records import HeightMap
from interlock.terrain.leaves import age

MAX_CELLS = 2048 * 2048
FINEST = 1e-3
"""Metres."""


class Hold:
    def __init__(self, contract: Contract) -> None:
        assert contract.terrain
        self.newest: HeightMap | None = None
        self.ending = ""
        """Where the base first left the pose bounds, once it has."""
        self._bounds = contract.terrain.pose_bounds
        self._max_age = min(one.max_age for one in contract.observations if one.source in MAPPED)
        self._targeted = any(leaf.source in TARGETS for leaf in contract.observations)
        self._problem = ""

    def take(self, ground: HeightMap, now: float) -> None:
        """A map that cannot be used counts as dropped, and so does one that is sent again."""
        try:
            if not is_fresh(ground.stamp, now, math.inf):
                raise InputError(f"it is stamped {ground.stamp:.2f} s at {now:.2f} s")
            if self.newest and ground.stamp <= self.newest.stamp:
                raise InputError("its stamps are not advancing")
            if self._targeted and not np.size(ground.target):
                raise InputError("it has no target")
            self.newest, self._problem = _checked(ground), ""
        except InputError as error:
            self._problem = f"; the last to come was not used: {error}"

    def leaves_bounds(self) -> bool:
        """Whether the newest map has the base outside its pose bounds. That sets `ending`."""
        if self._bounds and self.newest:
            x, y = self.newest.pose[:2].tolist()
            if not self._bounds.holds(x, y):
                self.ending = f"the base left its pose bounds, at ({x:.2f}, {y:.2f}) m"
        return bool(self.ending)

    def current(self, now: float) -> HeightMap:
        """The newest map. Raises `ObservationError` if that is older than a leaf allows."""
        if not self.newest:
            why = f"no height map has come on {topic_name(HeightMap)}"
        elif (old := age(self.newest.stamp, now)) > self._max_age:
            why = f"the height map is {old:.3g} s old, and may be {self._max_age:g} s at most"
        else:
            return self.newest
        raise ObservationError(f"the observation is refused: {why}{self._problem}")


def _checked(ground: HeightMap) -> HeightMap:
    """A copy, since a mapper in this process may write its next map into the same arrays."""
    shape = np.shape(ground.heights)
    if len(shape) != 2 or not 0 < math.prod(shape) <= MAX_CELLS:
        raise InputError(f"heights must be a table of 1 to {MAX_CELLS:,} cells, not {shape}")
    if np.size(ground.target) and np.shape(ground.target) != shape:
        raise InputError(f"target must have the shape {shape}, not {np.shape(ground.target)}")
    if not FINEST <= ground.resolution <= MAX_LENGTH:
        raise InputError(f"resolution must be from {FINEST:g} to {MAX_LENGTH:g} m")
    finite(astuple(ground.twist), "twist", 4)
    heights, target = (
        np.ma.array(one, np.float64, copy=True).filled(np.nan)
        for one in (ground.heights, ground.target)
    )
    origin, pose = finite(ground.origin, "origin", 2), finite(ground.pose, "pose", 3)
    return replace(ground, origin=origin.copy(), pose=pose.copy(), heights=heights, target=target)
