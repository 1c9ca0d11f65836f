"""Steps Gazebo once for each line of JSON. It runs on Gazebo's own Python, without Interlock."""

import json
import math
import os
import sys
import threading
from typing import Any

from gz.math import Pose3d
from gz.msgs.laserscan_pb2 import LaserScan
from gz.msgs.odometry_pb2 import Odometry
from gz.msgs.twist_pb2 import Twist
from gz.sim import Link, Model, TestFixture, World, world_entity
from gz.transport import Node

PATIENCE = 60.0
"""Seconds for which a sensor's message is awaited. The first scan compiles shaders."""


class Server:
    def __init__(self, world: str) -> None:
        self._node, self._arrived = Node(), threading.Condition()
        self._newest: dict[type, Any] = {}
        self._shifts: dict[str, list[float]] = {}
        self._time, self._pose = 0.0, [0.0] * 3
        self._node.subscribe(Odometry, "/odom", self._keep)
        self._node.subscribe(LaserScan, "/scan", self._keep)
        self._wheels = self._node.advertise("/cmd_vel", Twist)
        self._fixture = TestFixture(world)
        self._fixture.on_pre_update(self._before)
        self._fixture.on_post_update(self._after)
        self._fixture.finalize()

    def step(self, order: dict[str, Any]) -> dict[str, Any]:
        command = Twist()
        command.linear.x, command.angular.z = order["twist"]
        self._wheels.publish(command)
        self._shifts = order["shifts"]
        self._fixture.server().run(True, order["steps"], False)
        odometry = self._await(Odometry, 0.011)
        place, turn, twist = odometry.pose.position, odometry.pose.orientation, odometry.twist
        yaw = 2 * math.atan2(turn.z, turn.w)
        return {
            "pose": self._pose,
            "odometry": [place.x, place.y, yaw, twist.linear.x, twist.angular.z],
            "ranges": list(self._await(LaserScan, 0.011).ranges) if order["scan"] else None,
        }

    def _keep(self, message: Any) -> None:
        with self._arrived:
            self._newest[type(message)] = message
            self._arrived.notify()

    def _await(self, kind: type, age: float) -> Any:
        def is_new() -> bool:
            stamp = self._newest[kind].header.stamp if kind in self._newest else None
            return stamp is not None and stamp.sec + stamp.nsec / 1e9 >= self._time - age

        with self._arrived:
            if not self._arrived.wait_for(is_new, PATIENCE):
                sys.exit(f"no {kind.__name__} came at {self._time:.2f} s")
            return self._newest[kind]

    def _before(self, info: Any, entities: Any) -> None:
        world = World(world_entity(entities))
        while self._shifts:
            name, (x, y) = self._shifts.popitem()
            model = Model(world.model_by_name(entities, name))
            model.set_world_pose_cmd(entities, Pose3d(x, y, 0, 0, 0, 0))

    def _after(self, info: Any, entities: Any) -> None:
        model = Model(World(world_entity(entities)).model_by_name(entities, "base"))
        pose = Link(model.canonical_link(entities)).world_pose(entities)
        self._time, self._pose = info.sim_time.total_seconds(), [pose.x(), pose.y(), pose.yaw()]


if __name__ == "__main__":
    # Gazebo prints to standard output, so the answers get that descriptor to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    server = Server(sys.argv[1])
    for line in sys.stdin:
        print(json.dumps(server.step(json.loads(line))), file=answers, flush=True)
    os._exit(0)  # Its renderer can hang as it is taken down.
