"""The start clearance holds where the robot really began, and nowhere else."""

from dataclasses import replace

import numpy as np
import octomap
import pytest
from support.cell import Cell, open_scene

from interlock.client import Arm
from interlock.nodes import build
from interlock.records import Cause, HalStatus, JointState, Progress, Role, Tree
from interlock.world.world import Space

DT = 1 / 30


def bare(**plant):
    return Cell(open_scene(clear=[], start_clearance=0.1, hold_limit=0.2), **plant)


def state(rig, point):
    return rig.nodes[Role.KERNEL].checker.replica.world.state([point])[0]


def hand(rig, q):
    return rig.robot.pose(q, "panda_hand")[:3, 3]


def zeros(reading):
    return [replace(reading, positions=np.zeros(len(reading.names)))]


def ur5(**plant):
    """Unlike a Panda, it can stand at zeros."""
    return Cell(open_scene(robot="ur5", clear=[], start_clearance=0.1, hold_limit=0.2), **plant)


def wrist(rig, q):
    return rig.robot.pose(q, "wrist_3_link")[:3, 3]


@pytest.mark.parametrize("silence", [0.0, 1.0])
@pytest.mark.parametrize("restart", [False, True])
def test_a_driver_that_starts_with_zeros_clears_only_the_real_start(silence, restart, tmp_path):
    rig = ur5()
    rig.plant.sense = zeros
    for _ in range(1 + restart):
        rig.nodes[Role.BRIDGE] = build(Role.BRIDGE, rig.scene, rig.key, tmp_path)
        rig.run(0.7)
    rig.plant.sense = lambda reading: []
    rig.run(silence)
    rig.plant.sense = lambda reading: [reading]
    rig.run(0.3)
    assert state(rig, wrist(rig, np.zeros(6))) == Space.UNSEEN
    with Arm(rig, rig.scene) as arm:
        arm.send(rig.sweep(0.05, 0.3), DT)
        assert arm.wait().progress is Progress.DONE


def test_zeros_are_corrected_by_a_step_that_no_arm_could_take_from_rest():
    rig = ur5(q=[0.5, 0, 0, 0, 0, 0])
    for sense in (zeros, lambda reading: [reading]):
        rig.plant.sense = lambda one, sense=sense: [] if round(one.stamp * 100) % 10 else sense(one)
        rig.run(0.4)
    assert state(rig, wrist(rig, np.zeros(6))) == Space.UNSEEN
    assert state(rig, wrist(rig, rig.q)) == Space.CLEAR


def test_zeros_that_are_the_first_readings_of_a_later_bridge_leave_nothing_clear(tmp_path):
    rig = ur5()
    rig.nodes[Role.BRIDGE] = build(Role.BRIDGE, rig.scene, rig.key, tmp_path)
    with Arm(rig, rig.scene) as arm:
        arm.send(rig.sweep(0.05, 0.3), DT)
        arm.wait()
    for role in (Role.KERNEL, Role.BRIDGE):
        rig.nodes[role] = build(role, rig.scene, rig.key, tmp_path)
    for rig.plant.sense in (zeros, lambda reading: [reading]):
        rig.run(0.3)
    assert state(rig, wrist(rig, np.zeros(6))) == Space.UNSEEN


def test_an_arm_that_really_starts_at_zeros_leaves_them_and_keeps_its_start():
    rig = ur5(q=np.zeros(6))
    rig.plant.sense = lambda reading: [] if round(reading.stamp * 100) % 5 else [reading]
    with Arm(rig, rig.scene) as arm:
        arm.send(rig.sweep(1.0, 0.1), DT)
        assert arm.wait().cause is Cause.UNSEEN
    assert 0.05 < rig.q[0] < 0.15


def test_zeros_outside_a_joints_limits_are_never_a_pose():
    rig = bare()
    rig.plant.sense = zeros
    rig.run(1.0)
    hal = rig.last(HalStatus)
    assert "panda_joint4 cannot be" in hal.message and not hal.at_rest
    assert not rig.nodes[Role.BRIDGE].number


