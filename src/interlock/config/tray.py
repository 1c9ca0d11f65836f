"""The scene file's `tray:` key."""

import math
from itertools import product
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from interlock.config.reading import Section
from interlock.config.values import Name, NonNegative, Pose, Positive
from interlock.robot.tray import Tray

LEAST_GRIP = 0.002
"""Radians of the friction cone that the tilt error must leave."""


class TraySettings(Section):
    """A surface on the robot, on which a load stands loose."""

    link: Name
    pose: Pose = Pose()
    """Of the middle of the surface, in the link's frame, with z out of it."""
    radius: Annotated[Positive, Field(le=2.0)]
    """Metres from there within which the load stands."""
    friction: Annotated[Positive, Field(le=2.0)]
    """The least coefficient that any load will have."""
    tilt_error: Annotated[NonNegative, Field(le=0.5)]
    """Radians by which the real surface may be tilted from where the joints put it."""

    @model_validator(mode="after")
    def _holds_at_rest(self) -> Self:
        if self.tilt_error > (most := math.atan(self.friction) - LEAST_GRIP):
            raise ValueError(
                f"a friction of {self.friction:g} leaves no grip to move with at a tilt_error of "
                f"{self.tilt_error:g} radians" + (f"; the most is {most:.3g}" if most > 0 else "")
            )
        return self

    def build(self, base: Pose) -> Tray:
        """For a robot whose base has this pose in the world."""
        corners = self.radius * np.array(list(product((-1.0, 1.0), (-1.0, 1.0), (0.0,))))
        up = base.matrix[2, :3]
        return Tray(self.link, self.pose.matrix, corners, self.friction, self.tilt_error, up)
