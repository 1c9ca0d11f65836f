"""The topics that Interlock shares with a robot's drivers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs import msg as sensor
from trajectory_msgs.msg import JointTrajectory

from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.errors import InputError
from interlock.records import DepthFrame, Domain, JointState, Record, Role, Trajectory, Velocity
from interlock.routing import inputs, outputs
from interlock_ros import standard


def _sensor_qos(depth: int) -> QoSProfile:
    """Best effort matches a publisher of either reliability."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class _Calibration:
    """A camera's CameraInfo, whether it comes with each frame or was published once."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic = node, topic
        self._info: sensor.CameraInfo | None = None
        self._latched: Any = None
        node.create_subscription(sensor.CameraInfo, topic, self._keep, _sensor_qos(1))

    def newest(self) -> sensor.CameraInfo:
        node, kept = self._node, DurabilityPolicy.TRANSIENT_LOCAL
        if self._info is not None:
            if self._latched:
                node.destroy_subscription(self._latched)
                self._latched = None
            return self._info
        # Asking every driver for its past messages would make most of them warn of a mismatch.
        for one in node.get_publishers_info_by_topic(node.resolve_topic_name(self._topic)):
            if one.qos_profile.durability == kept and not self._latched:
                qos = QoSProfile(depth=1, durability=kept)
                self._latched = node.create_subscription(
                    sensor.CameraInfo, self._topic, self._keep, qos
                )
        raise InputError(f"no CameraInfo has come on {self._topic}")

    def _keep(self, info: sensor.CameraInfo) -> None:
        self._info = info


class Drivers:
    """Subscribes to the sensors that `role` takes, and publishes the HAL's commands."""

    def __init__(
        self, node: Node, role: Role, scene: Scene, receive: Callable[[Record], None]
    ) -> None:
        self._node, self._receive = node, receive
        self.waiting: dict[str, Callable[[], Record]] = {}
        """Each sensor's newest frame. Frames are slow to use, so they wait for `deliver`."""
        self.problems: dict[str, str] = {}
        """Why the latest message on a topic could not be used."""
        self.grippers = None
        if base := scene.load_robot().base:
            from interlock_ros.base import BaseDrivers

            self._base = BaseDrivers(node, role, scene.plant, receive, self.problems, base.blade)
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
                self._listen_to_camera(scene, camera)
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

    def _listen_to_camera(self, scene: Scene, camera: SceneCamera) -> None:
        if camera.cloud_topic:
            convert = partial(standard.cloud, scene, camera)
            self._listen(sensor.PointCloud2, camera.cloud_topic, convert)
            return
        calibration = _Calibration(self._node, camera.info)

        def frame(image: sensor.Image) -> DepthFrame:
            return standard.depth_frame(camera.name, image, calibration.newest())

        self._listen(sensor.Image, camera.depth, frame)

    def _listen(self, kind: Any, topic: str, convert: Callable[[Any], Record]) -> None:
        def keep(message: Any) -> None:
            self.waiting[topic] = partial(convert, message)

        self._node.create_subscription(kind, topic, keep, _sensor_qos(1))
