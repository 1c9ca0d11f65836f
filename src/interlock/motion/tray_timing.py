"""Timing a path on which the robot carries a tray."""

import numpy as np

from interlock.arrays import Array
from interlock.motion.spline import Spline
from interlock.motion.timing import Timing
from interlock.motion.tray import SHAPING, Load, changes
from interlock.robot.model import Robot

_SLACK = 1.05
"""As `Timing`'s, within what `SHAPING` leaves of the grip."""
_OCTAVES, _HALVINGS = 32.0, 10
"""A segment's cap is found to 2%, down to this many octaves below the joints' own."""


class TrayTiming(Timing):
    """Adds two lines to the joints' two, which bound each segment's change of the squared rate.

    The grip is so slight that holding a rate may be too much: where the path itself speeds up,
    the rate must fall. So unlike the joints' lines, these need not have 0 between them.
    """

    def __init__(self, path: Spline, robot: Robot, fastest: float) -> None:
        self._lines: list[list[float]] = []
        super().__init__(path, robot, fastest)
        assert robot.tray
        room, curving, changing = Load(self.path, robot, robot.tray).bounds(SHAPING)
        changing[:, 1] += curving[:, 1]  # By a segment's end, its rate has changed.
        free, up, down = np.array((self._free, self._up, self._down))

        def at(squared: Array, which: Array | slice = slice(None)) -> tuple[Array, Array, Array]:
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

        # What the grip allows is convex, so the chords from rest to the cap are safe.
        (least, most, _), (low, high, _) = at(np.zeros_like(caps)), at(caps)
        lines = caps, least, 1 + (low - least) / caps, most, 1 + (high - most) / caps
        self._lines = np.column_stack((*lines, free, up, down)).tolist()
        self._hard = self._ceiling(self._caps)

    def can_enter(self, rate: float) -> bool:
        return rate * rate <= _SLACK * self._hard[0]

    def rates(self, start: float, wanted: Array) -> Array:
        soft = self._ceiling(np.minimum(self._caps, wanted * wanted))
        squared = [now := start * start]
        for aim, hard, line in zip(soft[1:], self._hard, self._lines, strict=False):
            _, least, falling, most, rising, free, up, down = line
            slack = max(now / hard, 1.0)
            now /= slack
            floor = max(least + falling * now, min(now * down - free, now))
            roof = min(most + rising * now, max((now + free) / up, now))
            squared.append(now := min(max(aim, slack * floor), slack * roof))
        squared[-1] = 0.0
        return np.sqrt(squared)

    def _ceiling(self, caps: Array) -> list[float]:
        at_knots = np.minimum(caps, np.concatenate((caps[:1], caps[:-1]))).tolist()
        ceiling = [now := 0.0]
        for joints, line in zip(at_knots[::-1], self._lines[::-1], strict=False):
            cap, least, falling, _, _, free, _, down = line
            slowing = (now - least) / falling if falling > 0 else cap
            ceiling.append(now := min(joints, (now + free) / down, cap, slowing))
        return ceiling[::-1]
