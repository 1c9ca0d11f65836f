"""Fills one camera's gaps from the others. What none of them compared stays unknown."""

import math
from collections.abc import Iterator

import numpy as np

from interlock.audit import relief
from interlock.audit.findings import Finding, Reason
from interlock.audit.frames import Image, Mask
from interlock.audit.grid import FARTHEST, NEAREST
from interlock.audit.masks import patches, thick
from interlock.audit.view import View
from interlock.config.allowed import Region

NARROWEST = 0.015
"""Metres. Depth always has gaps narrower than this, along each outline."""
_SAME_SURFACE = 0.015
"""Metres within which two cameras see one surface."""
_MESSAGES = {
    Reason.OCCLUDED: "a protected region is hidden",
    Reason.UNCOVERED: "a protected region was hidden before, and is newly uncovered",
    Reason.UNSEEN: "a protected region is too dark, bright or noisy, or has no depth",
}


def unfilled(view: View, views: list[View], protected: Region | None) -> Iterator[Finding]:
    grid, gaps = view.grid, view.grid.blank()
    for mask in view.gaps.values():
        gaps |= mask
    depth = view.relief.farther if view.relief else None
    if depth is not None:
        others = [one for one in views if one is not view and one.steady is not None]
        radius = max(1, round((grid.cells(NARROWEST) - 1) / 2))
        gaps = thick(gaps, radius)
        if others and gaps.any():
            gaps = thick(gaps & ~_filled(view, gaps, depth, others, protected), radius)
    for patch in patches(gaps):
        reason = max(view.gaps, key=lambda one: patch.of(view.gaps[one]).sum())
        place = None if depth is None else relief.place(patch, depth, grid)
        yield Finding(reason, _MESSAGES[reason], grid.name, grid.box(patch), place)


def _filled(view: View, gaps: Mask, depth: Image, others: list[View], area: Region | None) -> Mask:
    grid, filled = view.grid, view.grid.blank()
    eye = grid.pose[:3, 3].astype(np.float32)
    rows, columns = np.nonzero(gaps & (depth > 0))
    if len(rows):
        points = eye + grid.rays(rows, columns) * depth[rows, columns, None]
        filled[rows, columns] = _seen(points, others)[0]
    # Where this camera never had a reading, each ray is followed through what the others saw.
    stride = 3
    rows, columns = np.nonzero((gaps & (depth == 0))[1::stride, 1::stride])
    if len(rows):
        rays = grid.rays(stride * rows + 1, stride * columns + 1)
        enters, leaves = _crossing(eye, rays, area)
        count = math.ceil(max(float((leaves - enters).max()), 0) / _SAME_SURFACE) + 2
        along = np.linspace(enters, leaves, count, axis=1, dtype=np.float32)
        surface, free = _seen(eye + rays[:, None] * along[..., None], others)
        coarse = np.zeros([side // stride + 1 for side in grid.shape], bool)
        coarse[rows, columns] = surface.any(axis=1) | free[:, -1] | (leaves <= enters)
        fine = coarse.repeat(stride, axis=0).repeat(stride, axis=1)
        filled |= fine[: grid.shape[0], : grid.shape[1]] & (depth == 0)
    return filled


def _seen(points: Image, others: list[View]) -> tuple[Mask, Mask]:
    """Which points another camera saw on an unchanged surface, and which in free space."""
    surface, free = np.zeros((2, *points.shape[:-1]), bool)
    for other in others:
        assert other.steady is not None
        reading, depth = other.grid.look(other.steady, points)
        surface |= (reading > 0) & (np.abs(reading - depth) < _SAME_SURFACE)
        free |= (reading > 0) & (reading > depth)
    return surface, free


def _crossing(eye: Image, rays: Image, area: Region | None) -> tuple[Image, Image]:
    """The depths at which rays enter the protected box, and leave it."""
    if not (area and area.lower and area.upper):
        return np.full(len(rays), NEAREST), np.full(len(rays), FARTHEST)
    faces = (np.array([area.lower, area.upper]) - eye)[:, None] / np.where(rays == 0, 1e-9, rays)
    enters, leaves = faces.min(axis=0).max(axis=1), faces.max(axis=0).min(axis=1)
    return enters.clip(NEAREST, FARTHEST), leaves.clip(NEAREST, FARTHEST)
