"""The scene file's `sim.terrain` key."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from interlock.config.reading import Section
from interlock.config.scene import Scene
from interlock.config.terrain import Rectangle
from interlock.config.values import Coordinate, Length, NonNegative, Point, Positive, Share
from interlock.errors import InputError

MAX_SIDE = 512
"""Cells."""


class Mound(Section):
    """One turn of a cosine, all round. A negative height makes a pit."""

    centre: Point
    radius: Length
    height: Coordinate
    vary: Annotated[NonNegative, Field(le=100.0)] = 0.0
    """The most metres by which the seed moves it along each axis."""


class SimBlade(Section):
    forward: Length
    """Metres from the base's origin to its face."""
    width: Length
    travel: Annotated[Length, Field(le=2.0)] = 0.12
    """Metres above and below the plane of the tracks."""
    start: Coordinate = 0.0


class Leg(Section):
    to: Point
    grade: bool = False
    """Whether the blade follows the target, or else is lifted clear."""
    speed: Positive = 0.3


class SimTerrain(Section):
    area: Rectangle
    blade: SimBlade
    resolution: Annotated[Length, Field(ge=0.005)] = 0.04
    level: Coordinate = 0.0
    """The height of flat ground."""
    mounds: tuple[Mound, ...] = Field(default=(), max_length=200)
    target: tuple[Mound, ...] = Field(default=(), max_length=200)
    repose: Annotated[Positive, Field(ge=0.1, le=1.4)] = 0.6
    """Radians. Soil slides off a steeper slope."""
    route: tuple[Leg, ...] = Field(default=(), max_length=1000)
    """What the scripted policy drives."""
    min_gain: Share = 0.5
    """The share of the misplaced soil that the task must put right."""

    @property
    def shape(self) -> tuple[int, int]:
        (left, near), (right, far) = self.area.lower, self.area.upper
        return round((right - left) / self.resolution), round((far - near) / self.resolution)

    def check(self, scene: Scene) -> None:
        robot, blade = scene.load_robot(), self.blade
        if not (robot.base and robot.base.blade) or robot.joint_names:
            raise InputError("sim.terrain: needs a robot that has a `base.blade`, and no arm")
        if not (scene.contract and scene.contract.terrain):
            raise InputError("sim.terrain: needs a `contract` with `terrain`, for its profile")
        corners = np.array([(blade.forward, side * blade.width / 2) for side in (-1, 1)])
        if robot.base.distance(corners).max() > 1e-9:
            raise InputError("sim.terrain.blade: should be within the footprint, which is checked")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not 8 <= min(self.shape) <= max(self.shape) <= MAX_SIDE:
            raise ValueError(f"resolution: should give 8 to {MAX_SIDE} cells along each side")
        if abs(self.blade.start) > self.blade.travel:
            raise ValueError("blade.start: should be within its travel")
        if self.blade.width < 4 * self.resolution:
            raise ValueError("resolution: should be at most a quarter of the blade's width")
        return self
