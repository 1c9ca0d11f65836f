"""Convex pieces as triangles, for drawing."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from interlock.arrays import Array


def triangles(vertices: Array) -> Array:
    """The hull's (n, 3, 3) faces, anticlockwise from outside; none for under four vertices."""
    try:
        # Joggling lets a flat piece have a hull.
        hull = ConvexHull(vertices, qhull_options="QJ")
    except QhullError:
        return np.empty((0, 3, 3))
    faces: Array = vertices[hull.simplices]
    normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
    inward = (normals * hull.equations[:, :3]).sum(axis=1) < 0
    faces[inward] = faces[inward, ::-1]
    return faces
