"""The nominal physics of a hanging load: a point mass, small angles and no damping."""

import math
from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array, finite
from interlock.errors import InputError
from interlock.motion.limits import STEP
from interlock.motion.spline import Spline
from interlock.robot.model import Robot
from interlock.robot.tray import GRAVITY


@dataclass(frozen=True)
class Pendulum:
    length: float
    """Metres from where it hangs to its centre of mass."""
    mass: float
    """Kilograms."""

    def __post_init__(self) -> None:
        if not (0.01 <= finite(self.length, "length") <= 100 and finite(self.mass, "mass") > 0):
            raise InputError(f"a load has a length of 0.01 to 100 m and a mass above 0: {self}")


@dataclass(frozen=True)
class Trait:
    name: str
    unit: str
    resolution: float
    """A difference too small to matter."""


FAMILY = (
    Trait("the load's length", "m", 0.001),
    Trait("the load's mass", "kg", 0.001),
    Trait("the move's time", "s", 0.01),
    Trait("the move's distance", "m", 0.001),
    Trait("the move's detour", "m", 0.001),
    Trait("the move's rise and fall", "m", 0.001),
    Trait("the move's acceleration", "m/s²", 0.01),
    Trait("the nominal swing", "rad", 0.001),
)
FEATURES = 7
_STRETCH = 0.1
"""The share by which the length is varied, to see how near the move is to resonance."""
_LEAST_SCALE = 0.01


@dataclass(frozen=True, eq=False)
class Forecast:
    angle: float
    """The most radians from the vertical, during the move or after it."""
    features: Array
    """(FEATURES,) of which what the physics leaves out is roughly a weighted sum."""
    traits: Array
    """A value for each of `FAMILY`."""

    @property
    def scale(self) -> float:
        """Radians, in proportion to which errors grow."""
        return self.angle + _LEAST_SCALE


def forecast(motion: Spline, robot: Robot, link: str, up: Array, load: Pendulum) -> Forecast:
    """For a load that hangs still from `link`'s origin when the motion starts."""
    length, seconds = load.length, motion.end - motion.start
    period = 2 * math.pi * math.sqrt(length / GRAVITY)
    times = np.arange(-STEP, seconds + period, STEP)
    places = robot.pose(motion.at(motion.start + times)[0], link)[:, :3, 3]
    pushes = np.diff(places, 2, axis=0) / STEP**2
    level = pushes - np.outer(pushes @ up, up)
    angle, shorter, longer = (
        _peak(level, length * share) for share in (1.0, 1 - _STRETCH, 1 + _STRETCH)
    )
    # A real load has a size, which lengthens its period, and drag, which a light one feels more.
    features = (
        *(angle, angle**3, shorter - angle, longer - angle, (longer - angle) / length**2),
        *(angle * seconds / (load.mass * length**2), angle / length**2),
    )
    distance = float(np.linalg.norm(places[-1] - places[0]))
    detour = float(np.linalg.norm(np.diff(places, axis=0), axis=1).sum()) - distance
    climb, push = np.abs(np.diff(places @ up)).sum(), np.linalg.norm(pushes, axis=1).max()
    traits = length, load.mass, seconds, distance, detour, climb, push, angle
    return Forecast(angle, np.array(features), np.array(traits))


def _peak(pushes: Array, length: float) -> float:
    """Solves θ'' + (g / L) θ = -a / L by Duhamel's integral."""
    frequency = math.sqrt(GRAVITY / length)
    phases = np.exp(1j * frequency * STEP * np.arange(len(pushes)))[:, None]
    angles = (phases * np.cumsum(pushes / phases, axis=0)).imag * STEP / (length * frequency)
    return float(np.linalg.norm(angles, axis=1).max())
