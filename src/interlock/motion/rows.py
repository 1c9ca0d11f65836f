"""A chunk's rows: checked, put in the robot's order, and rid of jitter."""

from collections.abc import Sequence

import numpy as np

from interlock.arrays import MAX_ROWS, Array, finite
from interlock.errors import InputError
from interlock.motion.limits import gripper_joints
from interlock.robot.model import Robot

MAX_SECONDS = 60.0
"""The longest that a chunk may take, at its own pace or at the joints' speed limits."""
MIN_DT = 0.001
JITTER = 0.0015
"""Metres at the links by which smoothing may move a row."""


def read_rows(robot: Robot, names: Sequence[str], rows: Array, dt: float, q: Array) -> Array:
    """Return rows for all of the robot's joints, or refuse the chunk whole.

    Joints that the chunk leaves out stay at `q`, where the arm is.
    """
    if not MIN_DT <= dt <= MAX_SECONDS:
        raise InputError(f"dt must be from {MIN_DT} to {MAX_SECONDS:g} seconds, not {dt}")
    if np.ndim(rows) and len(rows) > MAX_ROWS:
        raise InputError(f"a chunk may have {MAX_ROWS} rows, but this one has {len(rows)}")
    for index, name in enumerate(names):
        if name not in robot.joint_names:
            valid = ", ".join(robot.joint_names)
            raise InputError(f"the chunk names an unknown joint {name!r}; choose from {valid}")
        if name in names[:index]:
            raise InputError(f"the chunk names the joint {name!r} twice")
    if not names:
        raise InputError("the chunk names no joint")
    given = finite(rows, "the chunk's rows", None, len(names))
    full = np.tile(q, (len(given), 1))
    full[:, [robot.joint_names.index(name) for name in names]] = given
    # Policies overdrive a gripper to mean "shut", and its driver saturates.
    grippers = gripper_joints(robot)
    full[:, grippers] = full[:, grippers].clip(robot.lower[grippers], robot.upper[grippers])
    with np.errstate(over="ignore"):
        seconds = durations(robot, np.vstack((q, full)), dt).sum()
    if not seconds <= MAX_SECONDS:
        raise InputError(
            f"the chunk would take {seconds:.3g} s, and the most is {MAX_SECONDS:g} s: "
            "send fewer rows, in radians and metres"
        )
    return full


def durations(robot: Robot, rows: Array, asked: float | Array) -> Array:
    """Seconds from each row to the next: as asked, or longer where a joint cannot go that fast."""
    needed = np.abs(np.diff(rows, axis=0)) / robot.max_velocity
    needed[:, gripper_joints(robot)] = 0
    return np.asarray(np.maximum(asked, needed.max(axis=1)))


def smooth(robot: Robot, rows: Array) -> Array:
    """Take out jitter, which would cost time in acceleration. The first and last rows stay."""
    smoothed = rows.copy()
    for _ in range(2):
        smoothed[1:-1] = (smoothed[:-2] + 2 * smoothed[1:-1] + smoothed[2:]) / 4
    change = smoothed - rows
    change[:, gripper_joints(robot)] = 0
    share = JITTER / np.maximum(np.abs(change) @ robot.levers, JITTER)
    return np.asarray(rows + change * share[:, None])
