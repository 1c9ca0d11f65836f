"""Standard ROS messages as records. They may come from rclpy or from a bag."""

from typing import TYPE_CHECKING, Any

import numpy as np

from interlock.errors import InputError
from interlock.records import Cloud, DepthFrame, JointState, Tree

if TYPE_CHECKING:
    from interlock.config.scene import Scene
    from interlock.config.sensors import SceneCamera

MAX_PIXELS = 4096 * 4096
_SAME_FRAME = 0.1
"""Metres or radians within which a declared pose may be a better measure of a described one."""
DEPTH_TYPES: dict[str, np.dtype[Any]] = {
    "16UC1": np.dtype(np.uint16),
    "32FC1": np.dtype(np.float32),
}


def seconds(time: Any) -> float:
    """Of a Time or a Duration message."""
    return int(time.sec * 10**9 + time.nanosec) / 1e9


def joint_state(message: Any) -> JointState:
    return JointState(
        seconds(message.header.stamp),
        tuple(message.name),
        np.asarray(message.position),
        np.asarray(message.velocity),
    )


def depth_frame(name: str, image: Any, info: Any) -> DepthFrame:
    """A rectified depth image, as REP 118 defines it."""
    if image.encoding not in DEPTH_TYPES:
        choices = " or ".join(DEPTH_TYPES)
        raise InputError(f"the encoding {image.encoding[:40]!r} is not depth; use {choices}")
    kind, width, height = DEPTH_TYPES[image.encoding], image.width, image.height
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


def _intrinsics(info: Any, image: Any) -> tuple[float, float, float, float]:
    """REP 104: the calibration is at full size, and the image is a binned region of that."""
    # P is the rectified image's. Some drivers fill in only K.
    p, k = (info.p, info.k) if hasattr(info, "p") else (info.P, info.K)  # As ROS 1 spells them.
    matrix = p.reshape(3, 4) if p[0] else k.reshape(3, 3)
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


def _require_own_frame(scene: "Scene", camera: "SceneCamera", frame: str) -> None:
    """Refuse a cloud that a filter has moved into the world's frame, or into some other link's."""
    robot, name = scene.load_robot(), frame.lstrip("/")

    def pose(link: str | None) -> Any:
        return scene.base.matrix @ robot.pose(robot.home, link) if link else np.eye(4)

    is_link = any(link.name == name for link in robot.links)
    if is_link or name == scene.frame:
        apart = pose(name if is_link else None) - pose(camera.link) @ camera.pose.matrix
        if np.abs(apart).max() > _SAME_FRAME:
            raise InputError(f"its points are in the frame {name!r}, and must be in the sensor's")


def cloud(scene: "Scene", camera: "SceneCamera", message: Any) -> Cloud:
    # It brings in the whole of the geometry, which only the bridge has any use for.
    from interlock.world.cloud import decode

    _require_own_frame(scene, camera, message.header.frame_id)
    points = decode(
        [(field.name, field.offset, field.datatype, field.count) for field in message.fields],
        message.data.tobytes(),
        message.width,
        message.height,
        message.point_step,
        message.row_step,
        message.is_bigendian,
    )
    return Cloud(camera.name, seconds(message.header.stamp), points)


def tree(name: str, frame: str, message: Any) -> Tree:
    """From an `octomap_msgs/Octomap`, which must be in the scene's `frame`."""
    if message.header.frame_id.lstrip("/") != frame:
        raise InputError(
            f"the tree is in the frame {message.header.frame_id[:80]!r}, not the scene's {frame!r}"
        )
    stamp = seconds(message.header.stamp)
    return Tree(name, stamp, message.binary, message.id, message.resolution, message.data.tobytes())
