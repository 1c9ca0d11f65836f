"""Off-screen OpenGL through MuJoCo, with the camera given as a pinhole and an optical pose."""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array


@dataclass(frozen=True)
class Pinhole:
    """Square pixels. As in ROS, pixel (0, 0) is the centre of the top left one."""

    width: int
    height: int
    focal: float

    @classmethod
    def with_view(cls, width: int, height: int, field_of_view: float) -> "Pinhole":
        return cls(width, height, width / 2 / float(np.tan(field_of_view / 2)))

    @property
    def cx(self) -> float:
        return (self.width - 1) / 2

    @property
    def cy(self) -> float:
        return (self.height - 1) / 2


@cache
def _context() -> Any:
    """One context for the process: starting Mesa costs as much as a hundred frames."""
    if os.environ.get("MUJOCO_GL") == "egl":
        # An MJCF robot, or the user's program, may have loaded MuJoCo before that was set.
        from mujoco.egl import GLContext

        return GLContext(1, 1)
    return mujoco.GLContext(1, 1)


class Canvas:
    """A frame buffer for one model."""

    def __init__(self, model: mujoco.MjModel, width: int, height: int) -> None:
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        _context().make_current()
        self._model = model
        self._gl = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._gl.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self.scene = mujoco.MjvScene(model, model.ngeom + 1000)
        self._option, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()

    def stage(self, data: mujoco.MjData) -> None:
        """Take the model's present state as what to draw."""
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._option, None, self._camera, everything, self.scene
        )

    def depth(self, lens: Pinhole, pose: Array, near: float, far: float) -> NDArray[np.float32]:
        """Metres along the optical axis at each pixel's centre; `far` where nothing is."""
        buffer = np.empty((lens.height, lens.width), np.float32)
        mujoco.mjr_readPixels(None, buffer, self._draw(lens, pose, near, far, False), self._gl)
        # The buffer is linear in 1/z, from 0 at `far` to 1 at `near`.
        buffer += near / (far - near)
        return np.divide(near * far / (far - near), buffer[::-1])

    def colour(self, lens: Pinhole, pose: Array, near: float, far: float) -> NDArray[np.uint8]:
        image = np.empty((lens.height, lens.width, 3), np.uint8)
        mujoco.mjr_readPixels(image, None, self._draw(lens, pose, near, far, True), self._gl)
        return image[::-1]

    def close(self) -> None:
        _context().make_current()
        self._gl.free()

    def _draw(self, lens: Pinhole, pose: Array, near: float, far: float, colour: bool) -> Any:
        from OpenGL import GL  # Only after MuJoCo has chosen the platform.

        for eye in self.scene.camera:
            eye.pos, eye.forward, eye.up = pose[:3, 3], pose[:3, 2], -pose[:3, 1]
            eye.frustum_near, eye.frustum_far = near, far
            eye.frustum_top = near * lens.height / 2 / lens.focal
            eye.frustum_bottom = -eye.frustum_top
            eye.frustum_center = eye.frustum_width = 0.0
        _context().make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._gl)
        # Without colour, a software rasteriser skips shading and is three times as fast.
        GL.glColorMask(colour, colour, colour, colour)
        viewport = mujoco.MjrRect(0, 0, lens.width, lens.height)
        mujoco.mjr_render(viewport, self.scene, self._gl)
        return viewport
