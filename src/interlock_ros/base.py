"""The topics that Interlock shares with a mobile base's drivers, and their conversions."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from geometry_msgs import msg as geometry
from nav_msgs import msg as nav
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from interlock.arrays import Array
from interlock.authority.machine import FRESH
from interlock.config.plant import PlantTopics
from interlock.errors import InputError
from interlock.records import Odometry, Record, Role, Scan, Twist, Velocity
from interlock.robot.base import Blade
from interlock.robot.transforms import from_quaternion
from interlock.routing import inputs, outputs
from interlock_ros.standard import seconds, time_message

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MAX_TILT = 0.1
"""Radians from level, upright or upside down, within which a laser shows the floor plan."""


def twist(message: Any) -> Twist:
    return Twist(message.linear.x, message.linear.y, message.angular.z)


def twist_message(one: Twist) -> geometry.Twist:
    return geometry.Twist(
        linear=geometry.Vector3(x=one.x, y=one.y), angular=geometry.Vector3(z=one.yaw)
    )


def planar(pose: Any) -> tuple[float, float, float]:
    q = pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
    return pose.position.x, pose.position.y, yaw


def pose_message(x: float, y: float, yaw: float) -> geometry.Pose:
    turn = geometry.Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return geometry.Pose(position=geometry.Point(x=x, y=y), orientation=turn)


def odometry(message: nav.Odometry) -> Odometry:
    pose = np.array(planar(message.pose.pose))
    return Odometry(seconds(message.header.stamp), pose, twist(message.twist.twist))


def scan(message: LaserScan, mount: Array) -> Scan:
    """`mount` is the 4×4 pose of the scan's frame in the base's."""
    if not abs(mount[2, 2]) >= math.cos(MAX_TILT):
        raise InputError(f"the frame {message.header.frame_id[:80]!r} is not level with the base")
    sense = math.copysign(1.0, mount[2, 2])
    return Scan(
        seconds(message.header.stamp),
        mount[:2, 3],
        math.atan2(mount[1, 0], mount[0, 0]) + sense * message.angle_min,
        sense * message.angle_increment,
        message.range_min,
        message.range_max,
        np.array(message.ranges, float),
        message.time_increment * (len(message.ranges) - 1),
    )


class StaticFrames:
    """The transforms of `/tf_static`."""

    def __init__(self) -> None:
        self.parents: dict[str, tuple[str, Array]] = {}

    def add(self, message: TFMessage) -> None:
        for one in message.transforms:
            t, q = one.transform.translation, one.transform.rotation
            pose = from_quaternion((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
            self.parents[one.child_frame_id.lstrip("/")] = one.header.frame_id.lstrip("/"), pose

    def pose(self, frame: str, within: str) -> Array:
        (root, pose), (other_root, other) = self._from_root(frame), self._from_root(within)
        if root != other_root:
            raise InputError(f"/tf_static does not join {frame[:80]!r} to {within[:80]!r}")
        return np.linalg.inv(other) @ pose

    def _from_root(self, frame: str) -> tuple[str, Array]:
        frame, pose = frame.lstrip("/"), np.eye(4)
        for _ in self.parents:
            if frame in self.parents:
                frame, step = self.parents[frame]
                pose = step @ pose
        return frame, pose


class BaseDrivers:
    """Subscribes to what `role` takes from a base. `problems` gets why a scan was not used."""

    def __init__(
        self,
        node: Node,
        role: Role,
        topics: PlantTopics,
        receive: Callable[[Record], None],
        problems: dict[str, str],
        blade: Blade | None = None,
    ) -> None:
        self._blade = blade
        self._lift = (-math.inf, math.nan, math.nan)  # The blade's stamp, position and speed.
        self._topics, self._receive, self._problems = topics, receive, problems
        self._frames, self._base_frame = StaticFrames(), ""
        if Velocity in outputs(role):
            kind = geometry.TwistStamped if topics.velocity_stamped else geometry.Twist
            self._wheels = node.create_publisher(kind, topics.velocity_topic, 10)
        if Odometry in inputs(role):
            qos = QoSProfile(depth=200, reliability=qos_profile_sensor_data.reliability)
            node.create_subscription(nav.Odometry, topics.odometry_topic, self._odometry, qos)
            if blade:
                node.create_subscription(JointState, topics.joint_states_topic, self._joints, qos)
        if Scan in inputs(role):
            for topic in {"/tf_static", node.resolve_topic_name("tf_static")}:
                node.create_subscription(TFMessage, topic, self._frames.add, LATCHED)
            qos = qos_profile_sensor_data
            node.create_subscription(LaserScan, topics.scan_topic, self._scan, qos)

    def command(self, velocity: Velocity) -> None:
        message = twist_message(velocity.twist)
        # In one message, the wheels and the blade stop on one command timeout.
        message.linear.z = velocity.twist.blade
        if self._topics.velocity_stamped:
            header = Header(stamp=time_message(velocity.stamp), frame_id=self._base_frame)
            message = geometry.TwistStamped(header=header, twist=message)
        self._wheels.publish(message)

    def _odometry(self, message: nav.Odometry) -> None:
        self._base_frame = message.child_frame_id
        record = odometry(message)
        if self._blade:
            stamp, position, speed = self._lift
            position = position if abs(record.stamp - stamp) <= FRESH else math.nan
            record = replace(record, twist=replace(record.twist, blade=speed), blade=position)
        self._receive(record)

    def _joints(self, message: JointState) -> None:
        joint = self._blade and self._blade.joint
        positions = dict(zip(message.name, message.position, strict=False))
        if joint in positions:
            speed = dict(zip(message.name, message.velocity, strict=False)).get(joint, 0.0)
            self._lift = seconds(message.header.stamp), positions[joint], speed

    def _scan(self, message: LaserScan) -> None:
        try:
            record = scan(message, self._frames.pose(message.header.frame_id, self._base_frame))
        except InputError as error:
            self._problems[self._topics.scan_topic] = str(error)
        else:
            self._problems.pop(self._topics.scan_topic, None)
            self._receive(record)
