"""An arm at one moment: its world, its paths, and what stopped it."""

import time as clock
from collections.abc import Set

import numpy as np

from interlock.arrays import Array
from interlock.evidence.rebuild import Moment
from interlock.evidence.ruling import Ruling
from interlock.kernel.verdict import Clearance
from interlock.records import Cause, HalStatus, Stop
from interlock.robot.transforms import apply
from interlock_cli.workbench import palette
from interlock_cli.workbench.run.history import History
from interlock_cli.workbench.run.worlds import ARM_RANGE, Keyframes, Rewinder
from interlock_cli.workbench.scene.figure import Figure
from interlock_cli.workbench.scene.layers import Layer
from interlock_cli.workbench.scene.shapes import hulls, nearest_on
from interlock_cli.workbench.scene.space import Spaces, in_the_way, spaces
from interlock_cli.workbench.scene.stage import Stage

TRAIL = 6.0
"""Seconds of the executed path that are drawn."""
REMESH = 0.25
"""Seconds between new meshes of the world, while the time is moving."""
_RIM = 0.03 * np.array([(-1, -0.7, 1.5), (1, -0.7, 1.5), (1, 0.7, 1.5), (-1, 0.7, 1.5)])
_CAMERA = np.vstack([np.stack((_RIM, other), axis=1) for other in (0 * _RIM, np.roll(_RIM, 1, 0))])


class ArmView:
    """`origin` is the pose of the arm's world, which rides on a mobile base if there is one."""

    def __init__(self, history: History, keyframes: Keyframes) -> None:
        self._history, self._base = history, history.scene.base.matrix
        self.figure, self.rewinder = Figure(history.robot), Rewinder(history, keyframes)
        self._fixtures = hulls(part.vertices for part in self.rewinder.world.fixtures)
        self._spaces: Spaces | None = None
        self._meshed: tuple[object, ...] = ()
        self._meshed_at = 0.0

    def tool(self, rows: Array) -> Array:
        """In the arm's world."""
        return apply(self._base, self.figure.tool(rows))

    def draw(
        self,
        stage: Stage,
        status: HalStatus,
        time: float,
        origin: Array,
        layers: Set[Layer],
        stop: Stop | None,
        resting: bool,
    ) -> Clearance:
        """The world is drawn finely once the time is `resting`."""
        q, world = status.positions, self.rewinder.world
        self.rewinder.seek(time)
        marked = (stop.part, stop.other) if stop else ()
        self.figure.draw(stage, "/arm", q, origin @ self._base, world.payloads, marked=marked)
        stage.mesh("/fixtures", self._fixtures, palette.FIXTURE, pose=origin)

        focus = stop.place if stop and stop.place.size else self.tool(q[None])[0]
        wanted = (self.rewinder.count, *focus.round(2), resting, Layer.ALL_UNSEEN in layers)
        due = resting or clock.monotonic() - self._meshed_at >= REMESH
        if not self._spaces or (due and wanted != self._meshed):
            self._spaces = spaces(world, focus, resting, Layer.ALL_UNSEEN in layers)
            self._meshed, self._meshed_at = wanted, clock.monotonic()
        if Layer.OCCUPIED in layers:
            stage.mesh("/occupied", self._spaces.occupied, palette.OCCUPIED, pose=origin)
        if Layer.UNSEEN in layers:
            stage.mesh("/unseen", self._spaces.unseen, palette.UNSEEN, 0.3, origin)
        if Layer.CAMERAS in layers:
            self._draw_cameras(stage, q, origin)
        if Layer.PATHS in layers:
            self._draw_paths(stage, status, time, origin)

        clearance = self.rewinder.kernel.clearance(q, ARM_RANGE)
        if stop:
            self._draw_stop(stage, stop, q, origin)
        elif Layer.NEAREST in layers and clearance.point is not None:
            ends = apply(origin, np.array([clearance.point, clearance.other_point]))
            measure(stage, "/nearest", ends, f"{1000 * clearance.distance:.0f} mm")
        return clearance

    def draw_truth(self, stage: Stage, ruling: Ruling, origin: Array) -> None:
        """What a simulator knows to have been nearest, where that is what the kernel saw."""
        if len(ruling.points) == 2 and ruling.distance is not None:
            text = f"truly {1000 * ruling.distance:.0f} mm from {ruling.other}"
            measure(stage, "/truth", apply(origin, np.array(ruling.points)), text, palette.TRUTH)

    def _draw_stop(self, stage: Stage, stop: Stop, q: Array, origin: Array) -> None:
        pair, base = (stop.part, stop.other), origin @ self._base
        if stop.q.size and np.abs(stop.q - q) @ self._history.robot.levers > 0.01:
            only = None if stop.cause is Cause.JOINT_LIMIT else pair
            self.figure.draw(
                stage, "/refused", stop.q, base, stop.payload, palette.PART, 0.35, only
            )
        solids = Moment(self.rewinder.world, q, stop, False).solids(q)
        own = [vertices for name, vertices in solids if name == stop.part]
        if stop.cause in (Cause.OCCUPIED, Cause.UNSEEN) and stop.place.size:
            colour = palette.UNSEEN if stop.cause is Cause.UNSEEN else palette.SCAN
            stage.mesh("/way", in_the_way(self.rewinder.world, stop.place), colour, 0.6, origin)
        if own and stop.place.size:
            ends = np.array([nearest_on(own, stop.place), stop.place])
            what = stop.other or ("unseen space" if stop.cause is Cause.UNSEEN else "the margin")
            text = f"{1000 * np.linalg.norm(ends[1] - ends[0]):.0f} mm to {what}"
            measure(stage, "/nearest", apply(origin, ends), text)

    def _draw_cameras(self, stage: Stage, q: Array, origin: Array) -> None:
        for number, camera in enumerate(self._history.scene.cameras):
            pose = camera.pose_at(self._history.robot, self._base, q)
            stage.lines(f"/camera{number}", _CAMERA, palette.FAINT, 1.5, origin @ pose)

    def _draw_paths(self, stage: Stage, status: HalStatus, time: float, origin: Array) -> None:
        history = self._history
        statuses = history.statuses
        past = statuses.between(statuses.count(time - TRAIL), statuses.count(time))
        rows = [one.positions for one in (*past, status) if one.positions.size]
        stage.path("/executed", self.tool(np.array(rows)), palette.EXECUTED, 4.0, origin)
        if (proposed := history.proposed(time, status)) is not None:
            stage.dots("/proposed", self.tool(proposed), palette.PROPOSED, 0.006, origin)
        if motion := history.motion(status.motion):
            # The permitted stretch of the motion, and within it what the motors already hold.
            for name, colour, begin, end in (
                ("/submitted", palette.SUBMITTED, status.observed, status.submitted),
                ("/accepted", palette.ACCEPTED, status.submitted, status.accepted),
            ):
                if end > begin:
                    places = np.linspace(begin, min(end, motion.end), 24)
                    stage.path(name, self.tool(motion.at(places)[0]), colour, 4.0, origin)


def measure(
    stage: Stage, name: str, ends: Array, text: str, colour: palette.Colour = palette.NEAREST
) -> None:
    """Two nearest points, and the line between them."""
    stage.path(f"{name}-line", ends, colour, 2.0)
    stage.dots(f"{name}-ends", ends, colour, 0.009)
    stage.label(f"{name}-label", text, ends[1])
