import numpy as np
import pytest
import trimesh
from support.commands import command

from interlock import load_robot, load_scene
from interlock.commission import passes
from interlock.commission.frames import placed
from interlock.commission.starter import guess_gripper
from interlock.config.scene import parse_scene
from interlock.errors import InputError
from interlock.robot.transforms import from_rpy

XACRO = """<robot name="stick" xmlns:xacro="http://www.ros.org/wiki/xacro">
<link name="null"/>
<link name="arm: [1]"><collision><origin xyz="0.2 0 0.1"/>
  <geometry><box size="$(arg length) 0.04 0.04"/></geometry></collision></link>
<joint name="1e3" type="revolute"><parent link="null"/><child link="arm: [1]"/><axis xyz="0 0 1"/>
  <limit lower="-1" upper="2" velocity="7" effort="1"/></joint>
</robot>"""


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick.xacro").write_text(XACRO)
    return tmp_path / "stick.xacro"


def test_inspect_reports_a_xacro_and_steps_it(stick, capsys):
    code, report = command(capsys, "inspect", stick, "length:=0.4")
    assert code == 0 and "held still" in report["mujoco"]
    assert [(j["name"], j["lower"], j["upper"]) for j in report["joints"]] == [("1e3", -1, 2)]
    assert report["reach"] == pytest.approx(0.42, abs=0.02)


def test_inspect_measures_a_mesh_and_names_one_in_millimetres(tmp_path, capsys):
    trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / "box.obj")
    trimesh.creation.box((100, 200, 300)).export(tmp_path / "box.stl")
    code, report = command(capsys, "inspect", tmp_path / "box.obj")
    assert code == 0 and report["size"] == pytest.approx([0.1, 0.2, 0.3])
    code, report = command(capsys, "inspect", tmp_path / "box.stl")
    assert code == 2 and "millimetres" in report["error"]


def test_init_writes_a_slow_robot_that_may_not_move_and_overwrites_nothing(stick, capsys):
    out = stick.parent / "my cell"
    assert command(capsys, "init", stick, "length:=0.4", "--out", out)[0] == 0
    scene = load_scene(out / "scene.yaml")
    robot = scene.load_robot()
    assert (robot.joint_names, robot.max_velocity[0], scene.frame) == (("1e3",), 1.0, "null")
    assert not (scene.clear or scene.touch or scene.hardware.move)

    (out / "scene.yaml").write_text("mine")
    (out / "robot.yaml").unlink()
    assert command(capsys, "init", stick, "length:=0.4", "--out", out)[0] == 2
    assert [path.read_text() for path in out.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["panda", "so101"])
def test_the_guessed_gripper_is_the_shipped_one(name):
    robot = load_robot(name)
    guess, (known,) = guess_gripper(robot), robot.grippers
    assert (guess.joint, guess.hand) == (known.joint, known.hand)
    assert (guess.open > guess.closed) == (known.open > known.closed)
    assert set(guess.fingers) <= set(known.fingers)
    assert guess_gripper(load_robot("ur5")) is None


def test_tf_places_cameras_in_the_world_and_on_links():
    one, two = from_rpy((1, 0, 0.5), (0.1, 0.2, 0.3)), from_rpy((0, 0.02, 0), (-1.5, 0, -1.5))
    tree = {
        "panda_link0": ("stand", np.linalg.inv(one)),
        "eye": ("stand", two),
        "wrist": ("panda_hand", two),
        "lost": ("odom", two),
    }

    def camera(frame):
        keys = {"robot": "panda", "base": {"position": [0, 0, 1]}}
        scene = parse_scene(keys | {"cameras": [{"name": "a", "tf_frame": frame}]})
        return placed(scene, tree).cameras[0]

    wanted = from_rpy((0, 0, 1), (0, 0, 0)) @ one @ two
    assert camera("eye").link is None and np.allclose(camera("eye").pose.matrix, wanted, atol=1e-5)
    assert camera("/wrist").link == "panda_hand"
    assert np.allclose(camera("wrist").pose.matrix, two, atol=1e-5)
    for frame, words in (("lost", "does not tie"), ("eyes", "did you mean 'eye'")):
        with pytest.raises(InputError, match=words):
            camera(frame)


def test_a_pass_holds_only_for_that_scene_and_domain_and_for_a_time(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    checked = parse_scene({"robot": "ur5"})
    scene = parse_scene({"robot": "ur5", "hardware": {"move": True}})

    def refuses(words, scene=scene, domain=7):
        with pytest.raises(InputError, match=words):
            passes.require(scene, domain)

    refuses("not been checked")
    passes.save(checked, 7, [])
    passes.require(scene, 7)
    refuses("move: true", checked)
    refuses("not been checked", domain=8)
    refuses("not been checked", scene.model_copy(update={"start_clearance": 0.1}))
    with monkeypatch.context() as later:
        later.setattr("time.time", lambda: 1e11)
        refuses("expired")
    passes.save(checked, 7, ["tracking"])
    refuses("did not pass: tracking")
