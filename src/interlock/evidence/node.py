"""The evidence node: the recorder, behind the same seal checks as the other nodes."""

from collections.abc import Iterable
from pathlib import Path

from interlock.authority.key import Key
from interlock.config.scene import Scene
from interlock.evidence.recorder import Recorder
from interlock.node import Node
from interlock.records import Record, Role


class EvidenceNode(Node):
    role = Role.EVIDENCE

    def __init__(self, scene: Scene, key: Key, out: Path, annex: bool = False) -> None:
        super().__init__(key)
        self.recorder = Recorder(out, scene, annex=annex)

    def health(self, now: float) -> tuple[bool, str]:
        return not self.recorder.problem, self.recorder.problem or "recording"

    def close(self, now: float) -> list[Record]:
        self.recorder.close(now)
        return self.tick(now)

    def _receive(self, record: Record, now: float) -> Iterable[Record]:
        self.recorder.write(record, now)
        return ()

    def _advance(self, now: float) -> Iterable[Record]:
        return self.recorder.tick(now)
