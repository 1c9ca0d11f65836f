"""The plant's records as the standard ROS messages, and back."""

from array import array
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from interlock.evidence import cdr, standard
from interlock.messages import DEPTH_TYPES
from interlock.messages import cloud as cloud
from interlock.messages import depth_frame as depth_frame
from interlock.messages import joint_state as joint_state
from interlock.messages import seconds as seconds
from interlock.messages import tree as tree
from interlock.records import DepthFrame, JointState, Trajectory
from interlock.world.camera import depth_unit


def time_message(stamp: float) -> Time:
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def joint_state_message(state: JointState) -> sensor.JointState:
    return sensor.JointState(
        header=Header(stamp=time_message(state.stamp)),
        name=list(state.names),
        position=array("d", state.positions.tobytes()),
        velocity=array("d", state.velocities.tobytes()),
    )


def depth_messages(frame: DepthFrame) -> tuple[sensor.Image, sensor.CameraInfo]:
    header = _optical_header(frame)
    height, width = frame.depth.shape
    (encoding,) = (name for name, kind in DEPTH_TYPES.items() if kind == frame.depth.dtype)
    image = sensor.Image(header=header, height=height, width=width, encoding=encoding)
    image.step, image.data = width * frame.depth.itemsize, array("B", frame.depth.tobytes())
    matrix = np.array([[frame.fx, 0, frame.cx, 0], [0, frame.fy, frame.cy, 0], [0, 0, 1, 0]], float)
    info = sensor.CameraInfo(header=header, height=height, width=width)
    info.distortion_model, info.d = "plumb_bob", [0.0] * 5
    info.k, info.r, info.p = matrix[:, :3].ravel(), np.eye(3).ravel(), matrix.ravel()
    return image, info


def cloud_message(frame: DepthFrame) -> sensor.PointCloud2:
    """The frame as an organised cloud, with NaN where there is no reading."""
    height, width = frame.depth.shape
    z = frame.depth * depth_unit(frame.depth)
    z[z == 0] = np.nan
    v, u = np.indices(z.shape, sparse=True)
    points = np.stack(((u - frame.cx) / frame.fx * z, (v - frame.cy) / frame.fy * z, z), axis=-1)
    return sensor.PointCloud2(
        header=_optical_header(frame),
        height=height,
        width=width,
        fields=[
            sensor.PointField(name=axis, offset=4 * at, datatype=sensor.PointField.FLOAT32, count=1)
            for at, axis in enumerate("xyz")
        ],
        point_step=12,
        row_step=12 * width,
        data=array("B", points.astype("<f4").tobytes()),
    )


def _optical_header(frame: DepthFrame) -> Header:
    return Header(stamp=time_message(frame.stamp), frame_id=f"{frame.sensor}_optical_frame")


def trajectory(message: Any) -> Trajectory:
    """From a `trajectory_msgs/JointTrajectory` that gives positions and velocities."""
    return Trajectory(
        seconds(message.header.stamp),
        tuple(message.joint_names),
        np.array([seconds(point.time_from_start) for point in message.points]),
        np.array([point.positions for point in message.points]),
        np.array([point.velocities for point in message.points]),
    )


def trajectory_bytes(sent: Trajectory) -> bytes:
    """A serialised JointTrajectory. An object for each point would take far longer."""
    header = standard.Header(standard.Time.at(sent.stamp))
    head = cdr.encode(_TrajectoryHead(header, sent.joint_names, len(sent.times)))
    points = np.zeros(len(sent.times), _point_layout(len(sent.joint_names)))
    points["count"] = points["count_again"] = len(sent.joint_names)
    points["positions"], points["velocities"] = sent.positions, sent.velocities
    points["sec"], points["nanosec"] = np.divmod(np.rint(sent.times * 1e9).astype(int), 10**9)
    body = points.tobytes()
    # Alignment counts from the fifth byte, so the first point may need no padding after its count.
    return head + (body if len(head) % 8 == 4 else body[:4] + body[8:])


@dataclass(frozen=True)
class _TrajectoryHead:
    header: standard.Header
    joint_names: tuple[str, ...]
    points: Annotated[int, "uint32"]


@cache
def _point_layout(joints: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("count", "<u4"),
            ("positions", "<f8", (joints,)),
            ("count_again", "<u4"),
            ("velocities", "<f8", (joints,)),
            ("no_accelerations_or_effort", "<u4", (2,)),
            ("sec", "<i4"),
            ("nanosec", "<u4"),
        ],
        align=True,
    )
