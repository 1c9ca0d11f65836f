"""Drives the grippers that have actions of their own, in step with the arm's trajectory."""

from dataclasses import replace
from typing import Any

from control_msgs import action
from rclpy.action import ActionClient
from rclpy.node import Node

from interlock.config.plant import GripperAction, GripperKind
from interlock.config.scene import Scene
from interlock.motion.spline import Spline
from interlock.records import Trajectory
from interlock_ros.process import ros_time

PERIOD = 0.05
"""Seconds between goals. Each replaces the last, and aims this far ahead."""
STEP = 1e-4
"""Metres or radians. A smaller change sends no goal, so that a grip is left alone."""


class Grippers:
    """Each goal is a point of a permitted trajectory, so a dead HAL leaves them on the path."""

    def __init__(self, node: Node, scene: Scene) -> None:
        self._node, names = node, scene.load_robot().joint_names
        self._each = {
            names.index(one.joint): (one, ActionClient(node, getattr(action, one.type), one.action))
            for one in scene.plant.grippers
        }
        self._rest = [index for index in range(len(names)) if index not in self._each]
        self._plan: Spline | None = None
        self._sent: dict[int, float] = {}
        self._timer = node.create_timer(PERIOD, self._follow)

    def take(self, whole: Trajectory) -> Trajectory:
        """Follow the grippers' share of a trajectory, and return the arm's."""
        if self._plan is None or self._plan.end < whole.stamp:
            # From rest, a gripper's target is where it already is.
            self._sent = {index: float(whole.positions[0, index]) for index in self._each}
        self._plan = Spline(whole.stamp + whole.times, whole.positions, whole.velocities)
        return replace(
            whole,
            joint_names=tuple(whole.joint_names[index] for index in self._rest),
            positions=whole.positions[:, self._rest],
            velocities=whole.velocities[:, self._rest],
        )

    def destroy(self) -> None:
        self._node.destroy_timer(self._timer)
        for _, client in self._each.values():
            client.destroy()

    def _follow(self) -> None:
        if self._plan is None:
            return
        targets, _ = self._plan.at(ros_time(self._node) + PERIOD)
        for index, (gripper, client) in self._each.items():
            if abs(targets[index] - self._sent[index]) > STEP and client.server_is_ready():
                self._sent[index] = float(targets[index])
                client.send_goal_async(_goal(gripper, self._sent[index]))


def _goal(gripper: GripperAction, position: float) -> Any:
    goal = getattr(action, gripper.type).Goal()
    if gripper.type is GripperKind.PARALLEL:
        goal.command.name, goal.command.position = [gripper.joint], [position]
        goal.command.effort = [gripper.max_effort]
    else:
        goal.command.position, goal.command.max_effort = position, gripper.max_effort
    return goal
