"""Timing a path on which the robot carries a tray."""

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.motion.spline import Spline
from interlock.motion.timing import Timing
from interlock.motion.tray import SHAPING, Load, changes
from interlock.robot.model import Robot

_SLACK = 1.05
"""As `Timing`'s, within what `SHAPING` leaves of the grip."""
_RUNGS = (0.0, 1 / 27, 1 / 9, 1 / 3, 1.0)
"""The shares of a segment's cap at which its bounds are exact."""
_Some = NDArray[np.intp] | slice
_Flags = NDArray[np.bool_]
_Lines = list[list[float]]
"""Each gives the next squared rate from this one, as an offset and a slope."""
_OCTAVES, _HALVINGS = 32.0, 10
"""A segment's cap is found to 2%, down to this many octaves below the joints' own."""


class TrayTiming(Timing):
    """Adds the tray's lines to the joints', which bound each segment's change of squared rate.

    The grip is so slight that holding a rate may be too much: where the path itself speeds up,
    the rate must fall. So unlike the joints' lines, these need not have 0 between them.
    """

    def __init__(self, path: Spline, robot: Robot, fastest: float) -> None:
        self._segments: list[tuple[float, _Lines, _Lines, float, float, float]] = []
        super().__init__(path, robot, fastest)
        assert robot.tray
        room, curving, changing = Load(self.path, robot, robot.tray).bounds(SHAPING)
        changing[:, 1] += curving[:, 1]  # By a segment's end, its rate has changed.
        # What runs is a cubic through the timed knots. Its acceleration is the straight line that
        # best fits the true one, so at the ends it misses by a sixth of that one's square term.
        changing -= 1.25 / 6 * np.diff(curving, axis=1)
        curving, changing = (ends + (ends - ends[:, ::-1]) / 6 for ends in (curving, changing))
        free, up, down = np.array((self._free, self._up, self._down))

        def at(squared: Array, which: _Some = slice(None)) -> tuple[Array, Array, _Flags]:
            """The least and greatest change, and whether some change suits the joints too."""
            spare = room[which] - curving[which] * squared[:, None, None]
            least, most = changes(spare, changing[which])
            # Falling to 0 is left for the path's end.
            floor = np.maximum(squared * down[which] - free[which], squared / 4) - squared
            roof = (squared + free[which]) / up[which] - squared
            fits = np.maximum(least, np.minimum(floor, 0)) <= np.minimum(most, np.maximum(roof, 0))
            return least, most, fits

        caps = self._caps.copy()
        if len(tight := np.flatnonzero(~at(caps)[2])):
            octaves, step = np.full(len(tight), -_OCTAVES), _OCTAVES
            for _ in range(_HALVINGS):
                step /= 2
                octaves += step * at(caps[tight] * 2 ** (octaves + step), tight)[2]
            caps[tight] *= 2**octaves

        # What the grip allows is convex, so chords between its bounds at a few rates are safe.
        rungs = np.outer(_RUNGS, caps)
        after = rungs + np.array([at(rung)[:2] for rung in rungs]).swapaxes(0, 1)
        slopes = np.diff(after, axis=1) / np.diff(rungs, axis=0)
        lines = np.stack((after[:, :-1] - slopes * rungs[:-1], slopes), axis=-1)
        floors, roofs = lines.swapaxes(1, 2).tolist()
        joints = self._free, self._up, self._down
        self._segments = list(zip(caps.tolist(), floors, roofs, *joints, strict=True))
        self._hard = self._ceiling(self._caps)

    def can_enter(self, rate: float) -> bool:
        return rate * rate <= _SLACK * self._hard[0]

    def rates(self, start: float, wanted: Array) -> Array:
        soft = self._ceiling(np.minimum(self._caps, wanted * wanted))
        squared = [now := start * start]
        for aim, hard, segment in zip(soft[1:], self._hard, self._segments, strict=False):
            _, floors, roofs, free, up, down = segment
            slack = max(now / hard, 1.0)
            now /= slack
            floor = max(
                *[offset + slope * now for offset, slope in floors], min(now * down - free, now)
            )
            roof = min(
                *[offset + slope * now for offset, slope in roofs], max((now + free) / up, now)
            )
            squared.append(now := min(max(aim, slack * floor), slack * roof))
        squared[-1] = 0.0
        return np.sqrt(squared)

    def _ceiling(self, caps: Array) -> list[float]:
        at_knots = np.minimum(caps, np.concatenate((caps[:1], caps[:-1]))).tolist()
        ceiling = [now := 0.0]
        for joints, segment in zip(at_knots[::-1], self._segments[::-1], strict=False):
            cap, floors, _, free, _, down = segment
            slowing = [(now - offset) / slope for offset, slope in floors if slope > 0]
            ceiling.append(now := min(joints, (now + free) / down, cap, *slowing))
        return ceiling[::-1]
