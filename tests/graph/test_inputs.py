"""Other ways in: point clouds, OctoMap trees, the action, and drivers on the system's clock."""

import os
import subprocess
import sys
from array import array
from contextlib import closing

import numpy as np
import octomap
import pytest
from action_msgs.msg import GoalStatus
from interlock_msgs.action import Execute
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from octomap_msgs.msg import Octomap
from rclpy.action import ActionClient
from support.graph import (
    CAMERA,
    DT,
    assert_stops_short_of_the_wall,
    live,
    sweep,
    until,
    write_scene,
)

import interlock
from interlock import operator
from interlock.commission import passes
from interlock.note import FaultNote
from interlock.records import Progress, Role
from interlock_ros import domain, standard
from interlock_ros.action import NAME
from interlock_ros.diagnostics import diagnoses
from interlock_ros.graph import Graph
from interlock_ros.supervisor import Supervisor
from interlock_ros.transport import attach


def answer(graph, future):
    until(future.done, graph.link.poll)
    return future.result()


def test_a_wall_seen_only_in_a_point_cloud_stops_the_arm(tmp_path):
    cameras = [CAMERA | {"cloud_topic": "eye/points"}]
    with live(write_scene(tmp_path, cameras=cameras, hold_limit=0.5)) as graph:
        graph.await_health()
        assert_stops_short_of_the_wall(graph)


def test_a_wall_known_only_from_an_octomap_topic_stops_the_arm(tmp_path):
    tree = octomap.OcTree(0.04)
    for x in np.arange(0.18, 0.55, 0.04):
        for z in np.arange(0.02, 0.72, 0.04):
            for y in (0.26, 0.30):
                tree.updateNode(np.array([x, y, z]), True)
    tree.writeBinary(bytes(tmp_path / "wall.bt"))
    data = (tmp_path / "wall.bt").read_bytes().partition(b"\ndata\n")[2]
    message = Octomap(binary=True, id="OcTree", resolution=0.04, data=array("b", data))
    message.header.frame_id = "world"

    source = {"topic": "octomap_binary", "max_age": 60}
    path = write_scene(tmp_path, {"cameras": {}}, cameras=[], octomap=source, hold_limit=0.5)
    with live(path) as graph:
        until(lambda: "octomap_binary" in diagnoses(graph.link)[Role.BRIDGE][1])
        assert not diagnoses(graph.link)[Role.BRIDGE][0]
        publisher = graph.link.node.create_publisher(Octomap, "octomap_binary", 1)

        def is_taken():
            message.header.stamp = standard.time_message(graph.link.now())
            publisher.publish(message)
            return diagnoses(graph.link)[Role.BRIDGE][0]

        until(is_taken)
        graph.await_health()
        assert_stops_short_of_the_wall(graph)


def test_the_action_runs_refuses_and_cancels(graph):
    client = ActionClient(graph.link.node, Execute, NAME)
    until(client.server_is_ready, graph.link.poll)
    graph.await_health()
    names, feedback = list(graph.scene.load_robot().joint_names), []

    def send(rows):
        goal = Execute.Goal(joint_names=names, rows=rows.ravel().tolist(), dt=DT)
        return answer(graph, client.send_goal_async(goal, feedback.append))

    ended = answer(graph, send(sweep(-0.2, 0.5)).get_result_async())
    assert (ended.status, ended.result.settled) == (GoalStatus.STATUS_SUCCEEDED, True)
    assert graph.truth().q[-1, 0] == pytest.approx(-0.2, abs=0.01)

    ended = answer(graph, send(np.zeros(11)).get_result_async())
    assert ended.status == GoalStatus.STATUS_ABORTED
    assert "not whole rows" in ended.result.message

    feedback.clear()
    goal = send(sweep(-2.0, 10.0, graph.truth().q[-1]))
    until(lambda: feedback and feedback[-1].feedback.receipt.rows_run > 15, graph.link.poll)
    goal.cancel_goal_async()
    ended = answer(graph, goal.get_result_async())
    assert (ended.status, ended.result.settled) == (GoalStatus.STATUS_CANCELED, True)
    truth = graph.truth()
    assert -1.5 < truth.q[-1, 0] < -0.25
    assert np.abs(truth.velocity[-1]).max() < 0.01
    client.destroy()


def test_a_node_goes_round_its_lifecycle_and_works_again(graph):
    client = graph.link.node.create_client(ChangeState, "kernel/change_state")
    until(client.service_is_ready, graph.link.poll)
    for name in ("DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE"):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
        assert answer(graph, client.call_async(ChangeState.Request(transition=transition))).success
        if name == "CLEANUP":
            assert diagnoses(graph.link, timeout=60)[Role.KERNEL] == (False, "not active")
    graph.await_health()
    graph.assert_moves()


def test_a_scene_without_a_simulator_keeps_the_users_domain_and_clock(tmp_path, monkeypatch):
    number, claim = domain.claim()
    for name, value in domain.confined(os.environ, number).items():
        monkeypatch.setenv(name, value)
    path = write_scene(tmp_path, cameras=[], hold_limit=60, hardware={"move": True})
    scene = interlock.load_scene(path).without_sim()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    passes.save(scene, number, not_passed=())
    graph = Graph(scene, tmp_path / "run")
    assert graph.roster.domain == number and len(graph.processes) == 5
    driver = [sys.executable, "-m", "interlock_sim.nodes.ideal", "--ros-args", "-p"]
    with claim, Supervisor(graph) as supervisor:
        supervisor.children["plant"] = subprocess.Popen(
            [*driver, f"scene:={path}"], env=graph.environment
        )
        with interlock.connect(scene, timeout=60) as arm:
            arm.send(sweep(-0.2, 0.5), DT)
            assert arm.wait().progress is Progress.DONE
            assert arm.observe().positions[0] == pytest.approx(-0.2, abs=0.01)
            assert arm.now() > 1e9
        with closing(attach(graph.roster)) as link:
            until(lambda: operator.stop(link).result == "pass")
    # The next graph on this robot will begin with the stop.
    (notes,) = (tmp_path / "interlock" / "faults").iterdir()
    assert (
        FaultNote(notes, Role.GATE).recall()[0]
        == FaultNote(notes, Role.HAL).recall()[0]
        == "stopped"
    )
