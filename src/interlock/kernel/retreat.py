"""Inside the margin, motion passes if it goes no deeper.

The least relief that frees the first row is applied to every row. It is a shift for a body
against the world, and a smaller margin for the robot against itself.
"""

from collections.abc import Callable

import numpy as np

from interlock.arrays import Array
from interlock.kernel.probe import Obstacle, Probe
from interlock.kernel.standoff import DIRECTIONS
from interlock.kernel.sweep import SLACK

_GRAIN = 0.00002
_STRIDE = 0.002
"""Metres of travel within which a retreat that has no slack left must have gained."""

Relief = Callable[[Probe, float], Probe]


class Retreat:
    """Remembers where each retreat began, so that rechecks and new chunks cannot creep inwards.

    That is a configuration rather than a distance, because every new world measures it afresh.
    """

    def __init__(self, levers: Array) -> None:
        self._levers = levers
        self._anchors: dict[str, Array] = {}

    def leave(self, name: str) -> None:
        self._anchors.pop(name, None)

    def from_world(self, name: str, probe: Probe, last: int, deepest: float) -> Obstacle | None:
        """Check a body that starts at most `deepest` metres into its margin."""
        probe = probe.but(
            margins=np.broadcast_to(probe.margins[: last + 1].max(0), probe.margins.shape)
        )
        ways = DIRECTIONS
        for length in deepest / 2.0 ** np.arange(7):
            free = probe.frees(0, ways * length) / length
            if len(free):
                ways, reach = free, length
        if ways is DIRECTIONS:
            return probe.run(0, last)
        way = ways[(ways @ ways.mean(axis=0)).argmax()]
        return self._check(name, probe, last, reach, lambda p, size: p.but(shift=way * size))

    def from_self(self, name: str, probe: Probe, last: int, deepest: float) -> Obstacle | None:
        level = np.full_like(probe.self_margins, probe.self_margins[: last + 1].max())
        return self._check(
            name, probe, last, deepest, lambda p, size: p.but(self_margins=level - size)
        )

    def _check(
        self, name: str, probe: Probe, last: int, reach: float, relieve: Relief
    ) -> Obstacle | None:
        here = _least(probe, reach, relieve)
        if here is None:
            return probe.run(0, last)
        anchor = self._anchors.get(name)
        began = (
            None if anchor is None else _least(probe.but(rows=anchor[None]), reach + SLACK, relieve)
        )
        if began is None or here <= began:
            self._anchors[name], began = probe.rows[0], here
        found = relieve(probe, began + SLACK).run(0, last)
        travel = np.abs(probe.rows[: last + 1] - probe.rows[0]) @ self._levers
        stride = int((travel > _STRIDE).argmax()) or last
        if (
            not found
            or found.row >= stride
            or relieve(probe, here - 2 * _GRAIN).run(stride, stride)
        ):
            return found
        # With its slack used up, it may still go if it is plainly on its way out.
        leaving = relieve(probe, here + SLACK / 2).run(0, stride)
        return leaving or relieve(probe, here).run(stride, last)


def _least(probe: Probe, most: float, relieve: Relief) -> float | None:
    """The least relief under which the first row is clear."""
    if relieve(probe, most).run(0, 0):
        return None
    low, high = 0.0, most
    while high - low > _GRAIN:
        middle = (low + high) / 2
        low, high = (middle, high) if relieve(probe, middle).run(0, 0) else (low, middle)
    return high
