"""Takes cameras' poses from TF's static transforms."""

from collections import defaultdict, deque
from collections.abc import Mapping

import numpy as np

from interlock.arrays import Array
from interlock.config.reading import blame, unknown
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.config.values import Pose
from interlock.errors import InputError

Transforms = Mapping[str, tuple[str, Array]]
"""For each frame, its parent and its pose in that."""


def placed(scene: Scene, transforms: Transforms) -> Scene:
    """The scene with each `tf_frame` replaced by a pose, in the world or on a link."""
    cameras = []
    for camera in scene.cameras:
        with blame(scene.source, f"camera {camera.name}: tf_frame"):
            cameras.append(_placed(scene, camera, transforms) if camera.tf_frame else camera)
    return scene.model_copy(update={"cameras": tuple(cameras)})


def _placed(scene: Scene, camera: SceneCamera, transforms: Transforms) -> SceneCamera:
    edges: dict[str, list[tuple[str, Array]]] = defaultdict(list)
    for child, (parent, pose) in transforms.items():
        edges[child].append((parent, pose))
        edges[parent].append((child, np.asarray(np.linalg.inv(pose), float)))
    robot, start = scene.load_robot(), (camera.tf_frame or "").lstrip("/")
    links = {link.name for link in robot.links}
    pending, seen = deque([(start, np.eye(4))]), {start}
    while pending:
        frame, pose = pending.popleft()
        if frame in links or frame == scene.frame:
            link = frame if frame in links and robot.skeleton.body(frame) else None
            if not link and frame != scene.frame:
                pose = scene.base.matrix @ robot.pose(robot.home, frame) @ pose
            changes = {"pose": Pose.of(pose), "link": link, "tf_frame": None}
            return camera.model_copy(update=changes)
        pending += [(other, step @ pose) for other, step in edges[frame] if other not in seen]
        seen |= {other for other, _ in edges[frame]}
    if not edges[start]:
        raise InputError(f"on /tf_static, {unknown('frame', start, sorted(transforms))}")
    raise InputError(f"/tf_static does not tie {start!r} to {scene.frame!r}, or to a robot's link")
