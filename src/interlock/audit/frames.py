"""What the auditor is shown: frames from fixed cameras, and the robot's state in each."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array, finite, rigid
from interlock.errors import InputError
from interlock.robot.model import Robot
from interlock.world.camera import Camera, depth_image

Image = NDArray[Any]
Mask = NDArray[np.bool_]

MOST_PIXELS = 80_000_000
LEAST_SIDE = 48
MOST_FRAMES = 64


@dataclass(frozen=True, eq=False)
class Frame:
    """One camera at one moment. Colour and depth share their pixels."""

    colour: Image | None = None
    """uint8 or uint16: grey, RGB or RGBA. Transparent pixels are hidden."""
    depth: Image | None = None
    """uint16 millimetres or float32 metres."""
    camera: Camera | None = None
    pose: Array = field(default_factory=lambda: np.eye(4))
    """Of the optical frame, in a world whose z is up."""
    q: Array | None = None
    """The robot's joints at capture."""
    name: str = "camera"
    stamp: float = 0.0
    """Seconds. It orders the frames of one camera."""

    def __post_init__(self) -> None:
        if self.colour is None and self.depth is None:
            raise InputError("a frame needs colour, depth or both")
        if self.colour is not None:
            object.__setattr__(self, "colour", _eight_bit(np.asarray(self.colour)))
        if self.depth is not None:
            object.__setattr__(self, "depth", depth_image(self.depth))
            if self.camera is None:
                raise InputError("a frame with depth needs its camera's intrinsics")
            if self.depth.shape[::-1] != self.size:
                raise InputError("colour and depth differ in size; align depth to colour first")
        check_size(*self.size)
        object.__setattr__(self, "pose", rigid(self.pose, "a frame's pose"))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        image = self.depth if self.colour is None else self.colour
        assert image is not None
        return image.shape[1], image.shape[0]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The scene before a task, or after it.

    Of each camera's frames, the earliest before and the latest after are compared. The others
    fill in what the arm hides in those.
    """

    frames: tuple[Frame, ...]
    robot: Robot | None = None
    base: Array = field(default_factory=lambda: np.eye(4))
    """The robot's base frame, in the world's."""

    def __post_init__(self) -> None:
        if not 0 < len(self.frames) <= MOST_FRAMES:
            raise InputError(f"give from 1 to {MOST_FRAMES} frames, not {len(self.frames)}")
        for frame in self.frames:
            if self.robot is None:
                if frame.q is not None:
                    raise InputError(f"{frame.name}: joints are given, but no robot")
            elif frame.q is None or frame.camera is None:
                raise InputError(f"{frame.name}: masking the robot needs joints and intrinsics")
            else:
                finite(frame.q, f"{frame.name}: joints", len(self.robot.joint_names))

    def cameras(self) -> dict[str, list[Frame]]:
        """Each camera's frames, oldest first."""
        found: dict[str, list[Frame]] = {frame.name: [] for frame in self.frames}
        for frame in sorted(self.frames, key=lambda one: one.stamp):
            found[frame.name].append(frame)
        return found


def check_size(width: int, height: int) -> None:
    if min(width, height) < LEAST_SIDE or width * height > MOST_PIXELS:
        raise InputError(
            f"a picture should be at least {LEAST_SIDE} pixels a side, and at most "
            f"{MOST_PIXELS // 10**6} megapixels; found {width}×{height}"
        )


def _eight_bit(image: Image) -> Image:
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    shaped = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))
    if not shaped or not image.size or image.dtype.kind != "u" or image.dtype.itemsize > 2:
        found = f"{image.dtype} {image.shape}"
        raise InputError(f"a picture should be uint8 or uint16 grey, RGB or RGBA, not {found}")
    if image.dtype.itemsize == 2:
        # Machine-vision cameras keep 10, 12 or 14 bits in 16.
        top = next(full for full in (255, 1023, 4095, 16383, 65535) if image.max() <= full)
        image = cv2.convertScaleAbs(image.astype(np.uint16), alpha=255 / top)
    return np.ascontiguousarray(image)
