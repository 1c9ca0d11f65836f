"""A simulated cell whose true errors are known, measured as a real one would be."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from support.graph import ROOM

from interlock import load_scene
from interlock.commission import rewriting
from interlock.commission.calibration import Calibrator
from interlock.commission.capture import Capture, Wiring
from interlock.commission.coverage import Coverage
from interlock.commission.gates import readiness
from interlock.commission.survey import survey
from interlock.config.scene import parse_scene
from interlock.config.values import Box, Pose
from interlock.records import JointState, Odometry, Twist, Velocity
from interlock_sim.rehearsal import empty, pinned, rehearse

TABLE = {"name": "table", "box": [1.6, 1.6, 0.04], "pose": {"position": [0.3, 0.0, -0.04]}}
CRATE = {"name": "crate", "box": [0.12, 0.12, 0.12], "pose": {"position": [0.55, 0.1, 0.0]}}
EXACT = {"position_error": 0.0, "angle_error": 0.0}
CAMERAS = [
    {"name": "left", "pose": {"position": [0.8, 0.7, 0.8], "look_at": [0.3, 0, 0.25]}, **EXACT},
    {"name": "right", "pose": {"position": [0.9, -0.7, 0.7], "look_at": [0.3, 0, 0.25]}, **EXACT},
    {"name": "wrist", "link": "panda_hand", "pose": {"position": [0.06, 0.0, 0.02]}, **EXACT},
]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rough")
    mask = np.ones((12, 16), np.uint8)
    mask[7:10, 5:11] = 0
    Image.fromarray(mask).save(folder / "mask.png")
    rough = {"width": 320, "height": 240, "shifted": 0.005, "turned": 0.009, "baseline": 0.05}
    cameras = {"left": rough | {"hole_mask": "mask.png"}, "right": rough | {"shifted": 0.03}}
    scene = {
        "robot": "panda",
        "start_clearance": 0.05,
        "cameras": CAMERAS,
        "touch": {"lower": [0.35, -0.2, -0.02], "upper": [0.65, 0.2, 0.15]},
        "sim": {
            "objects": [ROOM, TABLE, CRATE],
            "cameras": cameras | {"wrist": rough},
            "servo": {"bandwidth": 20},
        },
    }
    (folder / "cell.yaml").write_text("# My cell.\n" + json.dumps(scene))
    return rehearse(load_scene(folder / "cell.yaml"), seed=0)


@pytest.fixture(scope="module")
def found(watched):
    return survey(watched)


def states(capture):
    return {gate.name: gate.state for gate in readiness(capture)}


def test_a_rough_cell_fails_until_it_is_surveyed(watched, found, tmp_path):
    failed = {name for name, state in states(watched).items() if state == "fail"}
    assert failed >= {"tracking", *(f"calibration: {camera['name']}" for camera in CAMERAS)}

    rewriting.write(found, tmp_path / "new.yaml", pinned(watched.scene, 0))
    text = (tmp_path / "new.yaml").read_text()
    assert text.startswith("# My cell.") and not load_scene(tmp_path / "new.yaml").clear
    (tmp_path / "new.yaml").write_text(text.replace("\n#  - {lower", "\n  - {lower"))
    approved = load_scene(tmp_path / "new.yaml")
    assert list(approved.clear) == found.proposals
    assert set(states(rehearse(approved, seed=1)).values()) == {"pass"}


def test_each_true_pose_is_within_what_the_survey_declares(watched, found):
    truth = pinned(watched.scene, 0)["cameras"]
    for camera in found.scene.cameras:
        true = Pose(**truth[camera.name]["built"]["pose"]).matrix
        error = np.linalg.inv(true) @ camera.pose.matrix
        assert np.linalg.norm(error[:3, 3]) <= camera.position_error < 0.004
        assert Rotation.from_matrix(error[:3, :3]).magnitude() <= camera.angle_error < 0.005
        assert camera.noise == pytest.approx(0.002, rel=0.2)
        assert watched.cameras[camera.name].latency == pytest.approx(0.07, abs=0.015)
    assert list(found.disagreements) == [("left", "right")]


def test_proposals_fill_the_blind_space_and_leave_out_the_crate_and_table(watched, found):
    def proposed(point):
        return any(np.all(np.clip(point, b.lower, b.upper) == point) for b in found.proposals)

    filled = Coverage(found.approving(found.proposals), watched).share
    assert 1 - filled < (1 - found.coverage) / 3
    assert not proposed([0.55, 0.1, 0.06]) and not proposed([0.45, -0.1, -0.01])
    through = Box(lower=(0.5, 0.0, 0.05), upper=(0.6, 0.2, 0.2))
    assert empty(watched.scene, 0, [through]) == []


def test_stamps_that_lag_their_frames_are_measured(watched, monkeypatch):
    stream = watched.cameras["right"]
    # A frame stamped 60 ms late is paired with the joints of 60 ms later.
    late = [replace(view, track=np.roll(view.track, -6, axis=0)) for view in stream.moving]
    monkeypatch.setattr(stream, "moving", late)
    monkeypatch.setattr(watched, "scene", parse_scene({"robot": "panda", "cameras": CAMERAS[1:2]}))
    errors = Calibrator(watched).cameras["right"].stamp_errors
    assert errors and np.allclose(errors, -0.06, atol=0.009)


def test_what_was_not_heard_is_unmeasured_and_never_a_pass(watched):
    silent = states(Capture(watched.scene))
    assert silent.pop("keys") == "pass"
    assert set(silent.values()) == {"unmeasured"}
    assert survey(Capture(watched.scene)).result == "unknown"


def still_arm(gap=0.02, wiring=None):
    capture = Capture(parse_scene({"robot": "ur5"}))
    capture.wiring = wiring
    for now in np.arange(1, 4, gap):
        capture.add(JointState(now, capture.robot.joint_names, capture.robot.home), now)
        capture.command(now, {})
    return capture


def test_a_still_arm_shows_nothing_of_its_tracking():
    assert states(still_arm())["tracking"] == "unmeasured"
    assert states(still_arm())["joint feedback"] == "pass"
    assert states(still_arm(gap=0.3))["joint feedback"] == "fail"
    assert states(still_arm())["coverage"] == "fail"


def test_the_motors_need_one_writer_and_a_controller_with_the_same_joints():
    joints = still_arm().robot.joint_names
    for wiring, controller, writer in [
        (Wiring(controlled=joints[::-1]), "pass", "pass"),
        (Wiring(controlled=joints[1:], strangers=("/servo",)), "fail", "fail"),
        (Wiring(unheard=("/arm/joint_trajectory",)), "fail", "pass"),
        (Wiring(), "unmeasured", "pass"),
    ]:
        found = states(still_arm(wiring=wiring))
        assert (found["controller"], found["single writer"]) == (controller, writer)


@pytest.mark.parametrize(
    ("last", "coasts", "state"), [(0.2, 0.1, "pass"), (0.2, 99, "fail"), (0.0, 0.1, "unmeasured")]
)
def test_a_base_must_stop_when_its_commands_do(last, coasts, state):
    capture = Capture(parse_scene({"robot": "turtlebot"}))
    capture.add(Velocity(1.0, Twist(last)), 1.0)
    for now in np.arange(1, 5, 0.02):
        capture.add(Odometry(now, np.zeros(3), Twist(0.2 * (now < 1 + coasts))), now)
    assert states(capture)["command timeout"] == state


def test_a_key_that_others_can_read_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("INTERLOCK_KEY", str(tmp_path / "key"))
    assert states(still_arm())["keys"] == "pass"
    (tmp_path / "key").chmod(0o644)
    assert states(still_arm())["keys"] == "fail"
