"""A contract's `terrain` key: where its height maps lie, and how they were sensed."""

import hashlib
import json
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from interlock.config.reading import Section, choose
from interlock.config.values import Coordinate, Point, Positive, Share, require_ordered


class Rectangle(Section):
    """Along a frame's x and y axes, in metres."""

    lower: Point
    upper: Point

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        require_ordered(self.lower, self.upper)
        return self

    def holds(self, x: float, y: float) -> bool:
        return self.lower[0] <= x <= self.upper[0] and self.lower[1] <= y <= self.upper[1]


class Profile(Section):
    """How a mapper errs. A simulator acts it out, and nothing is added to a real mapper's maps."""

    rate: Annotated[Positive, Field(ge=0.1, le=50.0)] = 10.0
    """Updates a second."""
    height_noise: Share = 0.0
    """Each cell's sigma, in metres."""
    position_noise: Share = 0.0
    yaw_noise: Share = 0.0
    speed_noise: Share = 0.0
    turn_noise: Share = 0.0
    """These four are sigmas in metres, radians and seconds."""
    unseen: Share = 0.0
    """The share of cells that an update misses."""
    dropped: Share = 0.0
    """The share of updates that are lost."""
    seed: Annotated[int, Field(ge=0, strict=True)] = 0

    @property
    def hash(self) -> str:
        """SHA-256, in hex, of its values. Its name and their spelling do not count."""
        values = {key: value + 0 for key, value in self}  # Adding zero turns -0.0 into 0.0.
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()

    def __str__(self) -> str:
        name = next((name for name, known in PROFILES.items() if known.hash == self.hash), "custom")
        return f"{name} {self.hash[:12]}"


PROFILES = {
    "ideal": Profile(),
    "noisy": Profile(
        height_noise=0.005,
        position_noise=0.005,
        yaw_noise=0.005,
        speed_noise=0.01,
        turn_noise=0.01,
        unseen=0.02,
        dropped=0.05,
    ),
}


def _named(value: Any) -> Any:
    return PROFILES[choose("profile", value, PROFILES)] if isinstance(value, str) else value


class Terrain(Section):
    area: Rectangle | None = None
    """What the global maps cover, in the map's frame."""
    window: Rectangle | None = None
    """What the local maps cover, in the base's frame."""
    datum: Coordinate = 0.0
    """The height in the map's frame that the policy sees as zero."""
    profile: Annotated[Profile, BeforeValidator(_named)] = PROFILES["ideal"]
    pose_bounds: Rectangle | None = None
    """In the map's frame. The episode ends when the base's origin leaves them."""
