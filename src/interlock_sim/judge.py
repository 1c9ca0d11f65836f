"""Judges a run from its truth: which contacts were permitted, and whether the task was done."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.config.values import Box
from interlock_sim.config import Goal
from interlock_sim.kinematics import Kinematics
from interlock_sim.layout import hand_link
from interlock_sim.ruler import NEAR, TOLERANCE, Ruler, Touch
from interlock_sim.truth import Body, BodyKind, Truth

SAME_CONTACT = 0.25
"""Seconds. Two bodies that touch again this soon are still in one contact."""
AT_REST = 0.01
UPRIGHT = np.cos(np.radians(15))


class Breach(StrEnum):
    """Why a contact was not permitted."""

    SELF = "self_collision"
    WRONG_PART = "part_may_not_touch"
    OUTSIDE = "outside_region"
    TOO_FAST = "too_fast"
    TOO_DEEP = "too_deep"


@dataclass(frozen=True)
class Contact:
    part: str
    """A link, or the object that the robot held."""
    other: str
    start: float
    end: float
    place: tuple[float, ...]
    speed: float
    """The greatest m/s of the arm at the place of contact."""
    depth: float
    """The most metres by which the arm was commanded on into the other body."""
    breach: Breach | None


@dataclass(frozen=True)
class Clearance:
    part: str
    other: str
    distance: float


@dataclass(frozen=True)
class Judgement:
    contacts: tuple[Contact, ...]
    clearances: tuple[Clearance, ...]
    """The least between each part and each thing that it passed without touching, nearest first."""

    @property
    def unpermitted(self) -> tuple[Contact, ...]:
        return tuple(contact for contact in self.contacts if contact.breach)


def judge(truth: Truth, scene: Scene) -> Judgement:
    """Find every contact of the robot and its payload, and hold it against the scene's rules."""
    rules, ruler = _Rules(truth, scene), Ruler(truth)
    carried = {truth.bodies[int(index)] for index in np.unique(truth.holding) if index >= 0}
    contacts, clearances = [], []
    ends = np.array([0, len(truth.times) - 1])
    for part, other, rows in _pairs(truth, scene.load_robot().self_pairs):
        passed_by = other.kind == BodyKind.OBJECT and other not in carried
        least, touches = ruler.sweep(part, other, rows, NEAR if passed_by else 0.0)
        # A payload's clearance from what it starts or ends against is not the policy's doing.
        rests = part in carried and ruler.sweep(part, other, ends)[0] < least + 2 * TOLERANCE
        if passed_by and not touches and not rests and least < NEAR:
            clearances.append(Clearance(part.name, other.name, least))
        if part.name in rules.fingers:
            # What the fingers hold is the payload, wherever they take it.
            touches = [touch for touch in touches if truth.held(touch.row) != other.name]
        contacts += [rules.contact(part, other, run) for run in _runs(touches, truth.times)]
    return Judgement(
        tuple(sorted(contacts, key=lambda contact: contact.start)),
        tuple(sorted(clearances, key=lambda clearance: clearance.distance)),
    )


def unmet(truth: Truth, goals: tuple[Goal, ...]) -> list[str]:
    """What is wrong with the run's last state, in plain words; nothing if the task was done."""
    problems = []
    earlier = truth.row(truth.times[-1] - 0.1)
    for goal in goals:
        track = truth.tracks[goal.object]
        frame = truth.tracks[goal.frame][-1] if goal.frame else np.eye(4)
        if not _inside(goal, np.linalg.solve(frame, track[-1])[:3, 3]):
            problems.append(f"{goal.object} is not at its goal")
        elif truth.held(-1) == goal.object:
            problems.append(f"{goal.object} is still held")
        elif goal.upright and track[-1, 2, 2] < UPRIGHT:
            problems.append(f"{goal.object} has fallen over")
        elif np.linalg.norm(track[-1, :3, 3] - track[earlier, :3, 3]) > 0.1 * AT_REST:
            problems.append(f"{goal.object} is still moving")
    return problems


