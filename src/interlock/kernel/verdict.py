"""What the kernel answers."""

from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array


class Outcome(StrEnum):
    CLEAR = "clear"
    BLOCKED = "blocked"
    UNKNOWN = "unknown"


class Reason(StrEnum):
    OCCUPIED = "occupied"
    UNSEEN = "unseen"
    FIXTURE = "fixture"
    SELF_COLLISION = "self_collision"
    JOINT_LIMIT = "joint_limit"


@dataclass(frozen=True, eq=False)
class Verdict:
    """The answer for one path. It is true only if the path is clear.

    A path that enters unseen space and then hits something is blocked: `safe` stops at the unseen
    space, and the other fields describe the hit.
    """

    outcome: Outcome
    safe_steps: int
    """How many rows, from the first, the robot can reach."""
    safe: float
    """The row, with its fraction, up to which the path is clear; -1 if the first row is not."""
    reason: Reason | None = None
    part: str = ""
    """The link or payload at fault, or the joint that leaves its limits."""
    other: str = ""
    """The link or fixture that it meets."""
    place: Array | None = None
    """Where they meet, in the world's frame."""
    q: Array | None = None
    """The configuration that was refused."""

    def __bool__(self) -> bool:
        return self.outcome is Outcome.CLEAR

    @property
    def message(self) -> str:
        """The verdict in plain words, with what would fix it."""
        if self.reason is None:
            return "the path is clear"
        if self.place is None:
            return f"{self.part} would leave its limits"
        where = "({:.3f}, {:.3f}, {:.3f})".format(*self.place)
        if self.reason is Reason.UNSEEN:
            return (
                f"{self.part} would enter unseen space at {where}; "
                "point a camera at it, or declare it clear if it is known to be empty"
            )
        return f"{self.part} would touch {self.other or 'an obstacle'} at {where}"


@dataclass(frozen=True, eq=False)
class Clearance:
    """The robot's closest approach to anything. With nothing in range only `distance` is set."""

    distance: float
    """Metres beyond the sensing margin; negative inside it."""
    part: str = ""
    other: str = ""
    """The link or fixture; empty for space that is occupied or unseen."""
    point: Array | None = None
    other_point: Array | None = None
