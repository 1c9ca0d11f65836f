"""Where a plan came from, and what was predicted of it before it ran."""

from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array
from interlock.encoding import digest
from interlock.records.base import Record
from interlock.result import Result


class Transform(StrEnum):
    NONE = "none"
    RETIME = "retime"
    REPAIR = "repair"
    BLEND = "blend"
    FRAME = "frame"


@dataclass(frozen=True)
class Derivation:
    """How one plan was made. Its digest is the plan's, and so covers every ancestor."""

    transform: Transform
    parents: tuple[str, ...]
    """The digest of the plan that was changed, and then of any that was blended into it."""
    content: str
    """The digest of the plan's own rows, with their columns and their timing."""


@dataclass(frozen=True)
class Envelope:
    """What one model predicts of one quantity, over the whole of a plan."""

    quantity: str
    result: Result
    value: float
    """Its worst, with the model's uncertainty included. NaN if it is unknown."""
    limit: float
    """The most that is allowed; for `clearance`, the least."""
    unit: str
    message: str
    model: str
    """The model's name and the digest of its parameters, as `name:digest`."""
    calibration: str = ""
    """The digest of the trials that calibrated the model, if any did."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One plan, and its envelopes."""

    lineage: tuple[Derivation, ...]
    """Oldest first. The last is the plan's own."""
    joint_names: tuple[str, ...]
    rows: Array
    """(n, len(joint_names)), starting where the arm is."""
    dt: float
    envelopes: tuple[Envelope, ...]

    @property
    def digest(self) -> str:
        return digest(self.lineage[-1])

    @property
    def seconds(self) -> float:
        return (len(self.rows) - 1) * self.dt

    @property
    def result(self) -> Result:
        """A plan of which nothing was predicted is unknown."""
        return Result.worst([one.result for one in self.envelopes] or [Result.UNKNOWN])


@dataclass(frozen=True, eq=False)
class Choice(Record):
    """A client's account of its candidates. The kernel still checks the one that is sent."""

    evaluations: tuple[Evaluation, ...]
    """Shortest first."""
    chosen: str
    """The digest of the plan that was chosen; empty if none was allowed."""
    owner: str = ""
    generation: int = 0
    stamp: float = 0.0

    @property
    def best(self) -> Evaluation | None:
        return next((one for one in self.evaluations if one.digest == self.chosen), None)
