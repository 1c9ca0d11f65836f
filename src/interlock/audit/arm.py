"""Where the robot is, by its kinematics."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from interlock.arrays import Array
from interlock.audit.frames import Frame, Image, Mask, Snapshot
from interlock.audit.grid import Grid
from interlock.audit.masks import square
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
    """The cells that may show the robot. Depth spares what stands in front of it."""
    if frame.q is None or frame.camera is None:
        return grid.blank()
    pieces = [apply(pose, vertices) for pose, vertices in _solids(snapshot, frame.q)]
    fronts = [float(((piece - grid.pose[:3, 3]) @ grid.pose[:3, 2]).min()) for piece in pieces]
    front = np.full(grid.shape, 1e9, np.float32)
    for index in np.argsort(fronts)[::-1]:
        grid.fill(front, pieces[index], fronts[index])
    margin = MARGIN + frame.camera.position_error + frame.camera.angle_error * grid.distance
    front = cv2.erode(front, square(math.ceil(grid.cells(margin))))
    mask: Mask = front < 1e9
    return mask if depth is None else mask & ((depth == 0) | (depth > front - margin))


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
