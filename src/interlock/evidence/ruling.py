"""What an independent witness, such as a simulator, says about a stop."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array
from interlock.records import Stop


class Merit(StrEnum):
    REAL = "real"
    """The pair would have touched."""
    WITHIN_MARGIN = "within_margin"
    """The pair was apart, by less than the kernel had to allow for."""
    UNSEEN = "unseen"
    """The space was free, but no sensor had shown that."""
    FALSE = "false"
    """The kernel reported an obstacle, and none was within its margin."""
    BAD_START = "bad_start"
    """The pair was touching already, and the refused pose was no deeper."""
    UNADJUDICATED = "unadjudicated"


@dataclass(frozen=True, eq=False)
class Ruling:
    verdict: Merit
    message: str
    distance: float | None = None
    """The true distance at the refused pose, in metres; negative for an overlap."""
    margin: float | None = None
    other: str = ""
    """The true name of what was in the way."""
    points: tuple[Array, ...] = ()
    """The nearest point of each of the pair."""
    own: tuple[Array, ...] = ()
    """The true convex pieces of the refused part, in the world's frame."""
    solids: tuple[Array, ...] = ()
    """Those of `other`."""


Adjudicate = Callable[[Stop, float], Ruling]
"""Takes a stop and the margin, in metres, that applied to its pair."""
