"""The scene file's `cameras:` and `octomap:` keys."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import (
    Field,
    model_validator,
)

from interlock.arrays import Array
from interlock.config.reading import Section
from interlock.config.values import (
    Location,
    Name,
    NonNegative,
    Pose,
    Positive,
    Topic,
    only_one,
    ros_name,
)
from interlock.robot.addresses import Finder
from interlock.robot.model import Robot
from interlock.world.camera import Camera

if TYPE_CHECKING:
    from interlock.world.octomap import Tree


class SceneCamera(Section):
    """A depth camera. Its intrinsics come from its CameraInfo."""

    name: Name
    pose: Pose = Pose()
    """Of the optical frame (z forward, y down): in `link`'s frame, or else the world's."""
    link: Name | None = None
    tf_frame: Name | None = None
    """Its optical frame on /tf_static, from which `pose` and `link` are then taken."""
    depth_topic: Topic | None = None
    """By default NAME/depth/image_rect_raw, unless `cloud_topic` is given."""
    info_topic: Topic | None = None
    """By default camera_info, beside the depth topic."""
    cloud_topic: Topic | None = None
    """A PointCloud2 in the frame that `pose` gives, in place of depth images."""
    noise: Annotated[NonNegative, Field(le=0.05)] = Camera.noise
    """Depth sigma at 1 m, in metres. It grows with the square of depth."""
    position_error: Annotated[NonNegative, Field(le=0.1)] = Camera.position_error
    """Metres by which `pose` may be out."""
    angle_error: Annotated[NonNegative, Field(le=0.1)] = Camera.angle_error
    """Radians by which `pose` may be out."""
    timestamp_error: Annotated[NonNegative, Field(le=1.0)] = 0.005
    """Seconds by which a frame's stamp may be out."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        only_one(self, "depth_topic", "cloud_topic")
        only_one(self, "link", "tf_frame")
        if not self.tf_frame and "pose" not in self.model_fields_set:
            raise ValueError("pose: missing; give it, or the camera's `tf_frame`")
        if self.tf_frame and self.pose != Pose():
            raise ValueError("give one of pose, tf_frame; found both")
        if not self.cloud_topic and not self.depth_topic:
            ros_name(self.name)
        return self

    def pose_at(self, robot: Robot, base: Array, q: Array) -> Array:
        """Its optical frame in the world, with the robot's base at `base` and its joints at `q`."""
        mount = self.pose.matrix
        return base @ robot.pose(q, self.link) @ mount if self.link else mount

    @property
    def depth(self) -> str:
        """The topic of its depth images."""
        return self.depth_topic or f"{self.name}/depth/image_rect_raw"

    @property
    def info(self) -> str:
        """The topic of its CameraInfo."""
        folder, slash, _ = self.depth.rpartition("/")
        return self.info_topic or f"{folder}{slash}camera_info"


class OctomapSource(Section):
    """An OctoMap tree in the world's frame."""

    file: Location | None = None
    """A .bt or .ot file: a map that is declared, and never grows old."""
    topic: Topic | None = None
    """octomap_msgs/Octomap, binary or full."""
    max_age: Positive = 2.0
    """Seconds. An older tree on the topic holds the robot."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        only_one(self, "file", "topic", required=True)
        return self

    def read(self) -> "Tree":
        from interlock.world.octomap import read_tree

        return read_tree(Finder()(self.file or ""))
