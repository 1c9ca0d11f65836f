"""The kernel node: the certifier, its copy of the world, and the log from which both replay."""

import math
from collections.abc import Iterable
from dataclasses import replace

from interlock.authority.key import Key
from interlock.config.declared import declared_world
from interlock.config.scene import Scene
from interlock.encoding import encode
from interlock.kernel.certifier import Certifier
from interlock.kernel.lookout import Lookout
from interlock.node import Node
from interlock.records import (
    Command,
    GateStatus,
    HalStatus,
    KernelInput,
    Record,
    Role,
    Surroundings,
    WorldUpdate,
)
from interlock.world.replica import Replica

ASK_AGAIN = 0.5
"""Seconds between requests for a snapshot."""
OUTLINE = 0.25
"""Seconds between the record's rough copies of those parts of the world that no check has read."""


class Checker:
    """A pure function of what it is fed. It has no key, so anyone can replay a run with it."""

    def __init__(self, scene: Scene) -> None:
        robot = scene.load_robot()
        world = declared_world(scene, robot) if robot.joint_names else None
        self.lookout = Lookout(scene, robot.base, world) if robot.base else None
        self.replica = Replica(world) if world else None
        self.certifier = Certifier(scene, self.replica) if self.replica else None

    def restore(self, cells: bytes) -> None:
        """Put back what a recorded step read of the world."""
        if self.replica:
            self.replica.world.apply(cells)

    def feed(self, record: Record | None, now: float) -> list[Record]:
        """Take a record, or None for a tick."""
        out = list(self.lookout.handle(record, now)) if self.lookout else []
        if not (self.replica and self.certifier) or isinstance(record, Command | Surroundings):
            return out
        if record is None:
            return self.certifier.tick(now)
        if isinstance(record, WorldUpdate):
            self.replica.apply(record)
        return self.certifier.handle(record, now)


class KernelNode(Node):
    role = Role.KERNEL

    def __init__(self, scene: Scene, key: Key, logged: bool = True) -> None:
        super().__init__(key)
        self.checker = Checker(scene)
        self._logged = logged
        self._asked_at = self._outlined_at = -math.inf
        # Until it has heard from both, it would refuse every chunk.
        self._unheard: dict[type, str] = {HalStatus: "the HAL", GateStatus: "the gate"}

    def health(self, now: float) -> tuple[bool, str]:
        replica, lookout = self.checker.replica, self.checker.lookout
        if doubt := (lookout and lookout.doubt(now)) or (replica and replica.doubt(now)):
            return False, doubt[1]
        if self._unheard:
            return False, f"no word yet from {' or '.join(self._unheard.values())}"
        return True, "checking against " + (f"world {replica.number}" if replica else "the laser")

    def _receive(self, record: Record, now: float) -> Iterable[Record]:
        self._unheard.pop(type(record), None)
        out = self.checker.feed(record, now)
        if self._logged:
            if isinstance(record, WorldUpdate) and self.checker.replica:
                data = record.data and self.checker.replica.world.unchanged()
                record = replace(record, data=data, tree=b"")
            out.append(KernelInput(type(record).__name__, encode(record), self._cells(now)))
        return out

    def _advance(self, now: float) -> Iterable[Record]:
        if not self.checker.replica:
            return ()
        out = self.checker.feed(None, now)
        if self._logged:
            out.append(KernelInput("", b"", self._cells(now)))
        if not self.checker.replica.whole and abs(now - self._asked_at) >= ASK_AGAIN:
            self._asked_at = now
            out.append(self.checker.replica.request())
        return out

    def _cells(self, now: float) -> bytes:
        """Whole updates would be most of the record, and checks read little of them."""
        if not self.checker.replica:
            return b""
        outline = abs(now - self._outlined_at) >= OUTLINE
        if outline:
            self._outlined_at = now
        return self.checker.replica.world.used(outline)
