"""A place in another frame, by the newest of `/tf` and `/tf_static`."""

import math

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from interlock.errors import InputError
from interlock.records import Goal
from interlock_ros.base import LATCHED, StaticFrames


class Transforms:
    """It listens only between `listen` and `close`, since `/tf` is among the busiest topics."""

    def __init__(self, node: Node) -> None:
        self._node, self._frames = node, StaticFrames()
        self._subscriptions: list[object] = []

    def listen(self) -> None:
        if self._subscriptions:
            return
        node, self._frames = self._node, StaticFrames()
        # tf2 uses the global names, but Nav2 in a namespace remaps them to its own.
        self._subscriptions = [
            node.create_subscription(TFMessage, topic, self._frames.add, qos)
            for name, qos in (("tf", 100), ("tf_static", LATCHED))
            for topic in {f"/{name}", node.resolve_topic_name(name)}
        ]

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def within(self, frame: str, goal: Goal) -> Goal:
        """The same place in `frame`; or `goal` as it is, if no transforms join the two."""
        try:
            pose = self._frames.pose(goal.frame, frame)
        except InputError:
            return goal
        x, y = (pose @ (goal.x, goal.y, 0.0, 1.0))[:2].tolist()
        return Goal(x, y, goal.yaw + math.atan2(pose[1, 0], pose[0, 0]), frame)