def test_a_leap_after_the_arm_has_left_earns_no_new_clearance():
    rig = bare()
    with Arm(rig, rig.scene) as arm:
        arm.send(rig.sweep(0.1, 0.3), DT)
        arm.wait()
    rig.plant.disturb = lambda q: q + np.eye(8)[0] * 1.5
    rig.run(0.2)
    assert state(rig, hand(rig, rig.q)) == Space.UNSEEN


@pytest.mark.parametrize("silence", [0.0, 1.0])
@pytest.mark.parametrize("gripper", [0.0, 0.5])
def test_zeros_from_a_driver_that_restarts_are_never_taken_for_the_arm(silence, gripper):
    rig = Cell(open_scene(robot="so101", clear=[]), q=[1.5, 0, 0, 0, 0, 0.5])
    rig.run(0.3)
    rig.plant.sense = lambda reading: []
    rig.run(silence)
    rig.plant.sense = lambda reading: [replace(reading, positions=np.eye(6)[5] * gripper)]
    rig.run(1.5)
    hal = rig.last(HalStatus)
    assert "leapt to 0" in hal.message and not hal.at_rest
    assert hal.commanded == pytest.approx(rig.q)
    assert state(rig, rig.robot.pose(np.zeros(6), "gripper_link")[:3, 3]) == Space.UNSEEN
    rig.plant.sense = lambda reading: [reading]
    rig.run(0.5)
    assert rig.last(HalStatus).at_rest


def test_an_arm_may_be_driven_to_zeros_and_stay_there():
    rig = Cell(open_scene(robot="so101"), q=np.full(6, 0.3))
    for step in range(60):
        q = np.full(6, max(0.3 - 0.01 * step, 0.0))
        rig.plant.sense = lambda reading, q=q: [JointState(reading.stamp, reading.names, q)]
        rig.step()
    hal = rig.last(HalStatus)
    assert not hal.positions.any() and not hal.message


def test_restarting_the_kernel_and_the_bridge_together_does_not_move_the_start(tmp_path):
    rig = bare()
    rig.nodes[Role.BRIDGE] = build(Role.BRIDGE, rig.scene, rig.key, tmp_path)
    with Arm(rig, rig.scene) as arm:
        arm.send(rig.sweep(1.0, 1.0), DT)
        assert arm.wait().cause is Cause.UNSEEN
        edge = rig.q[0]
        for role in (Role.KERNEL, Role.BRIDGE):
            rig.nodes[role] = build(role, rig.scene, rig.key, tmp_path)
        arm.sleep(0.3)
        arm.send(rig.sweep(1.0, 1.0), DT)
        assert arm.wait().cause is Cause.UNSEEN
        assert rig.q[0] < edge + 0.005
        arm.send(rig.sweep(-0.1, 0.5), DT)
        assert arm.wait().progress is Progress.DONE


def test_what_a_tree_forgets_after_a_restart_of_the_bridge_becomes_unseen():
    kept, dropped = [0.51, 0.01, 0.51], [0.71, 0.01, 0.51]
    rig = Cell(open_scene(clear=[], octomap={"topic": "map"}))

    def publish(*free):
        tree = octomap.OcTree(0.02)
        tree.updateNodes(np.array(free), False)
        data = tree.writeBinary().partition(b"\ndata\n")[2]
        rig.publish(Tree("octomap", rig.now(), True, "OcTree", 0.02, data))
        rig.run(0.1)

    rig.run(0.1)
    publish(kept, dropped)
    for _ in range(2):
        rig.nodes[Role.BRIDGE] = build(Role.BRIDGE, rig.scene, rig.key)
        rig.run(0.7)
    assert state(rig, dropped) == Space.CLEAR
    publish(kept)
    assert (state(rig, kept), state(rig, dropped)) == (Space.CLEAR, Space.UNSEEN)
