"""Confirms that a difference is a movement, by optical flow there and back."""

from dataclasses import dataclass

import cv2
import numpy as np

from interlock.audit.difference import SIGMAS, Difference
from interlock.audit.frames import Image, Mask
from interlock.audit.masks import Patch, grown, square
from interlock.audit.registration import track

_FAINT = 0.03
"""The gradient, for each cell, below which an edge counts for less."""
_MATCH = 0.4
"""The least correlation between the edges that went and those that came."""
CLEAN = 0.6
"""The correlation from which a shape has moved as a whole, as shadows seldom do."""
_AGREE, _LEAST_TRACKS, _WINDOW = 1.25, 3, 9
_PAD = 8


@dataclass(frozen=True, eq=False)
class Edges:
    """In one patch, the gradients that only one picture has."""

    patch: Patch
    went: Image
    came: Image


@dataclass(frozen=True, eq=False)
class Movement:
    step: Image
    """Cells across and down."""
    match: float

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.step))


def edges(difference: Difference, patch: Patch) -> Edges:
    one, other = (_gradient(image[patch.window]) for image in (difference.before, difference.after))
    apart, inside = _length(one - other), grown(patch.mask, 1)

    def own(gradient: Image) -> Image:
        length = _length(gradient)
        # Strong edges all count alike, whatever is behind them.
        weight = (inside & (apart > 0.6 * length)) * length / (length**2 + _FAINT**2)
        return np.asarray(gradient * weight[..., None])

    return Edges(patch, own(one), own(other))


def movement(difference: Difference, source: Edges, sink: Edges) -> Movement | None:
    """The step that takes what went from `source` to what came in `sink`, if flow bears it out.

    Flow alone cannot find a plain thing, or one that went far, so a correlation starts it off.
    """
    guess, match = _correlate(source.went, sink.came)
    if match < _MATCH:
        return None
    (rows, columns), (to_rows, to_columns) = source.patch.window, sink.patch.window
    guess += (to_columns.start - columns.start, to_rows.start - rows.start)
    # A patch takes in shadows too, whose corners go nowhere. A clean match outweighs those.
    share = 0.0 if match >= CLEAN else 0.25
    step = _follow(difference, source.patch, _length(source.went), guess, share)
    return None if step is None else Movement(step, match)


def slight(difference: Difference, patch: Patch) -> Movement:
    """The best step of about a cell, which leaves each edge near its place."""
    one, other = difference.before[patch.window], difference.after[patch.window]
    slopes = _gradient((one + other) / 2)[patch.mask].reshape(-1, 2, 3).swapaxes(1, 2)
    step = np.linalg.lstsq(slopes.reshape(-1, 2), (one - other)[patch.mask].ravel(), rcond=0.2)[0]
    return Movement(step, 0.0)


def _follow(
    difference: Difference, patch: Patch, outline: Image, guess: Image, share: float
) -> Image | None:
    """The step on which this share of the tracks from the corners of `outline` agree."""
    one = _around(difference.before, patch, np.zeros(2))
    other = _around(difference.after, patch, guess)
    low, high = one.min(axis=(0, 1)), one.max(axis=(0, 1))
    scale = 200 / max(float((high - low).max()), 0.2)
    one, other = (
        ((image - low) * scale + 25).clip(0, 255).astype(np.uint8) for image in (one, other)
    )
    start = cv2.goodFeaturesToTrack(outline, 16, 0.05, 3)
    if start is None:
        return None
    start = start.reshape(-1, 2) + _PAD
    end, returned = track(one, other, start, _WINDOW, levels=0)
    # The correlation overstates a short step, so the tracks have the last word.
    steps = (end - start)[(returned < 0.5) & (np.linalg.norm(end - start, axis=1) < 2 * _AGREE)]
    agree = np.linalg.norm(steps[:, None] - steps, axis=2) < _AGREE
    if agree.sum(axis=1).max(initial=0) < max(_LEAST_TRACKS, share * len(start)):
        return None
    return np.asarray(guess + np.median(steps[agree[agree.sum(axis=1).argmax()]], axis=0))


def explains(difference: Difference, patch: Patch, step: Image) -> bool:
    """Whether this step accounts for the whole patch: each cell came from it, or left by it."""
    here = [_around(image, patch, np.zeros(2)) for image in (difference.before, difference.after)]
    came = _length(here[1] - _around(difference.before, patch, -step))
    left = _length(here[0] - _around(difference.after, patch, step))
    misfit, change = (
        image[_PAD:-_PAD, _PAD:-_PAD][patch.mask]
        for image in (np.minimum(came, left), _length(here[1] - here[0]))
    )
    # Half a cell's error in the step is excused.
    slope = np.minimum(*(cv2.dilate(_length(_gradient(one)), square(1)) for one in here))
    slack = 0.5 * slope[_PAD:-_PAD, _PAD:-_PAD][patch.mask] + SIGMAS * patch.of(difference.noise)
    wrong: Mask = (misfit > 0.5 * change + slack) & (change > 2 * slack)
    better = (misfit**2).sum() < 0.4 * (change**2).sum()
    return bool(better and wrong.sum() <= min(0.1 * patch.area, 12))


def _correlate(went: Image, came: Image) -> tuple[Image, float]:
    """The offset of the best match, and its normalised correlation."""
    from scipy import fft

    energy = float(np.sqrt((went**2).sum() * (came**2).sum()))
    sides = np.add(went.shape[:2], came.shape[:2])
    shape = [fft.next_fast_len(int(side), real=True) for side in sides]
    one, other = (fft.rfft2(image.transpose(2, 0, 1), shape) for image in (went, came))
    scores = fft.irfft2((one.conj() * other).sum(axis=0), shape)
    peak = np.array(np.unravel_index(scores.argmax(), scores.shape))
    offset = np.where(peak < came.shape[:2], peak, peak - shape)
    return offset[::-1].astype(float), float(scores.max()) / max(energy, 1.0)


def _around(image: Image, patch: Patch, step: Image) -> Image:
    """The patch's window and a border, moved by `step`."""
    rows, columns = patch.window
    shift = np.array([[1, 0, columns.start - _PAD + step[0]], [0, 1, rows.start - _PAD + step[1]]])
    size = patch.mask.shape[1] + 2 * _PAD, patch.mask.shape[0] + 2 * _PAD
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, shift, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _gradient(image: Image) -> Image:
    return np.dstack([cv2.Sobel(image, -1, x, 1 - x, scale=1 / 8) for x in (1, 0)])


def _length(vectors: Image) -> Image:
    return np.asarray(np.sqrt(np.einsum("ijk,ijk->ij", vectors, vectors)))
