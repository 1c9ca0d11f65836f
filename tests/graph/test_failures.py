"""Any node or sensor may die at any moment."""

import signal
from pathlib import Path

import numpy as np
import pytest
from support.graph import (
    DT,
    assert_stops_short_of_the_wall,
    live,
    off_path,
    still_since,
    sweep,
    until,
    write_scene,
)
from trajectory_msgs.msg import JointTrajectory

from interlock.authority.gate import RECORDER_AGE
from interlock.evidence.recording import Recording
from interlock.evidence.replay import replay
from interlock.evidence.verify import verify
from interlock.records import (
    Cause,
    Certificate,
    HalStatus,
    Permit,
    Progress,
    Refusal,
    Role,
    Trajectory,
)
from interlock.world.replica import BRIDGE_AGE
from interlock_ros.diagnostics import diagnoses
from interlock_ros.graph import NODES
from interlock_ros.standard import trajectory_bytes
from interlock_ros.wire import Wire

# Seconds for which a dead node's last word still holds.
OUTLIVES = {Role.BRIDGE: BRIDGE_AGE, Role.EVIDENCE: RECORDER_AGE}
BRAKING = 0.3
"""Seconds. More than the arm needs to stop from the tests' speed, and settle."""


def assert_rested_on_path(graph, rows, by):
    truth = graph.truth()
    assert rows[-1, 0] + 0.3 < truth.q[-1, 0] < -0.1, "it should stop on the way"
    assert still_since(truth) < by + BRAKING < truth.times[-1] - 0.3
    assert np.abs(truth.velocity[-1]).max() < 1e-3
    assert off_path(truth, rows) < 0.005
    assert not graph.contacts()


@pytest.mark.parametrize("role", NODES)
def test_killing_a_node_brings_the_arm_to_rest_on_its_path(graph, role):
    rows = sweep(-2.0, 5.0)
    with graph.arm() as arm:
        arm.send(rows, DT)
        while arm.observe().positions[0] > -0.2:
            assert arm.now() < 30
        assert arm.observe().velocities[0] < -0.2, "it should be killed while the arm moves"
        graph.kill(role)
        # The plant may be ahead of this process by its lead.
        by = arm.now() + 0.1 + OUTLIVES.get(role, 0.0) + graph.scene.lease
        graph.run_for(by - arm.now() + 1.0)
        assert_rested_on_path(graph, rows, by)

    stopped = graph.truth().q[-1]
    graph.restart(role)
    if role is not Role.EVIDENCE:
        graph.recover()
        assert np.abs(graph.truth().q[-1] - stopped).max() < 1e-3, "the old chunk must not resume"
        graph.assert_moves()


def test_a_hal_that_was_frozen_sends_nothing_late(graph):
    """It thaws to a queue of permits, and to a clock that has yet to be heard."""
    rows, sent = sweep(-2.0, 5.0), []
    hal, topic = graph.supervisor.children["hal"], graph.scene.plant.trajectory_topic
    graph.link.node.create_subscription(JointTrajectory, topic, sent.append, 100)
    with graph.arm() as arm:
        arm.send(rows, DT)
        while arm.observe().positions[0] > -0.2:
            assert arm.now() < 30
        hal.send_signal(signal.SIGSTOP)
        by, boot = arm.now() + 0.1 + graph.scene.lease, arm.status.boot
        arm.sleep(1.3)
        assert sent
        sent.clear()
        hal.send_signal(signal.SIGCONT)
        until(lambda: arm.status.stamp > by + 1.0, lambda: arm.sleep(0.1))
        # It may have been frozen in the middle of a write, which no process can call back.
        assert len(sent) <= 1 and arm.status.boot != boot
        assert_rested_on_path(graph, rows, by)

        # The controller refuses such a one, and does not leap to its end.
        here = arm.observe().positions
        ends = np.array([here, here - 0.1 * np.eye(8)[0]])
        late = Trajectory(by - 0.5, arm.joint_names, np.array([0, 0.4]), ends, 0 * ends)
        publisher = graph.link.node.create_publisher(JointTrajectory, topic, 1)
        log = Path(graph.roster.run, "logs", "plant.log")

        def offer():
            # Again and again: the first may go out before the plant knows of its publisher.
            publisher.publish(trajectory_bytes(late))
            graph.run_for(0.1)

        until(lambda: "ends in the past" in log.read_text(), offer)
        graph.link.node.destroy_publisher(publisher)
        assert_rested_on_path(graph, rows, by)
    graph.recover()
    graph.assert_moves()


