"""A few points around each link, for measuring in metres how far the robot has moved."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from interlock.arrays import Array
from interlock.robot.model import Part, Robot


class Outline:
    """The corners of each link's bounding box. No point of a link moves further than they do."""

    def __init__(self, robot: Robot, parts: Sequence[Part] = ()) -> None:
        """`parts` stand in for the robot's own, for example to take in a payload."""
        self._robot = robot
        shapes: dict[str, list[Array]] = {}
        for part in parts or robot.parts:
            shapes.setdefault(part.link, []).append(part.vertices)
        self.links = tuple(shapes)
        order = [link.name for link in robot.links]
        self._indices = np.array([order.index(name) for name in self.links])
        clouds = [np.concatenate(pieces) for pieces in shapes.values()]
        self._corners = np.array(
            [list(product(*zip(c.min(0), c.max(0), strict=True), [1.0])) for c in clouds]
        )

    def corners(self, q: Array) -> Array:
        """(links, 8, 3) metres, in the base frame; for rows of `q`, one such array each."""
        poses = self._robot.poses(q)[..., self._indices, :3, :]
        if poses.ndim == 3:
            return np.asarray(self._corners @ poses.swapaxes(1, 2))
        # With the rows last in memory, this and all that is done to the result run in long strides.
        columns = poses.transpose(1, 3, 2, 0).reshape(len(self.links), 4, -1)
        corners: Array = self._corners @ columns
        return corners.reshape(-1, 8, 3, len(poses)).transpose(3, 0, 1, 2)

    def moved(self, before: Array, after: Array) -> Array:
        """(links,) the furthest that any point of each link is from where it was."""
        steps = self.corners(after) - self.corners(before)
        furthest: Array = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps).max(axis=1))
        return furthest

    def frame_moved(self, link: str, before: Array, after: Array) -> float:
        """A bound on the movement of points within a metre of any link's origin."""
        change = self._robot.pose(after, link) - self._robot.pose(before, link)
        return float(np.linalg.norm(change[:3, 3]) + np.linalg.norm(change[:3, :3]) / 2**0.5)
