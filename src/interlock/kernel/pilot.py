"""Keeps the HAL supplied, for one generation, with a motion and fresh certificates for it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.kernel.bodies import Kind
from interlock.kernel.job import Job
from interlock.kernel.judge import Finding, Hindrance, Judge
from interlock.kernel.leash import Floor
from interlock.kernel.pace import pace
from interlock.kernel.permission import INCH
from interlock.kernel.seat import Seat
from interlock.motion.limits import STEP
from interlock.motion.schedule import Handover, Schedule
from interlock.motion.shaper import Pace, Shaper
from interlock.motion.spline import Spline
from interlock.records import Cause, Certificate, GateStatus, HalStatus
from interlock.world.replica import Replica

TRANSIT = 0.05
"""Seconds allowed for a certificate to reach the HAL and take effect."""
ANSWER = 0.1
"""Seconds to wait for the HAL to take one motion before another is offered."""
RETIME = 0.06
"""The least seconds between two timings of one chunk."""
STALE = 0.5
"""Seconds after which a slowed chunk is timed again, if the world has changed."""
MISSES = 3
"""After this many motions that the HAL could not join, the arm stops and starts from rest."""
HELD, STOPPING = 0.03, 0.25
"""Seconds of motion left on a certificate within which the arm is held, and is being stopped."""
LEASH = 0.8
"""The share of the touch depth by which commands may lead the arm. The rest is for feedback."""
SINKING = 0.5
"""The share of it by which a payload may be pressed on, once its support has been felt."""
SETTLE = 0.5
"""Seconds after a contact for which the arm may still be off its path by the touch depth."""


@dataclass(frozen=True, eq=False)
class Step:
    certificates: list[Certificate]
    hindrance: Hindrance | None = None
    """What is stopping the arm, or is about to."""
    held: bool = False


class Pilot:
    def __init__(self, scene: Scene, judge: Judge, replica: Replica, gate: GateStatus) -> None:
        self.gate = gate
        self._judge, self._replica = judge, replica
        self._robot = scene.load_robot()
        self._shaper = Shaper(self._robot)
        self._seats = [Seat(judge, grip) for grip in judge.grips.each]
        self._valid, self._renew = scene.lease + TRANSIT, 0.4 * min(scene.lease, 0.25)
        self._schedules: deque[Schedule] = deque(maxlen=8)
        """Those that the HAL may hold, oldest first."""
        self._checked: tuple[Schedule, Finding] | None = None
        self._last: Certificate | None = None
        self._changed = False
        self._checked_at = self._shaped_at = self._touched_at = -np.inf

    def world_changed(self) -> None:
        self._changed = True

    def missed(self, job: Job, digest: str) -> None:
        """The HAL could not join a motion, and keeps the one before."""
        if self._schedules and self._schedules[-1].digest == digest:
            schedule = self._schedules.pop()
            if schedule is job.schedule:
                job.schedules.pop()
                job.misses += 1
                job.retime = job.schedule is not None

    def halt(self, job: Job, hal: HalStatus, now: float) -> list[Certificate]:
        """Withdraw all that lies ahead of the arm."""
        last, running = self._last, self._running(hal)
        if self._robot.tray and last and running and not _resting(hal):
            # Braking at once would spill it. The tail that was sent runs, as far as it is clear.
            found = self._judge.check(running.motion, hal.cursor, job.permission)
            clear_to, self._checked = min(found.clear_to, hal.submitted), None
            if last.digest == running.digest and last.clear_to <= clear_to + STEP:
                return []
            return [self._issue(job, running, clear_to, hal, now, now + self._valid)]
        if not (last and running and now < last.until) or last.clear_to <= hal.cursor:
            return []
        self._checked = None
        return [self._issue(job, running, hal.cursor, hal, now, now + self._valid)]

    def advance(self, job: Job, hal: HalStatus, now: float) -> Step:
        running = self._running(hal)
        if sum(seat.found(hal, _resting(hal), now) for seat in self._seats):
            return self._certify(job, self._first_schedule(job, running, hal, now), hal, now)
        if not job.schedule:
            untaken = self._schedules and self._schedules[-1] is not running
            if untaken and now - self._shaped_at < ANSWER:
                return Step([])
            if job.misses >= MISSES and not _resting(hal):
                return Step(self.halt(job, hal, now))
            return self._certify(job, self._first_schedule(job, running, hal, now), hal, now)
        # The running motion hears bad news first, in case the HAL cannot take a slower one.
        step = self._certify(job, job.schedule, hal, now)
        if job.schedule is not running or now - self._shaped_at < RETIME:
            return step
        schedule = self._reshape(job, job.schedule, hal, step.held, now)
        if schedule is None:
            return step
        second = self._certify(job, schedule, hal, now)
        if _resting(hal):
            return second  # Set going on the old motion, it could not start the new one from rest.
        return Step(step.certificates + second.certificates, second.hindrance, second.held)

    def _running(self, hal: HalStatus) -> Schedule | None:
        return next((one for one in reversed(self._schedules) if one.digest == hal.motion), None)

    def _first_schedule(
        self, job: Job, running: Schedule | None, hal: HalStatus, now: float
    ) -> Schedule:
        # What was checked of the old motion may be kept; so may the rest, if it is not refused.
        checked, clear_to = self._checked, hal.accepted
        if checked and checked[0] is running:
            clear_to = checked[1].clear_to if checked[1].hindrance else np.inf
        job.slow.clear()
        schedule = self._shape(job, running, clear_to, hal, now)
        self._recheck(job, schedule, _place(schedule, hal), now)
        if job.slow:
            schedule = self._shape(job, running, clear_to, hal, now)
        return self._adopt(job, schedule, now)

    def _shape(
        self, job: Job, running: Schedule | None, clear_to: float, hal: HalStatus, now: float
    ) -> Schedule:
        rows = job.rows[min(job.rows_run, len(job.rows) - 1) :]
        for seat in self._seats:
            rows = seat.kept(rows, hal, job.permission.depth)
        chunk = rows, job.chunk.dt, now, self._pace(job, hal)
        if running is None or _resting(hal):
            schedule = self._shaper.start(hal.commanded, *chunk)
        else:
            schedule = self._shaper.join(self._handover(job, running, hal, now), clear_to, *chunk)
        return schedule.counting(len(job.rows))

    def _reshape(
        self, job: Job, schedule: Schedule, hal: HalStatus, held: bool, now: float
    ) -> Schedule | None:
        """The same chunk timed for what is now known, if that would help."""
        if held and _resting(hal) and schedule.motion.parent and not job.rows_run:
            # It is held on what it kept of the last chunk, which the new one may not need.
            return self._first_schedule(job, schedule, hal, now)
        finding = self._checked[1] if self._checked else None
        hindrance = finding and finding.hindrance
        if job.strained or (finding and finding.contacts):
            job.retime |= job.strained != self._strained(hal)
        if not (job.retime or (hindrance and hindrance.slower)):
            return None
        again: Schedule | None
        if _resting(hal):
            again = self._shaper.resume(schedule, hal.cursor, self._pace(job, hal))
        elif hindrance and finding and finding.clear_to < hal.cursor + TRANSIT:
            return None  # It must stop before any other motion could take over.
        else:
            handover = self._handover(job, schedule, hal, now)
            again = self._shaper.retime(handover, self._pace(job, hal))
        job.retime = False
        return again and self._adopt(job, again, now)

    def _handover(self, job: Job, running: Schedule, hal: HalStatus, now: float) -> Handover:
        delay = max(now - hal.stamp, 0.0) + TRANSIT * (1 + min(job.misses, MISSES))
        return Handover(running, hal.cursor, hal.cursor + delay)

    def _pace(self, job: Job, hal: HalStatus) -> Pace:
        judge = self._judge
        strained = job.strained = self._strained(hal)

        def allowed(path: Spline) -> Array:
            return pace(
                judge.kernel,
                judge.bodies,
                judge.grips,
                job.permission,
                path.times,
                path.positions,
                job.slow,
                strained,
            )

        return allowed

    def _strained(self, hal: HalStatus) -> bool:
        return any(seat.strained(hal) for seat in self._seats)

    def _adopt(self, job: Job, schedule: Schedule, now: float) -> Schedule:
        job.schedules = [*job.schedules[-1:], schedule]
        job.retime = False
        self._schedules.append(schedule)
        self._shaped_at = now
        return schedule

    def _certify(self, job: Job, schedule: Schedule, hal: HalStatus, now: float) -> Step:
        place = _place(schedule, hal)
        finding, fresh = self._recheck(job, schedule, place, now)
        clear_to, hindrance = finding.clear_to, finding.hindrance
        holding = any(grip.held is not None for grip in self._judge.grips.each)
        if holding and not self._judge.kernel.world.payloads:
            self._touched_at = now  # A handle pulls on the arm, even in space that seems clear.
        if any(finding.sweep.places[one.first] <= place + self._valid for one in finding.contacts):
            self._touched_at = now
        for limit, name, why in self._felt(schedule, finding, hal, job.permission.depth):
            if limit < clear_to:
                q = schedule.motion.at(limit)[0]
                clear_to, hindrance = limit, Hindrance(Cause.TOO_DEEP, f"{name} {why}", name, q)

        last, certificates = self._last, []
        if fresh or not last or (last.digest, last.clear_to) != (schedule.digest, clear_to):
            until = min(now + self._valid, self._replica.fresh_until)
            certificates.append(self._issue(job, schedule, clear_to, hal, now, until))
        if not hindrance or clear_to - place > STOPPING:
            return Step(certificates)
        held = hal.rate == 0 and clear_to - place < HELD
        # A slower motion is on its way, and the arm has not been stopped yet.
        return Step(certificates, None if hindrance.slower and not held else hindrance, held)

    def _felt(
        self, schedule: Schedule, finding: Finding, hal: HalStatus, depth: float
    ) -> Iterator[tuple[float, str, str]]:
        """The places past which feedback forbids a motion in contact, each with a part and why."""
        place, sweep, play = _place(schedule, hal), finding.sweep, self._robot.tracking.at_rest
        pressing, floors = "is pressing on something, as deep as it may", {}
        if finding.contacts:
            corners = self._judge.bodies.corners(np.array([hal.commanded, hal.positions]))
            length, up = max(LEASH * depth, play), self._judge.kernel.world.base[2, :3]
            for contact in finding.contacts:
                name, link = contact.body.name, contact.body.link
                yield contact.leash(sweep, place, corners[1], length, _resting(hal)), name, pressing
                if contact.body.kind is Kind.PAYLOAD:
                    floor = floors[name] = self._judge.floors.get(name) or Floor(up, play)
                    sinking = max(SINKING * depth, 2 * play)
                    yield floor.limit(sweep, link, place, corners[:, link], sinking), name, pressing
        self._judge.floors, payload = floors, next(iter(floors), "")
        for seat in self._seats:
            loosens = seat.limit(schedule.motion, place, hal, bool(payload), depth)
            yield loosens, payload, "is held by its support, and the arm would spring"

    def _recheck(
        self, job: Job, schedule: Schedule, place: float, now: float
    ) -> tuple[Finding, bool]:
        """The schedule's finding, and whether it is a new one."""
        before = self._checked[1] if self._checked and self._checked[0] is schedule else None
        if before and not self._changed and 0 <= now - self._checked_at < self._renew:
            return before, False
        finding = self._judge.check(schedule.motion, place, job.permission)
        hindrance = finding.hindrance
        if hindrance and hindrance.slower and (not before or hindrance.slower == INCH):
            # Pacing it again for the same world would not help.
            job.slow.append((schedule.on_path(finding.clear_to), hindrance.slower))
        stale = before and (before.hindrance or now - self._shaped_at > STALE)
        if stale and schedule.cramped and self._changed and not hindrance:
            job.slow, job.retime = [], True  # It may crawl through something that has gone.
        self._checked, self._checked_at, self._changed = (schedule, finding), now, False
        return finding, True

    def _issue(
        self,
        job: Job,
        schedule: Schedule,
        clear_to: float,
        hal: HalStatus,
        now: float,
        until: float,
    ) -> Certificate:
        tracking = self._robot.tracking
        pressing = job.permission.depth if now - self._touched_at < SETTLE else 0.0
        self._last = Certificate(
            schedule.digest,
            None if schedule.digest == hal.motion else schedule.motion,
            clear_to,
            until,
            self.gate.boot,
            self.gate.generation,
            job.chunk.number,
            self._replica.number,
            tracking.at_rest + pressing,
            tracking.per_speed,
        )
        return self._last


def _resting(hal: HalStatus) -> bool:
    return hal.rate == 0 and hal.submitted <= hal.cursor


def _place(schedule: Schedule, hal: HalStatus) -> float:
    """Where the cursor is on a schedule's motion, or will be once the HAL has taken it."""
    motion = schedule.motion
    return hal.cursor if motion.parent or schedule.digest == hal.motion else motion.start
