"""One camera's account of what changed."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from interlock.audit import arm, photo, relief
from interlock.audit.difference import Difference, differ
from interlock.audit.findings import Finding, Reason
from interlock.audit.frames import Frame, Image, Mask, Snapshot
from interlock.audit.grid import Grid
from interlock.audit.masks import grown, thick
from interlock.audit.moments import BLEED, Layer, alike, compose
from interlock.audit.registration import register, register_depth
from interlock.audit.thresholds import Thresholds
from interlock.config.allowed import Allowed, Region

_MOST_SHIFT = 3.0
"""Cells of camera shake that are corrected. More loses a border, and adds parallax."""


class View:
    """`findings` holds what this camera decides alone. Other cameras may yet fill its `gaps`."""

    def __init__(
        self, name: str, before: Snapshot, after: Snapshot, allowed: Allowed, thresholds: Thresholds
    ) -> None:
        earlier, later = before.cameras()[name], after.cameras()[name][::-1]
        self._sides = (before, earlier[0]), (after, later[0])
        self._allowed, self._thresholds = allowed, thresholds
        self._regions = [region for _, region in allowed.parts()]
        self.grid = grid = Grid(earlier[0], allowed)
        self.findings: list[Finding] = []
        self.gaps: dict[Reason, Mask] = {}
        self.compared = grid.blank()
        """The protected cells for which there is evidence."""
        self.hidden = grid.blank()
        self.difference: Difference | None = None
        self.relief: relief.Relief | None = None
        self.steady: Image | None = None
        """Depth where it is the same in both pictures, and 0 elsewhere."""
        if problem := _mismatch(earlier[0], later[0]):
            self._doubt(Reason.CAMERA_MOVED, problem)
        else:
            self._compare(*alike(compose(before, earlier, grid), compose(after, later, grid)))

    def inside(self, regions: Iterable[Region], depth: Image | None) -> Mask:
        """The cells that show something in these regions. With no reading, those that may."""
        regions = list(regions)
        mask = self.grid.rectangles(regions)
        if any(region.lower for region in regions) and self._sides[0][1].camera:
            crossed = self.grid.silhouettes(regions)
            if depth is None:
                return mask | crossed
            mask |= grown(crossed, 1) & (
                (depth == 0) | self.grid.boxes(regions, self.grid.points(depth))
            )
        return mask

    def _protected(self, depth: Image | None) -> Mask:
        area = self._allowed.protected
        return self.inside([area], depth) if area else ~self.grid.blank()

    def _doubt(self, reason: Reason, message: str) -> None:
        self.findings.append(Finding(reason, message, self.grid.name, self.grid.whole()))

    def _compare(self, before: Layer, after: Layer) -> None:
        grid, shift = self.grid, None
        occluded = self.inside(self._allowed.occluders, None)
        if before.colour is not None and after.colour is not None:
            unsure = occluded | before.hidden | after.hidden | self.inside(self._regions, None)
            found = register(before.colour, after.colour, unsure)
            shift = found.shift
            if (
                shift
                and shift <= min(1.5 * grid.tolerance, _MOST_SHIFT)
                and found.homography is not None
            ):
                after = after.warped(found.homography)
            elif shift and found.homography is not None:
                self._doubt(Reason.CAMERA_MOVED, f"the camera moved {shift * grid.step:.0f} px")
                return
        self.hidden = occluded | before.hidden | after.hidden
        if before.depth is not None and after.depth is not None and grid.distance:
            if not self._compare_depth(before.depth * ~occluded, after.depth * ~occluded, shift):
                return
        elif before.colour is None:
            self._doubt(Reason.UNSEEN, "the two frames have neither colour nor depth in common")
            return
        else:
            self._excused = self.inside(self._regions, None)
            self._judged = self._protected(None) & ~self._excused
            self.gaps[Reason.OCCLUDED] = self._judged & self.hidden
        if before.colour is not None and after.colour is not None:
            self._compare_colour(before.colour, after.colour, shift)

    def _compare_depth(self, before: Image, after: Image, shift: float | None) -> bool:
        grid, tolerance = self.grid, self._allowed.tolerance_mm / 1000
        found = relief.measure(before, after, tolerance, self._thresholds)
        nearer, farther = found.nearer, found.farther
        nearer = np.where(nearer > 0, nearer, farther)
        self._excused = self.inside(self._regions, nearer)
        self._judged = self._protected(nearer) & ~self._excused
        tilted = register_depth(before, after, grid) > min(grid.tolerance, grid.cells(0.005)) / 2
        if tilted or (shift is None and relief.edges_shifted(found, self._excused)):
            self._doubt(Reason.CAMERA_MOVED, "the camera moved: depth differs all over")
            return False
        suspect = found.differs & self._judged
        # Cables hang from an arm, and no model has them.
        for (snapshot, frame), depth in zip(self._sides, (before, after), strict=True):
            rows, columns = np.nonzero(suspect & (depth == nearer))
            points = grid.pose[:3, 3] + grid.rays(rows, columns) * depth[rows, columns, None]
            close = arm.near(snapshot, [] if frame.q is None else [frame.q], points)
            self.hidden[rows[close], columns[close]] = True
        self.findings += relief.settle(found, suspect & ~self.hidden, tolerance, grid)

        # What lies behind a change, or has a reading only once, was not compared.
        behind = self._protected(farther) & ~self.inside(self._regions, farther)
        screened = behind & (self.hidden | found.differs & ~self._judged)
        uncovered = screened & (after > before)
        self.gaps[Reason.OCCLUDED], self.gaps[Reason.UNCOVERED] = screened & ~uncovered, uncovered
        # Things stand on something. So a narrow hole far from every protected surface, such as
        # a stereo camera leaves beside a table's edge, is not one of them.
        hole, radius = (farther == 0) & ~self.hidden, round(grid.cells(0.02))
        matters = thick(hole, radius) | grown(behind & (farther > 0), radius)
        self.gaps[Reason.UNSEEN] = behind & ~found.read & ~self.hidden & matters
        self.compared = self._judged & found.read & ~self.hidden
        self.relief, self.steady = found, before * (found.read & ~found.differs)
        return True

    def _compare_colour(self, before: Image, after: Image, shift: float | None) -> None:
        usual, level = ~(self._excused | self.hidden), None
        if found := self.relief:
            # Colour bleeds over an outline, which depth has dealt with.
            solid = found.differs & (cv2.absdiff(found.before, found.after) > relief.RISE)
            usual &= ~grown(self.hidden | solid, BLEED)
            level, shift = grown(found.read, 2), shift or 0.0
        judged = self._judged & usual
        self.difference = difference = differ(before, after, judged, usual, self._thresholds)
        joints = [frame.q for _, frame in self._sides if frame.q is not None]
        arm_moved = bool(joints) and not np.allclose(joints[0], joints[-1], atol=0.01)
        shake = math.inf if shift is None else shift
        context = photo.Context(self.grid, self._excused, self.hidden, level, arm_moved, shake)
        self.findings += photo.settle(difference, context)
        seen = judged & ~difference.blind
        self.compared |= seen
        self.gaps[Reason.UNSEEN] = self.gaps.get(Reason.UNSEEN, judged) & ~seen
        if shift is None and (self.findings or _featureless(difference)):
            message = "too little matches to show that the camera stood still"
            self.findings.insert(
                0, Finding(Reason.UNREGISTERED, message, self.grid.name, self.grid.whole())
            )


def _mismatch(before: Frame, after: Frame) -> str:
    (width, height), (new_width, new_height) = before.size, after.size
    scaled = before.camera is None and abs(width * new_height / (height * new_width) - 1) < 0.01
    if before.size != after.size and not scaled:
        return f"the pictures differ in shape: {width}×{height}, then {new_width}×{new_height}"
    lenses = [(c.fx, c.fy, c.cx, c.cy) for c in (before.camera, after.camera) if c]
    if not np.allclose(before.pose, after.pose, atol=5e-4) or not np.allclose(
        lenses[:1], lenses[-1:]
    ):
        return "the camera's pose or lens differs between the two frames"
    return ""


def _featureless(difference: Difference) -> bool:
    """A covered lens gives two equal pictures too."""
    planes = cv2.split(difference.before)
    detail = max(float(cv2.absdiff(one, cv2.blur(one, (11, 11))).max()) for one in planes)
    return detail < 0.03 + 8 * float(np.median(difference.noise[::8, ::8]))
