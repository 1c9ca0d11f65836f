"""A node that hears a robot's drivers. It has no publisher, client or service of its own."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from control_msgs.msg import JointTrajectoryControllerState as State
from geometry_msgs import msg as geometry
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from interlock.commission.capture import Capture, Wiring
from interlock.commission.frames import placed
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.records import JointState, Record, Role, Velocity
from interlock_ros import base, standard
from interlock_ros.drivers import Drivers
from interlock_ros.hardware import motor_topics, writers
from interlock_ros.process import drain, ros_time
from interlock_ros.roster import Roster
from interlock_ros.transport import joined

DISCOVERY = 10.0
"""The most seconds to wait for a first message."""
_ANY = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)


class Listener:
    def __init__(self, node: Node, scene: Scene) -> None:
        self.node, self.scene = node, scene
        self._executor = EventsExecutor(context=node.context)
        self._executor.add_node(node)
        if any(camera.tf_frame for camera in scene.cameras):
            self.scene = self._placed()

    def now(self) -> float:
        return ros_time(self.node)

    def listen(
        self,
        seconds: float,
        receive: Callable[[Record, float], None],
        joints: Callable[[], Iterable[JointState]] | None = None,
    ) -> dict[str, str]:
        """Pass on the sensors' records for `seconds` from the first, or until Ctrl-C.

        `joints` is polled in place of that topic. Returns why any topic could not be used.
        """
        end = time.monotonic() + DISCOVERY
        heard = False

        def take(record: Record) -> None:
            nonlocal end, heard
            if not heard:
                end, heard = time.monotonic() + seconds, True
            receive(record, self.now())

        def take_ours(record: Record) -> None:
            if not (joints and isinstance(record, JointState)):
                take(record)

        drivers = Drivers(self.node, Role.BRIDGE, self.scene, take_ours)
        with suppress(KeyboardInterrupt):
            while time.monotonic() < end:
                self._executor.spin_once(0.02)
                drain(self._executor)
                for state in joints() if joints else ():
                    take(state)
                drivers.deliver()
        return drivers.problems

    def capture(self, seconds: float) -> Capture:
        """Listen to the sensors, and to what the motors are told."""
        capture, controlled = Capture(self.scene), None

        def take(state: Any) -> None:
            nonlocal controlled
            controlled = tuple(state.joint_names)
            if len(controlled) == len(state.reference.positions):
                targets = dict(zip(controlled, state.reference.positions, strict=True))
                capture.command(standard.seconds(state.header.stamp), targets)

        folder, slash, _ = self.scene.plant.trajectory_topic.rpartition("/")
        self.node.create_subscription(State, f"{folder}{slash}controller_state", take, _ANY)
        if capture.robot.base:
            self._hear_base(capture)
        problems = self.listen(seconds, capture.add)
        capture.end = self.now()
        for camera in self.scene.cameras:
            stream = capture.cameras[camera.name]
            stream.problem = problems.get(camera.cloud_topic or camera.depth, stream.problem)
        ours = f"{self.scene.hardware.prefix.rstrip('/')}/{Role.HAL}"
        strangers = set(writers(self.node, motor_topics(self.scene))) - {ours}
        capture.wiring = Wiring(tuple(self._unheard()), tuple(sorted(strangers)), controlled)
        return capture

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()

    def _unheard(self) -> Iterator[str]:
        node = self.node
        for topic in map(node.resolve_topic_name, motor_topics(self.scene)):
            readers = node.get_subscriptions_info_by_topic(topic)
            if all(reader.node_name == node.get_name() for reader in readers):
                yield topic
        for gripper in self.scene.plant.grippers:
            name = node.resolve_topic_name(gripper.action)
            servers = node.get_publishers_info_by_topic(f"{name}/_action/feedback")
            if not any(f"/{gripper.type}_" in server.topic_type for server in servers):
                yield f"{name} ({gripper.type})"

    def _hear_base(self, capture: Capture) -> None:
        def command(message: Any) -> None:
            twist = base.twist(getattr(message, "twist", message))
            capture.add(Velocity(self.now(), twist), self.now())

        def scan(message: LaserScan) -> None:
            capture.scans.heard(standard.seconds(message.header.stamp), self.now())

        plant = self.scene.plant
        kind = geometry.TwistStamped if plant.velocity_stamped else geometry.Twist
        self.node.create_subscription(kind, plant.velocity_topic, command, _ANY)
        self.node.create_subscription(LaserScan, plant.scan_topic, scan, _ANY)

    def _placed(self) -> Scene:
        frames = base.StaticFrames()
        # tf2 uses /tf_static, but a robot in a namespace often remaps it to its own.
        for topic in {"/tf_static", self.node.resolve_topic_name("tf_static")}:
            self.node.create_subscription(TFMessage, topic, frames.add, base.LATCHED)
        deadline = time.monotonic() + DISCOVERY
        while True:
            self._executor.spin_once(0.1)
            try:
                return placed(self.scene, frames.parents)
            except InputError:
                if time.monotonic() > deadline:
                    raise


@contextmanager
def listening(scene: Scene) -> Iterator[Listener]:
    """On the user's own ROS settings; or, for a simulated scene, beside the graph that runs it."""
    roster = None
    if scene.sim is not None:
        graphs = [one for one in Roster.running() if one.runs(scene.source)]
        if not graphs:
            raise InputError(f"no graph is running {scene.name}; start it with `interlock run`")
        domain = os.environ.get("ROS_DOMAIN_ID")
        roster = Roster.choose(graphs, domain, "set ROS_DOMAIN_ID") if graphs[1:] else graphs[0]
    with joined(roster) as context:
        node = Node(
            f"interlock_listener_{os.getpid()}",
            context=context,
            namespace="/" if roster else scene.hardware.prefix,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
            parameter_overrides=[
                Parameter("use_sim_time", value=roster is not None),
                Parameter("start_type_description_service", value=False),
            ],
        )
    try:
        listener = Listener(node, scene)
        try:
            yield listener
        finally:
            listener.close()
    finally:
        context.shutdown()
        context.destroy()
