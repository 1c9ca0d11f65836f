"""Convex hulls that cover their points, with few vertices."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

from interlock.arrays import Array
from interlock.robot.description import ShapeKind
from interlock.robot.primitives import primitive

MAX_EXACT_VERTICES = 256
TOLERANCE = 0.00025
"""Metres by which a hull with more vertices than that may grow as it is simplified."""
THICKNESS = 1e-5
"""Metres. What a flat or thinner set of points is given, so that it has an inside."""


def solid_hull(points: Array) -> ConvexHull:
    try:
        return ConvexHull(points)
    except QhullError:
        corners = primitive(ShapeKind.BOX, (THICKNESS,) * 3)
        return ConvexHull((points[:, None] + corners).reshape(-1, 3), qhull_options="Qt Q12")


def covering_vertices(points: Array) -> Array:
    """Return the vertices of a polytope that contains `points`."""
    hull = solid_hull(points)
    vertices: Array = hull.points[hull.vertices]
    if len(vertices) <= MAX_EXACT_VERTICES:
        return vertices
    centre = _centroid(hull)
    return _simplified(vertices - centre) + centre


def _centroid(hull: ConvexHull) -> Array:
    apex = hull.points[hull.vertices].mean(axis=0)
    corners = hull.points[hull.simplices] - apex
    centre: Array = np.average(corners.sum(axis=1) / 4, 0, np.abs(np.linalg.det(corners)))
    return np.asarray(apex + centre)


def _simplified(vertices: Array) -> Array:
    """Keep few enough vertices that scaling them about the origin by a hair covers the rest."""
    allowed = 1 + TOLERANCE / np.linalg.norm(vertices, axis=1).max()
    kept = np.unique([vertices.argmin(axis=0), vertices.argmax(axis=0)])
    while len(kept) < len(vertices):
        planes = solid_hull(vertices[kept]).equations
        farthest, reach = _supports(vertices, planes[:, :3])
        # A plane that has not yet passed the origin needs endless growth.
        growth = reach / np.maximum(-planes[:, 3], 1e-12)
        if growth.max() <= allowed:
            return np.asarray(vertices[kept] * max(growth.max(), 1.0))
        worst = farthest[growth >= max(allowed, np.quantile(growth, 0.8))]
        more = np.union1d(kept, worst)
        if len(more) == len(kept):
            break
        kept = more
    return vertices


def _supports(vertices: Array, normals: Array) -> tuple[NDArray[np.intp], Array]:
    """The farthest vertex along each normal, and how far it is."""
    # In blocks, so that memory stays small for the finest meshes.
    blocks = np.array_split(normals, 1 + len(normals) * len(vertices) // 4_000_000)
    farthest = np.concatenate([(block @ vertices.T).argmax(axis=1) for block in blocks])
    return farthest, np.einsum("ij,ij->i", normals, vertices[farthest])
