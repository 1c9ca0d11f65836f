"""One small class for each kind of sensor, each with its own age."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from interlock.arrays import Array
from interlock.clock import is_fresh
from interlock.config.scene import Scene
from interlock.config.sensors import OctomapSource, SceneCamera
from interlock.encoding import decode, encode
from interlock.errors import InputError
from interlock.feedback import JointHistory
from interlock.motion.limits import gripper_joints
from interlock.records import Cloud, DepthFrame, SensorAge, Tree
from interlock.robot.outline import Outline
from interlock.robot.transforms import apply
from interlock.world.blanks import Blanks
from interlock.world.camera import Camera
from interlock.world.cloud import integrate_points
from interlock.world.repeats import Repeats
from interlock.world.start import sees_through
from interlock.world.world import World

Reading = DepthFrame | Cloud | Tree

OCTOMAP = "octomap"
"""The sensor name of the scene's OctoMap topic."""
_WAITING = 4
"""How many frames may wait for the joint states of their capture time."""


class Source(ABC):
    """A reading counts, and refreshes `age`, only once it is in the world."""

    takes: ClassVar[type]

    def __init__(self, name: str, topic: str, max_age: float) -> None:
        self.age = SensorAge(name, topic, -math.inf, max_age)
        self._waiting: deque[Reading] = deque()
        self._newest = -math.inf

    @property
    def waiting(self) -> bool:
        """Whether a reading has been offered that is not yet in the world."""
        return bool(self._waiting)

    def offer(self, reading: Reading, now: float) -> None:
        if not is_fresh(reading.stamp, now, self.age.max_age):
            self._reject(f"a frame stamped {reading.stamp:.2f} s came at {now:.2f} s")
        elif reading.stamp <= self._newest:
            self._reject("its stamps are not advancing")
        else:
            self._newest = reading.stamp
            if len(self._waiting) == _WAITING:
                self._waiting.pop()  # The oldest stay, or slow joint states would starve them all.
            self._waiting.append(reading)

    def integrate(self, now: float) -> bool:
        """Put into the world whatever can go in now, and say whether anything did."""
        before = self.age.captured
        while self._waiting:
            reading = self._waiting[0]
            try:
                if not self._use(reading) and is_fresh(reading.stamp, now, self.age.max_age):
                    break
            except InputError as error:
                self._reject(str(error))
            self._waiting.popleft()
        return self.age.captured != before

    def forget(self) -> None:
        """After a clock jump, no earlier stamp means anything."""
        self.age, self._newest = replace(self.age, captured=-math.inf), -math.inf
        self._waiting.clear()

    @abstractmethod
    def _use(self, reading: Any) -> bool:
        """Integrate it and call `_accept`, or return False if it must wait."""

    def _accept(self, reading: Reading) -> bool:
        self.age = replace(self.age, captured=reading.stamp, problem="")
        return True

    def _reject(self, problem: str) -> None:
        self.age = replace(self.age, problem=problem)


class MountedSource(Source):
    """A sensor that sees the robot, and may ride on it."""

    def __init__(self, scene: Scene, camera: SceneCamera, world: World, joints: JointHistory):
        super().__init__(camera.name, camera.cloud_topic or camera.depth, scene.max_depth_age)
        if camera.tf_frame:
            raise InputError(
                f"camera {camera.name}: tf_frame is read by `interlock run` and the launch file; "
                "otherwise give its pose, as `interlock survey` writes it"
            )
        self._camera, self._world, self._joints = camera, world, joints
        self._robot = scene.load_robot()
        self._outline = Outline(self._robot)
        self._blanks = Blanks() if camera.link else None
        self._base, self._mount = scene.base.matrix, camera.pose.matrix
        self._repeats = Repeats(self._outline, self._base, camera.link)

    def move_to(self, world: World) -> None:
        """Go on in a new world, remembering what is known about the sensor."""
        self._world = world
        self.forget()
        self._repeats.carried()

    def pass_over(self, reading: Reading, place: Array | None) -> None:
        """Take a frame that was captured with the base at `place`, but not standing there."""
        known = place is not None and self._joints.stamp > -math.inf
        if known and isinstance(reading, self.takes) and not isinstance(reading, Tree):
            self._repeats.passed_over(reading, self._joints.positions, np.asarray(place))

    def _use(self, reading: Any) -> bool:
        joints, stamp, error = self._joints, reading.stamp, self._camera.timestamp_error
        if joints.stamp < stamp + error:
            self._reject(joints.problem)
            return False
        q, *others = (joints.at(time) for time in (stamp, stamp - error, stamp + error))
        around = [other for other in others if other is not None]
        if q is None or len(around) < len(others):
            raise InputError("there are no joint states from when its frame was captured")
        pose = self._pose(q)
        # A wrong stamp misplaces the robot, and a camera on it, by as much as they moved.
        shift, turn = np.max([_apart(pose, self._pose(other)) for other in around], axis=0)
        blur = max(float(self._outline.moved(q, other).max()) for other in around)
        errors = {
            "noise": self._camera.noise,
            "position_error": self._camera.position_error + float(shift),
            "angle_error": self._camera.angle_error + float(turn),
        }
        self._integrate(reading, pose, q, errors, blur)
        return self._accept(reading)

    @abstractmethod
    def _integrate(
        self, reading: Any, pose: Array, q: Array, errors: dict[str, float], blur: float
    ) -> None: ...

    def _pose(self, q: Array) -> Array:
        link = self._camera.link
        return self._base @ self._robot.pose(q, link) @ self._mount if link else self._mount

    def _require_live(self, frame: DepthFrame | Cloud, seeing: bool, q: Array, pose: Array) -> None:
        if not seeing:
            if not (self._blanks and self._blanks.are_explained(self._world, pose, q)):
                raise InputError("its frames hold no readings; is it covered?")
        elif self._repeats.frozen(frame, q, pose):
            raise InputError("it repeats one frame under new stamps")
        elif self._blanks:
            self._blanks.saw(frame)


