"""Depth images by ray casting, with a real sensor's noise and holes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import trimesh
from benchmarks.geometry.arms import Arm
from benchmarks.geometry.cells import Solid
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.robot.transforms import apply

WIDTH, HEIGHT = 640, 480
FX, FY, CX, CY = 580.0, 580.0, 319.5, 239.5
NOISE = 0.002
HOLES = 0.02

_u, _v = np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))
RAYS = np.stack([(_u - CX) / FX, (_v - CY) / FY, np.ones_like(_u)], axis=-1).reshape(-1, 3)
"""Through each pixel's centre, with a z of 1."""


@dataclass(frozen=True, eq=False)
class Frame:
    depth: NDArray[np.float32]
    """True metres along the optical axis; 0 where a ray meets nothing."""
    pose: Array
    q: Array

    def image(self, rng: np.random.Generator | None = None) -> NDArray[np.uint16]:
        """Millimetres. With `rng`, it has noise of 2 mm × z², and 2% of its pixels are holes."""
        depth = self.depth
        if rng:
            depth = depth + NOISE * depth**2 * rng.standard_normal(depth.shape, dtype=np.float32)
            depth[rng.random(depth.shape) < HOLES] = 0
        return np.rint(depth * 1000).astype(np.uint16)


class Stage:
    """The solids, and the arm's own meshes at `q`, ready for rays."""

    def __init__(self, solids: Sequence[Solid], arm: Arm | None, q: Array) -> None:
        self.q = q
        meshes: list[tuple[trimesh.Trimesh, Array]] = [(s.mesh, np.eye(4)) for s in solids]
        if arm:
            poses = arm.place(q)
            meshes += [(piece.mesh, poses[piece.joint]) for piece in arm.pieces]
        self._scene = EmbreeScene(robust=True)
        for mesh, pose in meshes:
            vertices = apply(pose, np.asarray(mesh.vertices)).astype(np.float32)
            TriangleMesh(self._scene, vertices, np.asarray(mesh.faces, dtype=np.int32))

    def cast(self, origin: Array, directions: Array) -> NDArray[np.float32]:
        """How many times its own length each ray travels; inf if it meets nothing."""
        origins = np.tile(origin.astype(np.float32), (len(directions), 1))
        hits = self._scene.run(origins, directions.astype(np.float32), query="DISTANCE")
        return np.where(hits < 1e9, hits, np.inf).astype(np.float32)

    def frame(self, pose: Array) -> Frame:
        depth = self.cast(pose[:3, 3], RAYS @ pose[:3, :3].T).reshape(HEIGHT, WIDTH)
        return Frame(np.nan_to_num(depth, posinf=0.0), pose, self.q)


def pixels(pose: Array, points: Array) -> tuple[NDArray[np.intp], Array]:
    """The flat index of each point's pixel, -1 outside the image; and each point's depth."""
    x, y, z = ((points - pose[:3, 3]) @ pose[:3, :3]).T
    ahead = np.maximum(z, 1e-6)
    u, v = np.rint(FX * x / ahead + CX), np.rint(FY * y / ahead + CY)
    inside = (z > 0) & (u >= 0) & (u < WIDTH) & (v >= 0) & (v < HEIGHT)
    return np.where(inside, v * WIDTH + u, -1).astype(np.intp), z


def cloud(image: NDArray[np.uint16], pose: Array) -> Array:
    """An image's readings, as points in the world."""
    depth = image.reshape(-1, 1) / 1000
    return apply(pose, (RAYS * depth)[depth[:, 0] > 0])
