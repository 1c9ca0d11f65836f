"""A robot as the native geometry takes it: rigid bodies that turn about, or slide along, z."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from interlock import _native
from interlock.arrays import Array, finite
from interlock.convex import native_hull
from interlock.errors import InputError
from interlock.robot.model import JointKind, Part, Robot
from interlock.robot.transforms import apply


class Skeleton:
    """Links that fixed joints hold together share a body. Body 0 is the base."""

    def __init__(self, robot: Robot, base: Array | None = None) -> None:
        self._robot = robot
        self._indices = {link.name: i for i, link in enumerate(robot.links)}
        base = np.eye(4) if base is None else base
        bodies = [_native.Body(0, np.eye(4), False, 0, 0.0, 0.0, 0.0)]
        self._frames: list[tuple[int, Array]] = []
        # Each body's first moving ancestor's origin, and how far from that its own can get.
        self._tethers = [(base[:3, 3], 0.0)]
        for link in robot.links:
            body, offset = self._frames[link.parent] if link.parent >= 0 else (0, base)
            origin = offset @ link.origin
            if link.kind == JointKind.FIXED:
                self._frames.append((body, origin))
                continue
            align = _z_onto(link.axis)
            slides = link.kind == JointKind.PRISMATIC
            ends = np.array([robot.lower[link.index], robot.upper[link.index]])
            stroke = float(np.abs(link.multiplier * ends + link.offset).max()) if slides else 0.0
            if not np.isfinite(stroke):
                raise InputError(f"the sliding joint {link.joint!r} needs limits")
            joint = link.index, link.multiplier, link.offset
            self._frames.append((len(bodies), align.T))
            bodies.append(_native.Body(body, origin @ align, slides, *joint, stroke))
            anchor, length = self._tethers[body]
            length += float(np.linalg.norm(origin[:3, 3])) + stroke
            self._tethers.append((anchor, length) if body else (origin[:3, 3], stroke))
        self.chain = _native.Chain(bodies, robot.lower.tolist(), robot.upper.tolist(), self._frames)

    def index(self, link: str) -> int:
        if link not in self._indices:
            choices = ", ".join(self._indices)
            raise InputError(f"{self._robot.name} has no link {link!r}; its links are: {choices}")
        return self._indices[link]

    def body(self, link: str) -> int:
        return self._frames[self.index(link)][0]

    def hull(self, part: Part) -> _native.Hull:
        return native_hull(part.vertices, *self._frames[self.index(part.link)])

    def poses(self, q: ArrayLike) -> Array:
        joints = len(self._robot.joint_names)
        if np.ndim(q) == 2:
            return self.chain.poses(finite(q, "q", None, joints))
        return self.chain.poses(finite(q, "q", joints)[None])[0]  # type: ignore[no-any-return]

    def levers(self, parts: Iterable[Part]) -> Array:
        most = np.zeros(len(self._robot.joint_names))
        for part in parts:
            most = np.maximum(most, self.chain.levers(self.body(part.link), self._radius(part)))
        return most

    def reach(self) -> tuple[Array, float]:
        """The centre and radius of a ball that holds every moving part, in any configuration."""
        centre = np.mean([anchor for anchor, _ in self._tethers[1:] or self._tethers], axis=0)
        radius = 0.0
        for part in self._robot.parts:
            if body := self.body(part.link):
                anchor, length = self._tethers[body]
                length += float(np.linalg.norm(anchor - centre)) + self._radius(part)
                radius = max(radius, length)
        return centre, radius

    def ball(self, link: str) -> tuple[Array, float]:
        """The centre and radius of a ball that holds one solid link, in any configuration."""
        anchor, length = self._tethers[self.body(link)]
        return anchor, length + max(self._radius(p) for p in self._robot.parts if p.link == link)

    def _radius(self, part: Part) -> float:
        offset = self._frames[self.index(part.link)][1]
        return float(np.linalg.norm(apply(offset, part.vertices), axis=1).max())


def _z_onto(axis: Array) -> Array:
    x = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    x /= np.linalg.norm(x)
    align = np.eye(4)
    align[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return align
