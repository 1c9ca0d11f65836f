"""The scene file: a robot, its cell, its sensors and what it is permitted to touch."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, field_validator, model_validator
from ruamel.yaml import YAML

from interlock.arrays import Array
from interlock.config.reading import Section, blame, choose, read_yaml, validate
from interlock.config.robot import RobotName
from interlock.config.values import (
    Box,
    Location,
    Name,
    NonNegative,
    Pose,
    Positive,
    Solid,
    only_one,
)
from interlock.errors import InputError
from interlock.files import find
from interlock.robot.addresses import Finder
from interlock.robot.load import load_robot
from interlock.robot.model import Robot
from interlock.robot.solids import FIXTURE_PIECES
from interlock.world.camera import Camera

if TYPE_CHECKING:
    from interlock.world.octomap import Tree


def _topic(name: str) -> str:
    if not re.fullmatch(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a ROS name: use letters, digits, _ and /")
    return name


Topic = Annotated[str, AfterValidator(_topic)]


class Fixture(Solid):
    """A known obstacle, posed in the world's frame."""

    name: Name

    def pieces(self, most: int = FIXTURE_PIECES) -> list[Array]:
        return super().pieces(most)


class SceneCamera(Section):
    """A depth camera. Its intrinsics come from its CameraInfo."""

    name: Name
    pose: Pose
    """Of the optical frame (z forward, y down): in `link`'s frame, or else the world's."""
    link: Name | None = None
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
        if not self.cloud_topic and not self.depth_topic:
            _topic(self.name)
        return self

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


class TouchRegion(Box):
    """Where the fingers and the payload may touch things."""

    speed: Annotated[Positive, Field(le=1.0)] = 0.05
    """The most m/s at which they touch."""
    depth: Annotated[NonNegative, Field(le=0.05)] = 0.005
    """The most metres by which they press into a surface."""


class PlantTopics(Section):
    trajectory_topic: Topic = "joint_trajectory_controller/joint_trajectory"
    joint_states_topic: Topic = "joint_states"


class Scene(Section):
    robot: RobotName
    frame: Name = "world"
    base: Pose = Pose()
    """The robot's base frame, in the world's."""
    start_clearance: Annotated[NonNegative, Field(le=0.5)] = 0.0
    """Metres around the robot that are known to be empty when it starts."""
    clear: tuple[Box, ...] = ()
    """Volumes known to be empty, until a camera shows otherwise."""
    fixtures: tuple[Fixture, ...] = ()
    cameras: tuple[SceneCamera, ...] = ()
    octomap: OctomapSource | None = None
    touch: TouchRegion | None = None
    movable: tuple[Box, ...] = ()
    """Where the hand may push or pull, at the touch region's speed."""
    payload: Solid | None = None
    """The shape of whatever is grasped, in the hand's frame. By default it comes from the world."""
    max_depth_age: Annotated[Positive, Field(le=60.0)] = 0.5
    """Seconds. Older depth holds the robot."""
    hold_limit: Positive = 5.0
    """Seconds for which a chunk may be held before it ends as blocked."""
    lease: Annotated[Positive, Field(le=5.0)] = 0.2
    """The most seconds of motion that the motors hold, before the braking tail."""
    plant: PlantTopics = PlantTopics()
    sim: dict[str, Any] | None = Field(default=None, exclude=True, repr=False)
    """For the simulator alone. It is left out of every dump of the scene."""

    _source: Path | None = PrivateAttr(default=None)
    _robots: dict[str, Robot] = PrivateAttr(default_factory=dict)

    @field_validator("cameras", "fixtures")
    @classmethod
    def _distinct(cls, items: tuple[Any, ...]) -> tuple[Any, ...]:
        names = [item.name for item in items]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the name {name!r} is used twice")
        return items

    @model_validator(mode="after")
    def _movable_has_speed(self) -> Self:
        if self.movable and not self.touch:
            raise ValueError("movable: needs a `touch` region, which gives its speed")
        return self

    @property
    def source(self) -> Path | None:
        """The file that the scene came from."""
        return self._source

    @property
    def name(self) -> str:
        return self._source.stem if self._source else "scene"

    def without_sim(self) -> Self:
        """The scene as the five nodes may know it."""
        return self.model_copy(update={"sim": None})

    def save(self, path: Path) -> None:
        """Write the scene, without `sim:`, as a file that loads the same from any folder."""
        with path.open("w", encoding="utf-8") as file:
            YAML(typ="safe", pure=True).dump(self.model_dump(mode="json", exclude_none=True), file)

    def load_robot(self) -> Robot:
        """The scene's robot. It is loaded once, so that every node class shares it."""
        if self.robot not in self._robots:
            self._robots[self.robot] = load_robot(self.robot)
        return self._robots[self.robot]


def load_scene(name_or_path: str | Path) -> Scene:
    """Read a shipped scene or a scene file, and check all that it refers to."""
    path = find(name_or_path, "scenes")
    return parse_scene(read_yaml(path), path)


def parse_scene(data: Any, source: Path | None = None) -> Scene:
    """Check a scene given as a mapping. Relative paths start from the folder of `source`."""
    scene = validate(Scene, data, source)
    scene._source = source
    with blame(source, "robot"):
        robot = scene.load_robot()
    for index, camera in enumerate(scene.cameras):
        if camera.link:
            with blame(source, f"cameras[{index}].link"):
                choose("link", camera.link, (link.name for link in robot.links))
    for index, fixture in enumerate(scene.fixtures):
        with blame(source, f"fixtures[{index}]"):
            fixture.pieces()
    if scene.payload:
        with blame(source, "payload"):
            if not robot.grippers:
                raise InputError(f"the robot {robot.name!r} has no `grippers` to carry one")
            scene.payload.pieces()
    if scene.octomap and scene.octomap.file:
        with blame(source, "octomap.file"):
            scene.octomap.read()
    return scene
