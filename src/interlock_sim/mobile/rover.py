"""The differential-drive base and its room, as both simulators build them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.records import Twist
from interlock.robot.base import Base
from interlock.robot.transforms import apply
from interlock_sim.config import sim_config
from interlock_sim.layout import lay_out
from interlock_sim.mobile.config import SimBase

PERIOD, TIMESTEP = 0.02, 0.005
WHEEL, MASS = 0.04, 5.0
"""The wheels' radius in metres, and the body's kilograms."""
BOTTOM, TOP, LASER = 0.02, 0.14, 0.17
"""Metres above the floor."""
RANGE_MIN = 0.1
SPARE = 1.5
"""The drive's accelerations, as a multiple of the braking that the robot file promises."""


@dataclass(frozen=True, eq=False)
class Rover:
    base: Base
    config: SimBase
    obstacles: dict[str, list[Array]]
    """The convex pieces of each fixed object that the base can meet, with the floor at z = 0."""

    @classmethod
    def of(cls, scene: Scene, seed: int) -> "Rover":
        base, config = scene.load_robot().base, sim_config(scene)
        if not base or base.sideways:
            raise InputError(f"{scene.name}: only a differential-drive base can be simulated")
        obstacles = {}
        for thing in lay_out(scene, config, seed):
            pieces = [
                apply(thing.pose, shape) - (0, 0, config.base.floor) for shape in thing.shapes
            ]
            pieces = [one for one in pieces if one[:, 2].max() > BOTTOM and one[:, 2].min() < LASER]
            if pieces and not thing.moves:
                obstacles[thing.name] = pieces
        return cls(base, config.base, obstacles)

    @property
    def body(self) -> Array:
        corners = self.base.footprint
        return np.vstack([np.insert(corners, 2, z, axis=1) for z in (BOTTOM, TOP)])

    @property
    def solid(self) -> Array:
        """With the wheels and casters, which stand out from a small body."""
        turns = np.linspace(0, np.pi * 2, 32, endpoint=False)
        ring = np.column_stack((np.cos(turns), np.sin(turns), np.ones(len(turns))))
        centres = self.half_track * ring[::8] * (1, 1, 0)
        return np.vstack((self.body, *(centre + WHEEL * ring for centre in centres)))

    @property
    def half_track(self) -> float:
        return 0.8 * float(self.base.edges[1].min())

    @property
    def accelerations(self) -> Array:
        return np.array([SPARE * self.base.braking, SPARE * self.base.turn_braking])

    @property
    def bearings(self) -> Array:
        return np.linspace(-np.pi, np.pi, self.config.laser.beams, endpoint=False)

    @property
    def scan_steps(self) -> int:
        return round(1 / self.config.laser.rate / PERIOD)


@dataclass(frozen=True, eq=False)
class Sample:
    pose: Array
    """The true one."""
    odometry: Array
    """By the wheels, from the true pose at the start."""
    twist: Twist
    ranges: Array | None = None
    """Exact, with inf beyond the laser's range."""


class Simulator(Protocol):
    def advance(self, twist: Twist) -> Sample:
        """Drive towards this velocity for one `PERIOD`."""

    def shift(self, name: str, x: float, y: float) -> None:
        """Put an obstacle this far from where the scene has it."""

    def close(self) -> None: ...
