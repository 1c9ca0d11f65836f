"""A scene with no simulator, against pretend ros2_control drivers on a confined domain."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from support.commands import command
from support.graph import DT, INTERLOCK, PATIENCE, sweep, until
from trajectory_msgs.msg import JointTrajectory

import interlock
from interlock.authority.key import Key
from interlock.client import Arm
from interlock.commission import passes
from interlock.records import Cause, Progress, Role
from interlock_ros import domain
from interlock_ros.diagnostics import diagnoses
from interlock_ros.graph import Graph
from interlock_ros.listener import listening
from interlock_ros.prepare import prepare
from interlock_ros.supervisor import Supervisor
from interlock_ros.transport import attach

CELL = {
    "robot": "panda",
    "clear": [{"lower": [-1, -1, -0.2], "upper": [1, 1, 1.3]}],
    "hold_limit": 60,
    "plant": {
        "trajectory_topic": "arm/joint_trajectory",
        "grippers": [{"joint": "panda_finger_joint1", "action": "hand/gripper_cmd"}],
    },
    "hardware": {"move": True, "namespace": "cell"},
}


@pytest.fixture(scope="module")
def drivers(tmp_path_factory):
    """Their folder. The user's ROS settings are a domain that nothing else has."""
    folder, (number, claim) = tmp_path_factory.mktemp("drivers"), domain.claim()
    with claim, pytest.MonkeyPatch.context() as patch:
        for name, value in domain.confined(os.environ, number).items():
            patch.setenv(name, value)
        script = Path(__file__).parents[1] / "support" / "ros2_control.py"
        with subprocess.Popen([sys.executable, "-P", script, folder]) as process:
            until((folder / "log").exists)
            yield folder
            process.send_signal(signal.SIGINT)


