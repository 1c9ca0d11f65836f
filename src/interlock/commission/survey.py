"""Turns a capture into a scene that declares what was measured."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from interlock.commission.calibration import Calibration, Calibrator
from interlock.commission.capture import Capture
from interlock.commission.coverage import Coverage, still_views
from interlock.commission.gates import MOVE
from interlock.commission.servo import Following, measure_tracking
from interlock.config.robot import TrackingSettings
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.config.values import Box, Pose
from interlock.result import Result
from interlock.world.views import write_views

LEAST_ERROR = 0.0005
"""Metres and radians. No pose is declared better than this, however well it fits."""
HEADROOM = 1.5
"""A policy may drive the arm harder than it was driven while watched."""
LOAD = 4.0
"""m/s². The weight of a payload with 40% of the arm's moving mass bends the servos as this does."""


@dataclass(frozen=True, eq=False)
class Survey:
    capture: Capture
    scene: Scene
    """With the measured values, and none of the proposals."""
    cameras: dict[str, Calibration]
    disagreements: dict[tuple[str, str], float]
    """The pairs of cameras that were further apart than their declared errors allow, in metres."""
    following: Following | None
    coverage: float | None
    proposals: list[Box]
    """Unseen space that holds no measured surface. Only a person can know that it is empty."""

    @property
    def result(self) -> Result:
        """A pass if everything was measured."""
        fitted = all(one.mount is not None and one.stamp_errors for one in self.cameras.values())
        whole = fitted and self.following and self.following.least
        return Result.PASS if whole else Result.UNKNOWN

    @property
    def has_views(self) -> bool:
        """Whether it has frames that are worth keeping. A mobile base leaves them behind."""
        measured = any(one.mount is not None for one in self.cameras.values())
        return measured and not self.capture.robot.base

    def write_views(self, path: Path) -> None:
        """Keep the frames of the arm at rest, from each camera that could be measured."""
        names = [name for name, one in self.cameras.items() if one.mount is not None]
        views = still_views(self.scene, self.capture, names)
        write_views(path, views, self.capture.robot.joint_names, self.scene.base.matrix)

    def approving(self, boxes: Sequence[Box], views: Path | None = None) -> Scene:
        changes = {"clear": (*self.scene.clear, *boxes), "views": views and str(views)}
        return self.scene.model_copy(update=changes)

    def to_json(self) -> dict[str, Any]:
        cameras = {
            name: vars(found) | {"latency": stream.latency if stream.stamps else None}
            for name, found in self.cameras.items()
            for stream in [self.capture.cameras[name]]
        }
        least = self.following and self.following.least
        return {
            "result": self.result,
            "cameras": cameras,
            "disagreements": [{"cameras": k, "gap": v} for k, v in self.disagreements.items()],
            "tracking": vars(least) if least else None,
            "coverage": self.coverage,
            "proposals": [box.model_dump() for box in self.proposals],
        }

    def lines(self) -> Iterator[str]:
        for name, found in self.cameras.items():
            if found.mount is None or found.noise is None:
                yield f"{name}: unmeasured: {found.problem}"
                continue
            late = max(map(abs, found.stamp_errors), default=None)
            (camera,) = (one for one in self.scene.cameras if one.name == name)
            yield (
                f"{name}: was {found.shift * 1000:.1f} mm and {math.degrees(found.turn):.2f}° out, "
                f"now within {camera.position_error * 1000:.1f} mm and "
                f"{math.degrees(camera.angle_error):.2f}°; noise {found.noise * 1000:.1f} mm; "
                f"{self.capture.cameras[name].latency * 1000:.0f} ms late; stamps "
                + ("unmeasured" if late is None else f"up to {late * 1000:.0f} ms out")
            )
        for (one, other), gap in self.disagreements.items():
            yield f"{one} and {other} disagreed by {gap * 1000:.0f} mm about the same surfaces"
        if self.following and (least := self.following.least):
            yield (
                f"tracking: within {least.at_rest * 1000:.1f} mm + {least.per_speed * 1000:.0f} mm "
                f"per m/s, at up to {self.following.speed:.2f} m/s"
            )
        else:
            why = self.following.problem if self.following else "no commanded motion was seen"
            yield f"tracking: unmeasured: {why}"
        if self.coverage is not None:
            yield f"coverage: {self.coverage:.0%}; clear volumes proposed: {len(self.proposals)}"
        if self.result is not Result.PASS:
            yield f"to measure the rest: {MOVE}"


def survey(capture: Capture) -> Survey:
    scene, calibrator = capture.scene, Calibrator(capture)
    declared = {camera.name: camera for camera in scene.cameras}
    disagreements = {
        pair: gap
        for pair, gap in calibrator.disagreements().items()
        if gap > sum(_allowed(declared[name]) for name in pair)
    }
    cameras = tuple(_measured(one, calibrator.cameras[one.name]) for one in scene.cameras)
    changes: dict[str, Any] = {"cameras": cameras, "views": None}
    following, bound = measure_tracking(capture), capture.robot.tracking
    if following and (least := following.least):
        at_rest = least.at_rest * HEADROOM if least.at_rest > bound.at_rest else bound.at_rest
        if scene.touch and capture.robot.grippers:
            at_rest = max(at_rest, following.give * LOAD)
        per_speed = max(least.per_speed * HEADROOM, bound.per_speed)
        changes["tracking"] = TrackingSettings(
            at_rest=min(round(at_rest, 5), 0.1), per_speed=min(round(per_speed, 4), 1.0)
        )
    scene = scene.model_copy(update=changes)
    seen = capture.measured and all(stream.still for stream in capture.cameras.values())
    coverage = Coverage(scene, capture) if seen else None
    # With no camera, all that is undeclared is unseen, and nothing suggests that it is empty.
    proposals = coverage.proposals() if coverage and cameras else []
    share = coverage.share if coverage else None
    return Survey(capture, scene, calibrator.cameras, disagreements, following, share, proposals)


def _allowed(camera: SceneCamera) -> float:
    """Metres by which a surface 1 m away may read wrongly."""
    return camera.position_error + camera.angle_error + camera.noise / 2


def _measured(camera: SceneCamera, found: Calibration) -> SceneCamera:
    if found.mount is None or found.noise is None:
        return camera
    late = max(map(abs, found.stamp_errors), default=0.0)
    values = {
        "noise": min(found.noise, 0.05),
        "position_error": min(max(found.position_doubt, LEAST_ERROR), 0.1),
        "angle_error": max(found.angle_doubt, LEAST_ERROR),
        # A few frames cannot show that stamps are better than was declared.
        "timestamp_error": max(late, camera.timestamp_error),
    }
    rounded = {key: round(value, 5) for key, value in values.items()}
    return camera.model_copy(update={"pose": Pose.of(found.mount), **rounded})
