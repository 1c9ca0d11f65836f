"""The gate's `FollowJointTrajectory` action, so that MoveIt can treat it as a controller."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from rclpy.node import Node

from interlock.arrays import Array, finite
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.policy.timed import MAX_POINTS, check_times, resample
from interlock.policy.units import joint_indices
from interlock.records import Progress
from interlock.robot.model import Robot
from interlock.transport import AuthorityError
from interlock_ros.action import Cancelled, GoalArm, GoalServer
from interlock_ros.standard import seconds, time_message
from interlock_ros.transport import RosTransport

NAME = "interlock/follow_joint_trajectory"
Code = FollowJointTrajectory.Result
_FEEDBACK = 0.05
"""Seconds between feedback messages."""


class _Failed(Exception):
    """Its arguments are the result's code and text."""


@contextmanager
def _failing_as(code: int) -> Iterator[None]:
    try:
        yield
    except (InputError, AuthorityError) as error:
        raise _Failed(code, str(error)) from None


class _Order:
    """A goal, checked whole before it can disturb the one that is running."""

    def __init__(self, request: Any, robot: Robot, now: float) -> None:
        self.names, points = list(request.trajectory.joint_names), request.trajectory.points
        with _failing_as(Code.INVALID_JOINTS):
            if request.multi_dof_trajectory.points:
                raise InputError("multi-DOF joints are not supported")
            if not self.names or len(set(self.names)) < len(self.names):
                raise InputError("the trajectory should name each of its joints once")
            self.joints = joint_indices(robot, self.names)
            self.on_path = self._tolerances(request.path_tolerance, robot)
            self.at_goal = self._tolerances(request.goal_tolerance, robot)
        with _failing_as(Code.INVALID_GOAL):
            if not 0 < len(points) <= MAX_POINTS:
                raise InputError(f"a trajectory has 1 to {MAX_POINTS:,} points, not {len(points)}")
            if any(point.effort and not point.positions for point in points):
                raise InputError("effort is not supported: give positions")
            self.times = np.array([seconds(point.time_from_start) for point in points])
            check_times(self.times)
            self.positions, self.velocities = self._values(points, "positions"), None
            if any(point.velocities for point in points):
                self.velocities = self._values(points, "velocities")
        self.start = seconds(request.trajectory.header.stamp)
        """0 means at once."""
        if self.start and self.start + self.times[-1] < now:
            raise _Failed(Code.OLD_HEADER_TIMESTAMP, "the trajectory ends in the past")
        if self.start > now + 60:
            raise _Failed(
                Code.INVALID_GOAL, "it starts over 60 s from now; is it on another clock?"
            )
        self.patience = seconds(request.goal_time_tolerance) or math.inf

    def require(self, errors: Array, limits: Array, code: int) -> None:
        for name, error, limit in zip(self.names, np.abs(errors), limits, strict=True):
            if error > limit:
                raise _Failed(code, f"{name} is out by {error:.3g}, and may be by {limit:.3g}")

    def _values(self, points: Any, field: str) -> Array:
        return finite([getattr(point, field) for point in points], field, None, len(self.names))

    def _tolerances(self, tolerances: Any, robot: Robot) -> Array:
        """0 and -1 leave only the gate's own tracking bound."""
        limits = np.full(len(robot.joint_names), np.inf)
        for one in tolerances:
            if one.position > 0:
                limits[joint_indices(robot, [one.name])] = one.position
        return limits[self.joints]


class FollowServer(GoalServer):
    """A new goal takes over from the last, once that has settled."""

    def __init__(self, node: Node, scene: Scene) -> None:
        super().__init__(node, scene, FollowJointTrajectory, NAME)
        self._newest: Any = None
        self._turn = Lock()

    def _run(self, goal: Any) -> Any:
        result = Code()
        try:
            now = self._node.get_clock().now().nanoseconds / 1e9
            order, self._newest = _Order(goal.request, self._scene.load_robot(), now), goal
            with self._turn, self._link() as link:
                self._follow(goal, order, link)
        except _Failed as failure:
            result.error_code, result.error_string = failure.args
        if goal.is_cancel_requested:
            goal.canceled()
        elif result.error_code == Code.SUCCESSFUL:
            goal.succeed()
        else:
            goal.abort()
        return result

    def _follow(self, goal: Any, order: _Order, link: RosTransport) -> None:
        arm = GoalArm(link, self._scene, NAME)
        told, deadline, failure = -math.inf, math.inf, None

        def watch() -> None:
            nonlocal told
            if goal.is_cancel_requested:
                raise Cancelled
            if self._newest is not goal:
                raise _Failed(Code.INVALID_GOAL, "a newer goal took over")
            if arm.now() > deadline:
                why = arm.receipt.message if arm.receipt else ""
                raise _Failed(Code.GOAL_TOLERANCE_VIOLATED, f"it ran out of time. {why}".strip())
            if (status := arm.status) and status.positions.size:
                desired, actual = status.commanded[order.joints], status.positions[order.joints]
                order.require(desired - actual, order.on_path, Code.PATH_TOLERANCE_VIOLATED)
                if abs(status.stamp - told) >= _FEEDBACK:
                    told = status.stamp
                    goal.publish_feedback(_feedback(order.names, told, desired, actual))

        with _failing_as(Code.INVALID_GOAL):
            link.await_nodes()
            with arm, suppress(Cancelled), link.watching(watch):
                # Raised inside the block, a failure would hide an arm that then does not settle.
                try:
                    arm.sleep(order.start - arm.now())
                    start = arm.observe().positions[order.joints]
                    rows, dt = resample(order.times, order.positions, order.velocities, start)
                    deadline = arm.now() + order.times[-1] + order.patience
                    with _failing_as(Code.PATH_TOLERANCE_VIOLATED):
                        arm.send(rows, dt, order.names)
                        receipt = arm.wait()
                    if receipt.progress is Progress.REFUSED:
                        raise _Failed(Code.INVALID_GOAL, receipt.message)
                    if receipt.progress is not Progress.DONE:
                        raise _Failed(Code.PATH_TOLERANCE_VIOLATED, receipt.message)
                except _Failed as error:
                    failure = error
        if failure:
            raise failure
        if arm.status and not goal.is_cancel_requested:
            errors = order.positions[-1] - arm.status.positions[order.joints]
            order.require(errors, order.at_goal, Code.GOAL_TOLERANCE_VIOLATED)


def _feedback(names: list[str], stamp: float, desired: Array, actual: Array) -> Any:
    feedback = FollowJointTrajectory.Feedback(joint_names=names)
    feedback.header.stamp = time_message(stamp)
    feedback.desired.positions, feedback.actual.positions = desired.tolist(), actual.tolist()
    feedback.error.positions = (desired - actual).tolist()
    return feedback
