import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import trimesh
from support.cells import TABLE, cell, move, run_for

from interlock.records import DepthFrame
from interlock.robot.transforms import apply
from interlock_sim.kinematics import Kinematics
from interlock_sim.plant import MujocoPlant

EXACT = {"noise": 0, "position_error": 0, "angle_error": 0, "timestamp_error": 0}
OVERHEAD = {"name": "top", "pose": {"position": [3, 0, 1.5], "rpy": [np.pi, 0, 0]}}
FLOOR = {"name": "floor", "box": [4, 4, 0.1], "pose": {"position": [3, 0, -0.1]}}


def frames(scene, seconds=0.2, seed=0):
    with closing(MujocoPlant(scene, seed)) as plant:
        plant.command(move(plant, 0.01, 0.5))
        return [pair for pair in run_for(plant, seconds) if isinstance(pair[0], DepthFrame)]


def rays(frame, pose):
    """Through each pixel's centre, with unit depth, in the world's frame."""
    v, u = np.indices(frame.depth.shape)
    along = np.stack([(u - frame.cx) / frame.fx, (v - frame.cy) / frame.fy, np.ones(u.shape)], -1)
    return along @ pose[:3, :3].T


@pytest.mark.parametrize("size", [(640, 480), (423, 239)])
def test_a_slanted_floor_has_its_analytic_depth(size):
    camera = {"name": "c", "pose": {"position": [2, 0.3, 0.8], "look_at": [3, 0, 0]}, **EXACT}
    lens = {"width": size[0], "height": size[1], "holes": 0}
    floor = {**FLOOR, "box": [20, 20, 0.1]}
    scene = cell(cameras=[camera], sim={"objects": [floor], "cameras": {"c": lens}})
    ((frame, _), *_) = frames(scene)
    expected = -0.8 / rays(frame, scene.cameras[0].pose.matrix)[..., 2]
    # Half a pixel is 20 mm at the far end of this floor, so the centres are right to 1/30 of one.
    assert np.abs(np.diff(expected, axis=0)).max() > 0.02
    assert np.abs(frame.depth / 1000 - expected).max() < 0.0005 + 0.0003


def test_silhouettes_fall_between_the_right_pixels():
    block = {"name": "b", "box": [0.4, 0.3, 0.001], "pose": {"position": [3.1, 0.05, 0.5]}}
    block["pose"]["rpy"] = [0, 0, 0.3]
    sim = {"objects": [FLOOR, block], "cameras": {"top": {"holes": 0}}}
    scene = cell(cameras=[OVERHEAD | EXACT], sim=sim)
    ((frame, _), *_) = frames(scene)
    hits = rays(frame, scene.cameras[0].pose.matrix)[..., :2] * 0.9995 + (-0.1, -0.05)
    local = hits @ np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])
    outside = (np.abs(local) - (0.2, 0.15)).max(axis=-1) * frame.fx
    assert (frame.depth[outside < -0.1] < 1002).all()
    assert (frame.depth[outside > 0.1] == 1500).all()


def test_a_wrist_camera_shows_the_fingers_and_the_table():
    mount = {"position": [0.09, 0, -0.02], "rpy": [-0.4, 0, np.pi / 2]}
    camera = {"name": "c", "link": "panda_hand", "pose": mount, **EXACT}
    lens = {"width": 64, "height": 48, "holes": 0, "near": 0.02}
    scene = cell(cameras=[camera], sim={"objects": [TABLE], "cameras": {"c": lens}})
    with closing(MujocoPlant(scene)) as plant:
        frame = next(r for r, _ in run_for(plant, 0.2) if isinstance(r, DepthFrame))
    robot = scene.load_robot()
    poses = Kinematics(robot).poses(robot.home)
    solids = [trimesh.convex.convex_hull(apply(poses[p.link], p.vertices)) for p in robot.parts]
    solids.append(trimesh.creation.box(bounds=[[-1, -1, -0.04], [1, 1, 0]]))
    pose = poses["panda_hand"] @ scene.cameras[0].pose.matrix
    directions = rays(frame, pose).reshape(-1, 3)
    points, index, _ = trimesh.util.concatenate(solids).ray.intersects_location(
        np.tile(pose[:3, 3], (len(directions), 1)), directions, multiple_hits=False
    )
    expected = (points - pose[:3, 3]) @ pose[:3, 2]
    assert (expected < 0.2).sum() > 50 and (expected > 0.4).sum() > 500
    assert np.mean(np.abs(frame.depth.ravel()[index] / 1000 - expected) < 0.001) > 0.998


def test_noise_holes_and_lateness_are_as_declared():
    scene = cell(cameras=[{**OVERHEAD, "angle_error": 0}], sim={"objects": [FLOOR]})
    arrivals = frames(scene, 1.1)
    assert len(arrivals) in (10, 11)
    assert all(0.035 <= arrived - frame.stamp <= 0.105 for frame, arrived in arrivals)
    first, second = (frame.depth.astype(float) for frame, _ in arrivals[:2])
    assert np.mean(first == 0) == pytest.approx(0.02, abs=0.002)
    assert first[first > 0].std() == pytest.approx(2 * 1.5**2, rel=0.02)
    both = (first > 0) & (second > 0)
    assert abs(np.corrcoef(first[both], second[both])[0, 1]) < 0.01


def test_the_seed_fixes_the_images():
    scene = cell(cameras=[OVERHEAD], sim={"objects": [FLOOR]})
    first, again, other = (frames(scene, seed=seed)[0][0].depth for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).mean() > 0.5


def test_what_is_out_of_range_gives_no_reading():
    for lens in ({"far": 1.4}, {"near": 1.6}):
        scene = cell(cameras=[OVERHEAD], sim={"objects": [FLOOR], "cameras": {"top": lens}})
        assert not frames(scene)[0][0].depth.any()


def faulty(kind):
    fault = {"kind": kind, "camera": "top", "at": 0.3, "lasts": 0.5}
    cameras = [OVERHEAD, {**OVERHEAD, "name": "other"}]
    arrivals = frames(cell(cameras=cameras, sim={"objects": [FLOOR], "faults": [fault]}), 1.2)
    top = [frame for frame, _ in arrivals if frame.sensor == "top"]
    assert len({f.depth.tobytes() for f, _ in arrivals if f.sensor == "other"}) >= 11
    assert top[-1].stamp > 1 and top[-1].depth.any()
    return [frame.depth for frame in top if 0.31 < frame.stamp < 0.79]


def test_a_camera_can_die_freeze_or_go_blank_and_recover():
    assert faulty("camera_dies") == []
    frozen, blank = faulty("camera_freezes"), faulty("camera_blanks")
    assert len(frozen) >= 4 and frozen[0].any() and all((f == frozen[0]).all() for f in frozen)
    assert len(blank) >= 4 and not np.any(blank)


def test_it_renders_with_no_display_though_mujoco_was_imported_first():
    code = """
import mujoco
from interlock_sim.render import Canvas
Canvas(mujoco.MjModel.from_xml_string("<mujoco/>"), 8, 8).close()
"""
    unset = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")
    bare = {name: value for name, value in os.environ.items() if name not in unset}
    done = subprocess.run([sys.executable, "-c", code], env=bare, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
