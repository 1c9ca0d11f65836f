from dataclasses import replace

import numpy as np
import pytest

import interlock
from interlock.feedback import JointHistory
from interlock.records import JointState


@pytest.fixture
def robot():
    return interlock.load_robot("panda")


def state(robot, stamp, turn):
    return JointState(stamp, robot.joint_names, robot.home + np.eye(8)[0] * turn)


def test_the_state_at_capture_is_interpolated_and_never_extrapolated(robot):
    history = JointHistory(robot, "joint_states", 2.0)
    for stamp, turn in ((1.0, 0.0), (1.1, 0.2), (1.5, 0.4)):
        history.add(state(robot, stamp, turn), stamp)
    assert history.at(1.025)[0] == pytest.approx(0.05)
    assert history.velocities[0] == pytest.approx(0.5)
    assert [history.at(time) for time in (0.99, 1.3, 1.51)] == [None] * 3


def test_stillness_is_unknown_across_a_gap(robot):
    history = JointHistory(robot, "joint_states", 2.0)
    for stamp in (1.0, 2.0):
        history.add(state(robot, stamp, 0.0), stamp)
    assert history.spread(1.85) is None


def test_a_continuous_joint_is_unwrapped(robot):
    spinning = replace(robot, lower=np.full(8, -np.inf), upper=np.full(8, np.inf))
    history, turns = JointHistory(spinning, "joint_states", 2.0), np.arange(0.0, 10.0, 0.5)
    for turn in turns:
        history.add(state(robot, turn / 10, np.angle(np.exp(1j * turn))), turn / 10)
    assert history.positions[0] == pytest.approx(turns[-1])


def test_old_readings_are_let_go(robot):
    history = JointHistory(robot, "joint_states", 1.0)
    for stamp in np.arange(0.0, 5.0, 0.01):
        history.add(state(robot, stamp, 0.0), stamp)
    assert history.at(2.5) is None
    assert history.at(4.0) is not None
