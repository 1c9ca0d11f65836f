"""What URDF, xacro and MJCF have in common: bodies, joints and shapes, as plain values."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from interlock.arrays import Array
from interlock.errors import InputError
from interlock.robot.model import JointKind

MAX_LINKS = 500
MAX_SIZE = 20.0
"""Metres. A larger mesh or link is almost surely in millimetres."""

Rows = tuple[tuple[float, ...], ...]


def as_rows(array: Array) -> Rows:
    return tuple(map(tuple, array.tolist()))


def check_links(count: int) -> None:
    if count > MAX_LINKS:
        raise InputError(f"has {count} links, and the limit is {MAX_LINKS}")


IDENTITY = as_rows(np.eye(4))


class ShapeKind(StrEnum):
    BOX = "box"
    CYLINDER = "cylinder"
    CAPSULE = "capsule"
    ELLIPSOID = "ellipsoid"
    MESH = "mesh"


@dataclass(frozen=True)
class Shape:
    kind: ShapeKind
    size: tuple[float, ...]
    """A box's edges; a cylinder's or capsule's radius and length along z; three radii; a scale."""
    pose: Rows = IDENTITY
    address: str = ""
    """Where a mesh's file is, as the description wrote it."""
    vertices: Rows = ()
    """A mesh that has no file."""
    faces: Rows = ()


@dataclass(frozen=True)
class Mimic:
    joint: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    name: str
    kind: JointKind = JointKind.FIXED
    axis: tuple[float, ...] = (0.0, 0.0, 1.0)
    lower: float | None = None
    upper: float | None = None
    continuous: bool = False
    max_velocity: float | None = None
    mimic: Mimic | None = None
    zero: float = 0.0
    """The position at which the body is at its origin."""
    home: float | None = None


@dataclass(frozen=True)
class Body:
    name: str
    parent: str | None = None
    origin: Rows = IDENTITY
    joint: Joint = Joint("")
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Description:
    name: str
    bodies: tuple[Body, ...]
    excluded: tuple[tuple[str, str], ...] = ()
    """Pairs of bodies that the description's author left out of collision checks."""
