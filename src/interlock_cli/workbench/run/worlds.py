"""The world at any moment of a run, and the robot's clearance over all of it."""

import math
from array import array
from bisect import bisect_right

import numpy as np

from interlock.config.declared import declared_world
from interlock.evidence.rebuild import Moment, Shadows, carry
from interlock.kernel.kernel import Kernel
from interlock.kernel.verdict import Clearance
from interlock.planar import place, seen_from
from interlock.records import Cause, HalStatus, Stop, WorldUpdate
from interlock_cli.workbench.run.history import History
from interlock_cli.workbench.run.series import Spool

ARM_RANGE, BASE_RANGE = 0.08, 0.5
"""Metres to which clearance is measured. The record is exact within 80 mm of what an arm checks."""
SAMPLE = 0.1
"""Seconds between the samples of clearance."""
KEYFRAME_BYTES = 1 << 20
"""Of changes between two snapshots, which bounds the work of a seek."""
_STRIDE = 64
_AGO = (16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.1)


class Keyframes:
    def __init__(self) -> None:
        self.counts = array("q")
        """How many of the history's steps each snapshot holds."""
        self.snapshots = Spool()


class Rewinder:
    """A world of one thread's own, which goes to any step of the run."""

    def __init__(self, history: History, keyframes: Keyframes) -> None:
        self._history, self._keyframes = history, keyframes
        self.world = declared_world(history.scene, history.robot)
        self.kernel = Kernel(history.robot, self.world)
        self._declared = self.world.snapshot()
        self._payloads = 0
        self.count = self.applied = 0
        """How many steps the world holds, and how many bytes of changes it has taken in all."""

    def seek(self, time: float) -> None:
        self._go(self._history.steps.count(time))
        payloads = self._history.payloads
        if (count := payloads.count(time)) != self._payloads:
            self._payloads = count
            carry(self.world, payloads[count - 1].pieces if count else ())

    def moment(self, stop: Stop) -> Moment:
        """Go to the very world that a stop was checked against."""
        history, steps = self._history, self._history.steps
        count, found = steps.count(stop.stamp), None
        # Several worlds can share a stamp.
        for index in reversed(range(max(count - _STRIDE, 0), count)):
            if isinstance(update := history.recording.consumed(steps[index]), WorldUpdate):
                if update.number <= stop.world:
                    found = update
                    break
                count = index
        # A shadow is a place that was clear before. A base's world lasts only while it stands.
        unseen = stop.cause is Cause.UNSEEN
        self._go(0 if unseen else count)
        shadows = Shadows(self.world, [stop])
        for ago in _AGO if unseen and not history.robot.base else ():
            self._go(steps.count(stop.stamp - ago))
            shadows.watch()
        self._go(count)
        self._payloads = -1
        exact, sensors = bool(found and found.number == stop.world), found.sensors if found else ()
        return Moment.of_stop(stop, self.world, exact, history.scene, sensors, shadows)

    def _go(self, count: int) -> None:
        frames = self._keyframes
        nearest = bisect_right(frames.counts, count) - 1
        known = frames.counts[nearest] if nearest >= 0 else 0
        if not known <= self.count <= count:
            (cells,) = frames.snapshots.read(nearest, nearest + 1) if known else [self._declared]
            self.world.apply(cells)
            self.count = known
        for first in range(self.count, count, _STRIDE):
            for step in self._history.steps.between(first, min(first + _STRIDE, count)):
                self.world.apply(step.cells)
                self.applied += len(step.cells)
        self.count = count


def base_clearance(history: History, status: HalStatus, time: float) -> Clearance | None:
    """From the footprint to the edge of what the newest scan showed clear, beyond the margin."""
    base, scan = history.robot.base, history.scan(time)
    if not (base and status.odometry and scan) or scan.problem:
        return None
    if time - scan.captured > history.scene.max_scan_age:
        return None
    edge = np.vstack([scan.hits.reshape(-1, 2), scan.unseen.reshape(-1, 2)])
    if not len(edge):
        return Clearance(BASE_RANGE)
    pose = status.odometry.pose
    local = seen_from(pose[None], edge)[0]
    distances = base.distance(local)
    nearest = int(distances.argmin())
    if distances[nearest] - base.margin >= BASE_RANGE:
        return Clearance(BASE_RANGE)
    along = np.roll(base.footprint, -1, axis=0) - base.footprint
    shares = ((local[nearest] - base.footprint) * along).sum(1) / (along**2).sum(1)
    feet = base.footprint + shares.clip(0, 1)[:, None] * along
    foot = place(pose, feet[np.hypot(*(feet - local[nearest]).T).argmin()])
    return Clearance(distances[nearest] - base.margin, "the base", "", foot, edge[nearest])


class Survey:
    """Goes through the run once, leaving keyframes and the clearance plot behind it."""

    def __init__(self, history: History) -> None:
        self._history, self.keyframes = history, Keyframes()
        self._rewinder: Rewinder | None = None
        self._saved = 0
        self.arm, self.base = array("d"), array("d")
        """Metres beyond the margin, each `SAMPLE` from the run's start. NaN is unknown."""

    def advance(self, samples: int = 100) -> bool:
        """Take up to that many more, and say whether there were any to take."""
        history, before = self._history, len(self.base)
        for index in range(before, before + samples):
            if not (time := history.start + index * SAMPLE) <= history.end:
                break
            status = history.statuses.at(time)
            self.arm.append(self._arm(status, time) if history.robot.joint_names else math.nan)
            found = base_clearance(history, status, time) if status else None
            self.base.append(found.distance if found else math.nan)
        return len(self.base) > before

    def _arm(self, status: HalStatus | None, time: float) -> float:
        rewinder = self._rewinder = self._rewinder or Rewinder(self._history, self.keyframes)
        rewinder.seek(time)
        if rewinder.applied - self._saved >= KEYFRAME_BYTES:
            self._saved = rewinder.applied
            self.keyframes.snapshots.extend([rewinder.world.snapshot()])
            self.keyframes.counts.append(rewinder.count)
        if not (status and status.positions.size and rewinder.count):
            return math.nan
        if self._history.is_driving(time):
            return math.nan
        return rewinder.kernel.clearance(status.positions, ARM_RANGE).distance
