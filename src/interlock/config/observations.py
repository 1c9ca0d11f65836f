"""A contract's `observations` key: each array that a policy is shown."""

import math
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from interlock.config.columns import (
    PLANAR,
    Frame,
    Names,
    Numbers,
    Scaled,
    check_axes,
    listed,
)
from interlock.config.reading import choose
from interlock.config.values import Name, Number, Positive

MAX_ELEMENTS = 100_000_000
"""In one observation leaf."""
MAX_MAP_SIDE = 512
"""Cells along one side of a height-map leaf."""


class Source(StrEnum):
    """Who fills in an observation leaf."""

    USER = "user"
    JOINT_POSITION = "joint_position"
    JOINT_VELOCITY = "joint_velocity"
    TOOL_POSE = "tool_pose"
    GLOBAL_HEIGHTS = "global_heights"
    GLOBAL_TARGET = "global_target"
    LOCAL_HEIGHTS = "local_heights"
    LOCAL_TARGET = "local_target"
    MAP_POSE = "map_pose"
    MAP_VELOCITY = "map_velocity"
    MAP_AGE = "map_age"


GLOBAL_MAPS = {Source.GLOBAL_HEIGHTS, Source.GLOBAL_TARGET}
LOCAL_MAPS = {Source.LOCAL_HEIGHTS, Source.LOCAL_TARGET}
TARGETS = {Source.GLOBAL_TARGET, Source.LOCAL_TARGET}
MAPS = GLOBAL_MAPS | LOCAL_MAPS
MAPPED = MAPS | {Source.MAP_POSE, Source.MAP_VELOCITY, Source.MAP_AGE}
"""The sources that one `HeightMap` fills in."""


class Leaf(Scaled):
    """One named array of an observation."""

    name: Name
    shape: Annotated[tuple[Annotated[int, Field(gt=0)], ...], BeforeValidator(listed)]
    max_age: Positive
    """Seconds from its capture to its use."""
    source: Source = Source.USER
    order: Names = ()
    """The names along its last axis: the joints, if it is made from them."""
    bounds: tuple[Numbers, Numbers] | None = None
    """Of the numbers that the policy sees."""
    frame: Name | None = None
    unseen: Number | None = None
    """What the policy sees for a height map's unseen cell. Without it, such a map is refused."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        width = self.shape[-1] if self.shape else 1
        if math.prod(self.shape) > MAX_ELEMENTS:
            raise ValueError(f"shape: should hold at most {MAX_ELEMENTS:,} numbers")
        if self.order and not len(self.order) == len(set(self.order)) == width:
            raise ValueError(f"order: should be {width} different names, as in shape")
        if self.unseen is not None and self.source not in MAPS:
            raise ValueError(f"unseen: does not apply to the source {self.source}")
        if self.source in MAPPED:
            self._check_mapped()
        elif self.source is Source.TOOL_POSE:
            if self.shape != (7,):
                raise ValueError("shape: a tool_pose is [7]: x, y, z, and a quaternion as xyzw")
            choose("frame", self.frame or Frame.BASE, (Frame.BASE, Frame.WORLD))
        elif self.source is not Source.USER and self.shape != (len(self.order),):
            raise ValueError(f"order: should list the joints, and shape be [{len(self.order)}]")
        if self.source is not Source.USER:
            self._check_units(self.source in (Source.JOINT_VELOCITY, Source.MAP_VELOCITY))
        self._check_numbers(1 if self.source in MAPS else width, "bounds", self.bounds)
        if self.unseen is not None:
            self._check_unseen(self.unseen)
        return self

    def _check_mapped(self) -> None:
        if self.frame:
            raise ValueError(f"frame: follows from the source {self.source}, so leave it out")
        if self.source in MAPS:
            if len(self.shape) != 2 or max(self.shape) > MAX_MAP_SIDE or self.order:
                cells = f"[cells along x, cells along y], each at most {MAX_MAP_SIDE}"
                raise ValueError(f"shape: a height map is {cells}, and has no `order`")
        elif self.source is Source.MAP_AGE:
            if self.shape != (1,):
                raise ValueError("shape: a map_age is [1]")
        else:
            check_axes("order", self.order, PLANAR)
            if self.shape != (len(self.order),):
                raise ValueError(f"shape: should be [{len(self.order)}], as in order")

    def _check_unseen(self, number: float) -> None:
        if not self.bounds or self.bounds[0][0] <= number <= self.bounds[1][0]:
            raise ValueError("unseen: needs `bounds` and should be outside them, or it is a height")
        if 0 in (number, number * self.scale[0] + self.offset[0]):
            raise ValueError("unseen: should not be a height of zero")
