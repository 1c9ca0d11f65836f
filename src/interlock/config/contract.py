"""The contract file: what a policy's actions mean, and what it must be shown."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from interlock.config.reading import Section, choose, read_yaml, validate
from interlock.config.terrain import Terrain
from interlock.config.values import Name, Number, Pose, Positive
from interlock.errors import InputError
from interlock.files import expanded

LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
ANGLES = {"rad": 1.0, "deg": math.pi / 180}
MAX_ELEMENTS = 100_000_000
"""In one observation leaf."""
MAX_MAP_SIDE = 512
"""Cells along one side of a height-map leaf."""
PLANAR, BLADE = ("x", "y", "yaw"), "blade"


class ActionMode(StrEnum):
    JOINT_POSITION = "joint_position"
    JOINT_DELTA = "joint_delta"
    JOINT_VELOCITY = "joint_velocity"
    CARTESIAN_POSE = "cartesian_pose"
    CARTESIAN_DELTA = "cartesian_delta"
    CARTESIAN_TWIST = "cartesian_twist"
    GRIPPER = "gripper"
    BASE_TWIST = "base_twist"


CARTESIAN = {ActionMode.CARTESIAN_POSE, ActionMode.CARTESIAN_DELTA, ActionMode.CARTESIAN_TWIST}
DELTAS = {ActionMode.JOINT_DELTA, ActionMode.CARTESIAN_DELTA}
RATES = {ActionMode.JOINT_VELOCITY, ActionMode.CARTESIAN_TWIST, ActionMode.BASE_TWIST}
_FORCES = ("torque", "effort", "force", "wrench", "current", "pwm", "impedance")


def action_mode(name: object) -> ActionMode:
    if any(word in str(name).lower() for word in _FORCES):
        raise InputError(
            f"the mode {str(name)!r} is not supported: it gives no path that could be checked; "
            f"valid choices: {', '.join(ActionMode)}"
        )
    return ActionMode(choose("mode", str(name), ActionMode))


class Rotation(StrEnum):
    """The columns that follow x, y and z."""

    ROTVEC = "rotvec"
    RPY = "rpy"
    XYZW = "quaternion_xyzw"
    WXYZ = "quaternion_wxyz"
    HELD = "held"
    """There are none, and the tool keeps its orientation."""
    FREE = "free"
    """There are none, and the tool may turn."""


class Frame(StrEnum):
    BASE = "base"
    WORLD = "world"
    TOOL = "tool"


class Origin(StrEnum):
    """What a delta is added to."""

    PREVIOUS_ROW = "previous_row"
    OBSERVATION = "observation"


class Source(StrEnum):
    """Who fills in an observation leaf."""

    USER = "user"
    JOINT_POSITION = "joint_position"
    JOINT_VELOCITY = "joint_velocity"
    TOOL_POSE = "tool_pose"
    GLOBAL_HEIGHTS = "global_heights"
    GLOBAL_TARGET = "global_target"
    LOCAL_HEIGHTS = "local_heights"
    LOCAL_TARGET = "local_target"
    MAP_POSE = "map_pose"
    MAP_VELOCITY = "map_velocity"
    MAP_AGE = "map_age"


GLOBAL_MAPS = {Source.GLOBAL_HEIGHTS, Source.GLOBAL_TARGET}
LOCAL_MAPS = {Source.LOCAL_HEIGHTS, Source.LOCAL_TARGET}
TARGETS = {Source.GLOBAL_TARGET, Source.LOCAL_TARGET}
MAPS = GLOBAL_MAPS | LOCAL_MAPS
MAPPED = MAPS | {Source.MAP_POSE, Source.MAP_VELOCITY, Source.MAP_AGE}
"""The sources that one `HeightMap` fills in."""

_TURNS = {
    Rotation.ROTVEC: ("rx", "ry", "rz"),
    Rotation.RPY: ("roll", "pitch", "yaw"),
    Rotation.XYZW: ("qx", "qy", "qz", "qw"),
    Rotation.WXYZ: ("qw", "qx", "qy", "qz"),
}
_SCALED = set(ActionMode) - {ActionMode.GRIPPER}
_KEYS = {
    **dict.fromkeys(("units", "scale", "offset"), _SCALED),
    **dict.fromkeys(("link", "tool", "frame"), CARTESIAN),
    **dict.fromkeys(("open", "closed", "binary"), frozenset({ActionMode.GRIPPER})),
    **dict.fromkeys(("relative_to", "response"), DELTAS),
    "rotation": CARTESIAN,
    "axes": {ActionMode.BASE_TWIST},
    "joints": set(ActionMode) - {ActionMode.BASE_TWIST},
}
"""The modes to which each key applies."""


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]
Numbers = Annotated[tuple[Number, ...], BeforeValidator(_listed)]
"""One number for all columns, or one for each."""


class Scaled(Section):
    """A policy's number stands for `number * scale + offset`, in `units`."""

    units: Names = ()
    scale: Numbers = (1.0,)
    offset: Numbers = (0.0,)

    def unit(self, kind: dict[str, float]) -> str:
        """Its unit among `LENGTHS` or `ANGLES`, without any "/s"."""
        given = (unit.removesuffix("/s") for unit in self.units)
        return next((unit for unit in given if unit in kind), next(iter(kind)))

    def _check_units(self, per_second: bool) -> None:
        kinds = [[unit + "/s" * per_second for unit in kind] for kind in (LENGTHS, ANGLES)]
        for unit in self.units:
            choose("unit", unit, kinds[0] + kinds[1])
        if any(sum(unit in kind for unit in self.units) > 1 for kind in kinds):
            raise ValueError("units: give at most one of length and one of angle")

    def _check_numbers(self, width: int, key: str, ends: tuple[Numbers, Numbers] | None) -> None:
        lists = [
            ("scale", self.scale),
            ("offset", self.offset),
            *((key, end) for end in ends or ()),
        ]
        for name, numbers in lists:
            if len(numbers) not in (1, width):
                wanted = f"1 or {width} numbers" if width > 1 else "1 number"
                raise ValueError(f"{name}: should have {wanted}, not {len(numbers)}")
        if 0 in self.scale:
            raise ValueError("scale: should not be 0")
        count = max(map(len, ends)) if ends else 0
        if ends and any(each(ends[0], i) > each(ends[1], i) for i in range(count)):
            raise ValueError(f"{key}: should be [lowest, highest]")


