"""How far a motion is clear: geometry, the tracking bound, permitted contact and retreat."""

from dataclasses import dataclass, field, replace

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.kernel.bodies import Bodies, Body, Kind
from interlock.kernel.grip import Grips
from interlock.kernel.kernel import Kernel
from interlock.kernel.leash import Contact, Floor
from interlock.kernel.permission import CRAWL, INCH, Permission
from interlock.kernel.probe import Obstacle, Probe
from interlock.kernel.retreat import Retreat
from interlock.kernel.standoff import standoff
from interlock.kernel.sweep import Sweep
from interlock.kernel.touch import Toucher
from interlock.kernel.verdict import Reason
from interlock.motion.limits import acceleration_limits
from interlock.motion.motion import Motion
from interlock.motion.tray import too_steep
from interlock.motion.tray_follower import TrayFollower
from interlock.records import Cause

WARNING = 0.15
"""Seconds checked beyond a lease and a braking tail, in which to slow down for what is found."""
_SPARE = 0.3
"""Seconds by which a sweep runs on, so that it serves for several rechecks."""
_BRINK = 0.0006
"""Metres. A body this near to its margin is as good as inside it, and may leave by retreat."""
_SELF = "self"
_SURPLUS = 0.005
"""Metres beyond the sensing margin from which a body may still retreat."""
_LAG = 0.3
"""Seconds ahead for which a gripper that trails its commands is also checked where it is."""


@dataclass(frozen=True, eq=False)
class Hindrance:
    """Why a motion may go no further."""

    cause: Cause
    message: str
    part: str = ""
    q: Array = field(default_factory=lambda: np.empty(0))
    obstacle: Obstacle | None = None
    slower: float = 0.0
    """The m/s at which it might pass; 0 if going slower would not help."""


@dataclass(frozen=True, eq=False)
class Finding:
    clear_to: float
    hindrance: Hindrance | None
    """None if it is clear as far as it was checked."""
    sweep: Sweep
    contacts: tuple[Contact, ...]


