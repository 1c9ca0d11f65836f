"""What clients and operators send, and the gate's answers."""

from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array
from interlock.records.base import Cause, Domain, Record, Sealed


class Mode(StrEnum):
    """What the rows of a chunk mean."""

    POSITION = "position"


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


class Ask(StrEnum):
    CLAIM = "claim"
    """Take ownership. Repeating it is harmless, and shows that the owner is alive."""
    RELEASE = "release"
    STOP = "stop"
    """Anyone may ask. It latches until an operator approves."""


@dataclass(frozen=True, eq=False)
class Request(Record):
    ask: Ask
    client: str
    """A name that no other connection has had."""
    stamp: float = 0.0
    priority: int = 0
    """A claim takes over from an owner of lower priority, through settlement."""
    domain: Domain = Domain.ARM


@dataclass(frozen=True, eq=False)
class Approval(Sealed):
    """An operator's leave to recover from the fault that `GateStatus` shows."""

    client: str
    gate_boot: str
    generation: int
    domain: Domain = Domain.ARM


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"
    """Not yet: the evidence that `cause` names is missing."""


@dataclass(frozen=True, eq=False)
class Reply(Sealed):
    """The gate's answer to a request or an approval. A yes to a stop is not settlement."""

    client: str
    answer: Answer
    cause: Cause
    message: str
    generation: int
