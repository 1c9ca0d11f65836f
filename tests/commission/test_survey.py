"""A simulated cell whose true errors are known, measured as a real one would be."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from support.graph import ROOM

from interlock import InputError, Space, load_scene
from interlock.authority.key import Key
from interlock.commission import passes, rewriting
from interlock.commission.calibration import Calibrator
from interlock.commission.capture import Capture, Wiring
from interlock.commission.coverage import Coverage
from interlock.commission.gates import readiness
from interlock.commission.survey import survey
from interlock.commission.view import Picture, View
from interlock.config.scene import parse_scene
from interlock.config.values import Box, Pose
from interlock.records import Cloud, JointState, Odometry, Twist, Velocity
from interlock.world.bridge import Bridge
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
    (tmp_path / "new.yaml").write_text(
        text.replace("\n#  - {lower", "\n  - {lower").replace("#v", "v")
    )
    approved = load_scene(tmp_path / "new.yaml")
    assert list(approved.clear) == found.proposals and approved.kept_views()
    assert set(states(rehearse(approved, seed=1)).values()) == {"pass"}


def test_rewriting_keeps_comments_and_no_camera_inherits_anothers_link(found, tmp_path):
    (tmp_path / "cell.yaml").write_text(
        "robot: panda\n"
        "clear:\n- {lower: [0, 0, 1], upper: [1, 1, 2]}  # Checked.\n"
        "#  - {lower: [9, 9, 9], upper: [10, 10, 10]}\n"
        "# Both alike.\n"
        "cameras:\n- &eye {name: wrist, tf_frame: a}\n- {<<: *eye, name: left, tf_frame: b}\n"
    )
    left, _, wrist = found.scene.cameras
    scene = load_scene(tmp_path / "cell.yaml").model_copy(update={"cameras": (wrist, left)})
    rewriting.write(replace(found, scene=scene), tmp_path / "new.yaml")
    assert load_scene(tmp_path / "new.yaml").model_dump() == scene.model_dump()
    text = (tmp_path / "new.yaml").read_text()
    assert "# Checked." in text and "# Both alike." in text and "[9, 9, 9]" not in text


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
    assert not proposed([0.55, 0.1, 0.123]) and proposed([0.55, 0.1, 0.2])
    through = Box(lower=(0.5, 0.0, 0.05), upper=(0.6, 0.2, 0.2))
    assert empty(watched.scene, 0, [through]) == []


def test_kept_views_clear_what_the_first_pose_hides_and_nothing_solid(watched, found, tmp_path):
    found.write_views(tmp_path / "views.npz")
    around = np.random.default_rng(0).uniform((0.4, -0.05, -0.02), (0.7, 0.25, 0.2), (20_000, 3))
    solid = (abs(around - (0.55, 0.1, 0.06)).max(axis=1) < 0.059) | (around[:, 2] < 0)
    unseen = []
    for views in (None, tmp_path / "views.npz"):
        scene = found.approving([], views)
        bridge = Bridge(scene, Key())
        bridge.handle(JointState(1.0, watched.robot.joint_names, watched.measured[0]), 1.0)
        for camera in scene.cameras:
            watched.cameras[camera.name].still[0].kept(scene, camera)[0].show(bridge.world)
        clear = bridge.world.state(around) == Space.CLEAR
        assert not clear[solid].any()
        far = (abs(around - (0.55, 0.1, 0.06)).max(axis=1) > 0.07) & (around[:, 2] > 0.01)
        unseen.append(np.mean(~clear[far]))
    assert unseen[1] < unseen[0] / 3


def test_a_kept_surface_shadows_the_box_that_it_is_in_and_no_other(watched, found, tmp_path):
    found.write_views(tmp_path / "views.npz")
    lid = Box(lower=(0.4, 0.0, 0.09), upper=(0.7, 0.2, 0.2))
    inside = Box(lower=(0.53, 0.08, 0.03), upper=(0.57, 0.12, 0.06))
    bridge = Bridge(found.approving([lid, inside], tmp_path / "views.npz"), Key())
    bridge.handle(JointState(1.0, watched.robot.joint_names, watched.measured[0]), 1.0)
    under_the_top, approved = bridge.world.state([(0.55, 0.1, 0.1), (0.55, 0.1, 0.045)])
    assert under_the_top != Space.CLEAR and approved == Space.CLEAR


def test_views_of_another_cell_or_a_damaged_file_are_refused(found, tmp_path):
    found.write_views(path := tmp_path / "views.npz")
    cell = {"robot": "panda", "views": str(path)}
    assert parse_scene(cell).kept_views()
    for change in ({"robot": "ur5"}, {"base": {"position": [0, 0.01, 0]}}):
        with pytest.raises(InputError, match="another robot or `base`"):
            parse_scene(cell | change)
    passes.save(moving := parse_scene(cell | {"hardware": {"move": True}}), 0, [])
    passes.require(moving, 0)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="have not been checked"):
        passes.require(moving, 0)
    with pytest.raises(InputError, match="not a whole archive"):
        parse_scene(cell)


@pytest.mark.parametrize("kind", ["voxel filter", "lidar"])
def test_a_cloud_on_no_pixel_grid_is_calibrated(watched, monkeypatch, kind):
    # A lidar's x points ahead. This one's beams wander, and their noise is the same at any range.
    turn, random = np.eye(4), np.random.default_rng(0)
    turn[:3, :3] = np.roll(np.eye(3), 1, axis=1) if kind == "lidar" else np.eye(3)

    def cloud(view):
        points = View(0, view.track, replace(view.seen, again=None)).readings(10**6)
        if kind == "lidar":
            points = points[random.random(len(points)) < 0.3]
            points *= 1 + random.normal(0, 0.005, (len(points), 1)) / points[:, 2:]
            points += random.normal(0, 0.0002, points.shape)
        else:
            _, cube, counts = np.unique(
                np.floor(points / 0.008) @ (1, 1e3, 1e6), return_inverse=True, return_counts=True
            )
            points = np.column_stack([np.bincount(cube, axis) / counts for axis in points.T])
        return View.of(Cloud("left", view.stamp, points @ turn[:3, :3]), view.track, None)

    stream, declared = watched.cameras["left"], watched.scene.cameras[0]
    true = Pose(**pinned(watched.scene, 0)["cameras"]["left"]["built"]["pose"]).matrix @ turn
    sensor = declared.model_copy(update={"pose": Pose.of(declared.pose.matrix @ turn)})
    monkeypatch.setattr(watched, "scene", watched.scene.model_copy(update={"cameras": (sensor,)}))
    monkeypatch.setattr(watched, "cameras", {"left": stream})
    for views in ("still", "moving"):
        monkeypatch.setattr(stream, views, [cloud(view) for view in getattr(stream, views)])
    assert not isinstance(stream.still[0].seen, Picture)
    surveyed = survey(watched).scene
    (camera,) = surveyed.cameras
    error = np.linalg.inv(true) @ camera.pose.matrix
    assert np.linalg.norm(error[:3, 3]) <= camera.position_error < 0.005
    assert Rotation.from_matrix(error[:3, :3]).magnitude() <= camera.angle_error < 0.006
    assert kind != "lidar" or 0.005 < camera.noise < 0.015
    monkeypatch.setattr(watched, "scene", surveyed)
    assert states(watched)["calibration: left"] == "pass"


def test_a_soft_servo_is_given_room_to_sag_under_a_payload(found):
    # A critically damped servo of bandwidth w falls behind by the acceleration over w squared.
    assert found.following.give == pytest.approx(1 / 20**2, rel=0.4)
    assert found.scene.tracking.at_rest >= 3 * found.following.give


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
