"""The torque that a plan needs at its own timing, by inverse dynamics."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from interlock.arrays import Array, finite
from interlock.config.reading import blame, choose
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.files import read_limited
from interlock.motion.limits import gripper_joints
from interlock.plans.course import Course, JointBounds, identity, units
from interlock.records import Envelope
from interlock.robot.load import MAX_DESCRIPTION_BYTES
from interlock.robot.markup import parse_plain
from interlock.robot.model import JointKind, Robot
from interlock.robot.transforms import from_rpy
from interlock.robot.tray import GRAVITY

_MOMENT = 2e-4
"""Seconds either way over which the links' poses are differenced."""


@dataclass(frozen=True)
class Mass:
    """A point mass that a link carries, beyond what its description gives."""

    link: str
    kilograms: float
    position: tuple[float, float, float] = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class _Parameters:
    moments: Array
    """(links, 4, 4) each link's sum of m [x 1]ᵀ [x 1], in its own frame."""
    up: Array
    bounds: JointBounds


class Torque:
    """Rigid links with the inertias and effort limits of a URDF: by default, the robot's own.

    `limits` replaces some joints' efforts, in N m or N. Friction and rotors are not modelled.
    """

    def __init__(
        self,
        scene: Scene,
        *masses: Mass,
        limits: Mapping[str, float] | None = None,
        urdf: str | Path | None = None,
    ) -> None:
        robot = self._robot = scene.load_robot()
        if not (path := urdf or robot.description):
            raise InputError(f"{robot.name} is made of mounts; give the `urdf` with its inertias")
        content = read_limited(Path(path), MAX_DESCRIPTION_BYTES)
        with blame(Path(path)):
            root = parse_plain(content)
            moments, efforts = _moments(robot, root, masses), _efforts(robot, root, limits or {})
        bounds = JointBounds("torque", robot.joint_names, efforts, units(robot, "N m", "N"))
        self._bounds, up = bounds, scene.base.matrix[2, :3]
        self._model = identity("inverse dynamics", _Parameters(moments, up, bounds))

        links = robot.links
        self._joints = [index for index, link in enumerate(links) if link.index >= 0]
        carries = np.eye(len(links))
        for index, link in enumerate(links):
            if link.parent >= 0:
                carries[:, index] += carries[:, link.parent]
        self._heavy = np.flatnonzero((moments[:, 3, 3] > 0) & carries[self._joints].any(axis=0))
        self._carries = carries[self._joints][:, self._heavy]
        self._moments, self._weight = moments[self._heavy], GRAVITY * up
        # Each joint's velocity of a point in its own frame, as a 3×4 matrix.
        self._twists = np.zeros((len(self._joints), 3, 4))
        self._drives = np.zeros((len(self._joints), len(robot.joint_names)))
        for row, link in enumerate(links[index] for index in self._joints):
            self._drives[row, link.index] = link.multiplier
            if link.kind is JointKind.PRISMATIC:
                self._twists[row, :, 3] = link.axis
            else:
                self._twists[row, :, :3] = np.cross(np.eye(3), link.axis)

    def needed(self, q: Array, velocities: Array, accelerations: Array) -> Array:
        """(n, joints) N m or N, for that many states."""
        middle, step = q + accelerations * (_MOMENT**2 / 2), velocities * _MOMENT
        poses = self._robot.poses(np.concatenate((q, middle + step, middle - step)))
        here, ahead, behind = poses[:, self._heavy].reshape(3, len(q), -1, 4, 4)
        pushed = (ahead + behind - 2 * here)[..., :3, :] / _MOMENT**2
        pushed[..., 3] += self._weight
        # The sum of m (a + g) [x 1]ᵀ over all that a joint carries holds its force and its moment.
        loads = pushed @ self._moments @ here.swapaxes(2, 3).copy()
        loads = (self._carries @ loads.reshape(len(q), -1, 12)).reshape(len(q), -1, 3, 4)
        frames = poses[: len(q), self._joints, :3]
        turning = frames[..., :3] @ self._twists
        loads[..., :3] -= loads[..., 3:] * frames[..., None, :, 3]
        loads[..., :3] = loads[..., :3] @ frames[..., :3]
        return np.asarray(np.einsum("njab,njab->nj", turning, loads) @ self._drives)

    def envelopes(self, course: Course) -> list[Envelope]:
        # A cubic's acceleration is greatest at an end.
        q, velocities = course.path.positions, course.path.velocities
        torques = self.needed(
            np.concatenate((q[:-1], q[1:])),
            np.concatenate((velocities[:-1], velocities[1:])),
            np.concatenate(course.path.accelerations()),
        )
        return [self._bounds.envelope(torques, self._model)]


def _moments(robot: Robot, root: Any, masses: tuple[Mass, ...]) -> Array:
    names = [link.name for link in robot.links]
    moments, known = np.zeros((len(names), 4, 4)), set()
    for inertial in root.iterfind("link/inertial"):
        if (name := inertial.getparent().get("name")) in names:
            with blame(f"link {name!r}"):
                moments[names.index(name)] = _inertial(inertial)
            known.add(name)
    for mass in masses:
        point = np.append(finite(mass.position, "a mass's position", 3), 1.0)
        if finite(mass.kilograms, "kilograms") < 0:
            raise InputError(f"the mass on {mass.link!r} is negative")
        index = names.index(choose("link", mass.link, names))
        moments[index] += mass.kilograms * np.outer(point, point)
        known.add(mass.link)
    for part in robot.parts:
        if part.link not in known and robot.skeleton.body(part.link):
            raise InputError(f"has no <inertial> for the link {part.link!r}; give it a `Mass`")
    return moments


def _inertial(element: Any) -> Array:
    def numbers(tag: str, key: str, count: int, default: str = "") -> Array:
        child = element.find(tag)
        text = default if child is None else child.get(key, default)
        return finite(text.split(), f"{tag} {key}", count)

    keys = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    inertia = np.reshape([numbers("inertia", key, 1) for key in keys], (3, 3))
    moments = np.zeros((4, 4))
    moments[:3, :3] = np.trace(inertia) / 2 * np.eye(3) - inertia
    moments[3, 3] = numbers("mass", "value", 1)[0]
    xyz, rpy = (numbers("origin", key, 3, "0 0 0").tolist() for key in ("xyz", "rpy"))
    pose = from_rpy(xyz, rpy)
    return np.asarray(pose @ moments @ pose.T)


def _efforts(robot: Robot, root: Any, limits: Mapping[str, float]) -> Array:
    given = {one.getparent().get("name"): one.get("effort") for one in root.iterfind("joint/limit")}
    given |= {choose("joint", name, robot.joint_names): value for name, value in limits.items()}
    efforts = np.full(len(robot.joint_names), np.inf)
    for index, name in enumerate(robot.joint_names):
        if index not in gripper_joints(robot):
            efforts[index] = finite(given.get(name) or 0, f"the effort of {name}")
            if efforts[index] <= 0:
                raise InputError(f"has no effort above 0 for {name}; give one in `limits`")
    return efforts
