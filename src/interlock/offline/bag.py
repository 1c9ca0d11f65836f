"""A ROS 1 or ROS 2 bag as the records that the nodes would have had."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from interlock import messages
from interlock.arrays import Array
from interlock.config.reading import choose, validate
from interlock.config.scene import Scene, SceneCamera
from interlock.errors import InputError
from interlock.robot.model import Robot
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

    def depth_frames(self) -> dict[str, str]:
        """The frame id of each topic that holds depth images."""
        firsts = (one for topic in self.topics(IMAGE) for one in islice(self.read(topic), 1))
        return {
            topic: image.header.frame_id.lstrip("/")
            for topic, image in firsts
            if image.encoding in messages.DEPTH_TYPES
        }

    def cameras(self, scene: Scene) -> tuple[SceneCamera, ...]:
        """For a scene that lists none: each depth topic, placed on the robot by /tf_static."""
        cameras, robot = [], scene.load_robot()
        for topic, frame in self.depth_frames().items():
            if not (mount := self._mount(frame, robot)):
                raise InputError(
                    f"has depth on {topic}, but /tf_static does not join its frame {frame!r} to a "
                    "link of the robot; give a --scene that places the camera"
                )
            link, pose = mount
            fixed = robot.skeleton.body(link) == 0
            if fixed:
                pose = scene.base.matrix @ robot.pose(robot.home, link) @ pose
            xyzw = Rotation.from_matrix(pose[:3, :3]).as_quat()
            place = {"position": pose[:3, 3].tolist(), "quaternion_xyzw": xyzw.tolist()}
            camera = {"name": topic, "depth_topic": topic, "pose": place}
            cameras.append(validate(SceneCamera, camera | ({} if fixed else {"link": link}), None))
        return tuple(cameras)

    def _mount(self, frame: str, robot: Robot) -> tuple[str, Array] | None:
        """The nearest link to which `frame` is fixed, and its pose in that link."""
        edges: list[tuple[str, str, Any]] = []
        for _, message in self.read(*(t for t in self.topics(TF) if t.endswith("tf_static"))):
            for one in message.transforms:
                at, turn = one.transform.translation, one.transform.rotation
                pose = from_quaternion((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))
                parent, child = one.header.frame_id.lstrip("/"), one.child_frame_id.lstrip("/")
                edges += [(child, parent, pose), (parent, child, np.linalg.inv(pose))]
        links, poses, queue = {link.name for link in robot.links}, {frame: np.eye(4)}, [frame]
        for name in queue:
            if name in links:
                return name, poses[name]
            for start, end, pose in edges:
                if start == name and end not in poses:
                    poses[end] = pose @ poses[name]
                    queue.append(end)
        return None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    # Damage shows as any of the errors of SQLite, MCAP, the decompressors and the decoder.
    except Exception as error:
        raise InputError(f"cannot be read as a bag: {str(error) or repr(error):.200}") from None
