"""Everything in a record that held the robot back, with repeats put together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from interlock import records as r
from interlock.evidence.recording import Recording
from interlock.evidence.schema import type_name
from interlock.records import Cause, Progress

REPEAT = 2.0
"""Seconds within which the same reason is the same incident."""
SILENT = 1.0
"""Seconds without a word after which a node counts as gone."""
_VOICES = {type_name(r.KernelInput): r.Role.KERNEL, type_name(r.GateStatus): r.Role.GATE}
_ORDINARY = (Cause.NONE, Cause.RELEASED, Cause.STARTING, Cause.NO_JOIN)


@dataclass(eq=False)
class Incident:
    time: float
    cause: Cause | None
    """None if a node fell silent."""
    message: str
    end: float = 0.0
    stops: list[r.Stop] = field(default_factory=list)
    """The kernel's records of it, if geometry was the reason."""
    held: float = 0.0
    """Seconds for which the arm stood and waited."""
    blocked: int = 0
    """Chunks that were given up."""
    refused: int = 0
    """Messages that were declined, and moved nothing."""
    revoked: bool = False
    """The owner lost the robot."""

    @property
    def moments(self) -> list[r.Stop | float]:
        return [*self.stops] or [self.time]


def incidents(recording: Recording) -> list[Incident]:
    """Read the recording to its end."""
    merged: list[Incident] = []
    latest: dict[Cause | None, Incident] = {}
    # A stop sorts before the receipt that shares its stamp.
    for one in sorted(_events(recording), key=lambda one: (one.time, not one.stops)):
        last = latest.get(one.cause)
        if last and one.cause and one.time - last.end <= REPEAT and _same_pair(last, one):
            last.end, last.revoked = max(last.end, one.time + one.held), last.revoked or one.revoked
            last.stops += one.stops
            last.held += one.held
            last.blocked += one.blocked
            last.refused += one.refused
        else:
            one.end = one.time + one.held
            merged.append(one)
            latest[one.cause] = one
    return merged


def _same_pair(first: Incident, second: Incident) -> bool:
    return len({(stop.part, stop.other) for stop in first.stops[:1] + second.stops}) < 2


def _events(recording: Recording) -> Iterator[Incident]:
    hold: Incident | None = None
    holds: list[tuple[Incident, int]] = []
    generation: int | None = None
    over: dict[int | None, list[float]] = defaultdict(list)
    told: set[tuple[str, int]] = set()
    heard: dict[r.Role, float] = {}
    end = 0.0
    for batch in recording.batches:
        for channel in batch.starts:
            last = float(batch.times(channel).max(initial=0.0))
            # At an orderly end, the recorder outlives the nodes.
            end = end if channel.type == type_name(r.RecorderHealth) else max(end, last)
            if channel.type in _VOICES:
                heard[_VOICES[channel.type]] = last
        for stop in recording.read(batch, r.Stop):
            yield Incident(stop.stamp, stop.cause, stop.message, stops=[stop])
        for receipt in recording.read(batch, r.Receipt):
            if hold:
                hold.held, hold = max(receipt.stamp - hold.time, 0.0), None
            if receipt.progress in (Progress.HELD, Progress.BLOCKED):
                held = receipt.progress is Progress.HELD
                one = Incident(receipt.stamp, receipt.cause, receipt.message, blocked=not held)
                hold = one if held else None
                holds += [(one, receipt.generation)] if held else []
                yield one
        for refusal in recording.read(batch, r.Refusal):
            if refusal.cause not in _ORDINARY:
                yield Incident(refusal.stamp, refusal.cause, refusal.message, refused=1)
        for gate in recording.read(batch, r.GateStatus):
            if gate.generation != generation:
                over[generation].append(gate.stamp)
                generation = gate.generation
            ended = gate.phase is not r.Phase.OWNED and gate.cause not in _ORDINARY
            if ended and (gate.boot, gate.generation) not in told:
                told.add((gate.boot, gate.generation))
                yield Incident(gate.stamp, gate.cause, gate.message, revoked=True)
        for hal in recording.read(batch, r.HalStatus):
            if hal.fault is not Cause.NONE and (hal.boot, hal.fault_number) not in told:
                told.add((hal.boot, hal.fault_number))
                yield Incident(hal.stamp, hal.fault, hal.message, revoked=True)
    if hold:
        hold.held = max(end - hold.time, 0.0)
    # No receipt ends the hold of an owner that has gone. A new gate counts generations afresh.
    for one, number in holds:
        left = [max(at - one.time, 0.0) for at in over[number] if at > one.time - SILENT]
        one.held = min([one.held, *left])
    for role, last in heard.items():
        if end - last > SILENT:
            yield Incident(last, None, f"the {role} node fell silent, so permits ran out")
