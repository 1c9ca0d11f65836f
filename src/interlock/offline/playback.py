"""Checks a bag's joint states against the world as its sensors had shown it until then."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from interlock import messages
from interlock.arrays import Array
from interlock.config.declared import recall
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.feedback import MAX_GAP, JointHistory
from interlock.kernel.kernel import Kernel
from interlock.motion.limits import gripper_joints
from interlock.offline.bag import CLOUD, IMAGE, INFO, TREE, Bag
from interlock.offline.findings import Finding, Report
from interlock.records import Cause, JointState
from interlock.result import Result
from interlock.world.replica import stale
from interlock.world.sources import OCTOMAP, Reading, sources_of

_BATCH = 1000
_STILL = 0.001
"""Metres at the links that count as no movement."""


class Playback:
    """Rows are checked before the frames of their own time go in: the arm clears where it is."""

    def __init__(
        self, bag: Bag, topics: Sequence[str], scene: Scene, kernel: Kernel, report: Report
    ):
        self._bag, self._topics, self._scene = bag, topics, scene
        self._kernel, self._report, self._robot = kernel, report, kernel.robot
        self._joints = JointHistory(self._robot, ", ".join(topics), scene.max_depth_age + 2)
        self._sources = sources_of(scene, kernel.world, self._joints)
        self._infos: dict[str, Any] = {}
        self._rows: list[Array] = []
        self._stamps: list[float] = []
        self._joined, self._began, self._now = False, math.nan, -math.inf
        self._ahead = -math.inf
        self.absent = self._absent()
        """The grippers that the bag does not report. They stay at home."""

    def run(self) -> None:
        handlers = self._sensors() | dict.fromkeys(self._topics, self._take_joints)
        for topic, message in self._bag.read(*handlers):
            handlers[topic](message)
        if not self._stamps:
            raise InputError(self._joints.problem)
        if self._now - self._stamps[-1] > MAX_GAP:
            self._doubt(Cause.NO_FEEDBACK, self._joints.problem, self._now)
        self._check()

    def _absent(self) -> list[str]:
        robot, heard = self._robot, set[str]()
        for _, message in islice(self._bag.read(*self._topics), 5000):
            heard.update(message.name)
            if heard.issuperset(robot.joint_names):
                break
        absent = [name for name in robot.joint_names if name not in heard]
        if lost := [n for n in absent if robot.joint_names.index(n) not in gripper_joints(robot)]:
            raise InputError(
                f"{', '.join(self._topics)} has no {', '.join(lost)}, "
                f"among {', '.join(sorted(heard)) or 'no joints':.200}"
            )
        return absent

    def _sensors(self) -> dict[str, Callable[[Any], None]]:
        scene, handlers = self._scene, dict[str, Callable[[Any], None]]()

        def topic(kind: str, name: str) -> str:
            if not (found := self._bag.find(kind, name)):
                among = ", ".join(self._bag.topics(kind)) or "none"
                raise InputError(
                    f"has no {name}, which the scene needs; its {kind} topics: {among}"
                )
            return found

        def listen(kind: str, name: str, sensor: str, convert: Callable[[Any], Any]) -> None:
            handlers[topic(kind, name)] = partial(self._take_reading, sensor, convert)

        for camera in scene.cameras:
            name = camera.name
            if camera.cloud_topic:
                listen(CLOUD, camera.cloud_topic, name, partial(messages.cloud, scene, camera))
            else:
                listen(IMAGE, camera.depth, name, partial(self._depth, name))
                info = topic(INFO, camera.info)
                # The first image is often recorded before its CameraInfo.
                for _, first in islice(self._bag.read(info), 1):
                    self._infos[name] = first
                handlers[info] = partial(self._infos.__setitem__, name)
        if scene.octomap and scene.octomap.topic:
            listen(TREE, scene.octomap.topic, OCTOMAP, partial(messages.tree, OCTOMAP, scene.frame))
        return handlers

    def _depth(self, name: str, image: Any) -> Reading:
        if name not in self._infos:
            raise InputError("the bag holds no CameraInfo for it")
        return messages.depth_frame(name, image, self._infos[name])

    def _take_reading(self, name: str, convert: Callable[[Any], Reading], message: Any) -> None:
        source = self._sources[name]
        try:
            reading = convert(message)
        except InputError as error:
            source.age = replace(source.age, problem=str(error))
        else:
            # A frame may be recorded before the joint states of its time.
            if reading.stamp - self._now <= source.age.max_age:
                self._ahead = max(self._ahead, reading.stamp)
            source.offer(reading, max(self._now, self._ahead) if self._stamps else reading.stamp)
            self._integrate()

    def _take_joints(self, message: Any) -> None:
        state, joints, robot = messages.joint_state(message), self._joints, self._robot
        if self._stamps and state.stamp < self._now - MAX_GAP:
            raise InputError(f"time goes back after {self._place(self._now)}; split the bag there")
        if state.stamp == self._now == 0:
            raise InputError("its joint states are not stamped")
        self._now = max(self._now, state.stamp)
        joints.add(state, state.stamp)
        if self.absent:
            home = robot.home[[robot.joint_names.index(name) for name in self.absent]]
            joints.add(JointState(state.stamp, tuple(self.absent), home), state.stamp)
        stamp = joints.stamp
        if stamp == (self._stamps[-1] if self._stamps else -math.inf):
            if self._stamps and self._now - stamp > MAX_GAP:
                self._doubt(Cause.NO_FEEDBACK, joints.problem, self._now)
            return
        q = joints.at(stamp)
        q = joints.positions if q is None else q
        grippers = gripper_joints(robot)
        q[grippers] = q[grippers].clip(robot.lower[grippers], robot.upper[grippers])
        if not self._stamps:
            self._began = stamp
            self._kernel.world.declare_clear_around(q, self._scene.start_clearance)
            recall(self._kernel.world, self._scene, self._scene.kept_views())
        elif (gap := stamp - self._stamps[-1]) > MAX_GAP:
            self._doubt(Cause.NO_FEEDBACK, f"no joint states for {gap:.2f} s", stamp)
        self._rows.append(q)
        self._stamps.append(stamp)
        self._integrate()

    def _integrate(self) -> None:
        if not self._stamps:
            return
        # A recording starts at any moment, so its first rows wait for each sensor's first frame.
        ages = [source.age for source in self._sources.values()]
        early = self._now - self._began <= max((age.max_age for age in ages), default=0)
        starting = early and any(age.captured == -math.inf for age in ages)
        waiting = any(source.waiting for source in self._sources.values())
        if not starting and (waiting or len(self._rows) > _BATCH):
            self._check()
        for source in self._sources.values():
            source.integrate(max(self._now, self._ahead))

    def _check(self) -> None:
        rows, stamps = np.array(self._rows), self._stamps
        ages = tuple(source.age for source in self._sources.values())
        if why := stale(ages, stamps[-1]):
            since = min(age.captured + age.max_age for age in ages)
            blind = rows[max(int(np.searchsorted(stamps, since)) - 1, 0) :]
            unseen = since == -math.inf and not self._joined
            if unseen or np.ptp(blind, axis=0) @ self._robot.levers > _STILL:
                self._doubt(Cause.STALE_DEPTH, why, max(since, stamps[0]))
        self._report.check(self._kernel, rows, lambda row: self._place(stamps[row]), self._joined)
        self._rows, self._stamps, self._joined = self._rows[-1:], stamps[-1:], True

    def _doubt(self, cause: Cause, why: str, stamp: float) -> None:
        finding = Finding(Result.UNKNOWN, cause, why, self._place(stamp), "")
        self._report.add(finding)

    def _place(self, stamp: float) -> str:
        return f"{stamp - self._began:.2f} s"
