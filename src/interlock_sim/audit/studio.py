"""Photographs a tabletop: soft shadows, sensor noise, JPEG and a depth camera's faults."""

from dataclasses import dataclass

import cv2
import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.audit.frames import Frame, Image
from interlock.config.sensors import SceneCamera
from interlock.config.values import Pose
from interlock.robot.model import Robot
from interlock.robot.transforms import apply, look_at
from interlock.world.camera import Camera
from interlock_sim.audit.tabletop import Thing, build
from interlock_sim.cameras import DepthCamera
from interlock_sim.config import SimCamera
from interlock_sim.kinematics import JointMap, placement
from interlock_sim.render import Canvas, Pinhole

MIDDLE = np.array([0.52, 0.0, 0.02])
_NEAR, _FAR = 0.05, 8.0
_LAMP, _LAMP_DISTANCE = Pinhole.with_view(600, 600, 0.5), 3.0
_TAPS = 12


@dataclass(frozen=True, eq=False)
class Light:
    towards: Array
    """A unit vector to the lamp."""
    strength: float
    """The share of the light that a shadow takes away."""
    penumbra: float
    """Metres."""
    gain: Array
    """Exposure and white balance: red, green and blue."""
    slope: Array
    """By what share the picture brightens from its middle to its right, and to its bottom."""


@dataclass(frozen=True, eq=False)
class Shot:
    """What the cameras would see with perfect sensors."""

    colour: Image
    depths: list[Image]
    q: Array


def direction(azimuth: float, elevation: float) -> Array:
    level = np.cos(elevation)
    return np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])


class Studio:
    """One 900×600 RGB-D camera faces the robot, and a 640×480 depth camera stands on each side."""

    def __init__(self, things: list[Thing], robot: Robot, random: np.random.Generator) -> None:
        self._model = build(things, robot, random)
        self._data, self._joints = mujoco.MjData(self._model), JointMap(self._model, robot)
        self._canvas = Canvas(self._model, 900, 600)
        self._random = random
        self._noise, self._quality = random.uniform(1.5, 4), int(random.integers(70, 96))
        self._grain = random.standard_normal((700, 1000, 3), np.float32)
        self.cameras = [
            self._camera("front", 0.0, 900, 600),
            self._camera("left", 1.9, 640, 480),
            self._camera("right", -1.9, 640, 480),
        ]

    def shoot(self, things: list[Thing], q: Array, light: Light, bump: Array | None = None) -> Shot:
        """`bump` moves the front camera, in its own frame."""
        for index, thing in enumerate(things):
            self._data.mocap_pos[index], self._data.mocap_quat[index] = placement(
                thing.pose
            ).values()
        self._joints.place(self._data, q)
        self._model.light_dir[0], self._model.light_diffuse[0] = -light.towards, 0.4
        self._model.vis.headlight.ambient, self._model.vis.headlight.diffuse = [0.4] * 3, [0.15] * 3
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        self._canvas.stage(self._data)
        poses = [camera.mount for camera in self.cameras]
        if bump is not None:
            poses[0] = poses[0] @ bump
        depths = [
            self._canvas.depth(camera.lens, pose, _NEAR, _FAR)
            for camera, pose in zip(self.cameras, poses, strict=True)
        ]
        lens = self.cameras[0].lens
        colour = self._canvas.colour(lens, poses[0], _NEAR, _FAR).astype(np.float32)
        down, across = np.ogrid[-1 : 1 : lens.height * 1j, -1 : 1 : lens.width * 1j]
        lit = 1 - light.strength * self._shadow(depths[0], poses[0], light)
        lit *= 1 + light.slope[0] * across + light.slope[1] * down
        colour *= lit[..., None] * light.gain.astype(np.float32)
        return Shot(cv2.GaussianBlur(colour, (0, 0), 0.7), depths, q)

    def frames(self, shot: Shot, stamp: float = 0.0) -> list[Frame]:
        """With fresh noise each time."""
        row, column = self._random.integers(100, size=2)
        grain = self._grain[row : row + 600, column : column + 900]
        raw = cv2.addWeighted(shot.colour, 1, grain, self._noise, 0, dtype=cv2.CV_8U)
        _, data = cv2.imencode(".jpg", raw[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self._quality])
        frames, colour = [], cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)
        for camera, exact in zip(self.cameras, shot.depths, strict=True):
            lens, declared = camera.lens, camera.declared
            intrinsics = Camera(lens.focal, lens.focal, lens.cx, lens.cy)
            depth, pose = camera.measure(exact), declared.pose.matrix
            frames.append(Frame(colour, depth, intrinsics, pose, shot.q, declared.name, stamp))
            colour = None
        return frames

    def pixels(self, points: Array) -> Array:
        """The rectangle around these points in the front camera."""
        lens = self.cameras[0].lens
        seen = apply(np.asarray(np.linalg.inv(self.cameras[0].mount), float), points)
        flat = lens.focal * seen[:, :2] / seen[:, 2:] + (lens.cx, lens.cy)
        return np.append(flat.min(axis=0), flat.max(axis=0))

    def close(self) -> None:
        self._canvas.close()

    def _camera(self, name: str, azimuth: float, width: int, height: int) -> DepthCamera:
        turn, elevation, distance = self._random.uniform((-0.35, 0.7, 0.8), (0.35, 1.05, 0.95))
        position = MIDDLE + distance * direction(azimuth + turn, elevation)
        declared = SceneCamera(name=name, pose=Pose.of(look_at(position, MIDDLE)))
        config = SimCamera(width=width, height=height, field_of_view=1.05, baseline=0.05)
        return DepthCamera(declared, config, self._random)

    def _shadow(self, depth: Image, pose: Array, light: Light) -> Image:
        """From 0 to 1. MuJoCo's own shadows are all hard, so this samples a shadow map."""
        lamp = look_at(MIDDLE + _LAMP_DISTANCE * light.towards, MIDDLE)
        blockers = self._canvas.depth(_LAMP, lamp, 1.0, _FAR)
        lens, z = self.cameras[0].lens, depth[::2, ::2]
        rows, columns = 2 * np.indices(z.shape, np.float32)
        rays = ((columns - lens.cx) / lens.focal, (rows - lens.cy) / lens.focal)
        points = cv2.merge([rays[0] * z, rays[1] * z, z])
        x, y, far = cv2.split(cv2.transform(points, (np.linalg.inv(lamp) @ pose)[:3]))
        u, v = _LAMP.focal * x / far + _LAMP.cx, _LAMP.focal * y / far + _LAMP.cy
        shadow = np.zeros_like(z)
        for tap in range(_TAPS):
            radius = light.penumbra / 2 * np.sqrt((tap + 0.5) / _TAPS)
            du, dv = direction(2.4 * tap, 0.0)[:2] * radius * _LAMP.focal / _LAMP_DISTANCE
            there = (u + float(du), v + float(dv))
            seen = cv2.remap(blockers, *there, cv2.INTER_NEAREST, borderValue=(_FAR,))
            shadow += seen < far - float(0.005 + radius)
        return cv2.resize(cv2.blur(shadow / _TAPS, (3, 3)), depth.shape[::-1])
