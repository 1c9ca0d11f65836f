"""The HAL's mobile base: velocities out, odometry and scans in."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from interlock.authority.machine import FRESH
from interlock.clock import is_fresh
from interlock.config.scene import Scene
from interlock.hal.backend import Trouble
from interlock.hal.laser import Laser
from interlock.odometry import OdometryHistory
from interlock.planar import apart
from interlock.records import STILL, Cause, Odometry, Permit, Record, Scan, Velocity
from interlock.robot.base import Base

ODOMETRY_LOST = 0.4
"""Seconds without odometry, or with unchanging odometry under way, that are a fault."""
_SURE_SPEED, _SURE_TURN = 0.03, 0.15
"""m/s and rad/s that are beyond any drive's dead band."""
_JUMP = 0.1
"""Metres or radians by which a step may exceed twice the base's limits."""
_MOST_REPEATS = 4
"""How many commands to move may be sent at one reading of the clock."""


class BaseBackend:
    """Implements `Backend`. A base acknowledges nothing, so zero is repeated until it is quiet."""

    def __init__(self, scene: Scene, base: Base) -> None:
        self.permit: Permit | None = None
        self._base, self._lease = base, scene.lease
        self._odometry = OdometryHistory(scene.plant.odometry_topic)
        self._laser = Laser(base, scene.lease + base.command_timeout)
        self._scans: deque[tuple[float, Scan]] = deque(maxlen=32)
        """With when each ended. They wait for odometry from after that."""
        self._twist = STILL
        self._until = self._driven_at = -math.inf
        self._expected_since = math.inf  # From when the odometry should have been changing.
        self._repeats = 0
        self._frozen = False
        self._jumped = ""

    def sense(self, record: Record, now: float) -> Sequence[Record]:
        if isinstance(record, Odometry):
            before = self._odometry.newest
            if self._odometry.add(record, now) and before:
                self._compare(before, record)
        elif isinstance(record, Scan) and is_fresh(record.stamp, now, math.inf):
            # Some drivers stamp the last beam, and a scan cannot end after it has arrived.
            lasted = max(0.0, min(now - record.stamp, record.duration))
            self._scans.append((record.stamp + lasted, record))
        scan = None
        while self._scans and self._scans[0][0] <= self._odometry.stamp:
            ended, scan = self._scans.popleft()
        if not scan:
            return ()
        pose, end = self._odometry.pose_at(scan.stamp), self._odometry.pose_at(ended)
        return () if pose is None or end is None else [self._laser.read(scan, pose, end)]

    def blindness(self, now: float) -> str:
        return "" if is_fresh(self._odometry.stamp, now, FRESH) else self._odometry.problem

    def moving(self, now: float) -> bool:
        return bool(self._twist)

    def execute(self, permit: Permit, now: float) -> tuple[Sequence[Record], Trouble | None]:
        self.permit, self._twist = permit, permit.certificate.twist or STILL
        self._until = min(permit.deadline, now + self._lease)
        return self._send(now), None

    def keep_up(self, now: float) -> Sequence[Record]:
        if self._twist and (now >= self._until or self.blindness(now)):
            self._twist = STILL
        quiet = not (self._twist or self.blindness(now)) and self.at_rest(now, False)
        return () if quiet else self._send(now)

    def brake(self, now: float, urgent: bool = True) -> Sequence[Record]:
        self._twist = STILL
        return self._send(now)

    def watch(self, now: float) -> Trouble | None:
        if not is_fresh(self._odometry.stamp, now, ODOMETRY_LOST):
            return Cause.NO_FEEDBACK, self._odometry.problem
        if self._jumped:
            return Cause.BAD_SENSOR, self._jumped
        if self._odometry.stamp - self._expected_since >= ODOMETRY_LOST:
            self._frozen = True
            why = "the odometry does not change, though the base was commanded to move"
            return Cause.FROZEN_FEEDBACK, why
        return None

    def at_rest(self, now: float, answerable: bool) -> bool:
        return not self._frozen and self._odometry.is_quiet(self._driven_at)

    def let_go(self, now: float) -> None:
        self.permit, self._jumped = None, ""

    def clock_broke(self, step: float) -> None:
        self._odometry.clear()
        self._scans.clear()
        self._driven_at, self._expected_since = -math.inf, math.inf

    def report(self, now: float) -> dict[str, Any]:
        fields: dict[str, Any] = {"odometry": self._odometry.newest}
        fields["measured_at"] = max(self._odometry.stamp, -1.0)
        if self.permit:
            fields |= {"motion": self.permit.certificate.digest, "rate": float(bool(self._twist))}
        return fields | {"twist": self._twist or None}

    def _send(self, now: float) -> Sequence[Record]:
        self._repeats = self._repeats + 1 if now == self._driven_at else 0
        if self._repeats >= _MOST_REPEATS:
            self._twist = STILL  # While the clock stands, no lease runs out and no scan grows old.
        twist = self._twist
        if twist:
            self._driven_at = now
        sure = math.hypot(twist.x, twist.y) > _SURE_SPEED or abs(twist.yaw) > _SURE_TURN
        self._expected_since = min(self._expected_since, now) if sure else math.inf
        return [Velocity(now, twist)]

    def _compare(self, before: Odometry, after: Odometry) -> None:
        if np.array_equal(before.pose, after.pose):
            return
        self._frozen = False
        if self._expected_since < math.inf:
            self._expected_since = after.stamp
        shift, turn = apart(before.pose, after.pose)
        reach = 2 * (after.stamp - before.stamp)
        if max(shift - reach * self._base.max_speed, turn - reach * self._base.max_turn) > _JUMP:
            self._jumped = f"the odometry jumped by {shift:.2f} m and {turn:.2f} rad"
