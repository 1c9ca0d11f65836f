"""What the gate, the HAL, the bridge and the recorder publish."""

import math
from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array
from interlock.records.base import Cause, Domain, Sealed, empty
from interlock.records.kernel import Certificate
from interlock.records.mobile import Odometry, Twist


class Phase(StrEnum):
    SETTLING = "settling"
    """Closed until fresh evidence shows the robot at rest. Every start begins here."""
    IDLE = "idle"
    OWNED = "owned"
    FAULTED = "faulted"
    """Closed until it has settled and an operator approves."""


@dataclass(frozen=True, eq=False)
class GateStatus(Sealed):
    phase: Phase
    generation: int
    """Rises at each admission and at each revocation."""
    owner: str = ""
    hal_boot: str = ""
    """The HAL that this status answers."""
    cause: Cause = Cause.NONE
    """Why the last owner's authority ended."""
    message: str = ""
    missing: tuple[Cause, ...] = ()
    """The evidence that the gate is waiting for."""
    cleared: int = 0
    """An operator has approved recovery from this HAL's faults up to this `fault_number`."""
    domain: Domain = Domain.ARM
    """What the owner may move."""
    navigator_from: float = math.inf
    """The navigator's commands from this time on are the owner's."""


@dataclass(frozen=True, eq=False)
class Permit(Sealed):
    """Lets one HAL run one certificate, once. `boot` is the gate's."""

    certificate: Certificate
    generation: int
    deadline: float
    """The HAL starts braking at this time, unless a newer permit has come."""
    hal_boot: str


@dataclass(frozen=True, eq=False)
class HalStatus(Sealed):
    """The executing motion and the measured state. Cursors are places along that motion."""

    gate_boot: str = ""
    generation: int = 0
    """The newest generation that the HAL has heard of."""
    sealed: bool = True
    """No permit of that generation or an earlier one will be taken."""
    at_rest: bool = False
    """Nothing is left to run, and fresh feedback shows the robot still."""
    fault: Cause = Cause.NONE
    """Latched here as well as in the gate, so that restarting the gate does not clear it."""
    fault_number: int = 0
    message: str = ""

    motion: str = ""
    """The digest of the newest accepted motion; empty when holding at `commanded`."""
    permit: int = 0
    """The `seq` of the permit that it runs under."""
    cursor: float = 0.0
    """The commanded place at `stamp`."""
    rate: float = 0.0
    """The cursor's speed, from 0 (held) to 1 (as shaped)."""
    accepted: float = 0.0
    """How far the permit allows."""
    submitted: float = 0.0
    """Where the trajectory that the plant holds comes to rest."""
    observed: float = 0.0
    """How far feedback shows that the arm has got."""
    commanded: Array = empty()
    """The joint targets at `stamp`; empty until there is feedback."""

    measured_at: float = -1.0
    """The capture time of the oldest of `positions`."""
    positions: Array = empty()
    velocities: Array = empty()

    twist: Twist | None = None
    """What a base is being told, while that is not zero."""
    odometry: Odometry | None = None


@dataclass(frozen=True, eq=False)
class SensorAge:
    name: str
    topic: str
    captured: float
    """The capture time of its newest frame in the world; -inf if there is none."""
    max_age: float
    problem: str = ""
    """Why its latest frame was not used, if it was not."""
    lens: Array = empty()
    """fx, fy, cx, cy, width and height of a depth camera's newest frame, in pixels."""


@dataclass(frozen=True, eq=False)
class WorldUpdate(Sealed):
    """World `number`, whole or as the change from the one before. `boot` names the series."""

    number: int
    snapshot: bool
    data: bytes
    """For `World.apply`."""
    sensors: tuple[SensorAge, ...] = ()
    payload: int = 0
    """The `number` of the newest `Payload` that this world takes account of."""
    inherits: str = ""
    """The boot id of an earlier bridge, whose world this one has taken over."""
    tree: bytes = b""
    """The encoded `Tree` that this world holds, in a snapshot and whenever it has changed."""


@dataclass(frozen=True, eq=False)
class WorldRequest(Sealed):
    """Asks the bridge for a snapshot. A restarted bridge is also handed the last one's world."""

    source: str = ""
    """The boot id of the bridge that `cells` came from."""
    cells: bytes = b""
    tree: bytes = b""
    """The last `WorldUpdate.tree` of that bridge."""


@dataclass(frozen=True, eq=False)
class RecorderHealth(Sealed):
    ok: bool
    message: str = ""


@dataclass(frozen=True, eq=False)
class KernelInput(Sealed):
    """One thing that the kernel consumed, at `stamp`. In order of `seq`, they replay its run."""

    kind: str
    """The record's class name; empty for a tick."""
    data: bytes
    """The record's canonical encoding. A `WorldUpdate` is stripped of its cells."""
    cells: bytes = b""
    """For `World.apply`, before this step: what it read of the world that no earlier step holds."""
