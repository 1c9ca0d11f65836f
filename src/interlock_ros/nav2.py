"""Reaches an unmodified Nav2 from the gate's process. It reports and obeys, and decides nothing."""

import hashlib
import math
from functools import partial
from typing import Any

import numpy as np
from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs import msg as geometry
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from std_msgs.msg import Header
from unique_identifier_msgs.msg import UUID

from interlock.authority.navigation import ACTIONS, ALIVE, NAVIGATE, SMOOTHER
from interlock.config.scene import Scene
from interlock.records import (
    Command,
    Dispatch,
    Goal,
    GoalState,
    NavigatorStatus,
    Record,
    Request,
    Stage,
)
from interlock_ros import base
from interlock_ros.navigate import NavigateServer
from interlock_ros.process import ros_time
from interlock_ros.standard import seconds, time_message
from interlock_ros.transforms import Transforms
from interlock_ros.wire import Wire

TREE, CONTROLLER, MAP, PLAN = "bt_navigator", "controller_server", "global_costmap/costmap", "plan"
SMOOTHER_INPUT = "cmd_vel_nav"
REPORT, DISCOVER = 0.1, 0.5
"""Seconds between reports while nothing changes, and between looks at who publishes what."""
STAGES = {
    GoalStatus.STATUS_SUCCEEDED: Stage.SUCCEEDED,
    GoalStatus.STATUS_ABORTED: Stage.ABORTED,
    GoalStatus.STATUS_CANCELED: Stage.CANCELED,
}
_COMMANDS = {f"geometry_msgs/msg/{k.__name__}": k for k in (geometry.Twist, geometry.TwistStamped)}
_KEPT = 3
"""How many of each action's ended goals are reported."""


def uuid(name: str) -> UUID:
    return UUID(uuid=np.frombuffer(bytes.fromhex(name), np.uint8))


def goal_message(goal: Goal) -> NavigateToPose.Goal:
    """With no stamp, Nav2 uses the newest transform."""
    pose = base.pose_message(goal.x, goal.y, goal.yaw)
    stamped = geometry.PoseStamped(header=Header(frame_id=goal.frame), pose=pose)
    return NavigateToPose.Goal(pose=stamped, behavior_tree=goal.behavior_tree)


class _Pulse:
    """Keeps asking a lifecycle node for its state."""

    def __init__(self, node: Node, name: str) -> None:
        self.active_at = -math.inf
        self._client = node.create_client(GetState, f"{name}/get_state")
        self._asked_at, self._answer = -math.inf, None

    def ask(self, now: float) -> None:
        if self._answer and not self._answer.done():
            if 0 <= now - self._asked_at < ALIVE:
                return
            self._client.remove_pending_request(self._answer)
        self._asked_at, self._answer = now, self._client.call_async(GetState.Request())
        assert self._answer
        self._answer.add_done_callback(partial(self._hear, now))

    def _hear(self, asked_at: float, answer: Any) -> None:
        if answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE:
            self.active_at = asked_at


