"""A robot, as every other part of Interlock sees it."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interlock.arrays import Array
from interlock.robot.base import Base
from interlock.robot.tray import Tray

if TYPE_CHECKING:
    from interlock.robot.skeleton import Skeleton


class JointKind(StrEnum):
    FIXED = "fixed"
    REVOLUTE = "revolute"
    PRISMATIC = "prismatic"


@dataclass(frozen=True, eq=False)
class Link:
    """A frame, and the joint that carries it.

    Its pose is `parent @ origin @ move(axis, multiplier * q[index] + offset)`.
    """

    name: str
    parent: int = -1
    """Index into `Robot.links`, lower than this link's own; -1 for a root."""
    origin: Array = field(default_factory=lambda: np.eye(4))
    kind: JointKind = JointKind.FIXED
    joint: str = ""
    axis: Array = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))
    """A unit vector in this link's frame."""
    index: int = -1
    """The entry of `Robot.joint_names` that drives the joint; -1 if it is fixed."""
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Part:
    """One convex piece of a link or payload. Pieces of the same thing share its name."""

    name: str
    link: str
    vertices: Array
    """(n, 3) metres, in the link's frame."""


@dataclass(frozen=True, eq=False)
class Gripper:
    """The joint that opens and closes, and the links that may touch."""

    joint: str
    hand: str
    """The link that carries a payload."""
    fingers: tuple[str, ...]
    open: float
    closed: float


@dataclass(frozen=True)
class Tracking:
    """How far any point of a link may leave its commanded path: `at_rest + per_speed * speed`."""

    at_rest: float = 0.001
    """Metres."""
    per_speed: float = 0.01
    """Metres for each m/s of the link's speed."""


@dataclass(frozen=True, eq=False)
class Robot:
    """Kinematics, limits and collision geometry. Arrays follow the order of `joint_names`."""

    name: str
    joint_names: tuple[str, ...]
    links: tuple[Link, ...]
    parts: tuple[Part, ...]
    lower: Array
    """-inf for a continuous joint."""
    upper: Array
    max_velocity: Array
    max_acceleration: Array
    home: Array
    self_pairs: tuple[tuple[str, str], ...] = ()
    """The pairs of links that are checked against each other."""
    skipped_pairs: tuple[tuple[str, str, str], ...] = ()
    """Every other pair of links that can move relative to each other, with the reason."""
    grippers: tuple[Gripper, ...] = ()
    tracking: Tracking = field(default_factory=Tracking)
    description: Path | None = None
    """The URDF, xacro or MJCF that the robot came from, mounts and tools apart."""
    base: Base | None = None
    """What carries it about, if anything does. A bare base has no joints."""
    tray: Tray | None = None
    """What a scene has it carry loose. Shaping and braking then keep within its grip."""

    @cached_property
    def skeleton(self) -> "Skeleton":
        """The robot in the form that the native geometry takes."""
        from interlock.robot.skeleton import Skeleton

        return Skeleton(self)

    def poses(self, q: ArrayLike) -> Array:
        """Every link's pose in the base frame: (links, 4, 4), or (n, links, 4, 4) for n rows."""
        return self.skeleton.poses(q)

    def pose(self, q: ArrayLike, link: str) -> Array:
        """One link's pose in the base frame."""
        return self.poses(q)[..., self.skeleton.index(link), :, :]

    def moving(self, link: str) -> NDArray[np.bool_]:
        """Which of the joints move a link."""
        joints, above = [], self.skeleton.index(link)
        while above >= 0:
            joints.append(self.links[above].index)
            above = self.links[above].parent
        return np.isin(np.arange(len(self.joint_names)), joints)

    @cached_property
    def levers(self) -> Array:
        """For each joint, a bound on how far any point moves per unit of it, in metres."""
        return self.skeleton.levers(self.parts)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "skeleton"}
