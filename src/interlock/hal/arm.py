"""The HAL's arm: trajectories out, joint states in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from interlock.arrays import Array
from interlock.authority.machine import FRESH
from interlock.clock import is_fresh
from interlock.config.scene import Scene
from interlock.feedback import JointHistory
from interlock.hal.backend import Trouble
from interlock.hal.drive import MEMORY, Drive
from interlock.hal.tracking import Tracker
from interlock.records import Cause, JointState, Permit, Record
from interlock.robot.model import Tracking

FEEDBACK_LOST = 0.5
"""Seconds without feedback that are a fault. After `FRESH` seconds it already takes no permit."""
STILL_FOR, STILL_WITHIN = 0.15, 0.001
"""At rest, for this many seconds no joint moves any point by more than this many metres."""


class ArmBackend:
    """Implements `Backend`."""

    def __init__(self, scene: Scene) -> None:
        self.permit: Permit | None = None
        self._robot = scene.load_robot()
        self._lease = scene.lease
        self._joints = JointHistory(self._robot, scene.plant.joint_states_topic, MEMORY, leaps=True)
        self._tracker = Tracker(self._robot)
        self._drive: Drive | None = None
        self._bound = self._robot.tracking
        self._observed_at = self._judged = -math.inf
        self._quiet_from: float | None = None
        self._strayed = False
        self._on_path: Array = np.empty(0)  # The arm's last reading that was on its path.
        self._frozen: Array | None = None  # The reading that stuck.
        self._left_at: Array | None = None  # Where the grippers were when their targets were set.

    def sense(self, record: Record, now: float) -> Sequence[Record]:
        if isinstance(record, JointState):
            self._joints.add(record, now)
        return ()

    def blindness(self, now: float) -> str:
        return "" if is_fresh(self._joints.stamp, now, FRESH) else self._joints.problem

    def moving(self, now: float) -> bool:
        return bool(self._drive and self._drive.plan.end > now)

    def execute(self, permit: Permit, now: float) -> tuple[Sequence[Record], Trouble | None]:
        certificate, drive = permit.certificate, self._drive
        if not drive:
            return (), (Cause.NO_FEEDBACK, self._joints.problem)
        if certificate.digest != drive.digest:
            motion = certificate.motion
            if motion is None:
                return (), (Cause.NO_JOIN, "the HAL does not hold its motion")
            if why := drive.take(motion, certificate.digest, certificate.clear_to, now):
                # Before its splice it is the executing motion, so bad news there still counts.
                shared = motion.parent == drive.digest != ""
                blocked = shared and certificate.clear_to < motion.splice
                return drive.brake(now) if blocked else (), (Cause.NO_JOIN, why)
        self.permit = permit
        self._bound = Tracking(certificate.tracking, certificate.tracking_time)
        return drive.run(certificate.clear_to, min(permit.deadline, now + self._lease), now), None

    def keep_up(self, now: float) -> Sequence[Record]:
        if self._quiet_from is None:
            # An earlier HAL's last lease may still be running.
            self._quiet_from = now + self._lease
        return ()

    def brake(self, now: float, urgent: bool = True) -> Sequence[Record]:
        return self._drive.brake(now, urgent) if self._drive else ()

    def watch(self, now: float) -> Trouble | None:
        stamp, drive = self._joints.stamp, self._drive
        if not is_fresh(stamp, now, FEEDBACK_LOST):
            return Cause.NO_FEEDBACK, self._joints.problem
        if not drive or self._strayed or stamp == self._judged:
            return None
        q, self._judged = self._joints.positions, stamp
        fix = self._tracker.locate(q, stamp, drive.plan, now, self._bound)
        if not fix.problem:
            self._observed_at, self._on_path = fix.time, q[self._tracker.arm]
            return None
        self._strayed = True
        if not np.array_equal(q[self._tracker.arm], self._on_path):
            return Cause.OFF_PATH, fix.problem
        self._frozen = self._on_path
        why = "the joint states do not change, though the arm was commanded to move"
        return Cause.FROZEN_FEEDBACK, why

    def at_rest(self, now: float, answerable: bool) -> bool:
        q, stamp = self._joints.positions, self._joints.stamp
        if self._frozen is not None and np.array_equal(q[self._tracker.arm], self._frozen):
            return False
        self._frozen = None
        if answerable and self._drive:
            plan = self._drive.plan
            if stamp < self._drive.sent_until:
                return False
            # Stuck feedback looks still. It must show the arm where the commands ended.
            if not self._strayed and self._tracker.compare(q, plan.positions[-1], self._bound):
                return False
        if self._quiet_from is None or stamp < self._quiet_from:
            return False
        spread = self._joints.spread(stamp - STILL_FOR)
        return spread is not None and bool((spread * self._robot.levers).max() <= STILL_WITHIN)

    def let_go(self, now: float) -> None:
        """The next motion starts from wherever the arm is. Nothing is sent."""
        robot, q = self._robot, self._joints.positions
        target = np.where(self._tracker.arm, q, q.clip(robot.lower, robot.upper))
        if self.permit or self._left_at is None:
            self._left_at = q
        if self._drive:
            # A gripper keeps its target, and so its grip, unless something else has moved it.
            unmoved = np.abs(q - self._left_at) * robot.levers <= STILL_WITHIN
            target = np.where(unmoved & ~self._tracker.arm, self._drive.plan.positions[-1], target)
        self._drive = Drive(robot, target, now)
        self.permit, self._strayed, self._bound = None, False, robot.tracking

    def clock_broke(self, step: float) -> None:
        if self._drive and step < 0:
            # The plant's trajectory now lies in the future. Braking replaces it, if it is live.
            self._drive.shift(step)
        self._joints.clear()
        self._quiet_from, self._judged = None, -math.inf

    def report(self, now: float) -> dict[str, Any]:
        drive, joints = self._drive, self._joints
        fields: dict[str, Any] = {"motion": drive.digest if drive else ""}
        if drive and joints.stamp > -math.inf:
            cursor, rate = drive.cursor(now)
            fields |= {
                "cursor": cursor,
                "rate": rate,
                "submitted": float(drive.plan.places[-1]),
                "observed": drive.cursor(self._observed_at)[0],
                "commanded": drive.plan.at(now)[0],
                "measured_at": joints.stamp,
                "positions": joints.positions,
                "velocities": joints.velocities,
            }
        return fields
