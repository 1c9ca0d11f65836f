"""How closely the motors did as they were told, while someone else moved the robot."""

import math
from dataclasses import dataclass, replace

import numpy as np

from interlock.arrays import Array
from interlock.commission.capture import MOVING, Capture
from interlock.hal.tracking import MAX_LAG, Tracker
from interlock.motion.spline import Spline
from interlock.records import Twist
from interlock.robot.model import Tracking
from interlock.robot.outline import Outline

_SAMPLES = 300
_MOMENTS = (-0.03, 0.0, 0.03)
_AT_REST = 0.0002 * 1.25 ** np.arange(28)
_PER_SPEED = 0.001 * 1.25 ** np.arange(31)


@dataclass(frozen=True)
class Following:
    speed: float
    """The greatest commanded speed of any link, in m/s."""
    problem: str
    """What the HAL would have said, under the declared bound."""
    least: Tracking | None
    """The narrowest bound that held; None if the arm did not follow at all."""
    give: float = 0.0
    """Metres by which the links fall behind for each m/s² asked of them. A load acts alike."""


def measure_tracking(capture: Capture) -> Following | None:
    """Judge the watched motion as the HAL would. None if there was too little of it."""
    if len(capture.commanded) < 10:
        return None
    robot, tracker = capture.robot, Tracker(capture.robot)
    times, targets = (np.array(column) for column in zip(*capture.commanded, strict=True))
    targets = np.where(tracker.arm, targets, targets[0])
    plan = Spline(times, targets, np.gradient(targets, times, axis=0))
    stamps = np.array(capture.joints.stamps)
    covered = np.flatnonzero((stamps > times[0] + MAX_LAG) & (stamps < times[-1] - 0.05))
    chosen = covered[:: 1 + len(covered) // _SAMPLES]
    if len(chosen) < 10:
        return None
    corners = Outline(robot).corners
    now, before = (corners(plan.at(stamps[chosen] - ago)[0]) for ago in (0.0, 0.1))
    speeds = np.linalg.norm(now - before, axis=-1).max(axis=(1, 2)) / 0.1
    if speeds.max() < MOVING:
        return None

    def problem(index: int, bound: Tracking) -> str:
        stamp = float(stamps[index])
        return tracker.locate(capture.measured[index], stamp, plan, stamp, bound).problem

    def least(bound: Tracking, key: str, ladder: np.ndarray) -> Tracking | None:
        rung = 0
        for index in chosen:
            while problem(index, replace(bound, **{key: float(ladder[rung])})):
                if (rung := rung + 1) == len(ladder):
                    return None
        return replace(bound, **{key: float(ladder[rung])})

    found = least(Tracking(0.0, float(_PER_SPEED[-1])), "at_rest", _AT_REST)
    if found:
        at_rest = max(found.at_rest, robot.tracking.at_rest)
        found = least(Tracking(at_rest, 0.0), "per_speed", _PER_SPEED)
    problems = (problem(index, robot.tracking) for index in chosen)
    measured = np.where(tracker.arm, np.array(capture.measured)[chosen], targets[0])
    give = _give(plan, stamps[chosen], measured, Outline(robot))
    return Following(float(speeds.max()), next(filter(None, problems), ""), found, give)


def _give(plan: Spline, stamps: Array, measured: Array, outline: Outline) -> float:
    """Fits the error to the commanded velocity, which is mere lag, and to the acceleration."""
    lag = give = 0.0
    for _ in range(3):
        before, now, after = (outline.corners(plan.at(stamps - lag + t)[0]) for t in _MOMENTS)
        step = _MOMENTS[-1]
        terms = (after - before) / (2 * step), (after - 2 * now + before) / step**2
        behind = (now - outline.corners(measured)).ravel()
        more, give = np.linalg.lstsq(np.column_stack([t.ravel() for t in terms]), behind)[0]
        lag = float(np.clip(lag + more, 0.0, MAX_LAG))
    return max(float(give), 0.0)


def measure_timeout(capture: Capture, patience: float) -> float | None:
    """The most seconds for which the base kept its speed after its commands had stopped.

    None unless a command to move was followed by `patience` seconds of silence.
    """
    delays, commands = [], capture.velocities
    for command, end in zip(
        commands, [*(c.stamp for c in commands[1:]), capture.end], strict=False
    ):
        if not command.twist or end - command.stamp < patience:
            continue
        after = [one for one in capture.base if command.stamp <= one.stamp < end]
        if after and (speed := _size(after[0].twist)) > 0.02:
            slowed = (one.stamp for one in after if _size(one.twist) < 0.9 * speed)
            delays.append(next(slowed, math.inf) - command.stamp)
    return max(delays, default=None)


def _size(twist: Twist) -> float:
    return math.hypot(twist.x, twist.y, twist.yaw)
