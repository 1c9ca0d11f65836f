"""Where the robot stood when its run began: the only place at which `start_clearance` holds."""

import math
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.feedback import MAX_GAP
from interlock.motion.limits import gripper_joints
from interlock.note import Note
from interlock.records import DepthFrame
from interlock.world.repeats import metres
from interlock.world.world import World

LEFT = 0.005
"""Metres at the links by which the arm must travel before its start is beyond doubt."""
_JITTER = 0.01
"""Radians or metres by which two readings of a joint at rest may differ."""
_THROUGH = 2
"""So many links must be missing from a frame. One may be only a guard volume."""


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
        self._zeros = True  # Whether every reading so far has had the whole arm at exactly zero.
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
        if (self._sure and not self._zeros) or (self._last and stamp == self._last[0]):
            return False
        last, self._last = self._last, (stamp, q)
        arm, robot = self._arm, self._robot
        zeros, self._zeros = self._zeros, self._zeros and not q[arm].any()
        if last is None:
            self._q = self._q if self._sure else q
            return False
        seconds, speed = abs(stamp - last[0]), 2 * robot.max_velocity
        if zeros:
            # It was at rest. A silence is time for any move, but few encoders read exactly zero.
            speed = np.minimum(speed, seconds * robot.max_acceleration) * (seconds <= MAX_GAP)
        if (np.abs(q - last[1]) > _JITTER + seconds * speed)[arm].any():
            self._q = self._q if self._sure else q
            return True
        if self._q is None:
            return False
        if (np.abs(q - self._q) * self._robot.levers)[arm].max(initial=-math.inf) > LEFT:
            self.settle()
        return False

    def settle(self) -> None:
        """No later reading moves the start, unless it is zeros that the arm has never left."""
        if self._zeros:
            return
        if not self._sure and self._q is not None:
            self._note.keep({"positions": self._q.tolist()})
        self._sure = True

    def disown(self) -> None:
        """An earlier bridge has declared the clearance, so this one must not."""
        self.settle()
        if self._sure:
            self._q = None


def sees_through(frame: DepthFrame, corners: Array) -> bool:
    """Whether a frame shows that links are not in their boxes: (links, 8, 3), in its own frame."""
    missing, size = 0, frame.depth.shape[::-1]
    for box in corners[(corners[..., 2] > 0).all(axis=1)]:
        pixels = box[:, :2] / box[:, 2:] * (frame.fx, frame.fy) + (frame.cx, frame.cy)
        low, high = np.floor(pixels.min(axis=0)), np.ceil(pixels.max(axis=0)) + 1
        if (low >= 0).all() and (high <= size).all():
            patch = metres(frame.depth[int(low[1]) : int(high[1]), int(low[0]) : int(high[0])])
            # A dark link gives no readings, so its middle must have some.
            middle = patch[tuple(slice(n // 3, n - n // 3) for n in patch.shape)]
            missing += np.isfinite(middle).mean() > 0.9 and not (patch <= box[:, 2].max()).any()
    return missing >= _THROUGH
