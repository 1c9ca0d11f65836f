"""A frame on the robot, and the joint positions that put it where a policy wants it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.config.reading import choose
from interlock.errors import InputError
from interlock.robot.model import JointKind, Robot

TOLERANCE = 0.001
"""Metres from its target beyond which a row is out of reach."""
_RADIUS = 0.1
"""Metres that a radian of orientation error counts as."""
_SOLVED, _DAMPING, _STRIDE, _TRIES = 1e-7, 1e-7, 0.3, 60
_TOGETHER = 0.15
"""Metres of path whose rows are solved at once, from one start, and so on one branch."""


class Tool:
    """The frame `offset` in `link`. Only `joints` move it: by default, all that carry the link."""

    def __init__(self, robot: Robot, link: str, offset: Array, joints: Sequence[str] = ()) -> None:
        names = [one.name for one in robot.links]
        self._robot, self._offset = robot, offset
        self._link = index = names.index(choose("link", link, names))
        grippers, carriers = {gripper.joint for gripper in robot.grippers}, []
        while index >= 0:
            one = robot.links[index]
            if one.index >= 0 and robot.joint_names[one.index] not in grippers:
                carriers.append(index)
            index = one.parent
        carrying = [robot.joint_names[robot.links[index].index] for index in reversed(carriers)]
        if not carrying:
            raise InputError(f"no joint moves the link {link!r}")
        self.joints = tuple(dict.fromkeys(choose("joint", j, carrying) for j in joints or carrying))
        self._carriers, links = carriers, [robot.links[index] for index in carriers]
        self._axes = np.array([one.axis for one in links])
        self._slides = np.array([one.kind is JointKind.PRISMATIC for one in links])[:, None]
        self._drives = np.zeros((len(links), len(robot.joint_names)))
        for row, one in enumerate(links):
            self._drives[row, one.index] = one.multiplier
        self._drives *= np.isin(robot.joint_names, self.joints)

    def pose(self, q: Array) -> Array:
        """In the base frame."""
        return np.asarray(self._robot.poses(q)[..., self._link, :, :] @ self._offset)

    def follow(self, targets: Array, start: Array, turning: bool = True) -> Array:
        """A row for each of the (n, 4, 4) targets, up to the first that is out of reach.

        Each is the solution nearest to those before it. Without `turning`, only position counts.
        """
        before = np.concatenate((self.pose(start)[None], targets[:-1]))
        along = np.cumsum(np.linalg.norm(_errors(targets, before, turning), axis=1))
        rows = [start[None]]
        for group in np.split(targets, np.flatnonzero(np.diff(along // _TOGETHER)) + 1):
            q, misses = self._solve(group, rows[-1][-1], turning)
            reached = np.logical_and.accumulate(misses <= TOLERANCE)
            rows.append(q[reached])
            if not reached.all():
                break
        return np.concatenate(rows)[1:]

    def _solve(self, targets: Array, start: Array, turning: bool) -> tuple[Array, Array]:
        """Damped least squares. A joint at its limit leaves the work to the others."""
        # An arm that starts just past a limit is not pulled back.
        lower, upper = np.minimum(self._robot.lower, start), np.maximum(self._robot.upper, start)
        q = np.tile(start, (len(targets), 1))
        for attempt in range(_TRIES + 1):
            poses = self._robot.poses(q)
            tool = poses[:, self._link] @ self._offset
            errors = _errors(targets, tool, turning)
            misses = np.linalg.norm(errors, axis=1)
            if misses.max() < _SOLVED or attempt == _TRIES:
                break
            jacobian = self._jacobian(poses, tool)[:, : errors.shape[1]]
            step = _step(jacobian, errors, misses)
            stuck = ((q <= lower) & (step < 0)) | ((q >= upper) & (step > 0))
            if stuck.any():
                step = _step(jacobian * ~stuck[:, None], errors, misses)
            step *= _STRIDE / np.abs(step).max(axis=1, keepdims=True, initial=_STRIDE)
            q = (q + step).clip(lower, upper)
        return q, misses

    def _jacobian(self, poses: Array, tool: Array) -> Array:
        frames = poses[:, self._carriers]
        axes = (frames[..., :3, :3] @ self._axes[..., None])[..., 0]
        swings = np.cross(axes, tool[:, None, :3, 3] - frames[..., :3, 3])
        columns = np.where(self._slides, axes, swings), _RADIUS * axes * ~self._slides
        return np.asarray(np.concatenate(columns, axis=2).swapaxes(1, 2) @ self._drives)


def _errors(targets: Array, poses: Array, turning: bool) -> Array:
    shifts = targets[:, :3, 3] - poses[:, :3, 3]
    if not turning:
        return shifts
    turns = Rotation.from_matrix(targets[:, :3, :3] @ poses[:, :3, :3].swapaxes(1, 2))
    return np.hstack((shifts, _RADIUS * turns.as_rotvec()))


def _step(jacobian: Array, errors: Array, misses: Array) -> Array:
    transposed = jacobian.swapaxes(1, 2)
    damping = (_DAMPING + 0.1 * misses**2)[:, None, None] * np.eye(errors.shape[1])
    weights = np.linalg.solve(jacobian @ transposed + damping, errors[..., None])
    return np.asarray(transposed @ weights)[..., 0]
