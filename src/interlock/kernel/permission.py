"""What contact is permitted: what the scene says, less whatever a chunk gives up."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from interlock.arrays import Array, finite
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.records import Touch

CRAWL = 0.05
"""The m/s at which a link passes close to things, and the most at which it may retreat."""
INCH = 0.01
"""The m/s at which a link passes where even a crawl's tracking bound does not fit."""


def _no_boxes() -> Array:
    return np.empty((0, 2, 3))


@dataclass(frozen=True, eq=False)
class Permission:
    """Regions are (n, 2, 3): the lower and upper corners of boxes in the world's frame."""

    touch: Array = field(default_factory=_no_boxes)
    movable: Array = field(default_factory=_no_boxes)
    speed: float = 0.0
    depth: float = 0.0

    @classmethod
    def of(cls, scene: Scene) -> Self:
        if not scene.touch:
            return cls()
        movable = np.array([(box.lower, box.upper) for box in scene.movable]).reshape(-1, 2, 3)
        touch = np.array([(scene.touch.lower, scene.touch.upper)])
        return cls(touch, movable, scene.touch.speed, scene.touch.depth)

    @property
    def pace(self) -> float:
        """The most m/s that may be commanded in contact. A servo overshoots a little."""
        return 0.85 * self.speed

    def narrowed(self, wish: Touch | None) -> Self:
        """All that both this and a client's wish permit."""
        if wish is None:
            return self
        for name, value in (("speed", wish.speed), ("depth", wish.depth)):
            if not value >= 0:
                raise InputError(f"touch.{name} must be 0 or more, not {value}")
        within = finite(wish.within, "touch.within", 2, 3) if np.size(wish.within) else None
        if wish.speed == 0:
            return type(self)()
        touch, movable = self.touch, self.movable if wish.push else _no_boxes()
        if within is not None:
            touch, movable = _cropped(touch, within), _cropped(movable, within)
        return type(self)(touch, movable, min(self.speed, wish.speed), min(self.depth, wish.depth))


def _cropped(boxes: Array, within: Array) -> Array:
    lower, upper = np.maximum(boxes[:, 0], within[0]), np.minimum(boxes[:, 1], within[1])
    return np.asarray(np.stack((lower, upper), axis=1)[(lower < upper).all(axis=1)])