def test_nodes_that_die_while_the_recorder_lags_take_no_record_with_them(tmp_path):
    kinds, mortal = (Certificate, Permit, HalStatus), (Role.KERNEL, Role.GATE, Role.HAL)
    heard = []
    with live(write_scene(tmp_path)) as graph:
        Wire(graph.link.node, []).listen(kinds, heard.append)
        recorder = graph.supervisor.children["evidence"]
        with graph.arm() as arm:
            arm.send(sweep(-2.0, 5.0), DT)
            while arm.observe().positions[0] > -0.1:
                assert arm.now() < 30
            recorder.send_signal(signal.SIGSTOP)
            frozen = arm.now()
            arm.sleep(0.5)
            for role in mortal:
                graph.kill(role)
        # A new node frees the shared memory in which the dead ones' messages were waiting.
        graph.restart(Role.GATE)
        members = graph.roster.members / f"gate.{graph.supervisor.children['gate'].pid}"
        until(lambda: members.exists() and members.read_text(), graph.link.poll)
        recorder.send_signal(signal.SIGCONT)
        graph.run_for(0.5)
    assert any(isinstance(one, Permit) and one.stamp > frozen + 0.2 for one in heard)
    with Recording(tmp_path / "run") as recording:
        kept = [
            one
            for batch in recording.batches
            for kind in (*kinds, Refusal)
            for one in recording.read(batch, kind)
        ]
    assert not {one.mac for one in heard} - {one.mac for one in kept}
    assert not any(isinstance(one, Refusal) and one.cause is Cause.REPLAYED for one in kept)
    assert verify(tmp_path / "run").result == replay(tmp_path / "run").result == "pass"


def test_stopped_depth_holds_the_arm_and_names_the_sensor(tmp_path):
    fault = {"kind": "camera_dies", "at": 0.6, "lasts": 3.0}
    rows = sweep(-2.0, 5.0)
    with live(write_scene(tmp_path, {"faults": [fault]})) as graph, graph.arm() as arm:
        arm.send(rows, DT)
        while arm.observe().receipt.cause is not Cause.STALE_DEPTH or arm.receipt.rows_run < 5:
            assert arm.now() < 30
        assert "eye/depth/image_rect_raw" in arm.receipt.message
        arm.sleep(1.2)
        truth = graph.truth()
        began = truth.times[np.abs(truth.target - truth.target[0]).any(axis=1)][0]
        assert_rested_on_path(graph, rows, began + fault["at"] + graph.scene.max_depth_age)
        ok, words = diagnoses(graph.link, timeout=60)[Role.BRIDGE]
        assert not ok and "eye" in words

        # It is a hold and no fault: the chunk goes on when depth returns.
        assert arm.wait().progress is Progress.DONE
        assert graph.truth().q[-1, 0] == pytest.approx(-2.0, abs=0.01)


@pytest.mark.parametrize("role", [Role.KERNEL, Role.BRIDGE])
def test_the_kernel_catches_up_with_the_world_after_a_restart(tmp_path, role):
    """The wall does not change, so only a snapshot can tell a new kernel of it."""
    with live(write_scene(tmp_path, hold_limit=0.5)) as graph:
        graph.run_for(1.0)
        graph.kill(role)
        graph.restart(role)
        graph.await_health()
        assert_stops_short_of_the_wall(graph)
