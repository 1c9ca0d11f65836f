"""A robot's kinematics in MuJoCo, so that neither the truth nor the policy leans on the kernel."""

import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.robot.model import JointKind, Robot

_JOINT_TYPES = {
    JointKind.REVOLUTE: mujoco.mjtJoint.mjJNT_HINGE,
    JointKind.PRISMATIC: mujoco.mjtJoint.mjJNT_SLIDE,
}


def body_name(name: str) -> str:
    """Many descriptions have a link called "world", a name that MuJoCo keeps for itself."""
    return f"/{name}"


def body_id(model: mujoco.MjModel, name: str) -> int:
    return int(model.body(body_name(name)).id)


def placement(pose: Array) -> dict[str, Array]:
    """A 4×4 pose as MuJoCo's `pos` and `quat` (w, x, y, z)."""
    quat = np.empty(4)
    mujoco.mju_mat2Quat(quat, np.ascontiguousarray(pose[:3, :3]).ravel())
    return {"pos": pose[:3, 3], "quat": quat}


def body_pose(data: mujoco.MjData, body: int) -> Array:
    """A body's 4×4 pose in the world."""
    pose = np.eye(4)
    pose[:3, :3] = data.xmat[body].reshape(3, 3)
    pose[:3, 3] = data.xpos[body]
    return pose


def add_links(spec: mujoco.MjSpec, robot: Robot, base: Array) -> list[mujoco.MjsBody]:
    """Add a body for each link, with a joint of the link's name where it moves."""
    spec.compiler.degree = False
    # Frames without geometry, such as a tool point, have no mass of their own.
    spec.compiler.boundmass, spec.compiler.boundinertia = 1e-3, 1e-7
    bodies: list[mujoco.MjsBody] = []
    for link in robot.links:
        root = link.parent < 0
        parent = spec.worldbody if root else bodies[link.parent]
        origin = base @ link.origin if root else link.origin
        body = parent.add_body(name=body_name(link.name), **placement(origin))
        if link.kind != JointKind.FIXED:
            body.add_joint(name=link.name, type=_JOINT_TYPES[link.kind], axis=link.axis)
        bodies.append(body)
    return bodies


class JointMap:
    """Converts between a robot's independent joints and MuJoCo's, which include the mimics."""

    def __init__(self, model: mujoco.MjModel, robot: Robot) -> None:
        moving = [link for link in robot.links if link.kind != JointKind.FIXED]
        self.qpos = np.array([model.joint(link.name).qposadr[0] for link in moving])
        self.dofs = np.array([model.joint(link.name).dofadr[0] for link in moving])
        self.offset = np.array([link.offset for link in moving])
        self.spread = np.zeros((len(moving), len(robot.joint_names)))
        for row, link in enumerate(moving):
            self.spread[row, link.index] = link.multiplier
        self._gather = np.linalg.pinv(self.spread)

    def place(self, data: mujoco.MjData, q: Array) -> None:
        data.qpos[self.qpos] = self.spread @ q + self.offset

    def position(self, data: mujoco.MjData) -> Array:
        return np.asarray(self._gather @ (data.qpos[self.qpos] - self.offset))

    def velocity(self, data: mujoco.MjData) -> Array:
        return np.asarray(self._gather @ data.qvel[self.dofs])


class Kinematics:
    """Link poses and Jacobians in the world's frame."""

    def __init__(self, robot: Robot, base: Array | None = None) -> None:
        spec = mujoco.MjSpec()
        add_links(spec, robot, np.eye(4) if base is None else base)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._joints = JointMap(self._model, robot)
        self._bodies = {link.name: body_id(self._model, link.name) for link in robot.links}
        self._jacobian = np.zeros((6, self._model.nv))

    def pose(self, q: Array, link: str) -> Array:
        self._joints.place(self._data, q)
        mujoco.mj_kinematics(self._model, self._data)
        return body_pose(self._data, self._bodies[link])

    def poses(self, q: Array) -> dict[str, Array]:
        self._joints.place(self._data, q)
        mujoco.mj_kinematics(self._model, self._data)
        return {name: body_pose(self._data, body) for name, body in self._bodies.items()}

    def frame(self, q: Array, link: str, offset: Array) -> tuple[Array, Array]:
        """The pose of a frame fixed to a link, and its (6, joints) Jacobian, linear rows first."""
        pose = self.pose(q, link) @ offset
        mujoco.mj_comPos(self._model, self._data)
        linear, angular = self._jacobian[:3], self._jacobian[3:]
        point = pose[:3, 3].copy()
        mujoco.mj_jac(self._model, self._data, linear, angular, point, self._bodies[link])
        return pose, self._jacobian[:, self._joints.dofs] @ self._joints.spread
