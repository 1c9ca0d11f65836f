"""`interlock battery nav`: plays each scenario, and judges it by the truth and by its record."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from interlock.config.scene import load_scene
from interlock.evidence.seals import seal_run
from interlock.evidence.verify import verify
from interlock.evidence.verify.verifier import RESULT
from interlock.files import write_json
from interlock.result import Result
from interlock.transport import AuthorityError
from interlock_sim.mobile import scenarios, tasks
from interlock_sim.mobile.bench import Bench, Failure, Rig, expect, in_process
from interlock_sim.mobile.plant import Engine
from interlock_sim.mobile.rover import Rover
from interlock_sim.mobile.scenarios import Scenario
from interlock_sim.mobile.truth import BaseTruth

SCENARIOS = scenarios.SCENARIOS | {
    "drive_then_pick": Scenario(tasks.drive_then_pick, scene="mobile_pick"),
    "soak": Scenario(partial(tasks.soak, goals=200), graph=True),
}
HANDOFF = 1.5
"""The most seconds from the base's coming to rest until a goal that was waiting drives it."""


@dataclass(frozen=True)
class Trial:
    scenario: str
    seed: int
    result: Result
    summary: str
    figures: dict[str, float]

    def line(self) -> str:
        figures = ", ".join(f"{name} {value:.3g}" for name, value in self.figures.items())
        words = "; ".join(filter(None, (self.summary, figures)))
        return f"{self.result:<7} {self.scenario:<25} {self.seed:<3} {words}".rstrip()


def run_scenario(
    name: str,
    seed: int,
    out: Path,
    engine: Engine = Engine.MUJOCO,
    rig: Rig = in_process,
    scenario: Scenario | None = None,
) -> Trial:
    """Play the scenario of this name, or else `scenario`, with `out` as its run folder."""
    scenario = scenario or SCENARIOS[name]
    scene, figures = load_scene(scenario.scene), {}
    result, summary = Result.PASS, ""
    out.mkdir(parents=True, exist_ok=True)
    try:
        with rig(scene, seed, out, engine) as host:
            bench = Bench(host, scene, seed)
            figures, script = bench.figures, scenario.play(bench)
            next(script)
        truth = BaseTruth(out, Rover.of(scene, seed))
        _judge(bench, truth)
        with suppress(StopIteration):
            script.send(truth)
        slowest = figures.get("handoff_s", 0.0)
        expect(slowest <= HANDOFF, f"a goal waited {slowest:.2f} s after the base was at rest")
    except (Failure, AuthorityError) as failure:
        result, summary = Result.FAIL, str(failure)
    score = {"task": result, "summaries": {"task": summary or f"{name} went as it must"}}
    write_json(out / RESULT, score | {"figures": figures})
    seal_run(out)
    report = verify(out)
    # Execution is rightly unknown where nothing moved, or odometry was lost.
    sound = report.integrity.result is Result.PASS and report.execution.result is not Result.FAIL
    if result is Result.PASS and not sound:
        result = Result.worst((report.integrity.result, report.execution.result))
        summary = (*report.integrity.findings, *report.execution.findings)[0].message
    return Trial(name, seed, result, summary, figures)


def _judge(bench: Bench, truth: BaseTruth) -> None:
    """What must hold in every scenario."""
    figures, latency = bench.figures, bench.host.latency + 1e-6
    late = sum(int((truth.applied(one) > at + latency).sum()) for one, at in bench.revoked.items())
    asked = {(goal.x, goal.y): at for goal, at in bench.asked.items()}
    known = asked.keys() | ({None} if bench.by_hand else set())
    expect(not late, f"{late} commands of revoked goals were applied")
    expect(set(truth.sources) <= known, "the drive took a command that no goal had given")
    for place, last, first in truth.handovers():
        rested = truth.rested(last)
        expect(rested < first, f"at {first:.2f} s a goal took over a moving base")
        if place and asked[place] <= rested and bench.hands_over:
            figures["handoff_s"] = max(figures.get("handoff_s", 0.0), first - rested)
    if truth.moving[10:].any():
        figures["clearance_m"] = truth.clearance()
        expect(figures["clearance_m"] > 0, "the base touched something")


def report(trials: list[Trial], planned: int) -> dict[str, object]:
    whole = Result.PASS if len(trials) == planned else Result.UNKNOWN
    result = Result.worst([whole, *(trial.result for trial in trials)])
    passed = sum(trial.result is Result.PASS for trial in trials)
    return {
        "result": result,
        "summary": f"{passed} of {planned} runs passed",
        "trials": [asdict(trial) for trial in trials],
    }
