"""One run in the 3D view."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.evidence.advice import fix
from interlock.evidence.explain import Account, examine
from interlock.kernel.verdict import Clearance
from interlock.records import HalStatus, Phase, Stop
from interlock.robot.transforms import apply
from interlock_cli.workbench.run.events import Event, Kind
from interlock_cli.workbench.run.source import Source
from interlock_cli.workbench.scene.arm import ArmView
from interlock_cli.workbench.scene.base import BaseView
from interlock_cli.workbench.scene.layers import Layer
from interlock_cli.workbench.scene.stage import Stage

LINGER = 0.5
"""Seconds after its end for which a stop is still shown."""
OBLIQUE = (1.0, -0.9, 0.75)


@dataclass(frozen=True, eq=False)
class Seen:
    """What the page says beside the picture."""

    status: HalStatus | None = None
    clearance: Clearance | None = None
    event: Event | None = None
    account: Account | None = None


class Sight:
    def __init__(self, source: Source) -> None:
        assert source.history and source.survey
        self.source, self.history = source, source.history
        robot = self.history.robot
        self.arm = ArmView(self.history, source.survey.keyframes) if robot.joint_names else None
        self._base = BaseView(self.history) if robot.base else None
        self._account: tuple[object, Account] | None = None

    def origin(self, status: HalStatus | None) -> Array:
        """The pose of the arm's world."""
        riding = self._base and status and status.odometry
        return self._base.origin(riding) if self._base and riding else np.eye(4)

    def draw(self, stage: Stage, time: float, layers: Set[Layer], resting: bool) -> Seen:
        history = self.history
        status, event = history.statuses.at(time), self._event(time)
        stop, clearance = _stop(event, time), None
        account = self.explain(event) if event else None
        driving = history.is_driving(time)
        if self._base:
            stage.floor(0.0, 0.5, 10.0)
        if self.arm and status and status.positions.size:
            origin, own = self.origin(status), layers - {Layer.NEAREST} if driving else layers
            clearance = self.arm.draw(stage, status, time, origin, own, stop, resting)
            for first in account.stops[:1] if account and Layer.NEAREST in layers else ():
                if first.stop.seq == (stop and stop.seq):
                    self.arm.draw_truth(stage, first.ruling, origin)
        if self._base and status and status.odometry:
            held = driving and bool(event and event.kind is Kind.STOP)
            found = self._base.draw(stage, status, time, layers, held)
            clearance = found if driving else clearance
        return Seen(status, clearance, event, account)

    def frame(self, stage: Stage, time: float) -> None:
        """Aim the camera at the whole robot, or at all the ground that a base has covered."""
        history = self.history
        if self.arm:
            centre, reach = self.arm.rewinder.world.skeleton.reach()
            status = history.statuses.at(time)
            q = status.positions if status and status.positions.size else history.robot.home
            middle = (centre + self.arm.tool(q[None])[0])[None] / 2
            distance = (2.6 if self._base else 1.45) * reach
            stage.look(apply(self.origin(status), middle)[0], distance, OBLIQUE)
        elif self._base:
            track = self._base.track(0, len(history.statuses.times))
            track = np.array(
                track[np.isfinite(track[:, 0])] if np.isfinite(track).any() else [(0, 0)]
            )
            middle = np.append((track.min(axis=0) + track.max(axis=0)) / 2, 0.0)
            stage.look(middle, 5.0 + 1.2 * np.ptp(track, axis=0).max(), (0.15, -0.8, 1.0))

    def close_in(self, stage: Stage, event: Event) -> None:
        """Aim the camera at the place at fault, if there is one."""
        stop = _stop(event, event.time)
        if self.arm and stop and stop.place.size:
            place = apply(self.origin(self.history.statuses.at(event.time)), stop.place[None])[0]
            stage.look(place, self.arm.rewinder.world.skeleton.reach()[1])

    def _event(self, time: float) -> Event | None:
        """The newest incident that holds at that time. A fault holds until it is approved."""
        gate = self.history.gates.at(time)
        latched = bool(gate and gate.phase is Phase.FAULTED)
        for event in reversed(self.history.events):
            lingers = min(time, self.history.told) <= event.end + LINGER
            holds = lingers or (latched and event.kind is Kind.FAULT)
            if event.incident and event.time <= time + 1e-6 and holds:
                return event
        return None

    def explain(self, event: Event) -> Account:
        """As `interlock explain` tells it, from the incident's first stop."""
        incident, adjudicate = event.incident, self.source.adjudicate
        assert incident
        key = event.number, event.time, adjudicate
        if not self._account or self._account[0] != key:
            account, scene = Account(event.number, incident), self.history.scene
            account.fix = fix(incident.cause, None, None, scene)
            if self.arm and incident.stops:
                moment = self.arm.rewinder.moment(stop := incident.stops[0])
                account.stops.append(first := examine(stop, moment, adjudicate))
                account.fix = fix(incident.cause, stop, first.ruling, scene, moment.shadowed)
            self._account = key, account
        # A live hold grows longer.
        self._account[1].incident = incident
        return self._account[1]


def _stop(event: Event | None, time: float) -> Stop | None:
    stops = event.incident.stops if event and event.incident else []
    return next((stop for stop in reversed(stops) if stop.stamp <= time + 1e-6), None)
