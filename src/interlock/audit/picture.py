"""The annotated picture: before and after side by side, with one row for each camera."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from interlock.audit.findings import Report
from interlock.audit.frames import Frame, Snapshot
from interlock.audit.grid import Grid, typical
from interlock.errors import InputError
from interlock.result import Result
from interlock.world.camera import depth_unit

_WIDTH, _LINE, _GAP = 720, 22, 8
_PAPER, _INK, _ALLOWED = "#16181d", "#e8e8e8", "#4db8ff"
_COLOURS = {Result.PASS: "#3ddc84", Result.UNKNOWN: "#ffb020", Result.FAIL: "#ff4040"}


def draw(before: Snapshot, after: Snapshot, report: Report, out: Path) -> None:
    """Allowed regions are blue, verified changes red, and doubts amber."""
    earlier, later = before.cameras(), after.cameras()
    rows = [
        [
            _panel(frames[0], frames[0], report, "before"),
            _panel(later[name][-1], frames[0], report, "after"),
        ]
        for name, frames in earlier.items()
        if name in later
    ]
    heights = [max(panel.height for panel in row) + _GAP for row in rows]
    top = 4 * _LINE + 2 * _GAP
    page = Pillow.new("RGB", (2 * _WIDTH + 3 * _GAP, top + sum(heights)), _PAPER)
    pen, font, results = ImageDraw.Draw(page), ImageFont.load_default(16), report.to_json()
    summaries = {"result": f"thresholds {report.thresholds.name}", **report.summaries()}
    for index, (name, summary) in enumerate(summaries.items()):
        y = _GAP + index * _LINE
        pen.text((_GAP, y), name, _INK, font)
        pen.text((80, y), results[name], _COLOURS[results[name]], font)
        pen.text((170, y), " ".join(summary.replace("×", "x").split()), _INK, font)
    for row, height in zip(rows, heights, strict=True):
        for index, panel in enumerate(row):
            page.paste(panel, (_GAP + index * (_WIDTH + _GAP), top))
        top += height
    try:
        page.save(out, compress_level=1)
    except (OSError, ValueError) as error:
        raise InputError(f"{out}: {getattr(error, 'strerror', None) or error}") from None


def _panel(frame: Frame, first: Frame, report: Report, when: str) -> Pillow.Image:
    width, height = frame.size
    size = np.array([width, height]) * min(_WIDTH / width, 1.5 * _WIDTH / height)
    panel = _shown(frame, first).resize((round(size[0]), max(1, round(size[1]))), reducing_gap=2)
    pen, font = ImageDraw.Draw(panel), ImageFont.load_default(13)
    scale, grid = np.tile(size / first.size, 2), Grid(first, report.allowed)

    def label(x: float, y: float, text: str, colour: str) -> None:
        at = max(0, min(x, panel.width - pen.textlength(text, font) - 2)), max(0, y - 16)
        pen.text(at, text, colour, font, stroke_width=2, stroke_fill=_PAPER)

    named = [(part.replace("regions", "allowed"), one) for part, one in report.allowed.parts()]
    named += [("protected", one) for one in filter(None, [report.allowed.protected])]
    for text, region in named:
        colour = _INK if text == "protected" else _ALLOWED
        mask = (grid.rectangles([region]) | grid.silhouettes([region])).view(np.uint8)
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            hull = cv2.approxPolyDP(outline, 1.5, closed=True)[:, 0] * grid.step * scale[:2]
            pen.line([*map(tuple, hull), tuple(hull[0])], colour, width=2)
            x, y = hull[hull[:, 1].argmin()]
            label(x, y, text, colour)
    for index, finding in reversed(list(enumerate(report.findings))):
        if finding.camera == frame.name and finding.region:
            box, colour = np.array(finding.region) * scale, _COLOURS[finding.reason.result]
            pen.rectangle((box + (-2, -2, 1, 1)).clip(0).tolist(), outline=colour, width=2)
            if index < 8:
                label(box[0], box[1], finding.reason.replace("_", " "), colour)
    label(
        4,
        panel.height - 4,
        when if frame.name == "camera" else f"{when}: {ascii(frame.name)[1:-1]}",
        _INK,
    )
    return panel


def _shown(frame: Frame, first: Frame) -> Pillow.Image:
    if frame.colour is not None:
        return Pillow.fromarray(frame.colour).convert("RGB")
    assert frame.depth is not None
    metres = np.nan_to_num(frame.depth * depth_unit(frame.depth), neginf=0)
    grey = (255 * (1.25 - 0.7 * metres / (typical(first.depth) or 1.0))).clip(40, 255)
    return Pillow.fromarray((grey * (metres > 0)).astype(np.uint8)).convert("RGB")
