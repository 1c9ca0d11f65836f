"""What is kept from listening to a cell: rates, delays, commands, and a few frames to measure."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.config.scene import Scene, SceneCamera
from interlock.errors import InputError
from interlock.feedback import JointHistory
from interlock.records import Cloud, DepthFrame, JointState, Odometry, Record, Tree, Velocity
from interlock.robot.outline import Outline
from interlock.world.camera import Camera, depth_image
from interlock.world.cloud import as_image

MAX_SECONDS = 600.0
AROUND = np.linspace(-0.2, 0.2, 41)
"""Seconds about a frame's stamp at which the joints are kept with it."""
MOST_STILL, MOST_MOVING = 12, 8
STILL, APART, MOVING = 0.0005, 0.08, 0.15
"""Metres that a still arm stays within, metres between poses, and m/s that count as moving."""


@dataclass(frozen=True, eq=False)
class View:
    """A frame, and the arm about the time of its stamp."""

    stamp: float
    depth: NDArray[np.float32]
    """Metres; NaN where there is no reading."""
    lens: Camera
    track: Array
    """The joints at each of `AROUND`."""
    again: NDArray[np.float32] | None = None
    """The next frame, if the arm stood still for both."""

    def q(self, later: float = 0.0) -> Array:
        return np.array([np.interp(later, AROUND, joint) for joint in self.track.T])


@dataclass
class Stream:
    """One sensor's messages."""

    stamps: list[float] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    problem: str = ""
    still: list[View] = field(default_factory=list)
    moving: list[View] = field(default_factory=list)

    def heard(self, stamp: float, now: float) -> None:
        if not self.stamps or stamp > self.stamps[-1]:
            self.stamps.append(stamp)
            self.arrivals.append(now)

    @property
    def rate(self) -> float:
        return (len(self.stamps) - 1) / (self.stamps[-1] - self.stamps[0])

    @property
    def latency(self) -> float:
        """The median seconds from a stamp to its message's arrival."""
        return float(np.median(np.subtract(self.arrivals, self.stamps)))

    def oldest(self, end: float) -> float:
        """The greatest age that the newest message reached, up to `end`."""
        return float(np.subtract([*self.arrivals[1:], end], self.stamps).max())


@dataclass(frozen=True)
class Wiring:
    """Who else is on the motors' topics, by node name."""

    unheard: tuple[str, ...] = ()
    """The topics and actions on which no driver listens."""
    strangers: tuple[str, ...] = ()
    controlled: tuple[str, ...] | None = None
    """The trajectory controller's joints, if it has said."""


class Capture:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.robot = scene, scene.load_robot()
        self.history = JointHistory(self.robot, scene.plant.joint_states_topic, 3.0)
        self.joints, self.odometry, self.scans, self.trees = (Stream() for _ in range(4))
        self.cameras = {camera.name: Stream() for camera in scene.cameras}
        self.measured: list[Array] = []
        """The joints at each of `joints.stamps`."""
        self.commanded: list[tuple[float, Array]] = []
        self.base: list[Odometry] = []
        self.velocities: list[Velocity] = []
        self.wiring: Wiring | None = None
        """None where there are no topics, as in a simulation in one process."""
        self.end = -math.inf
        self._outline = Outline(self.robot) if self.robot.parts else None
        self._waiting: dict[str, deque[Any]] = {name: deque(maxlen=30) for name in self.cameras}

    def add(self, record: Record, now: float) -> None:
        self.end = now
        match record:
            case JointState() if self._outline:
                self.history.add(record, now)
                if self.history.stamp > (self.joints.stamps or [-math.inf])[-1]:
                    self.joints.heard(self.history.stamp, now)
                    self.measured.append(self.history.positions)
                    for name in self.cameras:
                        self._sort(name)
            case DepthFrame() | Cloud():
                self.cameras[record.sensor].heard(record.stamp, now)
                self._waiting[record.sensor].append(record)
            case Odometry():
                self.odometry.heard(record.stamp, now)
                self.base.append(record)
            case Tree():
                self.trees.heard(record.stamp, now)
            case Velocity():
                self.velocities.append(record)

    def command(self, stamp: float, targets: dict[str, float]) -> None:
        """Note the controller's set point. Joints that it leaves out stand as measured."""
        if self.measured and (not self.commanded or stamp > self.commanded[-1][0]):
            pairs = zip(self.robot.joint_names, self.measured[-1], strict=True)
            q = np.array([targets.get(name, measured) for name, measured in pairs])
            if np.isfinite(q).all():
                self.commanded.append((stamp, q))

    def _sort(self, name: str) -> None:
        """Keep the frames that show a new pose at rest, and those of the briskest motion."""
        waiting, stream = self._waiting[name], self.cameras[name]
        while len(waiting) > 1 and waiting[1].stamp + AROUND[-1] <= self.history.stamp:
            frame, following = waiting.popleft(), waiting[0]
            times = frame.stamp - 0.15, frame.stamp, frame.stamp + 0.02, following.stamp + 0.15
            before, q, soon, after = (self.history.at(time) for time in times)
            if before is None or q is None or soon is None or after is None:
                continue
            if max(self._moved(q, before), self._moved(q, after)) < STILL:
                new = all(self._moved(q, view.q()) > APART for view in stream.still)
                if new and len(stream.still) < MOST_STILL:
                    self._keep(stream, stream.still, frame, following)
            elif (step := self._moved(q, soon)) > 0.02 * MOVING:
                steps = [self._moved(view.q(), view.q(0.02)) for view in stream.moving]
                if len(steps) < MOST_MOVING or step > min(steps):
                    self._keep(stream, stream.moving, frame, None)
                if len(stream.moving) > MOST_MOVING:
                    del stream.moving[int(np.argmin(steps))]

    def _keep(self, stream: Stream, views: list[View], frame: Any, following: Any) -> None:
        track = [self.history.at(frame.stamp + offset) for offset in AROUND]
        if any(q is None for q in track):
            return
        try:
            depth, lens = _image(frame)
            again = _image(following)[0] if following else None
        except InputError as error:
            stream.problem = str(error)
            return
        if again is None or again.shape == depth.shape:
            views.append(View(frame.stamp, depth, lens, np.array(track), again))

    def _moved(self, before: Array, after: Array) -> float:
        return float(self._outline.moved(before, after).max()) if self._outline else 0.0


def optical_pose(scene: Scene, camera: SceneCamera, mount: Array, q: Array) -> Array:
    """A camera's pose in the world, if `mount` is its pose on whatever carries it."""
    link = camera.link
    return scene.base.matrix @ scene.load_robot().pose(q, link) @ mount if link else mount


def _image(frame: DepthFrame | Cloud) -> tuple[NDArray[np.float32], Camera]:
    if isinstance(frame, DepthFrame):
        raw, lens = depth_image(frame.depth), Camera(frame.fx, frame.fy, frame.cx, frame.cy)
    elif found := as_image(frame.points):
        raw, lens = found
    else:
        raise InputError("its cloud is not a depth camera's own, so use its depth images")
    metres = raw.astype(np.float32) * np.float32(0.001 if raw.dtype == np.uint16 else 1.0)
    return np.where((metres > 0) & (metres < 20), metres, np.float32("nan")), lens
