"""Measures the pair that the kernel named, at the pose that it refused."""

from itertools import product

import numpy as np

from interlock.arrays import Array
from interlock.evidence.ruling import Merit, Ruling
from interlock.records import Cause, Stop
from interlock.robot.model import Robot
from interlock.robot.transforms import apply
from interlock_sim.adjudication.gap import TOLERANCE, Unconfirmed, least_gap, measure
from interlock_sim.kinematics import Kinematics
from interlock_sim.truth import BodyKind, Truth

SAME_DEPTH = 5e-4
"""Metres by which a refused pose must be deeper than the start, to count as making things worse."""
OLDEST_TRUTH = 0.1
"""Seconds between a stop and the nearest row of the truth."""
_PAIRED = (Cause.OCCUPIED, Cause.UNSEEN, Cause.FIXTURE, Cause.SELF_COLLISION, Cause.TOO_DEEP)
_SPECK = 1e-5 * np.vstack([np.eye(3), -np.ones(3)])


class Adjudicator:
    def __init__(self, truth: Truth, robot: Robot, base: Array) -> None:
        self._truth = truth
        self._bodies = {body.name: body for body in truth.bodies}
        self._kinematics = Kinematics(robot, base)
        self._hands = [(gripper.hand, *gripper.fingers) for gripper in robot.grippers]

    def __call__(self, stop: Stop, margin: float) -> Ruling:
        """`margin` is all the room, in metres, that the kernel had to keep for this pair."""
        if stop.cause not in _PAIRED or not stop.q.size:
            return Ruling(Merit.UNADJUDICATED, "the kernel named no pair of solids")
        times = self._truth.times
        if not len(times) or np.abs(times - stop.stamp).min() > OLDEST_TRUTH:
            return Ruling(Merit.UNADJUDICATED, "the simulator's truth does not cover that time")
        row = self._truth.row(stop.stamp)
        own = (stop.part, stop.other) if stop.cause is Cause.SELF_COLLISION else (stop.part,)
        payloads = {piece.name for piece in stop.payload}
        for name in own:
            if name in payloads and not self._truth.held(row):
                return Ruling(Merit.FALSE, "the robot was holding nothing")
            if name not in payloads and not (name in self._bodies and self._bodies[name].shapes):
                return Ruling(Merit.UNADJUDICATED, f"the simulator has no solid called {name}")
        try:
            if stop.cause is Cause.TOO_DEEP:
                return self._press(stop, row)
            return self._measure(stop, row, margin)
        except Unconfirmed as doubt:
            return Ruling(Merit.UNADJUDICATED, str(doubt))

    def _measure(self, stop: Stop, row: int, margin: float) -> Ruling:
        def pair(q: Array) -> tuple[list[Array], list[Array]]:
            other = self._moving(stop, stop.other, q, row) if is_self else obstacle
            return self._moving(stop, stop.part, q, row), other

        is_self = stop.cause is Cause.SELF_COLLISION
        name, obstacle = (stop.other, []) if is_self else self._obstacle(stop, row, margin)
        absent = Merit.UNSEEN if stop.cause is Cause.UNSEEN else Merit.FALSE
        if not (is_self or obstacle):
            return Ruling(absent, "there was nothing to touch", margin=margin)
        solids = pair(stop.q)
        found = least_gap(*solids)
        millimetres = f"{abs(found.distance) * 1e3:.1f} mm"
        if found.distance > TOLERANCE:
            inside = found.distance <= margin + TOLERANCE
            merit = Merit.WITHIN_MARGIN if inside else absent
            words = (
                f"{stop.part} would have been {millimetres} from {name}, "
                f"{'inside' if inside else 'outside'} the margin of {margin * 1e3:.1f} mm"
            )
        elif stop.q_now.size and least_gap(*pair(stop.q_now)).distance <= min(
            TOLERANCE, found.distance + SAME_DEPTH
        ):
            merit, words = Merit.BAD_START, f"{stop.part} was touching {name} already"
        else:
            merit, words = Merit.REAL, f"{stop.part} would have gone {millimetres} into {name}"
        return Ruling(merit, words, found.distance, margin, name, found.points, *map(tuple, solids))

    def _press(self, stop: Stop, row: int) -> Ruling:
        """A hand is held back as one by whatever any part of it, or its load, presses on."""
        link = next((piece.link for piece in stop.payload if piece.name == stop.part), stop.part)
        hand = next((links for links in self._hands if link in links), (link,))
        names = [name for name in hand if name in self._bodies]
        if self._truth.held(row):
            names += {piece.name for piece in stop.payload if piece.link in hand}
        own = [(name, solid) for name in names for solid in self._moving(stop, name, stop.q, row)]
        pairs = list(product(own, self._objects(stop, row)))
        if not pairs:
            return Ruling(Merit.FALSE, "there was nothing to press on")
        (part, solid), (name, other) = min(pairs, key=lambda two: measure(two[0][1], two[1][1])[0])
        found = least_gap([solid], [other])
        millimetres = f"{abs(found.distance) * 1e3:.1f} mm"
        if found.distance > TOLERANCE:
            merit, words = Merit.FALSE, f"{part} would still have been {millimetres} from {name}"
        else:
            merit, words = Merit.REAL, f"{part} was being sent {millimetres} into {name}"
        return Ruling(merit, words, found.distance, 0.0, name, found.points, (solid,), (other,))

    def _objects(self, stop: Stop, row: int) -> list[tuple[str, Array]]:
        """The name and vertices of each piece of every object but the payload."""
        carried = self._truth.held(row) if stop.payload else None
        return [
            (body.name, apply(self._truth.tracks[body.name][row], shape))
            for body in self._truth.bodies
            if body.kind is BodyKind.OBJECT and body.name != carried
            for shape in body.shapes
        ]

    def _moving(self, stop: Stop, name: str, q: Array, row: int) -> list[Array]:
        """A link's solids at `q`, or those of the object that the hand really held."""
        link = next((piece.link for piece in stop.payload if piece.name == name), None)
        held = self._truth.held(row)
        if link is None or held is None:
            pose, body = self._kinematics.pose(q, name), name
        else:
            hand = self._kinematics.pose(self._truth.q[row], link)
            grip = np.linalg.inv(hand) @ self._truth.tracks[held][row]
            pose, body = self._kinematics.pose(q, link) @ grip, held
        return [apply(pose, shape) for shape in self._bodies[body].shapes]

    def _obstacle(self, stop: Stop, row: int, margin: float) -> tuple[str, list[Array]]:
        """The solids at the place that the kernel named. Others nearby do not excuse the stop."""
        pieces = self._objects(stop, row)
        pieces = [piece for piece in pieces if piece[0] == stop.other] or pieces
        if not pieces:
            return "", []
        distances = np.array([measure(stop.place + _SPECK, solid)[0] for _, solid in pieces])
        name = pieces[distances.argmin()][0]
        near = distances <= max(distances.min(), margin)
        return name, [
            solid
            for (owner, solid), is_near in zip(pieces, near, strict=True)
            if is_near and owner == name
        ]
