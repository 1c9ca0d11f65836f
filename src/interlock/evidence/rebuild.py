"""Puts back the world and the payload as they were at a moment of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.config.declared import declared_world
from interlock.config.scene import Scene
from interlock.convex import CUBE
from interlock.evidence.recording import Recording
from interlock.evidence.sight import margin_at
from interlock.kernel.kernel import Kernel
from interlock.kernel.verdict import Verdict
from interlock.records import (
    Cause,
    HalStatus,
    KernelInput,
    Payload,
    Piece,
    SensorAge,
    Stop,
    WorldUpdate,
)
from interlock.robot.transforms import apply
from interlock.world.replica import Replica
from interlock.world.world import CELL, Space, World

RESOLUTION = 2e-4
"""Metres. A path is refused just short of its first fault, by at most this much."""
_CORNERS = CUBE * CELL / 2
"""A stop's place is on the face of a cell, so those on every side of it are looked at."""


@dataclass(frozen=True, eq=False)
class Moment:
    """Its world moves on with the next moment, so use it before asking for that."""

    world: World
    q: Array
    """Where the arm was; empty if that is not known."""
    stop: Stop | None
    exact: bool
    """The world is the very one that the stop was checked against."""
    sensing: float | None = None
    """The cameras' margin at the stop's place, in metres, if that is known."""
    shadowed: bool = False
    """The stop's unseen place was clear, or declared so, until something came to hide it."""

    @classmethod
    def of_stop(
        cls,
        stop: Stop,
        world: World,
        exact: bool,
        scene: Scene,
        sensors: tuple[SensorAge, ...],
        shadows: "Shadows",
    ) -> Self:
        """`world` has been brought up to the stop, and is now given its payload."""
        carry(world, stop.payload)
        placed = stop.place.size and stop.q_now.size
        sensing = margin_at(stop.place, stop.q_now, world, scene, sensors) if placed else None
        return cls(world, stop.q_now, stop, exact, sensing, shadows.cover(stop))

    def recheck(self) -> Verdict | None:
        """Ask the kernel the stop's question again, if it was one of geometry."""
        stop = self.stop
        if not (stop and self.exact and stop.q.size):
            return None
        kernel = Kernel(self.world.robot, self.world)
        if stop.cause is Cause.JOINT_LIMIT:
            return kernel.check_path([stop.q])
        if not stop.margins.size:
            return None
        margins = stop.margins + RESOLUTION, stop.self_margin + RESOLUTION
        return kernel.check_margins([stop.q], *margins, stop.shift, stop.ignore)

    def margins(self) -> tuple[float, float]:
        """The metres that the stop's pair had to keep: for the sensors, and for tracking."""
        if not (stop := self.stop) or not stop.margins.size:
            return 0.0, 0.0
        if stop.cause is Cause.SELF_COLLISION:
            return 0.0, max(stop.self_margin, 0.0)
        parts = self.world.robot.parts + self.world.payloads
        own = stop.margins[[part.name == stop.part for part in parts]].max(initial=0.0)
        sensing = self.world.margin if self.sensing is None else self.sensing
        return 0.0 if stop.cause is Cause.FIXTURE else sensing, float(own)

    def solids(self, q: Array) -> list[tuple[str, Array]]:
        """The name and world vertices of each piece of the robot and its payload, at `q`."""
        robot = self.world.robot
        names = (link.name for link in robot.links)
        poses = dict(zip(names, self.world.base @ robot.poses(q), strict=True))
        parts = robot.parts + self.world.payloads
        return [(part.name, apply(poses[part.link], part.vertices)) for part in parts]


class Shadows:
    """Follows the places of stops for unseen space, from the world as the scene declares it."""

    def __init__(self, declared: World, wanted: Sequence[Stop | float]) -> None:
        stops = [one for one in wanted if isinstance(one, Stop) and one.cause is Cause.UNSEEN]
        self._rows = {one: row for row, one in enumerate(o for o in stops if o.place.size)}
        self._points = np.array([one.place + _CORNERS for one in self._rows])
        self._world = declared
        self._declared = self._was_clear = self._clear()

    def watch(self) -> None:
        self._was_clear = self._was_clear | self._clear()

    def forget(self) -> None:
        """A mobile base has taken its world elsewhere."""
        self._was_clear = self._declared

    def cover(self, stop: Stop) -> bool:
        row = self._rows.get(stop)
        return row is not None and bool((self._was_clear & ~self._clear())[row].any())

    def _clear(self) -> NDArray[np.bool_]:
        states = self._world.state(self._points.reshape(-1, 3)) if self._rows else np.empty(0)
        return np.asarray(states == Space.CLEAR).reshape(-1, len(_CORNERS))


def moments(recording: Recording, wanted: Sequence[Stop | float]) -> Iterator[tuple[int, Moment]]:
    """Yield each of `wanted`, a stop or a time, by its index and in order of time."""
    times = [one.stamp if isinstance(one, Stop) else one for one in wanted]
    waiting = sorted(range(len(wanted)), key=times.__getitem__, reverse=True)
    scene = recording.scene
    replica = Replica(declared_world(scene, scene.load_robot()))
    shadows = Shadows(replica.world, wanted)
    status: KernelInput | None = None
    payloads: list[Payload] = []

    def is_due(step: KernelInput) -> bool:
        one, time = wanted[waiting[-1]], times[waiting[-1]]
        if not isinstance(one, Stop):
            return step.stamp > time
        if step.boot != one.boot:
            return step.stamp > time
        # Several worlds can share a stamp.
        replaces = step.kind == WorldUpdate.__name__ and replica.number == one.world
        return step.stamp > time or (step.stamp == time and replaces)

    def take() -> tuple[int, Moment]:
        one, time = wanted[waiting[-1]], times[waiting[-1]]
        if isinstance(one, Stop):
            exact = replica.whole and replica.number == one.world
            moment = Moment.of_stop(one, replica.world, exact, scene, replica.sensors, shadows)
            return waiting.pop(), moment
        held = [payload.pieces for payload in payloads if payload.stamp <= time]
        carry(replica.world, held[-1] if held else ())
        last = recording.consumed(status) if status else None
        q = last.positions if isinstance(last, HalStatus) else np.empty(0)
        return waiting.pop(), Moment(replica.world, q, None, False)

    for batch in recording.batches:
        payloads = payloads[-1:] + list(recording.read(batch, Payload))
        for step in recording.read(batch, KernelInput):
            while waiting and is_due(step):
                yield take()
            if not waiting:
                return
            if step.cells:
                replica.world.apply(step.cells)
                shadows.watch()
            if step.kind == HalStatus.__name__:
                status = step
            elif step.kind == WorldUpdate.__name__:
                update = recording.consumed(step)
                assert isinstance(update, WorldUpdate)
                replica.apply(update)
                if update.snapshot and replica.world.robot.base:
                    shadows.forget()
    while waiting:
        yield take()


def carry(world: World, pieces: Sequence[Piece]) -> None:
    """Make these pieces the world's only payload."""
    for name in {part.name for part in world.payloads}:
        world.detach(name)
    for piece in pieces:
        world.attach(piece.name, piece.link, piece.vertices)
