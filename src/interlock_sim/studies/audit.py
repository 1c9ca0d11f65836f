"""`interlock battery audit`: the scene auditor on rendered pairs, beside a colour difference."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from interlock.audit import Frame, Snapshot, Thresholds, audit, draw
from interlock.config.allowed import Allowed
from interlock.result import Result
from interlock.robot.load import load_robot
from interlock_sim.audit.cases import BUMPED, HIDDEN, Case, Pair, pairs
from interlock_sim.battery.statistics import Rate
from interlock_sim.studies.report import Report

SEEDS = "1000:1030"
LEAST_PAIRS, MOST_FALSE_FAILS = 400, 0.02


class Method(StrEnum):
    DEPTH = "depth"
    """All three cameras, and the robot's joints."""
    ONE_CAMERA = "one_camera"
    """The front RGB-D camera's first and last frames, and the joints."""
    PHOTOGRAPHS = "photographs"
    BASELINE = "baseline"


LEAST_DECIDED = {Method.DEPTH: 0.95, Method.PHOTOGRAPHS: 0.8}


@dataclass(frozen=True)
class Trial:
    method: Method
    case: Case
    seed: int
    truth: Result
    intact: Result
    goal_truth: Result
    goal: Result
    milliseconds: float
    """Of CPU time."""

    @property
    def counted(self) -> bool:
        """Whether the camera is fixed and, for a method with no kinematics, nothing is hidden."""
        blind = self.method in (Method.PHOTOGRAPHS, Method.BASELINE)
        return self.case not in BUMPED and not (blind and self.case in HIDDEN)


def run(seeds: range, folder: Path) -> Report:
    """Each wrong call leaves its annotated picture in `folder`."""
    robot, threads = load_robot("panda"), cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        shown = (pair for seed in seeds for pair in pairs(seed, robot))
        return summarise([judge(pair, method, folder) for pair in shown for method in Method])
    finally:
        cv2.setNumThreads(threads)


def judge(pair: Pair, method: Method, folder: Path) -> Trial:
    before, after, allowed = pair.before, pair.after, pair.in_metres
    if method is Method.ONE_CAMERA:
        before, after = (replace(one, frames=one.frames[:1]) for one in (before, after))
    elif method is not Method.DEPTH:
        before, after = (Snapshot((Frame(one.frames[0].colour),)) for one in (before, after))
        allowed = pair.in_pixels
    truth, goal_truth = (Result.PASS if one else Result.FAIL for one in (pair.intact, pair.reached))
    trial, began = partial(Trial, method, pair.case, pair.seed, truth), time.process_time()
    if method is Method.BASELINE:
        intact = colour_difference(before.frames[0].colour, after.frames[0].colour, allowed)
        return trial(intact, goal_truth, Result.UNKNOWN, 1000 * (time.process_time() - began))
    report = audit(before, after, allowed)
    spent, goal = time.process_time() - began, report.goal.result if report.goal else Result.UNKNOWN
    if report.intact not in (truth, Result.UNKNOWN) or goal not in (goal_truth, Result.UNKNOWN):
        draw(before, after, report, folder / f"{method}-{pair.case}-{pair.seed}.png")
    return trial(report.intact, goal_truth, goal, 1000 * spent)


def colour_difference(before: Any, after: Any, allowed: Allowed) -> Result:
    """Fails if over 50 protected pixels differ by 25 levels in any channel, after a light blur."""
    one, other = (cv2.GaussianBlur(image, (5, 5), 0) for image in (before, after))
    same = cv2.inRange(cv2.absdiff(one, other), np.zeros(3), np.full(3, 25.0))
    for _, region in allowed.parts():
        x0, y0, x1, y1 = (max(0, round(value)) for value in region.pixels or ())
        same[y0:y1, x0:x1] = 255
    return Result.FAIL if same.size - cv2.countNonZero(same) > 50 else Result.PASS


def summarise(trials: Sequence[Trial]) -> Report:
    count = len(trials) // len(Method)
    lines = [f"  {'':<12} {'false passes':<22} {'false fails':<24} {'decided':<26} ms: median, 95%"]
    figures: dict[str, Any] = {}
    missed = []
    for method in Method:
        own = [trial for trial in trials if trial.method is method]
        passes = Rate.from_flags(t.intact is Result.PASS for t in own if t.truth is Result.FAIL)
        fails = Rate.from_flags(t.intact is Result.FAIL for t in own if t.truth is Result.PASS)
        decided = Rate.from_flags(t.intact is not Result.UNKNOWN for t in own if t.counted)
        median, slow = np.percentile([trial.milliseconds for trial in own], (50, 95)).tolist()
        rates = {"false_passes": passes, "false_fails": fails, "decided": decided}
        figures[method] = {name: asdict(rate) for name, rate in rates.items()} | {
            "milliseconds": {"median": median, "p95": slow},
            "goal": _tally(own, lambda t: (t.goal, t.goal_truth)),
            "cases": {
                case: _tally([t for t in own if t.case is case], lambda t: (t.intact, t.truth))
                for case in Case
            },
        }
        lines.append(
            f"  {method:<12} {passes!s:<22} {fails!s:<24} {decided!s:<26} {median:.1f}, {slow:.1f}"
        )
        checks = {
            "a false pass": passes.count > 0,
            "too many false fails": (fails.value or 0) > MOST_FALSE_FAILS,
            "too few decided": (decided.value or 0) < LEAST_DECIDED.get(method, 0),
        }
        missed += [
            f"{method}: {k}" for k, bad in checks.items() if bad and method is not Method.BASELINE
        ]
    lines += ["", f"  {'right/unknown/wrong':<20} " + "".join(f"{one:<13}" for one in Method)]
    for name in (*Case, "goal"):
        cells = (one["cases"].get(name, one["goal"]) for one in figures.values())
        lines.append(
            f"  {name:<20} " + "".join(f"{'/'.join(map(str, c.values())):<13}" for c in cells)
        )
    result = Result.FAIL if missed else Result.PASS if count >= LEAST_PAIRS else Result.UNKNOWN
    verdict = "; ".join(missed) or (
        "every target is met" if result is Result.PASS else f"fewer than {LEAST_PAIRS}"
    )
    named = {"pairs": count, "thresholds": Thresholds().name, "methods": figures}
    return Report(result=result, figures=named, lines=[f"{count} pairs: {verdict}", *lines])


def _tally(trials: list[Trial], call: Callable[[Trial], tuple[Result, Result]]) -> dict[str, int]:
    right = sum(said is truth for said, truth in map(call, trials))
    unknown = sum(said is Result.UNKNOWN for said, _ in map(call, trials))
    return {"right": right, "unknown": unknown, "wrong": len(trials) - right - unknown}
