"""The simulated operator: moves the arm through a few poses, and knows which space is empty."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from interlock.arrays import Array
from interlock.commission.capture import Capture
from interlock.config.scene import Scene
from interlock.config.values import Box, Pose
from interlock.records import Trajectory
from interlock.robot.transforms import apply
from interlock_sim.cameras import DepthCamera
from interlock_sim.config import SimCamera, sim_config
from interlock_sim.layout import Stream, generator, lay_out
from interlock_sim.plant import MujocoPlant
from interlock_sim.tour import tour

PAUSE = 0.8
"""Seconds at each pose."""


def rehearse(scene: Scene, seed: int) -> Capture:
    """Listen to a simulated cell while its arm is jogged about, with no gate."""
    capture = Capture(scene)
    with closing(MujocoPlant(scene, seed)) as plant:

        def run(seconds: float) -> None:
            end = plant.time + seconds
            while plant.time < end:
                for record in plant.step():
                    capture.add(record, plant.time)
                (target,), _ = plant.controller.sample(np.array([plant.time]))
                capture.command(plant.time, dict(zip(plant.joint_names, target, strict=True)))

        run(PAUSE)
        for times, rows in tour(scene, list(_shapes(scene, seed)), plant.state.positions, seed):
            speeds = np.gradient(rows, times, axis=0)
            speeds[[0, -1]] = 0.0
            plant.command(Trajectory(plant.time, plant.joint_names, times, rows, speeds))
            run(times[-1] + PAUSE)
    return capture


def pinned(scene: Scene, seed: int) -> dict[str, Any]:
    """The scene's `sim:`, with its cameras kept as this seed built them whatever is declared."""
    config, sim = sim_config(scene), dict(scene.sim or {})
    sim["cameras"] = {}
    for index, camera in enumerate(scene.cameras):
        own = config.cameras.get(camera.name, SimCamera())
        true = DepthCamera(camera, own, generator(seed, Stream.CAMERA, index))
        exact = {"pose": Pose.of(true.mount), "position_error": 0.0, "angle_error": 0.0}
        built = true.declared.model_copy(update=exact)
        own = own.model_copy(update={"built": built, "shifted": 0.0, "turned": 0.0})
        sim["cameras"][camera.name] = own.model_dump(mode="json", exclude_defaults=True)
    return sim


def empty(scene: Scene, seed: int, boxes: list[Box]) -> list[Box]:
    """Those boxes that hold no part of any object at the start."""
    shapes = [shape for _, shape in _shapes(scene, seed)]
    return [box for box in boxes if not any(_meets(box, shape) for shape in shapes)]


def _meets(box: Box, shape: Array) -> bool:
    overlap = np.minimum(shape.max(axis=0), box.upper) - np.maximum(shape.min(axis=0), box.lower)
    if overlap.min() < 1e-9:
        return False
    planes, bounds = ConvexHull(shape).equations, list(zip(box.lower, box.upper, strict=True))
    return bool(linprog(np.zeros(3), planes[:, :3], -planes[:, 3], bounds=bounds).status != 2)


def _shapes(scene: Scene, seed: int) -> Iterator[tuple[str, Array]]:
    for thing in lay_out(scene, sim_config(scene), seed):
        yield from ((thing.name, apply(thing.pose, shape)) for shape in thing.shapes)
