"""Timing a path: as fast as it asks, except where a limit or its surroundings forbid."""

import numpy as np

from interlock.arrays import Array
from interlock.motion.limits import CORNERING, SHAPING, STEP, Demand, acceleration_limits
from interlock.motion.spline import Spline, subdivide
from interlock.robot.model import Robot

_HEADROOM = 0.98
"""The share of the speed limit used at knots, between which a cubic can be a little faster."""
_SLACK = 1.1
"""A path is cut into other segments each time, so the rate that it allowed before may differ."""


class Timing:
    """Finds the greatest rate along a path that ends at rest, by a pass each way.

    It is time-optimal path parameterisation with the joints' constraints on a segment merged into
    one line, which leaves a scalar recurrence in the squared rate.
    """

    def __init__(self, path: Spline, robot: Robot, fastest: float) -> None:
        """`fastest` is the greatest rate that will be asked for."""
        spans = np.diff(path.times)
        # A path from rest to rest needs knots between its ends.
        step = min(STEP, (path.end - path.start) / 4)
        self.path = path.through(subdivide(path.times, spans / step))
        demand, limits = Demand(self.path), acceleration_limits(robot)
        speed = (demand.speed / (_HEADROOM * robot.max_velocity)).max(axis=1)
        curving = (demand.curving / (CORNERING * limits)).max(axis=1)
        self._caps = 1 / np.maximum(np.maximum(speed * speed, curving), fastest**-2)

        # The room to change rate is concave in the squared rate, so its chord is a safe bound.
        limits, caps = SHAPING * limits, self._caps[:, None]
        free = demand.change(limits)
        self._free: list[float] = free.tolist()
        self._up: list[float] = (
            1 + (free - demand.change(limits - demand.gaining * caps)) / self._caps
        ).tolist()
        self._down: list[float] = (
            1 + (free - demand.change(limits - demand.losing * caps)) / self._caps
        ).tolist()
        self._hard = self._ceiling(self._caps)

    def can_enter(self, rate: float) -> bool:
        """Whether an arm that starts the path at this rate can keep to it."""
        return rate * rate <= _SLACK * self._hard[0]

    def rates(self, start: float, wanted: Array) -> Array:
        """The rate at each knot of `path`, given the most that is `wanted` on each segment.

        An arm that starts faster than is wanted brakes until it is not.
        """
        soft = self._ceiling(np.minimum(self._caps, wanted * wanted))
        squared = [now := start * start]
        slack = max(now / self._hard[0], 1.0)
        steps = zip(soft[1:], self._hard[1:], self._free, self._up, self._down, strict=True)
        for most, hard, free, up, down in steps:
            if now <= most:
                now = min(most, max((now + free) / up, now))
            else:
                now = max(most, min(now * down - free, now, slack * hard))
            squared.append(now)
        squared[-1] = 0.0
        return np.sqrt(squared)

    def _ceiling(self, caps: Array) -> list[float]:
        """The greatest squared rate at each knot from which all later caps can be met."""
        at_knots = np.minimum(caps, np.concatenate((caps[:1], caps[:-1]))).tolist()
        ceiling = [now := 0.0]
        for cap, free, down in zip(at_knots[::-1], self._free[::-1], self._down[::-1], strict=True):
            ceiling.append(now := min(cap, (now + free) / down))
        return ceiling[::-1]
