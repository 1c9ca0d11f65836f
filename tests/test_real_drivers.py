"""What real drivers send now and then must change nothing."""

from dataclasses import replace

import numpy as np
import pytest
from support.cell import Cell

from interlock import Camera, Space, World, connect, load_robot
from interlock.feedback import JointHistory
from interlock.records import JointState, Progress
from interlock.robot.transforms import look_at
from interlock.world.cloud import integrate_points


@pytest.mark.parametrize(
    "spoil",
    [
        lambda state: replace(state, positions=np.full(8, np.nan)),
        lambda state: replace(state, positions=np.empty(0), velocities=np.zeros(8)),
        lambda state: replace(state, velocities=np.full(8, np.nan)),
        lambda state: replace(state, velocities=np.zeros(3)),
        lambda state: replace(state, stamp=0.0),
    ],
    ids=["nan", "no positions", "unused velocities", "some velocities", "unstamped"],
)
def test_one_odd_joint_state_in_seven_is_no_fault_and_is_never_planned_from(spoil):
    cell = Cell()
    cell.plant.sense = lambda state: [state if round(100 * state.stamp) % 7 else spoil(state)]
    with connect(cell.scene, cell) as arm:
        arm.send(cell.sweep(0.3, 0.5), 1 / 30)
        for _ in range(20):
            assert arm.observe().positions[1:] == pytest.approx(cell.robot.home[1:])
        assert arm.wait().progress is Progress.DONE
    assert cell.q[0] == pytest.approx(0.3)


def test_one_reading_of_zeros_is_not_planned_from():
    cell = Cell()
    with connect(cell.scene, cell) as arm:
        cell.publish(JointState(cell.now() + 0.001, arm.joint_names, np.zeros(8)))
        arm.send([0.1], 0.1, ["panda_joint1"], mode="joint_delta")
        assert arm.wait().progress is Progress.DONE
    assert np.array(cell.plant.log)[:, 1:] - cell.robot.home[1:] == pytest.approx(0)
    assert cell.q[0] == pytest.approx(0.1)


@pytest.mark.parametrize(("value", "believed"), [(0.01, True), (0.0, False)])
def test_frames_are_never_placed_by_a_lone_leap_or_by_zeros(value, believed):
    robot = load_robot("panda")
    history, leap = JointHistory(robot, "joint_states", 2.0), np.full(8, value)
    for tick, q in enumerate([robot.home, leap, robot.home, leap, leap]):
        history.add(JointState(tick / 100, robot.joint_names, q), tick / 100)
    assert history.at(0.01) == pytest.approx(robot.home)
    assert history.positions == pytest.approx(leap if believed else robot.home)


@pytest.mark.parametrize(("behind", "state"), [(3.0, Space.CLEAR), (65.535, Space.OCCUPIED)])
def test_a_cloud_made_from_saturated_pixels_clears_nothing(behind, state):
    robot, pose = load_robot("panda"), look_at((1, 0, 0.3), (1, 1, 0.3))
    world, camera, (v, u) = World(robot), Camera(100, 100, 80, 60), np.indices((120, 160))
    rays = np.dstack(((u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(u.shape)))
    points = 0.4 * rays
    integrate_points(world, points, pose, robot.home)
    points[40:80, 60:100] *= behind / 0.4
    integrate_points(world, points, pose, robot.home)
    assert world.state([[1, 0.4, 0.3]])[0] == state
