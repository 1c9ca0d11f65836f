"""In contact, commands may run only a little ahead of where the arm really is.

Depth images place a surface to within several millimetres, and feedback shows exactly when the arm
has met it. So however late a recheck comes, the arm cannot press further than the leash.
"""

from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.kernel.bodies import Body, furthest
from interlock.kernel.sweep import Sweep

_PLAY = 0.0003
"""Metres of slack for which an arm at rest does not start, or noise would keep it twitching."""


@dataclass(frozen=True, eq=False)
class Contact:
    """Rows of a sweep along which a body may be touching something."""

    body: Body
    first: int
    last: int
    fixed: bool = False
    """The leash stays tied to the first row, and does not follow the arm."""

    def leash(
        self, sweep: Sweep, cursor: float, measured: Array, length: float, resting: bool
    ) -> float:
        """The place at which the body would be `length` metres ahead, or inf.

        That is ahead of its `measured` corners, or of where the contact begins if it has yet to.
        """
        places = sweep.places[self.first : self.last + 1]
        if cursor >= places[-1]:
            return np.inf
        link = self.body.link
        corners = sweep.corners[self.first : self.last + 1, link]
        ahead = furthest(
            corners - (corners[0] if self.fixed or cursor < places[0] else measured[link])
        )
        return _taut(places, ahead, cursor, length, _PLAY if resting else 0.0)


class Floor:
    """Bounds how far a payload is pressed down from where its support was first felt.

    A payload can slide up between the fingers, and a leash that follows the arm would go with it.
    """

    def __init__(self, up: Array, play: float) -> None:
        """`up` is in the robot's base frame. Feedback may be `play` metres out."""
        self._up, self._play = up, play
        self._felt: Array | None = None

    def limit(self, sweep: Sweep, link: int, cursor: float, now: Array, length: float) -> float:
        """The place at which a link would be `length` metres below that, or inf.

        `now` holds that link's commanded corners, and then its measured ones.
        """
        commanded, measured = now
        if self._felt is not None:
            moved = measured - self._felt
            sunk = -float((moved @ self._up).min())
            # An arm that has come all the way down was only late.
            if not -self._play < sunk < length - self._play / 2 or furthest(moved) > 2 * length:
                self._felt = None
        if self._felt is None and ((measured - commanded) @ self._up).max() > self._play:
            self._felt = measured
        if self._felt is None:
            return np.inf
        below = ((self._felt - sweep.corners[:, link]) @ self._up).max(axis=1)
        return _taut(sweep.places, below, cursor, length, 0.0)


def _taut(places: Array, ahead: Array, cursor: float, length: float, play: float) -> float:
    """The first place after the cursor at which `ahead` passes `length`, or inf."""
    # An arm that is already held back by more may ease off.
    now = float(np.interp(cursor, places, ahead))
    if now > length - play:
        length = now
    taut = (ahead > length) & (places > cursor)
    if not taut.any():
        return np.inf
    row = int(taut.argmax())
    return max(
        cursor, float(np.interp(length, ahead[row - 1 : row + 1], places[row - 1 : row + 1]))
    )