class DepthSource(MountedSource):
    takes = DepthFrame

    def _integrate(
        self, reading: DepthFrame, pose: Array, q: Array, errors: dict[str, float], blur: float
    ) -> None:
        depth = reading.depth
        if depth.ndim != 2 or not depth.size:
            raise InputError(f"depth must have shape (height, width), not {depth.shape}")
        camera = Camera(reading.fx, reading.fy, reading.cx, reading.cy, **errors)
        seeing = any(((part > 0) & (part < math.inf)).any() for part in (depth[::8, ::8], depth))
        self._require_live(reading, seeing, q, pose)
        if not np.delete(q, gripper_joints(self._robot)).any():
            view, corners = np.linalg.inv(pose) @ self._base, self._outline.corners(q)
            if sees_through(reading, apply(view, corners.reshape(-1, 3)).reshape(corners.shape)):
                raise InputError("the joints all read zero, but it sees that the arm is not there")
        self._world.integrate(depth, camera, pose, q, stamp=reading.stamp, blur=blur)
        lens = camera.fx, camera.fy, camera.cx, camera.cy, *depth.shape[::-1]
        self.age = replace(self.age, lens=np.array(lens, float))


class CloudSource(MountedSource):
    takes = Cloud

    def _integrate(
        self, reading: Cloud, pose: Array, q: Array, errors: dict[str, float], blur: float
    ) -> None:
        points = reading.points
        self._require_live(reading, bool((np.isfinite(points) & (points != 0)).any()), q, pose)
        integrate_points(self._world, points, pose, q, stamp=reading.stamp, blur=blur, **errors)


class TreeSource(Source):
    takes = Tree

    def __init__(self, source: OctomapSource, world: World) -> None:
        from interlock.world import octomap

        super().__init__(OCTOMAP, source.topic or "", source.max_age)
        self._world, self._octomap = world, octomap
        self._last: Any = None
        self.held = b""
        """The tree that is in the world, encoded without its stamp."""

    def inherit(self, held: bytes) -> None:
        """Take over another source's `held`, so that what later trees forget becomes unseen."""
        self.held, self._last = held, self._decode(decode(Tree, held)) if held else None

    def _use(self, reading: Tree) -> bool:
        tree = self._decode(reading)
        self._octomap.set_tree(self._world, tree, self._last)
        self.held, self._last = encode(replace(reading, stamp=0.0)), tree
        return self._accept(reading)

    def _decode(self, tree: Tree) -> Any:
        return self._octomap.decode_tree(tree.id, tree.resolution, tree.binary, tree.data)


def sources_of(scene: Scene, world: World, joints: JointHistory) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for camera in scene.cameras:
        kind = CloudSource if camera.cloud_topic else DepthSource
        sources[camera.name] = kind(scene, camera, world, joints)
    if scene.octomap and scene.octomap.topic:
        if OCTOMAP in sources:
            raise InputError(f"cameras: the name {OCTOMAP!r} is taken by the scene's OctoMap topic")
        sources[OCTOMAP] = TreeSource(scene.octomap, world)
    return sources


def _apart(one: Array, other: Array) -> tuple[float, float]:
    """Metres and radians between two nearby poses."""
    change = other - one
    return float(np.linalg.norm(change[:3, 3])), float(np.linalg.norm(change[:3, :3]) / 2**0.5)
