"""A small orthographic renderer for convex solids and measured points. It needs no GPU."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from interlock.arrays import Array
from interlock.evidence.drawing.faces import triangles

Colour = tuple[int, int, int]
_LIGHT = np.array([-0.35, -0.75, -0.56])
"""Towards the lamp, in the view's axes: right, down and away."""


def view_axes(azimuth: float, elevation: float) -> Array:
    """The rows are the view's right, down and away, for an eye at these angles in radians."""
    level = np.array([np.cos(azimuth), np.sin(azimuth), 0.0])
    away = -level * np.cos(elevation) - (0, 0, np.sin(elevation))
    right = np.cross(level, (0, 0, -1.0))
    return np.array([right, np.cross(away, right), away])


def _lit(normals: Array) -> Array:
    return np.asarray(0.66 + 0.38 * (normals @ _LIGHT).clip(0))


class Canvas:
    """Frames `shown`, which are (n, 3) points in the world."""

    def __init__(self, size: tuple[int, int], axes: Array, shown: Array, paper: Colour) -> None:
        self._axes, self._size = axes, np.array(size)
        seen = shown @ axes.T
        self._centre = (seen.min(axis=0) + seen.max(axis=0)) / 2
        self.scale = float((0.8 * self._size / np.maximum(np.ptp(seen, axis=0)[:2], 0.1)).min())
        """Pixels a metre."""
        self.depth = np.full(size[::-1], np.inf)
        self._colour = np.full((*size[::-1], 3), paper, dtype=float)

    def project(self, points: Array) -> Array:
        """Column, row and depth, all in pixels."""
        placed = (points @ self._axes.T - self._centre) * self.scale
        return np.asarray(placed + np.append(self._size / 2, 0))

    def solids(self, pieces: Sequence[Array], colour: Colour, opacity: float = 1.0) -> None:
        """Draw convex pieces. Translucent ones come last, as they hide nothing."""
        # A ghost shows only where it stands out, and not where it lies on a surface.
        depth = self.depth if opacity == 1 else self.depth - 0.004 * self.scale
        layer = self._colour if opacity == 1 else self._colour.copy()
        for vertices in pieces:
            self._solid(self.project(triangles(vertices)), colour, depth, layer)
        if opacity < 1:
            self._colour += opacity * (layer - self._colour)

    def x_ray(self, pieces: Sequence[Array], colour: Colour) -> None:
        """Let pieces show through whatever hides them."""
        depth, self.depth = self.depth, np.full_like(self.depth, np.inf)
        self.solids(pieces, colour, 0.45)
        self.depth = depth

    def _solid(self, faces: Array, colour: Colour, depth: Array, layer: Array) -> None:
        normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
        front = normals[:, 2] < -1e-3
        if not front.any():
            return
        faces, normals = faces[front], normals[front]
        left, top = np.clip(faces.min(axis=(0, 1))[:2], 0, self._size).astype(int)
        right, bottom = np.clip(faces.max(axis=(0, 1))[:2] + 1, 0, self._size).astype(int)
        # The front faces of a convex solid never overlap, so a flat drawing says which is where.
        which = Image.new("I", (right - left, bottom - top), -1)
        pen = ImageDraw.Draw(which)
        for index, corners in enumerate((faces[:, :, :2] - (left, top)).reshape(-1, 6).tolist()):
            pen.polygon(corners, fill=index)
        rows, columns = np.nonzero(np.asarray(which) >= 0)
        face = np.asarray(which)[rows, columns]
        rows, columns, normal = rows + top, columns + left, normals[face]
        offset = (normals * faces[:, 0]).sum(axis=1)[face]
        away = (offset - normal[:, 0] * columns - normal[:, 1] * rows) / normal[:, 2]
        away = away.clip(faces[:, :, 2].min(axis=1)[face], faces[:, :, 2].max(axis=1)[face])
        nearer = away < depth[rows, columns]
        at = rows[nearer], columns[nearer]
        depth[at] = away[nearer]
        layer[at] = np.outer(_lit(normal[nearer]), colour)

    def points(self, points: Array, edge: float, colours: Array) -> None:
        """Draw a square of `edge` metres at each point, with (n, 3) colours, lit as a surface."""
        before = self.depth.copy()
        placed = self.project(points)
        order = np.argsort(-placed[:, 2])
        placed, colours = placed[order], colours[order]
        width = max(1, int(np.ceil(1.3 * edge * self.scale)))
        for step in np.ndindex(width, width):
            pixels = (placed[:, :2] + step - width / 2).astype(int)
            inside = np.flatnonzero(((pixels >= 0) & (pixels < self._size)).all(axis=1))
            columns, rows = pixels[inside].T
            nearer = placed[inside, 2] < self.depth[rows, columns]
            at = rows[nearer], columns[nearer]
            self.depth[at], self._colour[at] = placed[inside[nearer], 2], colours[inside[nearer]]

        drawn = self.depth < before
        # Points have no normals, so take them from the smoothed depth.
        weight = np.maximum(gaussian_filter(drawn * 1.0, width), 1e-6)
        rise, run = np.gradient(gaussian_filter(np.where(drawn, self.depth, 0), width) / weight)
        normals = np.column_stack([run[drawn], rise[drawn], -np.ones(drawn.sum())])
        self._colour[drawn] *= _lit(normals / np.linalg.norm(normals, axis=1)[:, None])[:, None]

    def image(self) -> Image.Image:
        """What lies just behind an edge is darkened, which parts near things from far ones."""
        drawn = np.isfinite(self.depth)
        depth = np.where(drawn, self.depth, self.depth[drawn].max(initial=0.0) + self.scale)
        padded, behind = np.pad(depth, 3, mode="edge"), np.zeros_like(depth)
        for row, column in ((0, 3), (6, 3), (3, 0), (3, 6)):
            beside = padded[row : row + depth.shape[0], column : column + depth.shape[1]]
            behind += ((depth - beside) / self.scale - 0.012).clip(0, 0.03)
        shaded = self._colour * np.exp(-9 * behind)[..., None]
        return Image.fromarray(shaded.clip(0, 255).astype(np.uint8))
