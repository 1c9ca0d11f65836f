"""The plant's records as the standard ROS messages, and back."""

from array import array
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from interlock.errors import InputError
from interlock.evidence import cdr, standard
from interlock.records import Cloud, DepthFrame, JointState, Trajectory, Tree

MAX_PIXELS = 4096 * 4096
_DEPTH_TYPES: dict[str, np.dtype[Any]] = {
    "16UC1": np.dtype(np.uint16),
    "32FC1": np.dtype(np.float32),
}


def seconds(time: Any) -> float:
    """Of a Time or a Duration message."""
    return int(time.sec * 10**9 + time.nanosec) / 1e9


def time_message(stamp: float) -> Time:
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def joint_state(message: sensor.JointState) -> JointState:
    return JointState(
        seconds(message.header.stamp),
        tuple(message.name),
        np.asarray(message.position),
        np.asarray(message.velocity),
    )


def joint_state_message(state: JointState) -> sensor.JointState:
    return sensor.JointState(
        header=Header(stamp=time_message(state.stamp)),
        name=list(state.names),
        position=array("d", state.positions.tobytes()),
        velocity=array("d", state.velocities.tobytes()),
    )


def depth_frame(name: str, image: sensor.Image, info: sensor.CameraInfo) -> DepthFrame:
    """A rectified depth image, as REP 118 defines it."""
    if image.encoding not in _DEPTH_TYPES:
        choices = " or ".join(_DEPTH_TYPES)
        raise InputError(f"the encoding {image.encoding[:40]!r} is not depth; use {choices}")
    kind, width, height = _DEPTH_TYPES[image.encoding], image.width, image.height
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"an image of {width}×{height} is not within 1 to {MAX_PIXELS:,} pixels")
    if image.step < width * kind.itemsize or len(image.data) != image.step * height:
        raise InputError(
            f"{len(image.data)} bytes in rows of {image.step} are not {width}×{height} "
            f"{image.encoding} pixels"
        )
    depth = np.ndarray(
        (height, width),
        kind.newbyteorder(">" if image.is_bigendian else "<"),
        image.data,
        strides=(image.step, kind.itemsize),
    )
    stamp = seconds(image.header.stamp)
    return DepthFrame(name, stamp, np.ascontiguousarray(depth, kind), *_intrinsics(info, image))


def _intrinsics(info: sensor.CameraInfo, image: sensor.Image) -> tuple[float, float, float, float]:
    """REP 104: the calibration is at full size, and the image is a binned region of that."""
    # P is the rectified image's. Some drivers fill in only K.
    matrix = info.p.reshape(3, 4) if info.p[0] else info.k.reshape(3, 3)
    if not matrix[0, 0]:
        raise InputError("its CameraInfo is empty, so the camera is not calibrated")
    across, down, region = info.binning_x or 1, info.binning_y or 1, info.roi
    size = (region.width or info.width) // across, (region.height or info.height) // down
    if size != (image.width, image.height):
        raise InputError(
            f"the image is {image.width}×{image.height}, but its CameraInfo is for "
            f"{size[0]}×{size[1]}"
        )
    return (
        float(matrix[0, 0]) / across,
        float(matrix[1, 1]) / down,
        float(matrix[0, 2] - region.x_offset) / across,
        float(matrix[1, 2] - region.y_offset) / down,
    )


def depth_messages(frame: DepthFrame) -> tuple[sensor.Image, sensor.CameraInfo]:
    header = _optical_header(frame)
    height, width = frame.depth.shape
    (encoding,) = (name for name, kind in _DEPTH_TYPES.items() if kind == frame.depth.dtype)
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
    z = frame.depth * (0.001 if frame.depth.dtype == np.uint16 else 1.0)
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


def cloud(name: str, message: sensor.PointCloud2) -> Cloud:
    # It brings in the whole of the geometry, which only the bridge has any use for.
    from interlock.world.cloud import decode

    points = decode(
        [(field.name, field.offset, field.datatype, field.count) for field in message.fields],
        message.data.tobytes(),
        message.width,
        message.height,
        message.point_step,
        message.row_step,
        message.is_bigendian,
    )
    return Cloud(name, seconds(message.header.stamp), points)


def tree(name: str, frame: str, message: Any) -> Tree:
    """From an `octomap_msgs/Octomap`, which must be in the scene's `frame`."""
    if message.header.frame_id.lstrip("/") != frame:
        raise InputError(
            f"the tree is in the frame {message.header.frame_id[:80]!r}, not the scene's {frame!r}"
        )
    stamp = seconds(message.header.stamp)
    return Tree(name, stamp, message.binary, message.id, message.resolution, message.data.tobytes())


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
