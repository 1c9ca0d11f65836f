"""The five nodes and a plant in one process, called in a fixed order."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path
from types import TracebackType
from typing import Self, cast

from interlock.authority.gate import Gate
from interlock.authority.key import Key
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.hal.hal import Hal
from interlock.kernel.node import KernelNode
from interlock.node import Node
from interlock.nodes import build
from interlock.plant import MobilePlant, Navigator, Plant
from interlock.records import Dispatch, Domain, Record, Role, Trajectory, Velocity
from interlock.routing import ROUTES, TICK

_BACKLOG = 1024
"""How many records are kept for a client that is not polling."""


class Pipeline:
    """A transport for `connect`. The same plant and the same calls give the same run.

    Time passes only in `poll` and `step`. With `out`, the run is recorded in that folder.
    """

    def __init__(
        self,
        scene: Scene,
        plant: Plant,
        out: Path | None = None,
        annex: bool = False,
        navigator: Navigator | None = None,
    ) -> None:
        scene, recorded = scene.without_sim(), out is not None
        if Domain.BASE in scene.domains and not isinstance(plant, MobilePlant):
            raise InputError("this robot has a mobile base, so its plant needs a `drive` method")
        self.plant, self.navigator = plant, navigator
        self.key = Key()
        self.nodes: dict[Role, Node] = {
            Role.HAL: Hal(scene, self.key),
            Role.GATE: Gate(self.key, scene.lease, recorded, scene),
            Role.BRIDGE: build(Role.BRIDGE, scene, self.key),
            Role.KERNEL: KernelNode(scene, self.key, recorded),
        }
        """In the order of their ticks. Taking one out is like killing its process."""
        self._witness, self._out, self._annex = None, out, annex
        if recorded and scene.audit:
            from interlock.audit.witness import Witness

            self._witness, annex = Witness(scene), True
        if recorded:
            self.nodes[Role.EVIDENCE] = build(Role.EVIDENCE, scene, self.key, out, annex)
        self._for_client: deque[Record] = deque(maxlen=_BACKLOG)
        self._ticked_at = -float("inf")

    def now(self) -> float:
        return self.plant.time

    def publish(self, record: Record) -> None:
        self._deliver([record])

    def poll(self) -> list[Record]:
        if not self._for_client:
            self.step()
        records = list(self._for_client)
        self._for_client.clear()
        return records

    def step(self) -> None:
        """Let one of the plant's periods pass."""
        self._deliver(self.plant.step())
        now = self.plant.time
        if self.navigator:
            self._deliver(self.navigator.step(now))
        if not 0.0 <= now - self._ticked_at < TICK - 1e-6:
            self._ticked_at = now
            for node in self.nodes.values():
                self._deliver(node.tick(now))

    def close(self) -> None:
        """Brake, end the record and close the plant. Closing again does nothing."""
        if not self.nodes:
            return
        try:
            for role in list(self.nodes):
                self._deliver(self.nodes.pop(role).close(self.plant.time))
        finally:
            self.plant.close()
        if self._witness and self._out is not None:
            from interlock.evidence.seals import seal_run

            try:
                self._witness.conclude(Path(self._out))
            finally:
                if not self._annex:
                    seal_run(self._out)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    def _deliver(self, records: Iterable[Record]) -> None:
        """Hand on these records, and all that follow from them, first in and first out."""
        queue, now = deque(records), self.plant.time
        while queue:
            record = queue.popleft()
            if self._witness:
                self._witness.add(record, now)
            for role in ROUTES[type(record)][1]:
                if node := self.nodes.get(role):
                    queue += node.handle(record, now)
                elif role is Role.CLIENT:
                    self._for_client.append(record)
                elif isinstance(record, Trajectory):
                    self.plant.command(record)
                elif isinstance(record, Velocity):
                    cast(MobilePlant, self.plant).drive(record)
                elif role is Role.NAVIGATOR and self.navigator and isinstance(record, Dispatch):
                    self.navigator.handle(record, now)
