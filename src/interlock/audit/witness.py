"""Keeps a run's first and last frames, and audits them when it ends. It is not one of the nodes."""

import math
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from interlock.audit.auditor import audit
from interlock.audit.frames import MOST_FRAMES, Frame, Snapshot
from interlock.audit.moments import WINDOW
from interlock.audit.picture import draw
from interlock.audit.reading import save_snapshot
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.errors import InputError
from interlock.evidence.verify.verifier import AUDIT
from interlock.feedback import JointHistory
from interlock.files import write_json
from interlock.records import Cloud, DepthFrame, HalStatus, JointState, Record
from interlock.result import Result
from interlock.robot.outline import Outline
from interlock.world.camera import Camera
from interlock.world.cloud import as_image

SPACING = 0.6
"""Seconds between the frames that are kept to fill in behind the arm."""
STILL = 0.005
"""Metres within which no link has moved."""


@dataclass
class _Reel:
    camera: SceneCamera
    waiting: deque[Any] = field(default_factory=lambda: deque(maxlen=4))
    first: list[Any] = field(default_factory=list)
    """Readings, each with its joints."""
    last: deque[Any] = field(default_factory=lambda: deque(maxlen=round(WINDOW / SPACING)))
    newest: Any = None
    noisy: bool = False
    repeats: bool = False


class Witness:
    """Give it the plant's records and the HAL's statuses. Cameras on the arm are left out."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._robot = scene, scene.load_robot()
        self._joints = JointHistory(self._robot, scene.plant.joint_states_topic, 3.0)
        self._outline = Outline(self._robot)
        self._reels = {one.name: _Reel(one) for one in scene.cameras if not one.link}
        self._began: float | None = None
        """Until when no permit had been taken up; None unless such a time was heard."""
        self._permitted = False
        self._rest = np.zeros(0)
        self._left_at, self._moved_at = math.inf, -math.inf

    def add(self, record: Record, now: float) -> None:
        match record:
            case HalStatus() if not self._permitted:
                self._permitted = record.permit > 0
                self._began = self._began if self._permitted else record.stamp
            case DepthFrame() | Cloud() if record.sensor in self._reels:
                self._reels[record.sensor].waiting.append(record)
            case JointState():
                self._joints.add(record, now)
                if self._joints.stamp > -math.inf:
                    self._follow()
                    for reel in self._reels.values():
                        while reel.waiting and reel.waiting[0].stamp <= self._joints.stamp:
                            self._keep(reel, reel.waiting.popleft())

    def conclude(self, run: Path) -> None:
        """Write the audit into the run's folder, with all that is needed to repeat it."""
        file, allowed = run / AUDIT, self._scene.audit
        assert allowed is not None
        file.parent.mkdir(exist_ok=True)
        try:
            before, after = self._snapshots()
            for name, snapshot in (("before", before), ("after", after)):
                save_snapshot(snapshot, file.with_name(f"{name}.yaml"), self._scene.robot)
            file.with_name("allowed.json").write_text(allowed.model_dump_json(exclude_none=True))
            report = audit(before, after, allowed)
            draw(before, after, report, file.with_suffix(".png"))
            content = report.to_json()
        except InputError as error:
            content = {"result": Result.UNKNOWN, "summary": str(error)}
        write_json(file, content)

    def _follow(self) -> None:
        q, stamp = self._joints.positions, self._joints.stamp
        if not self._rest.size:
            self._rest = q
        elif self._outline.moved(self._rest, q).max() > STILL:
            self._rest, self._moved_at, self._left_at = q, stamp, min(self._left_at, stamp)

    def _keep(self, reel: _Reel, reading: Any) -> None:
        q = self._joints.at(reading.stamp)
        if q is None or (reel.newest and reading.stamp <= reel.newest[0].stamp):
            return
        if reel.newest:
            reel.repeats = _content(reading) == _content(reel.newest[0])
            reel.noisy |= not reel.repeats and reading.stamp < self._left_at
        reel.newest = reading, q
        early = not reel.first or reading.stamp - reel.first[0][0].stamp <= WINDOW
        for kept in (reel.first, reel.last) if early else (reel.last,):
            if not kept or reading.stamp - kept[-1][0].stamp >= SPACING:
                kept.append(reel.newest)

    def _snapshots(self) -> tuple[Snapshot, Snapshot]:
        if self._began is None:
            raise InputError("the robot was already moving when its witness began to listen")
        before: list[Frame] = []
        after: list[Frame] = []
        most = max(1, MOST_FRAMES // len(self._reels))
        for name, reel in self._reels.items():
            if not reel.first or reel.first[0][0].stamp > self._left_at:
                raise InputError(f"{name} gave no frame before the robot moved")
            if reel.newest[0].stamp < self._moved_at:
                raise InputError(f"{name} gave no frame after the robot last moved")
            if reel.repeats and reel.noisy:
                raise InputError(f"{name} repeats one frame under new stamps")
            last = [*(one for one in reel.last if one is not reel.newest), reel.newest]
            before += [self._frame(reel.camera, *one) for one in reel.first[:most]]
            after += [self._frame(reel.camera, *one) for one in last[-most:]]
        base = self._scene.base.matrix
        return Snapshot(tuple(before), self._robot, base), Snapshot(tuple(after), self._robot, base)

    def _frame(self, camera: SceneCamera, reading: DepthFrame | Cloud, q: Any) -> Frame:
        if isinstance(reading, DepthFrame):
            depth, lens = reading.depth, Camera(reading.fx, reading.fy, reading.cx, reading.cy)
        elif found := as_image(reading.points):
            depth, lens = found
        else:
            raise InputError(f"{camera.name}: its cloud is not a depth camera's own")
        return Frame(None, depth, lens, camera.pose.matrix, q, camera.name, reading.stamp)


def _content(reading: DepthFrame | Cloud) -> bytes:
    return (reading.depth if isinstance(reading, DepthFrame) else reading.points)[::7].tobytes()
