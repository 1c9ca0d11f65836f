"""What a path asks of the friction under a tray's load: |a_xy| ≤ μ (g + a_z), in its frame."""

import math

import numpy as np

from interlock.arrays import Array
from interlock.motion.spline import Spline
from interlock.robot.model import Robot
from interlock.robot.tray import GRAVITY, Tray

TILTING = 0.6
"""The share of the grip that a tilt may use. Beyond it, no timing would leave room to brake."""
SHAPING = 0.9
"""The share of the grip that a motion may use. The rest is kept for braking anywhere along it."""
_SIDES = 24
_MOMENT = 1e-3
_NUDGE = 1e-7
_LEVEL = 1e-5
"""Radians of tilt that count as no change."""
_MOST = 1e3
"""A change of the squared rate that is as good as unlimited."""


class Load:
    """The force on each kilogram of load, in the tray's frame.

    At rate `r` it is `weight + curving r² + heading (r²)' / 2`. Arrays are (n - 1, 2, corners, 3):
    at both ends of each segment of the path.
    """

    def __init__(self, path: Spline, robot: Robot, tray: Tray) -> None:
        q, step = path.positions, _MOMENT * path.velocities
        poses = _poses(robot, tray, q)
        here = _corners(poses, tray)

        def moved(rows: Array) -> Array:
            return _corners(_poses(robot, tray, rows), tray)

        ahead, behind = moved(q + step) - here, moved(q - step) - here
        begin, end = path.accelerations()
        pushes = moved(q[:-1] + _NUDGE * begin) - here[:-1], moved(q[1:] + _NUDGE * end) - here[1:]
        axes = _both_ends(poses[:, :3, :3])
        self.weight: Array = GRAVITY * (tray.up @ axes)[:, :, None]
        self.heading: Array = _both_ends(ahead - behind) / (2 * _MOMENT) @ axes
        self.curving: Array = (
            _both_ends(ahead + behind) / _MOMENT**2 + np.stack(pushes, axis=1) / _NUDGE
        ) @ axes
        self._tray, self._spans = tray, np.diff(path.times)

    def friction_needed(self) -> float:
        """The least coefficient that holds the load at full rate, with the tilt error."""
        angle = float(_from_upright(self.weight + self.curving).max()) + self._tray.tilt_error
        return math.tan(angle) if angle < math.pi / 2 else math.inf

    def bounds(self, share: float) -> tuple[Array, Array, Array]:
        """`room`, `curving` and `changing`, each (n - 1, 2, faces), for this share of the grip.

        The load stays if `curving r² + changing d ≤ room` on every face of a pyramid inside the
        cone of friction, where `d` is the change of r² over the segment.
        """
        turns = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
        slope = share * self._tray.grip * math.cos(math.pi / _SIDES)
        faces = np.stack((np.cos(turns), np.sin(turns), np.full(_SIDES, -slope)))
        # A greater tilt is refused by the kernel. It must still be timed, to brake short of it.
        tilt = np.minimum(_from_upright(self.weight), _steepest(self._tray))
        toward = np.arctan2(self.weight[..., 1], self.weight[..., 0])
        lean = np.sin(tilt) * np.cos(toward), np.sin(tilt) * np.sin(toward), np.cos(tilt)
        weight = np.broadcast_to(GRAVITY * np.stack(lean, axis=-1), self.curving.shape)
        changing = self.heading / (2 * self._spans[:, None, None, None])
        room, curving, changing = (
            (part.reshape(-1, 3) @ faces).reshape(len(self._spans), 2, -1)
            for part in (-weight, self.curving, changing)
        )
        return room, curving, changing


def changes(spare: Array, changing: Array) -> tuple[Array, Array]:
    """The least and greatest `d` on each segment for which `changing d ≤ spare` on every face."""
    falling = changing < 0
    most = (spare / np.maximum(np.abs(changing), 1e-12)).reshape(len(spare), -1)
    falling = falling.reshape(most.shape)
    return (
        -np.where(falling, most, _MOST).min(axis=1, initial=_MOST),
        np.where(falling, _MOST, most).min(axis=1, initial=_MOST),
    )


def too_steep(robot: Robot, tray: Tray, rows: Array) -> tuple[int, str] | None:
    """The last row before the tray tilts too far, and why.

    A tray that starts too steep may come back, and may not tilt further.
    """
    tilts = _from_upright(tray.up @ _poses(robot, tray, rows)[:, :3, :3])
    limit = _steepest(tray)
    beyond = tilts > (limit if tilts[0] <= limit else tilts[0] + _LEVEL)
    if not beyond.any():
        return None
    why = f"the tray would tilt by over {math.degrees(limit):.2g}°, and its load could slide"
    return int(beyond.argmax()) - 1, why


def _steepest(tray: Tray) -> float:
    return math.atan(TILTING * tray.grip)


def _poses(robot: Robot, tray: Tray, rows: Array) -> Array:
    return np.asarray(robot.pose(rows, tray.link) @ tray.pose)


def _corners(poses: Array, tray: Tray) -> Array:
    return np.asarray(tray.corners @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3])


def _both_ends(values: Array) -> Array:
    return np.stack((values[:-1], values[1:]), axis=1)


def _from_upright(vectors: Array) -> Array:
    return np.asarray(np.arctan2(np.hypot(vectors[..., 0], vectors[..., 1]), vectors[..., 2]))
