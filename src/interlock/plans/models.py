"""The models that follow from a scene alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from interlock.kernel.bodies import Bodies
from interlock.kernel.kernel import Kernel
from interlock.kernel.sweep import Sweep
from interlock.kernel.verdict import Outcome
from interlock.motion.limits import STEP, Demand, acceleration_limits
from interlock.motion.spline import subdivide
from interlock.motion.tray import Load, too_steep
from interlock.plans.course import Course, JointBounds, at_most, identity, units
from interlock.records import Envelope
from interlock.result import Result
from interlock.robot.model import Link, Part, Robot, Tracking
from interlock.robot.tray import Tray

NEAR = 0.03
"""Metres beyond which a clearance is not measured."""
_STRIDE = 5
_ROUNDING = 1e-9
_RESULTS = {Outcome.CLEAR: Result.PASS, Outcome.BLOCKED: Result.FAIL}


class Limits:
    """The joints' speed and acceleration, at the plan's own timing."""

    def __init__(self, robot: Robot) -> None:
        names, limits = robot.joint_names, acceleration_limits(robot)
        # A gripper that is told to jump follows at its own speed.
        speeds = np.where(np.isfinite(limits), robot.max_velocity, np.inf)
        self._speed = JointBounds("speed", names, speeds, units(robot, "rad/s", "m/s"))
        self._acceleration = JointBounds(
            "acceleration", names, limits, units(robot, "rad/s²", "m/s²")
        )
        self._models = identity("limits", self._speed), identity("limits", self._acceleration)

    def envelopes(self, course: Course) -> list[Envelope]:
        demand = Demand(course.path)
        # The path is already stretched where its rows are too far apart.
        speeds = np.vstack((demand.speed, np.diff(course.rows, axis=0) / course.plan.dt))
        return [
            self._speed.envelope(speeds, self._models[0]),
            self._acceleration.envelope(demand.curving, self._models[1]),
        ]


class Geometry:
    """The kernel's continuous check with the tracking bound, and with no contact permitted."""

    def __init__(self, kernel: Kernel, name: str) -> None:
        self._kernel, self._name = kernel, name
        self._follow()

    def envelopes(self, course: Course, measured: bool = True) -> list[Envelope]:
        """Unless it is `measured`, the clearance has a result and no value."""
        kernel, robot, path = self._kernel, course.robot, course.path
        if kernel.parts != self._parts:
            self._follow()
        sweep = Sweep.of(path, path.start, path.end, self._bodies)
        reached = np.vstack((course.rows, sweep.extremes.reshape(-1, len(robot.lower))))
        past = np.maximum(robot.lower - reached.min(axis=0), reached.max(axis=0) - robot.upper)
        reach, why = Result.PASS, "every joint stays within its limits"
        joint = int(np.where(self._arm, past, -np.inf).argmax())
        if (overrun := float(past[joint])) > _ROUNDING:
            reach, why = Result.FAIL, f"{robot.joint_names[joint]} would pass its limit"

        rows, margins = sweep.rows.clip(robot.lower, robot.upper), sweep.margins
        each = margins[:, self._bodies.links]
        verdict = kernel.check_margins(rows, each, margins.max(axis=1))
        # Smoothing may take the curve clear of what the rows themselves would meet.
        verdict = verdict and kernel.check_path(course.rows.clip(robot.lower, robot.upper))
        result = _RESULTS.get(verdict.outcome, Result.UNKNOWN)
        gap = math.nan
        if measured and result is not Result.UNKNOWN:
            gaps = kernel.clearances(rows[::_STRIDE], NEAR + float(margins.max()))
            gap = min(float((gaps - each[::_STRIDE]).min()), NEAR)
            # The figure is sampled, and the verdict is not.
            gap = max(gap, 0.0) if verdict else min(gap, 0.0)
        return [
            Envelope("overrun", reach, overrun, 0.0, self._units[joint], why, self._model),
            Envelope("clearance", result, gap, 0.0, "m", verdict.message, self._model),
        ]

    def refuses_rows(self, course: Course) -> bool:
        """A quick look, at the straight lines between the rows."""
        return not self._kernel.check_path(course.rows)

    def _follow(self) -> None:
        robot = self._kernel.robot
        self._parts = self._kernel.parts
        self._bodies = Bodies(robot, self._parts)
        self._arm, self._units = np.isfinite(acceleration_limits(robot)), units(robot, "rad", "m")
        self._model = identity(self._name, _Shapes(robot.links, self._parts, robot.tracking))


@dataclass(frozen=True, eq=False)
class _Shapes:
    links: tuple[Link, ...]
    parts: tuple[Part, ...]
    tracking: Tracking


class Slip:
    """The friction that a tray's load needs, at the plan's own timing."""

    def __init__(self, tray: Tray) -> None:
        self._tray, self._model = tray, identity("tray", tray)

    def envelopes(self, course: Course) -> list[Envelope]:
        path, tray = course.path, self._tray
        fine = path.through(subdivide(path.times, np.diff(path.times) / STEP))
        needed = Load(fine, course.robot, tray).friction_needed()
        found = at_most("friction", needed, tray.friction, "", "the load needs", self._model)
        if steep := too_steep(course.robot, tray, fine.positions):
            found = replace(found, result=Result.FAIL, message=steep[1])
        return [found]
