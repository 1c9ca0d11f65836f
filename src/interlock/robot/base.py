"""A mobile base: its outline on the floor, its limits, and what its laser can be trusted for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from interlock.arrays import Array


@dataclass(frozen=True)
class Blade:
    joint: str
    max_speed: float


@dataclass(frozen=True, eq=False)
class Base:
    """`config.robot.BaseSettings` explains each field."""

    footprint: Array
    """(n, 2) corners of a convex polygon, anticlockwise."""
    max_speed: float
    max_turn: float
    braking: float
    turn_braking: float
    sideways: bool
    command_timeout: float
    margin: float
    max_blind_angle: float
    zero_is_far: bool
    blade: Blade | None = None

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """Each edge's outward normal, (n, 2), and its distance from the origin."""
        along = np.roll(self.footprint, -1, axis=0) - self.footprint
        normals = along[:, ::-1] * (1.0, -1.0) / np.hypot(*along.T)[:, None]
        return normals, np.einsum("ij,ij->i", normals, self.footprint)

    @cached_property
    def reach(self) -> float:
        """Metres from the origin to the furthest corner."""
        return float(np.hypot(*self.footprint.T).max())

    @cached_property
    def is_round(self) -> bool:
        return bool(self.edges[1].min() > 0.99 * self.reach)

    def distance(self, points: Array) -> Array:
        """At most each point's distance from the footprint; negative inside it."""
        if self.is_round:
            # As a true circle, it can turn on the spot however near something is.
            return np.asarray(np.hypot(points[..., 0], points[..., 1]) - self.reach)
        normals, offsets = self.edges
        return np.asarray((points @ normals.T - offsets).max(axis=-1))

    def exit(self, origin: Array, directions: Array) -> Array:
        """How far each ray from `origin` runs before it is `margin` clear of the footprint."""
        normals, offsets = self.edges
        rates = directions @ normals.T
        room = np.maximum(offsets + self.margin - normals @ origin, 0.0)
        return np.asarray(
            np.where(rates > 1e-9, room / np.maximum(rates, 1e-9), np.inf).min(axis=1)
        )
