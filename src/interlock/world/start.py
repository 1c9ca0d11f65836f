"""Where the robot stood when its run began: the only place at which `start_clearance` holds."""

import math
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.feedback import MAX_GAP
from interlock.motion.limits import gripper_joints
from interlock.note import Note
from interlock.world.world import World

LEFT = 0.005
"""Metres at the links by which the arm must travel before its start is beyond doubt."""
_JITTER = 0.01
"""Radians or metres by which two readings of a joint at rest may differ."""


class Start:
    """It is noted in the `run` folder, so that no restart takes the clearance somewhere else."""

    def __init__(self, scene: Scene, run: Path | None = None) -> None:
        self._robot = robot = scene.load_robot()
        self._clearance = scene.start_clearance
        self._arm = np.delete(np.arange(len(robot.joint_names)), gripper_joints(robot))
        self._note = Note(run if self._clearance else None, "start")
        self._last: tuple[float, Array] | None = None
        self._q: Array | None = None
        self._sure = self._note.values is not None
        # A base may have moved while no bridge watched it.
        if self._note.values and not robot.base:
            self._q = np.array(self._note.values["positions"])

    def declare(self, world: World, q: Array, carried: float) -> None:
        """Clear the robot's own place, and what is left of the clearance around its start.

        Its base has `carried` any part of the world by up to that many metres.
        """
        world.declare_clear_around(q, 0.0)
        if self._q is not None and carried < self._clearance:
            world.declare_clear_around(self._q, self._clearance - carried)

    def is_corrected(self, stamp: float, q: Array) -> bool:
        """Take a reading, and say whether it shows that those before were not the robot's.

        Until it has reached its encoders, a driver may report zeros or a configured position.
        """
        if self._sure or (self._last and stamp == self._last[0]):
            return False
        last, self._last = self._last, (stamp, q)
        if last is None or self._q is None:
            self._q = q
            return False
        arm, seconds = self._arm, abs(stamp - last[0])
        if seconds > MAX_GAP and not last[1][arm].any():
            seconds = 0.0  # Time enough for any move, but no encoders read exactly zero.
        possible = _JITTER + 2 * seconds * self._robot.max_velocity
        if (np.abs(q - last[1]) > possible)[arm].any():
            self._q = q
            return True
        if (np.abs(q - self._q) * self._robot.levers)[arm].max(initial=-math.inf) > LEFT:
            self.settle()
        return False

    def settle(self) -> None:
        """No later reading moves the start."""
        if not self._sure and self._q is not None:
            self._note.keep({"positions": self._q.tolist()})
        self._sure = True

    def disown(self) -> None:
        """An earlier bridge has declared the clearance, so this one must not."""
        self.settle()
        self._q = None