class Nav2Link:
    """Uses each action's own topics and services, so that the gate can choose a goal's UUID."""

    def __init__(self, node: Node, scene: Scene) -> None:
        self._node, self._topic = node, scene.navigator.command_topic
        self._wire = Wire(node, [Command, NavigatorStatus, Request])
        self._goals: dict[str, list[GoalState]] = {action: [] for action in ACTIONS}
        self._rejected: list[GoalState] = []
        self._publishers: dict[str, set[bytes]] = {action: set() for action in ACTIONS}
        self._cancels: dict[str, Any] = {}
        self._clients: dict[str, str] = {}  # The last dispatched goal's id, and whose it is.
        self._tree, self._controller = _Pulse(node, TREE), _Pulse(node, CONTROLLER)
        self._listening: Any = None
        self._smoother: Any = None
        self._has_map = self._changed = False
        self._plan: tuple[float, Goal | None] = (-1.0, None)
        self._frame, self._transforms = "", Transforms(node)  # The last dispatched goal's frame.
        self._feedback_at = self._reported_at = self._asked_at = self._looked_at = -math.inf
        own = NavigateToPose.Impl
        self._send = node.create_client(own.SendGoalService, f"{NAVIGATE}/_action/send_goal")
        self._results = node.create_client(own.GetResultService, f"{NAVIGATE}/_action/get_result")
        self.server = NavigateServer(node, self._wire.publish, 3 * scene.hold_limit)
        subscribe = node.create_subscription
        for action in ACTIONS:
            take, qos = partial(self._take_status, action), qos_profile_action_status_default
            subscribe(GoalStatusArray, f"{action}/_action/status", take, qos)
        subscribe(own.FeedbackMessage, f"{NAVIGATE}/_action/feedback", self._take_feedback, 1)
        subscribe(Path, PLAN, self._take_plan, 1)
        subscribe(OccupancyGrid, MAP, self._take_map, base.LATCHED, raw=True)

    def destroy(self) -> None:
        """Undo all but the topics that it began with, which go with the node's own."""
        self.server.destroy()
        self._transforms.close()
        for client in list(self._node.clients):
            self._node.destroy_client(client)
        if self._listening:
            self._node.destroy_subscription(self._listening)
            self._node.destroy_publisher(self._smoother)

    def take(self, record: Record) -> None:
        """One of the gate's own records."""
        if not isinstance(record, Dispatch):
            self.server.take(record)
        elif record.goal:
            self._clients, self._frame = {record.id: record.client}, record.goal.frame
            request = self._send.srv_type.Request(
                goal_id=uuid(record.id), goal=goal_message(record.goal)
            )
            self._send.call_async(request).add_done_callback(partial(self._sent, record))
        elif record.action != SMOOTHER:
            self._cancel(record)
        elif self._listening:
            zero = self._smoother.msg_type()
            if isinstance(zero, geometry.TwistStamped):
                zero.header.stamp = time_message(record.stamp)
            self._smoother.publish(zero)

    def tick(self, now: float) -> None:
        self.server.tick(now)
        if not 0 <= now - self._looked_at < DISCOVER:
            self._looked_at = now
            self._discover()
        if not 0 <= now - self._asked_at < REPORT:
            self._asked_at = now
            self._tree.ask(now)
            self._controller.ask(now)
        if self._changed or not 0 <= now - self._reported_at < REPORT:
            self._changed, self._reported_at = False, now
            self._wire.publish(self._status(now))

    def _status(self, now: float) -> NavigatorStatus:
        servers = self._publishers[NAVIGATE]
        # Until its commands and goals can be heard, their silence shows nothing.
        heard = self._listening and servers and self._send.service_is_ready()
        return NavigatorStatus(
            now,
            hashlib.sha256(b"".join(sorted(servers))).hexdigest()[:16],
            self._tree.active_at if heard else -math.inf,
            self._has_map,
            now - self._controller.active_at <= ALIVE,
            (*(one for goals in self._goals.values() for one in goals), *self._rejected),
            self._feedback_at,
            self._plan[0],
            self._plan_end(),
        )

    def _plan_end(self) -> Goal | None:
        """In the frame of the gate's own goal, if one is under way and transforms lead there."""
        end = self._plan[1]
        if not (end and self._clients) or end.frame.lstrip("/") == self._frame.lstrip("/"):
            self._transforms.close()
            return end
        self._transforms.listen()
        return self._transforms.within(self._frame, end)

    def _discover(self) -> None:
        def publishers(topic: str) -> Any:
            return self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))

        for action, before in self._publishers.items():
            found = {bytes(one.endpoint_gid) for one in publishers(f"{action}/_action/status")}
            self._publishers[action] = found
            if before - found:
                self._goals[action] = []  # A server that has gone will never end its goals.
        self._has_map &= bool(publishers(MAP))
        # A topic has one type, and Jazzy's default is not Kilted's.
        for one in () if self._listening else publishers(self._topic):
            if kind := _COMMANDS.get(one.topic_type):
                take = self._take_command
                self._listening = self._node.create_subscription(kind, self._topic, take, 10)
                self._smoother = self._node.create_publisher(kind, SMOOTHER_INPUT, 1)
                break

    def _take_command(self, message: Any) -> None:
        stamped = isinstance(message, geometry.TwistStamped)
        stamp = (stamped and seconds(message.header.stamp)) or ros_time(self._node)
        self._wire.publish(Command(stamp, base.twist(message.twist if stamped else message)))

    def _take_status(self, action: str, message: GoalStatusArray) -> None:
        was_active = {one.id for one in self._goals[action] if one.stage is Stage.ACTIVE}
        goals = [
            GoalState(
                action,
                one.goal_info.goal_id.uuid.tobytes().hex(),
                seconds(one.goal_info.stamp),
                STAGES.get(one.status, Stage.ACTIVE),
            )
            for one in message.status_list
        ]
        goals.sort(key=lambda one: (one.stage is Stage.ACTIVE, one.accepted_at))
        kept = _KEPT + sum(one.stage is Stage.ACTIVE for one in goals)
        older = [one for one in goals[:-kept] if one.id in was_active]
        self._goals[action], self._changed = older + goals[-kept:], True
        for one in self._goals[action]:
            if one.stage is not Stage.ACTIVE and (client := self._clients.pop(one.id, "")):
                answer = self._results.call_async(
                    self._results.srv_type.Request(goal_id=uuid(one.id))
                )
                answer.add_done_callback(partial(self._take_result, client))

    def _take_result(self, client: str, answer: Any) -> None:
        self.server.keep_result(client, answer.result().result)

    def _take_feedback(self, message: Any) -> None:
        self._feedback_at = ros_time(self._node)
        if client := self._clients.get(message.goal_id.uuid.tobytes().hex()):
            self.server.pass_on(client, message.feedback)

    def _take_plan(self, message: Path) -> None:
        if message.poses:
            end = Goal(*base.planar(message.poses[-1].pose), message.header.frame_id)
            self._plan = seconds(message.header.stamp) or ros_time(self._node), end
            self._changed = True

    def _take_map(self, _: bytes) -> None:
        self._has_map = True

    def _sent(self, dispatch: Dispatch, answer: Any) -> None:
        if not answer.result().accepted:
            self._rejected = [GoalState(NAVIGATE, dispatch.id, dispatch.stamp, Stage.REJECTED)]
            self._changed = True

    def _cancel(self, dispatch: Dispatch) -> None:
        if dispatch.action not in self._cancels:
            name = f"{dispatch.action}/_action/cancel_goal"
            self._cancels[dispatch.action] = self._node.create_client(CancelGoal, name)
        client = self._cancels[dispatch.action]
        request = CancelGoal.Request(goal_info=GoalInfo(goal_id=uuid(dispatch.id)))
        # The reply proves nothing, so none is waited for.
        client.remove_pending_request(client.call_async(request))
