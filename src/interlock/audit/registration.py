"""Whether the camera stayed where it was, and what little it moved by."""

from dataclasses import dataclass

import cv2
import numpy as np

from interlock.audit.frames import Image, Mask
from interlock.audit.grid import Grid
from interlock.audit.masks import grown, spread

_TILES = 14
"""Along the longer side. Each gives one corner, so that a busy object gets no more say."""
_AGREE = 0.5
"""Cells within which a track returns to its start, or fits the camera's motion."""
_LEAST_TRACKS, _LEAST_SPREAD = 8, 0.12
"""What it takes to show the camera's motion: tracks, and the share of the picture they span."""


@dataclass(frozen=True, eq=False)
class Registration:
    shift: float | None
    """The most cells by which the camera moved the picture; None if nothing shows."""
    homography: Image | None = None
    """None if the shift is too small to correct."""


def register(before: Image, after: Image, unsure: Mask) -> Registration:
    """Track corners there and back, outside `unsure`, and find the motion that most share."""
    one, other = _evened(before), _evened(after)
    start = _corners(before, grown(unsure, 4))
    if len(start) < 3:
        return Registration(None)
    end, returned = track(one, other, start, window=13, levels=3)
    kept = returned < _AGREE
    tried, start, end = len(start), start[kept], end[kept]
    still = np.linalg.norm(end - start, axis=1) < _AGREE
    if len(start) >= max(_LEAST_TRACKS, tried / 4):
        motion, inliers = cv2.findHomography(start, end, cv2.RANSAC, _AGREE, maxIters=300)
        if motion is not None and (fits := inliers.ravel() > 0).sum() >= _LEAST_TRACKS:
            spanned = cv2.contourArea(cv2.convexHull(start[fits])) / one.size
            moved = cv2.perspectiveTransform(start[None, fits], motion)[0] - start[fits]
            shift = float(np.percentile(np.linalg.norm(moved, axis=1), 90))
            if spanned > _LEAST_SPREAD and still.sum() < len(start) / 2:
                return Registration(shift, _rigid(start[fits], end[fits]))
            if spanned > _LEAST_SPREAD and np.linalg.norm(np.median(end - start, axis=0)) > 0.1:
                return Registration(min(shift, _AGREE), _rigid(start[still], end[still]))
    return Registration(0.0 if still.sum() >= max(3, tried / 4) else None)


def track(one: Image, other: Image, start: Image, window: int, levels: int) -> tuple[Image, Image]:
    """Lucas-Kanade flow forward, and how far the flow back ends from each start."""

    def flow(first: Image, second: Image, points: Image) -> tuple[Image, Image]:
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            first,
            second,
            points,
            points.copy(),
            winSize=(window, window),
            maxLevel=levels,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.02),
        )
        return ends, found.ravel() > 0

    end, forward = flow(one, other, start)
    back, backward = flow(other, one, end)
    return end, np.where(forward & backward, np.linalg.norm(back - start, axis=1), np.inf)


def register_depth(before: Image, after: Image, grid: Grid) -> float:
    """The cells by which the camera moved: a rigid motion, fitted to the change in depth."""
    every = np.s_[:: 1 + grid.shape[0] // 60, :: 1 + grid.shape[1] // 80]
    rows, columns = np.mgrid[: grid.shape[0] : every[0].step, : grid.shape[1] : every[1].step]
    rays = grid.rays(rows.ravel(), columns.ravel()).reshape(*rows.shape, 3)
    one, other = rays * before[every][..., None], rays * after[every][..., None]
    read = (before[every] > 0) & (after[every] > 0) & (before[every] < 2 * grid.distance)
    sound = ~grown(~read, 1)[1:-1, 1:-1]
    if sound.sum() < 50:
        return 0.0
    normals = np.cross(one[1:-1, 2:] - one[1:-1, :-2], one[2:, 1:-1] - one[:-2, 1:-1])[sound]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    points, steps = one[1:-1, 1:-1][sound], (other - one)[1:-1, 1:-1][sound]
    points = points - points.mean(axis=0)
    terms, gaps = np.hstack((np.cross(points, normals), normals)), (steps * normals).sum(axis=1)
    twist = np.zeros(6)
    for _ in range(4):
        misfit = gaps - terms @ twist
        fits = np.abs(misfit) <= 3 * spread(misfit)
        twist = np.linalg.lstsq(terms[fits].T @ terms[fits], gaps[fits] @ terms[fits], rcond=4e-4)[
            0
        ]
    return grid.cells(float(np.percentile(np.abs(terms @ twist), 95)))


def _rigid(start: Image, end: Image) -> Image | None:
    """A small motion is fitted with few parameters, which hold far from the tracks too."""
    motion, _ = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=_AGREE)
    return None if motion is None else np.vstack((motion, (0, 0, 1)))


def _evened(colour: Image) -> Image:
    """Brightness against its surroundings, which a change of lighting leaves alone."""
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    around = cv2.blur(grey, (41, 41))
    return cv2.divide(grey, cv2.add(around, np.full_like(around, 4)), scale=110)


def _corners(colour: Image, unsure: Mask) -> Image:
    grey = cv2.GaussianBlur(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), (3, 3), 0)
    strength = cv2.cornerMinEigenVal(grey, 5)
    # Noise makes corners too, as strong as those of the picture's plainest parts.
    least = max(8 * float(np.percentile(strength[::8, ::8], 15)), 2e-5)
    strength[unsure] = 0
    side = max(grey.shape) // _TILES + 1
    found = []
    for top in range(3, grey.shape[0] - 6, side):
        for left in range(3, grey.shape[1] - 6, side):
            tile = strength[:-3, :-3][top : top + side, left : left + side]
            _, best, _, (x, y) = cv2.minMaxLoc(tile)
            found.append((left + x, top + y, best))
    corners = np.array(found, np.float32).reshape(-1, 3)
    # A picture that is textured all over has no plain part.
    return np.ascontiguousarray(corners[corners[:, 2] > min(least, 1e-4), :2])
