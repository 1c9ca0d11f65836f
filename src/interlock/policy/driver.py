"""A policy's side of a mobile base."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from interlock.authority.machine import FRESH
from interlock.client import reach, row_time
from interlock.clock import is_fresh
from interlock.config.contract import Action, ActionMode, Contract, load_contract
from interlock.config.scene import Scene, load_scene
from interlock.errands import MobileBase
from interlock.errors import InputError
from interlock.policy.adapter import Adapter
from interlock.policy.observations import Leaves, Readings
from interlock.records import STILL, Cause, JointState, Odometry, Receipt, Twist
from interlock.transport import AuthorityError, Transport

_PLAIN = Contract(rate=20, actions=(Action(mode=ActionMode.BASE_TWIST),))


@dataclass(frozen=True, eq=False)
class BaseObservation:
    odometry: Odometry
    permitted: Twist
    """What the base is being told, which is less than was sent if it has been slowed or held."""
    receipt: Receipt | None
    """Why it is slowed or held, if it is."""
    leaves: Leaves


class Driver:
    """Owns the base from its making until `release`."""

    def __init__(self, link: Transport, scene: Scene, contract: Contract | None, timeout: float):
        self._contract, self._timeout = contract or _PLAIN, timeout
        if not self._contract.drives_base:
            raise InputError("this contract is for an arm; use `interlock.connect`")
        self._adapter = Adapter(scene, self._contract)
        self._repeat, self._observed = scene.lease / 2, -np.inf
        self._base = base = MobileBase(link, timeout)
        self.errand = errand = base.take_over(0, self._adapter.fingerprints if contract else ())
        if not base.until(lambda: errand.done or self._owns(), timeout) or errand.done:
            base.cancel(errand)
            detail = (
                self._adapter.difference() if contract and errand.cause is Cause.CONTRACT else ""
            )
            why = errand.message or "the gate did not answer"
            raise AuthorityError(errand.cause, why + (detail and f" ({detail})"))

    def now(self) -> float:
        return self._base.now()

    def observe(self, readings: Readings | None = None) -> BaseObservation:
        """Wait for fresh odometry that has not been returned before. See `Arm.observe`."""
        line, observer = self._base.line, self._adapter.observer

        def news() -> Odometry | None:
            found = line.hal.odometry if line.hal else None
            fresh = found and is_fresh(found.stamp, self.now(), FRESH)
            return found if found and fresh and found.stamp != self._observed else None

        self._base.until(news, self._timeout)
        if not (line.hal and observer and (odometry := news())):
            raise AuthorityError(Cause.NO_FEEDBACK, "there is no fresh odometry")
        hal, self._observed = line.hal, odometry.stamp
        state = JointState(hal.measured_at, (), hal.positions, hal.velocities)
        leaves = observer.leaves(state, readings or {}, self.now())
        return BaseObservation(odometry, hal.twist or STILL, self.errand.receipt, leaves)

    def send(self, rows: ArrayLike, dt: float | None = None) -> None:
        """Propose each twist (x, y, yaw) for `dt` seconds, and return when the last is over.

        The base brakes one lease after that, unless more has come.
        """
        (twists,) = self._adapter.actions(None, None).values(rows)
        base, step, start = self._base, row_time(dt, self._contract), self.now()
        for index, twist in enumerate(twists.tolist(), start=1):
            while (left := start + index * step - self.now()) > 1e-6:
                if not self._owns() or self.now() < start:
                    gate = base.line.gate
                    cause, why = (gate.cause, gate.message) if gate else (Cause.NOT_OWNER, "")
                    raise AuthorityError(cause, f"ownership ended: {why or 'it was released'}")
                base.drive(self.errand, Twist(*twist))
                base.until(lambda: False, min(left, self._repeat) - 1e-6)

    def release(self) -> bool:
        """Brake, and say whether the base was then seen at rest."""
        self._base.cancel(self.errand)
        return self._base.wait(self.errand).operation.settled

    def _owns(self) -> bool:
        gate, hal = self._base.line.gate, self._base.line.hal
        generation = self.errand.operation.generation
        return bool(gate and hal and generation == gate.generation == hal.generation > 0)


@contextmanager
def drive(
    scene: Scene | str | Path,
    via: Transport | str | None = None,
    *,
    contract: Contract | str | Path | None = None,
    timeout: float = 10.0,
) -> Iterator[Driver]:
    """Own the scene's base for the length of a `with` block. The arguments are `connect`'s."""
    scene = scene if isinstance(scene, Scene) else load_scene(scene)
    contract = load_contract(contract) if isinstance(contract, str | Path) else contract
    with reach(scene, via) as transport:
        driver = Driver(transport, scene, contract, timeout)
        try:
            yield driver
        finally:
            settled = driver.release()
        if not settled:
            errand = driver.errand
            raise AuthorityError(errand.cause, f"the base has not settled: {errand.message}")
