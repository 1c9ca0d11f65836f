"""A surface on which the robot carries a load that only friction holds."""

import math
from dataclasses import dataclass

from interlock.arrays import Array

GRAVITY = 9.81
"""m/s², down the world's z axis."""


@dataclass(frozen=True, eq=False)
class Tray:
    link: str
    pose: Array
    """4×4, in the link's frame. The load stands on its xy plane, with z up."""
    corners: Array
    """(k, 3) metres in that frame, around wherever the load may stand."""
    friction: float
    """The least coefficient between the tray and its load."""
    tilt_error: float
    """Radians by which the real surface may be tilted from where the joints put it."""
    up: Array
    """The world's z axis, in the robot's base frame."""

    @property
    def grip(self) -> float:
        """The friction that is left when the tilt error is all against it."""
        return math.tan(math.atan(self.friction) - self.tilt_error)
