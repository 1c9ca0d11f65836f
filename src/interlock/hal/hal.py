"""The HAL node: the only writer to the motors, and the witness of what they did."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from interlock.arrays import Array
from interlock.authority.evidence import WORDS
from interlock.authority.key import Key
from interlock.authority.machine import FRESH
from interlock.clock import is_fresh
from interlock.config.scene import Scene
from interlock.feedback import JointHistory
from interlock.hal.drive import MEMORY, Drive
from interlock.hal.latch import Latch
from interlock.hal.tracking import Tracker
from interlock.node import Node
from interlock.records import Cause, GateStatus, HalStatus, JointState, Permit, Record, Role
from interlock.robot.model import Tracking

FEEDBACK_LOST = 0.5
"""Seconds without feedback that are a fault. After `FRESH` seconds it already takes no permit."""
STILL_FOR, STILL_WITHIN = 0.15, 0.001
"""At rest, for this many seconds no joint moves any point by more than this many metres."""


class Hal(Node):
    role = Role.HAL

    def __init__(self, scene: Scene, key: Key) -> None:
        super().__init__(key)
        self._robot = scene.load_robot()
        self._lease = scene.lease
        self._joints = JointHistory(self._robot, scene.plant.joint_states_topic, MEMORY)
        self._tracker = Tracker(self._robot)
        self._latch = Latch(self.boot)
        self._drive: Drive | None = None
        self._bound = self._robot.tracking
        self._permit: Permit | None = None
        self._now = self._observed_at = self._judged = -math.inf
        self._quiet_from: float | None = None
        self._answerable = False  # From an admission until the arm has been seen at rest after it.
        self._strayed = False
        self._on_path: Array = np.empty(0)  # The arm's last reading that was on its path.
        self._frozen: Array | None = None  # The reading that stuck.
        self._left_at: Array | None = None  # Where the grippers were when their targets were set.

    def health(self, now: float) -> tuple[bool, str]:
        if self._latch.fault is not Cause.NONE:
            return False, self._latch.message
        if not self._has_feedback(now):
            return False, self._joints.problem
        if self._drive and self._drive.plan.end > now:
            return True, "moving" if self._latch.open else "braking"
        return True, "holding" if self._latch.open else "sealed"

    def close(self, now: float) -> list[Record]:
        self._latch.open = False
        return [*self._brake(now), *self.tick(now)]

    def _receive(self, record: Record, now: float) -> Iterable[Record]:
        self._now = now
        match record:
            case JointState():
                self._joints.add(record, now)
            case Permit():
                return self._execute(record, now)
            case GateStatus():
                was_open = self._latch.open
                changed = self._latch.follow(record, now)
                if changed or was_open != self._latch.open:
                    self._answerable |= self._latch.open
                    return [*self._brake(now), self._status(now)]
        return ()

    def _advance(self, now: float) -> Iterable[Record]:
        self._now = now
        out = self._watch(now) if self._answerable else ()
        at_rest = self._at_rest(now)
        if at_rest and not self._latch.open:
            self._answerable = False
        if not self._answerable and self._has_feedback(now):
            self._rest_where_it_is(now)
        return [*out, self._status(now, at_rest)]

    def _clock_broke(self, cause: Cause, now: float) -> Iterable[Record]:
        if self._drive and now < self._now:
            # The plant's trajectory now lies in the future. Braking replaces it, if it is live.
            self._drive.shift(now - self._now)
        self._joints.clear()
        self._latch.forget_times()
        self._now, self._quiet_from, self._judged = now, None, -math.inf
        return self._fail(cause, WORDS[cause], now) if self._answerable else ()

    def _execute(self, permit: Permit, now: float) -> Sequence[Record]:
        certificate, drive = permit.certificate, self._drive
        if objection := self._latch.objection(permit, now):
            return [self._refuse(permit, *objection)]
        if not (drive and self._has_feedback(now)):
            return [self._refuse(permit, Cause.NO_FEEDBACK, self._joints.problem)]
        if drive.plan.end <= now:
            # It may have been moved since the last tick, and would rush back.
            self._watch(now)
            if objection := self._latch.objection(permit, now):
                return [self._refuse(permit, *objection), self._status(now)]
        if certificate.digest != drive.digest:
            motion = certificate.motion
            if motion is None:
                return [self._refuse(permit, Cause.NO_JOIN, "the HAL does not hold its motion")]
            if why := drive.take(motion, certificate.digest, certificate.clear_to, now):
                # Before its splice it is the executing motion, so bad news there still counts.
                shared = motion.parent == drive.digest != ""
                blocked = shared and certificate.clear_to < motion.splice
                braking = drive.brake(now) if blocked else []
                return [*braking, self._refuse(permit, Cause.NO_JOIN, why)]
        self._permit = permit
        self._bound = Tracking(certificate.tracking, certificate.tracking_time)
        sent = drive.run(certificate.clear_to, min(permit.deadline, now + self._lease), now)
        return [*sent, self._status(now)]

    def _refuse(self, permit: Permit, cause: Cause, why: str) -> Record:
        refusal = self._refusal(permit, cause, why)
        return replace(refusal, generation=permit.generation, motion=permit.certificate.digest)

    def _watch(self, now: float) -> Sequence[Record]:
        """Fail if feedback has stopped, stuck or left the path."""
        stamp, drive = self._joints.stamp, self._drive
        if not is_fresh(stamp, now, FEEDBACK_LOST):
            return self._fail(Cause.NO_FEEDBACK, self._joints.problem, now)
        if not drive or self._strayed or stamp == self._judged:
            return ()
        q, self._judged = self._joints.positions, stamp
        fix = self._tracker.locate(q, stamp, drive.plan, now, self._bound)
        if not fix.problem:
            self._observed_at, self._on_path = fix.time, q[self._tracker.arm]
            return ()
        self._strayed = True
        if not np.array_equal(q[self._tracker.arm], self._on_path):
            return self._fail(Cause.OFF_PATH, fix.problem, now)
        self._frozen = self._on_path
        why = "the joint states do not change, though the arm was commanded to move"
        return self._fail(Cause.FROZEN_FEEDBACK, why, now)

    def _fail(self, cause: Cause, message: str, now: float) -> Sequence[Record]:
        was_open = self._latch.open
        self._latch.trip(cause, message)
        return self._brake(now) if was_open or cause is Cause.CLOCK_JUMP else ()

    def _brake(self, now: float) -> Sequence[Record]:
        return self._drive.brake(now) if self._drive else ()

    def _has_feedback(self, now: float) -> bool:
        return is_fresh(self._joints.stamp, now, FRESH) and not self._clock.stalled

    def _at_rest(self, now: float) -> bool:
        if self._quiet_from is None:
            self._quiet_from = (
                now + self._lease
            )  # An earlier HAL's last lease may still be running.
        if self._latch.open or not self._has_feedback(now):
            return False
        q, stamp = self._joints.positions, self._joints.stamp
        if self._frozen is not None and np.array_equal(q[self._tracker.arm], self._frozen):
            return False
        self._frozen = None
        if self._answerable and self._drive:
            plan = self._drive.plan
            if stamp < plan.end:
                return False
            # Stuck feedback looks still. It must show the arm where the commands ended.
            if not self._strayed and self._tracker.compare(q, plan.positions[-1], self._bound):
                return False
        spread = self._joints.spread(stamp - STILL_FOR) if stamp >= self._quiet_from else None
        return spread is not None and bool((spread * self._robot.levers).max() <= STILL_WITHIN)

    def _rest_where_it_is(self, now: float) -> None:
        """With no owner, the next motion starts from wherever the arm is. Nothing is sent."""
        robot, q = self._robot, self._joints.positions
        target = np.where(self._tracker.arm, q, q.clip(robot.lower, robot.upper))
        if self._permit or self._left_at is None:
            self._left_at = q
        if self._drive:
            # A gripper keeps its target, and so its grip, unless something else has moved it.
            unmoved = np.abs(q - self._left_at) * robot.levers <= STILL_WITHIN
            target = np.where(unmoved & ~self._tracker.arm, self._drive.plan.positions[-1], target)
        self._drive = Drive(robot, target, now)
        self._permit, self._strayed, self._bound = None, False, robot.tracking

    def _status(self, now: float, at_rest: bool = False) -> HalStatus:
        latch, drive, joints, permit = self._latch, self._drive, self._joints, self._permit
        fields = {}
        if drive and joints.stamp > -math.inf:
            cursor, rate = drive.cursor(now)
            fields = {
                "cursor": cursor,
                "rate": rate,
                "submitted": float(drive.plan.places[-1]),
                "observed": drive.cursor(self._observed_at)[0],
                "commanded": drive.plan.at(now)[0],
                "measured_at": joints.stamp,
                "positions": joints.positions,
                "velocities": joints.velocities,
            }
        silent = not (latch.message or self._has_feedback(now))
        return HalStatus(
            gate_boot=latch.gate_boot,
            generation=latch.generation,
            sealed=not latch.open,
            at_rest=at_rest,
            fault=latch.fault,
            fault_number=latch.fault_number,
            message=joints.problem if silent else latch.message,
            motion=drive.digest if drive else "",
            permit=permit.seq if permit else 0,
            accepted=permit.certificate.clear_to if permit else 0.0,
            **fields,  # type: ignore[arg-type]
        )
