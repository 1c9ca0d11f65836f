"""The scene file: a robot, its cell, its sensors and what it is permitted to touch."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML

from interlock.arrays import MAX_PAYLOAD, Array, hull_points
from interlock.config.allowed import Allowed
from interlock.config.contract import Contract, load_contract
from interlock.config.plant import (
    HardwareSettings,
    NavigatorSettings,
    PlantTopics,
)
from interlock.config.reading import Section, blame, choose, read_yaml, validate
from interlock.config.robot import RobotName, TrackingSettings
from interlock.config.sensors import OctomapSource, SceneCamera
from interlock.config.tray import TraySettings
from interlock.config.values import (
    Box,
    Location,
    Name,
    NonNegative,
    Pose,
    Positive,
    Solid,
    folder_of,
    require_distinct,
)
from interlock.errors import InputError
from interlock.files import expanded, find
from interlock.records import Domain
from interlock.robot.addresses import Finder
from interlock.robot.load import load_robot
from interlock.robot.model import Robot, Tracking
from interlock.robot.solids import FIXTURE_PIECES
from interlock.world.views import KeptView, read_views


def _contract_file(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str):
        return value
    return load_contract(folder_of(info) / expanded(value.replace("\\", "/")))


class Fixture(Solid):
    """A known obstacle, posed in the world's frame."""

    name: Name

    def pieces(self, most: int = FIXTURE_PIECES) -> list[Array]:
        return super().pieces(most)


class TouchRegion(Box):
    """Where the fingers and the payload may touch things."""

    speed: Annotated[Positive, Field(le=1.0)] = 0.05
    """The most m/s at which they touch."""
    depth: Annotated[NonNegative, Field(le=0.05)] = 0.005
    """The most metres by which they press into a surface."""


