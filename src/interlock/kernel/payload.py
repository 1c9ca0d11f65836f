"""What the robot holds, and telling the bridge about it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.convex import grown
from interlock.kernel.grip import Event, Grip
from interlock.kernel.permission import Permission
from interlock.kernel.shape import Shape, contains, grasped_shape, points_in
from interlock.kernel.slip import Watch
from interlock.records import Payload, Piece
from interlock.robot.transforms import apply
from interlock.world.world import Space, World

REPEAT = 0.1
"""Seconds between reminders to a bridge that has not shown that it knows the payload."""
WATCH = 0.1
"""Seconds between looks for a payload that has slipped."""
MAX_PIECES = 32
_STEP = 0.002
_RISEN, _LEFT = 0.005, 0.1
"""Metres from the grasp between which a support can show that it has risen with the hand."""


class Cargo:
    """It attaches payloads to the kernel's world. Only the bridge changes that world's cells."""

    def __init__(self, scene: Scene, world: World) -> None:
        self._world = world
        self._robot = scene.load_robot()
        self._given = scene.payload.pieces() if scene.payload else ()
        self._movable = Permission.of(scene).movable
        self._record = Payload(0, ())
        self._doubts: dict[str, tuple[Shape, Array]] = {}  # With the hand's pose at the grasp.
        self._watches: dict[str, Watch] = {}
        self._told_at = self._changed_at = self._watched_at = -np.inf

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self._record.pieces

    def known(self, number: int) -> bool:
        """Whether a world that takes account of payload `number` is up to date."""
        return number == self._record.number

    def overdue(self, now: float) -> bool:
        return now - self._changed_at > 2 * REPEAT

    def tell(self, number: int, now: float) -> list[Payload]:
        if self.known(number):
            if self._record.erase or self._record.occupy:
                # A bridge that restarts must not clear a place that has since been used.
                self._record = replace(self._record, erase=(), occupy=())
            return []
        if abs(now - self._told_at) < REPEAT:
            return []
        self._told_at = now
        return [self._record]

    def follow(self, event: Event, grip: Grip, q: Array, now: float) -> None:
        """Take up, reshape or put down what one gripper holds, with the robot at `q`."""
        hand = grip.gripper.hand
        pose = self._pose(q, hand)
        held = self._held(hand, pose)
        self._doubts.pop(hand, None)
        self._watches.pop(hand, None)
        if event is Event.GRASPED or (event is Event.SLIPPED and held):
            # Whatever has turned out of a slipped payload's shape has since been seen beside it.
            taken, place = self._take(grip, q, pose)
            self._carry(hand, pose, (held + taken)[-MAX_PIECES:], now, erase=place)
            if held + taken:
                self._watches[hand] = self._watch(grip, q, pose, held + taken)
        elif event is Event.RELEASED:
            self._carry(
                hand,
                pose,
                [],
                now,
                erase=self._openings(grip, q, held) if held else (),
                occupy=held,
            )
        else:
            self._carry(hand, pose, [], now)

    def look_again(self, q: Array, now: float) -> bool:
        """Take in a support or backdrop if it has risen with the hand, and say whether it has."""
        for hand, (shape, grasp) in list(self._doubts.items()):
            pose = self._pose(q, hand)
            if np.linalg.norm(pose[:3, 3] - grasp[:3, 3]) > _LEFT:
                del self._doubts[hand]
            elif shape.whole and pose[2, 3] > grasp[2, 3] + _RISEN:
                filled = self._world.state(shape.witnesses) == Space.OCCUPIED
                if 2 * filled.sum() > len(filled):
                    moved = pose @ np.linalg.inv(grasp)
                    swept = [np.vstack((p, apply(moved, p))) for p in shape.whole.place]
                    self._carry(hand, grasp, shape.whole.pieces, now, erase=swept)
                    del self._doubts[hand]
                    return True
        return False

    def watch(self, q: Array, now: float) -> bool:
        """Move a payload's shape to where cameras show it to have slipped, and say if they do."""
        if abs(now - self._watched_at) < WATCH:
            return False
        self._watched_at = now
        for hand, watch in self._watches.items():
            pose = self._pose(q, hand)
            if hand not in self._doubts and (slip := watch.look(self._held(hand, pose), pose)):
                self._carry(hand, pose, slip.pieces, now, erase=slip.image)
                return True
        return False

    def _held(self, hand: str, pose: Array) -> list[Array]:
        return [apply(pose, piece.vertices) for piece in self.pieces if piece.link == hand]

    def _watch(self, grip: Grip, q: Array, pose: Array, held: Sequence[Array]) -> Watch:
        fingers, closing = self._closing(grip, q)
        meeting = np.any([contains(piece, fingers, _STEP) for piece in held], axis=0)
        pads = fingers[meeting] if meeting.any() else fingers
        pinch = (pads.min(axis=0) + pads.max(axis=0)) / 2 - pose[:3, 3]
        axis = closing / (np.linalg.norm(closing) + 1e-12)
        return Watch(self._world, pinch @ pose[:3, :3], axis @ pose[:3, :3])

    def _closing(self, grip: Grip, q: Array) -> tuple[Array, Array]:
        """The fingers' vertices, and how far one would move towards another if they shut."""
        now, shut = self._fingers(grip, q), self._fingers(grip, q, grip.gripper.closed)
        steps = np.array([(a - b).mean(axis=0) for a, b in zip(now, shut, strict=True)])
        apart = (steps[:, None] - steps).reshape(-1, 3)
        return np.vstack(now), apart[np.linalg.norm(apart, axis=1).argmax()]

    def _carry(
        self,
        hand: str,
        pose: Array,
        held: Sequence[Array],
        now: float,
        erase: Sequence[Array] = (),
        occupy: Sequence[Array] = (),
    ) -> None:
        """Replace what a hand at `pose` holds. All vertices are in the world's frame."""
        name = "payload" if len(self._robot.grippers) == 1 else f"{hand}_payload"
        old, local = self._record, np.linalg.inv(pose).astype(float)
        pieces = tuple(Piece(name, hand, apply(local, vertices)) for vertices in held)
        if any(piece.name == name for piece in old.pieces):
            self._world.detach(name)
        for piece in pieces:
            self._world.attach(name, hand, piece.vertices)
        self._record = Payload(
            old.number + 1,
            tuple(piece for piece in old.pieces if piece.name != name) + pieces,
            old.erase + tuple(Piece(name, "", vertices) for vertices in erase),
            old.occupy + tuple(Piece(name, "", vertices) for vertices in occupy),
        )
        self._told_at, self._changed_at = -np.inf, now

    def _take(self, grip: Grip, q: Array, pose: Array) -> tuple[list[Array], Sequence[Array]]:
        """The pieces of what the fingers are on, and of its place, in the world's frame."""
        fingers, closing = self._closing(grip, q)
        centre = fingers.mean(axis=0)
        movable = ((self._movable[:, 0] <= centre) & (centre <= self._movable[:, 1])).all(1).any()
        shape = grasped_shape(self._world, fingers, closing, bool(movable))
        if shape and not shape.pieces:
            return [], ()  # A handle: what it is fixed to stays in the world.
        if self._given:
            given = [apply(pose, vertices) for vertices in self._given]
            if shape and shape.whole and _lowest(given) < _lowest(shape.pieces) - 2 * _RISEN:
                shape = shape.whole
            return given, shape.place if shape else ()
        if shape and shape.whole:
            self._doubts[grip.gripper.hand] = shape, pose
        # Of a thing that no camera has seen, such as glass, only what the fingers span is known.
        return (list(shape.pieces), shape.place) if shape else ([fingers], ())

    def _openings(self, grip: Grip, q: Array, held: Sequence[Array]) -> list[Array]:
        """The parts of a payload's hulls in which the fingers are, or will be once open.

        The thing itself is not there, and no camera could show that past the fingers.
        """
        openings, thing = [], np.vstack(held)
        around = np.array([thing.min(axis=0) - 3 * _STEP, thing.max(axis=0) + 3 * _STEP])
        now, wide = self._fingers(grip, q), self._fingers(grip, q, grip.gripper.open)
        for finger in map(np.vstack, zip(now, wide, strict=True)):
            points = points_in(grown(finger, _STEP), _STEP, around)
            points = points[np.any([contains(piece, points, 3 * _STEP) for piece in held], axis=0)]
            if len(points) > 3:
                openings.append(points[ConvexHull(points, qhull_options="QJ").vertices])
        return openings

    def _fingers(self, grip: Grip, q: Array, position: float | None = None) -> list[Array]:
        """Each finger's vertices in the world, with the gripper as in `q` or at `position`."""
        if position is not None:
            q = np.where(np.arange(len(q)) == grip.joint, position, q)
        return [
            apply(
                self._pose(q, link),
                np.vstack([p.vertices for p in self._robot.parts if p.link == link]),
            )
            for link in grip.gripper.fingers
        ]

    def _pose(self, q: Array, link: str) -> Array:
        return self._world.base @ self._robot.pose(q, link)


def _lowest(pieces: Sequence[Array]) -> float:
    return min(float(piece[:, 2].min()) for piece in pieces)
