"""The true answers: how far the arm is from the solids, and what the cameras could see."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import trimesh
from benchmarks.geometry.arms import Arm, Piece, convex, gap
from benchmarks.geometry.cells import Kind, Solid
from benchmarks.geometry.depth import Frame, Stage, pixels

from interlock.arrays import Array
from interlock.robot.transforms import apply

FAR = 0.15
"""Metres. Clearances are capped here."""
SPACING = 0.006
"""Metres between the points at which the arm's surroundings are tested for having been seen."""
_IDENTITY = np.eye(4)


class Ruler:
    """coal's signed distance from hulls on the arm (by default, the moving links') to solids."""

    def __init__(self, arm: Arm, solids: Sequence[Solid], pieces: Sequence[Piece] = ()) -> None:
        self.arm, self._pieces = arm, list(pieces or arm.moving)
        solids = [solid for solid in solids if solid.kind is not Kind.ROOM]
        self._shapes = [convex(solid.mesh.vertices) for solid in solids]
        self._inverses = np.linalg.inv([solid.pose for solid in solids])[:, :3]
        self._halves = np.array([solid.size / 2 for solid in solids])
        self._centres = np.array([(*piece.centre, 1.0) for piece in self._pieces])
        self._radii = np.array([piece.radius for piece in self._pieces])

    def __call__(self, q: Array) -> float:
        joints = self.arm.place(q)
        poses = np.array([joints[piece.joint] for piece in self._pieces])
        local = np.einsum("sij,pj->psi", self._inverses, (poses @ self._centres[..., None])[..., 0])
        # From each piece's bounding sphere to each solid's box: this only spares coal far pairs.
        outside = np.linalg.norm(np.maximum(np.abs(local) - self._halves, 0), axis=2)
        bounds = outside - self._radii[:, None]
        least = FAR
        for index in np.argsort(bounds, axis=None):
            piece, solid = divmod(index, len(self._shapes))
            if bounds[piece, solid] >= max(least, 0.0):
                break
            shape = self._pieces[piece].shape
            least = min(least, gap(shape, poses[piece], self._shapes[solid], _IDENTITY))
        return least


class Sight:
    """Which places some camera had in view, or the start clearance covers. Noise plays no part."""

    def __init__(
        self, arm: Arm, solids: Sequence[Solid], frames: Sequence[Frame], start_clearance: float
    ) -> None:
        self._arm, self._frames = arm, frames
        self._stages = {f.q.tobytes(): f.q for f in frames}
        self._stages = {key: Stage(solids, arm, q) for key, q in self._stages.items()}
        poses = arm.place(frames[0].q)
        # Each of these lies within the start clearance: a hull's planes moved out by half of it.
        self._declared = [
            (np.linalg.inv(poses[piece.joint]), piece, _planes(piece, start_clearance / 2))
            for piece in arm.pieces
        ]

    def saw_around(self, q: Array, distance: float) -> bool:
        """Whether all of the moving links' hulls, and `distance` around them, was seen."""
        poses = self._arm.place(q)
        for piece in reversed(self._arm.moving):
            skin, normals, inside = _samples(piece)
            points = np.concatenate([skin + distance * normals, skin, inside])
            if not self.saw(apply(poses[piece.joint], points)):
                return False
        return True

    def saw(self, points: Array) -> bool:
        for frame in self._frames:
            index, depth = pixels(frame.pose, points)
            points = points[(index < 0) | (depth > frame.depth.ravel()[index] - 0.01)]
        # Near a surface a pixel is too coarse to say, so the rest get rays of their own.
        for frame in self._frames:
            origin = frame.pose[:3, 3]
            if len(points):
                reached = self._stages[frame.q.tobytes()].cast(origin, points - origin) >= 1
                points = points[~(reached & (pixels(frame.pose, points)[0] >= 0))]
        for inverse, piece, planes in self._declared:
            local = apply(inverse, points)
            near = np.flatnonzero(
                np.linalg.norm(local - piece.centre, axis=1) < piece.radius + 0.03
            )
            covered = (local[near] @ planes[:, :3].T <= planes[:, 3]).all(axis=1)
            points = np.delete(points, near[covered], axis=0)
        return not len(points)


def _planes(piece: Piece, distance: float) -> Array:
    normals = trimesh.creation.icosphere(3).vertices
    return np.column_stack([normals, (normals @ piece.hull.vertices.T).max(axis=1) + distance])


@cache
def _samples(piece: Piece) -> tuple[Array, Array, Array]:
    """Points on the hull with outward directions, which fan out at its corners; points inside."""
    count = int(piece.hull.area / SPACING**2) + 20
    skin, faces = trimesh.sample.sample_surface(piece.hull, count, seed=0)
    fan = trimesh.creation.icosphere(2).vertices
    corners = piece.hull.vertices[(fan @ piece.hull.vertices.T).argmax(axis=1)]
    shrink = np.random.default_rng(0).random((len(skin[::4]), 1)) ** (1 / 3)
    inside = piece.hull.centroid + (skin[::4] - piece.hull.centroid) * shrink
    normals = np.concatenate([piece.hull.face_normals[faces], fan])
    return np.concatenate([skin, corners]), normals, inside
