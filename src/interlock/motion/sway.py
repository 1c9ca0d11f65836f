"""Slowing the jerks that would shake an outstretched arm off its path."""

import numpy as np

from interlock.arrays import Array
from interlock.motion.limits import SETTLING, gripper_joints
from interlock.motion.spline import Spline
from interlock.robot.model import JointKind, Robot

SWAY = 1.2
"""The most m/s² that a path's own curvature may give the end of an arm at its full reach."""
_GRAIN = SETTLING / 4
"""Seconds between samples. A servo smooths over anything briefer."""


class Sway:
    """A servo trails by its acceleration times its load, which grows with the square of the reach.

    So the joints' limits, which suit a folded arm, throw a stretched one millimetres off its path.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._turning = np.zeros(len(robot.joint_names))
        grippers = gripper_joints(robot)
        shoulders: dict[int, int] = {}
        for index, link in enumerate(robot.links):
            turns = link.kind == JointKind.REVOLUTE and link.index not in grippers
            if turns:
                self._turning[link.index] = 1.0
            if turns or link.parent in shoulders:
                shoulders[index] = shoulders.get(link.parent, index)

        # An arm ends in the links that have a shape, and carry no other.
        parts = {robot.skeleton.index(part.link): part for part in robot.parts}
        carrying = set()
        for index in reversed(shoulders):
            if index in parts or index in carrying:
                carrying.add(robot.links[index].parent)
        self._ends = [index for index in shoulders if index in parts and index not in carrying]
        self._points = np.array([[*parts[end].vertices.mean(axis=0), 1.0] for end in self._ends])
        self._shoulders = [shoulders[end] for end in self._ends]
        self._reaches = robot.levers[[robot.links[index].index for index in self._shoulders]]

    def rates(self, path: Spline) -> Array:
        """The greatest rate on each segment of a path."""
        times = np.arange(path.start, path.end, _GRAIN)
        if len(times) < 3 or not self._ends:
            return np.full(len(path.times) - 1, np.inf)
        q = path.at(times)[0]
        here, bends = q[1:-1], (q[:-2] - 2 * q[1:-1] + q[2:]) * self._turning
        poses = self._robot.poses(np.concatenate((here, here + bends)))
        points = np.einsum("nlij,lj->nli", poses[:, self._ends, :3], self._points)
        ends, bent = points[: len(here)], points[len(here) :]
        loads = _squared(ends - poses[: len(here), :, :3, 3][:, self._shoulders]) / self._reaches**2
        sway = (np.sqrt(_squared(bent - ends)) * loads).max(axis=1) / _GRAIN**2
        # Slowing for an instant only would be a jerk of its own, so a sample covers its neighbours.
        sway[1:] = np.maximum(sway[1:], sway[:-1])
        sway[:-1] = np.maximum(sway[:-1], sway[1:])
        at_knots = np.interp(path.times, times[1:-1], sway)
        return np.asarray(np.sqrt(SWAY / np.maximum(at_knots[:-1], at_knots[1:]).clip(1e-9)))


def _squared(vectors: Array) -> Array:
    return np.asarray(np.einsum("nli,nli->nl", vectors, vectors))
