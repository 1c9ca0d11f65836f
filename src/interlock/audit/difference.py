"""Proposals: where two pictures differ in a way that smooth lighting does not explain."""

from dataclasses import dataclass

import cv2
import numpy as np

from interlock.audit.frames import Image, Mask
from interlock.audit.masks import grown, spread, square, thick
from interlock.audit.thresholds import Thresholds

SIGMAS = 5.0
_FLOOR = 14.0
"""Grey levels added to brightness, so that black has a logarithm and no colour."""
_LEAST_NOISE = 0.5, 0.7
"""Grey levels, in brightness and in colour. JPEG flattens dark areas, which then seem clean."""
_SHARED = 0.5
"""Of an edge that both pictures have, the share that focus, tone curves and JPEG may change."""
_AROUND = (11, 11)
_DEEPEST_SHADOW, _TINT = 0.9, 0.12
"""The most by which a shadow changes log brightness; and colour, besides a third of that."""
_FAINTEST = 0.11
"""Where noise lifts the brightness threshold above this, ordinary things could move unseen."""
_OPPONENTS = np.array([[0.299, 0.587, 0.114], [0.7, -0.7, 0], [-0.35, -0.35, 0.7]], np.float32)


@dataclass(frozen=True, eq=False)
class Difference:
    before: Image
    after: Image
    """Log brightness, red against green and blue against yellow, at one exposure."""
    changed: Mask
    tinted: Mask
    """Changes that no shadow could make."""
    blind: Mask
    """Too dark or noisy, or burnt out in one picture."""
    relit: bool
    noise: Image
    """The standard deviation of a change in log brightness."""
    excess: tuple[Image, Image]
    """In brightness and in colour: what is left for the thresholds, once noise is allowed for."""


def differ(
    before: Image, after: Image, judged: Mask, usual: Mask, thresholds: Thresholds
) -> Difference:
    """Exposure and noise are measured over `usual`, since all that is `judged` may have changed."""
    gain = _gain(before, after, usual)
    (one, level), (other, _) = _features(before, gain), _features(after, 1 / gain)
    change = other - one
    weight = usual.astype(np.float32)
    inverse = 1 / np.maximum(cv2.blur(weight, _AROUND), 1e-3)
    steps, sharp = cv2.split(change), []
    shared: list[Image] = []
    for step, first, second in zip(steps, cv2.split(one), cv2.split(other), strict=True):
        sharp.append(np.abs(step - cv2.blur(step * weight, _AROUND) * inverse))
        edges = (cv2.absdiff(plane, cv2.blur(plane, _AROUND)) for plane in (first, second))
        # JPEG's colour rings further from an edge than its brightness does.
        shared.append(cv2.dilate(cv2.min(*edges), square(3 if shared else 1)))
    bright, hue = sharp[0], cv2.magnitude(sharp[1], sharp[2])
    bright_edge = _SHARED * shared[0]
    # JPEG spends its bits on brightness, so colour is least sure where that is busy.
    hue_edge = _SHARED * (cv2.magnitude(shared[1], shared[2]) + 0.3 * shared[0])
    darker = level * np.exp(np.minimum(steps[0], 0).clip(-0.7))
    sample = np.s_[::4, ::4]
    noise, hue_noise = (
        max(spread((plane[sample] * darker[sample])[usual[sample]]), least) / darker
        for plane, least in zip((bright, sharp[2]), _LEAST_NOISE, strict=True)
    )
    excess = bright - SIGMAS * noise - bright_edge, hue - SIGMAS * hue_noise - hue_edge
    size = np.abs(steps[0])
    tint = cv2.magnitude(steps[1], steps[2]) - SIGMAS * hue_noise - hue_edge - size / 3
    tinted = judged & ((tint > _TINT) | (size - SIGMAS * noise - bright_edge > _DEEPEST_SHADOW))
    changed = tinted | judged & (
        (excess[0] > thresholds.brightness) | (excess[1] > thresholds.colour)
    )
    burnt = [cv2.inRange(image, (253,) * 3, (255,) * 3) > 0 for image in (before, after)]
    blind = (SIGMAS * noise > _FAINTEST) | (burnt[0] != burnt[1])
    # A smaller dark patch is taken for a black thing.
    blind = grown(thick(blind, max(judged.shape) // 12), 1)
    relit = bool(np.abs(np.log(gain)).max() > 0.04 or spread(size[sample][usual[sample]]) > 0.03)
    return Difference(one, other, changed, tinted, blind, relit, noise, excess)


def _gain(before: Image, after: Image, usual: Mask) -> Image:
    """By how much each channel was brightened."""
    one, other = (image[::6, ::6][usual[::6, ::6]].astype(np.float32) for image in (before, after))
    usable = (np.minimum(one, other).min(axis=1) > 4) & (np.maximum(one, other).max(axis=1) < 253)
    if usable.sum() < max(10, len(one) / 20):
        return np.ones(3, np.float32)
    return np.asarray(np.median(other[usable] / one[usable], axis=0))


def _features(image: Image, gain: Image) -> tuple[Image, Image]:
    """And brightness in grey levels. Both pictures are brought to the darker one's exposure."""
    levels = np.arange(256, dtype=np.float32)[:, None] * np.minimum(gain, 1)
    # What has burnt out in the brighter picture is cut off in the darker too.
    table = np.minimum(levels, 255 * np.minimum(gain, 1 / gain))[None].astype(np.float32)
    smooth = cv2.GaussianBlur(cv2.LUT(image, table), (3, 3), 0)
    level, red, blue = cv2.split(cv2.transform(smooth, _OPPONENTS))
    level = level + _FLOOR
    return cv2.merge([np.log(level), red / level, blue / level]), level
