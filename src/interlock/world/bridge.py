"""The bridge node: the world's only writer."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from interlock.authority.key import Key
from interlock.config.declared import declared_world, recall
from interlock.config.scene import Scene
from interlock.feedback import JointHistory
from interlock.node import Node
from interlock.records import (
    Cause,
    Cloud,
    DepthFrame,
    JointState,
    Odometry,
    Payload,
    Piece,
    Record,
    Role,
    SensorAge,
    Tree,
    WorldRequest,
    WorldUpdate,
)
from interlock.robot.transforms import apply
from interlock.world.anchor import Anchor
from interlock.world.replica import stale
from interlock.world.sources import OCTOMAP, MountedSource, Reading, TreeSource, sources_of
from interlock.world.start import Start

HEARTBEAT = 0.1
"""Seconds between updates while no frame comes."""


class IdleBridge(Node):
    """A robot with no arm has no world to keep. Its scans go from the HAL to the kernel."""

    role = Role.BRIDGE

    def health(self, now: float) -> tuple[bool, str]:
        return True, "idle: the robot has no arm"

    def _receive(self, record: Record, now: float) -> Iterable[Record]:
        return ()

    def _advance(self, now: float) -> Iterable[Record]:
        return ()


class Bridge(Node):
    role = Role.BRIDGE

    def __init__(self, scene: Scene, key: Key, run: Path | None = None) -> None:
        """`run` is the run's folder, in which a later bridge finds where the robot started."""
        super().__init__(key)
        robot = scene.load_robot()
        self.world = declared_world(scene, robot)
        self.number = 0
        self._scene = scene
        self._start, self._views = Start(scene, run), scene.kept_views()
        reach = math.hypot(*abs(np.array(self.world.bounds)).max(axis=0)[:2])
        self._anchor = Anchor(scene.plant.odometry_topic, reach) if robot.base else None
        self._joints = JointHistory(robot, scene.plant.joint_states_topic, scene.max_depth_age + 2)
        self._sources = sources_of(scene, self.world, self._joints)
        self._payload = ("", 0)
        self._inherits, self._told_tree = "", b""
        self._told_at = -math.inf

    def health(self, now: float) -> tuple[bool, str]:
        if not self.number:
            return False, self._joints.problem
        problem = stale(self._ages(), now)
        return not problem, problem or f"world {self.number}"

    def _receive(self, record: Record, now: float) -> Iterable[Record]:
        match record:
            case JointState():
                return self._follow_joints(record, now)
            case Odometry() if self._anchor:
                if self._anchor.has_left(record, now, self._scene.start_clearance):
                    return self._start_again(now)
            case DepthFrame() | Cloud() | Tree():
                if not self._anchor or self._anchor.covers(record.stamp):
                    return self._offer(record, now)
                if isinstance(source := self._sources.get(record.sensor), MountedSource):
                    source.pass_over(record, self._anchor.place(record.stamp))
            case Payload() if self.number:
                self._carry(record)
                return [self._update(now)]
            case WorldRequest() if self.number and self._joints.stamp > -math.inf:
                if record.source not in ("", self.boot, self._inherits):
                    self._inherit(record)
                if record.boot != self._payload[0]:
                    self._carry(Payload(0, (), occupy=self._placed(), boot=record.boot))
                return [self._update(now, snapshot=True)]
        return ()

    def _advance(self, now: float) -> Iterable[Record]:
        due = self.number and abs(now - self._told_at) >= HEARTBEAT
        return [self._update(now)] if due else ()

    def _clock_broke(self, cause: Cause, now: float) -> Iterable[Record]:
        if cause is Cause.CLOCK_JUMP:
            self._joints.clear()
            if self._anchor:
                self._anchor.forget_times()
            for source in self._sources.values():
                source.forget()
        return ()

    def _follow_joints(self, state: JointState, now: float) -> list[Record]:
        joints = self._joints
        joints.add(state, now)
        if joints.stamp == -math.inf:
            return []
        if self._start.is_corrected(joints.stamp, joints.positions):
            # Frames, too, went in with the robot where it was not.
            joints.forget_past()
            self._empty_world()
            self._sources = sources_of(self._scene, self.world, joints)
            return self._begin(now)
        return self._integrate(now) if self.number else self._begin(now)

    def _begin(self, now: float) -> list[Record]:
        """The start clearance comes first, so that every measurement overrides it."""
        if self._joints.stamp > -math.inf:
            carried = self._anchor.carried if self._anchor else 0.0
            self._start.declare(self.world, self._joints.positions, carried)
            recall(self.world, self._scene, self._views)
        elif not self.number:
            return []
        return [self._update(now, snapshot=True), *self._integrate(now)]

    def _start_again(self, now: float) -> list[Record]:
        """The world rides with the base, so all that was measured is wrong once that has moved."""
        if self.number:
            self._start.settle()
        self._empty_world()
        for source in self._sources.values():
            if isinstance(source, MountedSource):
                source.move_to(self.world)
        return self._begin(now)

    def _empty_world(self) -> None:
        carried = self.world.payloads
        self.world = declared_world(self._scene, self.world.robot)
        for part in carried:
            self.world.attach(part.name, part.link, part.vertices)

    def _inherit(self, request: WorldRequest) -> None:
        """What the last bridge measured replaces what this one assumed."""
        self._inherits = request.source
        self._start.disown()
        if self._anchor:  # A base may have moved meanwhile.
            self._empty_world()
            self._start.declare(self.world, self._joints.positions, math.inf)
        else:
            self.world.apply(request.cells)
        self._sources = sources_of(self._scene, self.world, self._joints)
        if isinstance(trees := self._sources.get(OCTOMAP), TreeSource):
            trees.inherit(request.tree)

    def _ages(self) -> tuple[SensorAge, ...]:
        ages = tuple(source.age for source in self._sources.values())
        return (self._anchor.age, *ages) if self._anchor else ages

    def _offer(self, reading: Reading, now: float) -> list[Record]:
        source = self._sources.get(reading.sensor)
        if source is None or not isinstance(reading, source.takes):
            why = f"the scene has no such sensor named {reading.sensor!r}"
            return [self._refusal(reading, Cause.BAD_SENSOR, why)]
        source.offer(reading, now)
        return self._integrate(now) if self.number else []

    def _integrate(self, now: float) -> list[Record]:
        changed = [source.integrate(now) for source in self._sources.values()]
        return [self._update(now)] if any(changed) else []

    def _carry(self, payload: Payload) -> None:
        boot, number = self._payload
        if boot == payload.boot and payload.number <= number:
            return
        self._payload = (payload.boot, payload.number)
        for name in {part.name for part in self.world.payloads}:
            self.world.detach(name)
        for piece in payload.pieces:
            self.world.attach(piece.name, piece.link, piece.vertices)
        for piece in payload.occupy:
            self.world.put_down(piece.vertices)
        for piece in payload.erase:
            self.world.erase(piece.vertices)

    def _placed(self) -> tuple[Piece, ...]:
        """A new kernel knows of no payload, so it gets the old one as an object to grasp again."""
        world, q = self.world, self._joints.positions
        return tuple(
            Piece(part.name, "", apply(world.base @ world.robot.pose(q, part.link), part.vertices))
            for part in world.payloads
        )

    def _update(self, now: float, snapshot: bool = False) -> WorldUpdate:
        self.number += 1
        self._told_at = now
        data = self.world.changes()
        data = self.world.snapshot() if snapshot else data
        trees = self._sources.get(OCTOMAP)
        held = trees.held if isinstance(trees, TreeSource) else b""
        tree, self._told_tree = held if snapshot or held != self._told_tree else b"", held
        return WorldUpdate(
            self.number, snapshot, data, self._ages(), self._payload[1], self._inherits, tree
        )
