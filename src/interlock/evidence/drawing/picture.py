"""The picture of a stop: the cell as the robot knew it, and a cut through the place at fault."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from interlock.arrays import Array
from interlock.errors import InputError
from interlock.evidence.drawing import section
from interlock.evidence.drawing.canvas import Canvas, Colour, view_axes
from interlock.evidence.drawing.palette import (
    FIXTURE,
    INK,
    MEASURED,
    PAPER,
    PART,
    PAYLOAD,
    ROBOT,
    WHITE,
)
from interlock.evidence.rebuild import Moment
from interlock.evidence.ruling import Ruling
from interlock.world.world import SIZES

WIDTH, VIEW, GAP = 1200, 480, 24
"""Pixels: the whole width, the height of each view, and the space between things."""
FINE = 2
"""Everything is drawn this much larger, and then reduced."""


def panel(
    moment: Moment, ruling: Ruling | None, title: str, details: dict[str, str]
) -> Image.Image:
    stop = moment.stop
    cut = bool(stop and stop.place.size)
    width = WIDTH - 2 * GAP - cut * (VIEW + GAP)
    keys = {"arm": ROBOT, "measured surface": MEASURED}
    keys |= {"payload": PAYLOAD} if moment.world.payloads else {}
    keys |= {"fixture": FIXTURE} if moment.world.fixtures else {}
    keys |= {"refused pose": PART} if stop and stop.q.size else {}
    views = [(_overview(moment, (width * FINE, VIEW * FINE)), keys)]
    if cut:
        views.append(section.draw(moment, ruling, VIEW * FINE))

    sheet = Image.new("RGB", (WIDTH * FINE, 2000 * FINE), WHITE)
    pen = ImageDraw.Draw(sheet)
    top = _paragraph(pen, title, GAP, GAP - 6, 22) + 10
    left = GAP
    for view, legend in views:
        sheet.paste(view, (left * FINE, top * FINE))
        _legend(pen, legend, left, top + VIEW + 10)
        left += view.width // FINE + GAP
    top += VIEW + 44
    for name, text in details.items():
        pen.text((GAP * FINE, top * FINE), name, (120, 126, 138), _font(16))
        top = _paragraph(pen, text, GAP + 70, top, 16) + 2
    return sheet.crop((0, 0, sheet.width, (top + GAP) * FINE)).reduce(FINE)


def save(panels: list[Image.Image], path: Path) -> None:
    rule = np.full((2, WIDTH, 3), 215, np.uint8)
    rows = [part for one in panels for part in (rule, np.asarray(one))][1:]
    try:
        Image.fromarray(np.vstack(rows)).save(path, "PNG")
    except OSError as error:
        raise InputError(
            f"{path}: cannot write the picture ({error.strerror}); use --out"
        ) from None


def _overview(moment: Moment, size: tuple[int, int]) -> Image.Image:
    stop, world = moment.stop, moment.world
    standing = moment.solids(moment.q)
    refused = moment.solids(stop.q) if stop and stop.q.size else []
    shown = np.vstack([vertices for _, vertices in standing + refused])
    place = stop.place if stop and stop.place.size else standing[-1][1].mean(axis=0)
    shown = np.vstack([shown, place + 0.15 * np.vstack([np.eye(3), -np.eye(3)])])
    surface = world.surface(shown.min(axis=0) - 0.35, shown.max(axis=0) + 0.35)
    carried = {part.name for part in world.payloads}

    def draw(axes: Array, size: tuple[int, int], stride: int) -> Canvas:
        canvas = Canvas(size, axes, shown, PAPER)
        canvas.solids([part.vertices for part in world.fixtures], FIXTURE)
        points = surface[::stride]
        # Surfaces fade with distance from the place, which leads the eye there.
        fade = (np.linalg.norm(points - place, axis=1, keepdims=True) / 1.2).clip(0.15, 0.6)
        canvas.points(points, SIZES[1] * stride**0.5, (1 - fade) * MEASURED + fade * PAPER)
        return canvas

    def score(axes: Array) -> float:
        """How much of the arm and of the place is in sight, from side on if possible."""
        canvas = draw(axes, (160, 120), 4)
        placed = canvas.project(np.vstack([place, shown]))
        columns, rows = placed[:, :2].astype(int).T
        seen = placed[:, 2] < canvas.depth[rows, columns] + 0.02 * canvas.scale
        spread = np.ptp(shown @ axes[0]) / np.linalg.norm(np.ptp(shown, axis=0))
        return float(seen[0] / 2 + 4 * seen[1:].mean() + spread)

    axes = max((view_axes(turn, 0.42) for turn in np.arange(12) * np.pi / 6 + 0.2), key=score)
    canvas = draw(axes, size, 1)
    if stop and refused and np.abs(stop.q - moment.q) @ world.robot.levers < 0.03:
        # The two poses would hide each other.
        standing = [one for one in refused if one[0] not in (stop.part, stop.other)]
    canvas.solids([vertices for name, vertices in standing if name not in carried], ROBOT)
    canvas.solids([vertices for name, vertices in standing if name in carried], PAYLOAD)
    if stop:
        pair = (stop.part, stop.other)
        at_fault = [vertices for name, vertices in refused if name in pair]
        canvas.solids(at_fault, PART)
        canvas.x_ray(at_fault, PART)
        canvas.solids([vertices for name, vertices in refused if name not in pair], PART, 0.18)
    image = canvas.image()
    if stop and stop.place.size:
        x, y, _ = canvas.project(place)
        for width, colour in ((5 * FINE, WHITE), (2 * FINE, INK)):
            ImageDraw.Draw(image).circle((x, y), 16 * FINE + width / 2, None, colour, width)
    return image


def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * FINE)


def _legend(pen: ImageDraw.ImageDraw, keys: dict[str, Colour], left: float, top: int) -> None:
    for name, colour in keys.items():
        box = np.array([left, top + 2, left + 12, top + 14]) * FINE
        pen.rounded_rectangle(box.tolist(), 2 * FINE, colour, (170, 174, 182))
        pen.text(((left + 17) * FINE, top * FINE), name, INK, _font(13))
        left += 31 + pen.textlength(name, _font(13)) / FINE


def _paragraph(pen: ImageDraw.ImageDraw, text: str, left: int, top: int, size: int) -> int:
    """Write wrapped text, and return the height just below it."""
    font, lines = _font(size), [""]
    for word in text[:1000].replace("`", "").split():
        if lines[-1] and pen.textlength(f"{lines[-1]} {word}", font) > (WIDTH - GAP - left) * FINE:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    for line in lines:
        pen.text((left * FINE, top * FINE), line, INK, font)
        top += round(1.4 * size)
    return top
