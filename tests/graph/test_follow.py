"""FollowJointTrajectory, as MoveIt's controller manager uses it."""

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory as Follow
from control_msgs.msg import JointTolerance
from rclpy.action import ActionClient
from rclpy.duration import Duration
from support.graph import live, until, write_scene
from trajectory_msgs.msg import JointTrajectoryPoint

from interlock import load_robot
from interlock_ros.follow import NAME

PANDA = load_robot("panda")
Code = Follow.Result


def turn(start, end, seconds):
    """A plan for the arm alone, in reverse order, with uneven times and the start at 0 s."""
    goal = Follow.Goal()
    goal.trajectory.joint_names = list(PANDA.joint_names[6::-1])
    for part in (0, 0.1, 0.5, 0.6, 1):
        angle = start + (end - start) * part**2 * (3 - 2 * part)
        point = JointTrajectoryPoint(positions=[*PANDA.home[6:0:-1], angle])
        point.velocities = [0.0] * 6 + [(end - start) * 6 * part * (1 - part) / seconds]
        point.time_from_start = Duration(seconds=part * seconds).to_msg()
        goal.trajectory.points.append(point)
    return goal


def test_plans_run_are_refused_replaced_cancelled_and_blocked(tmp_path):
    # A planner shares the cell with a policy, whose contract says nothing of plans.
    contract = {"rate": 20, "actions": [{"mode": "cartesian_delta", "link": "panda_hand"}]}
    with live(write_scene(tmp_path, hold_limit=0.5, contract=contract)) as graph:
        client, feedback = ActionClient(graph.link.node, Follow, NAME), []
        until(client.server_is_ready, graph.link.poll)
        graph.await_health()

        def answer(future):
            until(future.done, graph.link.poll)
            return future.result()

        def send(goal):
            feedback.clear()
            return answer(client.send_goal_async(goal, lambda one: feedback.append(one.feedback)))

        def ends(handle, status, code, words=""):
            ended = answer(handle.get_result_async())
            assert (ended.status, ended.result.error_code) == (status, code), ended.result
            assert words in ended.result.error_string
            return graph.truth().q[-1, 0]

        def pass_(angle):
            until(lambda: feedback and feedback[-1].actual.positions[6] < angle, graph.link.poll)

        done, aborted = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_ABORTED
        goal = turn(0, -0.2, 0.6)
        goal.goal_tolerance = [JointTolerance(name="panda_joint1", position=0.01)]
        assert ends(send(goal), done, Code.SUCCESSFUL) == pytest.approx(-0.2, abs=0.01)

        slow = send(turn(-0.2, -2.0, 8.0))
        bad = [turn(0, 1, 1) for _ in range(4)]
        bad[0].trajectory.joint_names[0] = "elbow"
        bad[1].trajectory.points[-1].positions[0] = np.inf
        bad[2].trajectory.points[2].time_from_start.nanosec = 0
        bad[3].trajectory.header.stamp.nanosec = 1
        ends(send(bad[0]), aborted, Code.INVALID_JOINTS, "elbow")
        ends(send(bad[1]), aborted, Code.INVALID_GOAL, "inf")
        ends(send(bad[2]), aborted, Code.INVALID_GOAL, "rise")
        ends(send(bad[3]), aborted, Code.OLD_HEADER_TIMESTAMP)
        pass_(-0.25)
        newer = send(turn(-0.4, -2.0, 8.0))
        ends(slow, aborted, Code.INVALID_GOAL, "newer goal")
        pass_(-0.45)
        newer.cancel_goal_async()
        at = ends(newer, GoalStatus.STATUS_CANCELED, Code.SUCCESSFUL)
        assert -1.9 < at < -0.45 and np.abs(graph.truth().velocity[-1]).max() < 0.01

        at = ends(send(turn(at, 1.3, 1.5)), aborted, Code.PATH_TOLERANCE_VIOLATED, "would")
        assert 0.2 < at < 1.0 and not graph.contacts()
        hurried = turn(at, -0.5, 0.1)
        hurried.goal_time_tolerance.nanosec = 10**8
        ends(send(hurried), aborted, Code.GOAL_TOLERANCE_VIOLATED, "out of time")
        client.destroy()
