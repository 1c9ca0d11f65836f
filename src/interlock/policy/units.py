"""A policy's numbers as SI values, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.config.actions import Action
from interlock.config.columns import ANGLES, LENGTHS, Scaled
from interlock.config.reading import choose
from interlock.errors import InputError
from interlock.robot.model import JointKind, Robot


@dataclass(frozen=True, eq=False)
class Conversion:
    """Column by column, `si = number * gain + bias`."""

    gain: Array
    bias: Array

    def to_si(self, numbers: Array) -> Array:
        return numbers * self.gain + self.bias

    def from_si(self, values: Array) -> Array:
        return (values - self.bias) / self.gain


def conversion(section: Scaled, kinds: Sequence[dict[str, float] | None]) -> Conversion:
    """Each column's kind is `LENGTHS`, `ANGLES`, or None for a pure number."""
    for unit in section.units:
        if not any(unit.removesuffix("/s") in (kind or ()) for kind in kinds):
            raise InputError(f"units: none of these columns can be in {unit}")
    factors = np.array([kind[section.unit(kind)] if kind else 1.0 for kind in kinds])
    return Conversion(factors * section.scale, factors * section.offset)


def joint_indices(robot: Robot, names: Sequence[str]) -> list[int]:
    return [robot.joint_names.index(choose("joint", name, robot.joint_names)) for name in names]


def joint_kinds(robot: Robot, names: Sequence[str]) -> list[dict[str, float]]:
    sliding = {link.joint for link in robot.links if link.kind is JointKind.PRISMATIC}
    return [LENGTHS if name in sliding else ANGLES for name in names]


def gripper_conversion(robot: Robot, action: Action) -> Conversion:
    """The policy's `open` and `closed` stand for the robot file's."""
    known = {gripper.joint: gripper for gripper in robot.grippers}
    grippers = [known[choose("gripper joint", name, known)] for name in action.joints]
    shut, wide = np.array([(gripper.closed, gripper.open) for gripper in grippers]).T
    gain = (wide - shut) / (action.open - action.closed)
    return Conversion(gain, shut - gain * action.closed)
