"""The scene file's `sim:` key: what exists, what the scripted policy does and what goes wrong."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from interlock.config.reading import Section, blame, choose, validate
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.config.values import (
    Box,
    Cylinder,
    Length,
    Location,
    Name,
    NonNegative,
    Number,
    Pose,
    Positive,
    Share,
    Size,
    Solid,
    Vector,
    only_one,
)
from interlock.errors import InputError
from interlock.robot.model import Robot
from interlock_sim.mobile.config import SimBase
from interlock_sim.terrain.config import SimTerrain

Side = Literal["+x", "-x", "+y", "-y", "+z", "-z"]


class Hollow(Section):
    """A box with walls: a shelf, a bin or a drawer. Its origin is the middle of its inner floor."""

    inside: Size
    wall: Length = 0.015
    open: tuple[Side, ...] = ("+z",)


class Imported(Section):
    """The geoms of one MJCF body and its children, with their joints fixed."""

    file: Name
    """A path from the scene's folder, or from the package's."""
    body: Name
    package: Name | None = None
    """An installed Python package."""


class Variation(Section):
    """The most by which a seed moves an object either way, in metres and radians."""

    x: NonNegative = 0.0
    y: NonNegative = 0.0
    z: NonNegative = 0.0
    yaw: NonNegative = 0.0


class Slide(Section):
    """Puts an object on a rail, as a drawer is."""

    travel: Vector
    """From its start to its far stop, in its own frame."""
    friction: NonNegative = 3.0
    """Newtons."""

    @model_validator(mode="after")
    def _moves(self) -> Self:
        if not any(self.travel):
            raise ValueError("travel should not be zero")
        return self


class Visit(Section):
    """Makes an object wait elsewhere, come to its pose as the hand nears that, and leave again."""

    waits_at: Vector
    """An offset from its pose, along the world's axes."""
    hand_within: Positive
    carrying: bool = False
    """Whether it also waits until the robot holds something."""
    takes: Positive = 0.4
    stays: Positive = 3.0


class SimObject(Section):
    """A rigid thing. A box or a cylinder stands on the object's origin."""

    name: Name
    box: Size | None = None
    cylinder: Cylinder | None = None
    hollow: Hollow | None = None
    mjcf: Imported | None = None
    solids: tuple[Solid, ...] = ()
    """More of the same body, each at its own pose."""
    frame: Name | None = None
    """An earlier object, from whose starting pose `pose` is measured."""
    pose: Pose = Pose()
    vary: Variation = Variation()
    mass: Annotated[Positive, Field(ge=0.005, le=1000)] | None = None
    """Kilograms. Without a mass the object is fixed."""
    friction: Annotated[Positive, Field(le=5)] = 0.6
    slide: Slide | None = None
    visit: Visit | None = None
    colour: tuple[Share, Share, Share] = (0.6, 0.62, 0.66)

    @model_validator(mode="after")
    def _check(self) -> Self:
        only_one(self, "box", "cylinder", "hollow", "mjcf", required=not self.solids)
        only_one(self, "mass", "visit")
        if self.slide and not self.mass:
            raise ValueError("slide: needs a `mass`")
        return self


class SimCamera(Section):
    """How one of the scene's cameras sees. Its pose and noise are the scene's."""

    width: Annotated[int, Field(ge=16, le=2048)] = 640
    height: Annotated[int, Field(ge=16, le=2048)] = 480
    field_of_view: Annotated[Positive, Field(ge=0.1, le=2.8)] = 1.2
    """Radians, across the width."""
    rate: Annotated[Positive, Field(le=50)] = 10.0
    latency: NonNegative = 0.06
    """Mean seconds from capture to delivery. Each frame's is within a third of it."""
    holes: Share = 0.02
    near: Annotated[Positive, Field(ge=0.02)] = 0.07
    far: Annotated[Positive, Field(le=20)] = 6.0
    hole_mask: Location | None = None
    """An image, stretched over this camera's. Where it is 0 there is never a reading."""
    baseline: Annotated[NonNegative, Field(le=0.5)] = 0.0
    """Metres to a stereo pair's right imager. What that cannot see gives no reading."""
    shifted: Annotated[NonNegative, Field(le=0.5)] = 0.0
    turned: Annotated[NonNegative, Field(le=0.5)] = 0.0
    """Metres and radians by which it is out, in a seeded direction, beyond its declared errors."""
    built: SceneCamera | None = None
    """The camera that is simulated, where the scene's is only an estimate of it."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.near >= self.far:
            raise ValueError("near should be less than far")
        return self


class FaultKind(StrEnum):
    CAMERA_DIES = "camera_dies"
    CAMERA_FREEZES = "camera_freezes"
    """The last image repeats under new stamps."""
    CAMERA_BLANKS = "camera_blanks"
    """Images arrive on time, with no readings."""
    JOINTS_DIE = "joints_die"
    JOINTS_FREEZE = "joints_freeze"
    GRIP_SLIPS = "grip_slips"


class Fault(Section):
    kind: FaultKind
    at: NonNegative
    """Seconds after the plant's first command."""
    lasts: Positive = 1e9
    camera: Name | None = None
    """Every camera, if left out."""


