"""What Foxglove and RViz need to draw a run: joints, transforms and markers."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.evidence import standard as ros
from interlock.evidence.drawing.faces import triangles
from interlock.records import HalStatus, Payload, Piece, Record, Stop
from interlock.robot.model import Part, Robot

TRANSFORM_PERIOD = 0.05
_ROBOT = ros.ColorRGBA(0.9, 0.9, 0.92)
_FIXTURE = ros.ColorRGBA(0.55, 0.5, 0.45)
_PAYLOAD = ros.ColorRGBA(0.2, 0.5, 0.9)
_STOP = ros.ColorRGBA(0.9, 0.15, 0.1)
_STOP_SHOWN = ros.Duration(3)


class Views:
    def __init__(self, scene: Scene, robot: Robot) -> None:
        self._robot, self._frame, self._base = robot, scene.frame, scene.base.matrix
        fixtures = [
            Part(fixture.name, scene.frame, piece)
            for fixture in scene.fixtures
            for piece in fixture.pieces()
        ]
        self._cell = (
            *_solids("robot", robot.parts, _ROBOT),
            *_solids("fixture", fixtures, _FIXTURE),
        )
        self._payload: tuple[ros.Marker, ...] = ()
        self._payload_number: tuple[str, int] | None = None
        self._measured = self._placed = -np.inf

    def standing(self) -> ros.MarkerArray:
        """The markers with which each file begins."""
        return ros.MarkerArray(self._cell + self._payload)

    def of(self, record: Record) -> Iterator[tuple[str, object]]:
        """The topics and messages that show a record."""
        if isinstance(record, HalStatus):
            if record.measured_at != self._measured and record.positions.size:
                self._measured = record.measured_at
                yield from self._pose(record)
        elif isinstance(record, Payload) and (record.boot, record.number) != self._payload_number:
            self._payload_number = record.boot, record.number
            held = _solids("payload", record.pieces, _PAYLOAD)
            gone = tuple(
                ros.Marker(header=old.header, ns=old.ns, id=old.id, action=ros.MarkerAction.DELETE)
                for old in self._payload[len(held) :]
            )
            self._payload = held
            yield "/markers", ros.MarkerArray(held + gone)
        elif isinstance(record, Stop) and record.place.size == 3:
            yield "/markers", ros.MarkerArray(tuple(self._stop(record)))

    def _pose(self, status: HalStatus) -> Iterator[tuple[str, object]]:
        header = ros.Header(ros.Time.at(status.measured_at), self._frame)
        positions, velocities = status.positions.tolist(), status.velocities.tolist()
        yield (
            "/joint_states",
            ros.JointState(header, self._robot.joint_names, positions, velocities),
        )
        if 0 < status.measured_at - self._placed < TRANSFORM_PERIOD:
            return
        self._placed = status.measured_at
        poses = self._base @ self._robot.poses(status.positions)
        turns = Rotation.from_matrix(poses[:, :3, :3]).as_quat().tolist()
        transforms = tuple(
            ros.TransformStamped(
                header, link.name, ros.Transform(ros.Vector3(*place), ros.Quaternion(*turn))
            )
            for link, place, turn in zip(
                self._robot.links, poses[:, :3, 3].tolist(), turns, strict=True
            )
            if link.name != self._frame
        )
        yield "/tf", ros.TFMessage(transforms)

    def _stop(self, stop: Stop) -> Iterator[ros.Marker]:
        for kind, lift, text in (
            (ros.MarkerType.SPHERE, 0.0, ""),
            (ros.MarkerType.TEXT_VIEW_FACING, 0.06, stop.message),
        ):
            yield ros.Marker(
                header=ros.Header(ros.Time.at(stop.stamp), self._frame),
                ns="stop",
                id=kind,
                type=kind,
                pose=ros.Pose(ros.Point(*(stop.place + np.array([0, 0, lift])))),
                scale=ros.Vector3(0.02, 0.02, 0.02),
                color=_STOP,
                lifetime=_STOP_SHOWN,
                text=text,
            )


def _solids(
    group: str, parts: Sequence[Part | Piece], colour: ros.ColorRGBA
) -> tuple[ros.Marker, ...]:
    return tuple(
        ros.Marker(
            header=ros.Header(frame_id=part.link),
            ns=group,
            id=index,
            color=colour,
            frame_locked=True,
            points=_points(triangles(part.vertices)),
        )
        for index, part in enumerate(parts)
    )


def _points(faces: Array) -> tuple[ros.Point, ...]:
    return tuple(ros.Point(*point) for point in faces.reshape(-1, 3).tolist())
