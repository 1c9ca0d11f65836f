"""Known surfaces that a camera's readings can be compared with."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial import ConvexHull

from interlock.arrays import Array
from interlock.commission.view import RANGE, Picture
from interlock.robot.model import Robot
from interlock.robot.transforms import apply

BLOCK = 4
"""Pixels along the side of the blocks that another camera's image is averaged in."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Readings, each with the plane that it should lie on. All in the camera's frame."""

    points: Array
    normals: Array
    gaps: Array
    """Metres from each plane, along its normal."""


class Surface(Protocol):
    def match(self, points: Array, pose: Array, q: Array) -> Matches:
        """Pair the (n, 3) readings of a camera at `pose` with this surface."""


class RobotSurface:
    """The robot's hulls. Pairing follows each pixel's ray, so noise does not choose the plane."""

    def __init__(self, robot: Robot, base: Array) -> None:
        self._robot, self._base = robot, base
        order = [link.name for link in robot.links]
        self._parts = []
        for part in robot.parts:
            planes = np.unique(ConvexHull(part.vertices).equations.round(7), axis=0)
            centre = (part.vertices.min(axis=0) + part.vertices.max(axis=0)) / 2
            radius = float(np.linalg.norm(part.vertices - centre, axis=1).max())
            self._parts.append((order.index(part.link), planes.astype(np.float32), centre, radius))

    def match(self, points: Array, pose: Array, q: Array) -> Matches:
        ranges = np.linalg.norm(points, axis=1)
        rays = points / ranges[:, None]
        nearest, normals = np.full(len(rays), np.inf), np.zeros_like(rays)
        links = np.linalg.inv(pose) @ self._base @ self._robot.poses(q)
        for link, planes, centre, radius in self._parts:
            turn, place = links[link, :3, :3], links[link, :3, 3]
            middle = turn @ centre + place
            along = rays @ middle
            near = np.flatnonzero((middle @ middle - along**2 < radius**2) & (along > -radius))
            facing = (planes[:, :3] @ turn.T).astype(np.float32)
            heights = (planes[:, 3] - facing @ place).astype(np.float32)
            front = heights > 0
            if not (near.size and front.any()):
                continue
            # In inverse range, a ray enters at the least of the front planes' values.
            own = rays[near].astype(np.float32)
            entering = own @ (facing[front] / -heights[front, None]).T
            leaving = own @ (facing[~front] / np.maximum(-heights[~front, None], 1e-9)).T
            face, inverse = entering.argmin(axis=1), entering.min(axis=1)
            hit = (inverse > leaving.max(axis=1, initial=0.0)) & (inverse * nearest[near] > 1)
            nearest[near[hit]], normals[near[hit]] = 1 / inverse[hit], facing[front][face[hit]]
        slant = np.einsum("ij,ij->i", normals, rays)
        kept = slant < -0.3
        return Matches(points[kept], normals[kept], (ranges - nearest)[kept] * slant[kept])


class SeenSurface:
    """The flat places in another camera's view of the cell."""

    def __init__(self, view: Picture, pose: Array) -> None:
        self._pose, self._lens = pose, view.lens
        rows, columns = (side // BLOCK for side in view.depth.shape)
        image = view.mean()
        blocks = 1 / image[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
        # A plane is linear in inverse depth. A block with more than specks missing is left out.
        counts = np.isfinite(blocks).sum(axis=(1, 3))
        means = np.nansum(blocks, axis=(1, 3)) / np.where(counts >= BLOCK**2 - 3, counts, np.nan)
        inverse = np.pad(means, 2, constant_values=np.nan)
        here = inverse[2:-2, 2:-2]
        left, right = inverse[2:-2, :-4], inverse[2:-2, 4:]
        up, down = inverse[:-4, 2:-2], inverse[4:, 2:-2]
        bent = np.maximum(abs(left + right - 2 * here), abs(up + down - 2 * here))
        a, b = (right - left) * view.lens.fx, (down - up) * view.lens.fy
        a, b = a / (4 * BLOCK), b / (4 * BLOCK)
        v, u = np.indices(here.shape) * BLOCK + (BLOCK - 1) / 2
        x, y = (u - view.lens.cx) / view.lens.fx, (v - view.lens.cy) / view.lens.fy
        self._planes = np.stack((a, b, (left + right + up + down + here) / 5 - a * x - b * y), -1)
        self._planes[~((bent < 0.003 * np.maximum(here**2, 1)) & (here > 1 / RANGE))] = np.nan

    def match(self, points: Array, pose: Array, q: Array) -> Matches:
        across, lens = np.linalg.inv(self._pose) @ pose, self._lens
        there = apply(across, points)
        z = np.maximum(there[:, 2], 1e-6)
        u = np.floor((there[:, 0] / z * lens.fx + lens.cx + 0.5) / BLOCK)
        v = np.floor((there[:, 1] / z * lens.fy + lens.cy + 0.5) / BLOCK)
        rows, columns, _ = self._planes.shape
        inside = np.flatnonzero((u >= 0) & (u < columns) & (v >= 0) & (v < rows))
        planes = self._planes[v[inside].astype(int), u[inside].astype(int)]
        sizes = np.linalg.norm(planes, axis=1)
        gaps = (1 - np.einsum("ij,ij->i", planes, there[inside])) / sizes
        normals = -(planes / sizes[:, None]) @ across[:3, :3]
        own = points[inside]
        kept = np.einsum("ij,ij->i", normals, own) < -0.3 * np.linalg.norm(own, axis=1)
        return Matches(own[kept], normals[kept], gaps[kept])