class Step(Section):
    """One stage of a scripted policy: a straight move of the tool, or a change of grip."""

    label: Name | None = None
    to: Vector | None = None
    """A place in `frame`."""
    by: Vector | None = None
    """A move from the last step's goal, along `frame`'s axes."""
    grip: Share | None = None
    """0 is closed and 1 is open."""
    joints: dict[str, Number] | None = None
    """Goals for some of the arm's joints, reached in a straight line in joint space."""
    frame: Name | None = None
    """An object, as the policy sees it. By default the world."""
    rpy: Vector | None = None
    """The tool's orientation in `frame`. By default it stays as it was."""
    speed: Annotated[Positive, Field(le=2.0)] = 0.3
    """m/s, or rad/s for `joints`."""
    blend: NonNegative = 0.02
    """The next move starts this many metres before the goal."""
    retry: Name | None = None
    """With `grip`: the label to go back to if the fingers miss, or lose what they hold."""

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        only_one(self, "to", "by", "grip", "joints", required=True)
        return self


class Script(Section):
    steps: tuple[Step, ...] = Field(min_length=1)
    tool: Pose = Pose()
    """The point between the fingertips, in the frame of the gripper's hand."""
    steady: tuple[Name, ...] = ()
    """Joints of a redundant arm that stay near their start, as far as the tool's path lets them."""
    latency: Annotated[NonNegative, Field(le=1.0)] = 0.2
    period: Annotated[Positive, Field(ge=0.02, le=1.0)] = 0.4
    """Seconds between chunks."""
    drift: NonNegative = 0.0015
    """Sigma of each chunk's aim, in metres."""
    jitter: NonNegative = 0.0002
    """Sigma of each row, in radians."""


class Goal(Box):
    """Where an object's origin must be at the end, at rest and let go."""

    object: Name
    frame: Name | None = None
    upright: bool = True


class Servo(Section):
    bandwidth: Annotated[Positive, Field(ge=5, le=200)] = 100.0
    """rad/s. Lower is softer, and strays further from the commanded path."""
    grip_force: Positive = 60.0
    """Newtons."""


class SimConfig(Section):
    start: dict[str, Number] = Field(default_factory=dict)
    """Joint positions. Those left out are the robot's home."""
    servo: Servo = Servo()
    base: SimBase = SimBase()
    terrain: SimTerrain | None = None
    cameras: dict[str, SimCamera] = Field(default_factory=dict)
    objects: tuple[SimObject, ...] = Field(default=(), max_length=200)
    policy: Script | None = None
    goals: tuple[Goal, ...] = ()
    faults: tuple[Fault, ...] = ()
    time_limit: Annotated[Positive, Field(le=3600)] = 45.0
    patience: Positive = 8.0
    """Seconds for which the arm may stand still before the episode is given up."""
    view: Pose = Pose(position=(0.3, -1.72, 0.97), look_at=(0.32, 0.05, 0.24))
    """The optical frame from which the run's picture is drawn."""


def sim_config(scene: Scene) -> SimConfig:
    """Check a scene's `sim:` key, and every name in it."""
    if scene.sim is None:
        raise InputError(f"{scene.source or scene.name}: sim: missing, so nothing can be simulated")
    config = validate(SimConfig, scene.sim, scene.source, "sim")
    with blame(scene.source):
        _check_names(config, scene, scene.load_robot())
        if config.terrain:
            config.terrain.check(scene)
    return config


def _check_names(config: SimConfig, scene: Scene, robot: Robot) -> None:
    def known(key: str, kind: str, name: str | None, choices: list[str]) -> None:
        if name is not None:
            with blame(f"sim.{key}"):
                choose(kind, name, choices)

    def in_range(key: str, positions: dict[str, float]) -> None:
        for name, value in positions.items():
            known(key, "joint", name, list(robot.joint_names))
            index = robot.joint_names.index(name)
            low, high = robot.lower[index], robot.upper[index]
            if not low <= value <= high:
                raise InputError(f"sim.{key}.{name}: should be from {low:g} to {high:g}")

    cameras = [camera.name for camera in scene.cameras]
    objects = [fixture.name for fixture in scene.fixtures]
    labels: list[str] = []
    taken = {link.name for link in robot.links}
    in_range("start", config.start)
    for name in config.cameras:
        known("cameras", "camera", name, cameras)
    for index, fault in enumerate(config.faults):
        known(f"faults[{index}].camera", "camera", fault.camera, cameras)
    for index, thing in enumerate(config.objects):
        known(f"objects[{index}].frame", "earlier object", thing.frame, objects)
        if thing.name in objects or thing.name in taken:
            raise InputError(f"sim.objects[{index}].name: {thing.name!r} is already in use")
        objects.append(thing.name)
    for index, goal in enumerate(config.goals):
        known(f"goals[{index}].object", "object", goal.object, objects)
        known(f"goals[{index}].frame", "object", goal.frame, objects)
    for name in config.policy.steady if config.policy else ():
        known("policy.steady", "joint", name, list(robot.joint_names))
    for index, step in enumerate(config.policy.steps if config.policy else ()):
        known(f"policy.steps[{index}].frame", "object", step.frame, objects)
        in_range(f"policy.steps[{index}].joints", step.joints or {})
        known(f"policy.steps[{index}].retry", "earlier label", step.retry, labels)
        labels += [step.label] if step.label else []
        if step.grip is not None and not robot.grippers:
            raise InputError(f"sim.policy.steps[{index}].grip: {robot.name!r} has no gripper")
