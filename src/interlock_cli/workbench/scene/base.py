"""A mobile base at one moment: the map, the scan, its footprint and each owner's path."""

from bisect import bisect_right
from collections.abc import Set

import numpy as np

from interlock.arrays import Array
from interlock.convex import CUBE
from interlock.kernel.lookout import REACTION, stopping_paths
from interlock.kernel.verdict import Clearance
from interlock.planar import place
from interlock.records import HalStatus, Odometry
from interlock_cli.workbench import palette
from interlock_cli.workbench.run.history import History
from interlock_cli.workbench.run.worlds import base_clearance
from interlock_cli.workbench.scene.arm import measure
from interlock_cli.workbench.scene.layers import Layer
from interlock_cli.workbench.scene.shapes import hulls
from interlock_cli.workbench.scene.stage import Mesh, Stage

CELL, WALL, BODY = 0.05, 0.1, 0.14
"""Metres: the map's cells, and the heights at which walls and the base are drawn."""
STATION = 0.5
"""Metres. The map takes the newest scan from each square of this size that the base has been in."""
MOST_STATIONS, MOST_OWNERS, MOST_POINTS = 200, 50, 2000
_WALL = hulls([CUBE * (CELL / 2, CELL / 2, WALL / 2)])


class BaseView:
    """All of it is in the odometry frame."""

    def __init__(self, history: History) -> None:
        assert history.robot.base
        self._history, self._base = history, history.robot.base
        self._outline = np.vstack((self._base.footprint, self._base.footprint[:1]))
        self._body = hulls([np.vstack([_at(self._outline, height) for height in (0.01, BODY)])])
        self._map: tuple[int, Mesh] | None = None

    def origin(self, odometry: Odometry) -> Array:
        """The pose of what rides on the base."""
        x, y, yaw = odometry.pose
        cos, sin = np.cos(yaw), np.sin(yaw)
        return np.array([(cos, -sin, 0, x), (sin, cos, 0, y), (0, 0, 1, BODY), (0, 0, 0, 1)])

    def draw(
        self, stage: Stage, status: HalStatus, time: float, layers: Set[Layer], held: bool
    ) -> Clearance | None:
        history, odometry = self._history, status.odometry
        assert odometry
        pose = self.origin(odometry)
        pose[2, 3] = 0.0
        stage.mesh("/base", self._body, palette.PART if held else palette.ROBOT, pose=pose)
        nose = _at(np.array([(0.2, 0.4), (0.7, 0), (0.2, -0.4)]) * self._base.reach, BODY + 0.005)
        stage.path("/heading", nose, palette.GRID, 3.0, pose)
        if Layer.OCCUPIED in layers:
            stage.mesh("/map", self._walls(time), palette.OCCUPIED)
        if scan := history.scan(time):
            stage.dots("/scan", _at(scan.hits, WALL + 0.02), palette.SCAN, 0.025)
            if Layer.UNSEEN in layers:
                stage.dots("/blind", _at(scan.unseen, WALL + 0.02), palette.UNSEEN, 0.025)
        if Layer.PATHS in layers:
            self._draw_owners(stage, time)
            if status.twist:
                seconds = REACTION + history.scene.lease + self._base.command_timeout
                poses = stopping_paths(self._base, status.twist, status.twist, seconds)
                rings = np.array([_at(place(one, self._outline), 0.005) for one in poses[::4]])
                pairs = np.stack((rings[:, :-1], rings[:, 1:]), axis=2).reshape(-1, 2, 3)
                stage.lines("/stopping", pairs, palette.ACCEPTED, 1.0, pose)
        found = base_clearance(history, status, time)
        if found and found.point is not None and (held or Layer.NEAREST in layers):
            ends = _at(np.array([found.point, found.other_point]), BODY)
            measure(stage, "/gap", ends, f"{1000 * (found.distance + self._base.margin):.0f} mm")
        return found

    def track(self, first: int, last: int) -> Array:
        """Where the base was, at each of those statuses."""
        return np.reshape(self._history.track[2 * first : 2 * last], (-1, 2))

    def _draw_owners(self, stage: Stage, time: float) -> None:
        history = self._history
        turns = history.turns[: bisect_right(history.turns, time, key=lambda turn: turn.stamp)]
        owned = [turn for turn in turns if turn.owner]
        # An owner's path includes its braking, after its authority has ended.
        counts = [history.statuses.count(at) for at in (*(turn.stamp for turn in owned), time)]
        for number in range(len(owned))[-MOST_OWNERS:]:
            points = self.track(max(counts[number] - 1, 0), counts[number + 1])
            points = _at(points[:: -(len(points) // MOST_POINTS + 1)], 0.01)
            stage.path(f"/owner{number}", points, palette.nth(number), 4.0)
            if len(points) and number >= len(owned) - 6 and np.ptp(points, axis=0).max() > CELL:
                text = f"generation {owned[number].generation}"
                stage.label(f"/owner-label{number}", text, points[len(points) // 2])

    def _walls(self, time: float) -> Mesh:
        history = self._history
        # Twice a second is often enough.
        count = history.statuses.count(time) // 15 * 15 + 1
        if not self._map or self._map[0] != count:
            squares = np.nan_to_num(self.track(0, count)[::-5] // STATION) @ (1, 1j)
            newest = count - 1 - 5 * np.sort(np.unique(squares, return_index=True)[1])
            scans = (history.scan(history.statuses.times[at]) for at in newest[:MOST_STATIONS])
            hits = np.vstack([np.empty((0, 2)), *(one.hits.reshape(-1, 2) for one in scans if one)])
            cells = _at((np.unique(hits // CELL, axis=0) + 0.5) * CELL, WALL / 2)
            corners = (cells[:, None] + _WALL[0]).reshape(-1, 3).astype(np.float32)
            self._map = count, (corners, np.arange(len(corners), dtype=np.uint32).reshape(-1, 3))
        return self._map[1]


def _at(points: Array, height: float) -> Array:
    points = points.reshape(-1, 2)
    return np.column_stack((points, np.full(len(points), height)))
