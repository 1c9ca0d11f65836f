"""Feedback and clocks that go wrong, through the whole pipeline."""

from dataclasses import replace

import numpy as np
import pytest
from support.cell import Cell

from interlock import AuthorityError, operator
from interlock.authority.gate import Gate
from interlock.client import Arm
from interlock.nodes import build
from interlock.records import Cause, GateStatus, HalStatus, JointState, Phase, Progress, Role

DT = 1 / 30


def moving(radians=0.6, **plant):
    cell = Cell(**plant)
    arm = Arm(cell, cell.scene).__enter__()
    arm.send(cell.sweep(radians), DT)
    arm.sleep(0.5)
    assert cell.last(HalStatus).rate > 0
    return cell, arm


def assert_faulted(cell, arm, cause):
    gate = cell.last(GateStatus)
    assert (gate.phase, gate.cause) == (Phase.FAULTED, cause)
    with pytest.raises(AuthorityError, match="ownership ended"):
        arm.send(cell.sweep(0.1), DT)
    assert cell.is_still()


def assert_recovers(cell):
    with pytest.raises(AuthorityError, match="interlock approve"):
        Arm(cell, cell.scene).__enter__()
    assert operator.approve(cell, cell.key).result == "pass"
    start = len(cell.plant.log)
    with Arm(cell, cell.scene) as arm:
        arm.send(rows := cell.sweep(-0.1, 1.0), DT)
        assert arm.wait().progress is Progress.DONE
    assert cell.plant.q == pytest.approx(rows[-1], abs=1e-6)
    assert np.abs(np.diff(cell.plant.log[start - 1 :], axis=0)).max() < 0.005


def test_lag_along_the_path_is_harmless():
    cell, arm = moving(1.5, lag=0.3)
    status = cell.last(HalStatus)
    assert status.cursor - status.observed == pytest.approx(0.3, abs=0.02)
    assert arm.wait().progress is Progress.DONE
    arm.__exit__(None)
    assert arm.operation.settled
    assert cell.last(GateStatus).phase is Phase.IDLE


@pytest.mark.parametrize(("radians", "fault"), [(0.001, Cause.NONE), (0.01, Cause.OFF_PATH)])
def test_leaving_the_path_beyond_the_bound_is_a_fault(radians, fault):
    cell, arm = moving()
    cell.plant.disturb = lambda q: q + np.eye(8)[1] * radians
    cell.run(0.04)
    assert cell.last(HalStatus).fault is fault
    if fault is Cause.OFF_PATH:
        assert "mm off its path" in cell.last(GateStatus).message
        cell.run(0.3)
        assert_faulted(cell, arm, fault)


def test_a_stalled_gripper_is_no_fault_and_keeps_its_grip_between_owners():
    cell = Cell()
    cell.plant.disturb = lambda q: np.append(q[:7], max(q[7], 0.02))
    with Arm(cell, cell.scene) as arm:
        arm.send(cell.sweep(-0.04, 1.0, joint=7), DT)
        assert arm.wait().progress is Progress.DONE
        arm.sleep(1.0)
    cell.run(0.2)
    status = cell.last(HalStatus)
    assert status.fault is Cause.NONE
    assert (status.positions[7], status.commanded[7]) == pytest.approx((0.02, 0.0), abs=1e-9)


@pytest.mark.parametrize("released", [False, True])
def test_joint_states_that_freeze_under_new_stamps_are_a_fault_and_never_settle(released):
    cell, arm = moving(0.3)
    stuck = cell.plant.q
    cell.plant.sense = lambda state: [replace(state, positions=stuck)]
    cell.run(0.05 if released else 1.0)
    with pytest.raises(AuthorityError, match="not settled"):
        arm.__exit__(None)
    assert cell.last(GateStatus).cause is (Cause.FROZEN_FEEDBACK)
    assert not arm.operation.settled
    assert operator.approve(cell, cell.key).result == "unknown"
    assert operator.stop(cell).result == "unknown"
    cell.plant.sense = lambda state: [state]
    assert_recovers(cell)


@pytest.mark.parametrize(
    ("sense", "words"),
    [
        (lambda state: [], "stopped"),
        (lambda state: [replace(state, stamp=100.5)], "stamp"),
        (lambda state: [replace(state, stamp=state.stamp + 5)], "stamped"),
        (lambda state: [replace(state, positions=state.positions * np.nan)], "nan"),
        (lambda state: [replace(state, positions=np.degrees(state.positions))], "radians"),
        (lambda state: [replace(state, positions=np.empty(0))], "one position for each name"),
        (lambda s: [JointState(s.stamp, s.names[:7], s.positions[:7])], "panda_finger_joint1"),
    ],
)
def test_lost_feedback_withdraws_authority_and_its_return_does_not_restore_it(sense, words):
    cell, arm = moving(0.2)
    cell.plant.sense = sense
    cell.run(0.6)
    assert words in cell.last(GateStatus).message
    cell.plant.sense = lambda state: [state]
    cell.run(0.3)
    assert_faulted(cell, arm, Cause.NO_FEEDBACK)
    assert_recovers(cell)


