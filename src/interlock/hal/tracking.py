"""Whether the arm is on its commanded path. Lag along the path is harmless; leaving it is not."""

from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.motion.limits import SETTLING, gripper_joints
from interlock.motion.spline import Spline
from interlock.robot.model import Robot, Tracking
from interlock.robot.outline import Outline

MAX_LAG = 0.5
"""Seconds by which the arm may trail its commands. Feedback that trails further has left them."""
_MAX_LEAD = 0.02
_SAMPLES = np.linspace(1.0, 0.0, 64)  # Newest first, so that a tie goes to the least lag.
_LATELY = np.linspace(0.0, SETTLING, 4)
_MOMENT = 1e-3


@dataclass(frozen=True)
class Fix:
    """Where on the commanded path a measurement lies."""

    time: float
    """When the nearest point of the path was commanded."""
    problem: str
    """Empty if every link is within the bound of that point."""


class Tracker:
    """Grippers are left out: one that stalls on an object is doing its job."""

    def __init__(self, robot: Robot) -> None:
        self.arm = np.ones(len(robot.joint_names), dtype=bool)
        self.arm[gripper_joints(robot)] = False
        self._weights = robot.levers * self.arm
        self._outline = Outline(robot)

    def locate(self, q: Array, stamp: float, plan: Spline, now: float, bound: Tracking) -> Fix:
        earliest = stamp - MAX_LAG
        if plan.end <= earliest:
            return Fix(now, self.compare(q, plan.positions[-1], bound))
        times = earliest + _SAMPLES * (now + _MAX_LEAD - earliest)
        path, _ = plan.at(times)
        offsets = (path - q) * self._weights
        steps = offsets[1:] - offsets[:-1]
        along = -np.einsum("ij,ij->i", offsets[:-1], steps)
        along = (along / (np.einsum("ij,ij->i", steps, steps) + 1e-30)).clip(0.0, 1.0)
        misses = offsets[:-1] + along[:, None] * steps
        best = int(np.einsum("ij,ij->i", misses, misses).argmin())
        nearest = path[best] + along[best] * (path[best + 1] - path[best])
        time = float(times[best] + along[best] * (times[best + 1] - times[best]))
        _, velocities = plan.at(min(time, stamp) - _LATELY)
        return Fix(min(time, now), self.compare(q, nearest, bound, velocities))

    def compare(
        self, q: Array, target: Array, bound: Tracking, velocities: Array | None = None
    ) -> str:
        """Name the link that is furthest beyond the bound, if any is."""
        if np.abs(q - target) @ self._weights <= bound.at_rest:
            return ""
        errors = self._outline.moved(target, np.where(self.arm, q, target))
        allowed = np.full(len(errors), bound.at_rest)
        if velocities is not None and errors.max() > bound.at_rest:
            steps = [self._outline.moved(target, target + v * _MOMENT) for v in velocities]
            allowed += bound.per_speed * np.max(steps, axis=0) / _MOMENT
        worst = int((errors - allowed).argmax())
        if errors[worst] <= allowed[worst]:
            return ""
        return (
            f"{self._outline.links[worst]} is {errors[worst] * 1000:.1f} mm off its path, "
            f"and the tracking bound is {allowed[worst] * 1000:.1f} mm"
        )
