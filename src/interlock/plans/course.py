"""A plan as the pipeline would run it, and the models that predict its consequences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from interlock.arrays import Array
from interlock.encoding import digest
from interlock.errors import InputError
from interlock.motion.joining import Joiner
from interlock.motion.motion import Motion
from interlock.motion.rows import read_rows, smooth
from interlock.motion.shaper import Shaper, freely
from interlock.motion.spline import Spline
from interlock.plans.plan import Plan
from interlock.records import Envelope
from interlock.result import Result
from interlock.robot.model import JointKind, Robot


class Course:
    """Made by the kernel's own shaping, for an arm at rest at the plan's first row."""

    def __init__(self, robot: Robot, plan: Plan) -> None:
        if not isinstance(plan, Plan):
            raise InputError(f"only a Plan can be evaluated, not a {type(plan).__name__}")
        self.robot, self.plan = robot, plan
        self.rows = read_rows(robot, plan.joint_names, plan.rows, plan.dt, robot.home)
        """In the robot's order."""
        if missing := [name for name in robot.joint_names if name not in plan.joint_names]:
            raise InputError(f"to be evaluated, a plan needs a column for {', '.join(missing)}")

    @cached_property
    def path(self) -> Spline:
        """The curve through the rows, at the plan's own timing."""
        rows = smooth(self.robot, self.rows)
        path, _ = Joiner(self.robot).from_rest(self.rows[0], rows, self.plan.dt)
        path.velocities[[0, -1]] = 0.0
        return path

    @cached_property
    def motion(self) -> Motion:
        """That curve as it runs when nothing is near: slowed where a limit asks for it."""
        return Shaper(self.robot).start(self.rows[0], self.rows, self.plan.dt, 0.0, freely).motion


class Model(Protocol):
    def envelopes(self, course: Course) -> Sequence[Envelope]:
        """One for each quantity that it predicts. What it cannot tell is unknown."""


def identity(name: str, parameters: Any) -> str:
    """For `Envelope.model`, from a dataclass of everything on which the predictions depend."""
    return f"{name}:{digest(parameters)}"


def at_most(
    quantity: str, value: float, limit: float, unit: str, subject: str, model: str
) -> Envelope:
    """`subject` leads the message, as in "elbow_joint needs"."""
    message = f"{subject} {value:.3g} {unit}".rstrip() + f", and the limit is {limit:.3g}"
    result = Result.PASS if value <= limit else Result.FAIL
    return Envelope(quantity, result, float(value), float(limit), unit, message, model)


@dataclass(frozen=True, eq=False)
class JointBounds:
    """The most of one quantity that each joint may have."""

    quantity: str
    joints: tuple[str, ...]
    limits: Array
    units: tuple[str, ...]

    def envelope(self, values: Array, model: str) -> Envelope:
        """Of the joint that comes nearest to its limit, among (n, joints) values."""
        peaks = np.abs(values).max(axis=0)
        i = int((peaks / self.limits).argmax())
        subject = f"{self.joints[i]} needs"
        return at_most(self.quantity, peaks[i], self.limits[i], self.units[i], subject, model)


def units(robot: Robot, turning: str, sliding: str) -> tuple[str, ...]:
    """One of the two for each joint."""
    slides = {link.joint for link in robot.links if link.kind is JointKind.PRISMATIC}
    return tuple(sliding if name in slides else turning for name in robot.joint_names)
