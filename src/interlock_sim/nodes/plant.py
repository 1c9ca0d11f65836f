"""The simulated plant as a ROS node, with the topics of a real robot's drivers, and /clock."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs import msg as sensor
from trajectory_msgs.msg import JointTrajectory

from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.records import DepthFrame, JointState
from interlock_ros import standard
from interlock_ros.graph import WITNESS
from interlock_ros.interfaces import Sight
from interlock_ros.process import serve
from interlock_ros.wire import Wire
from interlock_sim.nodes.paced import PacedNode
from interlock_sim.plant import MujocoPlant

TAIL = 7.0
"""At the end the plant finishes up to this many seconds of trajectory."""
SIGHT_STEPS = 4


class PlantNode(PacedNode):
    def _open(self, scene: Scene, seed: int, run: Path) -> MujocoPlant:
        self._plant, topics = MujocoPlant(scene, seed, run), scene.plant
        self.awaited += (WITNESS,) * bool(scene.audit)
        self._joints = self.create_publisher(sensor.JointState, topics.joint_states_topic, 10)
        self._cameras = {camera.name: self._camera(camera) for camera in scene.cameras}
        self.create_subscription(JointTrajectory, topics.trajectory_topic, self._command, 10)
        self._wire = Wire(self, [Sight])
        return self._plant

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

    def _command(self, message: JointTrajectory) -> None:
        try:
            trajectory = standard.trajectory(message)
            if trajectory.stamp + trajectory.times[-1] < self._plant.time:
                raise ValueError("it ends in the past")  # As joint_trajectory_controller does.
            self._plant.command(trajectory)
        except (ValueError, IndexError) as error:
            self.get_logger().warning(f"refused a trajectory: {error}")
        else:
            self._busy_until = min(trajectory.stamp + trajectory.times[-1], self._plant.time + TAIL)

    def _report(self, record: object) -> None:
        if isinstance(record, JointState):
            self._joints.publish(standard.joint_state_message(record))
        elif isinstance(record, DepthFrame):
            self._cameras[record.sensor](record)

    def _step(self) -> None:
        super()._step()
        if self._steps % SIGHT_STEPS == 1:
            sight = self._plant.sight()
            self._wire.publish(Sight(tuple(sight), np.array(list(sight.values()))))


if __name__ == "__main__":
    serve("plant", PlantNode)
