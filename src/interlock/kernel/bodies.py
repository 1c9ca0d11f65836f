"""The kernel's parts, grouped into the links and payloads that contact rules speak of."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from interlock.arrays import Array
from interlock.kernel.permission import CRAWL, Permission
from interlock.motion.limits import gripper_joints
from interlock.robot.model import Part, Robot
from interlock.robot.outline import Outline


class Kind(Enum):
    LINK = auto()
    HAND = auto()
    FINGER = auto()
    PAYLOAD = auto()


@dataclass(frozen=True, eq=False)
class Body:
    name: str
    kind: Kind
    parts: NDArray[np.intp]
    """Indices into `Kernel.parts`."""
    link: int
    """Its index in `Bodies.outline.links`."""
    girth: float
    """Metres by which each of its pieces can shrink and still be solid."""

    def may_touch(self, permission: Permission) -> bool:
        return self.kind in (Kind.FINGER, Kind.PAYLOAD) and len(permission.touch) > 0

    def may_push(self, permission: Permission) -> bool:
        return self.kind in (Kind.FINGER, Kind.HAND) and len(permission.movable) > 0

    def may_meet(self, permission: Permission) -> bool:
        return self.may_touch(permission) or self.may_push(permission)

    def crawl(self, permission: Permission) -> float:
        """The most m/s at which it may move inside its margin."""
        return min(permission.pace, CRAWL) if self.may_meet(permission) else CRAWL


class Bodies:
    def __init__(self, robot: Robot, parts: Sequence[Part]) -> None:
        self.robot = robot
        self.outline = Outline(robot, parts)
        self.links = np.array([self.outline.links.index(part.link) for part in parts])
        """For each part, its link's index in `outline.links`."""
        kinds = {name: Kind.FINGER for gripper in robot.grippers for name in gripper.fingers}
        kinds = {gripper.hand: Kind.HAND for gripper in robot.grippers} | kinds
        kinds |= {part.name: Kind.PAYLOAD for part in parts[len(robot.parts) :]}
        self.named: dict[str, Body] = {}
        for name in dict.fromkeys(part.name for part in parts):
            own = np.flatnonzero([part.name == name for part in parts])
            kind = kinds.get(name, Kind.LINK)
            gentle = kind in (Kind.FINGER, Kind.PAYLOAD)
            girth = min(_girth(parts[index].vertices) for index in own.tolist()) if gentle else 0.0
            self.named[name] = Body(name, kind, own, int(self.links[own[0]]), girth)
        self._grippers = gripper_joints(robot)

    def corners(self, rows: Array) -> Array:
        """(n, links, 8, 3) as the arm alone carries them: a finger's own motion is not counted."""
        rows = rows.copy()
        open_wide = [gripper.open for gripper in self.robot.grippers]
        rows[..., self._grippers] = open_wide
        return self.outline.corners(rows)


def furthest(steps: Array) -> Array:
    """The longest of the 8 corners' steps, in an array that ends (8, 3)."""
    return np.asarray(np.sqrt((steps * steps).sum(axis=-1).max(axis=-1)))


def _girth(vertices: Array) -> float:
    """Half the radius of a ball about the mean vertex that fits inside the hull."""
    planes = ConvexHull(vertices, qhull_options="QJ").equations
    return max(float(-(planes[:, :3] @ vertices.mean(axis=0) + planes[:, 3]).max()) / 2, 0.0)
