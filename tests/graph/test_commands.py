"""The command line, as a user runs it."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.graph import DT, INTERLOCK, PATIENCE, off_path, sweep, until, write_scene

import interlock
from interlock.config.reading import read_yaml
from interlock.files import find
from interlock.records import Cause, Progress
from interlock.transport import AuthorityError
from interlock_ros.roster import Roster
from interlock_sim.truth import Truth


def run(*arguments):
    done = subprocess.run(
        [*INTERLOCK, *map(str, arguments), "--json"], capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def beside(graph, *arguments):
    """Run a command while this process keeps the simulator's pace."""
    with subprocess.Popen([*INTERLOCK, *arguments, "--json"], stdout=subprocess.PIPE) as command:
        until(lambda: command.poll() is not None, graph.link.poll)
        return command.returncode, json.load(command.stdout)


def test_the_shelf_scene_passes_through_the_graph(tmp_path):
    code, report = run("run", "shelf", "--out", tmp_path / "run")
    assert (code, report["result"], report["unpermitted_contacts"]) == (0, "pass", 0), report
    assert (report["rig"], report["run"]) == ("graph", str(tmp_path / "run"))
    assert Path(report["gif"]).read_bytes().startswith(b"GIF")
    tracks = Truth.load(report["run"]).tracks
    inside = np.linalg.inv(tracks["shelf"][-1]) @ tracks["carton"][-1]
    assert (np.abs(inside[:3, 3]) < (0.09, 0.12, 0.005)).all()
    assert run("verify", report["run"])[0] == 0
    assert run("replay", report["run"])[1]["result"] == "pass"


def test_the_arm_waits_for_an_intruder_that_it_hits_with_the_gate_off(tmp_path):
    code, report = run("run", "intruder", "--no-gif", "--out", tmp_path / "on")
    assert (code, report["unpermitted_contacts"]) == (0, 0), report
    truth = Truth.load(tmp_path / "on")
    moving = truth.times[np.abs(truth.velocity[:, :7]).max(axis=1) > 0.005]
    assert np.diff(moving).max() > 1.5, "the arm should stand while the crate is in its way"
    code, hit = run("run", "intruder", "--no-gif", "--gate-off", "--out", tmp_path / "off")
    assert (code, hit["result"]) == (1, "fail") and hit["unpermitted_contacts"] > 0


def test_stop_latches_until_approve(graph):
    graph.await_health()
    code, report = beside(graph, "status")
    assert (code, report["phase"], len(report["nodes"])) == (0, "idle", 5)

    rows = sweep(-2.8, 60.0)
    with graph.arm() as arm:
        arm.send(rows, DT)
        arm.sleep(0.5)
        assert beside(graph, "stop")[0] == 0
        truth = graph.truth()
        assert np.abs(truth.velocity[-1]).max() < 0.01
        assert -2.5 < truth.q[-1, 0] < -0.01 and off_path(truth, rows[::10]) < 0.005
        with pytest.raises(AuthorityError) as refusal:
            arm.wait()
        assert refusal.value.cause is Cause.STOPPED

    code, report = beside(graph, "status")
    assert (code, report["phase"]) == (1, "faulted")
    with pytest.raises(AuthorityError), graph.arm():
        pass
    assert beside(graph, "approve")[0] == 0
    graph.assert_moves()


def test_a_users_own_policy_connects_to_a_waiting_graph(tmp_path):
    path, out = write_scene(tmp_path), tmp_path / "é 'a' \"b\": [c] \\ $d #e"
    arguments = [*INTERLOCK, "run", path, "--out", out, "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        try:
            assert b"is running on ROS domain" in parent.stderr.readline()
            with interlock.connect(path, via="ros") as arm:
                arm.send(sweep(-0.3, 1.0, arm.observe().positions), DT)
                assert arm.wait().progress is Progress.DONE
        finally:
            parent.send_signal(signal.SIGINT)
        report = json.loads(parent.communicate(timeout=PATIENCE)[0])
    assert Truth.load(out).q[-1, 0] == pytest.approx(-0.3, abs=0.01)
    assert (report["evidence"], report["execution"]) == ("pass", "pass")
    assert not Roster.running()


@pytest.mark.skipif(not shutil.which("ros2"), reason="`ros2 launch` comes only with a ROS install")
def test_the_launch_file_starts_the_same_graph(tmp_path):
    policy = {"policy": {"steps": [{"joints": {"panda_joint1": -0.3}}]}}
    file = Path(__file__).parents[2] / "launch" / "deploy_e2e.launch.py"
    arguments = [file, f"scene:={write_scene(tmp_path, policy)}", f"out:={tmp_path / 'run'}"]
    with subprocess.Popen(["ros2", "launch", *arguments], stdout=subprocess.PIPE) as parent:
        try:
            assert any(b"task: pass" in line for line in parent.stdout)
            assert run("status")[0] == 0
        finally:
            parent.send_signal(signal.SIGINT)
        parent.communicate(timeout=PATIENCE)
    assert parent.returncode == 0
    assert Truth.load(tmp_path / "run").q[-1, 0] == pytest.approx(-0.3, abs=0.02)
    report = run("verify", tmp_path / "run")[1]
    assert (report["execution"], report["task"]) == ("pass", "pass")
    until(lambda: not Roster.running())


def write_rover(folder):
    scene = read_yaml(find("rover", "scenes"))
    scene["contract"] = str(find("rover", "scenes").parent / scene["contract"])
    scene["sim"]["terrain"] |= {"route": [{"to": [-1.0, -0.6]}], "min_gain": 0}
    (folder / "rover.yaml").write_text(json.dumps(scene))
    return folder / "rover.yaml"


@pytest.mark.parametrize("rover", [False, True])
def test_a_launched_run_is_scored_and_signed_when_its_launcher_lets_go(tmp_path, rover):
    """The launch file's own steps, without launch."""
    policy = {"policy": {"steps": [{"joints": {"panda_joint1": -0.3}}]}}
    path = write_rover(tmp_path) if rover else write_scene(tmp_path, policy)
    prepare = [sys.executable, "-m", "interlock_ros.prepare", path, "0", tmp_path / "run"]
    with subprocess.Popen(prepare, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as preparer:
        graph = json.loads(preparer.stdout.readline())

        def start(*arguments):
            return subprocess.Popen([sys.executable, *arguments], env=graph["environment"])

        children = [
            start(*one["arguments"], "--ros-args", "--params-file", one["parameters"])
            for one in graph["processes"]
        ]
        assert start(*graph["policy"]).wait(PATIENCE) == 0
    until(lambda: not Roster.running())
    assert [child.wait(PATIENCE) for child in children] == [0] * (7 if rover else 6)
    report = run("verify", tmp_path / "run")[1]
    assert (report["evidence"], report["execution"], report["task"]) == ("pass",) * 3
