"""Depth cameras that are as noisy, holed, late and miscalibrated as the scene declares."""

from collections import deque
from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.errors import InputError
from interlock.records import DepthFrame
from interlock_sim.config import FaultKind, SimCamera, SimConfig
from interlock_sim.kinematics import body_id, body_pose
from interlock_sim.layout import Stream, generator
from interlock_sim.physics import Physics
from interlock_sim.render import Canvas, Pinhole

CLIP = 0.01
"""Metres. Things between this and a camera's least range still hide what is behind them."""
SPARE_NOISE = 1 << 16
"""Each frame's noise starts at a random one of this many places in a pre-drawn strip."""

Faulty = Callable[[FaultKind, str], bool]


class DepthCamera:
    def __init__(
        self, declared: SceneCamera, config: SimCamera, random: np.random.Generator
    ) -> None:
        declared = config.built or declared
        self.declared, self.config, self._random = declared, config, random
        self.lens = Pinhole.with_view(config.width, config.height, config.field_of_view)
        error = np.eye(4)
        error[:3, 3] = _within(random, declared.position_error)
        error[:3, :3] = Rotation.from_rotvec(_within(random, declared.angle_error)).as_matrix()
        if config.shifted or config.turned:
            shift, turn = Rotation.random(2, random).apply((1.0, 0.0, 0.0))
            error[:3, 3] += config.shifted * shift
            error[:3, :3] @= Rotation.from_rotvec(config.turned * turn).as_matrix()
        self.mount: Array = declared.pose.matrix @ error
        """The true pose, in the link's frame or the world's."""
        self.due = random.uniform(0, 1 / config.rate)
        self.last: NDArray[np.uint16] | None = None
        self.in_flight: deque[tuple[float, DepthFrame]] = deque()
        count = config.width * config.height + SPARE_NOISE
        self._noise = random.standard_normal(count, np.float32) * (1000 * declared.noise)
        self._valid = random.random(count, np.float32) >= config.holes
        self._mask = _hole_mask(config) if config.hole_mask else None

    def measure(self, depth: NDArray[np.float32]) -> NDArray[np.uint16]:
        """Turn exact metres into the millimetres that the camera reports; 0 is no reading."""
        first, second = self._random.integers(SPARE_NOISE, size=2)
        z = depth.ravel()
        reading = self._noise[first : first + z.size] * z
        reading += 1000
        reading *= z
        reading += 0.5
        image = reading.clip(0, 65535, out=reading).astype(np.uint16)
        valid = self._valid[second : second + z.size] & (z >= self.config.near)
        image *= valid & (z <= self.config.far)
        if self._mask is not None:
            image *= self._mask
        if self.config.baseline:
            # The right imager misses a point if one further right lands further left in it.
            across = np.arange(depth.shape[1]) - self.lens.focal * self.config.baseline / depth
            leftmost = np.minimum.accumulate(across[:, ::-1], axis=1)[:, ::-1]
            image *= (across <= leftmost + 0.5).ravel()
        return image.reshape(depth.shape)

    def send(self, image: NDArray[np.uint16], now: float) -> None:
        skew, delay = self._random.uniform(-1, 1, 2)
        stamp, lens = max(now + skew * self.declared.timestamp_error, 0.0), self.lens
        frame = DepthFrame(
            self.declared.name, stamp, image, lens.focal, lens.focal, lens.cx, lens.cy
        )
        self.last = image
        self.in_flight.append((now + self.config.latency * (1 + delay / 3), frame))


class Cameras:
    """All of a scene's cameras, each on its own schedule."""

    def __init__(self, scene: Scene, config: SimConfig, seed: int, physics: Physics) -> None:
        self._physics = physics
        self.cameras = [
            DepthCamera(
                camera,
                config.cameras.get(camera.name, SimCamera()),
                generator(seed, Stream.CAMERA, index),
            )
            for index, camera in enumerate(scene.cameras)
        ]
        quality = physics.model.vis.quality
        # Multisampling would move depth samples off the pixels' centres.
        quality.offsamples = quality.shadowsize = 0
        width = max(camera.lens.width for camera in self.cameras)
        height = max(camera.lens.height for camera in self.cameras)
        self._canvas = Canvas(physics.model, width, height)
        flag = mujoco.mjtRndFlag
        for effect in (flag.mjRND_SHADOW, flag.mjRND_REFLECTION, flag.mjRND_SKYBOX):
            self._canvas.scene.flags[effect] = False

    def pose(self, camera: DepthCamera) -> Array:
        """Where a camera's optical frame really is."""
        if not camera.declared.link:
            return camera.mount
        body = body_id(self._physics.model, camera.declared.link)
        return body_pose(self._physics.data, body) @ camera.mount

    def exact(self, camera: DepthCamera) -> NDArray[np.float32]:
        self._canvas.stage(self._physics.data)
        return self._canvas.depth(camera.lens, self.pose(camera), CLIP, 2 * camera.config.far)

    def step(self, now: float, faulty: Faulty) -> list[DepthFrame]:
        """Capture what is due, and return the frames that have arrived by `now`."""
        arrived = []
        for camera in self.cameras:
            if now >= camera.due:
                camera.due += 1 / camera.config.rate
                self._capture(camera, now, faulty)
            while camera.in_flight and camera.in_flight[0][0] <= now:
                arrived.append(camera.in_flight.popleft()[1])
        return arrived

    def close(self) -> None:
        self._canvas.close()

    def _capture(self, camera: DepthCamera, now: float, faulty: Faulty) -> None:
        name = camera.declared.name
        if faulty(FaultKind.CAMERA_DIES, name):
            return
        if faulty(FaultKind.CAMERA_BLANKS, name):
            image = np.zeros((camera.lens.height, camera.lens.width), np.uint16)
        elif faulty(FaultKind.CAMERA_FREEZES, name) and camera.last is not None:
            image = camera.last
        else:
            image = camera.measure(self.exact(camera))
        camera.send(image, now)


def _hole_mask(config: SimCamera) -> NDArray[np.bool_]:
    from PIL import Image

    try:
        with Image.open(config.hole_mask or "") as image:
            sized = image.resize((config.width, config.height), Image.Resampling.NEAREST)
            return np.asarray(sized.convert("F")).ravel() > 0
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"sim.cameras: hole_mask: {error}") from None


def _within(random: np.random.Generator, radius: float) -> Array:
    """A vector drawn evenly from a ball."""
    direction = random.standard_normal(3)
    return np.asarray(direction / np.linalg.norm(direction) * radius * random.random() ** (1 / 3))
