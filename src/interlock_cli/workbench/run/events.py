"""What happened in a run: `explain`'s incidents, and changes of owner, payload and plan."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from enum import StrEnum

from interlock import records as r
from interlock.evidence.incidents import Incident, incidents
from interlock.evidence.recording import Recording
from interlock.evidence.verify.messages import Batch


class Kind(StrEnum):
    STOP = "stop"
    FAULT = "fault"
    REFUSAL = "refusal"
    OWNER = "owner"
    PAYLOAD = "payload"
    PLAN = "plan"


@dataclass(frozen=True, eq=False)
class Event:
    time: float
    end: float
    kind: Kind
    text: str
    incident: Incident | None = None
    number: int = 0
    """An incident's, as `interlock explain --stop` takes it."""


def events(recording: Recording, news: Sequence[Batch]) -> list[Event]:
    """`news` needs only those of the run's messages that tell of a change."""
    abridged = copy(recording)
    abridged.batches = iter(news)
    found = [_told(number, one) for number, one in enumerate(incidents(abridged), 1)]
    return sorted([*found, *_changes(recording, news)], key=lambda event: event.time)


def _told(number: int, incident: Incident) -> Event:
    kind = Kind.STOP
    if incident.revoked or not incident.cause:
        kind = Kind.OWNER if incident.cause is r.Cause.REPLACED else Kind.FAULT
    elif incident.refused and not (incident.stops or incident.held or incident.blocked):
        kind = Kind.REFUSAL
    # The kernel's own message ends with advice, which the stop's card gives in full.
    unseen = incident.cause is r.Cause.UNSEEN
    text = incident.message.partition("; ")[0] if unseen else incident.message
    return Event(incident.time, incident.end, kind, text, incident, number)


def _changes(recording: Recording, news: Sequence[Batch]) -> Iterator[Event]:
    last: r.GateStatus | None = None
    holding = False
    for batch in news:
        for gate in recording.read(batch, r.GateStatus):
            if text := _handover(last, gate):
                yield Event(gate.stamp, gate.stamp, Kind.OWNER, text)
            last = gate
        for payload in recording.read(batch, r.Payload):
            if holding != (holding := bool(payload.pieces)):
                text = "grasped a payload" if holding else "released the payload"
                yield Event(payload.stamp, payload.stamp, Kind.PAYLOAD, text)
        for choice in recording.read(batch, r.Choice):
            text = f"chose {'one' if choice.best else 'none'} of {len(choice.evaluations)} plans"
            yield Event(choice.stamp, choice.stamp, Kind.PLAN, text)


def _handover(last: r.GateStatus | None, gate: r.GateStatus) -> str:
    if gate.owner and not (last and (last.owner, last.generation) == (gate.owner, gate.generation)):
        return f"generation {gate.generation}: {gate.owner} owns the {gate.domain}"
    if last and last.owner and not gate.owner and gate.cause is r.Cause.RELEASED:
        return f"generation {gate.generation}: {last.owner} let go"
    if last and last.boot == gate.boot and last.phase is r.Phase.FAULTED is not gate.phase:
        return "an operator approved recovery"
    return ""
