"""The margin by which a stop is judged, against how far surfaces really stand out in a world."""

import numpy as np
import pytest
from support.records import slider_scene

from interlock import Camera, Space, World
from interlock.evidence.sight import margin_at
from interlock.records import SensorAge

WALL, Q = 0.6, np.zeros(1)
LENS = np.array([580.0, 580.0, 79.5, 59.5, 160, 120])
PLACE = np.array([WALL - 0.01, 0, 0.5])


def eye(name, distance, **keys):
    pose = {"position": [WALL - distance, 0, 0.5], "look_at": [WALL, 0, 0.5]}
    return {"name": name, "pose": pose} | keys


def watched(folder, *cameras):
    """A world in which each camera has seen a wall square on."""
    scene = slider_scene(folder, cameras=list(cameras))
    world, rng = World(scene.load_robot()), np.random.default_rng(0)
    for one in scene.cameras:
        distance = WALL - one.pose.matrix[0, 3]
        depth = rng.normal(distance, one.noise * distance**2, (120, 160)).astype(np.float32)
        lens = Camera(*LENS[:4], one.noise, one.position_error, one.angle_error)
        world.integrate(depth, lens, one.pose.matrix, Q)
    return world, scene, [SensorAge(one.name, "", 0.0, 1.0, lens=LENS) for one in scene.cameras]


def stand_out(world):
    """Metres before the wall of the furthest cell that is not clear."""
    across = np.linspace(-0.02, 0.02, 17)
    points = np.stack(np.meshgrid(np.arange(-0.05, 0, 0.0005), across, across), -1).reshape(-1, 3)
    return -points[world.state(points + (WALL, 0, 0.5)) != Space.CLEAR, 0].min()


@pytest.mark.parametrize("near", [0.5, 1.0])
@pytest.mark.parametrize("errors", [{}, {"position_error": 0.001, "angle_error": 0.001}])
def test_the_margin_is_the_best_cameras_and_close_to_what_the_world_keeps(tmp_path, near, errors):
    world, scene, sensors = watched(tmp_path, eye("far", 1.6), eye("near", near, **errors))
    margin = margin_at(PLACE, Q, world, scene, sensors)
    assert stand_out(world) <= margin <= stand_out(world) + 0.007
    assert margin < 0.8 * world.margin


def test_a_camera_that_cannot_see_the_place_does_not_count(tmp_path):
    world, scene, sensors = watched(tmp_path, eye("near", 0.5))
    assert margin_at(PLACE + (0, 0.2, 0), Q, world, scene, sensors) == world.margin
    assert margin_at(PLACE, Q, world, scene, []) == world.margin
    world.set_boxes([[WALL - 0.2, 0, 0.5]], 0.02, Space.OCCUPIED)
    assert margin_at(PLACE, Q, world, scene, sensors) == world.margin
