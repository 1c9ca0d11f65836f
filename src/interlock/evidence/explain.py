"""Says what stopped the robot in a run, and what would fix it."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import wrap
from typing import Any

from PIL import Image

from interlock.errors import InputError
from interlock.evidence.advice import fix
from interlock.evidence.drawing import picture
from interlock.evidence.incidents import Incident, incidents
from interlock.evidence.rebuild import RESOLUTION, Moment, moments
from interlock.evidence.recording import Recording, Unreadable
from interlock.evidence.ruling import Adjudicate, Merit, Ruling
from interlock.evidence.verify import Report
from interlock.records import Cause, Stop
from interlock.result import Result

MOST_PICTURED = 3
MOST_LISTED = 20
Witness = Callable[[Recording], Adjudicate | None]
"""Given a recording that has been read to its end, finds who can adjudicate its stops."""


@dataclass(frozen=True, eq=False)
class Examined:
    stop: Stop
    rebuilt: bool | None
    """Whether the kernel refuses it again; None if that cannot be asked."""
    margins: tuple[float, float]
    """Metres, for the sensors and for tracking."""
    ruling: Ruling

    def to_json(self) -> dict[str, Any]:
        names = ("chunk", "cause", "part", "other", "place", "q", "q_now", "world", "message")
        ruling = self.ruling
        return {
            "time": self.stop.stamp,
            **{name: getattr(self.stop, name) for name in names},
            "rebuilt": self.rebuilt,
            "margin": sum(self.margins),
            "verdict": ruling.verdict,
            "distance": ruling.distance,
            "truth": ruling.message,
        }


@dataclass(eq=False)
class Account:
    number: int
    incident: Incident
    stops: list[Examined] = field(default_factory=list)
    fix: str = ""

    @property
    def title(self) -> str:
        message = self.incident.message
        # The kernel's own message ends with advice, which `fix` gives in full.
        message = message.partition("; ")[0] if self.incident.cause is Cause.UNSEEN else message
        return f"{self.number}. At {self.incident.time:.2f} s: {message}"

    def details(self) -> dict[str, str]:
        details = {"effect": _effect(self.incident)}
        for first in self.stops[:1]:
            shares = zip(first.margins, ("the cameras", "tracking"), strict=True)
            if kept := [f"{1000 * metres:.1f} mm for {what}" for metres, what in shares if metres]:
                details["margin"] = f"{' and '.join(kept)}."
            if first.ruling is not _NO_TRUTH:
                details["truth"] = (
                    f"{_word(first.ruling.verdict).capitalize()}: {first.ruling.message}."
                )
        if len(self.stops) > 1:
            verdicts = Counter(
                one.ruling.verdict for one in self.stops[1:] if one.ruling is not _NO_TRUTH
            )
            judged = ", ".join(f"{count} {_word(merit)}" for merit, count in verdicts.items())
            details["repeats"] = f"{len(self.stops) - 1} more, until {self.incident.end:.2f} s"
            details["repeats"] += f": {judged}." if judged else "."
        if any(one.rebuilt is False for one in self.stops):
            details["doubt"] = "The record does not give the same refusal when it is checked again."
        return details | {"fix": self.fix}


@dataclass(frozen=True)
class Explanation:
    report: Report
    accounts: tuple[Account, ...] = ()
    picture: Path | None = None

    @property
    def stops(self) -> list[Examined]:
        return [stop for account in self.accounts for stop in account.stops]

    @property
    def result(self) -> Result:
        """A pass if the evidence is sound and every stop could be rebuilt from it."""
        doubted = any(stop.rebuilt is False for stop in self.stops)
        idle = not self.accounts and self.report.execution.result is Result.UNKNOWN
        own = Result.UNKNOWN if doubted or idle else Result.PASS
        return Result.worst((own, self.report.integrity.result))

    def to_json(self) -> dict[str, Any]:
        told = [
            {
                **{
                    name: value for name, value in vars(account.incident).items() if name != "stops"
                },
                "number": account.number,
                "fix": account.fix,
                "stops": [stop.to_json() for stop in account.stops],
            }
            for account in self.accounts
        ]
        verdicts = Counter(stop.ruling.verdict for stop in self.stops)
        own = {"incidents": told, "verdicts": dict(verdicts), "picture": self.picture}
        return self.report.to_json() | own | {"result": self.result}

    def lines(self) -> list[str]:
        lines = [*self.report.lines(), ""]
        for account in self.accounts[:MOST_LISTED]:
            lines.append(account.title)
            for name, text in account.details().items():
                lines += wrap(text, 100, initial_indent=f"   {name:<8}", subsequent_indent=" " * 11)
            lines.append("")
        if len(self.accounts) > MOST_LISTED:
            lines.append(f"and {len(self.accounts) - MOST_LISTED} more: see --json, or --stop N")
        if not self.accounts:
            lines.append("The record shows nothing that stopped the robot.")
        return [*lines, f"picture    {self.picture}"] if self.picture else lines


_NO_TRUTH = Ruling(Merit.UNADJUDICATED, "the run holds no signed truth from a simulator")


def explain(
    run: str | Path,
    out: Path | None = None,
    only: int | None = None,
    witness: Witness | None = None,
    keys: Collection[bytes] | None = None,
) -> Explanation:
    """Explain every incident, or `only` the one of that number. `out` gets the picture, as PNG."""
    try:
        recording = Recording(run, keys)
    except Unreadable as damage:
        return Explanation(damage.report)
    with recording:
        accounts = [Account(number, one) for number, one in enumerate(incidents(recording), 1)]
        report = recording.finish()
        adjudicate = witness(recording) if witness and accounts else None
    if only is not None:
        if not 1 <= only <= len(accounts):
            raise InputError(f"there is no stop {only}: the run has {len(accounts)}")
        accounts = [accounts[only - 1]]
    pictured = sorted(accounts, key=_weight, reverse=True)[: MOST_PICTURED if out else 0]
    owners = [(one, what) for one in accounts for what in one.incident.moments]
    panels: list[Image.Image] = []
    with Recording(run, keys) as recording:
        for index, moment in moments(recording, [what for _, what in owners]):
            account, stop = owners[index][0], moment.stop
            if stop:
                account.stops.append(examine(stop, moment, adjudicate))
            if not account.fix:
                ruling = account.stops[0].ruling if stop else None
                account.fix = fix(
                    account.incident.cause, stop, ruling, recording.scene, moment.shadowed
                )
                if account in pictured and moment.q.size:
                    panels.append(picture.panel(moment, ruling, account.title, account.details()))
    if out and panels:
        picture.save(panels, out)
    return Explanation(report, tuple(accounts), out if panels else None)


def examine(stop: Stop, moment: Moment, adjudicate: Adjudicate | None) -> Examined:
    again, margins = moment.recheck(), moment.margins()
    rebuilt = None if moment.exact else False
    if again is not None:
        rebuilt = (str(again.reason), again.part) == (stop.cause, stop.part)
    ruling = adjudicate(stop, sum(margins) + RESOLUTION) if adjudicate else _NO_TRUTH
    return Examined(stop, rebuilt, margins, ruling)


def _weight(account: Account) -> tuple[bool, bool, float, bool]:
    one = account.incident
    return one.revoked or not one.cause, one.blocked > 0, one.held, bool(one.stops)


def _effect(incident: Incident) -> str:
    waited = incident.held >= 0.05
    effects = {
        "the arm braked along its path": incident.stops and not waited,
        f"the robot waited for {incident.held:.1f} s": waited,
        f"{_some(incident.blocked, 'chunk')} given up": incident.blocked,
        f"{_some(incident.refused, 'message')} refused": incident.refused,
        "the owner lost the robot, and it came to rest": incident.revoked,
    }
    told = "; ".join(text for text, holds in effects.items() if holds) or "the robot came to rest"
    return f"{told[0].upper()}{told[1:]}."


def _some(count: int, thing: str) -> str:
    return f"1 {thing} was" if count == 1 else f"{count} {thing}s were"


def _word(merit: Merit) -> str:
    return merit.replace("_", " ")
