"""A payload is lifted from, and let go at, the place where its support holds it.

A grip off centre, or a command that leads on into a support, strains the arm. Friction then gives
way all at once, and the arm springs at a speed that no pacing can lower. So before it lifts or
lets go, it is told to be where it is.
"""

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.kernel.bodies import furthest
from interlock.kernel.grip import Grip
from interlock.kernel.judge import Judge
from interlock.kernel.pace import LIFT_OFF
from interlock.motion.motion import Motion
from interlock.records import HalStatus

SETTLED = 0.05
"""Seconds at rest after which an arm that is off its path is held there, and not just late."""


class Seat:
    """Where one gripper's payload stands, if the arm is strained there."""

    def __init__(self, judge: Judge, grip: Grip) -> None:
        self._judge, self._grip, self._robot = judge, grip, judge.bodies.robot
        self._play = self._robot.tracking.at_rest
        self._arm = self._robot.moving(grip.gripper.hand)
        self._q: Array | None = None
        self._waiting = False
        self._since = np.inf
        self._lifted: Array | None = None
        """The last grasp that has left its place. From then on, the strain is the load's weight."""

    def strained(self, hal: HalStatus) -> bool:
        """Whether something holds the hand, with its payload, off its path."""
        return self._loaded and bool(self._apart(hal.commanded, hal.positions) > self._play)

    def limit(
        self, motion: Motion, place: float, hal: HalStatus, touching: bool, depth: float
    ) -> float:
        """The place at which a `touching` payload would begin to come free under strain, or inf."""
        self._waiting = False
        if self._q is not None or not (touching and self.strained(hal)):
            return np.inf
        ahead = motion.times >= place
        times, rows = motion.times[ahead], motion.positions[ahead]
        near = self._apart(rows, hal.positions) <= depth
        rises = self._rises(rows, hal.positions)
        begins = []
        for frees, measure in (
            (rises > LIFT_OFF, rises),
            (near & self._grip.lets_go(rows), self._grip.opening(rows)),
        ):
            if frees.any():
                steady = np.flatnonzero(np.diff(measure[: frees.argmax() + 1]) <= 0)
                begins.append(float(times[steady[-1] + 1]) if len(steady) else place)
        self._waiting = bool(begins)
        return min(begins, default=np.inf)

    def found(self, hal: HalStatus, resting: bool, now: float) -> bool:
        """Follow the feedback, and say if it has just shown where the payload stands."""
        taken = self._grip.taken_at
        if taken is not None and self._rises(hal.commanded, taken) > LIFT_OFF:
            self._lifted = taken
        if self._q is not None:
            if not self._loaded or self._apart(self._q, hal.positions) > 2 * self._play:
                self._q, self._lifted = None, taken
            return False
        self._since = min(self._since, now) if self._waiting and resting else np.inf
        if now - self._since < SETTLED:
            return False
        self._q, self._waiting, self._since = hal.positions, False, np.inf
        return True

    def kept(self, rows: Array, hal: HalStatus, depth: float) -> Array:
        """The rows, made to free the payload from its seat if they do so within `depth` of it."""
        seat = self._q
        if seat is None:
            return rows
        near, rises = self._apart(rows, seat) <= depth, self._rises(rows, seat)
        if (risen := rises > LIFT_OFF).any():
            # They keep their heights, or a policy that plans afresh each time would never lift.
            up = int(risen.argmax())
            there = _run(near & (risen.cumsum() == 0), max(up - 1, 0))
            instead = seat + np.outer(rises.clip(0) / rises[up], rows[up] - seat)
        elif (opened := near & self._grip.lets_go(rows)).any():
            there, instead = _run(near, int(opened.argmax())), np.tile(seat, (len(rows), 1))
        else:
            return rows
        rows = np.where(there[:, None] & self._arm, instead, rows)
        if not ((there[0] or risen[0]) and self.strained(hal)):
            return rows
        # The strain comes off before anything else happens.
        first = np.where(self._arm, seat, rows[0])
        first[self._grip.joint] = hal.commanded[self._grip.joint]
        return np.vstack((first, rows))

    @property
    def _loaded(self) -> bool:
        hand = self._grip.gripper.hand
        return any(piece.link == hand for piece in self._judge.kernel.world.payloads)

    def _apart(self, rows: Array, q: Array) -> Array:
        """Metres from `q` to each row, at the hand or its payload."""
        bodies = self._judge.bodies
        hand = bodies.outline.links.index(self._grip.gripper.hand)
        return furthest(bodies.corners(rows)[..., hand, :, :] - bodies.corners(q)[hand])

    def _rises(self, rows: Array, q: Array) -> Array:
        """Metres by which each row has the hand above `q`; 0 once the payload has been lifted."""
        if self._grip.taken_at is None or self._grip.taken_at is self._lifted:
            return np.zeros(rows.shape[:-1])
        hand, up = self._grip.gripper.hand, self._judge.kernel.world.base[2, :3]
        step = self._robot.pose(rows, hand)[..., :3, 3] - self._robot.pose(q, hand)[:3, 3]
        return np.asarray(step @ up)


def _run(flags: NDArray[np.bool_], index: int) -> NDArray[np.bool_]:
    """The unbroken run of true flags that holds `index`, if there is one."""
    breaks = np.cumsum(~flags)
    return np.asarray(flags & (breaks == breaks[index]) & flags[index])
