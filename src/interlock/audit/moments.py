"""One camera's picture of one moment, with what the arm hides filled from the moments near it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from interlock.audit import arm
from interlock.audit.frames import Frame, Image, Mask, Snapshot
from interlock.audit.grid import Grid
from interlock.audit.masks import grown, thick

WINDOW = 2.0
"""Seconds within which another frame is nearby."""
BLEED = 3
"""Cells over which blur and JPEG spread a colour."""
_STIRRED = 0.005
"""Metres at 1 m by which depth must differ between two moments for the scene to be in motion."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A frame on the grid."""

    colour: Image | None
    """uint8 RGB."""
    depth: Image | None
    """Metres; 0 where there is no reading, or it is hidden."""
    hidden: Mask

    def warped(self, homography: Image) -> "Layer":
        """`homography` takes the first picture's cells to this one's."""

        def warp(image: Image, how: int) -> Image:
            flags, edge = how | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            size = image.shape[1::-1]
            return cv2.warpPerspective(image, homography, size, flags=flags, borderMode=edge)

        return Layer(
            None if self.colour is None else warp(self.colour, cv2.INTER_CUBIC),
            None if self.depth is None else warp(self.depth, cv2.INTER_NEAREST),
            warp(self.hidden.view(np.uint8), cv2.INTER_NEAREST).view(bool),
        )


def compose(snapshot: Snapshot, frames: list[Frame], grid: Grid) -> Layer:
    """`frames` begins with the one that counts, and goes on away from it in time."""
    first, *others = frames
    layer = _layer(snapshot, first, grid)
    passed, q = [] if first.q is None else [first.q], first.q
    for frame in others:
        same = frame.size == first.size and np.allclose(frame.pose, first.pose, atol=1e-4)
        if abs(frame.stamp - first.stamp) > WINDOW or not same:
            break
        other = _layer(snapshot, frame, grid)
        # Only depth can show that the arm was too far from a place to have changed it since.
        if layer.depth is None or other.depth is None or _stirred(layer.depth, other.depth):
            break
        if q is not None and frame.q is not None:
            passed += list(np.linspace(q, frame.q, 2 + int(np.abs(frame.q - q).max() / 0.05))[1:])
            q = frame.q
        gained = (layer.depth == 0) & (other.depth > 0)
        gained[gained] = ~arm.near(snapshot, passed, grid.points(other.depth)[gained])
        colour = layer.colour
        if colour is not None and other.colour is not None:
            # The arm's colour bleeds over its outline, in both frames.
            gained &= ~grown(other.hidden, 2 * BLEED)
            colour = np.where(grown(gained & layer.hidden, BLEED)[..., None], other.colour, colour)
        elif colour is not None:
            gained &= ~layer.hidden
        layer = Layer(colour, np.where(gained, other.depth, layer.depth), layer.hidden & ~gained)
    return layer


def alike(before: Layer, after: Layer) -> tuple[Layer, Layer]:
    """Only what both have can be compared."""
    pair = [before, after]
    if before.depth is None or after.depth is None:
        pair = [replace(layer, depth=None) for layer in pair]
    if before.colour is None or after.colour is None:
        pair = [replace(layer, colour=None) for layer in pair]
    elif _is_grey(before.colour) != _is_grey(after.colour):
        greys = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (before.colour, after.colour))
        pair = [replace(a, colour=cv2.merge([b] * 3)) for a, b in zip(pair, greys, strict=True)]
    return pair[0], pair[1]


def _is_grey(colour: Image) -> bool:
    return not np.ptp(colour[::8, ::8], axis=2).any()


def _layer(snapshot: Snapshot, frame: Frame, grid: Grid) -> Layer:
    depth = None if frame.depth is None else grid.depth(frame.depth)
    hidden, colour = arm.covered(snapshot, frame, grid, depth), None
    if frame.colour is not None:
        colour = grid.colour(frame.colour)
        if colour.ndim == 2:
            colour = cv2.merge([colour] * 3)
        elif colour.shape[2] == 4:
            hidden, colour = hidden | (colour[..., 3] < 128), np.ascontiguousarray(colour[..., :3])
    return Layer(colour, None if depth is None else depth * ~hidden, hidden)


def _stirred(one: Image, other: Image) -> bool:
    """Whether anything but the robot differs, even where it is allowed to."""
    unread = grown((one == 0) | (other == 0), 1)
    return bool(thick(~unread & (np.abs(one - other) > _STIRRED * np.maximum(one**2, 1)), 1).any())
