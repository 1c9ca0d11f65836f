"""Checks a base's stopping path against its laser, and certifies the owner's commands."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from interlock.arrays import Array
from interlock.authority.machine import FRESH
from interlock.clock import is_fresh
from interlock.config.scene import Scene
from interlock.encoding import digest
from interlock.odometry import is_slow
from interlock.planar import drive, seen_from
from interlock.records import (
    STILL,
    Cause,
    Certificate,
    Command,
    Domain,
    GateStatus,
    HalStatus,
    Odometry,
    Phase,
    Progress,
    Receipt,
    Record,
    Refusal,
    Role,
    Surroundings,
    Twist,
)
from interlock.robot.base import Base
from interlock.robot.outline import Outline
from interlock.robot.transforms import apply
from interlock.world.world import World

SLOWER = (1.0, 0.6, 0.3, 0.15)
"""The shares of a command's speed that are tried, in turn."""
CLEAR_SCANS = 2
"""How many clear scans, captured after the base has stopped, end a hold."""
RESUME = 0.02
"""Metres more that it takes to end a hold, so that noise does not make the base creep."""
REACTION = 0.05
"""Seconds from a verdict to the wheels."""
_STRIDE = 0.01
"""The most metres that any point of the footprint moves between two checked poses."""
_Doubt = tuple[Cause, str]


def stopping_paths(base: Base, measured: Twist, commanded: Twist, seconds: float) -> Array:
    """The (n, 3) poses of a base that takes a command for `seconds`, and is then told to stop.

    It may take the command up at once, or as slowly as it brakes, so both paths are given.
    """
    rates = np.array([base.braking, base.braking, base.turn_braking])
    now, then = (np.array([one.x, one.y, one.yaw]) for one in (measured, commanded))
    fastest = np.maximum(abs(now), abs(then))
    total = seconds + float((fastest / rates).max())
    count = math.ceil(total * (math.hypot(*fastest[:2]) + fastest[2] * base.reach) / _STRIDE) + 4
    step = total / count
    times = step * np.arange(count)[:, None]
    gained, lost = rates * np.minimum(times, seconds), rates * np.maximum(times - seconds, 0.0)
    speeds = (then, now + (then - now).clip(-gained, gained))
    return np.vstack([drive(one - one.clip(-lost, lost), step) for one in speeds])


