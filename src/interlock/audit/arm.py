"""Where the robot is, by its kinematics."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from interlock.arrays import Array
from interlock.audit.frames import Frame, Image, Mask, Snapshot
from interlock.audit.grid import Grid
from interlock.audit.masks import bounds, grown
from interlock.robot.transforms import apply

MARGIN = 0.008
"""Metres by which the mask stands out from the links, besides the camera's declared errors."""
NEAR = 0.03
"""Metres from a link's bounding box within which cables hang, and things may be being pushed."""


def _solids(snapshot: Snapshot, q: Array) -> list[tuple[Array, Array]]:
    """The pose and vertices of each piece that can move. The rest is scenery."""
    if (robot := snapshot.robot) is None:
        return []
    poses, skeleton = snapshot.base @ robot.poses(q), robot.skeleton
    return [
        (poses[skeleton.index(part.link)], part.vertices)
        for part in robot.parts
        if skeleton.body(part.link)
    ]


def covered(snapshot: Snapshot, frame: Frame, grid: Grid, depth: Image | None) -> Mask:
    """The cells that may show the robot. Depth spares what is well in front or behind."""
    if frame.q is None or frame.camera is None:
        return grid.blank()
    pieces = [apply(pose, vertices) for pose, vertices in _solids(snapshot, frame.q)]
    depths = [(piece - grid.pose[:3, 3]) @ grid.pose[:3, 2] for piece in pieces]
    margin = MARGIN + frame.camera.position_error + frame.camera.angle_error * grid.distance
    mask, outline = grid.blank(), np.zeros(grid.shape, np.uint8)
    for piece, along in zip(pieces, depths, strict=True):
        outline[:] = 0
        grid.fill(outline, piece, 1)
        rows, columns = bounds(outline.view(bool))
        if rows.start == rows.stop:
            continue
        radius = math.ceil(margin * grid.focal[0] / max(float(along.mean()), 0.2))
        window = tuple(slice(max(0, s.start - radius), s.stop + radius) for s in (rows, columns))
        own = grown(outline[window].view(bool), radius)
        if depth is not None:
            seen = depth[window]
            own &= (seen == 0) | (seen > along.min() - margin) & (seen < along.max() + margin)
        mask[window] |= own
    return mask


def near(snapshot: Snapshot, rows: Iterable[Array], points: Image) -> Mask:
    """Which of (n, 3) points are close to the robot, at any of these joint positions."""
    close = np.zeros(len(points), bool)
    if not len(points):
        return close
    points = points.reshape(1, -1, 3).astype(np.float32)
    for q in rows:
        for pose, vertices in _solids(snapshot, q):
            local = cv2.transform(points, np.linalg.inv(pose)[:3])
            close |= cv2.inRange(local, vertices.min(0) - NEAR, vertices.max(0) + NEAR)[0] > 0
    return close