class Judge:
    """Between calls it remembers only where each retreat and each contact began."""

    def __init__(self, scene: Scene, kernel: Kernel) -> None:
        self.kernel = kernel
        self.grips = Grips(scene.load_robot())
        self._robot = scene.load_robot()
        self._permission = Permission.of(scene)
        self._horizon = scene.lease + WARNING
        self._accelerations = acceleration_limits(self._robot)
        self._retreat = Retreat(self._robot.levers)
        self._toucher = Toucher()
        self.floors: dict[str, Floor] = {}
        """They outlast an owner, or a client could press deeper by connecting again."""
        self._parts = kernel.parts
        self._bodies = Bodies(self._robot, self._parts)
        self._braking = 0.0
        self._carrier: TrayFollower | None = None
        self._swept: tuple[Motion, Sweep] | None = None

    @property
    def bodies(self) -> Bodies:
        """Of the robot and what it now holds."""
        if self.kernel.parts != self._parts:
            self._parts, self._swept = self.kernel.parts, None
            self._bodies = Bodies(self._robot, self._parts)
        return self._bodies

    def check(self, motion: Motion, place: float, permission: Permission | None = None) -> Finding:
        """Check from `place` on, for a lease and a braking tail or to the motion's end."""
        permission = permission or self._permission
        bodies, sweep = self.bodies, self._sweep(motion, place)
        last, hindrance = float(len(sweep.places) - 1), None
        if beyond := sweep.beyond_limits(self._robot):
            last, joint = beyond
            name = self._robot.joint_names[joint]
            message = f"{name} would pass its limit"
            hindrance = Hindrance(Cause.JOINT_LIMIT, message, name, sweep.rows[int(last) + 1])
        tray = self._robot.tray
        if tray and (steep := too_steep(self._robot, tray, sweep.rows[: int(last) + 1])):
            last, message = steep
            hindrance = Hindrance(Cause.TRAY_TILT, message, tray.link, sweep.rows[last + 1])

        rows = self.grips.expected(sweep.rows)
        inside = rows.clip(self._robot.lower, self._robot.upper)
        margins = sweep.margins + (np.abs(rows - inside) @ self._robot.levers)[:, None]
        probe = Probe(self.kernel, inside, margins[:, bodies.links], margins.max(axis=1))
        found, contacts = self._walk(probe, sweep, int(last), permission)
        found = self._lagging(probe, sweep, int(found.row if found else last)) or found
        if found:
            last, hindrance = found.row, self._explain(found, sweep, permission)
        contacts += self._releasing(sweep)
        return Finding(sweep.place(last), hindrance, sweep, tuple(contacts))

    def _sweep(self, motion: Motion, place: float) -> Sweep:
        place = min(max(place, motion.start), motion.end)
        if not (self._swept and self._swept[0] is motion):
            self._braking = 1.5 * float((np.abs(motion.velocities) / self._accelerations).max())
            self._carrier = TrayFollower(motion, self._robot) if self._robot.tray else None
        end = min(place + self._horizon + self._braking, motion.end)
        if self._carrier:
            end = max(end, self._carrier.rest(min(place + self._horizon, motion.end), 1.0))
        if self._swept:
            known, sweep = self._swept
            if known is motion and sweep.places[0] <= place and end <= sweep.places[-1]:
                return sweep.since(place, end)
        sweep = Sweep.of(motion, place, min(end + _SPARE, motion.end), self._bodies)
        self._swept = motion, sweep
        return sweep.since(place, end)

    def _walk(
        self, whole: Probe, sweep: Sweep, last: int, permission: Permission
    ) -> tuple[Obstacle | None, list[Contact]]:
        """Check everything at once, and take each body that is refused aside for its own rules."""
        nothing = np.full_like(whole.margins, -np.inf)
        no_self = nothing[:, 0]
        rest = whole.but(margins=whole.margins.copy())
        first: Obstacle | None = None
        contacts: list[Contact] = []
        aside = set()
        while found := rest.run(0, last):
            if found.verdict.reason is Reason.SELF_COLLISION:
                aside.add(_SELF)
                rest = rest.but(self_margins=no_self)
                found = self._itself(whole.but(margins=nothing), sweep, last)
            else:
                body = self._bodies.named[found.verdict.part]
                aside.add(body.name)
                rest.margins[:, body.parts] = -np.inf
                own = nothing.copy()
                own[:, body.parts] = whole.margins[:, body.parts]
                alone = whole.but(margins=own, self_margins=no_self)
                found = self._body(body, alone, sweep, last, permission, contacts)
            if found and (first is None or found.row < first.row):
                first, last = found, min(int(found.row) + 1, last)
        for name in {_SELF, *self._bodies.named} - aside:
            self._retreat.leave(name)
            self._toucher.leave(name)
        return first, contacts

    def _itself(self, probe: Probe, sweep: Sweep, last: int) -> Obstacle | None:
        found = probe.run(0, last)
        end = _slow_until(sweep.speeds.max(axis=1), CRAWL, 0, last)
        if not (found and end and probe.but(self_margins=probe.self_margins + _BRINK).run(0, 0)):
            return found
        deepest = probe.self_margins[0] + _SURPLUS
        found = self._retreat.from_self(_SELF, probe, end, deepest)
        return found if found or end == last else probe.run(end, last)

    def _body(
        self,
        body: Body,
        probe: Probe,
        sweep: Sweep,
        last: int,
        permission: Permission,
        contacts: list[Contact],
    ) -> Obstacle | None:
        speeds, row = sweep.speeds[:, body.link], 0
        while found := probe.run(row, last):
            begin = int(found.row)
            if row == 0 and not found.at_once:
                self._toucher.leave(body.name)
            end = _slow_until(speeds, permission.pace, begin, last)
            if end > begin and body.may_meet(permission):
                leaving = probe.run(end, begin)
                contacts.append(Contact(body, begin, int(np.ceil(leaving.row)) if leaving else end))
                found = self._contact(body, probe, begin, end, permission)
            crawl = _slow_until(speeds, body.crawl(permission), 0, last)
            if found and crawl and row == 0 and _starts_inside(found):
                # A grasp or a release makes shapes that overlap by a second margin.
                deepest = standoff(self.kernel.world, found.place) + _SURPLUS
                deepest *= 2 if body.kind in (Kind.FINGER, Kind.PAYLOAD) else 1
                back = self._retreat.from_world(body.name, probe, crawl, deepest)
                if back is None or back.row > found.row:
                    found, end = back, crawl
            if found or end == last:
                return found
            row = end
        return None

    def _contact(
        self, body: Body, probe: Probe, first: int, last: int, permission: Permission
    ) -> Obstacle | None:
        """Check slow rows along which a body may touch or push."""
        movable = permission.movable if body.may_push(permission) else permission.movable[:0]
        if not body.may_touch(permission):
            return probe.but(ignore=movable).run(first, last)
        # A region that rests on a table takes in the table's top.
        regions = np.concatenate((movable, permission.touch))
        regions[len(movable) :, 0, 2] -= permission.depth + _SURPLUS
        outside = _outside(probe.but(ignore=regions), first, last)
        # Closing is bounded by the gripper's force, so only the arm's part in the depth counts.
        inside = probe.but(rows=self.grips.widest(probe.rows), ignore=movable)
        deep = self._toucher.follow(body, inside, first, last, permission.depth)
        return min(filter(None, (outside, deep)), key=lambda found: found.row, default=None)

    def _lagging(self, probe: Probe, sweep: Sweep, last: int) -> Obstacle | None:
        """Check fast fingers where they are, if that is not where they were told to be."""
        rows = self.grips.lagging(probe.rows)
        if rows is None:
            return None
        margins = np.full_like(probe.margins, -np.inf)
        for body in self._bodies.named.values():
            if body.kind is Kind.FINGER:
                fast = (sweep.speeds[:, body.link] > CRAWL)[:, None]
                margins[:, body.parts] = np.where(fast, probe.margins[:, body.parts], -np.inf)
        last = min(last, int(sweep.places.searchsorted(sweep.places[0] + _LAG)))
        return probe.but(rows=rows, margins=margins, self_margins=margins[:, 0] - np.inf).run(
            0, last
        )

    def _releasing(self, sweep: Sweep) -> list[Contact]:
        """Once told to let go, the hand waits until the payload is a thing in the world."""
        return [
            Contact(self._bodies.named[gripper.fingers[0]], row, len(sweep.places) - 1, fixed=True)
            for gripper, row in self.grips.releases(sweep.rows)
        ]

    def _explain(self, found: Obstacle, sweep: Sweep, permission: Permission) -> Hindrance:
        # The verdict for a whole sweep may speak of something further on.
        row = int(found.row)
        near = found.probe.run(row, min(row + 1, len(sweep.places) - 1))
        found = near or found
        verdict = found.verdict
        body = self._bodies.named[verdict.part]
        links = slice(None) if verdict.reason is Reason.SELF_COLLISION else body.link
        speed = sweep.speeds[row : row + 2, links].max()
        crawl = body.crawl(permission)
        slower = crawl if speed > crawl else 0.0
        if INCH < speed <= crawl and found.probe.margins[row].max() > 0:
            gain = self._robot.tracking.per_speed * (speed - INCH)
            probe = found.probe
            inching = probe.but(
                margins=probe.margins - gain, self_margins=probe.self_margins - gain
            )
            slower = 0.0 if inching.run(row, min(row + 1, len(probe.rows) - 1)) else INCH
        cause = Cause(verdict.reason or Cause.NONE)
        return Hindrance(cause, verdict.message, body.name, np.asarray(verdict.q), found, slower)


def _outside(probe: Probe, first: int, last: int) -> Obstacle | None:
    """The first contact outside the boxes that the probe ignores, which fixtures are never."""

    def is_inside(found: Obstacle) -> bool:
        lower, upper = probe.ignore[:, 0], probe.ignore[:, 1]
        within = ((lower <= found.place) & (found.place <= upper)).all(axis=1).any()
        return bool(within and found.verdict.reason is Reason.FIXTURE)

    while (found := probe.run(first, last)) and is_inside(found):
        first = int(found.row) + 1
        if first > last:
            return None
    # Past a fixture, the refused row says nothing of the segment before it.
    return replace(found, row=max(found.row - 1, 0)) if found and found.at_once else found


def _starts_inside(found: Obstacle) -> bool:
    """Whether the check that refused a row all but refuses the first."""
    probe = found.probe
    return found.row < 1 or probe.but(margins=probe.margins + _BRINK).run(0, 0) is not None


def _slow_until(speeds: Array, limit: float, first: int, last: int) -> int:
    """The last row of the run that starts at `first` and keeps within a speed limit."""
    fast = speeds[first : last + 1] > limit
    return max(first + int(fast.argmax()) - 1, first) if fast.any() else last
