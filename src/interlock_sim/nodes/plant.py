"""The simulated plant as a ROS node, with the topics of a real robot's drivers, and /clock."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from rclpy.executors import Executor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs import msg as sensor
from trajectory_msgs.msg import JointTrajectory

from interlock.config.scene import SceneCamera, load_scene
from interlock.records import DepthFrame, JointState
from interlock_ros import standard
from interlock_ros.graph import NODES
from interlock_ros.interfaces import Pace, Sight
from interlock_ros.process import serve
from interlock_ros.wire import Wire
from interlock_sim.plant import PERIOD, MujocoPlant

CREEP = 0.5
"""Seconds for which one step may be put off. A clock that stands much longer has stalled."""
PATIENCE = 4.0
"""Seconds of silence after which a process is taken for dead, and is not waited for."""
TAIL, SETTLE = 7.0, 0.3
"""At the end the plant finishes up to this many seconds of trajectory, then runs this long more."""
SIGHT_STEPS = 4


class PlantNode(Node):
    """Runs at real time at most, and slower when it or any process that it paces is slow."""

    def __init__(self) -> None:
        super().__init__("plant")
        for name, default in {"scene": "", "run": "", "seed": 0}.items():
            self.declare_parameter(name, default)
        self._paces: dict[str, tuple[float, float]] = {}
        self._busy_until = 0.0
        self._steps = 0

    def serve(self, executor: Executor, stopping: Callable[[], bool]) -> None:
        scene, run, seed = (one.value for one in self.get_parameters(["scene", "run", "seed"]))
        self._scene = load_scene(scene)
        with closing(MujocoPlant(self._scene, seed, Path(run))) as self._plant:
            self._connect()
            while not stopping() and not self._is_ready():
                executor.spin_once(0.02)
            due = time.monotonic()
            while not stopping():
                self._step()
                # Time lost to a slow host is not made up in a burst.
                due = max(due + PERIOD, time.monotonic() - 2 * PERIOD)
                self._wait(executor, due)
            # A robot outlives its controllers: the truth shows how their last trajectory ended.
            while self._steps and self._plant.time < self._busy_until + SETTLE:
                self._plant.step()

    def _connect(self) -> None:
        topics = self._scene.plant
        self._clock_topic = self.create_publisher(Clock, "/clock", 1)
        self._joints = self.create_publisher(sensor.JointState, topics.joint_states_topic, 10)
        self._cameras = {camera.name: self._camera(camera) for camera in self._scene.cameras}
        self.create_subscription(JointTrajectory, topics.trajectory_topic, self._command, 10)
        self._wire = Wire(self, [Sight])
        self._wire.listen([Pace], self._pace)

    def _camera(self, camera: SceneCamera) -> Callable[[DepthFrame], None]:
        qos = qos_profile_sensor_data
        if camera.cloud_topic:
            clouds = self.create_publisher(sensor.PointCloud2, camera.cloud_topic, qos)
            return lambda frame: clouds.publish(standard.cloud_message(frame))
        images = self.create_publisher(sensor.Image, camera.depth, qos)
        infos = self.create_publisher(sensor.CameraInfo, camera.info, qos)

        def publish(frame: DepthFrame) -> None:
            image, info = standard.depth_messages(frame)
            infos.publish(info)
            images.publish(image)

        return publish

    def _is_ready(self) -> bool:
        """The clock starts when every node is active, and has found the others."""
        return self._paces.keys() >= set(NODES)

    def _command(self, message: JointTrajectory) -> None:
        try:
            trajectory = standard.trajectory(message)
            self._plant.command(trajectory)
        except (ValueError, IndexError) as error:
            self.get_logger().warning(f"refused a trajectory: {error}")
        else:
            self._busy_until = min(trajectory.stamp + trajectory.times[-1], self._plant.time + TAIL)

    def _pace(self, pace: Pace) -> None:
        self._paces[pace.name] = pace.until, time.monotonic()

    def _wait(self, executor: Executor, due: float) -> None:
        latest = time.monotonic() + CREEP
        executor.spin_once(0.0)
        while (steady := time.monotonic()) < latest:
            alive = (until for until, heard in self._paces.values() if steady - heard < PATIENCE)
            if min(alive, default=math.inf) < self._plant.time:
                executor.spin_once(0.05)
            elif steady < due:
                executor.spin_once(due - steady)
            else:
                return

    def _step(self) -> None:
        records = self._plant.step()
        self._clock_topic.publish(Clock(clock=standard.time_message(self._plant.time)))
        for record in records:
            if isinstance(record, JointState):
                self._joints.publish(standard.joint_state_message(record))
            elif isinstance(record, DepthFrame):
                self._cameras[record.sensor](record)
        if self._steps % SIGHT_STEPS == 0:
            sight = self._plant.sight()
            self._wire.publish(Sight(tuple(sight), np.array(list(sight.values()))))
        self._steps += 1


if __name__ == "__main__":
    serve("plant", PlantNode)
