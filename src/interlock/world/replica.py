"""The kernel's copy of the world, and whether it can be trusted now."""

import math

from interlock.clock import is_fresh
from interlock.errors import InputError
from interlock.records import Cause, SensorAge, WorldRequest, WorldUpdate
from interlock.world.world import World

BRIDGE_AGE = 0.5
"""Seconds for which a world holds without a word from the bridge, even if it has no sensors."""


class Replica:
    """Unknown until a snapshot comes, and again from a lost update until the next snapshot."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.number = 0
        self.payload = 0
        """The number of the newest payload that the bridge has taken account of."""
        self._update: WorldUpdate | None = None
        self._lost = "no world has come from the bridge"
        self._source, self._tree = "", b""
        self._orphaned = False

    @property
    def whole(self) -> bool:
        return self._update is not None

    @property
    def sensors(self) -> tuple[SensorAge, ...]:
        return self._update.sensors if self._update else ()

    @property
    def fresh_until(self) -> float:
        if not (update := self._update):
            return -math.inf
        ends = [sensor.captured + sensor.max_age for sensor in update.sensors]
        return min([update.stamp + BRIDGE_AGE, *ends])

    def request(self) -> WorldRequest:
        if not self._orphaned:
            return WorldRequest()
        return WorldRequest(self._source, self.world.snapshot(), self._tree)

    def apply(self, update: WorldUpdate) -> None:
        last = self._update
        # A new bridge knows nothing of what the last one measured.
        self._orphaned = self._source not in ("", update.boot, update.inherits)
        follows = not self._orphaned and (
            update.snapshot
            or bool(last and (last.boot, last.number + 1) == (update.boot, update.number))
        )
        if not follows:
            if last:
                self._lost = f"the update after world {last.number} was lost"
            self._update = None
            return
        try:
            self.world.apply(update.data)
        except InputError as error:
            self._update, self._lost = None, str(error)
            return
        self._update, self.number, self.payload = update, update.number, update.payload
        self._source = update.boot
        if update.tree or update.snapshot:
            self._tree = update.tree

    def doubt(self, now: float) -> tuple[Cause, str] | None:
        """Why nothing may be certified against this world now."""
        if not (update := self._update):
            return Cause.NO_WORLD, self._lost
        if not is_fresh(update.stamp, now, BRIDGE_AGE):
            return Cause.NO_WORLD, "the bridge is not reporting"
        problem = stale(update.sensors, now)
        return (Cause.STALE_DEPTH, problem) if problem else None


def stale(sensors: tuple[SensorAge, ...], now: float) -> str:
    """Name each sensor whose newest frame is too old, with its topic."""
    return "; ".join(
        f"{sensor.name} ({sensor.topic}): {sensor.problem or _silence(sensor)}"
        for sensor in sensors
        if not is_fresh(sensor.captured, now, sensor.max_age)
    )


def _silence(sensor: SensorAge) -> str:
    if sensor.captured == -math.inf:
        return "nothing has arrived; check the topic's name"
    return f"its newest frame is more than {sensor.max_age:g} s old"
