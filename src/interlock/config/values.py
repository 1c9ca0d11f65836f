"""The numbers, poses and solids that scene and robot files are made of."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from interlock.arrays import Array
from interlock.config.reading import Section
from interlock.files import expanded
from interlock.robot import transforms
from interlock.robot.description import Shape, ShapeKind, as_rows
from interlock.robot.solids import LINK_PIECES, convex_pieces

MAX_LENGTH = 1000.0
"""Metres. Larger coordinates are a mistake of units."""


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number; found {str(value).lower()}")
    return value


def _count(size: int) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not isinstance(value, list | tuple | np.ndarray) or len(value) != size:
            raise ValueError(f"should be a list of {size} numbers; found {value!r:.60}")
        return tuple(value)

    return BeforeValidator(check)


def folder_of(info: ValidationInfo) -> Path:
    """The folder of the file being read, from which its relative paths start."""
    return Path(info.context["folder"]) if info.context else Path.cwd()


def _located(name: str, info: ValidationInfo) -> str:
    if "://" in name:
        return name
    return str(folder_of(info) / expanded(name.replace("\\", "/")))


def _each_axis(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,) * 3


Number = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Share = Annotated[NonNegative, Field(le=1.0)]
Coordinate = Annotated[float, Field(ge=-MAX_LENGTH, le=MAX_LENGTH), BeforeValidator(_not_boolean)]
Length = Annotated[float, Field(gt=0, le=MAX_LENGTH), BeforeValidator(_not_boolean)]
Vector = Annotated[tuple[Coordinate, Coordinate, Coordinate], _count(3)]
Point = Annotated[tuple[Coordinate, Coordinate], _count(2)]
Size = Annotated[tuple[Length, Length, Length], _count(3)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Location = Annotated[str, Field(min_length=1), AfterValidator(_located)]
"""A `package://` or `file://` address, or a path from the folder of the file that gives it."""


def ros_name(name: str) -> str:
    if not re.fullmatch(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a ROS name: use letters, digits, _ and /")
    return name


Topic = Annotated[str, AfterValidator(ros_name)]


def only_one(section: Section, *keys: str, required: bool = False) -> None:
    """Check that `section` gives at most one of `keys`."""
    given = [key for key in keys if getattr(section, key) is not None]
    if len(given) > 1 or (required and not given):
        raise ValueError(f"give one of {', '.join(keys)}; found {' and '.join(given) or 'none'}")


def require_distinct(names: Iterable[str], key: str = "") -> None:
    """`key` leads the message, where pydantic would not name it."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{key}{key and ': '}the name {name!r} is used twice")


def require_ordered(lower: tuple[float, ...], upper: tuple[float, ...]) -> None:
    for axis, low, high in zip("xyz", lower, upper, strict=False):
        if low >= high:
            raise ValueError(f"lower should be below upper, but {axis} is {low:g} and {high:g}")


class Pose(Section):
    """A position in metres, and at most one form of orientation."""

    position: Vector = (0.0, 0.0, 0.0)
    rpy: Annotated[tuple[Number, Number, Number], _count(3)] | None = None
    """Roll, pitch and yaw in radians about the fixed x, y and z axes, as in URDF."""
    quaternion_xyzw: Annotated[tuple[Number, Number, Number, Number], _count(4)] | None = None
    look_at: Vector | None = None
    """Points z at this place, with x level and y downward: an upright camera's optical frame."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        only_one(self, "rpy", "quaternion_xyzw", "look_at")
        if self.rpy and max(map(abs, self.rpy)) > 6.3:
            raise ValueError(f"rpy is in radians, and {list(self.rpy)} looks like degrees")
        if self.quaternion_xyzw and abs(np.linalg.norm(self.quaternion_xyzw) - 1) > 0.01:
            raise ValueError("quaternion_xyzw should have length 1")
        if self.look_at and np.allclose(self.look_at, self.position):
            raise ValueError("look_at should differ from position")
        return self

    @classmethod
    def of(cls, matrix: Array) -> Self:
        """To the micrometre."""
        from scipy.spatial.transform import Rotation

        turn = Rotation.from_matrix(matrix[:3, :3]).as_quat(canonical=True)
        position, turn = matrix[:3, 3].round(6) + 0.0, turn.round(7) + 0.0
        return cls(position=position.tolist(), quaternion_xyzw=turn.tolist())

    @property
    def matrix(self) -> Array:
        if self.look_at:
            return transforms.look_at(self.position, self.look_at)
        if self.quaternion_xyzw:
            return transforms.from_quaternion(self.position, self.quaternion_xyzw)
        return transforms.from_rpy(self.position, self.rpy or (0.0, 0.0, 0.0))


class Box(Section):
    """A box along the world's axes, in metres."""

    lower: Vector
    upper: Vector

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        require_ordered(self.lower, self.upper)
        return self


class Cylinder(Section):
    """Centred on its pose, along z."""

    radius: Length
    length: Length


class Solid(Section):
    """One box, cylinder, sphere or mesh, at a pose."""

    box: Size | None = None
    """Edge lengths in metres, centred on the pose."""
    cylinder: Cylinder | None = None
    sphere: Length | None = None
    """The radius."""
    mesh: Location | None = None
    scale: Annotated[Vector, BeforeValidator(_each_axis)] = (1.0, 1.0, 1.0)
    """Multiplies a mesh: 0.001 for one drawn in millimetres."""
    pose: Pose = Pose()

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        only_one(self, "box", "cylinder", "sphere", "mesh", required=True)
        if not self.mesh and self.scale != (1.0, 1.0, 1.0):
            raise ValueError("scale applies only to a mesh")
        return self

    @property
    def shape(self) -> Shape:
        pose = as_rows(self.pose.matrix)
        if self.box:
            return Shape(ShapeKind.BOX, self.box, pose)
        if self.cylinder:
            return Shape(ShapeKind.CYLINDER, (self.cylinder.radius, self.cylinder.length), pose)
        if self.sphere:
            return Shape(ShapeKind.ELLIPSOID, (self.sphere,) * 3, pose)
        return Shape(ShapeKind.MESH, self.scale, pose, self.mesh or "")

    def pieces(self, most: int = LINK_PIECES) -> list[Array]:
        """The (n, 3) vertices of convex pieces that cover the solid, placed at its pose."""
        return convex_pieces(self.shape, most=most)