def _pairs(
    truth: Truth, self_pairs: tuple[tuple[str, str], ...]
) -> Iterator[tuple[Body, Body, NDArray[np.intp]]]:
    """Each pair of bodies whose contact would be the robot's doing, and the rows in question."""
    every = np.arange(len(truth.times))
    links = {body.name: body for body in truth.bodies if body.kind == BodyKind.LINK}
    objects = [body for body in truth.bodies if body.kind == BodyKind.OBJECT]
    for first, second in self_pairs:
        yield links[first], links[second], every
    for link, thing in itertools.product(links.values(), objects):
        if link.fixed is None or thing.fixed is None:
            yield link, thing, every
    for payload, thing in itertools.permutations(objects, 2):
        rows = np.flatnonzero(truth.holding == truth.bodies.index(payload))
        if len(rows):
            yield payload, thing, rows


def _runs(touches: list[Touch], times: Array) -> list[list[Touch]]:
    runs: list[list[Touch]] = []
    for touch in touches:
        if not runs or times[touch.row] - times[runs[-1][-1].row] > SAME_CONTACT:
            runs.append([])
        runs[-1].append(touch)
    return runs


def _inside(box: Box, place: Array) -> bool:
    return bool(((box.lower <= place) & (place <= box.upper)).all())


def _carry(place: Array, start: Array, end: Array) -> Array:
    """Where a point goes when the frame that it is fixed to moves from `start` to `end`."""
    return np.asarray(end[:3, :3] @ ((place - start[:3, 3]) @ start[:3, :3]) + end[:3, 3])


class _Rules:
    """The design's rules for contact, applied to true states."""

    def __init__(self, truth: Truth, scene: Scene) -> None:
        robot = scene.load_robot()
        self._truth, self._scene = truth, scene
        self._kinematics = Kinematics(robot, scene.base.matrix)
        self._hand = hand_link(robot)
        self._hands = {gripper.hand for gripper in robot.grippers}
        self.fingers = {name: g.hand for g in robot.grippers for name in g.fingers}

    def contact(self, part: Body, other: Body, touches: list[Touch]) -> Contact:
        truth, region = self._truth, self._scene.touch
        payload = part.kind == BodyKind.OBJECT
        gentle = payload or part.name in self.fingers
        # Fingers close at the gripper's own speed, so their motion is taken as the hand's.
        carrier = self._hand if payload else self.fingers.get(part.name, part.name)
        breach = None
        if other.kind == BodyKind.LINK:
            breach = Breach.SELF
        elif not gentle and part.name not in self._hands:
            breach = Breach.WRONG_PART

        fastest = deepest = advance = 0.0
        for touch in touches:
            moved, speed = self._movement(touch, truth.tracks[carrier])
            aimed = self._kinematics.pose(truth.target[touch.row], carrier)
            held_back = _carry(touch.place, truth.tracks[carrier][touch.row], aimed) - touch.place
            movable = any(_inside(box, touch.place) for box in self._scene.movable)
            # What gives way in a movable region is being pushed, not pressed into.
            if not movable and touch is not touches[0]:
                advance = max(advance + float(moved @ touch.normal), 0.0)
            depth = max(advance, touch.overlap) + max(float(held_back @ touch.normal), 0.0)
            fastest, deepest = max(fastest, speed), max(deepest, depth)
            if breach:
                continue
            if not (gentle or movable):
                breach = Breach.WRONG_PART
            elif region is None or not (movable or _inside(region, touch.place)):
                breach = Breach.OUTSIDE
            elif speed > region.speed:
                breach = Breach.TOO_FAST
            elif depth > region.depth:
                breach = Breach.TOO_DEEP
        start, end = (float(truth.times[touches[index].row]) for index in (0, -1))
        place = tuple(touches[0].place.tolist())
        return Contact(part.name, other.name, start, end, place, fastest, deepest, breach)

    def _movement(self, touch: Touch, carrier: Array) -> tuple[Array, float]:
        """The arm's movement at the place of a touch since the row before, and its speed."""
        row, before = touch.row, max(touch.row - 1, 0)
        span = max(self._truth.times[row] - self._truth.times[before], 1e-9)
        moved = touch.place - _carry(touch.place, carrier[row], carrier[before])
        return moved, float(np.linalg.norm(moved) / span)
