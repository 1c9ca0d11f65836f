"""Asks of another robot or scene every question that the kernel asked in a run."""

from dataclasses import dataclass

from interlock.config.declared import declared_world
from interlock.errors import InputError
from interlock.evidence.cell import StoredScene
from interlock.kernel.judge import Finding, Judge
from interlock.kernel.kernel import Kernel
from interlock.kernel.permission import Permission
from interlock.motion.motion import Motion
from interlock.records import Chunk, KernelInput, Record

_BAKED_IN = ("cameras", "start_clearance", "views", "octomap", "max_depth_age", "hold_limit")
"""These shaped the recorded worlds or the run's timing, and cannot be changed after the fact."""


@dataclass(frozen=True)
class Change:
    time: float
    chunk: int
    was: str
    now: str


class SecondOpinion(Judge):
    """Stands in for the certifier's judge. The run goes on by the original's answers."""

    def __init__(self, scene: StoredScene, kernel: Kernel, other: StoredScene) -> None:
        super().__init__(scene, kernel)
        robot = other.load_robot()
        if robot.joint_names != kernel.robot.joint_names:
            raise InputError(
                f"the run's motions are for the joints {', '.join(kernel.robot.joint_names)}, "
                f"but {robot.name} has {', '.join(robot.joint_names)}"
            )
        self.changes: list[Change] = []
        """The first for each chunk."""
        self.checks = 0
        self.ignored = [key for key in _BAKED_IN if scene.differs(other, key)]
        """The keys in which the other scene differs to no effect here."""
        if not set(scene.clear) <= set(other.clear):
            self.ignored.append("clear (volumes taken away)")
        self._added = [box for box in other.clear if box not in scene.clear]
        self._world = declared_world(other, robot)
        self._other = Judge(other, Kernel(robot, self._world))
        self._other.grips = self.grips
        self._allowed = self._wished = Permission.of(other)
        self._shape = other.payload.pieces() if other.payload else []
        if scene.payload and not other.payload:
            self.ignored.append("payload (shape taken away)")
        self._carried = kernel.world.payloads
        self._now, self._chunk, self._changed = 0.0, 0, False

    def follow(self, step: KernelInput, record: Record | None) -> None:
        """Call with each of the kernel's inputs, before the kernel takes it."""
        self._now = step.stamp
        self._world.apply(step.cells)
        for box in self._added if step.cells else ():
            self._world.declare_clear(box.lower, box.upper)
        if isinstance(record, Chunk):
            self._chunk, self._changed = record.number, False
            try:
                self._wished = self._allowed.narrowed(record.touch)
            except InputError:
                return  # The kernel refuses this chunk, and carries on with the last.

    def check(self, motion: Motion, place: float, permission: Permission | None = None) -> Finding:
        found = super().check(motion, place, permission)
        self._world.margin = self.kernel.world.margin
        self._carry()
        second = self._other.check(motion, place, self._wished)
        self.checks += 1
        if not self._changed and _gist(found) != _gist(second):
            self._changed = True
            self.changes.append(Change(self._now, self._chunk, _words(found), _words(second)))
        return found

    def _carry(self) -> None:
        if self._carried is (payloads := self.kernel.world.payloads):
            return
        self._carried = payloads
        for name in {part.name for part in self._world.payloads}:
            self._world.detach(name)
        pieces = [(part.name, part.link, part.vertices) for part in payloads]
        if self._shape:
            held = dict.fromkeys((part.name, part.link) for part in payloads)
            pieces = [(*one, vertices) for one in held for vertices in self._shape]
        for piece in pieces:
            self._world.attach(*piece)


def _gist(finding: Finding) -> tuple[str, ...]:
    if not (hindrance := finding.hindrance):
        return ()
    other = hindrance.obstacle.verdict.other if hindrance.obstacle else ""
    return hindrance.cause, hindrance.part, other


def _words(finding: Finding) -> str:
    return finding.hindrance.message if finding.hindrance else "clear"
