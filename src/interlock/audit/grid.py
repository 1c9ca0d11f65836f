"""The pixels on which one camera's frames are compared, and where they lie in the world."""

import math
from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np

from interlock.arrays import Array
from interlock.audit.frames import Frame, Image, Mask
from interlock.audit.masks import Patch
from interlock.config.allowed import Allowed, Region
from interlock.robot.transforms import apply
from interlock.world.camera import depth_unit

_SIDE, _COARSEST, _FINEST = 400, 4, 1.4
"""The longer side that is aimed at, the most pixels to a cell, and the least cells of tolerance."""
NEAREST, FARTHEST = 0.02, 3.0
"""Metres between which a ray with no reading is followed."""


class Grid:
    """A cell is `step` pixels square: as coarse as the tolerance allows, which averages noise."""

    def __init__(self, frame: Frame, allowed: Allowed) -> None:
        self.name, self.size, self.pose = frame.name, frame.size, frame.pose
        self.distance = typical(frame.depth)
        """Metres to the scene; 0 without depth."""
        lens, longer = frame.camera, max(frame.size)
        pixels = allowed.pixel_tolerance(frame.size)
        if lens and self.distance:
            pixels = allowed.tolerance_mm / 1000 * lens.fx / self.distance
        self.step = step = max(1, min(int(pixels / _FINEST), round(longer / _SIDE), _COARSEST))
        self.tolerance = pixels / step
        """In cells."""
        self.shape = frame.size[1] // step, frame.size[0] // step
        self._placed: tuple[Image | None, Image] = None, np.zeros(0)
        if lens:
            self.focal = np.array([lens.fx, lens.fy]) / step
            self.centre = (np.array([lens.cx, lens.cy]) - step // 2) / step
            self._inverse: Image = np.linalg.inv(frame.pose)

    def cells(self, metres: float) -> float:
        """How many cells a length spans, at the scene's distance."""
        return float(metres * self.focal[0] / (self.distance or 1.0))

    def colour(self, image: Image) -> Image:
        """A picture of another size is taken to show the same view."""
        height, width = self.shape
        if image.shape[1::-1] == self.size:
            image = image[: height * self.step, : width * self.step]
        else:
            down, across = np.divide(image.shape[:2], self.size[::-1]) * self.step
            image = image[: round(height * down), : round(width * across)]
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)

    def depth(self, image: Image) -> Image:
        """Metres, and 0 for no reading. Medians keep edges sharp, and close lone holes."""
        scale = np.float32(depth_unit(image))
        if image.dtype != np.uint16:
            image = np.where(image > 0, image, np.float32(0))
        middle, (height, width) = self.step // 2, self.shape
        cells = cv2.medianBlur(image, 3)[middle :: self.step, middle :: self.step]
        metres: Image = cv2.medianBlur(np.ascontiguousarray(cells[:height, :width]), 3) * scale
        metres[metres > 20] = 0
        return metres

    def blank(self) -> Mask:
        return np.zeros(self.shape, bool)

    def whole(self) -> tuple[int, int, int, int]:
        return 0, 0, *self.size

    def box(self, patch: Patch) -> tuple[int, int, int, int]:
        """In the first picture's own pixels."""
        rows, columns = patch.cells()
        corners = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        x0, y0, x1, y1 = (self.step * int(value) for value in corners)
        return x0, y0, x1, y1

    def rectangles(self, regions: Iterable[Region]) -> Mask:
        mask = self.blank()
        for region in regions:
            if region.pixels:
                x0, y0, x1, y1 = (max(0.0, value / self.step) for value in region.pixels)
                mask[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)] = True
        return mask

    def boxes(self, regions: Iterable[Region], points: Image) -> Mask:
        """Which of `points` lie in any of the boxes."""
        mask = self.blank()
        for region in regions:
            if region.lower and region.upper:
                mask |= cv2.inRange(points, np.array(region.lower), np.array(region.upper)) > 0
        return mask

    def silhouettes(self, regions: Iterable[Region]) -> Mask:
        """The cells whose rays cross any of the boxes."""
        mask = np.zeros(self.shape, np.uint8)
        for region in regions:
            if region.lower and region.upper:
                corners = np.where(list(np.ndindex(2, 2, 2)), region.upper, region.lower)
                self.fill(mask, corners, 1)
        return mask.view(bool)

    def fill(self, image: Image, vertices: Array, value: float) -> None:
        """Paint the outline of a convex solid."""
        seen = apply(self._inverse, vertices)
        near = seen[:, 2] < NEAREST
        if near.all():
            return
        if near.any():
            # It is cut off just in front of the lens.
            behind, ahead = seen[near][:, None], seen[~near]
            share = (NEAREST - behind[..., 2:]) / (ahead[:, 2:] - behind[..., 2:])
            seen = np.vstack((ahead, (behind + share * (ahead - behind)).reshape(-1, 3)))
        flat = (self.focal * seen[:, :2] / seen[:, 2:] + self.centre).clip(-3e4, 3e4)
        cv2.fillConvexPoly(image, cv2.convexHull(flat.round().astype(np.int32)), (value,))

    def rays(self, rows: Image, columns: Image) -> Image:
        """(n, 3) in the world, scaled so that depth is the distance along them."""
        across, down = self._slopes
        local = np.stack((across[0, columns], down[rows, 0], np.ones(len(rows), np.float32)), -1)
        return local @ self.pose[:3, :3].T.astype(np.float32)

    def points(self, depth: Image) -> Image:
        """Each cell's place in the world; the camera's own where there is no reading."""
        if depth is not self._placed[0]:
            across, down = self._slopes
            seen = cv2.merge([across * depth, down * depth, depth])
            self._placed = depth, cv2.transform(seen, self.pose[:3])
        return self._placed[1]

    def look(self, depth: Image, points: Image) -> tuple[Image, Image]:
        """What `depth` reads towards each point (0 outside the picture), and the point's depth."""
        seen = cv2.transform(points.reshape(1, -1, 3).astype(np.float32), self._inverse[:3])
        x, y, z = (one.reshape(points.shape[:-1]) for one in cv2.split(seen))
        ahead = np.maximum(z, NEAREST)
        (fx, fy), (cx, cy) = self.focal.tolist(), self.centre.tolist()
        columns, rows = np.rint(fx * x / ahead + cx), np.rint(fy * y / ahead + cy)
        height, width = self.shape
        inside = (z > NEAREST) & (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return depth.take(((rows * width + columns) * inside).astype(np.intp)) * inside, z

    @cached_property
    def _slopes(self) -> tuple[Image, Image]:
        across = (np.arange(self.shape[1]) - self.centre[0]) / self.focal[0]
        down = (np.arange(self.shape[0]) - self.centre[1]) / self.focal[1]
        return across.astype(np.float32)[None], down.astype(np.float32)[:, None]


def typical(depth: Image | None) -> float:
    """The median reading in metres, or 0."""
    if depth is None:
        return 0.0
    sample = depth[::8, ::8] * depth_unit(depth)
    readings = sample[(sample > 0) & (sample < 20)]
    return float(np.median(readings)) if readings.size else 0.0
