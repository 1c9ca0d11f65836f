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
        # An arm that is already held back by more may ease off.
        now = float(np.interp(cursor, places, ahead))
        if now > length - (_PLAY if resting else 0):
            length = now
        taut = (ahead > length) & (places > cursor)
        if not taut.any():
            return np.inf
        row = int(taut.argmax())
        return max(
            cursor, float(np.interp(length, ahead[row - 1 : row + 1], places[row - 1 : row + 1]))
        )
