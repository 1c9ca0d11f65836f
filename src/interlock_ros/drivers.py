"""The topics that Interlock shares with a robot's drivers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs import msg as sensor
from trajectory_msgs.msg import JointTrajectory

from interlock.config.scene import Scene, SceneCamera
from interlock.errors import InputError
from interlock.records import DepthFrame, Domain, JointState, Record, Role, Trajectory, Velocity
from interlock.routing import inputs, outputs
from interlock_ros import standard


def _sensor_qos(depth: int) -> QoSProfile:
    """Best effort matches a publisher of either reliability."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class Drivers:
    """Subscribes to the sensors that `role` takes, and publishes the HAL's commands."""

    def __init__(
        self, node: Node, role: Role, scene: Scene, receive: Callable[[Record], None]
    ) -> None:
        self._node, self._receive = node, receive
        self._infos: dict[str, sensor.CameraInfo] = {}
        self.waiting: dict[str, Callable[[], Record]] = {}
        """Each sensor's newest frame. Frames are slow to use, so they wait for `deliver`."""
        self.problems: dict[str, str] = {}
        """Why the latest message on a topic could not be used."""
        self.grippers = None
        if Domain.BASE in scene.domains:
            from interlock_ros.base import BaseDrivers

            self._base = BaseDrivers(node, role, scene.plant, receive, self.problems)
        if Domain.ARM not in scene.domains:
            return
        if Trajectory in outputs(role) and scene.plant.grippers:
            from interlock_ros.grippers import Grippers

            self.grippers = Grippers(node, scene)
        if Trajectory in outputs(role):
            self._motors = node.create_publisher(JointTrajectory, scene.plant.trajectory_topic, 10)
        if JointState in inputs(role):
            # The bridge needs the states around each frame's capture, however long a frame takes.
            node.create_subscription(
                sensor.JointState,
                scene.plant.joint_states_topic,
                lambda message: receive(standard.joint_state(message)),
                _sensor_qos(1000),
            )
        if DepthFrame in inputs(role):
            for camera in scene.cameras:
                self._listen_to_camera(camera)
            if scene.octomap and scene.octomap.topic:
                from octomap_msgs.msg import Octomap

                convert = partial(standard.tree, "octomap", scene.frame)
                self._listen(Octomap, scene.octomap.topic, convert)

    def drive(self, velocity: Velocity) -> None:
        self._base.command(velocity)

    def command(self, trajectory: Trajectory) -> None:
        if self.grippers:
            trajectory = self.grippers.take(trajectory)
        self._motors.publish(standard.trajectory_bytes(trajectory))

    def deliver(self) -> None:
        """Hand over the frames that wait. A bridge that falls behind skips the older ones."""
        waiting, self.waiting = self.waiting, {}
        for topic, convert in waiting.items():
            try:
                record = convert()
            except InputError as error:
                self.problems[topic] = str(error)
            else:
                self.problems.pop(topic, None)
                self._receive(record)

    def _listen_to_camera(self, camera: SceneCamera) -> None:
        if camera.cloud_topic:
            convert = partial(standard.cloud, camera.name)
            self._listen(sensor.PointCloud2, camera.cloud_topic, convert)
            return

        def frame(image: sensor.Image) -> DepthFrame:
            if camera.name not in self._infos:
                raise InputError(f"no CameraInfo has come on {camera.info}")
            return standard.depth_frame(camera.name, image, self._infos[camera.name])

        def keep(info: sensor.CameraInfo) -> None:
            self._infos[camera.name] = info

        self._node.create_subscription(sensor.CameraInfo, camera.info, keep, _sensor_qos(1))
        self._listen(sensor.Image, camera.depth, frame)

    def _listen(self, kind: Any, topic: str, convert: Callable[[Any], Record]) -> None:
        def keep(message: Any) -> None:
            self.waiting[topic] = partial(convert, message)

        self._node.create_subscription(kind, topic, keep, _sensor_qos(1))
