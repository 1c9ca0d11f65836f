"""Conversions, checked against rclpy's own serialisation."""

from array import array
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from octomap_msgs.msg import Octomap
from rclpy.serialization import deserialize_message, serialize_message
from support.cell import open_scene
from support.graph import CAMERA
from trajectory_msgs.msg import JointTrajectory

from interlock import InputError
from interlock.records import DepthFrame, JointState, Trajectory
from interlock_ros import standard
from interlock_ros.interfaces import message_files

ROOT = Path(__file__).parents[2]


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def frame(dtype=np.uint16):
    depth = np.arange(12 * 16).reshape(12, 16) + 500
    depth = depth.astype(dtype) if dtype == np.uint16 else (depth / 1000).astype(dtype)
    return DepthFrame("eye", 12.25, depth, 20.0, 21.0, 7.5, 5.5)


def test_the_message_files_follow_from_the_records():
    files = {path.name: path.read_text() for path in ROOT.glob("msgs/interlock_msgs/msg/*")}
    assert files == message_files(), "run `make interfaces`"


@pytest.mark.parametrize("padding", range(8))
@pytest.mark.parametrize("points", [1, 2, 25])
def test_ros_reads_a_trajectory_as_it_was_meant(points, padding):
    random = np.random.default_rng(points)
    positions, velocities = random.normal(size=(2, points, 3))
    names, times = ("a", "é", "c" * (1 + padding)), 0.07 * np.arange(points)
    data = standard.trajectory_bytes(Trajectory(1.7e9 + 0.25, names, times, positions, velocities))
    message = deserialize_message(data, JointTrajectory)
    assert message.header.stamp.sec == 1_700_000_000
    assert message.header.stamp.nanosec == pytest.approx(250_000_000, abs=500)
    assert not any(point.accelerations or point.effort for point in message.points)
    back = standard.trajectory(message)
    assert back.joint_names == names
    assert back.times == pytest.approx(times, abs=1e-9)
    assert np.array_equal(back.positions, positions)
    assert np.array_equal(back.velocities, velocities)


@pytest.mark.parametrize("velocities", [[], [0.5, -0.5]])
def test_joint_states_survive_the_wire(velocities):
    state = JointState(3.01, ("b", "a"), np.array([0.1, 0.2]), np.array(velocities))
    back = standard.joint_state(sent(standard.joint_state_message(state)))
    assert (back.stamp, back.names) == (3.01, ("b", "a"))
    assert (back.positions.tolist(), back.velocities.tolist()) == ([0.1, 0.2], velocities)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("slack", [0, 3])
def test_depth_is_read_in_any_byte_order_and_row_length(dtype, order, slack):
    original = frame(dtype)
    image, info = standard.depth_messages(original)
    rows = original.depth.astype(np.dtype(dtype).newbyteorder(order))
    image.data = array("B", b"".join(row.tobytes() + b"\xff" * slack for row in rows))
    image.step, image.is_bigendian = image.step + slack, int(order == ">")
    back = standard.depth_frame("eye", sent(image), sent(info))
    assert back.depth.dtype == dtype and np.array_equal(back.depth, original.depth)
    assert (back.stamp, back.fx, back.fy, back.cx, back.cy) == (12.25, 20.0, 21.0, 7.5, 5.5)


def test_intrinsics_follow_binning_and_the_region_of_interest():
    image, info = standard.depth_messages(frame())
    info.width, info.height, info.binning_x, info.binning_y = 64, 48, 2, 2
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 10, 4, 32, 24
    info.p, info.k = np.zeros(12), np.array([80.0, 0, 32, 0, 80, 24, 0, 0, 1])
    back = standard.depth_frame("eye", image, info)
    assert (back.fx, back.fy, back.cx, back.cy) == (40, 40, 11, 10)


@pytest.mark.parametrize(
    ("image_changes", "info_changes", "words"),
    [
        ({"encoding": "rgb8"}, {}, "'rgb8' is not depth; use 16UC1 or 32FC1"),
        ({"data": array("B", bytes(10))}, {}, "10 bytes"),
        ({"step": 2, "data": array("B", bytes(24))}, {}, "rows of 2"),
        ({"width": 0}, {}, "0×12"),
        ({"width": 2**31, "height": 2**31}, {}, "not within"),
        ({}, {"width": 32, "height": 24}, "CameraInfo is for 32×24"),
        ({}, {"p": np.zeros(12), "k": np.zeros(9)}, "not calibrated"),
    ],
)
def test_an_unusable_image_is_refused_with_its_cause(image_changes, info_changes, words):
    messages = standard.depth_messages(frame())
    for message, changes in zip(messages, (image_changes, info_changes), strict=True):
        for name, value in changes.items():
            setattr(message, name, value)
    with pytest.raises(InputError, match=words):
        standard.depth_frame("eye", *messages)


@pytest.mark.parametrize(
    ("name", "usable"), [("/world", False), ("panda_link0", False), ("panda_hand", True)]
)
def test_a_cloud_that_was_moved_out_of_its_sensors_frame_is_refused(name, usable):
    wrist = {"name": "eye", "link": "panda_hand", "pose": {"position": [0.003, 0, 0]}}
    scene, message = open_scene(cameras=[wrist]), standard.cloud_message(frame())
    message.header.frame_id = name
    with nullcontext() if usable else pytest.raises(InputError, match="must be in the sensor's"):
        assert standard.cloud(scene, scene.cameras[0], message).points.size


def test_a_cloud_holds_the_frames_points():
    original = frame()
    original.depth[0, 0] = 0
    scene = open_scene(cameras=[CAMERA])
    points = standard.cloud(scene, scene.cameras[0], sent(standard.cloud_message(original))).points
    z = original.depth[2, 12] / 1000
    assert points[2, 12] == pytest.approx([4.5 / 20 * z, -3.5 / 21 * z, z])
    assert np.isnan(points[0, 0]).all()


def test_a_tree_in_another_frame_is_refused():
    message = Octomap(binary=True, id="OcTree", resolution=0.02, data=array("b", [-1, 2]))
    message.header.frame_id = "map"
    assert standard.tree("octomap", "map", sent(message)).data == b"\xff\x02"
    with pytest.raises(InputError, match="'map', not the scene's 'world'"):
        standard.tree("octomap", "world", message)
