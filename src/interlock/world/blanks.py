"""Telling a camera that has gone blank from one that is too near to things to read them."""

import math
from itertools import product

import numpy as np

from interlock.arrays import Array
from interlock.records import Cloud, DepthFrame
from interlock.robot.transforms import apply
from interlock.world.repeats import metres
from interlock.world.world import SIZES, Space, World

_SAMPLES = 256
_CLOSE = 0.3
"""Metres within which a surface may be too near for a depth camera to read."""
_SLANT = 1.3
"""A least range is a depth, and a ray near the image's edge is this much longer."""
_BLOCKED = 0.75
"""The share of a view that must be blocked. Fingers, or nothing in range, may fill the rest."""
_STRAYS = 3
"""So many of a sample's nearest readings may be false."""


class Blanks:
    """One camera on the arm. Its frames show how near it reads, and its clouds where it looks."""

    def __init__(self) -> None:
        across = np.linspace(-0.5, 0.5, 7)
        rays = np.array(list(product(across, across, [1.0])))
        self._rays = rays / np.linalg.norm(rays, axis=1)[:, None]
        self._least, self._fullest = _CLOSE, _SAMPLES // 4

    def saw(self, frame: DepthFrame | Cloud) -> None:
        if isinstance(frame, DepthFrame):
            step = math.isqrt(frame.depth.size // _SAMPLES) | 1
            ranges = metres(frame.depth[::step, ::step]).ravel()
        else:
            step = len(frame.points.reshape(-1, 3)) // _SAMPLES | 1
            points = frame.points.reshape(-1, 3)[::step]
            ranges = metres(np.linalg.norm(points, axis=1))
            if (count := step * int((read := ranges > 0).sum())) > self._fullest:
                self._rays, self._fullest = points[read] / ranges[read, None], count
        if len(nearest := np.sort(ranges[ranges > 0])) > _STRAYS:
            self._least = min(self._least, float(nearest[_STRAYS]))

    def are_explained(self, world: World, pose: Array, q: Array) -> bool:
        """Whether known things stand so near that it could watch hardly any clear space."""
        steps = np.arange(_SLANT * self._least, 0, -SIZES[1] / 2)
        points = apply(pose, (steps[:, None, None] * self._rays).reshape(-1, 3))
        states = world.state(points)
        solid = states == Space.OCCUPIED
        for part in world.payloads:
            link = world.base @ world.robot.pose(q, part.link)
            local = (points - link[:3, 3]) @ link[:3, :3]
            solid |= ((local >= part.vertices.min(0)) & (local <= part.vertices.max(0))).all(1)
        stopped = solid.reshape(len(steps), -1).any(axis=0)
        beyond = states[: len(self._rays)] != Space.CLEAR
        return bool(stopped.any() and (stopped | beyond).mean() >= _BLOCKED)
