"""One question to the kernel, kept with its answer so that a stop can be rebuilt."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from interlock.arrays import Array
from interlock.kernel.kernel import Kernel
from interlock.kernel.verdict import Outcome, Verdict


@dataclass(frozen=True, eq=False)
class Probe:
    """The arguments of `Kernel.check_margins`, for a whole sweep."""

    kernel: Kernel
    rows: Array
    margins: Array
    """(n, parts); -inf leaves a part out."""
    self_margins: Array
    shift: Array = field(default_factory=lambda: np.zeros(3))
    ignore: Array = field(default_factory=lambda: np.empty((0, 2, 3)))

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def run(self, first: int, last: int) -> "Obstacle | None":
        """What first refuses rows `first` to `last`, which may run backwards."""
        step = 1 if last >= first else -1
        span = slice(first, last + step if last + step >= 0 else None, step)
        verdict = self.kernel.check_margins(
            self.rows[span], self.margins[span], self.self_margins[span], self.shift, self.ignore
        )
        if verdict.outcome is Outcome.CLEAR:
            return None
        return Obstacle(first + step * max(verdict.safe, 0.0), verdict.safe < 0, verdict, self)

    def frees(self, row: int, shifts: Array) -> Array:
        """Those of `shifts` under which one row is clear."""
        free = self.kernel.free_shifts(self.rows[row], self.margins[row], shifts, self.ignore)
        return np.asarray(shifts[free])


@dataclass(frozen=True, eq=False)
class Obstacle:
    row: float
    """How far the rows are clear, with a fraction."""
    at_once: bool
    """Even the first row that was asked about is not clear."""
    verdict: Verdict
    probe: Probe

    @property
    def place(self) -> Array:
        return np.asarray(self.verdict.place)
