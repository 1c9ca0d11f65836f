"""A planner's timed points as a chunk."""

import math

import numpy as np

from interlock.arrays import MAX_ROWS, Array
from interlock.errors import InputError
from interlock.motion.rows import MAX_SECONDS
from interlock.motion.spline import Spline

STEP = 0.02
"""Seconds between rows, unless that would make too many."""
MAX_POINTS = 20_000


def check_times(times: Array) -> None:
    if times[0] < 0 or (np.diff(times) <= 0).any():
        raise InputError("time_from_start must start at 0 or later, and rise from point to point")
    if times[-1] > MAX_SECONDS:
        raise InputError(f"the trajectory takes {times[-1]:g} s, and the most is {MAX_SECONDS:g} s")


def resample(
    times: Array, positions: Array, velocities: Array | None, start: Array
) -> tuple[Array, float]:
    """Rows and their dt, for an arm at rest at `start`.

    As in `joint_trajectory_controller`, the path is cubic with velocities, and else straight.
    """
    if times[0] > 0:
        times, positions = np.append(0.0, times), np.vstack((start, positions))
        velocities = None if velocities is None else np.vstack((np.zeros_like(start), velocities))
    count = min(max(math.ceil(times[-1] / STEP), 1), MAX_ROWS)
    at = np.linspace(0, times[-1], count + 1)[1:]
    if velocities is None:
        rows = np.column_stack([np.interp(at, times, column) for column in positions.T])
    else:
        rows = Spline(times, positions, velocities).at(at)[0]
    return rows, max(float(times[-1]) / count, STEP / 2)