class Lookout:
    """A pure function of its records and times. It slows a command along its arc, never steers."""

    def __init__(self, scene: Scene, base: Base, world: World | None = None) -> None:
        """`world` is the arm's, which knows what the arm carries."""
        self._scene, self._base, self._world = scene, base, world
        robot = scene.load_robot()
        self._outline = Outline(robot) if robot.joint_names else None
        self._positions: Array = np.empty(0)
        self._gate: GateStatus | None = None
        self._odometry: Odometry | None = None
        self._scans: deque[Surroundings] = deque(maxlen=CLEAR_SCANS)
        self._scan_problem = "nothing has arrived; check the topic's name, and the laser's TF"
        self._command: Command | None = None
        self._driving = self._held = False
        self._stopped_at = math.inf  # During a hold, when the base was first seen to stand.
        self._told = Cause.NONE

    def doubt(self, now: float) -> _Doubt | None:
        """Why nothing may be certified now."""
        scene, scans = self._scene, self._scans
        if not (self._odometry and is_fresh(self._odometry.stamp, now, FRESH)):
            return Cause.NO_FEEDBACK, f"no fresh odometry on {scene.plant.odometry_topic}"
        if scans and is_fresh(scans[-1].captured, now, scene.max_scan_age):
            return None
        why = self._scan_problem or f"its newest scan is more than {scene.max_scan_age:g} s old"
        return Cause.STALE_SCAN, f"the laser ({scene.plant.scan_topic}): {why}"

    def handle(self, record: Record | None, now: float) -> Sequence[Record]:
        match record:
            case GateStatus():
                last, self._gate = self._gate, record
                if not last or (last.boot, last.generation) != (record.boot, record.generation):
                    self._command, self._driving, self._told = None, False, Cause.NONE
            case HalStatus(odometry=Odometry() as odometry):
                self._odometry, self._positions = odometry, record.positions
                if self._held and is_slow(odometry.twist) and not record.twist:
                    self._stopped_at = min(self._stopped_at, odometry.stamp)
                else:
                    self._stopped_at = math.inf
            case Surroundings():
                self._see(record, now)
                return self._judge(now)
            case Command() if self._is_owners(record, now):
                twist = record.twist
                if math.isfinite(math.hypot(twist.x, twist.y, twist.yaw, twist.blade)):
                    self._command = record
                    return self._judge(now)
                why = "its velocity is not finite"
                return [Refusal(Role.KERNEL, "Command", Cause.BAD_COMMAND, why, record.generation)]
        return ()

    def _see(self, scan: Surroundings, now: float) -> None:
        self._scan_problem, scans = scan.problem, self._scans
        if scan.problem or (scans and not is_fresh(scans[-1].captured, now, math.inf)):
            scans.clear()
        if not scan.problem and (not scans or scan.captured > scans[-1].captured):
            scans.append(scan)

    def _is_owners(self, command: Command, now: float) -> bool:
        gate, last = self._gate, self._command
        if not (gate and gate.phase is Phase.OWNED and gate.domain is Domain.BASE):
            return False
        if not is_fresh(command.stamp, now, self._scene.lease):
            return False
        if last and command.stamp < last.stamp:
            return False
        if command.owner:
            return (command.owner, command.generation) == (gate.owner, gate.generation)
        return command.stamp >= gate.navigator_from

    def _judge(self, now: float) -> list[Record]:
        gate, command, scene = self._gate, self._command, self._scene
        if not (gate and command and now < command.stamp + scene.lease):
            return []
        twist, until = self._limited(command.twist), command.stamp + scene.lease
        doubt = None
        if twist:
            twist, doubt = self._allowed(twist, now)
            self._held = doubt is not None
        if twist:
            until = min(until, self._scans[-1].captured + scene.max_scan_age)
        out: list[Record] = []
        if twist or self._driving:
            seen = self._scans[-1].seq if self._scans else 0
            place = (gate.boot, gate.generation, 0, seen)
            # With the blade still, the digest is the one that stored runs replay against.
            name = digest(twist, frozenset(() if twist.blade else ("blade",)))
            out.append(Certificate(name, None, 0.0, until, *place, twist=twist))
        self._driving = bool(twist)
        cause, message = doubt or (Cause.NONE, "")
        if cause is not self._told and (twist or doubt):
            self._told, progress = cause, Progress.HELD if doubt else Progress.RUNNING
            out.append(Receipt(gate.owner, gate.generation, 0, progress, 0, cause, message))
        return out

    def _limited(self, twist: Twist) -> Twist:
        base = self._base
        left, lift = twist.y if base.sideways else 0.0, twist.blade if base.blade else 0.0
        twist = Twist(twist.x, left, twist.yaw, lift)
        excess = max(math.hypot(twist.x, twist.y) / base.max_speed, abs(twist.yaw) / base.max_turn)
        if base.blade:
            excess = max(excess, abs(lift) / base.blade.max_speed)
        return twist.scaled(1 / excess) if excess > 1 else twist

    def _allowed(self, twist: Twist, now: float) -> tuple[Twist, _Doubt | None]:
        if doubt := self.doubt(now) or self._overhang():
            return STILL, doubt
        scans = list(self._scans) if self._held else [self._scans[-1]]
        for share in SLOWER:
            if not (doubt := self._obstacle(twist.scaled(share), scans, now)):
                break
        else:
            return STILL, doubt
        if self._held and (len(scans) < CLEAR_SCANS or scans[0].captured <= self._stopped_at):
            cause = Cause.STALE_SCAN if self._told is Cause.NONE else self._told
            return STILL, (cause, f"it waits for {CLEAR_SCANS} clear scans from after the stop")
        return twist.scaled(share), None

    def _overhang(self) -> _Doubt | None:
        """The laser check covers only the footprint, so an arm and its load must ride within."""
        if not self._outline:
            return None
        if not self._positions.size:
            return Cause.NO_FEEDBACK, "the HAL has not reported the joints"
        q, world = self._positions, self._world
        solids = list(zip(self._outline.links, self._outline.corners(q), strict=True))
        if world:
            solids += [
                (one.name, apply(world.robot.pose(q, one.link), one.vertices))
                for one in world.payloads
            ]
        out, name = max((self._base.distance(points[:, :2]).max(), name) for name, points in solids)
        if out <= 0:
            return None
        return Cause.OVERHANG, f"{name} is {1000 * out:.0f} mm outside the base's footprint"

    def _obstacle(self, twist: Twist, scans: list[Surroundings], now: float) -> _Doubt | None:
        base, odometry = self._base, self._odometry
        assert odometry
        measured = STILL if is_slow(odometry.twist) else odometry.twist
        # If the HAL dies as the lease ends, the driver holds the command until its own timeout.
        seconds = now - odometry.stamp + REACTION + self._scene.lease + base.command_timeout
        path = stopping_paths(base, self._limited_reading(measured), twist, seconds)
        margin = base.margin + RESUME * self._held
        within = np.hypot(path[:, 0], path[:, 1]).max() + 1.5 * (base.reach + margin)
        for cause, what in ((Cause.OCCUPIED, "an obstacle"), (Cause.UNSEEN, "unseen space")):
            edge = np.vstack([one.hits if cause is Cause.OCCUPIED else one.unseen for one in scans])
            points = seen_from(odometry.pose[None], edge)[0]
            points = points[np.hypot(*points.T) < within]
            # Inside the margin, a path passes if it comes no nearer.
            least = np.minimum(base.distance(points) - 1e-6, margin)
            met = (base.distance(seen_from(path, points)) < least).any(axis=0)
            if met.any():
                x, y = points[met][np.hypot(*points[met].T).argmin()]
                return (
                    cause,
                    f"{what} at ({x:.2f}, {y:.2f}) m is on the base's stopping path",
                )
        return None

    def _limited_reading(self, measured: Twist) -> Twist:
        """A wild reading must not ask for millions of poses."""
        return self._limited(Twist(measured.x, measured.y, measured.yaw).scaled(1 / 4)).scaled(4)
