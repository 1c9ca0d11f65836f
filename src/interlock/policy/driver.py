"""A policy's side of a mobile base."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interlock.authority.machine import FRESH
from interlock.client import reach, row_time
from interlock.clock import is_fresh
from interlock.config.actions import Action, ActionMode
from interlock.config.contract import Contract, load_contract
from interlock.config.scene import Scene, load_scene
from interlock.errands import MobileBase
from interlock.errors import InputError, ObservationError
from interlock.policy.adapter import Adapter
from interlock.policy.observations import Leaves, Readings, pack
from interlock.records import STILL, Cause, HeightMap, JointState, Odometry, Receipt, Record, Twist
from interlock.routing import TICK
from interlock.terrain.hold import Hold
from interlock.terrain.leaves import age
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
    map_age: float | None = None
    """Seconds since the height map was captured, if the contract has `terrain`."""
    ending: str = ""
    """Why the episode is over, if it is. The base has then been told to stop, and released."""

    @property
    def done(self) -> bool:
        return bool(self.ending)

    @property
    def packed(self) -> NDArray[np.float32]:
        """The leaves as one flat vector."""
        return pack(self.leaves)


class Driver:
    """Owns the base from its making until `release`."""

    def __init__(
        self,
        link: Transport,
        scene: Scene,
        contract: Contract | None,
        timeout: float,
        policy: str = "",
        priority: int = 0,
    ):
        self._contract, self._timeout = contract or _PLAIN, timeout
        if not self._contract.drives_base:
            raise InputError("this contract is for an arm; use `interlock.connect`")
        self._adapter = Adapter(scene, self._contract)
        self._repeat, self._observed = scene.lease / 2, -np.inf
        self._hold = hold = Hold(self._contract) if self._contract.terrain else None
        self._shown: HeightMap | None = None
        self._shown_at, self._told_ending = -np.inf, False
        self._base = base = MobileBase(link, timeout, self._hear)
        presented = self._adapter.fingerprints if contract else ()
        self.errand = errand = base.take_over(priority, presented, policy)
        if not base.until(lambda: errand.done or self._owns(), timeout) or errand.done:
            base.cancel(errand)
            detail = (
                self._adapter.difference() if contract and errand.cause is Cause.CONTRACT else ""
            )
            why = errand.message or "the gate did not answer"
            raise AuthorityError(errand.cause, why + (detail and f" ({detail})"))
        if hold:
            # The first observation waits for the next map, so that the loop runs in step with them.
            base.until(lambda: hold.newest, timeout)
            self._shown, self._shown_at = hold.newest, self.now()

    def now(self) -> float:
        return self._base.now()

    def observe(self, readings: Readings | None = None) -> BaseObservation:
        """Wait for fresh odometry that has not been returned before. See `Arm.observe`.

        With `terrain` it waits for a new height map, and after one row's time holds the last.
        """
        line, observer, hold = self._base.line, self._adapter.observer, self._hold

        def news() -> Odometry | None:
            found = line.hal.odometry if line.hal else None
            fresh = found and is_fresh(found.stamp, self.now(), FRESH)
            return found if found and fresh and found.stamp != self._observed else None

        def is_due() -> bool:
            if not (found := news()) or not hold or hold.newest is not self._shown:
                return bool(found)
            # Odometry comes by way of the HAL, so a map of its time would have come before it.
            return found.stamp >= self._shown_at + 1 / self._contract.rate - 1e-6

        # Straight after `send` the news is in, and a poll would put the loop behind the maps.
        if not (hold and self._is_up_to_date() and is_due()):
            self._base.until(is_due, self._timeout)
        if not (line.hal and observer and (odometry := news())):
            raise AuthorityError(Cause.NO_FEEDBACK, "there is no fresh odometry")
        hal, self._observed = line.hal, odometry.stamp
        state = JointState(hal.measured_at, (), hal.positions, hal.velocities)
        self._shown_at = self.now()
        ending, ground = self._ending(), self._ground()
        self._shown, self._told_ending = ground, bool(ending)
        leaves = observer.leaves(state, readings or {}, self.now(), ground)
        old = age(ground.stamp, self.now()) if ground else None
        permitted, receipt = hal.twist or STILL, self.errand.receipt
        return BaseObservation(odometry, permitted, receipt, leaves, old, ending)

    def send(self, rows: ArrayLike, dt: float | None = None) -> Receipt | None:
        """Propose each twist for `dt` seconds, and return when the last is over.

        The base brakes one lease after that, unless more has come. With `terrain`, the rest is
        dropped once the base leaves its pose bounds, or its height map is too old.
        """
        (twists,) = self._adapter.actions(None, None).values(rows)
        base, step = self._base, row_time(dt, self._contract)
        if self._hold and not self._is_up_to_date():
            base.until(self._is_up_to_date, FRESH)  # Maps have queued up while the policy thought.
        axes, start = self._contract.actions[0].meanings, self.now()
        if self._told_ending:
            raise AuthorityError(Cause.RELEASED, f"the episode is over: {self._ending()}")
        for index, twist in enumerate(twists.tolist(), start=1):
            while (left := start + index * step - self.now()) > 1e-6:
                if self._ending():
                    return self.errand.receipt
                if not self._owns() or self.now() < start:
                    gate = base.line.gate
                    cause, why = (gate.cause, gate.message) if gate else (Cause.NOT_OWNER, "")
                    raise AuthorityError(cause, f"ownership ended: {why or 'it was released'}")
                self._ground()
                base.drive(self.errand, Twist(**dict(zip(axes, twist, strict=True))))
                base.until(self._ending, min(left, self._repeat) - 1e-6)
        return self.errand.receipt

    def sleep(self, seconds: float) -> None:
        """Let ROS time pass. In one process, this is what moves a simulated plant on."""
        end = self.now() + seconds - 1e-9
        if seconds > 0:
            self._base.until(lambda: self.now() >= end, seconds + self._timeout)

    def release(self) -> bool:
        """Brake, and say whether the base was then seen at rest."""
        self._base.cancel(self.errand)
        return self._base.wait(self.errand).operation.settled

    def _hear(self, record: Record) -> None:
        if self._hold and isinstance(record, HeightMap):
            self._hold.take(record, self.now())

    def _is_up_to_date(self) -> bool:
        hal = self._base.line.hal
        return bool(hal and is_fresh(hal.stamp, self.now(), 2 * TICK))

    def _ground(self) -> HeightMap | None:
        """The height map in force. With none, the pose bounds cannot be kept, so the base stops."""
        try:
            return self._hold.current(self.now()) if self._hold else None
        except ObservationError:
            self._base.drive(self.errand, STILL)
            raise

    def _ending(self) -> str:
        """Why the episode is over, if it is. The first to notice gives up the base."""
        if self._hold and not self._hold.ending and self._hold.leaves_bounds():
            self._base.cancel(self.errand)
        return self._hold.ending if self._hold else ""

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
    policy: str = "",
    priority: int = 0,
) -> Iterator[Driver]:
    """Own the scene's base for the length of a `with` block. The arguments are `connect`'s."""
    scene = scene if isinstance(scene, Scene) else load_scene(scene)
    contract = load_contract(contract) if isinstance(contract, str | Path) else contract
    with reach(scene, via) as transport:
        driver = Driver(transport, scene, contract, timeout, policy, priority)
        try:
            yield driver
        finally:
            settled = driver.release()
        if not settled:
            errand = driver.errand
            raise AuthorityError(errand.cause, f"the base has not settled: {errand.message}")
