"""The kernel's rule for derived plans: only the final one, byte for byte, is taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from interlock.arrays import Array
from interlock.encoding import digest
from interlock.records import Chunk

MAX_LINEAGE = 32
"""How many derivations a plan carries. The oldest of them still names its own parent."""
REMEMBERED = 10_000
"""How many ancestors the kernel keeps in mind."""


@dataclass(frozen=True, eq=False)
class _Content:
    columns: tuple[str, ...]
    rows: Array
    dt: float


def content(columns: Sequence[str], rows: Array, dt: float) -> str:
    """The digest of a plan's rows, apart from where they came from."""
    return digest(_Content(tuple(columns), rows, dt))


class Ancestors:
    """The plans from which one owner's chunks were derived."""

    def __init__(self) -> None:
        self._superseded: dict[str, None] = {}

    def objection(self, chunk: Chunk) -> str:
        """Why the chunk is not a final plan; empty if it is one, or claims to be no plan."""
        if not chunk.lineage:
            return ""
        if len(chunk.lineage) > MAX_LINEAGE:
            return f"a lineage has at most {MAX_LINEAGE} derivations"
        own = digest(chunk.lineage[-1])
        if chunk.lineage[-1].content != content(chunk.joint_names, chunk.rows, chunk.dt):
            return f"its rows are not those of the plan {own[:12]}: they were changed since"
        if any(child.parents[:1] != (digest(one),) for one, child in pairwise(chunk.lineage)):
            return f"the lineage of the plan {own[:12]} is broken"
        if own in self._superseded:
            return f"a plan derived from the plan {own[:12]} has been sent in its place"
        return ""

    def note(self, chunk: Chunk) -> None:
        """The chunk has been taken, so none of its ancestors is final."""
        for derivation in chunk.lineage:
            self._superseded |= dict.fromkeys(derivation.parents)
        while len(self._superseded) > REMEMBERED:
            del self._superseded[next(iter(self._superseded))]
