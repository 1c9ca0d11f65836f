"""The pairs of the audit battery, and the truth about each."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from interlock.arrays import Array
from interlock.audit.frames import Snapshot
from interlock.config.allowed import Allowed
from interlock.robot.model import Robot
from interlock.robot.transforms import shift, turn
from interlock_sim.audit.studio import Light, Studio, direction
from interlock_sim.audit.tabletop import Look, Thing, scatter
from interlock_sim.kinematics import Kinematics

RAISED = {"panda_joint2": -0.9, "panda_joint4": -1.7, "panda_joint6": 1.2}
PROTECTED = {"lower": (0.25, -0.37, -0.02), "upper": (0.8, 0.37, 0.2)}
MARGIN, MARGIN_PX = 0.012, 20
"""By how much an allowed region stands out from its thing, in metres and in pixels."""


class Case(StrEnum):
    """In all but the first, the target also moves to its destination."""

    STILL = "still"
    TARGET = "target"
    TEXTURED_10 = "textured_10"
    TEXTURED_30 = "textured_30"
    PLAIN_10 = "plain_10"
    PLAIN_30 = "plain_30"
    FLAT_30 = "flat_30"
    ALLOWED = "allowed"
    FORBIDDEN = "forbidden"
    LIGHTING = "lighting"
    LIGHTING_MOVE = "lighting_move"
    BUMPED = "bumped"
    BUMPED_MOVE = "bumped_move"
    ARM = "arm"
    ARM_MOVE = "arm_move"


LIGHTING = (Case.LIGHTING, Case.LIGHTING_MOVE)
BUMPED = (Case.BUMPED, Case.BUMPED_MOVE)
HIDDEN = (Case.ARM, Case.ARM_MOVE)
_INTACT = (Case.STILL, Case.TARGET, Case.ALLOWED, Case.LIGHTING, Case.BUMPED, Case.ARM)


@dataclass(frozen=True, eq=False)
class Pair:
    case: Case
    seed: int
    before: Snapshot
    after: Snapshot
    in_pixels: Allowed
    in_metres: Allowed

    @property
    def intact(self) -> bool:
        return self.case in _INTACT

    @property
    def reached(self) -> bool:
        return self.case is not Case.STILL


def pairs(seed: int, robot: Robot, cases: Sequence[Case] = tuple(Case)) -> Iterator[Pair]:
    """One tabletop, and each case upon it."""
    random = np.random.default_rng([seed, 0])
    things, arrived = scatter(random)
    light = _light(random)
    raised = np.array(
        [RAISED.get(n, q) for n, q in zip(robot.joint_names, robot.home, strict=True)]
    )
    with closing(Studio(things, robot, random)) as studio:
        start = studio.shoot(things, raised, light)
        for case in cases:
            # The same move is both allowed and forbidden.
            stream = list(Case).index(Case.ALLOWED if case is Case.FORBIDDEN else case)
            random = np.random.default_rng([seed, 1 + stream])
            ended = list(things) if case is Case.STILL else [arrived, *things[1:]]
            index, step = _nudge(case, things, arrived, studio, random)
            groups = [[things[0]], [arrived]]
            if case is Case.ALLOWED:
                groups.append([things[index], things[index].moved(step)])
            if case is Case.ALLOWED or case not in _INTACT:
                ended[index] = things[index].moved(step)
            lit = _relit(light, random) if case in LIGHTING else light
            q, frames = raised, []
            if case in HIDDEN:
                # The hand ends between the camera and the thing, coming at 0.25 m/s.
                spot = things[index].pose[:3, 3]
                view = studio.cameras[0].mount[:3, 3] - spot
                spot = spot + view * 0.27 / view[2]
                q = _reach(robot, raised, spot)
                for ago in (0.6, 1.2):
                    away = ago * np.array([-0.12, -np.copysign(0.2, spot[1]), 0.08])
                    aside = studio.shoot(ended, _reach(robot, q, spot + away), lit)
                    frames += studio.frames(aside, 10.0 - ago)
            end = studio.shoot(ended, q, lit, _bump(random) if case in BUMPED else None)
            before = Snapshot(tuple(studio.frames(start)), robot)
            after = Snapshot((*studio.frames(end, 10.0), *frames), robot)
            corners = [np.vstack([thing.corners() for thing in group]) for group in groups]
            boxes = [{"lower": c.min(0) - MARGIN, "upper": c.max(0) + MARGIN} for c in corners]
            in_pixels = _allowed([_rectangle(studio, c) for c in corners])
            yield Pair(case, seed, before, after, in_pixels, _allowed(boxes, protected=PROTECTED))


def _allowed(regions: Sequence[Any], **more: Any) -> Allowed:
    named = {"target": regions[0], "destination": regions[1], "regions": regions[2:]}
    return Allowed.model_validate(named | more)


def _rectangle(studio: Studio, corners: Array) -> Array:
    return np.asarray(studio.pixels(corners) + MARGIN_PX * np.array([-1, -1, 1, 1]))


def _nudge(
    case: Case, things: list[Thing], arrived: Thing, studio: Studio, random: np.random.Generator
) -> tuple[int, Array]:
    """Which thing moves, and how. Its middle is outside the allowed rectangles, if any one's is."""
    kind, _, millimetres = case.partition("_")
    named = kind in list(Look)
    looks = (Look(kind),) if named else (Look.TEXTURED, Look.PLAIN)
    distance = int(millimetres if named else random.choice((10, 30))) / 1000
    allowed = [_rectangle(studio, thing.corners()) for thing in (things[0], arrived)]

    def covered(index: int) -> bool:
        middle = studio.pixels(things[index].pose[None, :3, 3])[:2]
        return any((box[:2] < middle).all() and (middle < box[2:]).all() for box in allowed)

    choices = [int(i) for i in 1 + random.permutation(len(things) - 1) if things[i].look in looks]
    return min(choices, key=covered), distance * direction(random.uniform(0, 2 * np.pi), 0.0)


def _light(random: np.random.Generator) -> Light:
    towards = direction(random.uniform(-np.pi, np.pi), random.uniform(1.0, 1.5))
    strength, penumbra = random.uniform((0.15, 0.004), (0.4, 0.04))
    return Light(towards, strength, penumbra, np.ones(3), random.uniform(-0.1, 0.1, 2))


def _relit(light: Light, random: np.random.Generator) -> Light:
    """Brighter or dimmer, tinted and uneven. Half the time the lamp moves too, and its shadows."""
    level = random.uniform(0.5, 0.85) if random.random() < 0.7 else random.uniform(1.1, 1.25)
    lamp = _light(random) if random.random() < 0.5 else light
    gain, slope = level * random.uniform(0.9, 1.1, 3), random.uniform(-0.2, 0.2, 2)
    return replace(lamp, gain=gain, slope=slope)


def _bump(random: np.random.Generator) -> Array:
    axis, way = (one / np.linalg.norm(one) for one in random.standard_normal((2, 3)))
    return turn(axis, np.radians(random.uniform(0.3, 3))) @ shift(way * random.uniform(0.002, 0.02))


def _reach(robot: Robot, q: Array, spot: Array) -> Array:
    """Joints that put the hand at `spot`, pointing down."""
    kinematics = Kinematics(robot)
    for _ in range(40):
        pose, jacobian = kinematics.frame(q, robot.grippers[0].hand, np.eye(4))
        error = np.append(spot - pose[:3, 3], 0.3 * np.cross(pose[:3, 2], (0, 0, -1)))
        step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 0.01 * np.eye(6), error)
        q = np.clip(q + step.clip(-0.2, 0.2), robot.lower, robot.upper)
    return q
