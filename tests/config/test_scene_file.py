import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import interlock
from interlock import InputError, load_scene
from interlock.config.declared import declared_world
from interlock.config.values import Pose
from interlock.files import shipped

SCENE = """\
# Caméra au plafond
robot: panda
start_clearance: 5e-2
clear:
  - {lower: [-1, -1, -1], upper: [1, 1, 1.5]}
fixtures:
  - {name: no, mesh: meshes/post.stl, scale: 1e-3, pose: {position: [0, 0.31, 0.5]}}
cameras:
  - name: top
    pose: {position: [1, 0, 1], look_at: [0, 0, 0]}
movable:
sim: {secret: 1}
"""
CAMERA = "cameras: [{name: c, pose: {}, %s}]"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box((20, 20, 400)).export(tmp_path / "meshes/post.stl")

    def load(text, encoding="utf-8"):
        (tmp_path / "cell.yaml").write_bytes(text.encode(encoding))
        return load_scene(tmp_path / "cell.yaml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    scene = load(SCENE.replace("\n", "\r\n"), encoding)
    assert scene.model_dump() == load(SCENE).model_dump()
    assert (scene.start_clearance, scene.fixtures[0].name, scene.movable) == (0.05, "no", ())
    assert scene.cameras[0].info == "top/depth/camera_info"


def test_a_saved_scene_loads_from_elsewhere_without_sim(load, tmp_path):
    scene = load(SCENE)
    (tmp_path / "run").mkdir()
    scene.save(tmp_path / "run/scene.yaml")
    again = load_scene(tmp_path / "run/scene.yaml")
    assert again.model_dump() == scene.model_dump()
    assert (scene.sim, again.sim, scene.without_sim().sim) == ({"secret": 1}, None, None)


def test_the_declared_world_has_the_clear_volumes_and_fixtures(load):
    scene = load(SCENE)
    robot = scene.load_robot()
    kernel = interlock.Kernel(robot, declared_world(scene, robot))
    assert kernel.check_path([robot.home]).outcome == "clear"
    verdict = kernel.check_path([robot.home, robot.home + 2 * np.eye(8)[0]])
    assert (verdict.outcome, verdict.other) == ("blocked", "no")


def test_poses_agree_with_scipy():
    turn = Rotation.from_euler("xyz", (0.3, -1.1, 2.0))
    for pose in (Pose(rpy=(0.3, -1.1, 2.0)), Pose(quaternion_xyzw=tuple(-turn.as_quat()))):
        np.testing.assert_allclose(pose.matrix[:3, :3], turn.as_matrix(), atol=1e-12)
    level = Pose(look_at=(1, 0, 0)).matrix[:3, :3]
    np.testing.assert_allclose(level.T, [(0, -1, 0), (0, 0, -1), (1, 0, 0)])


@pytest.mark.parametrize("name", shipped("scenes"))
def test_a_shipped_scene_loads_by_name(name):
    assert load_scene(name).name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("camera: []", "camera: unknown key.*did you mean 'cameras'.*robot, frame, base"),
        ("lease: 1\nlease: 2", 'line 3: found duplicate key "lease"$'),
        ("touch:\n\tspeed: 1", "line 3: found character"),
        ("lease: [", "line 2: expected"),
        ("lease: true", "lease: should be a number"),
        ("lease: .nan", "lease: should be a finite number"),
        ("lease: 0,2", "lease: should be a valid number.*'0,2'"),
        ("start_clearance: 50", "start_clearance: should be less than or equal to 0.5"),
        ("clear: {lower: [0, 0, 0]}", "clear: should be a list"),
        ("clear: [{lower: [0, 0, 0]}]", r"clear\[0\].upper: missing"),
        ("clear: [{lower: [0, 0], upper: [1, 1, 1]}]", r"clear\[0\].lower: should be a list of 3"),
        ("clear: [{lower: [0, 2, 0], upper: [1, 1, 1]}]", r"clear\[0\]: lower .* y is 2 and 1"),
        ("base: {rpy: [0, 0, 90]}", "base: rpy is in radians"),
        ("base: {rpy: [0, 0, 0], look_at: [1, 0, 0]}", "base: give one of rpy, quaternion_xyzw"),
        ("base: {quaternion_xyzw: [0, 0, 0, 0]}", "base: quaternion_xyzw should have length 1"),
        ("fixtures: [{name: f}]", r"fixtures\[0\]: give one of box, cylinder, sphere, mesh"),
        ("fixtures: [{name: f, mesh: gone.stl}]", r"fixtures\[0\]: cannot find .*gone.stl"),
        ("fixtures: [{name: f, sphere: 1}, {name: f, sphere: 2}]", "'f' is used twice"),
        ("movable: [{lower: [0, 0, 0], upper: [1, 1, 1]}]", "movable: needs a `touch`"),
        ("octomap: {file: meshes/post.stl}", "octomap.file: .*not an OctoMap"),
        (CAMERA % "nois: 1", r"cameras\[0\].nois: unknown key.*noise, position_error"),
        (CAMERA % "link: hand", r"cameras\[0\].link: unknown link 'hand'.*panda_hand"),
        (CAMERA % "depth_topic: a b", r"cameras\[0\].depth_topic: 'a b' is not a ROS name"),
        ("sim: &a {x: *a}", "nested more than 20 deep"),
        ("sim: " + "[" * 5000, "nested more than 20 deep"),
        ("sim: !!python/object/apply:os.getcwd []", "line 2: could not determine a constructor"),
        ("#" * 300_000, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_key(load, text, message):
    with pytest.raises(InputError, match=f"cell.yaml: .*{message}") as caught:
        load(f"robot: panda\n{text}")
    assert "\n" not in str(caught.value)


def test_an_unknown_name_lists_the_shipped_ones(load):
    with pytest.raises(InputError, match=r"cell.yaml: robot: .*panda, .*so101, .*ur5"):
        load("robot: pnda")
    with pytest.raises(InputError, match=r"shipped scenes: .*shelf"):
        load_scene("shelv")
