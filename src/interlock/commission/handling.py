"""What a watched arm holds and may touch, from its measured joints alone."""

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.config.values import Box
from interlock.kernel.grip import MOVED, Grip, Grips
from interlock.kernel.payload import Cargo
from interlock.records import Payload
from interlock.robot.model import Part
from interlock.robot.outline import Outline
from interlock.robot.transforms import apply
from interlock.world.replica import Replica


class Handling:
    """The kernel's own grasp inference, with the gripper's command guessed from its feedback."""

    def __init__(self, scene: Scene, replica: Replica) -> None:
        self._scene, self._replica, self._robot = scene, replica, replica.world.robot
        self._outline, self._grips = Outline(self._robot), Grips(self._robot).each
        self._cargo = Cargo(scene, replica.world)

    def follow(self, stamp: float, q: Array, now: float) -> list[Payload]:
        """Returns what the bridge must be told."""
        cargo, touching = self._cargo, self._touching(q)
        cargo.look_again(q, now)
        cargo.watch(q, now)
        for grip in self._grips:
            commanded = q.copy()
            closed_on = _has_closed(grip, q) and touching.intersection(grip.gripper.fingers)
            if closed_on or grip.held is not None:
                commanded[grip.joint] = grip.gripper.closed
            if event := grip.observe(stamp, q, commanded):
                cargo.follow(event, grip, q, now)
        return cargo.tell(self._replica.payload, now)

    def may_touch(self, q: Array) -> NDArray[np.bool_]:
        """For each part, and then each piece of payload, whether it is where it may touch."""
        scene, robot, links = self._scene, self._robot, self._touching(q)
        regions = [scene.touch, *scene.movable] if scene.touch else []
        held = []
        for piece in self._replica.world.payloads:
            points = apply(scene.base.matrix @ robot.pose(q, piece.link), piece.vertices)
            held.append(any(_reaches(points, box) for box in regions))
        return np.array([*(part.link in links for part in robot.parts), *held])

    def speed(self, part: Part, before: Array, after: Array, seconds: float) -> float:
        """The m/s of its fastest point, leaving out a gripper's own opening and closing."""
        before, joints = before.copy(), [grip.joint for grip in self._grips]
        before[joints] = after[joints]
        start, end = (apply(self._robot.pose(q, part.link), part.vertices) for q in (before, after))
        return float(np.linalg.norm(end - start, axis=1).max()) / seconds

    def _touching(self, q: Array) -> set[str]:
        """The links that reach into a region in which they may touch things."""
        scene, links = self._scene, set()
        if scene.touch:
            corners = apply(scene.base.matrix, self._outline.corners(q))
            places = dict(zip(self._outline.links, corners, strict=True))
            for gripper in self._robot.grippers:
                regions: list[tuple[tuple[str, ...], Box]] = [(gripper.fingers, scene.touch)]
                regions += [((gripper.hand, *gripper.fingers), box) for box in scene.movable]
                links |= {
                    name
                    for names, box in regions
                    for name in places.keys() & names
                    if _reaches(places[name], box)
                }
        return links


def _has_closed(grip: Grip, q: Array) -> bool:
    """Whether it was lately wider."""
    return any(opening > grip.opening(q) + MOVED / 2 for _, opening in grip.recent)


def _reaches(points: Array, box: Box) -> bool:
    return bool(((points >= box.lower) & (points <= box.upper)).all(axis=1).any())
