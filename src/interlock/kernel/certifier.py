"""The kernel node's class. It is a pure function of its records and times, so a run can replay."""

from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.kernel.job import Job
from interlock.kernel.judge import Hindrance, Judge
from interlock.kernel.kernel import Kernel
from interlock.kernel.payload import Cargo
from interlock.kernel.permission import Permission
from interlock.kernel.pilot import Pilot
from interlock.motion.lineage import Ancestors
from interlock.motion.rows import read_rows
from interlock.records import (
    Cause,
    Chunk,
    GateStatus,
    HalStatus,
    Phase,
    Progress,
    Receipt,
    Record,
    Refusal,
    Role,
    WorldUpdate,
)
from interlock.world.replica import Replica

PRESSING = 0.2
"""Seconds for which the leash may hold the arm before that counts as a stop."""
CHUNK_AGE = 1.0
"""Seconds from its stamp after which a chunk is no longer what its sender wants."""


class Certifier:
    """Takes the owner's chunks, sees each one through, and reports what becomes of it."""

    def __init__(self, scene: Scene, replica: Replica) -> None:
        self._scene, self._replica = scene, replica
        self._robot = scene.load_robot()
        self._permission = Permission.of(scene)
        self.judge = Judge(scene, Kernel(self._robot, replica.world))
        self._cargo = Cargo(scene, replica.world)
        self._gate: GateStatus | None = None
        self._hal: HalStatus | None = None
        self._pilot: Pilot | None = None
        self._job: Job | None = None
        self._ancestors = Ancestors()

    def handle(self, record: Record, now: float) -> list[Record]:
        """Take one record. A `WorldUpdate` must have been applied to the replica already."""
        out: list[Record] = []
        match record:
            case GateStatus():
                return self._follow_gate(record)
            case Chunk():
                out = self._accept(record, now)
            case HalStatus() if record.positions.size:
                self._observe(record, now)
            case WorldUpdate() if self._pilot and record.data:
                self._pilot.world_changed()
            case Refusal(cause=Cause.NO_JOIN) if self._pilot and self._job:
                self._pilot.missed(self._job, record.motion)
        return out + self.tick(now)

    def tick(self, now: float) -> list[Record]:
        out: list[Record] = []
        if self._replica.whole:
            out += self._cargo.tell(self._replica.payload, now)
        job, pilot, hal = self._job, self._pilot, self._hal
        if job and pilot and hal and not job.over:
            if (hal.gate_boot, hal.generation) == (pilot.gate.boot, pilot.gate.generation):
                out += self._advance(job, pilot, hal, now)
            if not job.receipt:
                out += job.report(Progress.PENDING)
        return out

    def _follow_gate(self, gate: GateStatus) -> list[Record]:
        last, self._gate = self._gate, gate
        if last and (last.boot, last.generation) == (gate.boot, gate.generation):
            return []
        job, self._job, self._ancestors = self._job, None, Ancestors()
        self._pilot = Pilot(self._scene, self.judge, self._replica, gate)
        return job.report(Progress.REVOKED, Hindrance(gate.cause, gate.message)) if job else []

    def _observe(self, hal: HalStatus, now: float) -> None:
        self._hal = hal
        if not self._replica.whole:
            return  # A payload's shape comes from the world.
        changed = self._cargo.look_again(hal.positions, now)
        if self._cargo.known(self._replica.payload):
            changed |= self._cargo.watch(hal.positions, now)
        job = self._job
        withheld = job.rows[-1] if job and job.held_since is not None and not job.over else None
        for grip in self.judge.grips.each:
            if event := grip.observe(hal.measured_at, hal.positions, hal.commanded, withheld):
                self._cargo.follow(event, grip, hal.positions, now)
                changed = True
        if changed and self._pilot and self._job:
            self._pilot.world_changed()
            self._job.retime = True

    def _accept(self, chunk: Chunk, now: float) -> list[Record]:
        gate, hal, last = self._gate, self._hal, self._job
        if not (gate and gate.phase is Phase.OWNED and gate.owner == chunk.owner):
            return _refused(chunk, Cause.NOT_OWNER, "its sender does not own the arm")
        if chunk.generation != gate.generation:
            return _refused(chunk, Cause.OLD_GENERATION, "it is from another generation")
        if last and chunk.number <= last.chunk.number:
            # Its number already has a receipt, which must stand.
            return _refused(chunk, Cause.REPLAYED, "it is no newer than the last one")[:1]
        if not abs(now - chunk.stamp) <= CHUNK_AGE:
            why = f"it was stamped {chunk.stamp:.2f} s, and came at {now:.2f} s"
            return _refused(chunk, Cause.EXPIRED, why)
        if not hal:
            return _refused(chunk, Cause.NO_FEEDBACK, "the HAL has not reported the joints")
        if why := self._ancestors.objection(chunk):
            return _refused(chunk, Cause.NOT_FINAL, why)
        try:
            permission = self._permission.narrowed(chunk.touch)
            rows = read_rows(self._robot, chunk.joint_names, chunk.rows, chunk.dt, hal.commanded)
        except InputError as error:
            return _refused(chunk, Cause.BAD_CHUNK, str(error))
        self._ancestors.note(chunk)
        self._job = Job(chunk, rows, permission)
        return last.report(Progress.REPLACED) if last else []

    def _advance(self, job: Job, pilot: Pilot, hal: HalStatus, now: float) -> list[Record]:
        if job.follow(hal):
            return job.report(Progress.DONE)
        out: list[Record] = []
        if doubt := self._replica.doubt(now):
            out += pilot.halt(job, hal, now)
            hindrance, held = Hindrance(*doubt), True
        elif not self._cargo.known(self._replica.payload):
            # The last certificate's leash holds the arm meanwhile.
            if not self._cargo.overdue(now):
                return []
            why = "the bridge has not taken account of the payload"
            hindrance, held = Hindrance(Cause.NO_WORLD, why), True
        else:
            step = pilot.advance(job, hal, now)
            out += step.certificates
            if not step.hindrance:
                job.held_since = None
                return out + job.report(Progress.RUNNING) if job.begun else out
            hindrance, held = step.hindrance, step.held

        if not held:
            job.held_since = None
        elif job.held_since is None:
            job.held_since = now
        waited = now - job.held_since if job.held_since is not None else 0.0
        if hindrance.cause is Cause.TOO_DEEP and waited < PRESSING:
            return out + job.report(Progress.RUNNING) if job.begun else out
        out += job.stop(hindrance, self._replica.number, hal.positions, self._cargo.pieces)
        if waited >= self._scene.hold_limit:
            return [*out, *pilot.halt(job, hal, now), *job.report(Progress.BLOCKED, hindrance)]
        return out + job.report(Progress.HELD if held else Progress.RUNNING, hindrance)


def _refused(chunk: Chunk, cause: Cause, why: str) -> list[Record]:
    return [
        Refusal(Role.KERNEL, Chunk.__name__, cause, why, chunk.generation),
        Receipt(chunk.owner, chunk.generation, chunk.number, Progress.REFUSED, 0, cause, why),
    ]
