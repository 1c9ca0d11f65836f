"""What is kept from listening to a cell: rates, delays, commands, and a few frames to measure."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from interlock.arrays import Array
from interlock.commission.view import AROUND, View
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.feedback import JointHistory
from interlock.records import Cloud, DepthFrame, JointState, Odometry, Record, Tree, Velocity
from interlock.robot.outline import Outline

MAX_SECONDS = 600.0
MOST_STILL, MOST_MOVING = 24, 6
STILL, MOVING = 0.0005, 0.15
"""Metres that a still arm stays within, and m/s that count as moving."""
APART = 0.06
"""The share of the arm's reach by which two poses differ."""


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
        self._changes: dict[str, list[float]] = {name: [] for name in self.cameras}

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
        """Keep the frames that show a new pose at rest, and those that best show motion."""
        waiting, stream = self._waiting[name], self.cameras[name]
        while len(waiting) > 1 and waiting[1].stamp + AROUND[-1] <= self.history.stamp:
            frame, following = waiting.popleft(), waiting[0]
            times = frame.stamp - 0.15, frame.stamp, frame.stamp + 0.02, following.stamp + 0.15
            before, q, soon, after = (self.history.at(time) for time in times)
            if before is None or q is None or soon is None or after is None:
                continue
            if max(self._moved(q, before), self._moved(q, after)) < STILL:
                apart = APART * self.robot.skeleton.reach()[1]
                new = all(self._moved(q, view.q()) > apart for view in stream.still)
                if new and len(stream.still) < MOST_STILL:
                    self._keep(stream, stream.still, frame, following)
            elif (step := self._moved(q, soon)) > 0.02 * MOVING:
                change, changes = step * _changed(frame, following), self._changes[name]
                if len(changes) == MOST_MOVING and change <= min(changes):
                    continue
                if self._keep(stream, stream.moving, frame, None):
                    changes.append(change)
                if len(changes) > MOST_MOVING:
                    least = int(np.argmin(changes))
                    del stream.moving[least], changes[least]

    def _keep(self, stream: Stream, views: list[View], frame: Any, following: Any) -> bool:
        track = [self.history.at(frame.stamp + offset) for offset in AROUND]
        if any(q is None for q in track):
            return False
        try:
            views.append(View.of(frame, np.array(track), following))
        except InputError as error:
            stream.problem = str(error)
            return False
        return True

    def _moved(self, before: Array, after: Array) -> float:
        return float(self._outline.moved(before, after).max()) if self._outline else 0.0


def _changed(frame: DepthFrame | Cloud, following: DepthFrame | Cloud) -> float:
    """Grows with the pixels that differ. An arm that moves out of view says nothing of stamps."""
    if isinstance(frame, Cloud) or isinstance(following, Cloud):
        return 1.0
    first, second = (one.depth[::8, ::8].astype(np.float32) for one in (frame, following))
    if first.shape != second.shape:
        return 0.0
    with np.errstate(invalid="ignore"):
        return 1.0 + np.count_nonzero(abs(first - second) * (first * second > 0) > 0.05 * first)
