"""A flat cut through the place of a stop, fine enough to show millimetres."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import binary_erosion
from scipy.optimize import nnls
from scipy.spatial import ConvexHull, QhullError

from interlock.arrays import Array
from interlock.evidence.drawing import palette
from interlock.evidence.drawing.canvas import Colour
from interlock.evidence.rebuild import Moment
from interlock.evidence.ruling import Ruling
from interlock.world.world import Space

SPAN = 0.16
"""Metres from one side of the cut to the other."""


def draw(moment: Moment, ruling: Ruling | None, size: int) -> tuple[Image.Image, dict[str, Colour]]:
    """The cut at the refused pose, `size` pixels square, and the meaning of its colours."""
    stop = moment.stop
    assert stop is not None
    solids = moment.solids(stop.q)
    own = [vertices for name, vertices in solids if name == stop.part]
    start = _nearest(own, stop.place)
    towards = stop.place - start
    if np.linalg.norm(towards) < 1e-3:
        towards = stop.place - np.vstack(own).mean(axis=0)
    # Through the true gap if that is in view, so that it is drawn at its real length.
    gap = ruling.points if ruling and ruling.points else ()
    if gap and 1e-3 < np.linalg.norm(gap[1] - gap[0]) < SPAN / 3:
        start, towards = gap[0], gap[1] - gap[0]
    else:
        gap = ()
    axes = _axes(towards, moment.world.base[:3, 3] - start)
    steps = ((np.arange(size) + 0.5) / size - 0.5) * SPAN
    points = start + steps[None, :, None] * axes[0] + steps[:, None, None] * axes[1]

    states = moment.world.state(points.reshape(-1, 3)).reshape(size, size)
    pixels = np.full((size, size, 3), palette.PAPER, np.uint8)
    legend = {}

    def paint(name: str, mask: NDArray[np.bool_], colour: Colour, edge: Colour | None) -> None:
        if mask.any():
            pixels[mask], legend[name] = colour, colour
        if edge:
            pixels[_rim(mask, size // 400)] = edge

    def inside(pieces: Iterable[Array]) -> NDArray[np.bool_]:
        return _cover(pieces, start, axes, steps)

    paint("unseen", states == Space.UNSEEN, palette.UNSEEN, None)
    paint("occupied, with margin", states == Space.OCCUPIED, palette.OCCUPIED, None)
    paint("fixture", inside(one.vertices for one in moment.world.fixtures), palette.FIXTURE, None)
    paint("arm", inside(vertices for _, vertices in solids), palette.WHITE, (150, 154, 164))
    paint("refused", inside(own), palette.PART, (150, 36, 30))
    if ruling:
        paint("true surface", _rim(inside(ruling.own), size // 320), palette.INK, None)
        paint("true surface", _rim(inside(ruling.solids), size // 320), palette.INK, None)
    image = Image.fromarray(pixels)
    ends = [size * (0.5 + axes @ (point - start) / SPAN) for point in gap]
    _annotate(image, ends, f"{abs(ruling.distance or 0) * 1000:.1f} mm" if ruling else "")
    return image, legend


def _annotate(image: Image.Image, gap: list[Array], length: str) -> None:
    size, pen = image.width, ImageDraw.Draw(image)
    font, stroke, edge = ImageFont.load_default(size / 34), size // 240, size / 28
    halo = {"font": font, "stroke_width": stroke, "stroke_fill": palette.WHITE}
    pen.text((edge, edge), "Cut through the nearest point", palette.INK, **halo)  # type: ignore[arg-type]
    pen.line((edge, size - edge, edge + size * 0.02 / SPAN, size - edge), palette.INK, stroke)
    pen.text((edge, size - 1.3 * edge), "20 mm", palette.INK, anchor="ld", **halo)  # type: ignore[arg-type]
    if gap:
        pen.line([tuple(end) for end in gap], palette.INK, stroke)
        for end in gap:
            pen.circle(tuple(end), 1.5 * stroke, palette.INK)
        along = (gap[1] - gap[0]) / np.linalg.norm(gap[1] - gap[0])
        x, y = gap[1] + along * edge * (0.9 + 1.4 * abs(along[0]))
        pen.text((x, y), length, palette.INK, anchor="mm", **halo)  # type: ignore[arg-type]


def _nearest(pieces: list[Array], place: Array) -> Array:
    """The point of the convex pieces that is nearest to a place."""
    found = []
    for vertices in pieces:
        # A heavy last row makes the weights sum to one.
        weights, _ = nnls(
            np.vstack([(vertices - place).T, np.full(len(vertices), 100.0)]), [0, 0, 0, 100.0]
        )
        found.append(weights @ vertices / weights.sum())
    return np.asarray(min(found, key=lambda point: float(np.linalg.norm(point - place))))


def _axes(towards: Array, to_base: Array) -> Array:
    """Right and down, in an upright plane that holds `towards`."""
    level = towards * (1, 1, 0)
    if np.linalg.norm(level) < 0.02 * np.linalg.norm(towards):
        level = np.array([1e-6 - to_base[0], -to_base[1], 0.0])
    return np.array([level / np.linalg.norm(level), (0, 0, -1.0)])


def _cover(pieces: Iterable[Array], origin: Array, axes: Array, steps: Array) -> NDArray[np.bool_]:
    """Which pixels lie within any piece. Each row of a convex piece is one interval."""
    covered = np.zeros((len(steps), len(steps)), bool)
    for vertices in pieces:
        try:
            planes = ConvexHull(vertices - origin).equations
        except QhullError:
            continue
        across, down = axes @ planes[:, :3].T
        across = np.where(np.abs(across) < 1e-12, 1e-12, across)
        bounds = -(steps[:, None] * down + planes[:, 3]) / across
        first = np.where(across < 0, bounds, -np.inf).max(axis=1, keepdims=True)
        last = np.where(across > 0, bounds, np.inf).min(axis=1, keepdims=True)
        covered |= (first <= steps) & (steps <= last)
    return covered


def _rim(mask: NDArray[np.bool_], width: int) -> NDArray[np.bool_]:
    return np.asarray(mask & ~binary_erosion(mask, iterations=width, border_value=1))
