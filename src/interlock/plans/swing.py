"""How far a hanging load swings: nominal physics, a fitted residual and a split-conformal bound."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from interlock.arrays import Array, finite
from interlock.config.scene import Scene
from interlock.encoding import digest
from interlock.errors import InputError
from interlock.plans.course import Course, at_most, identity
from interlock.plans.pendulum import FAMILY, FEATURES, Forecast, Pendulum, forecast
from interlock.plans.plan import Plan
from interlock.records import Envelope
from interlock.result import Result
from interlock.robot.model import Link

LEAST_FITTED = 3 * FEATURES
"""The fewest trials to which a residual is fitted."""
_PADDING = 0.02
"""The share of each range by which the family extends past the trials that were fitted."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A plan that ran through Interlock from rest, with its load hanging still."""

    plan: Plan
    load: Pendulum
    angle: float
    """The most radians from the vertical that were measured, during the plan or after it."""


@dataclass(frozen=True)
class _Measured:
    plan: str
    load: Pendulum
    angle: float


@dataclass(frozen=True)
class _Calibration:
    trials: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Arm:
    links: tuple[Link, ...]


@dataclass(frozen=True, eq=False)
class SwingModel:
    """Start with `SwingModel.calibrated`."""

    arm: str
    """The digest of the kinematics on which it was calibrated."""
    link: str
    up: Array
    weights: Array
    """Of `Forecast.features`, for the residual."""
    family: Array
    """(2, len(FAMILY)) the least and greatest of each of `Forecast.traits`."""
    coverage: float
    quantile: float
    """Of the errors, as shares of `Forecast.scale`. Infinite if there were too few trials."""
    calibration: str

    @classmethod
    def calibrated(
        cls, scene: Scene, link: str, trials: Iterable[Trial], coverage: float = 0.95
    ) -> Self:
        """For a load that hangs from `link`'s origin. Half of the trials fit, and half calibrate.

        For a plan and load drawn as the trials were, the bound holds with probability `coverage`.
        """
        if not 0 < coverage < 1:
            raise InputError(f"coverage must be between 0 and 1, not {coverage}")
        robot, up = scene.load_robot(), scene.base.matrix[2, :3]
        robot.skeleton.index(link)
        # Digests make the split arbitrary but repeatable, and count a repeated trial once.
        named = {digest(_Measured(one.plan.digest, one.load, _angle(one))): one for one in trials}
        names = sorted(named)
        cases = [
            (forecast(Course(robot, one.plan).motion, robot, link, up, one.load), one.angle)
            for one in map(named.__getitem__, names)
        ]
        model = cls(
            digest(_Arm(robot.links)),
            link,
            up,
            np.zeros(FEATURES),
            np.outer((-np.inf, np.inf), np.ones(len(FAMILY))),
            coverage,
            math.inf,
            digest(_Calibration(tuple(names))),
        )
        fitting, held_back = cases[::2], cases[1::2]
        if len(fitting) < LEAST_FITTED:
            return model
        features = np.array([one.features / one.scale for one, _ in fitting])
        misses = np.array([(angle - one.angle) / one.scale for one, angle in fitting])
        traits = np.array([one.traits for one, _ in fitting])
        # The family comes from the fitted half alone, so the other is exchangeable with new cases.
        padding = _PADDING * np.ptp(traits, axis=0) + [trait.resolution for trait in FAMILY]
        family = np.stack((traits.min(axis=0) - padding, traits.max(axis=0) + padding))
        weights = np.linalg.lstsq(features, misses, rcond=1e-6)[0]
        model = replace(model, weights=weights, family=family)
        errors = [
            (angle - model.expected(one)) / one.scale
            for one, angle in held_back
            if not model.outside(one)
        ]
        return replace(model, quantile=conformal_quantile(errors, coverage))

    @cached_property
    def identity(self) -> str:
        return identity("swing", self)

    def expected(self, case: Forecast) -> float:
        """Radians."""
        return max(case.angle + float(case.features @ self.weights), 0.0)

    def bound(self, case: Forecast) -> float:
        return self.expected(case) + self.quantile * case.scale

    def outside(self, case: Forecast) -> str:
        """How a case differs from all that were calibrated; empty if it does not."""
        for trait, value, (low, high) in zip(FAMILY, case.traits, self.family.T, strict=True):
            if not low <= value <= high:
                return (
                    f"{trait.name} is {value:.3g} {trait.unit}, "
                    f"and the calibration covers {max(low, 0):.3g} to {high:.3g}"
                )
        return ""

    def carrying(self, load: Pendulum, limit: float) -> "Swing":
        """A model for an `Evaluator`, which allows a swing of `limit` radians."""
        return Swing(self, load, float(finite(limit, "limit")))


@dataclass(frozen=True, eq=False)
class Swing:
    model: SwingModel
    load: Pendulum
    limit: float

    def envelopes(self, course: Course) -> list[Envelope]:
        model, robot = self.model, course.robot
        if digest(_Arm(robot.links)) != model.arm:
            return [self._unknown("it was calibrated on another arm")]
        if math.isinf(model.quantile):
            return [self._unknown(f"too few trials calibrate a {100 * model.coverage:g}% bound")]
        case = forecast(course.motion, robot, model.link, model.up, self.load)
        if why := model.outside(case):
            return [self._unknown(why)]
        load = f"{self.load.mass:g} kg at {self.load.length:g} m"
        subject = f"with {100 * model.coverage:g}% coverage, {load} swings at most"
        found = at_most("swing", model.bound(case), self.limit, "rad", subject, model.identity)
        return [replace(found, calibration=model.calibration)]

    def _unknown(self, why: str) -> Envelope:
        names = self.model.identity, self.model.calibration
        return Envelope("swing", Result.UNKNOWN, math.nan, self.limit, "rad", why, *names)


def conformal_quantile(errors: list[float], coverage: float) -> float:
    """What one more error like these stays within, with at least that probability."""
    rank = math.ceil((len(errors) + 1) * coverage - 1e-9)
    return sorted(errors)[rank - 1] if 0 < rank <= len(errors) else math.inf


def _angle(trial: Trial) -> float:
    if not 0 <= (angle := float(finite(trial.angle, "a trial's angle"))) <= math.pi:
        raise InputError(f"a trial's angle is from 0 to π radians, not {angle:g}")
    return angle
