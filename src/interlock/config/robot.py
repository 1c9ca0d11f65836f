"""The robot file: a description, and what descriptions leave out."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from interlock.config.reading import Section
from interlock.config.values import (
    Coordinate,
    Location,
    Name,
    NonNegative,
    Number,
    Pose,
    Positive,
    Solid,
    folder_of,
    only_one,
)
from interlock.files import find, shipped
from interlock.robot.base import Base, Blade
from interlock.robot.model import Tracking

_SIDES = 32


def _found(name: str, info: ValidationInfo) -> str:
    return name if name in shipped("robots") else str(find(name, "robots", folder_of(info)))


RobotName = Annotated[str, AfterValidator(_found)]
"""A shipped robot's name, or the path of a robot file or description."""
XacroValue = Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]


class JointSettings(Section):
    """Radians or metres, and seconds. What is left out comes from the description."""

    lower: Number | None = None
    upper: Number | None = None
    max_velocity: Positive | None = None
    max_acceleration: Positive | None = None
    home: Number | None = None
    locked: Number | None = None
    """Fixes the joint at this position, which takes it out of `joint_names`."""


class GripperSettings(Section):
    joint: Name
    hand: Name
    fingers: tuple[Name, ...] = Field(min_length=1)
    open: Number
    closed: Number

    @model_validator(mode="after")
    def _moves(self) -> Self:
        if self.open == self.closed:
            raise ValueError("open and closed should differ")
        return self


class Tool(Solid):
    """A rigid solid fixed to a link. It becomes a link of its own."""

    name: Name
    link: Name


class Mount(Section):
    """Another robot fixed to this one: a gripper on a flange, or one arm of a pair."""

    robot: RobotName
    prefix: str = ""
    """Goes before each of its link and joint names."""
    link: Name | None = None
    """What it is fixed to; the base frame if left out."""
    pose: Pose = Pose()


class TrackingSettings(Section):
    at_rest: Annotated[NonNegative, Field(le=0.1)] = Tracking.at_rest
    per_speed: Annotated[NonNegative, Field(le=1.0)] = Tracking.per_speed


class BladeSettings(Section):
    """A blade within the footprint, which the base's driver lifts between its own stops."""

    joint: Name = "blade"
    """Its name among the joint states."""
    max_speed: Annotated[Positive, Field(le=1.0)]


class BaseSettings(Section):
    """A mobile base. Lengths are in the frame that its odometry reports."""

    radius: Annotated[Positive, Field(le=5.0)] | None = None
    footprint: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(max_length=64)] | None = (
        None
    )
    """Corners in any order. Their convex hull is used."""
    max_speed: Annotated[Positive, Field(le=5.0)]
    max_turn: Annotated[Positive, Field(le=10.0)]
    braking: Annotated[Positive, Field(ge=0.1)]
    """The least m/s² at which it slows when told to stop."""
    turn_braking: Annotated[Positive, Field(ge=0.1)]
    sideways: bool = False
    command_timeout: Annotated[Positive, Field(le=2.0)]
    """Seconds without a command after which its driver brakes."""
    margin: Annotated[Positive, Field(ge=0.02, le=1.0)] = 0.05
    """Metres kept clear, to cover the laser's noise and the odometry's drift."""
    max_blind_angle: Annotated[NonNegative, Field(le=1.0)] = 0.2
    """Radians of beams without a reading that their neighbours stand in for."""
    zero_is_far: bool = False
    """Its laser reports 0 or an excessive range, not infinity, for a beam that meets nothing."""
    blade: BladeSettings | None = None

    @model_validator(mode="after")
    def _has_outline(self) -> Self:
        only_one(self, "radius", "footprint", required=True)
        if self.build().edges[1].min() <= 0:
            raise ValueError("footprint: should surround the point (0, 0)")
        return self

    def build(self) -> Base:
        if self.radius:
            turns = np.linspace(0.0, 2 * np.pi, _SIDES, endpoint=False)
            corners = self.radius * np.column_stack((np.cos(turns), np.sin(turns)))
        else:
            from scipy.spatial import ConvexHull, QhullError

            corners = np.array(self.footprint).reshape(-1, 2)
            try:
                corners = corners[ConvexHull(corners).vertices]
            except (QhullError, ValueError):
                raise ValueError("footprint: needs three corners that are not in line") from None
        blade = Blade(**self.blade.model_dump()) if self.blade else None
        limits = self.model_dump(exclude={"radius", "footprint", "blade"})
        return Base(corners, **limits, blade=blade)


class RobotFile(Section):
    name: Name | None = None
    description: Location | None = None
    """URDF, xacro or MJCF."""
    srdf: Location | None = None
    xacro_args: dict[str, XacroValue] = Field(default_factory=dict)
    packages: dict[str, Location] = Field(default_factory=dict)
    """The folders of packages that are not on the ROS search path."""
    joints: dict[str, JointSettings] = Field(default_factory=dict)
    grippers: tuple[GripperSettings, ...] = ()
    tools: tuple[Tool, ...] = ()
    mounts: tuple[Mount, ...] = ()
    split: tuple[Name, ...] | None = None
    """The links whose meshes are split into convex parts. By default, the clearly concave ones."""
    skip_pairs: tuple[tuple[Name, Name], ...] = ()
    """Pairs of links that may touch."""
    tracking: TrackingSettings | None = None
    base: BaseSettings | None = None

    @model_validator(mode="after")
    def _has_links(self) -> Self:
        if not (self.description or self.mounts or self.base):
            raise ValueError("description: missing; give the path of a URDF, xacro or MJCF file")
        return self

    @property
    def package_folders(self) -> dict[str, Path]:
        return {name: Path(folder) for name, folder in self.packages.items()}
