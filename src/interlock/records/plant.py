"""What the plant sends and takes. On a ROS graph these travel as the standard messages."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.records.base import Record, empty


@dataclass(frozen=True, eq=False)
class JointState(Record):
    """Any of the robot's joints, in any order. Other joints are ignored."""

    stamp: float
    names: tuple[str, ...]
    positions: Array
    velocities: Array = empty()


@dataclass(frozen=True, eq=False)
class DepthFrame(Record):
    """One depth image. The camera's mount, noise and errors come from the scene."""

    sensor: str
    """Its name in the scene."""
    stamp: float
    """The capture time."""
    depth: NDArray[Any]
    """(height, width), uint16 millimetres or float32 metres."""
    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, eq=False)
class Cloud(Record):
    """One point cloud."""

    sensor: str
    stamp: float
    points: NDArray[Any]
    """(n, 3) or (height, width, 3) metres, in the sensor's frame."""


@dataclass(frozen=True, eq=False)
class Tree(Record):
    """One OctoMap tree, with the fields of `octomap_msgs/Octomap`."""

    sensor: str
    stamp: float
    binary: bool
    id: str
    resolution: float
    data: bytes


@dataclass(frozen=True, eq=False)
class Trajectory(Record):
    """Replaces whatever the plant had from `stamp` on, and always ends at rest.

    Between points it is the cubic through their positions and velocities, as in
    `joint_trajectory_controller`. The first point is at `stamp`, which may be just past.
    """

    stamp: float
    joint_names: tuple[str, ...]
    times: Array
    """(n,) seconds after `stamp`, rising from 0."""
    positions: Array
    """(n, joints)"""
    velocities: Array
    """(n, joints)"""
