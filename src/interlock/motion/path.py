"""The curve through a chunk's rows, timed as the chunk asks."""

import numpy as np

from interlock.arrays import Array
from interlock.motion.limits import CORNERING, acceleration_limits, gripper_joints, running_sum
from interlock.motion.rows import durations
from interlock.motion.spline import Spline, end_accelerations, subdivide
from interlock.robot.model import Robot

CORNER = 0.07
"""Seconds. Rows further apart are joined by a straight line, rounded over this long at each end."""
SWING = 0.002
"""Metres. A corner that would take the links further from the straight line is taken tighter."""
_OVERSHOOT = 0.002
BLEND = 0.25
"""The most seconds over which a new chunk is blended into the path before it."""


def through_rows(
    robot: Robot, rows: Array, asked: Array, slope: Array | None
) -> tuple[Spline, Array]:
    """The path from `rows[0]` at time 0, and the time of each later row on it.

    `asked` is the seconds from each row to the next, and `slope` the velocity at the first row,
    if that is already fixed. If the rows keep within the joints' limits, so does the path.
    """
    due = running_sum(durations(robot, rows, asked))
    times = subdivide(due, np.diff(due) / CORNER)
    times, rows = _pace_grippers(robot, times, _between(due, rows, times))
    slopes = _slopes(robot, times, rows, slope)
    if (wide := _swing(robot, times, rows, slopes) > SWING).any():
        finer = subdivide(times, 1 + wide)
        times, rows = finer, _between(times, rows, finer)
        slopes = _slopes(robot, times, rows, slope)
    return Spline(times, rows, slopes), due[1:]


def blend(robot: Robot, path: Spline, rate: float) -> Spline:
    """Drop the fewest knots after the first that let an arm at `rate` enter without slowing."""
    count = int(path.times.searchsorted(BLEND, "right"))
    if count <= 2:
        return path
    q0, v0 = path.positions[0], path.velocities[0]
    ends, slopes, spans = (
        path.positions[1:count],
        path.velocities[1:count],
        path.times[1:count, None],
    )
    begin, end = end_accelerations(ends - q0, v0, slopes, spans)
    curving = np.maximum(np.abs(begin), np.abs(end)) * rate * rate
    fits = (curving <= CORNERING * acceleration_limits(robot)).all(axis=1)
    swings = np.stack((q0 + v0 * spans / 3, ends - slopes * spans / 3))
    fits &= ((robot.lower <= swings) & (swings <= robot.upper)).all(axis=(0, 2))
    if not fits.any():
        return path
    keep = np.r_[0, 1 + fits.argmax() : len(path.times)]
    return Spline(path.times[keep], path.positions[keep], path.velocities[keep])


def _between(times: Array, rows: Array, finer: Array) -> Array:
    """Rows at `finer` times, on the straight lines between those given."""
    if len(finer) == len(times):
        return rows
    return np.column_stack([np.interp(finer, times, column) for column in rows.T])


def _swing(robot: Robot, times: Array, rows: Array, slopes: Array) -> Array:
    """Roughly the metres by which the links leave the straight line, on each segment."""
    steps = np.diff(rows, axis=0) * robot.levers
    ends = np.stack((slopes[:-1], slopes[1:])) * robot.levers
    length = np.maximum(np.sqrt(np.square(steps).sum(axis=1)), 1e-9)
    # A slope that points back, or is over three times the chord's, runs off the line's end.
    along = np.square(((ends * steps).sum(axis=2) / length).clip(0, 3 * length / np.diff(times)))
    aside = np.sqrt(np.maximum(np.square(ends).sum(axis=2) - along, 0))
    return np.asarray(aside.sum(axis=0) * np.diff(times) * 4 / 27)


def _slopes(robot: Robot, times: Array, rows: Array, first: Array | None) -> Array:
    """Nearly those of the cubic spline with the least acceleration, but never ringing."""
    spans = np.diff(times)[:, None]
    chords = np.diff(rows, axis=0) / spans
    before, after = chords[:-1], chords[1:]
    weight = spans[1:] / (spans[:-1] + spans[1:])
    centred = weight * before + (1 - weight) * after

    # Fritsch and Carlson's bound keeps a joint monotone between two rows. One that turns back
    # needs a little room to do so smoothly, unless it is at a limit or standing still.
    inner = rows[1:-1]
    room = np.minimum(
        _OVERSHOOT / robot.levers, np.minimum(inner - robot.lower, robot.upper - inner) / 3
    )
    room[:, gripper_joints(robot)] = 0
    turning = (before * after != 0) * np.maximum(room, 0) * 3 / np.maximum(spans[:-1], spans[1:])
    most = np.maximum(3 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0), turning)

    slopes = np.vstack((chords[0], centred.clip(-most, most), chords[-1]))
    for _ in range(2):
        neighbours = weight * slopes[:-2] + (1 - weight) * slopes[2:]
        slopes[1:-1] = (1.5 * centred - neighbours / 2).clip(-most, most)
    if first is not None:
        slopes[0] = first
    return slopes


def _pace_grippers(robot: Robot, times: Array, rows: Array) -> tuple[Array, Array]:
    """Let a gripper that is told to jump follow at its own speed, without holding up the arm."""
    for joint in gripper_joints(robot):
        # A monotone cubic peaks at up to 4/3 of a ramp's slope as it starts.
        speed = 0.72 * robot.max_velocity[joint]
        reach = speed * np.diff(times)
        if (np.abs(np.diff(rows[:, joint])) <= reach).all():
            continue
        paced = [now := float(rows[0, joint])]
        for target, most in zip(rows[1:, joint].tolist(), reach.tolist(), strict=True):
            paced.append(now := min(max(target, now - most), now + most))
        last, rows = rows[-1], rows.copy()
        rows[:, joint] = paced
        if left := abs(last[joint] - now):
            times = np.append(times, times[-1] + max(left / speed, CORNER / 4))
            rows = np.vstack((rows, last))
    return times, rows
