"""The scene file's `sim.base` key."""

from typing import Annotated

from pydantic import Field

from interlock.config.reading import Section
from interlock.config.values import Coordinate, Length, NonNegative, Number, Positive


class SimLaser(Section):
    forward: Coordinate = 0.0
    """Metres ahead of the base's origin."""
    beams: Annotated[int, Field(ge=8, le=4000)] = 360
    rate: Annotated[Positive, Field(le=50)] = 5.0
    range: Annotated[Length, Field(gt=0.1)] = 3.5
    noise: NonNegative = 0.005
    dropouts: Annotated[NonNegative, Field(le=1)] = 0.02
    """The share of beams that read zero."""
    posts: tuple[Number, ...] = (2.4, -2.4)
    """The bearings, in radians, at which it sees the robot's own structure."""


class SimBase(Section):
    start: tuple[Coordinate, Coordinate, Number] = (0.0, 0.0, 0.0)
    floor: Coordinate = 0.0
    """The floor's height in the scene."""
    laser: SimLaser = SimLaser()
