"""A contract's `actions` key: what each column of a policy's rows means."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from interlock.config.columns import (
    BLADE,
    PLANAR,
    Frame,
    Names,
    Numbers,
    Scaled,
    check_axes,
)
from interlock.config.reading import choose
from interlock.config.values import Name, Number, Pose, Positive
from interlock.errors import InputError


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


class Origin(StrEnum):
    """What a delta is added to."""

    PREVIOUS_ROW = "previous_row"
    OBSERVATION = "observation"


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
            check_axes("axes", self.axes, (*PLANAR, BLADE))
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
