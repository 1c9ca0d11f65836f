"""The one interpolation that the kernel, the HAL and the simulator share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from interlock.arrays import Array


@dataclass(frozen=True, eq=False)
class Spline:
    """Between two knots, the cubic through their positions and velocities.

    It is what `joint_trajectory_controller` runs when points carry no accelerations. Outside
    its times it holds the nearer end.
    """

    times: Array
    """(n,) seconds, strictly rising."""
    positions: Array
    """(n, joints)"""
    velocities: Array
    """(n, joints)"""

    @property
    def start(self) -> float:
        return float(self.times[0])

    @property
    def end(self) -> float:
        return float(self.times[-1])

    def at(self, times: ArrayLike) -> tuple[Array, Array]:
        """Positions and velocities at one time, or at an array of them."""
        if len(self.times) == 1:
            first = np.zeros(np.shape(times), dtype=np.intp)
            return self.positions[first], self.velocities[first]
        times = np.minimum(np.maximum(times, self.times[0]), self.times[-1])
        index = self.times[1:-1].searchsorted(times, "right")
        begin = self.times[index]
        span = (self.times[index + 1] - begin)[..., None]
        u = (times - begin)[..., None] / span
        q0, v0 = self.positions[index], self.velocities[index]
        square, cube = _terms(
            (self.positions[index + 1] - q0) / span, v0, self.velocities[index + 1]
        )
        return q0 + span * u * (v0 + u * (square + u * cube)), v0 + u * (2 * square + 3 * u * cube)

    def accelerations(self) -> tuple[Array, Array]:
        """At the start and the end of each segment, (n - 1, joints). It is linear in between."""
        return end_accelerations(
            np.diff(self.positions, axis=0),
            self.velocities[:-1],
            self.velocities[1:],
            np.diff(self.times)[:, None],
        )

    def through(self, times: Array) -> "Spline":
        """This curve with knots at `times`. It is exact if they include its own between them."""
        return Spline(times, *self.at(times))

    def then(self, other: "Spline") -> "Spline":
        """This curve and then another, whose first knot takes the place of this one's last."""
        return Spline(
            np.concatenate((self.times[:-1], other.times + (self.end - other.start))),
            np.vstack((self.positions[:-1], other.positions)),
            np.vstack((self.velocities[:-1], other.velocities)),
        )

    def knots(self, start: float, end: float) -> Array:
        """`start`, the times of the knots after it, and `end`."""
        if end <= start:
            return np.array([start])
        # A sliver of a segment would turn rounding error into acceleration.
        first, last = self.times.searchsorted((start + 1e-6, end - 1e-6))
        return np.concatenate(([start], self.times[first:last], [end]))


def end_accelerations(step: Array, v0: Array, v1: Array, span: Array) -> tuple[Array, Array]:
    """The accelerations at both ends of a cubic that covers `step` in `span` seconds."""
    square, cube = _terms(step / span, v0, v1)
    return 2 * square / span, (2 * square + 6 * cube) / span


def subdivide(times: Array, pieces: ArrayLike) -> Array:
    """Cut each interval of `times` evenly into its own number of `pieces`, rounded up."""
    counts = np.maximum(np.ceil(np.asarray(pieces) - 1e-9), 1)
    marks = np.concatenate(([0.0], np.cumsum(counts)))
    return np.interp(np.arange(marks[-1] + 1), marks, times)


def _terms(slope: Array, v0: Array, v1: Array) -> tuple[Array, Array]:
    cube = v0 + v1 - 2 * slope
    return slope - v0 - cube, cube
