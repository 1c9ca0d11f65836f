"""What a study gives its command: a result, lines of text, and figures for JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from interlock.records import Choice
from interlock.result import Result


@dataclass(frozen=True)
class Report:
    result: Result
    lines: list[str]
    figures: dict[str, Any]


def candidates(choice: Choice, quantity: str) -> tuple[list[str], list[dict[str, Any]]]:
    """A line and a JSON object for each candidate, with one of its envelopes."""
    lines, objects = [], []
    for one in choice.evaluations:
        envelope = next(each for each in one.envelopes if each.quantity == quantity)
        chosen = one is choice.best
        lines.append(f"  {one.seconds:.1f} s  {'chosen' if chosen else one.result:<7}  ")
        lines[-1] += envelope.message
        value = envelope.value if np.isfinite(envelope.value) else None
        objects.append(
            {"seconds": one.seconds, "plan": one.digest, "result": one.result, "chosen": chosen}
            | {quantity: value, "model": envelope.model, "calibration": envelope.calibration}
        )
    return lines, objects
