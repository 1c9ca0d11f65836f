"""What clients and operators send, and the gate's answers."""

import math
from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array
from interlock.records.base import Cause, Domain, Record, Sealed, empty
from interlock.records.mobile import Goal
from interlock.records.plans import Derivation


class Mode(StrEnum):
    """What the rows of a chunk mean."""

    POSITION = "position"


@dataclass(frozen=True, eq=False)
class Touch:
    """Narrows what the scene permits, for one chunk. A value above the scene's changes nothing."""

    speed: float = math.inf
    """The most m/s of any contact. 0 forbids contact."""
    depth: float = math.inf
    """The most metres of pressing."""
    push: bool = True
    """Whether the scene's movable regions apply."""
    within: Array = empty()
    """The lower and upper corners, (2, 3), of a box in the world outside which nothing applies."""


@dataclass(frozen=True, eq=False)
class Chunk(Record):
    """Rows of targets. The first is due `dt` after the point at which the chunk splices on."""

    owner: str
    generation: int
    number: int
    """1, 2, 3... within the generation. A chunk replaces those before it."""
    stamp: float
    joint_names: tuple[str, ...]
    rows: Array
    """(n, len(joint_names))"""
    dt: float
    mode: Mode = Mode.POSITION
    touch: Touch | None = None
    lineage: tuple[Derivation, ...] = ()
    """If the rows are a plan: how it was derived, oldest first."""


class Ask(StrEnum):
    CLAIM = "claim"
    """Take ownership. Repeating it is harmless."""
    RENEW = "renew"
    """Show that the owner is alive. It is not answered."""
    RELEASE = "release"
    STOP = "stop"
    """Anyone may ask. It latches until an operator approves."""
    APPROVE = "approve"
    """Only as an `Approval`, which is sealed."""


@dataclass(frozen=True, eq=False)
class Request(Record):
    ask: Ask
    client: str
    """A name that no other connection has had."""
    stamp: float = 0.0
    gate_boot: str = ""
    """A claim names its gate, so that it cannot be taken up again after a restart."""
    priority: int = 0
    """A claim takes over from an owner of lower priority, through settlement."""
    domain: Domain = Domain.ARM
    policy: str = ""
    """For the record: the name and digest of what will drive the robot."""
    goal: Goal | None = None
    """For the navigator. A claim on the base without one sends its own commands."""
    deadline: float = math.inf
    after: str = ""
    """A client whose goal must have succeeded and settled first."""
    contract: tuple[str, ...] = ()
    """The fingerprints of the policy's contract, in the order of `policy.fingerprints.Aspect`."""


@dataclass(frozen=True, eq=False)
class Approval(Sealed):
    """An operator's leave to recover from the fault that `GateStatus` shows."""

    client: str
    gate_boot: str
    generation: int
    replace_provider: bool = False
    """Do without the word of a navigator that has died."""


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"
    """Not yet: the evidence that `cause` names is missing."""


class Outcome(StrEnum):
    """How a provider says that its goal ended."""

    UNKNOWN = "unknown"
    REJECTED = "rejected"
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELED = "canceled"


@dataclass(frozen=True)
class Operation:
    """One client's turn with the robot. No fact here follows from another."""

    client: str
    generation: int = 0
    """0 if it was never admitted."""
    dispatched: bool = False
    """Its goal was handed to a provider, such as a navigator."""
    accepted: bool = False
    """The provider took the goal."""
    outputs: int = 0
    """How many of its commands were let through."""
    ended: Cause = Cause.NONE
    """Why its authority or its claim ended."""
    stop_acknowledged: bool = False
    """The HAL has sealed the drive against it."""
    outcome: Outcome = Outcome.UNKNOWN
    settled: bool = False
    """It can no longer move the robot, and the robot has been seen at rest."""


@dataclass(frozen=True, eq=False)
class Reply(Sealed):
    """The gate's answer to a request or an approval. A yes to a stop is not settlement."""

    client: str
    ask: Ask
    answer: Answer
    cause: Cause = Cause.NONE
    message: str = ""
    operation: Operation | None = None
