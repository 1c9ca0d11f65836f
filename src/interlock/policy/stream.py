"""Where each chunk of a policy starts, given the chunks before it."""

import numpy as np

from interlock.arrays import Array
from interlock.policy.actions import Actions, Start
from interlock.records import Cause, HalStatus, Receipt
from interlock.robot.model import Robot

LEAD, LEAD_TIME = 0.03, 0.3
"""Targets may lead the arm by this many metres, and this many seconds at its present speed."""


class Stream:
    """Steps add up from the row that is due, so that the arm's lag loses none of them.

    They do not pile up while the arm is held or slowed: it would run on after the policy.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, self._number = robot, 0
        self._last: tuple[Array, float, float] | None = None
        """The last chunk's start and rows, when it was sent, and its dt."""

    def rows(
        self,
        actions: Actions,
        values: list[Array],
        dt: float,
        now: float,
        hal: HalStatus,
        seen: HalStatus | None,
        receipt: Receipt | None,
    ) -> tuple[Array, int | None]:
        """Rows of all the robot's joints, and the first that was out of reach, if any was.

        `seen` is what the policy has observed since its last chunk.
        """
        start, asked = hal.commanded, len(values[0])
        adding = [index for group in actions.groups if group.adds_up for index in group.indices]
        levers, excess = self._robot.levers[adding], 0.0
        if seen and asked > 1:
            # The policy planned from what it saw, and has allowed for the lag itself.
            start = seen.commanded
        elif (
            self._last and receipt and (receipt.chunk, receipt.cause) == (self._number, Cause.NONE)
        ):
            path, sent, step = self._last
            # One row is a step, however soon the next one comes.
            due = path[min(max(round((now - sent) / step), len(path) == 2), len(path) - 1)]
            allowed = LEAD + LEAD_TIME * np.abs(hal.velocities[adding]) @ levers
            excess = np.abs(due - start)[adding] @ levers / allowed - 1
            if asked == 1 or excess <= 0:
                start = due
        rows = actions.rows(values, dt, Start(start, (seen or hal).positions))
        if len(rows) == asked == 1 and excess > 0:
            # To start again from the arm would send it back, after the rows that still wait.
            stride, lead = (rows[0] - start)[adding], (start - hal.commanded)[adding]
            if (stride * levers) @ (lead * levers) > 0:
                rows[0, adding] -= stride * min(excess, 1.0)
        self._last = np.vstack((start, rows)), now, dt
        self._number = receipt.chunk + 1 if receipt else 1
        return rows if len(rows) else start[None], len(rows) if len(rows) < asked else None
