"""What the studies share: their scenes, a straight move, and the form of a report."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene, load_scene
from interlock.files import find
from interlock.plans import Plan, PosePlan
from interlock.plans.plan import ease
from interlock.records import Choice
from interlock.result import Result
from interlock.robot.model import Robot

RATE = 30
"""Rows a second."""


@dataclass(frozen=True)
class Report:
    result: Result
    lines: list[str]
    figures: dict[str, Any]


def study_scene(name: str) -> Scene:
    return load_scene(find(name, "scenes/studies"))


def straight_move(robot: Robot, link: str, middle: Array, move: Array, seconds: float) -> Plan:
    """With the least jerk and without turning, through where `middle` puts the link."""
    steps = round(seconds * RATE)
    poses = np.tile(robot.pose(middle, link), (steps + 1, 1, 1))
    poses[:, :3, 3] += np.outer(ease(np.linspace(0, 1, steps + 1)) - 0.5, move)
    return PosePlan.of(poses, seconds / steps, link).solved(robot, middle)


def heading(random: np.random.Generator) -> Array:
    """A level unit vector."""
    angle = random.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle), 0.0])


def candidates(choice: Choice, quantity: str) -> tuple[list[str], list[dict[str, Any]]]:
    """A line and a JSON object for each candidate, with one of its envelopes."""
    lines, objects = [], []
    for one in choice.evaluations:
        envelope = next(each for each in one.envelopes if each.quantity == quantity)
        chosen = one is choice.best
        lines.append(f"  {one.seconds:.1f} s  {'chosen' if chosen else one.result:<7}  ")
        lines[-1] += envelope.message
        value = envelope.value if np.isfinite(envelope.value) else None
        objects.append(
            {"seconds": one.seconds, "plan": one.digest, "result": one.result, "chosen": chosen}
            | {quantity: value, "model": envelope.model, "calibration": envelope.calibration}
        )
    return lines, objects
