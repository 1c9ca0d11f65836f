"""A run's stops, each with what the simulator's truth says of it."""

from dataclasses import dataclass
from pathlib import Path

from interlock.evidence.ruling import Merit


@dataclass(frozen=True)
class StopNote:
    time: float
    message: str
    verdict: Merit
    truth: str


def adjudicated_stops(run: Path) -> list[StopNote]:
    from interlock.evidence.explain import explain
    from interlock_sim.adjudication import witness

    return [
        StopNote(one.stop.stamp, one.stop.message, one.ruling.verdict, one.ruling.message)
        for one in explain(run, witness=witness).stops
    ]
