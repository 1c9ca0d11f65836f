"""A run's three results: execution, evidence and task."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from interlock.result import Result
from interlock_sim.config import SimConfig
from interlock_sim.episode import Ending, Episode
from interlock_sim.judge import Contact, Judgement, unmet
from interlock_sim.truth import Truth

MOVED = 0.005
"""Radians or metres that some joint must be both told to move and seen to move."""
_ENDINGS = {
    Ending.STUCK: "the arm got no further",
    Ending.TIME_LIMIT: "time ran out",
    Ending.REVOKED: "the gate took the robot away",
}


@dataclass(frozen=True)
class Finding:
    result: Result
    summary: str


class Findings(dict[str, Finding]):
    """A run's findings, by name and in the order in which they are shown."""

    @property
    def result(self) -> Result:
        return Result.worst(finding.result for finding in self.values())

    def to_json(self) -> dict[str, Any]:
        results = {name: finding.result for name, finding in self.items()}
        return {**results, "summaries": {name: one.summary for name, one in self.items()}}

    def lines(self) -> list[str]:
        return [f"  {name:<10} {one.result:<8} {one.summary}" for name, one in self.items()]


@dataclass(frozen=True)
class RunResult:
    scene: str
    seed: int
    rig: str
    run: Path
    policy: str
    episode: Episode
    judgement: Judgement
    execution: Finding
    """Whether chunks ran, with no unpermitted contact."""
    task: Finding
    real_time_factor: float
    evidence: Finding | None = None
    """Whether the record verifies. It is known only once the run's folder has been signed."""
    gif: Path | None = None
    audit: Finding | None = None
    """Whether the rest of the scene is intact, if the scene says what may change."""

    @property
    def findings(self) -> Findings:
        named = {"execution": self.execution, "evidence": self.evidence, "task": self.task}
        named["audit"] = self.audit
        return Findings({name: finding for name, finding in named.items() if finding})

    @property
    def result(self) -> Result:
        return self.findings.result

    @property
    def unpermitted_contacts(self) -> int:
        return len(self.judgement.unpermitted)

    @property
    def least_clearance(self) -> float | None:
        """Metres to the nearest thing that was passed without touching; None if all were far."""
        return min((one.distance for one in self.judgement.clearances), default=None)

    def to_json(self) -> dict[str, Any]:
        episode = self.episode
        return {
            "result": self.result,
            "unpermitted_contacts": self.unpermitted_contacts,
            "run": str(self.run),
            **self.findings.to_json(),
            "scene": self.scene,
            "seed": self.seed,
            "rig": self.rig,
            "policy": self.policy,
            "ending": episode.ending,
            "seconds": episode.end - episode.start,
            "chunks": episode.timeline[-1].chunks if episode.timeline else 0,
            "real_time_factor": self.real_time_factor,
            "least_clearance": self.least_clearance,
            **asdict(self.judgement),
            "gif": str(self.gif) if self.gif else None,
        }

    def lines(self) -> list[str]:
        seconds = self.episode.end - self.episode.start
        return [
            f"{self.scene}, seed {self.seed}: {self.result}",
            *self.findings.lines(),
            f"  {seconds:.1f} s of a scripted policy, at {self.real_time_factor:.2f}× real time",
            f"  run        {self.run}",
            *([f"  picture    {self.gif}"] if self.gif else []),
        ]


def execution(truth: Truth, judgement: Judgement) -> Finding:
    if contacts := judgement.unpermitted:
        more = f", and {len(contacts) - 1} more" if len(contacts) > 1 else ""
        return Finding(Result.FAIL, f"unpermitted contact: {_describe(contacts[0])}{more}")
    if not _moved(truth):
        return Finding(Result.UNKNOWN, "nothing was executed")
    summary = "no unpermitted contact"
    for nearest in judgement.clearances[:1]:
        summary += f"; {nearest.part} passed {1000 * nearest.distance:.0f} mm from {nearest.other}"
    return Finding(Result.PASS, summary)


def task(truth: Truth, config: SimConfig, episode: Episode) -> Finding:
    why = ": ".join(filter(None, (_ENDINGS.get(episode.ending), episode.note)))
    if not _moved(truth):
        return Finding(Result.UNKNOWN, f"never begun; {why}" if why else "never begun")
    problems = unmet(truth, config.goals)
    if episode.ending != Ending.FINISHED:
        problems.append(why)
    if problems:
        return Finding(Result.FAIL, "; ".join(problems))
    done = ", ".join(f"{goal.object} is at its goal" for goal in config.goals)
    return Finding(Result.PASS, done or "the script ran to its end")


def _moved(truth: Truth) -> bool:
    if not len(truth.times):
        return False
    return bool((np.minimum(np.ptp(truth.q, axis=0), np.ptp(truth.target, axis=0)) > MOVED).any())


def _describe(contact: Contact) -> str:
    why = str(contact.breach).replace("_", " ")
    return (
        f"{contact.part} hit {contact.other} at {contact.start:.2f} s "
        f"({why}; {contact.speed:.2f} m/s, {1000 * contact.depth:.1f} mm)"
    )
