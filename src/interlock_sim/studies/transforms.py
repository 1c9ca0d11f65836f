"""`interlock battery transforms`: is it enough to have checked a plan's parent?"""

import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.declared import declared_world
from interlock.config.scene import Scene
from interlock.config.values import Solid
from interlock.plans import Evaluator, Torque
from interlock.result import Result
from interlock_sim.studies.changes import Case, Change, make_case
from interlock_sim.studies.moves import study_scene
from interlock_sim.studies.report import Report
from interlock_sim.studies.reviewer import RADIUS, Label, Published, Reviewer

SEEDS = "0:30"
SPEEDUP = 4.0
_REPEATS = 3


class Policy(StrEnum):
    PARENT = "check_parent"
    FINAL = "check_final"
    REFUSE = "refuse_changes"
    PUBLISHED = "published_method"


@dataclass(frozen=True)
class Outcome:
    change: Change
    seed: int
    label: Label
    allowed: dict[Policy, bool]
    seconds: dict[Policy, float]
    """Of CPU time, for the two that check the final plan."""


def run(seeds: Iterable[int], folder: Path) -> Report:
    scene = study_scene("transforms")
    reviewer, published = Reviewer(scene.load_robot()), Published(scene.load_robot())
    outcomes = []
    for seed in seeds:
        for change in Change:
            case = make_case(change, seed, reviewer)
            label = reviewer.label(case.question)
            outcomes.append(Outcome(change, seed, label, *_answers(scene, case, published)))
    return summarise(outcomes)


def _answers(
    scene: Scene, case: Case, published: Published
) -> tuple[dict[Policy, bool], dict[Policy, float]]:
    first, last = (_evaluator(scene, one, case.efforts) for one in (case.known, case.spheres))
    parent = first.allows(case.parent)
    same = case.final.digest == case.parent.digest and len(case.spheres) == len(case.known)
    allowed, seconds = {Policy.PARENT: parent, Policy.REFUSE: parent and same}, {}
    checks: dict[Policy, Callable[[], bool]] = {
        Policy.FINAL: lambda: last.allows(case.final),
        Policy.PUBLISHED: lambda: published.allows(case.question),
    }
    for policy, check in checks.items():
        seconds[policy] = np.inf
        for _ in range(_REPEATS):
            began = time.process_time()
            allowed[policy] = check()
            seconds[policy] = min(seconds[policy], time.process_time() - began)
    return allowed, seconds


def _evaluator(scene: Scene, spheres: Array, efforts: Array) -> Evaluator:
    robot = scene.load_robot()
    world, (ball,) = declared_world(scene, robot), Solid(sphere=RADIUS).pieces()
    for index, centre in enumerate(spheres):
        world.declare_fixture(f"sphere {index}", ball + centre)
    limits = dict(zip(robot.joint_names, efforts.tolist(), strict=True))
    return Evaluator(scene, Torque(scene, limits=limits), world=world)


def _errors(outcomes: list[Outcome], policy: Policy) -> dict[str, int]:
    answers = [(one.allowed[policy], one.label.safe) for one in outcomes]
    return {
        "false_allows": answers.count((True, False)),
        "false_rejects": answers.count((False, True)),
    }


def _milliseconds(outcomes: list[Outcome]) -> list[float]:
    """The mean of ours, and of the published method."""
    return [
        1000 * float(np.mean([one.seconds[policy] for one in outcomes]))
        for policy in (Policy.FINAL, Policy.PUBLISHED)
    ]


def summarise(outcomes: list[Outcome]) -> Report:
    near = [one for one in outcomes if one.label.borderline]
    scored = [one for one in outcomes if not one.label.borderline]
    safe = sum(one.label.safe for one in scored)
    errors = {policy: _errors(scored, policy) for policy in Policy}
    apart = {policy: _errors(near, policy) for policy in Policy}
    ours, theirs = _milliseconds(outcomes)
    # Both stop at their first refusal, so only a plan that is allowed shows a whole check.
    whole = _milliseconds([one for one in outcomes if one.allowed[Policy.FINAL]] or outcomes)
    result = Result.PASS if 0 < safe < len(scored) else Result.UNKNOWN
    if any(errors[Policy.FINAL].values()) or theirs < SPEEDUP * ours:
        result = Result.FAIL
    lines = [
        f"{len(outcomes)} cases: {safe} safe, {len(scored) - safe} unsafe, {len(near)} borderline",
        f"  {'':<17} false allows  false rejects  (among the borderline)",
        *(
            "  {:<17} {:>12}  {:>13}  ({}, {})".format(
                policy, *errors[policy].values(), *apart[policy].values()
            )
            for policy in Policy
        ),
        f"{ours:.2f} ms a plan against the published method's {theirs:.2f} ms: "
        f"{theirs / ours:.1f}× faster, and the target is {SPEEDUP:g}×",
        f"on the plans that it allows, {whole[0]:.2f} ms against {whole[1]:.2f} ms",
    ]
    figures = errors[Policy.FINAL] | {
        "speedup": theirs / ours,
        "speedup_when_allowed": whole[1] / whole[0],
        "milliseconds": {Policy.FINAL: ours, Policy.PUBLISHED: theirs},
        "cases": len(outcomes),
        "safe": safe,
        "unsafe": len(scored) - safe,
        "policies": errors,
        "borderline": {"cases": len(near), "policies": apart},
        "trials": [
            asdict(one) | {"safe": one.label.safe, "borderline": one.label.borderline}
            for one in outcomes
        ],
    }
    return Report(result, lines, figures)