def each(numbers: tuple[float, ...], index: int) -> float:
    return numbers[index % len(numbers)]


def _check_axes(key: str, axes: tuple[str, ...], choices: tuple[str, ...]) -> None:
    if not 0 < len(axes) == len(set(axes) & set(choices)):
        raise ValueError(f"{key}: should list some of {', '.join(choices)}, each once")


class Action(Scaled):
    """Neighbouring columns of a policy's rows."""

    mode: Annotated[ActionMode, BeforeValidator(action_mode)]
    joints: Names = ()
    """One for each column. For a Cartesian mode, those that may move: all up to `link`."""
    axes: Names | None = None
    """For a base, the axis of each column. By default x, y and yaw."""
    names: Names = ()
    """The policy's own names for the columns."""
    saturation: tuple[Numbers, Numbers] | None = None
    """The policy's numbers are clipped to these, before `scale`."""
    relative_to: Origin = Origin.PREVIOUS_ROW
    response: Annotated[Positive, Field(le=1.0)] = 1.0
    """The share of a delta that the arm on which the policy was trained covered in one row."""
    link: Name | None = None
    tool: Pose = Pose()
    """The controlled frame, in `link`'s."""
    frame: Frame = Frame.BASE
    rotation: Rotation = Rotation.ROTVEC
    open: Number = 1.0
    closed: Number = 0.0
    binary: bool = False
    """The gripper goes to whichever of `open` and `closed` is nearer."""

    @property
    def meanings(self) -> tuple[str, ...]:
        """The joint or the axis of each column."""
        if self.mode in CARTESIAN:
            return ("x", "y", "z", *_TURNS.get(self.rotation, ()))
        return self.axes or PLANAR if self.mode is ActionMode.BASE_TWIST else self.joints

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names or self.meanings

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, modes in _KEYS.items():
            if self.mode not in modes and getattr(self, key) != Action.model_fields[key].default:
                raise ValueError(f"{key}: does not apply to the mode {self.mode}")
        if self.axes is not None:
            _check_axes("axes", self.axes, (*PLANAR, BLADE))
        width = len(self.meanings)
        if not width or (self.mode in CARTESIAN and not self.link):
            raise ValueError(f"{'link' if width else 'joints'}: the mode {self.mode} needs it")
        if len(self.columns) != width:
            raise ValueError(f"names: should name {width} columns, not {len(self.names)}")
        if self.mode is ActionMode.CARTESIAN_POSE and self.frame is Frame.TOOL:
            raise ValueError("frame: a pose is in the frame `base` or `world`")
        if self.mode in RATES and self.rotation in (Rotation.RPY, Rotation.XYZW, Rotation.WXYZ):
            raise ValueError("rotation: a twist takes `rotvec`, `held` or `free`")
        if self.open == self.closed:
            raise ValueError("open and closed should differ")
        self._check_units(self.mode in RATES)
        self._check_numbers(width, "saturation", self.saturation)
        return self


