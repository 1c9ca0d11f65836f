"""Inferring grasp, slip and release from a gripper's commands and feedback."""

from collections import deque
from collections.abc import Iterator
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.robot.model import Gripper, Robot

# Shares of the gripper's whole travel.
SQUEEZE = 0.05
"""How much further shut than it is a gripper must be told to be, to be holding something."""
NUDGE = 0.02
"""The same, if it would have been told to squeeze had the motion not been held."""
EMPTY = 0.025
"""Nothing is held within this of shut."""
STILL = 0.008
MOVED = 0.06
"""A gripper that opens this far has let go. If it closes this far, its payload has slipped."""

STILL_FOR = 0.06
"""Seconds for which a squeezing gripper must stay still."""
CLOSING = 0.5
"""Seconds for which closing fingers count as still open, unless they have stalled."""


class Event(Enum):
    GRASPED = auto()
    SLIPPED = auto()
    """It still holds something, but not as it did."""
    RELEASED = auto()
    LOST = auto()
    """It has closed on nothing."""


class Grip:
    """One gripper. Openings run from 0, shut, to 1."""

    def __init__(self, robot: Robot, gripper: Gripper) -> None:
        self.gripper = gripper
        self.joint = robot.joint_names.index(gripper.joint)
        self.held: float | None = None
        """The opening at which it has stalled on something."""
        self.taken_at: Array | None = None
        """The commanded joints at which it last took hold."""
        self.recent: deque[tuple[float, float]] = deque()
        """The times and openings of its latest feedback."""

    def opening(self, q: Array) -> Array:
        gripper = self.gripper
        return (q[..., self.joint] - gripper.closed) / (gripper.open - gripper.closed)

    def position(self, opening: Array | float) -> Array | float:
        return self.gripper.closed + opening * (self.gripper.open - self.gripper.closed)

    def lets_go(self, rows: Array) -> NDArray[np.bool_]:
        """Which rows tell it to release what it holds."""
        return self.opening(rows) > (np.inf if self.held is None else self.held + MOVED)

    def observe(
        self, stamp: float, measured: Array, commanded: Array, withheld: Array | None = None
    ) -> Event | None:
        """`withheld` is the last row of a chunk that is being held."""
        opening, recent = float(self.opening(measured)), self.recent
        if recent and stamp == recent[-1][0]:
            return None
        if recent and stamp < recent[-1][0]:
            recent.clear()
        recent.append((stamp, opening))
        while recent[0][0] < stamp - CLOSING:
            recent.popleft()
        moving = [time for time, past in recent if abs(past - opening) > STILL]
        since = [time for time, _ in recent if not moving or time > moving[-1]]
        still = stamp - since[0] >= STILL_FOR - 1e-9
        meant = withheld is not None and opening > self.opening(withheld) + SQUEEZE
        least = float(self.opening(commanded)) + (NUDGE if meant else SQUEEZE)
        stalled = still and opening > max(least, EMPTY)

        if self.held is None:
            # Wide open and still, it has only been slow to start.
            event = Event.GRASPED if stalled and opening < 1 - STILL else None
        elif opening > self.held + MOVED:
            event = Event.RELEASED
        elif opening <= EMPTY:
            event = Event.LOST
        elif still and opening < self.held - MOVED:
            event = Event.SLIPPED if stalled else Event.LOST
        else:
            event = None
        if event:
            self.held = opening if event in (Event.GRASPED, Event.SLIPPED) else None
            self.taken_at = commanded if event is Event.GRASPED else None
        return event


class Grips:
    """Where the fingers will really be along rows of commands."""

    def __init__(self, robot: Robot) -> None:
        self.each = [Grip(robot, gripper) for gripper in robot.grippers]

    def expected(self, rows: Array) -> Array:
        """A gripper closes no further than what it holds."""
        return self._at_least(rows, [(g, g.held) for g in self.each if g.held is not None])

    def widest(self, rows: Array) -> Array:
        """With each empty gripper as open as it has lately been."""
        empty = [grip for grip in self.each if grip.held is None and grip.recent]
        return self._at_least(rows, [(g, min(max(o for _, o in g.recent), 1)) for g in empty])

    def lagging(self, rows: Array) -> Array | None:
        """With the grippers staying where they are, if one is far from the first row."""
        seen = [(grip, min(max(grip.recent[-1][1], 0), 1)) for grip in self.each if grip.recent]
        if all(abs(opening - grip.opening(rows[0])) <= MOVED / 2 for grip, opening in seen):
            return None
        rows = rows.copy()
        for grip, opening in seen:
            rows[:, grip.joint] = grip.position(opening)
        return rows

    def releases(self, rows: Array) -> Iterator[tuple[Gripper, int]]:
        """Each gripper that the rows tell to let go, and the row at which they do."""
        for grip in self.each:
            if (opened := grip.lets_go(rows)).any():
                yield grip.gripper, int(opened.argmax())

    @staticmethod
    def _at_least(rows: Array, openings: list[tuple[Grip, float]]) -> Array:
        rows = rows.copy()
        for grip, least in openings:
            rows[:, grip.joint] = grip.position(np.maximum(grip.opening(rows), least))
        return rows
