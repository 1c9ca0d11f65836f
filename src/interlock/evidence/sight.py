"""The margin that the cameras owe at one place, from what the scene declares of them."""

import math
from collections.abc import Sequence

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.records import SensorAge
from interlock.world.world import CELL, SIZES, Space, World

_NEAR = 0.04
"""Metres from the place within which a surface is its own, and does not hide it."""


def margin_at(
    place: Array, q: Array, world: World, scene: Scene, sensors: Sequence[SensorAge]
) -> float:
    """Metres, for the best camera that has the place in view with the robot at `q`.

    If none has, or the run holds no lenses, it is the largest margin of any camera.
    """
    lenses = {sensor.name: sensor.lens for sensor in sensors if sensor.lens.size}
    margins = [world.margin]
    for camera in scene.cameras:
        if camera.name not in lenses:
            continue
        fx, fy, cx, cy, width, height = lenses[camera.name]
        pose = camera.pose_at(world.robot, world.base, q)
        ray = place - pose[:3, 3]
        x, y, z = ray @ pose[:3, :3]
        in_view = z > 0 and 0 <= fx * x / z + cx < width and 0 <= fy * y / z + cy < height
        if in_view and not _is_hidden(place, ray, world):
            margins.append(allowance(camera, z, math.hypot(x, y, z), z / min(fx, fy)))
    return float(min(margins))


def allowance(camera: SceneCamera, depth: float, distance: float, pixel: float) -> float:
    """The sum of the allowances in docs/kernel.md, where a pixel is `pixel` metres wide."""
    sigma = camera.noise * depth**2
    reading = 4 * sigma / 3 + min(2 * sigma, pixel / 2) + 0.0005 + 0.75 * pixel
    doubt = camera.position_error + camera.angle_error * distance
    # The pose's doubt counts both along the ray and across it, and a cell by its diagonal.
    return reading + math.sqrt(2) * doubt + math.sqrt(3) * CELL


def _is_hidden(place: Array, ray: Array, world: World) -> bool:
    length = float(np.linalg.norm(ray))
    back = np.arange(_NEAR, min(length, np.ptp(world.bounds, axis=0).sum()), SIZES[1] / 2)
    points = place - np.outer(back / length, ray)
    return bool(len(points) and (world.state(points) == Space.OCCUPIED).any())
