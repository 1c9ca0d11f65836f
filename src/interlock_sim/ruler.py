"""Distances between a run's bodies, from the simulator's state and coal alone."""

from dataclasses import dataclass

import coal
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from interlock.arrays import Array
from interlock_sim.truth import Body, Truth

TOUCHING = 1e-4
"""Metres. Anything nearer counts as contact."""
NEAR = 0.05
"""Metres beyond which a clearance is not measured."""
TOLERANCE = 5e-4
"""Metres by which a least clearance may be overstated. No contact is ever skipped."""


def convex(vertices: Array) -> coal.Convex:
    """coal's shape for the convex hull of (n, 3) vertices."""
    hull = ConvexHull(vertices)
    renumbered = np.empty(len(vertices), dtype=int)
    renumbered[hull.vertices] = np.arange(len(hull.vertices))
    points, triangles = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    points.extend(vertices[hull.vertices])
    for corners in renumbered[hull.simplices].tolist():
        triangles.append(coal.Triangle(*corners))
    return coal.Convex(points, triangles)


@dataclass(frozen=True, eq=False)
class Touch:
    """Two bodies in contact, at one row of the truth."""

    row: int
    overlap: float
    place: Array
    normal: Array
    """From the first body into the second, in the world's frame."""


class Ruler:
    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        self._solids = {body.name: [convex(s) for s in body.shapes] for body in truth.bodies}
        self._request, self._result = coal.DistanceRequest(), coal.DistanceResult()

    def sweep(
        self, first: Body, second: Body, rows: NDArray[np.intp], near: float = NEAR
    ) -> tuple[float, list[Touch]]:
        """The least distance over `rows`, up to `near`, and the deepest touch at each row."""
        frame, mover = self._truth.tracks[second.name][rows], self._truth.tracks[first.name][rows]
        back = frame[:, :3, :3].swapaxes(1, 2)
        rotation = back @ mover[:, :3, :3]
        position = np.einsum("nij,nj->ni", back, mover[:, :3, 3] - frame[:, :3, 3])
        # Two rotations an angle apart differ by √2 times its chord, in the Frobenius norm.
        turns = np.linalg.norm(np.diff(rotation, axis=0), axis=(1, 2)) / np.sqrt(2)
        least, origin = near, coal.Transform3s()
        touches: dict[int, Touch] = {}
        for vertices, solid in zip(first.shapes, self._solids[first.name], strict=True):
            centre = vertices.mean(axis=0)
            radius = np.linalg.norm(vertices - centre, axis=1).max()
            moves = np.linalg.norm(np.diff(rotation @ centre + position, axis=0), axis=1)
            travel = np.concatenate(([0.0], np.cumsum(moves + radius * turns)))
            for other in self._solids[second.name]:
                index = 0
                while index < len(rows):
                    pose = coal.Transform3s(rotation[index], position[index])
                    self._result.clear()
                    distance = coal.distance(
                        solid, pose, other, origin, self._request, self._result
                    )
                    least = min(least, distance)
                    known = touches.get(index)
                    if distance <= TOUCHING and (not known or -distance > known.overlap):
                        touches[index] = self._touch(int(rows[index]), -distance, frame[index])
                    # No point of the shape moves further than `travel`, so nothing is missed.
                    spare = distance - max(least - TOLERANCE, TOUCHING)
                    index = max(index + 1, int(travel.searchsorted(travel[index] + spare)))
        return least, [touches[index] for index in sorted(touches)]

    def _touch(self, row: int, overlap: float, frame: Array) -> Touch:
        place = frame[:3, :3] @ self._result.getNearestPoint2() + frame[:3, 3]
        return Touch(row, overlap, place, frame[:3, :3] @ self._result.normal)
