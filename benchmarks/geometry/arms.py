"""The benchmark's robots, as Pinocchio and trimesh read them."""

import sysconfig
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import coal
import numpy as np
import pinocchio as pin
import trimesh

from interlock.arrays import Array

SHARE = Path(sysconfig.get_path("purelib"), "cmeel.prefix/share")
MODELS = SHARE / "example-robot-data/robots"


@dataclass(frozen=True)
class Model:
    urdf: Path
    robot: str
    """What `interlock.load_robot` is given."""
    hand: str
    size: float
    """Scales the furniture: 1 suits a Panda."""
    home: tuple[float, ...]


_SO101 = MODELS / "so_arm_description/urdf/so101.urdf"
ARMS = {
    "panda": Model(
        MODELS / "panda_description/urdf/panda.urdf",
        "panda",
        "panda_hand",
        1.0,
        (0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04),
    ),
    "ur5": Model(
        MODELS / "ur_description/urdf/ur5_robot.urdf",
        "ur5",
        "tool0",
        1.05,
        (0, -1.9, 1.571, -1.571, -1.571, 0),
    ),
    # Truth is one hull a mesh, and the shipped so101 splits its fixed jaw into smaller parts.
    "so101": Model(_SO101, str(_SO101), "gripper_frame_link", 0.45, (0, -1.0, 0.3, 0.8, 0, 0.8)),
}


def convex(vertices: Array) -> Any:
    """The hull of some points, as a coal shape."""
    points = coal.StdVec_Vec3s()
    points.extend(np.asarray(vertices, dtype=np.float64))
    shape = coal.Convex.convexHull(points, False, "Qt")
    shape.computeLocalAABB()
    return shape


class Piece:
    """A collision element in its joint's frame: a mesh for cameras, and a hull for distances."""

    def __init__(self, joint: int, mesh: trimesh.Trimesh) -> None:
        self.joint, self.mesh, self.hull = joint, mesh, mesh.convex_hull
        self.shape = convex(self.hull.vertices)
        self.centre = self.hull.bounds.mean(axis=0)
        self.radius = float(np.linalg.norm(self.hull.vertices - self.centre, axis=1).max())


class Arm:
    """Kinematics and true geometry. Configurations are ordered as Interlock orders them."""

    def __init__(self, name: str) -> None:
        self.name, self.spec = name, ARMS[name]
        self.model = pin.buildModelFromUrdf(str(self.spec.urdf), mimic=True)
        self.data = self.model.createData()
        geometry = pin.buildGeomFromUrdf(
            self.model, str(self.spec.urdf), pin.COLLISION, package_dirs=[str(SHARE)]
        )
        self.pieces = [Piece(item.parentJoint, _mesh(item)) for item in geometry.geometryObjects]
        self.moving = [piece for piece in self.pieces if piece.joint]
        self.home = np.array(self.spec.home, dtype=np.float64)
        self.lower = np.maximum(self.model.lowerPositionLimit, -np.pi)
        self.upper = np.minimum(self.model.upperPositionLimit, np.pi)
        parent = self.model.parents
        self._pairs = [
            (a, b)
            for a, b in combinations(self.pieces, 2)
            if a.joint != parent[b.joint] and b.joint != parent[a.joint]
            if parent[a.joint] != parent[b.joint]
        ]

    def place(self, q: Array) -> list[Array]:
        """The 4×4 pose of each joint's frame."""
        pin.forwardKinematics(self.model, self.data, q)
        return [pose.homogeneous for pose in self.data.oMi]

    def hand(self) -> tuple[int, Array]:
        """The joint that carries the hand, and the hand's pose in that joint's frame."""
        frame = self.model.frames[self.model.getFrameId(self.spec.hand)]
        return frame.parentJoint, frame.placement.homogeneous

    def allows(self, q: Array) -> bool:
        """Whether `q` is within the limits, with links that are not neighbours 1 mm apart."""
        if (q < self.lower).any() or (q > self.upper).any():
            return False
        poses = self.place(q)
        centres = {p: poses[p.joint][:3] @ (*p.centre, 1.0) for p in self.pieces}
        return not any(
            np.linalg.norm(centres[a] - centres[b]) < a.radius + b.radius + 0.001
            and gap(a.shape, poses[a.joint], b.shape, poses[b.joint]) < 0.001
            for a, b in self._pairs
        )

    def random(self, rng: np.random.Generator) -> Array:
        return rng.uniform(self.lower, self.upper)


def gap(first: Any, first_pose: Array, second: Any, second_pose: Array) -> float:
    """coal's signed distance between two placed shapes."""
    places = [coal.Transform3s(pose[:3, :3], pose[:3, 3]) for pose in (first_pose, second_pose)]
    request, result = coal.DistanceRequest(), coal.DistanceResult()
    return float(coal.distance(first, places[0], second, places[1], request, result))


@cache
def load_arm(name: str) -> Arm:
    return Arm(name)


def _mesh(item: Any) -> trimesh.Trimesh:
    if isinstance(item.geometry, coal.Box):
        mesh = trimesh.creation.box(2 * item.geometry.halfSide)
    else:
        mesh = trimesh.load_mesh(item.meshPath).apply_scale(item.meshScale)
    return mesh.apply_transform(item.placement.homogeneous)
