"""A perfect driver on the system's clock: it stands in for hardware in tests and benchmarks."""

from collections.abc import Callable

import numpy as np
from rclpy.executors import Executor
from rclpy.node import Node
from sensor_msgs import msg as sensor
from trajectory_msgs.msg import JointTrajectory

from interlock.config.scene import load_scene
from interlock.records import JointState
from interlock_ros import standard
from interlock_ros.process import ros_time, serve
from interlock_sim.plant import PERIOD, Controller


class IdealDriver(Node):
    """Starts at the robot's home, and reports each commanded position as reached."""

    def __init__(self) -> None:
        super().__init__("plant")
        scene = load_scene(self.declare_parameter("scene", "").value)
        self._robot, topics = scene.load_robot(), scene.plant
        self._controller = Controller(self._robot.joint_names, self._robot.home)
        self._states = self.create_publisher(sensor.JointState, topics.joint_states_topic, 10)
        self.create_subscription(JointTrajectory, topics.trajectory_topic, self._command, 10)
        self.create_timer(PERIOD, self._report)

    def serve(self, executor: Executor, stopping: Callable[[], bool]) -> None:
        while not stopping():
            executor.spin_once(0.1)

    def _command(self, message: JointTrajectory) -> None:
        self._controller.command(standard.trajectory(message))

    def _report(self) -> None:
        now = ros_time(self)
        (q,), (velocity,) = self._controller.sample(np.array([now]))
        state = JointState(now, self._robot.joint_names, q, velocity)
        self._states.publish(standard.joint_state_message(state))


if __name__ == "__main__":
    serve("plant", IdealDriver)
