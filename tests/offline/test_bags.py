"""Bags written by `rosbags`, of an arm that turns towards a wall which only depth shows."""

import json
from functools import cache

import numpy as np
import octomap
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation
from support.cell import EVERYWHERE
from support.checking import check

from interlock import load_robot
from interlock.robot.transforms import look_at

PANDA = load_robot("panda")
EYE, WALL = (0.2, -1.0, 0.5), 0.33
"""The camera looks along y, at a wall that stands across y = 0.33."""
DEPTH, INFO = "/cell/eye/depth/image_rect_raw", "/cell/eye/depth/camera_info"


def state(time):
    return PANDA.home + np.eye(8)[0] * 0.6 * time


def reach(time):
    """The greatest y of any part."""
    poses = [(part, PANDA.pose(state(time), part.link)) for part in PANDA.parts]
    return max((part.vertices @ pose[1, :3] + pose[1, 3]).max() for part, pose in poses)


@cache
def types(ros1):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    tree = "std_msgs/Header header\nbool binary\nstring id\nfloat64 resolution\nint8[] data"
    store.register(get_types_from_msg(tree, "octomap_msgs/msg/Octomap"))
    if ros1:
        text = "geometry_msgs/TransformStamped[] transforms"
        store.register(get_types_from_msg(text, "tf2_msgs/msg/TFMessage"))
    return store


@cache
def wall_tree():
    """Free space up to a cell before the wall, in 30 mm cells."""
    tree = octomap.OcTree(0.03)
    cells = (np.mgrid[-15:28, -12:12, -2:33].reshape(3, -1).T + 0.5) * 0.03
    for occupied in (False, True):
        tree.updateNodes(cells[(cells[:, 1] > WALL - 0.03) == occupied], occupied)
    return np.frombuffer(tree.writeBinary().partition(b"\ndata\n")[2], np.int8)


