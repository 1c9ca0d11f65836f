"""Masks, and the patches in them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from interlock.audit.frames import Image, Mask


@dataclass(frozen=True, eq=False)
class Patch:
    """A connected part of a mask."""

    window: tuple[slice, slice]
    mask: Mask
    """Of the window."""

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def of(self, image: Image) -> Image:
        """The values of its pixels."""
        return image[self.window][self.mask]

    def cells(self) -> tuple[Image, Image]:
        """The rows and the columns of its pixels."""
        rows, columns = np.nonzero(self.mask)
        return rows + self.window[0].start, columns + self.window[1].start


def patches(mask: Mask, join: int = 0) -> list[Patch]:
    """Largest first. Parts up to twice `join` pixels apart are one patch, with that border."""
    if not mask.any():
        return []
    joined = grown(mask, join)
    rows, columns = bounds(joined)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined[rows, columns].view(np.uint8))
    found = []
    for label, (x, y, width, height, _) in enumerate(stats.tolist()[1:], 1):
        own = labels[y : y + height, x : x + width] == label
        x, y = x + columns.start, y + rows.start
        window = np.s_[y : y + height, x : x + width]
        found.append(Patch(window, own & mask[window]))
    return sorted(found, key=lambda patch: -patch.area)


def bounds(mask: Mask) -> tuple[slice, slice]:
    """The least window that holds a mask."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[y : y + height, x : x + width]


@cache
def square(radius: int) -> Image:
    return np.ones((2 * radius + 1,) * 2, np.uint8)


def grown(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), square(radius)).view(bool)


def thick(mask: Mask, radius: int) -> Mask:
    """The parts of a mask that are at least 2 × `radius` + 1 pixels wide."""
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, square(radius)).view(bool)


def spread(values: Image) -> float:
    """The standard deviation about zero, whatever a minority of the values do."""
    return 1.4826 * float(np.median(np.abs(values))) if values.size else 0.0
