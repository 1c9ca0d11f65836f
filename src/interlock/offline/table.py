"""Recorded numbers, and which of their columns are which joints."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.config.actions import ActionMode
from interlock.config.columns import ANGLES, LENGTHS
from interlock.config.contract import Contract
from interlock.errors import InputError
from interlock.feedback import OVERTRAVEL
from interlock.motion.limits import gripper_joints
from interlock.policy.actions import Actions
from interlock.policy.units import joint_kinds
from interlock.robot.model import Robot

MAX_ROWS = 1_000_000
MAX_BYTES = 100_000_000
"""Of a CSV file, or of the numbers that are read from any other table."""
_SPELLINGS = {"degrees": "deg", "°": "deg", "radians": "rad"}
_HEADING = re.compile(
    r"(?:main_)?(.+?)(?:[._/]pos(?:ition)?)?"
    r"(?:_?[(\[_](m|cm|mm|rad|radians|deg|degrees|°)[)\]]?)?"
)


@dataclass(frozen=True, eq=False)
class Table:
    """The joint columns of a file."""

    headings: Sequence[str] | None
    values: Array
    """(n, columns)"""
    numbers: Array
    """(n,) what the file's reader would call each row."""
    noun: str = "row"
    times: Array | None = None
    episodes: Sequence[object] | None = None
    """(n,) No path leads from one episode to the next."""

    def place(self, row: int) -> str:
        episode = "" if self.episodes is None else f"episode {self.episodes[row]}, "
        return f"{episode}{self.noun} {self.numbers[row]:.0f}"


def limit_rows(count: int, advice: str = "split it") -> None:
    if count > MAX_ROWS:
        raise InputError(f"has {count:,} rows, and the limit is {MAX_ROWS:,}; {advice}")


def limit_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise InputError(f"holds more than the limit of {MAX_BYTES / 1e6:g} MB of numbers")


def _key(name: str) -> str:
    return "_".join(name.casefold().split())


class Columns:
    """Turns tables into the robot's rows. A contract, or a heading, can give names and units."""

    def __init__(self, robot: Robot, contract: Contract | None = None, degrees: bool = False):
        self._robot, self._degrees = robot, degrees
        self._joints = {_key(name): name for name in robot.joint_names}
        self._grippers = gripper_joints(robot)
        self._actions = contract and Actions(contract, robot)
        if contract and degrees:
            raise InputError("the contract gives the units, so leave out --degrees")
        for action in contract.actions if contract else ():
            if action.mode not in (ActionMode.JOINT_POSITION, ActionMode.GRIPPER):
                raise InputError(f"a recording must hold joint positions, not {action.mode}")
            self._joints |= dict(zip(map(_key, action.columns), action.joints, strict=True))
        self.arm = [n for index, n in enumerate(robot.joint_names) if index not in self._grippers]

    def joint(self, heading: str) -> tuple[str, str] | None:
        """The joint that a heading names, and the unit that it gives, if any."""
        text = _key(heading.lstrip("# "))
        if text in self._joints:
            return self._joints[text], ""
        match = _HEADING.fullmatch(text) if len(text) < 300 else None
        if not (match and match[1] in self._joints):
            return None
        return self._joints[match[1]], _SPELLINGS.get(match[2], match[2] or "")

    def rows(self, table: Table) -> tuple[Array, list[str]]:
        """Rows of all the joints, and the grippers that had no column and so stay at home."""
        robot, given = self._robot, self._given(table)
        if not len(table.values):
            raise InputError("has no rows")
        rows = np.tile(robot.home, (len(table.values), 1))
        for joint, (column, unit) in given.items():
            values = table.values[:, column]
            if (bad := np.flatnonzero(~(np.abs(values) < 1e9))).size:
                raise InputError(f"{table.place(bad[0])}: {joint} cannot be {values[bad[0]]:g}")
            rows[:, robot.joint_names.index(joint)] = self._si(joint, unit, values)
        self._require_plausible(rows, table)
        # As in a chunk, a gripper may be overdriven. A driver may wrap a continuous joint.
        grippers, endless = self._grippers, np.isinf(robot.lower)
        rows[:, grippers] = rows[:, grippers].clip(robot.lower[grippers], robot.upper[grippers])
        rows[:, endless] = np.unwrap(rows[:, endless], axis=0)
        return rows, [name for name in robot.joint_names if name not in given]

    def _given(self, table: Table) -> dict[str, tuple[int, str]]:
        width = table.values.shape[1]
        if table.headings is None:
            orders = (
                [self._actions.joints] if self._actions else [self._robot.joint_names, self.arm]
            )
            headings = next((order for order in orders if len(order) == width), None)
            if headings is None:
                wanted = f"{len(orders[0])}: {', '.join(orders[0])}"
                raise InputError(f"has {width} unnamed columns, and should have {wanted}")
        else:
            headings = table.headings
        given: dict[str, tuple[int, str]] = {}
        for column, heading in enumerate(headings):
            if found := self.joint(heading):
                if found[0] in given:
                    raise InputError(f"has two columns for {found[0]}")
                given[found[0]] = column, found[1]
        if missing := [name for name in self.arm if name not in given]:
            raise InputError(
                f"has no column for {', '.join(missing)}, among {', '.join(headings):.200}; "
                "a --contract can give other names"
            )
        return given

    def _si(self, joint: str, unit: str, values: Array) -> Array:
        (kind,) = joint_kinds(self._robot, [joint])
        for group in self._actions.groups if self._actions and not unit else ():
            if joint in group.joints:
                at = group.joints.index(joint)
                return np.asarray(values * group.conversion.gain[at] + group.conversion.bias[at])
        if unit and unit not in kind:
            raise InputError(f"{joint} cannot be in {unit}")
        return values * kind.get(unit or ("deg" if self._degrees else ""), 1.0)

    def _require_plausible(self, rows: Array, table: Table) -> None:
        """A little past a limit is a finding. Far past it, the file is in other units."""
        robot = self._robot
        turning = np.array([kind is not LENGTHS for kind in joint_kinds(robot, robot.joint_names)])
        slack = np.where(turning, math.pi, OVERTRAVEL)
        if (far := np.argwhere((rows < robot.lower - slack) | (rows > robot.upper + slack))).size:
            row, joint = far[0]
            value = rows[row, joint]
            degrees = turning[joint] and abs(value * ANGLES["deg"]) <= math.tau
            hint = "if it is in degrees, add --degrees" if degrees and not self._degrees else ""
            raise InputError(
                f"{table.place(row)}: {robot.joint_names[joint]} cannot be at {value:g} "
                f"{'rad' if turning[joint] else 'm'}; {hint or 'a --contract can give its units'}"
            )
