"""A ROS 1 or ROS 2 bag as the records that the nodes would have had."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from interlock import messages
from interlock.commission.frames import Transforms, placed
from interlock.config.reading import choose, validate
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.errors import InputError
from interlock.robot.transforms import from_quaternion

JOINTS, IMAGE, INFO, CLOUD, TREE, TF = (
    *(f"sensor_msgs/msg/{name}" for name in ("JointState", "Image", "CameraInfo", "PointCloud2")),
    "octomap_msgs/msg/Octomap",
    "tf2_msgs/msg/TFMessage",
)
MAX_MESSAGE = 150_000_000
"""Bytes."""


class Bag:
    def __init__(self, path: Path) -> None:
        with _reading():
            self._reader = AnyReader([path], default_typestore=get_typestore(Stores.LATEST))
            self._reader.open()

    def close(self) -> None:
        self._reader.close()

    def topics(self, kind: str) -> list[str]:
        return sorted({one.topic for one in self._reader.connections if one.msgtype == kind})

    def find(self, kind: str, name: str) -> str | None:
        """The topic that a scene's name stands for, in whatever namespace it was recorded."""
        topics, tail = self.topics(kind), "/" + name.lstrip("/")
        exact = [topic for topic in topics if "/" + topic.lstrip("/") == tail]
        found = exact or [topic for topic in topics if topic.endswith(tail)]
        return found[0] if len(found) == 1 else None

    def joint_topics(self, asked: Sequence[str], usual: str) -> list[str]:
        topics = self.topics(JOINTS)
        if not topics:
            raise InputError(f"has no {JOINTS} topic")
        if not asked and len(topics) == 1:
            return topics
        return [self.find(JOINTS, n) or choose("--topic", n, topics) for n in asked or [usual]]

    def read(self, *topics: str) -> Iterator[tuple[str, Any]]:
        """Each message's topic and content, in the order of recording."""
        connections = [one for one in self._reader.connections if one.topic in topics]
        with _reading():
            for connection, _, data in self._reader.messages(connections) if connections else ():
                if len(data) > MAX_MESSAGE:
                    raise ValueError(f"a message is over the limit of {MAX_MESSAGE / 1e6:g} MB")
                yield connection.topic, self._reader.deserialize(data, connection.msgtype)

    def placing(self, scene: Scene) -> Scene:
        """The scene with each `tf_frame` resolved. If it has no cameras, it gets the bag's."""
        if scene.cameras:
            wanted = any(camera.tf_frame for camera in scene.cameras)
            return placed(scene, self._transforms()) if wanted else scene
        cameras, transforms = list[SceneCamera](), self._transforms()
        for topic, (key, frame) in self._sensors(scene).items():
            camera = validate(SceneCamera, {"name": topic, key: topic, "tf_frame": frame}, None)
            # Nothing says that the bag's world is the scene's, so only a link will do.
            alone = scene.model_copy(update={"cameras": (camera,), "frame": ""})
            try:
                cameras += placed(alone, transforms).cameras
            except InputError:
                raise InputError(
                    f"has depth on {topic}, but /tf_static does not join its frame {frame!r} to a "
                    "link of the robot; give a --scene that places the camera"
                ) from None
        return scene.model_copy(update={"cameras": tuple(cameras)})

    def _sensors(self, scene: Scene) -> dict[str, tuple[str, str]]:
        """Each depth topic's key in a scene, and its frame. Clouds mostly repeat the images."""

        def firsts(kind: str) -> Iterator[tuple[str, Any, str]]:
            for topic, first in (
                m for name in self.topics(kind) for m in islice(self.read(name), 1)
            ):
                yield topic, first, first.header.frame_id.lstrip("/") or "?"

        images = {
            topic: ("depth_topic", frame)
            for topic, image, frame in firsts(IMAGE)
            if image.encoding in messages.DEPTH_TYPES
        }
        # A cloud that was moved into the world's frame or the robot's no longer shows its rays.
        robot = scene.load_robot()
        moved = {scene.frame, robot.links[0].name, *(part.link for part in robot.parts)}
        clouds = (one for one in firsts(CLOUD) if one[2] not in moved)
        return images or {topic: ("cloud_topic", frame) for topic, _, frame in clouds}

    def _transforms(self) -> Transforms:
        found = {}
        for _, message in self.read(*(t for t in self.topics(TF) if t.endswith("tf_static"))):
            for one in message.transforms:
                at, turn = one.transform.translation, one.transform.rotation
                pose = from_quaternion((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))
                found[one.child_frame_id.lstrip("/")] = one.header.frame_id.lstrip("/"), pose
        return found


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    # Damage shows as any of the errors of SQLite, MCAP, the decompressors and the decoder.
    except Exception as error:
        raise InputError(f"cannot be read as a bag: {str(error) or repr(error):.200}") from None