@pytest.fixture
def path(drivers, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (drivers / "log").write_text("")
    (tmp_path / "cell.yaml").write_text(json.dumps(CELL))
    return tmp_path / "cell.yaml"


def told(drivers):
    return set((drivers / "log").read_text().split())


def start_hal(path, namespace):
    Key().save(key := path.with_name(f"key{len(namespace)}"))
    settings = {"scene": path, "key": key, "run": path.parent}
    ros = [word for name, value in settings.items() for word in ("-p", f"{name}:={value}")]
    hal = [sys.executable, "-m", "interlock_ros.shell", "hal", "--ros-args", *ros]
    return subprocess.run(
        [*hal, "-r", f"__ns:={namespace}"], capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize(("move", "words"), [(False, "move: true"), (True, "interlock ready")])
def test_no_way_of_starting_moves_hardware_by_default(path, drivers, capfd, move, words):
    path.write_text(json.dumps(CELL | {"hardware": {"move": move, "namespace": "cell"}}))
    run = path.with_name("run")
    code, report = command(capfd, "run", path, "--out", run)
    assert code == 2 and words in report["error"]
    with pytest.raises(interlock.InputError, match=words):
        prepare(str(path), "0", str(run))
    by_hand = start_hal(path, "/cell")
    assert by_hand.returncode == 2 and words in by_hand.stderr
    assert not run.exists() and not told(drivers)


def test_a_pass_does_not_carry_over_to_another_namespace(path):
    passes.save(interlock.load_scene(path), domain.users(os.environ), [])
    by_hand = start_hal(path, "/other/cell")
    assert by_hand.returncode == 2 and "/other/cell" in by_hand.stderr


def test_after_ready_the_arm_and_gripper_move_until_a_stranger_writes(path, drivers, capfd):
    def gates():
        report = command(capfd, "ready", path, "--seconds", 3)[1]
        return {gate["name"]: gate["state"] for gate in report["gates"] if gate["state"] != "pass"}

    assert gates()["tracking"] == "unmeasured"
    assert "tracking" in command(capfd, "run", path)[1]["error"]
    (drivers / "jog").touch()
    # A stalled host rightly fails the joint feedback gate.
    until(lambda: not gates())
    (drivers / "jog").unlink()
    assert not told(drivers)

    scene = interlock.load_scene(path)
    with Supervisor(Graph(scene, path.with_name("run"))) as supervisor:
        supervisor.await_ready()
        with interlock.connect(scene, timeout=60) as arm:
            rows = sweep(-0.2, 0.5)
            rows[:, 7] = 0.04 + 0.1 * rows[:, 0]
            arm.send(rows, DT)
            assert arm.wait().progress is Progress.DONE
            until(lambda: abs(arm.observe().positions - rows[-1]).max() < 1e-3)
        assert told(drivers) == {"trajectory", "grip:20"}

        with closing(attach(supervisor.graph.roster)) as link:
            link.node.create_publisher(JointTrajectory, "arm/joint_trajectory", 1)
            until(lambda: "interlock_client" in diagnoses(link)[Role.HAL][1])
            with interlock.connect(scene, timeout=60) as arm:
                arm.send(sweep(0.2, 0.5, rows[-1]), DT)
                arm.sleep(0.7)
                assert arm.observe().positions[0] == pytest.approx(-0.2, abs=1e-3)
            assert gates()["single writer"] == "fail"


def test_no_chunk_is_lost_on_a_kernel_that_is_still_looking_for_the_bridge(path):
    """A simulator's clock waits for every node, but the system's does not."""
    scene = interlock.load_scene(path)
    passes.save(scene, domain.users(os.environ), [])
    with Supervisor(Graph(scene, path.with_name("run"))) as supervisor:
        bridge = supervisor.children[Role.BRIDGE]
        bridge.send_signal(signal.SIGSTOP)
        with closing(attach(supervisor.graph.roster, check=supervisor.check)) as link:
            link.await_nodes([Role.GATE, Role.HAL, Role.EVIDENCE], PATIENCE)
            until(lambda: "waiting for voxel_bridge" in diagnoses(link, 0.5)[Role.KERNEL][1])
            with pytest.raises(interlock.AuthorityError, match="from kernel, voxel_bridge;"):
                link.await_nodes(timeout=0.1)
            # A client that does not wait is still answered.
            with Arm(link, scene, timeout=60) as arm:
                here = arm.observe().positions
                with link.watching(lambda: bridge.send_signal(signal.SIGCONT)):
                    assert arm.send([here], DT).cause in (Cause.EXPIRED, Cause.NO_WORLD, Cause.NONE)
            link.await_nodes(timeout=PATIENCE)


def test_shadow_has_no_way_to_write(path, drivers):
    shadow = [*INTERLOCK, "shadow", path, "--json"]
    with closing(attach(None)) as link, subprocess.Popen(shadow, stdout=subprocess.PIPE) as process:
        node, name = link.node, (f"interlock_listener_{process.pid}", "/cell")
        try:
            until(lambda: name in node.get_node_names_and_namespaces())
            until(
                lambda: (
                    "/cell/joint_states" in dict(node.get_subscriber_names_and_types_by_node(*name))
                )
            )
            start = link.now()
            until(lambda: link.now() > start + 1.5)
            # rclpy gives every node this one.
            assert dict(node.get_publisher_names_and_types_by_node(*name)).keys() <= {
                "/parameter_events"
            }
            assert not node.get_client_names_and_types_by_node(*name)
            assert not node.get_service_names_and_types_by_node(*name)
        finally:
            process.terminate()
        assert json.loads(process.stdout.read())["seconds"] > 0
    assert not told(drivers)


def test_a_cameras_pose_comes_from_tf(path):
    path.write_text(json.dumps(CELL | {"cameras": [{"name": "eye", "tf_frame": "eye"}]}))
    with listening(interlock.load_scene(path)) as listener:
        (camera,) = listener.scene.cameras
    assert (camera.link, camera.pose.position) == ("panda_hand", (0.25, 0, 0))


def test_a_urs_state_goes_out_on_diagnostics(drivers):
    heard, publisher = [], [*INTERLOCK, "ur", "--mock", "--publish"]
    with closing(attach(None)) as link, subprocess.Popen(publisher) as process:
        link.node.create_subscription(DiagnosticArray, "/diagnostics", heard.append, 10)
        try:
            until(lambda: heard, link.poll)
        finally:
            process.terminate()
    (status,) = heard[0].status
    assert status.level == DiagnosticStatus.OK
    assert {pair.key: pair.value for pair in status.values}["robot_mode"] == "RUNNING"