@pytest.mark.parametrize("between_ticks", [False, True])
def test_an_arm_moved_by_hand_does_not_rush_back(between_ticks):
    cell = Cell()
    arm = Arm(cell, cell.scene).__enter__()
    old = cell.sweep(0.3)
    cell.plant.disturb = lambda q: cell.robot.home + np.eye(8)[0] * 0.8
    if between_ticks:
        cell.publish(*cell.plant.step())
        with pytest.raises(AuthorityError):
            arm.send(old, DT)
    cell.run(0.5)
    assert_faulted(cell, arm, Cause.OFF_PATH)
    assert not cell.plant.trajectories
    cell.plant.disturb, cell.plant._target = lambda q: q, cell.plant.q
    assert_recovers(cell)


def test_joint_order_and_split_messages_change_nothing():
    def scrambled(state):
        names, positions = np.array([*state.names, "wheel"]), np.append(state.positions, 99.0)
        parts = [7, 8], [6, 0, 3, 1, 5, 2, 4]
        return [JointState(state.stamp, tuple(names[part]), positions[part]) for part in parts]

    logs = []
    for sense in (lambda state: [state], scrambled):
        cell = Cell()
        cell.plant.sense = sense
        with Arm(cell, cell.scene) as arm:
            arm.send(cell.sweep(0.5, 1.0), DT)
            assert arm.wait().progress is Progress.DONE
        logs.append(cell.plant.log)
    assert np.array_equal(*logs)


@pytest.mark.parametrize("to", [0.0, 101.0, 160.0])
def test_a_clock_jump_kills_permits_and_recovery_works(to):
    cell, arm = moving()
    submitted = cell.plant.trajectories[-1][1].positions[-1, 0]
    cell.plant.time = to if to != 101.0 else cell.plant.time - 0.1
    cell.run(1.0)
    assert cell.plant.q[0] <= submitted + 1e-12
    assert_faulted(cell, arm, Cause.CLOCK_JUMP)
    assert_recovers(cell)


def test_a_clock_jump_with_no_owner_is_no_fault():
    cell = Cell()
    cell.run(1.0)
    cell.plant.time = 0.0
    with Arm(cell, cell.scene) as arm:
        arm.send(cell.sweep(0.1, 0.5), DT)
        assert arm.wait().progress is Progress.DONE


@pytest.mark.parametrize(("stall", "phase"), [(1.9, Phase.OWNED), (2.1, Phase.FAULTED)])
def test_a_frozen_clock_is_noticed_by_the_steady_one(stall, phase):
    cell, arm = moving()
    for steady in (0.0, stall):
        for node in (cell.nodes[Role.HAL], cell.nodes[Role.GATE]):
            for record in node.tick(cell.now(), steady):
                cell.publish(record)
    assert cell.last(GateStatus).phase is phase
    if phase is Phase.FAULTED:
        cell.run(0.5)
        assert_faulted(cell, arm, Cause.CLOCK_STALL)
        assert_recovers(cell)


def test_a_stop_brakes_at_once_and_outlives_the_gate():
    cell, arm = moving()
    before = cell.plant.q[0]
    assert operator.stop(cell).result == "pass"
    assert cell.plant.q[0] - before < 0.015
    assert_faulted(cell, arm, Cause.STOPPED)
    cell.nodes[Role.GATE] = Gate(cell.key, cell.scene.lease, recorded=False)
    cell.run(0.3)
    cell.poll()
    assert operator.status(cell).result == "fail"
    assert_recovers(cell)


@pytest.mark.parametrize("witness", [Role.GATE, Role.HAL])
def test_a_fault_outlives_both_nodes_though_only_one_knew_of_it(tmp_path, witness):
    cell = Cell()

    def start_both():
        cell.nodes[Role.HAL] = build(Role.HAL, cell.scene, cell.key, notes=tmp_path)
        cell.nodes[Role.GATE] = Gate(cell.key, cell.scene.lease, False, notes=tmp_path)
        cell.run(0.6)
        cell.poll()

    start_both()
    Arm(cell, cell.scene).__enter__()
    del cell.nodes[Role.HAL if witness is Role.GATE else Role.GATE]
    sense, cell.plant.sense = cell.plant.sense, lambda state: []
    cell.run(1.2)
    cell.plant.sense = sense
    start_both()
    gate = cell.last(GateStatus)
    cause = Cause.HAL_LOST if witness is Role.GATE else Cause.NO_FEEDBACK
    assert (gate.phase, gate.cause) == (Phase.FAULTED, cause)
    assert_recovers(cell)
    start_both()
    assert cell.last(GateStatus).phase is Phase.IDLE


@pytest.mark.parametrize("content", ["", '{"cause": "sto', "[1]", '{"cause": "none"}'])
def test_a_damaged_note_of_a_fault_is_still_a_fault(tmp_path, content):
    (tmp_path / "hal.json").write_text(content)
    cell = Cell()
    cell.nodes[Role.HAL] = build(Role.HAL, cell.scene, cell.key, notes=tmp_path)
    cell.run(0.6)
    assert_recovers(cell)
