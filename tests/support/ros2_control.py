"""A Panda's drivers as ros2_control lays them out, in a namespace: `python FILE FOLDER`.

It jogs the arm while FOLDER/jog exists, and notes in FOLDER/log all that it is told.
"""

import sys
import time
from pathlib import Path

import numpy as np
import rclpy
from control_msgs.action import ParallelGripperCommand
from control_msgs.msg import JointTrajectoryControllerState
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionServer
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from interlock import load_robot
from interlock_ros import standard
from interlock_sim.plant import Controller


class Drivers(Node):
    def __init__(self, folder):
        super().__init__("controllers", namespace="/cell")
        robot = load_robot("panda")
        self.folder, self.log = folder, (folder / "log").open("a", buffering=1)
        self.names, self.finger = robot.joint_names[:7], 0.04
        self.controller, self.phase = Controller(self.names, robot.home[:7]), 0.0
        self.last = time.monotonic()
        self.joints = self.create_publisher(JointState, "joint_states", 10)
        self.state = self.create_publisher(
            JointTrajectoryControllerState, "arm/controller_state", 10
        )
        self.create_subscription(JointTrajectory, "arm/joint_trajectory", self.follow, 10)
        ActionServer(self, ParallelGripperCommand, "hand/gripper_cmd", self.grip)
        self.create_timer(0.02, self.report)
        eye = TransformStamped(child_frame_id="eye")
        eye.header.frame_id, eye.transform.translation.x = "panda_hand", 0.25
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_publisher(TFMessage, "/tf_static", latched).publish(TFMessage(transforms=[eye]))

    def follow(self, message):
        # What joint_trajectory_controller checks, with its default parameters.
        sent = standard.trajectory(message)
        good = sorted(sent.joint_names) == sorted(self.names) and (np.diff(sent.times) > 0).all()
        good = good and np.abs(sent.velocities[-1]).max() <= np.finfo(np.float32).eps
        print("trajectory" if good else "rejected", file=self.log)
        if good:
            self.controller.command(sent)

    def grip(self, goal):
        (self.finger,), (effort,) = goal.request.command.position, goal.request.command.effort
        print(f"grip:{effort:g}", file=self.log)
        goal.succeed()
        return ParallelGripperCommand.Result(reached_goal=True)

    def report(self):
        stamp, step = self.get_clock().now().to_msg(), time.monotonic() - self.last
        self.last += step
        (q,), _ = self.controller.sample(np.array([standard.seconds(stamp)]))
        self.phase += 6 * step
        if not (self.folder / "jog").exists():
            self.phase = 0.0
        q = (q + np.eye(7)[0] * 0.2 * np.sin(self.phase)).tolist()
        state = JointTrajectoryControllerState(joint_names=self.names)
        state.header.stamp, state.reference.positions = stamp, q
        self.state.publish(state)
        joints = JointState(name=["panda_finger_joint1", *self.names], position=[self.finger, *q])
        joints.header.stamp = stamp
        self.joints.publish(joints)


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(Drivers(Path(sys.argv[1])))
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.try_shutdown()