def write(
    path, seconds, depth=lambda time, image: image, joints=lambda time, q: q, tf=False, sent="image"
):
    ros1 = path.suffix == ".bag"
    store, rng, connections = types(ros1), np.random.default_rng(0), {}

    def make(kind, *values):
        return store.types[kind.replace("/", "/msg/")](*values)

    def header(time, frame=""):
        stamp = make("builtin_interfaces/Time", *divmod(round((100 + time) * 1e9), 10**9))
        return make("std_msgs/Header", *[0] * ros1, stamp, frame)

    def put(topic, time, message):
        kind = message.__msgtype__
        if topic not in connections:
            connections[topic] = writer.add_connection(topic, kind, typestore=store)
        data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, kind)
        writer.write(connections[topic], round((100 + time) * 1e9), data)

    def transform(parent, child, pose):
        turn = make("geometry_msgs/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat())
        both = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", *pose[:3, 3]), turn)
        return make("geometry_msgs/TransformStamped", header(0, parent), child, both)

    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
    writer = (
        rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    )
    with writer:
        if tf:
            room, eye = look_at((1, 2, 3), (0, 0, 0)), look_at(EYE, (0.2, 0, 0.5))
            both = [transform("room", "panda_link0", room), transform("room", "eye", room @ eye)]
            put("/tf_static", 0, make("tf2_msgs/TFMessage", both))
        for tick in range(round(50 * seconds)):
            time, none = tick / 50, np.empty(0)
            # The arm in reverse order, and the gripper in a message of its own.
            for part in (slice(6, None, -1), slice(7, 8)):
                if (q := joints(time, state(time))) is not None:
                    fields = list(PANDA.joint_names[part]), q[part].copy(), none, none
                    put(
                        "/cell/joint_states",
                        time,
                        make("sensor_msgs/JointState", header(time), *fields),
                    )
            clean = 1000 * (WALL - EYE[1]) + rng.normal(0, 1, (60, 80))
            if tick % 10 == 1 and sent == "tree":
                tree = header(time, "world"), True, "OcTree", 0.03, wall_tree()
                put("/cell/octomap_binary", time, make("octomap_msgs/Octomap", *tree))
            elif tick % 10 == 1 and sent != "image":
                v, u = np.indices(clean.shape)
                # Padded, with z first and a hole.
                points = np.stack((1 + 0 * u, 0 * u, (u - 39.5) / 50, (v - 29.5) / 50), -1)
                points = (points * clean[..., None] / 1000).astype("<f4")
                points[5, 5] = np.nan
                places = zip("zxy", (0, 8, 12), strict=True)
                fields = [make("sensor_msgs/PointField", *one, 7, 1) for one in places]
                layout = 60, 80, fields, False, 16, 16 * 80, points.view(np.uint8).ravel(), False
                cloud = make("sensor_msgs/PointCloud2", header(time, sent), *layout)
                put("/cell/eye/points", time, cloud)
            elif tick % 10 == 1 and (image := depth(time, clean.astype("<u2"))) is not None:
                encoding = {2: "16UC1", 4: "32FC1"}[image.itemsize]
                pixels = encoding, 0, 80 * image.itemsize, image.view(np.uint8).ravel()
                put(DEPTH, time, make("sensor_msgs/Image", header(time, "eye"), 60, 80, *pixels))
                p = np.array([[50.0, 0, 39.5, 0], [0, 50, 29.5, 0], [0, 0, 1, 0]])
                lens = "", none, p[:, :3].ravel(), np.eye(3).ravel(), p.ravel(), 0, 0
                roi = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
                put(INFO, time, make("sensor_msgs/CameraInfo", header(time), 60, 80, *lens, roi))
    return path


def scene(folder, **camera):
    """It declares everything clear, so only the bag's depth can fail a path."""
    camera = {"name": "eye", "pose": {"position": EYE, "look_at": [0.2, 0, 0.5]}} | camera
    content = {"robot": "panda", "clear": EVERYWHERE, "cameras": [camera]}
    (folder / "cell.yaml").write_text(json.dumps(content))
    return "--scene", folder / "cell.yaml"


def assert_fails_at_the_wall(code, report):
    found = next(one for one in report["findings"] if one["result"] == "fail")
    assert (code, found["cause"]) == (1, "occupied")
    assert WALL - 0.06 < reach(float(found["first"].removesuffix(" s"))) < WALL


@pytest.mark.parametrize("name", ["sqlite", "mcap", "old.bag"])
def test_a_bags_depth_rebuilds_the_world(tmp_path, name):
    assert reach(2.4) > WALL
    assert_fails_at_the_wall(*check(write(tmp_path / name, 2.4), *scene(tmp_path)))


def test_a_path_short_of_the_wall_passes_from_a_folder_or_its_file(tmp_path):
    bag = write(tmp_path / "mcap", 0.8, lambda time, image: image.astype("<f4") / 1000)
    for path in (bag, *bag.glob("*.mcap")):
        code, report = check(path, *scene(tmp_path))
        assert (code, report["rows"], report["findings"]) == (0, 40, [])


def test_with_no_scene_the_bags_own_transforms_place_its_camera(tmp_path):
    assert_fails_at_the_wall(*check(write(tmp_path / "a", 2.4, tf=True), "--robot", "panda"))
    code, report = check(write(tmp_path / "b", 0.1), "--robot", "panda")
    assert code == 2 and "give a --scene" in report["error"]
    assert check(write(tmp_path / "c", 0.1, lambda *_: None), "--robot", "panda")[0] == 0


def test_a_bags_clouds_rebuild_the_world(tmp_path):
    bag = write(tmp_path / "a", 2.4, tf=True, sent="eye")
    assert_fails_at_the_wall(*check(bag, "--robot", "panda"))
    by_tf = scene(tmp_path, cloud_topic="eye/points", pose={}, tf_frame="eye")
    assert_fails_at_the_wall(*check(bag, *by_tf))
    short = write(tmp_path / "b.bag", 0.8, sent="eye")
    assert check(short, *scene(tmp_path, cloud_topic="eye/points"))[0] == 0
    code, report = check(write(tmp_path / "c", 0.1, sent="panda_link0"), "--robot", "panda")
    assert code == 0 and "/cell/eye/points went unused" in json.dumps(report)


def test_a_bags_octomap_becomes_the_world(tmp_path):
    path = tmp_path / "cell.yaml"
    path.write_text("robot: panda\noctomap: {topic: octomap_binary}")
    assert_fails_at_the_wall(*check(write(tmp_path / "a", 2.4, sent="tree"), "--scene", path))
    assert check(write(tmp_path / "b.bag", 0.8, sent="tree"), "--scene", path)[0] == 0


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ({"depth": lambda time, image: image if time < 0.1 else None}, "eye (eye/depth"),
        ({"depth": lambda time, image: image.astype("<f4")}, "looks like millimetres"),
        ({"joints": lambda time, q: None if 0.2 < time < 0.6 else q}, "readings stopped"),
        ({"joints": lambda time, q: np.degrees(q) if time > 0.3 else q}, "use radians"),
    ],
)
def test_what_a_bag_does_not_show_is_unknown(tmp_path, faults, words):
    code, report = check(write(tmp_path / "bag", 0.8, **faults), *scene(tmp_path))
    assert code == 3 and words in json.dumps(report["findings"])


def test_a_wrong_topic_robot_or_file_is_named(tmp_path):
    bag = write(tmp_path / "mcap", 0.1)
    assert DEPTH in check(bag, *scene(tmp_path, depth_topic="eye/dpeth"))[1]["error"]
    assert "/cell/joint_states" in check(bag, *scene(tmp_path), "--topic", "joints")[1]["error"]
    assert "has no shoulder_pan" in check(bag, *scene(tmp_path), "--robot", "so101")[1]["error"]
    (file,) = bag.glob("*.mcap")
    file.write_bytes(file.read_bytes()[:-2000])
    assert "cannot be read as a bag" in check(file, *scene(tmp_path))[1]["error"]
