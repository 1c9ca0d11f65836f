"""The simulated base as a ROS node, with the topics of a real base's drivers, and /clock."""

from array import array
from dataclasses import replace
from pathlib import Path
from typing import Any

from geometry_msgs import msg as geometry
from nav_msgs import msg as nav
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState, LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from interlock.config.scene import Scene
from interlock.records import HeightMap, Odometry, Scan, Velocity
from interlock_ros import base
from interlock_ros.graph import NODES
from interlock_ros.process import serve
from interlock_ros.standard import time_message
from interlock_ros.wire import Wire
from interlock_sim.mobile.bench import make_plant
from interlock_sim.mobile.plant import BasePlant, Engine
from interlock_sim.mobile.rover import LASER
from interlock_sim.nodes.paced import PacedNode

BASE_FRAME, LASER_FRAME = "base_link", "base_scan"
STOPPING = 1.0
"""Seconds that the plant runs on at the end, so that the truth shows how the base stopped."""


class BaseNode(PacedNode):
    awaited = (*NODES, "navigator")

    def __init__(self) -> None:
        super().__init__()
        self.declare_parameter("engine", Engine.MUJOCO.value)

    def _open(self, scene: Scene, seed: int, run: Path) -> BasePlant:
        self._base = make_plant(scene, seed, run, Engine(self.get_parameter("engine").value))
        topics = scene.plant
        self._odometry = self.create_publisher(nav.Odometry, topics.odometry_topic, 10)
        self._scans = self.create_publisher(LaserScan, topics.scan_topic, qos_profile_sensor_data)
        if self._base.rover.base.blade:
            self._joints = self.create_publisher(JointState, topics.joint_states_topic, 10)
            self._wire = Wire(self, [HeightMap])
        kind = geometry.TwistStamped if topics.velocity_stamped else geometry.Twist
        self.create_subscription(kind, topics.velocity_topic, self._command, 10)
        mount = geometry.TransformStamped(
            header=Header(frame_id=BASE_FRAME), child_frame_id=LASER_FRAME
        )
        place = geometry.Vector3(x=self._base.rover.config.laser.forward, z=LASER)
        mount.transform.translation = place
        self._frames = self.create_publisher(TFMessage, "/tf_static", base.LATCHED)
        self._frames.publish(TFMessage(transforms=[mount]))
        # A simulator's first scan can take seconds, which would look like a stalled clock.
        for _ in range(self._base.rover.scan_steps):
            self._base.step()
        return self._base

    def _command(self, message: Any) -> None:
        message = getattr(message, "twist", message)
        twist = replace(base.twist(message), blade=message.linear.z)
        self._base.drive(Velocity(self._base.time, twist))
        self._busy_until = self._base.time + STOPPING

    def _report(self, record: object) -> None:
        if isinstance(record, HeightMap):
            self._wire.publish(record)
        elif isinstance(record, Odometry):
            if blade := self._base.rover.base.blade:
                state = JointState(header=_header(record, ""), name=[blade.joint])
                state.position, state.velocity = [record.blade], [record.twist.blade]
                self._joints.publish(state)
            message = nav.Odometry(header=_header(record, "odom"), child_frame_id=BASE_FRAME)
            message.pose.pose = base.pose_message(*record.pose.tolist())
            message.twist.twist = base.twist_message(record.twist)
            self._odometry.publish(message)
        elif isinstance(record, Scan):
            scan = LaserScan(header=_header(record, LASER_FRAME), ranges=array("f", record.ranges))
            scan.angle_min, scan.angle_increment = record.first, record.step
            scan.angle_max = record.first + record.step * (len(record.ranges) - 1)
            scan.range_min, scan.range_max = record.range_min, record.range_max
            self._scans.publish(scan)


def _header(record: Odometry | Scan, frame: str) -> Header:
    return Header(stamp=time_message(record.stamp), frame_id=frame)


if __name__ == "__main__":
    serve("plant", BaseNode)
