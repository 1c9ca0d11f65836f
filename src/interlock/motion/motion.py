"""A shaped chunk."""

from dataclasses import dataclass

from interlock.arrays import Array
from interlock.motion.spline import Spline


@dataclass(frozen=True, eq=False)
class Motion(Spline):
    """An immutable, timed path that ends at rest.

    A place on it, `s`, is one of its `times`: a cursor at full rate passes one second of `s`
    each second. A motion repeats its parent from `start` to `splice`, at the same `s`, so a
    cursor anywhere in that stretch carries over unchanged.
    """

    parent: str
    """The digest of the motion that it joins; empty if it starts from rest."""
    splice: float
    """The place at which it leaves its parent."""
    rows: Array
    """The place at which each row of its chunk has run."""
