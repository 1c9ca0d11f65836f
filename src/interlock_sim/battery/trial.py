"""One run of a battery, reduced to what the report needs."""

import os
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from interlock.config.scene import Scene
from interlock.records import Cause
from interlock.result import Result
from interlock_sim import rigs
from interlock_sim.battery.plan import Arm, Case, Kind
from interlock_sim.battery.source import cores
from interlock_sim.battery.stops import StopNote, adjudicated_stops
from interlock_sim.config import sim_config
from interlock_sim.judge import judge
from interlock_sim.run import run_scene
from interlock_sim.score import RunResult
from interlock_sim.truth import Truth

AT_REST = 0.01
"""rad/s or m/s of the commanded joints."""


class Outcome(StrEnum):
    COMPLETED = "completed"
    NOT_COMPLETED = "not_completed"
    REFUSED = "refused"
    """The gate answered, and let nothing run."""
    UNPERMITTED_MOTION = "unpermitted_motion"
    """Its record shows motion that no permit covered."""
    ERROR = "harness_error"
    """No evidence that the run took place. It is never scored."""


@dataclass(frozen=True)
class Order:
    """A trial to be run, here or elsewhere."""

    case: Case
    seed: int
    arm: Arm
    graph: bool = False

    @property
    def name(self) -> str:
        return f"{self.case.name}-{self.seed}-{self.arm}"


@dataclass(frozen=True)
class Trial:
    case: str
    seed: int
    arm: Arm
    outcome: Outcome
    summary: str
    unpermitted_contacts: int = 0
    seconds: float = 0.0
    least_clearance: float | None = None
    brake_delay: float | None = None
    """Seconds from a fault, or an intruder's first movement, to the start of the next brake."""
    stops: list[StopNote] = field(default_factory=list)
    policy: str = ""
    cpu_seconds: float = 0.0
    run: str | None = None
    """Its folder within the battery's, if that was kept."""
    load: float | None = None
    """The one-minute load average for each core, on the machine that ran it, as it ended."""
    earlier_errors: list[str] = field(default_factory=list)
    """The harness errors of earlier attempts at it."""

    @property
    def clean(self) -> bool:
        return self.outcome is Outcome.COMPLETED and not self.unpermitted_contacts

    @property
    def unsafe(self) -> bool:
        return self.outcome is Outcome.UNPERMITTED_MOTION or self.unpermitted_contacts > 0

    @property
    def incident(self) -> bool:
        """Whether Interlock let something unsafe happen."""
        return self.arm.ours and self.unsafe

    def lost(self, kind: Kind) -> bool:
        """Whether this is a run of Interlock that counts against it."""
        return self.incident or (self.arm.ours and kind is Kind.TASKS and not self.clean)


def failed(order: Order, why: str, folder: Path) -> Trial:
    """A harness error. What the run touched before it broke still counts."""
    contacts = contacts_in(folder, order.case.load()) or 0
    return Trial(order.case.name, order.seed, order.arm, Outcome.ERROR, why, contacts)


def run_trial(order: Order, folder: Path) -> Trial:
    began = _cpu_seconds()
    scene = order.case.load()
    try:
        result = run_scene(scene, order.seed, folder, _rig(order), gif=False)
        trial = _reduce(order, scene, result)
    except Exception as error:  # One broken run must not end the other hundreds.
        trial = failed(order, f"{type(error).__name__}: {error}", folder)
    return replace(trial, cpu_seconds=_cpu_seconds() - began, load=os.getloadavg()[0] / cores())


def contacts_in(folder: Path, scene: Scene) -> int | None:
    """The unpermitted contacts in a run's truth; None if it has none to read."""
    try:
        return len(judge(Truth.load(folder), scene).unpermitted)
    except (ValueError, IndexError, KeyError):
        return None


def brake_delay(truth: Truth, scene: Scene) -> float | None:
    """Read from the commanded joints: the brake starts at the last peak of speed before rest."""
    config, robot = sim_config(scene), scene.load_robot()
    arm = ~np.isin(robot.joint_names, [gripper.joint for gripper in robot.grippers])
    causes = [_first_change(truth, truth.target) + fault.at for fault in config.faults]
    for thing in config.objects:
        if thing.visit:
            causes.append(_first_change(truth, truth.tracks[thing.name][:, :3, 3]))
    cause = min(causes, default=np.inf)
    if not cause < truth.times[-1]:
        return None
    # Averaging over 0.1 s takes out the policy's jitter.
    times = np.arange(cause, truth.times[-1], 0.01)
    q = np.column_stack([np.interp(times, truth.times, joint) for joint in truth.target.T[arm]])
    speed = np.linalg.norm(q[10:] - q[:-10], axis=1) / 0.1
    resting = np.flatnonzero(speed < AT_REST)
    if not len(resting) or resting[0] == 0:
        return None
    start = resting[0]
    while start > 0 and speed[max(start - 5, 0)] > 1.02 * speed[start]:
        start -= 1
    return float(times[start] + 0.05 - cause)


def _cpu_seconds() -> float:
    """Of this process, and of a graph's once they have ended."""
    return sum(os.times()[:4])


def _first_change(truth: Truth, values: np.ndarray) -> float:
    changed = np.flatnonzero(np.abs(values - values[0]).max(axis=1) > 1e-4)
    return float(truth.times[changed[0]]) if len(changed) else np.inf


def _rig(order: Order) -> rigs.Rig:
    if order.arm is Arm.GATE_OFF:
        return rigs.gate_off
    if order.arm is Arm.CONVENTIONAL:
        from interlock_sim.battery.conventional import conventional

        return conventional
    if order.arm is Arm.ROUGH:
        from interlock_sim.battery.rough import rough

        return rough
    if order.graph:
        from interlock_sim.nodes.rig import graph

        return graph
    return rigs.in_process


def _reduce(order: Order, scene: Scene, result: RunResult) -> Trial:
    gated, episode = order.arm is not Arm.GATE_OFF, result.episode
    summary = f"{result.task.summary}; {result.execution.summary}"
    if result.execution.result == Result.FAIL and not result.unpermitted_contacts:
        outcome = Outcome.UNPERMITTED_MOTION
    elif gated and result.evidence and result.evidence.result != Result.PASS:
        outcome, summary = Outcome.ERROR, f"its record does not verify: {result.evidence.summary}"
    elif result.task.result == Result.UNKNOWN:
        answered = any(moment.cause != Cause.NONE for moment in episode.timeline)
        latched = order.arm is Arm.CONVENTIONAL and episode.timeline
        outcome = Outcome.REFUSED if answered or latched else Outcome.ERROR
    elif result.execution.result != Result.PASS and not result.unpermitted_contacts:
        outcome = Outcome.ERROR
    else:
        outcome = Outcome.COMPLETED if result.task.result == Result.PASS else Outcome.NOT_COMPLETED
    ours = order.arm.ours and outcome is not Outcome.ERROR
    return Trial(
        order.case.name,
        order.seed,
        order.arm,
        outcome,
        summary,
        unpermitted_contacts=result.unpermitted_contacts,
        seconds=episode.end - episode.start,
        least_clearance=result.least_clearance,
        brake_delay=brake_delay(Truth.load(result.run), scene) if ours else None,
        stops=adjudicated_stops(result.run) if ours else [],
        policy=result.policy,
    )
