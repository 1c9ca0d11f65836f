"""A policy's actions as rows of joint positions, which the kernel then shapes and checks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation as Turn

from interlock.arrays import Array, chunk_rows
from interlock.config.actions import CARTESIAN, DELTAS, RATES, Action, ActionMode, Origin, Rotation
from interlock.config.columns import ANGLES, BLADE, LENGTHS, Frame
from interlock.config.contract import Contract
from interlock.config.reading import blame
from interlock.errors import InputError
from interlock.policy.tool import Tool
from interlock.policy.units import conversion, gripper_conversion, joint_indices, joint_kinds
from interlock.robot.model import Robot

MAX_VALUE = 1e4
"""No action is this many metres or radians."""


@dataclass(frozen=True, eq=False)
class Start:
    """Where relative actions begin. Both arrays hold all of the robot's joints."""

    target: Array
    """The row before the first."""
    observed: Array
    """What the policy last saw."""


class Group:
    """The columns of one action, for one robot."""

    joints: tuple[str, ...]

    def __init__(self, action: Action, robot: Robot) -> None:
        self.action = action
        self.adds_up = action.mode in RATES | DELTAS and action.relative_to is Origin.PREVIOUS_ROW
        """Whether each row is a step from the one before."""
        self.joints = action.joints
        self.indices = joint_indices(robot, self.joints)
        if action.mode is ActionMode.GRIPPER:
            self.conversion = gripper_conversion(robot, action)
        elif action.mode in CARTESIAN or action.mode is ActionMode.BASE_TWIST:
            kinds = [
                LENGTHS if axis in ("x", "y", "z", BLADE) else ANGLES for axis in action.meanings
            ]
            pure = [axis.startswith("q") for axis in action.meanings]
            self.conversion = conversion(
                action, [None if skip else kind for kind, skip in zip(kinds, pure, strict=True)]
            )
        else:
            self.conversion = conversion(action, joint_kinds(robot, self.joints))

    def values(self, numbers: Array) -> Array:
        """In SI units."""
        action = self.action
        if action.saturation:
            numbers = numbers.clip(*action.saturation)
        if action.binary:
            opening = np.abs(numbers - action.open) <= np.abs(numbers - action.closed)
            numbers = np.where(opening, action.open, action.closed)
        with np.errstate(over="ignore"):
            values = self.conversion.to_si(numbers)
        if (huge := np.argwhere(np.abs(values) > MAX_VALUE)).size:
            row, column = huge[0]
            raise InputError(f"{action.columns[column]} cannot be {numbers[row, column]:g}")
        return values

    def rows(self, values: Array, dt: float, start: Start) -> Array:
        """Positions of `joints`. Rows that are out of reach are left off the end."""
        if self.action.mode not in RATES | DELTAS:
            return values
        steps = values * self._share(dt)
        if self.adds_up:
            return np.asarray(start.target[self.indices] + steps.cumsum(axis=0))
        return np.asarray(start.observed[self.indices] + steps)

    def _share(self, dt: float) -> float:
        return dt if self.action.mode in RATES else self.action.response


class CartesianGroup(Group):
    def __init__(self, action: Action, robot: Robot, base: Array) -> None:
        super().__init__(action, robot)
        self.tool = Tool(robot, action.link or "", action.tool.matrix, action.joints)
        self.joints = self.tool.joints
        self.indices = joint_indices(robot, self.joints)
        self._frame = np.linalg.inv(base) if action.frame is Frame.WORLD else np.eye(4)

    def rows(self, values: Array, dt: float, start: Start) -> Array:
        moves = np.tile(np.eye(4), (len(values), 1, 1))
        share, turns = self._share(dt), self._turns(values[:, 3:])
        moves[:, :3, 3] = values[:, :3] * share
        if turns is not None:
            moves[:, :3, :3] = Turn.from_rotvec(turns * share).as_matrix()
        if self.action.mode is ActionMode.CARTESIAN_POSE:
            targets = self._frame @ moves
            if turns is None:
                targets[:, :3, :3] = self.tool.pose(start.target)[:3, :3]
        else:
            pose = self.tool.pose(start.target if self.adds_up else start.observed)
            targets = np.empty_like(moves)
            for row, move in enumerate(moves):
                targets[row] = self._moved(targets[row - 1] if row and self.adds_up else pose, move)
        turning = self.action.rotation is not Rotation.FREE
        return self.tool.follow(targets, start.target, turning)[:, self.indices]

    def _moved(self, pose: Array, move: Array) -> Array:
        """In any frame, the tool turns about its own origin."""
        if self.action.frame is Frame.TOOL:
            return pose @ move
        axes, moved = self._frame[:3, :3], pose.copy()
        moved[:3, :3] = axes @ move[:3, :3] @ axes.T @ pose[:3, :3]
        moved[:3, 3] += axes @ move[:3, 3]
        return moved

    def _turns(self, values: Array) -> Array | None:
        """As rotation vectors."""
        match self.action.rotation:
            case Rotation.ROTVEC:
                return values
            case Rotation.RPY:
                return np.asarray(Turn.from_euler("xyz", values).as_rotvec())
            case Rotation.HELD | Rotation.FREE:
                return None
        # A network's quaternion is never quite of length 1, but one far from it is something else.
        lengths = np.linalg.norm(values, axis=1)
        if (odd := np.flatnonzero(np.abs(lengths - 1) > 0.2)).size:
            raise InputError(f"the quaternion in row {odd[0]} has length {lengths[odd[0]]:.3g}")
        xyzw = np.roll(values, -1, axis=1) if self.action.rotation is Rotation.WXYZ else values
        return np.asarray(Turn.from_quat(xyzw).as_rotvec())


class Actions:
    """A contract's actions, for a robot whose base is at `base` in the world."""

    def __init__(self, contract: Contract, robot: Robot, base: Array | None = None) -> None:
        self.contract = contract
        self.groups: list[Group] = []
        self.joints: tuple[str, ...] = ()
        """Those that the actions move."""
        for index, action in enumerate(contract.actions):
            with blame(f"actions[{index}]"):
                if action.mode in CARTESIAN:
                    pose = np.eye(4) if base is None else base
                    self.groups.append(CartesianGroup(action, robot, pose))
                elif action.mode is ActionMode.BASE_TWIST and not robot.base:
                    raise InputError(f"base_twist: the robot {robot.name!r} has no `base`")
                elif BLADE in (action.axes or ()) and not (robot.base and robot.base.blade):
                    raise InputError(f"axes: the robot {robot.name!r} has no `base.blade`")
                else:
                    self.groups.append(Group(action, robot))
                for joint in self.groups[-1].joints:
                    if joint in self.joints:
                        raise InputError(f"the joint {joint!r} is driven twice")
                    self.joints += (joint,)
        self.indices = joint_indices(robot, self.joints)

    def values(self, actions: ArrayLike) -> list[Array]:
        """Each group's columns in SI units. One bad number refuses them all."""
        numbers = chunk_rows(actions, self.contract.columns)
        ends = np.cumsum([len(group.action.columns) for group in self.groups])
        parts = np.split(numbers, ends[:-1], axis=1)
        return [group.values(part) for group, part in zip(self.groups, parts, strict=True)]

    def rows(self, values: list[Array], dt: float, start: Start) -> Array:
        """Rows of all the robot's joints, up to the first that is out of reach."""
        rows = np.tile(start.target, (len(values[0]), 1))
        for group, part in zip(self.groups, values, strict=True):
            moved = group.rows(part, dt, start)[: len(rows)]
            rows = rows[: len(moved)]
            rows[:, group.indices] = moved
        return rows
