"""The stand-in navigator as a ROS node, under Nav2's names. It is not Nav2.

`navigate_to_pose` is a whole action server. Its children have only a status topic and a cancel
service, which is all that the gate uses.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs import msg as geometry
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import NavigateToPose
from nav_msgs import msg as nav
from rclpy.action import ActionServer, CancelResponse
from rclpy.executors import Executor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from interlock.authority.navigation import FOLLOW, NAVIGATE, PLANNERS
from interlock.config.scene import load_scene
from interlock.records import Goal, GoalState, Stage
from interlock_ros import base, nav2
from interlock_ros.process import ros_time, serve
from interlock_ros.standard import time_message
from interlock_ros.wire import Pacer
from interlock_sim.mobile.navigator import RATE, RECOVERIES, StandInNavigator

_CHILDREN = (PLANNERS[0], FOLLOW, *(action for action, _ in RECOVERIES))
# rclpy has no public way to end a goal inside its cancel callback.
_EVENTS = rclpy_implementation.GoalEvent
_CODES = {stage: code for code, stage in nav2.STAGES.items()}


class NavigatorNode(Node):
    def __init__(self) -> None:
        super().__init__("stand_in_navigator")
        defaults = {"scene": "", "run": "", "seed": 0, "enable_stamped_cmd_vel": True}
        scene, run, seed, self._stamped = (
            self.declare_parameter(name, default).value for name, default in defaults.items()
        )
        loaded, self._run, self._core = load_scene(scene), Path(run), StandInNavigator(seed)
        self._handles: dict[str, Any] = {}
        self._told: dict[str, list[GoalState]] = {action: [] for action in _CHILDREN}
        self._planned_at = self._fed_at = -1.0
        self._pacer = Pacer(self, "navigator", 0.03)
        kind = geometry.TwistStamped if self._stamped else geometry.Twist
        self._commands = self.create_publisher(kind, loaded.navigator.command_topic, 10)
        self.create_subscription(kind, nav2.SMOOTHER_INPUT, lambda _: self._core.flush(), 1)
        self._plans = self.create_publisher(nav.Path, nav2.PLAN, 1)
        self._map = self.create_publisher(nav.OccupancyGrid, nav2.MAP, base.LATCHED)
        self._map.publish(nav.OccupancyGrid())
        # It takes its odometry for its place on the map.
        same = geometry.TransformStamped(header=Header(frame_id="map"), child_frame_id="odom")
        self._frames = self.create_publisher(TFMessage, "/tf_static", base.LATCHED)
        self._frames.publish(TFMessage(transforms=[same]))
        self._statuses = {}
        for action in _CHILDREN:
            topic, qos = f"{action}/_action/status", qos_profile_action_status_default
            self._statuses[action] = self.create_publisher(GoalStatusArray, topic, qos)
            self.create_service(CancelGoal, f"{action}/_action/cancel_goal", self._cancel_child)
        for name in (nav2.TREE, nav2.CONTROLLER):
            self.create_service(GetState, f"{name}/get_state", self._state)
        self.create_subscription(nav.Odometry, loaded.plant.odometry_topic, self._locate, 1)
        self._server = ActionServer(
            self,
            NavigateToPose,
            NAVIGATE,
            self._conclude,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=10,
        )

    def serve(self, executor: Executor, stopping: Callable[[], bool]) -> None:
        stepped = -1.0
        while not stopping():
            executor.spin_once(0.1)
            if (now := ros_time(self)) != stepped or not now:
                stepped = now
                self._step(now)
                self._pacer.reached(now, repeat=not now)
        self._core.save(self._run)

    def _step(self, now: float) -> None:
        core, header = self._core, Header(stamp=time_message(now), frame_id="map")
        if (twist := core.advance(now)) is not None:
            message = base.twist_message(twist)
            stamped = geometry.TwistStamped(header=header, twist=message)
            self._commands.publish(stamped if self._stamped else message)
        planned_at, end = core.plan
        if end and planned_at != self._planned_at:
            self._planned_at = planned_at
            poses = [nav2.goal_message(end).pose]
            self._plans.publish(nav.Path(header=header, poses=poses))
        for action, told in self._told.items():
            goals = [one for one in core.goals.values() if one.action == action][-4:]
            if goals != told:
                self._told[action] = goals
                self._statuses[action].publish(GoalStatusArray(status_list=_statuses(goals)))
        for name, handle in list(self._handles.items()):
            if core.goals[name].stage is not Stage.ACTIVE:
                self._end(name)
            elif core.ticked_at - self._fed_at >= 2 * RATE:
                self._fed_at = core.ticked_at
                feedback = NavigateToPose.Feedback(number_of_recoveries=core.recoveries)
                feedback.current_pose.pose = base.pose_message(*core.pose.tolist())
                handle.publish_feedback(feedback)

    def _accept(self, handle: Any) -> None:
        name, pose = handle.goal_id.uuid.tobytes().hex(), handle.request.pose
        handle._update_state(_EVENTS.EXECUTE)
        self._handles[name] = handle
        self._core.accept(name, Goal(*base.planar(pose.pose), pose.header.frame_id), ros_time(self))

    def _cancel(self, handle: Any) -> CancelResponse:
        """The terminal status goes out before the reply."""
        if (name := handle.goal_id.uuid.tobytes().hex()) in self._handles:
            self._core.cancel(name, ros_time(self))
            self._end(name)
        return CancelResponse.ACCEPT

    def _end(self, name: str) -> None:
        handle, stage = self._handles.pop(name), self._core.goals[name].stage
        if stage is Stage.CANCELED:
            handle._update_state(_EVENTS.CANCEL_GOAL)
        {Stage.SUCCEEDED: handle.succeed, Stage.CANCELED: handle.canceled}.get(
            stage, handle.abort
        )()
        self._server.notify_execute(handle, None)

    def _conclude(self, handle: Any) -> Any:
        return NavigateToPose.Result()

    def _cancel_child(self, request: Any, response: Any) -> Any:
        self._core.cancel(request.goal_info.goal_id.uuid.tobytes().hex(), ros_time(self))
        response.goals_canceling = [request.goal_info]
        return response

    def _state(self, request: Any, response: Any) -> Any:
        response.current_state.id = State.PRIMARY_STATE_ACTIVE
        return response

    def _locate(self, message: nav.Odometry) -> None:
        self._core.pose = np.array(base.planar(message.pose.pose))


def _statuses(goals: list[GoalState]) -> list[GoalStatus]:
    return [
        GoalStatus(
            goal_info=GoalInfo(goal_id=nav2.uuid(one.id), stamp=time_message(one.accepted_at)),
            status=_CODES.get(one.stage, GoalStatus.STATUS_EXECUTING),
        )
        for one in goals
    ]


if __name__ == "__main__":
    serve("navigator", NavigatorNode)