class Scene(Section):
    robot: RobotName
    frame: Name = "world"
    base: Pose = Pose()
    """The robot's base frame, in the world's."""
    start_clearance: Annotated[NonNegative, Field(le=0.5)] = 0.0
    """Metres around the robot that are known to be empty when it starts."""
    clear: tuple[Box, ...] = ()
    """Volumes known to be empty, until a camera shows otherwise."""
    views: Location | None = None
    """Frames that a survey kept. A run starts as if its cameras had just taken them."""
    fixtures: tuple[Fixture, ...] = ()
    cameras: tuple[SceneCamera, ...] = ()
    octomap: OctomapSource | None = None
    touch: TouchRegion | None = None
    movable: tuple[Box, ...] = ()
    """Where the hand may push or pull, at the touch region's speed."""
    payload: Solid | None = None
    """The shape of whatever is grasped, in the hand's frame. By default it comes from the world."""
    tray: TraySettings | None = None
    """A surface on the robot whose load must not slide."""
    max_depth_age: Annotated[Positive, Field(le=60.0)] = 0.5
    """Seconds. Older depth holds the robot."""
    hold_limit: Positive = 5.0
    """Seconds for which a chunk may be held before it ends as blocked."""
    lease: Annotated[Positive, Field(le=5.0)] = 0.2
    """The most seconds of motion that the motors hold, before the braking tail."""
    max_scan_age: Annotated[Positive, Field(le=5.0)] = 0.5
    """Seconds. An older laser scan holds the base."""
    tracking: TrackingSettings | None = None
    """The bound that holds in this cell, in place of the robot file's."""
    contract: Annotated[Contract | None, BeforeValidator(_contract_file)] = None
    """A contract, or its file. The gate then admits only a policy that presents the same."""
    audit: Allowed | None = None
    """What the task may change. The rest of the scene is then audited when the run ends."""
    plant: PlantTopics = PlantTopics()
    hardware: HardwareSettings = HardwareSettings()
    navigator: NavigatorSettings = NavigatorSettings()
    sim: dict[str, Any] | None = Field(default=None, exclude=True, repr=False)
    """For the simulator alone. It is left out of every dump of the scene."""

    _source: Path | None = PrivateAttr(default=None)
    _robots: dict[str, Robot] = PrivateAttr(default_factory=dict)

    @field_validator("cameras", "fixtures")
    @classmethod
    def _distinct(cls, items: tuple[Any, ...]) -> tuple[Any, ...]:
        require_distinct(item.name for item in items)
        return items

    @model_validator(mode="after")
    def _movable_has_speed(self) -> Self:
        if self.movable and not self.touch:
            raise ValueError("movable: needs a `touch` region, which gives its speed")
        return self

    @model_validator(mode="after")
    def _auditable(self) -> Self:
        if self.audit and not all(region.lower for region in self.audit.everywhere()):
            raise ValueError("audit: give each region as a box, with `lower` and `upper`")
        if self.audit and all(camera.link for camera in self.cameras):
            raise ValueError("audit: needs a camera that is not on the robot")
        return self

    @model_validator(mode="after")
    def _stands_between(self) -> Self:
        if self.plant.velocity_topic.lstrip("/") == self.navigator.command_topic.lstrip("/"):
            raise ValueError(
                "plant.velocity_topic: should differ from navigator.command_topic, "
                "or Nav2 would drive the base directly"
            )
        return self

    @property
    def source(self) -> Path | None:
        """The file that the scene came from."""
        return self._source

    @property
    def name(self) -> str:
        return self._source.stem if self._source else "scene"

    @property
    def domains(self) -> tuple[Domain, ...]:
        """What the robot has to move."""
        robot = self.load_robot()
        return (Domain.ARM,) * bool(robot.joint_names) + (Domain.BASE,) * bool(robot.base)

    def without_sim(self) -> Self:
        """The scene as the five nodes may know it."""
        return self.model_copy(update={"sim": None})

    def save(self, path: Path) -> None:
        """Write the scene, without `sim:`, as a file that loads the same from any folder."""
        with path.open("w", encoding="utf-8") as file:
            YAML(typ="safe", pure=True).dump(self.model_dump(mode="json", exclude_none=True), file)

    def kept_views(self) -> list[KeptView]:
        if not self.views:
            return []
        if self.load_robot().base:
            raise InputError("the world of a mobile base moves with it, so it can keep no views")
        return read_views(Finder()(self.views), self.load_robot().joint_names, self.base.matrix)

    def load_robot(self) -> Robot:
        """The scene's robot. It is loaded once, so that every node class shares it."""
        key = f"{self.robot} {self.tracking} {self.tray and (self.tray, self.base)}"
        if key not in self._robots:
            robot = load_robot(self.robot)
            if self.tracking:
                robot = replace(robot, tracking=Tracking(**self.tracking.model_dump()))
            if self.tray:
                robot = replace(robot, tray=self.tray.build(self.base))
            self._robots[key] = robot
        return self._robots[key]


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
    for index, gripper in enumerate(scene.plant.grippers):
        with blame(source, f"plant.grippers[{index}].joint"):
            choose("gripper joint", gripper.joint, (one.joint for one in robot.grippers))
    for index, fixture in enumerate(scene.fixtures):
        with blame(source, f"fixtures[{index}]"):
            fixture.pieces()
    if scene.tray:
        with blame(source, "tray.link"):
            choose("link", scene.tray.link, (link.name for link in robot.links))
        if robot.base:
            with blame(source, "tray"):
                raise InputError("it limits only an arm, and this robot's base would spill it")
    if scene.payload:
        with blame(source, "payload"):
            if not robot.grippers:
                raise InputError(f"the robot {robot.name!r} has no `grippers` to carry one")
            for piece in scene.payload.pieces():
                hull_points(piece, MAX_PAYLOAD)
    if scene.audit and robot.base:
        with blame(source, "audit"):
            raise InputError("needs fixed cameras, and this robot has a mobile base")
    if scene.contract:
        from interlock.policy.actions import Actions
        from interlock.policy.observations import Observer

        with blame(source, "contract"):
            Observer(Actions(scene.contract, robot), robot, scene.base.matrix)
    if scene.octomap and scene.octomap.topic and robot.base:
        with blame(source, "octomap.topic"):
            raise InputError("a map stays where it is, but this robot's world rides on its base")
    with blame(source, "views"):
        scene.kept_views()
    if scene.octomap and scene.octomap.file:
        with blame(source, "octomap.file"):
            scene.octomap.read()
    return scene
