"""A depth camera, and the sensing margin that follows from what is declared about it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interlock.errors import InputError

MAX_SIDE = 4096
"""Pixels along each side of a depth image."""
FARTHEST = 65.0
"""Metres. A camera writes 65535 mm for no reading, and converters pass that on as a distance."""
_LIMITS = {"noise": 0.05, "position_error": 0.25, "angle_error": 0.25}
_UNITS = {"noise": "metres at 1 m", "position_error": "metres", "angle_error": "radians"}


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics in pixels, with pixel centres at whole numbers as in ROS and OpenCV.

    Raising any of the three errors widens the margin around everything that this camera sees.
    The defaults suit a consumer stereo camera after an ordinary hand-eye calibration.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    noise: float = 0.002
    """The standard deviation of depth at 1 m, in metres. It grows with the square of depth."""
    position_error: float = 0.002
    """The furthest that the camera may be from its given position, in metres."""
    angle_error: float = 0.003
    """The furthest that it may be turned from its given orientation, in radians."""

    def __post_init__(self) -> None:
        if not (1 <= self.fx < 1e6 and 1 <= self.fy < 1e6):
            raise InputError(f"a camera's fx and fy must be in pixels, not {self.fx} and {self.fy}")
        if not (abs(self.cx) < 1e6 and abs(self.cy) < 1e6):
            raise InputError(f"a camera's cx and cy must be finite, not {self.cx} and {self.cy}")
        for name, limit in _LIMITS.items():
            if not 0 <= (value := getattr(self, name)) <= limit:
                raise InputError(
                    f"a camera's {name} must be from 0 to {limit} {_UNITS[name]}, not {value}"
                )

    def margin(self, distance: float) -> float:
        """About how far, in metres, the space that is not clear stands out from a surface."""
        pixel = distance / min(self.fx, self.fy)
        doubt = self.position_error + self.angle_error * distance
        return 0.003 + 2 * pixel + 3 * self.noise * distance**2 + math.sqrt(2) * doubt


def depth_unit(depth: NDArray[Any]) -> float:
    """The metres that a reading of 1 stands for."""
    return 0.001 if depth.dtype == np.uint16 else 1.0


def depth_image(depth: ArrayLike) -> NDArray[np.uint16] | NDArray[np.float32]:
    """Check an image of uint16 millimetres or floating-point metres, and lay it out plainly."""
    image = np.asarray(depth)
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.ndim != 2 or not image.size or max(image.shape) > MAX_SIDE:
        wanted = f"(height, width), at most {MAX_SIDE} a side"
        raise InputError(f"a depth image must have shape {wanted}, not {image.shape}")
    if image.dtype.kind == "u" and image.dtype.itemsize == 2:
        return np.ascontiguousarray(image, dtype=np.uint16)
    if image.dtype.kind != "f":
        raise InputError(f"depth must be uint16 millimetres or float32 metres, not {image.dtype}")
    sample = image[:: 1 + len(image) // 32, :: 1 + image.shape[1] // 32]
    readings = sample[np.isfinite(sample) & (sample > 0)]
    # A far background is common, so only an image with nothing near is suspect.
    if readings.size and readings.min() > 50:
        raise InputError(
            f"the nearest depth is about {readings.min():.0f} m: this looks like millimetres, but "
            "floating-point depth must be in metres"
        )
    if (beyond := image >= FARTHEST).any():
        image = np.where(beyond, 0, image)
    return np.ascontiguousarray(image, dtype=np.float32)
