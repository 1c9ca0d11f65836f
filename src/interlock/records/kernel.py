"""What the kernel publishes."""

from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array
from interlock.motion.motion import Motion
from interlock.records.base import Cause, Domain, Sealed, empty
from interlock.records.mobile import Twist


@dataclass(frozen=True, eq=False)
class Certificate(Sealed):
    """The motion is clear up to `clear_to`, until `until`."""

    digest: str
    """The motion's."""
    motion: Motion | None
    """Left out once the HAL has shown that it holds this motion."""
    clear_to: float
    """A place on the motion. If the cursor is past it, the arm stops as soon as it can."""
    until: float
    gate_boot: str
    generation: int
    chunk: int
    world: int
    tracking: float = 0.002
    """Metres at the links by which the arm may leave its path when still..."""
    tracking_time: float = 0.02
    """...plus this many seconds times the links' speed."""
    twist: Twist | None = None
    """For a base, in place of a motion: it may hold this velocity, and then brake."""

    @property
    def domain(self) -> Domain:
        return Domain.ARM if self.twist is None else Domain.BASE


class Progress(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    HELD = "held"
    DONE = "done"
    BLOCKED = "blocked"
    REPLACED = "replaced"
    REFUSED = "refused"
    REVOKED = "revoked"


@dataclass(frozen=True, eq=False)
class Receipt(Sealed):
    """What has become of a chunk."""

    owner: str
    generation: int
    chunk: int
    progress: Progress
    rows_run: int = 0
    cause: Cause = Cause.NONE
    message: str = ""
    motion: str = ""


@dataclass(frozen=True, eq=False)
class Piece:
    """One convex piece of a payload."""

    name: str
    link: str
    vertices: Array
    """(n, 3) metres, in the link's frame."""


@dataclass(frozen=True, eq=False)
class Payload(Sealed):
    """All that the robot holds, repeated until a `WorldUpdate` shows its `number`."""

    number: int
    pieces: tuple[Piece, ...]
    erase: tuple[Piece, ...] = ()
    """Volumes to force clear, after `occupy`, with vertices in the world frame: an old place."""
    occupy: tuple[Piece, ...] = ()
    """Volumes to force occupied, with vertices in the world frame: a released payload."""


@dataclass(frozen=True, eq=False)
class Stop(Sealed):
    """A motion was cut short. It holds all that is needed to rebuild the check."""

    generation: int
    chunk: int
    motion: str
    cause: Cause
    message: str
    world: int
    part: str = ""
    other: str = ""
    place: Array = empty()
    q: Array = empty()
    """The refused configuration."""
    q_now: Array = empty()
    margins: Array = empty()
    """(parts,) metres asked for at `q`."""
    self_margin: float = 0.0
    shift: Array = empty()
    ignore: Array = empty()
    """(k, 2, 3) boxes whose cells were passed over."""
    payload: tuple[Piece, ...] = ()
    """With `q`, this gives the payload's full pose."""