class Leaf(Scaled):
    """One named array of an observation."""

    name: Name
    shape: Annotated[tuple[Annotated[int, Field(gt=0)], ...], BeforeValidator(_listed)]
    max_age: Positive
    """Seconds from its capture to its use."""
    source: Source = Source.USER
    order: Names = ()
    """The names along its last axis: the joints, if it is made from them."""
    bounds: tuple[Numbers, Numbers] | None = None
    """Of the numbers that the policy sees."""
    frame: Name | None = None
    unseen: Number | None = None
    """What the policy sees for a height map's unseen cell. Without it, such a map is refused."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        width = self.shape[-1] if self.shape else 1
        if math.prod(self.shape) > MAX_ELEMENTS:
            raise ValueError(f"shape: should hold at most {MAX_ELEMENTS:,} numbers")
        if self.order and not len(self.order) == len(set(self.order)) == width:
            raise ValueError(f"order: should be {width} different names, as in shape")
        if self.unseen is not None and self.source not in MAPS:
            raise ValueError(f"unseen: does not apply to the source {self.source}")
        if self.source in MAPPED:
            self._check_mapped()
        elif self.source is Source.TOOL_POSE:
            if self.shape != (7,):
                raise ValueError("shape: a tool_pose is [7]: x, y, z, and a quaternion as xyzw")
            choose("frame", self.frame or Frame.BASE, (Frame.BASE, Frame.WORLD))
        elif self.source is not Source.USER and self.shape != (len(self.order),):
            raise ValueError(f"order: should list the joints, and shape be [{len(self.order)}]")
        if self.source is not Source.USER:
            self._check_units(self.source in (Source.JOINT_VELOCITY, Source.MAP_VELOCITY))
        self._check_numbers(1 if self.source in MAPS else width, "bounds", self.bounds)
        if self.unseen is not None:
            self._check_unseen(self.unseen)
        return self

    def _check_mapped(self) -> None:
        if self.frame:
            raise ValueError(f"frame: follows from the source {self.source}, so leave it out")
        if self.source in MAPS:
            if len(self.shape) != 2 or max(self.shape) > MAX_MAP_SIDE or self.order:
                cells = f"[cells along x, cells along y], each at most {MAX_MAP_SIDE}"
                raise ValueError(f"shape: a height map is {cells}, and has no `order`")
        elif self.source is Source.MAP_AGE:
            if self.shape != (1,):
                raise ValueError("shape: a map_age is [1]")
        else:
            _check_axes("order", self.order, PLANAR)
            if self.shape != (len(self.order),):
                raise ValueError(f"shape: should be [{len(self.order)}], as in order")

    def _check_unseen(self, number: float) -> None:
        if not self.bounds or self.bounds[0][0] <= number <= self.bounds[1][0]:
            raise ValueError("unseen: needs `bounds` and should be outside them, or it is a height")
        if 0 in (number, number * self.scale[0] + self.offset[0]):
            raise ValueError("unseen: should not be a height of zero")


class Contract(Section):
    rate: Annotated[Positive, Field(ge=0.1, le=1000.0)]
    """Rows a second."""
    actions: tuple[Action, ...]
    """In the order of their columns."""
    observations: tuple[Leaf, ...] = ()
    terrain: Terrain | None = None
    """For a base whose policy is shown height maps."""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column for action in self.actions for column in action.columns)

    @property
    def drives_base(self) -> bool:
        return self.actions[0].mode is ActionMode.BASE_TWIST

    @field_validator("actions")
    @classmethod
    def _one_domain(cls, actions: tuple[Action, ...]) -> tuple[Action, ...]:
        if not actions:
            raise ValueError("should list at least one action")
        if len(actions) > 1 and any(action.mode is ActionMode.BASE_TWIST for action in actions):
            raise ValueError("base_twist stands alone: an owner moves the arm or the base")
        return actions

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        leaves = tuple(leaf.name for leaf in self.observations)
        for key, names in (("actions", self.columns), ("observations", leaves)):
            seen: set[str] = set()
            for name in names:
                if name in seen:
                    raise ValueError(f"{key}: the name {name!r} is used twice")
                seen.add(name)
        return self

    @model_validator(mode="after")
    def _has_terrain(self) -> Self:
        terrain, sources = self.terrain, {leaf.source for leaf in self.observations}
        if terrain and not (self.drives_base and sources & MAPPED):
            raise ValueError("terrain: needs a base_twist action, and a leaf from the height map")
        for key, given, users in (
            ("terrain", terrain, MAPPED),
            ("terrain.area", terrain and terrain.area, GLOBAL_MAPS),
            ("terrain.window", terrain and terrain.window, LOCAL_MAPS),
        ):
            if not given and sources & users:
                raise ValueError(f"{key}: missing; the source {min(sources & users)} needs it")
        return self


def load_contract(path: str | Path) -> Contract:
    file = expanded(path)
    return validate(Contract, read_yaml(file), file)
