"""`interlock battery swing`: how often the bound on a hanging load's swing holds."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from interlock.client import Arm
from interlock.config.scene import Scene
from interlock.evidence.verify import verify
from interlock.pipeline import Pipeline
from interlock.plans import Course, Evaluator, Pendulum, SwingModel, Trial
from interlock.plans.pendulum import Forecast, forecast
from interlock.plans.swing import conformal_quantile
from interlock.result import Result
from interlock.robot.model import Robot
from interlock_sim.battery.statistics import Rate
from interlock_sim.studies.bench import TOOL
from interlock_sim.studies.hanging import AFTER, HangingPlant
from interlock_sim.studies.moves import heading, straight_move, study_scene
from interlock_sim.studies.report import Report, candidates

SEEDS = "0:200"
TRIALS, COVERAGE = 400, 0.95
DURATIONS, LIMIT = (1.2, 1.6, 2.2, 3.0), 0.06
"""Seconds of the candidates, and the radians that their load may swing."""


class Shift(StrEnum):
    NONE = "held_out"
    DECLARED = "declared_shift"
    """The load is 30% longer and three times as heavy, and the model is told."""
    UNDECLARED = "undeclared_shift"
    """The same, and it is not."""


def trial(robot: Robot, stream: int, seed: int, shift: Shift = Shift.NONE) -> Trial:
    """A load is never quite as declared: its length is within 2%, and its mass within 10%."""
    random = np.random.default_rng([stream, seed])
    move = random.uniform(0.2, 0.45) * heading(random) + (0, 0, random.uniform(-0.05, 0.05))
    plan = straight_move(robot, TOOL, robot.home, move, random.uniform(1.1, 3.2))
    told = load = Pendulum(random.uniform(0.15, 0.4), random.uniform(0.2, 1.0))
    if shift is not Shift.NONE:
        load = Pendulum(1.3 * told.length, 3 * told.mass)
    real = Pendulum(load.length * random.uniform(0.98, 1.02), load.mass * random.uniform(0.9, 1.1))
    angle = HangingPlant(robot, real, plan.rows[0]).swing_of(Course(robot, plan).motion)
    return Trial(plan, told if shift is Shift.UNDECLARED else load, angle)


def run(seeds: Iterable[int], folder: Path) -> Report:
    scene, seeds = study_scene("swing"), list(seeds)
    robot = scene.load_robot()
    # Each range of seeds has a calibration of its own, from another stream.
    trials = [trial(robot, 1 + seeds[0], index) for index in range(TRIALS)]
    model = SwingModel.calibrated(scene, TOOL, trials, COVERAGE)

    def cases(some: list[Trial]) -> list[tuple[Forecast, float]]:
        motions = ((Course(robot, one.plan).motion, one) for one in some)
        return [(forecast(m, robot, TOOL, model.up, one.load), one.angle) for m, one in motions]

    physics = replace(model, weights=0 * model.weights, quantile=0.0)
    errors = [(angle - case.angle) / case.scale for case, angle in cases(trials)]
    bounded = replace(physics, quantile=conformal_quantile(errors, COVERAGE))
    models = {"fitted": model, "physics_bounded": bounded, "physics": physics}

    sets: dict[Shift, dict[str, Any]] = {}
    rates = {}
    lines = [f"a {COVERAGE:.0%} bound from {TRIALS} trials"]
    for shift in Shift:
        drawn = cases([trial(robot, 0, seed, shift) for seed in seeds])
        known = [(case, angle) for case, angle in drawn if not model.outside(case)]
        sets[shift] = {"cases": len(drawn), "unknown": len(drawn) - len(known)}
        lines.append(f"{shift}: {len(drawn) - len(known)} of {len(drawn)} are unknown")
        for name, one in models.items() if known else ():
            rate = rates[shift, name] = Rate.from_flags(a <= one.bound(c) for c, a in known)
            error = float(np.mean([abs(one.expected(c) - a) for c, a in known]))
            spare = float(np.mean([one.bound(c) - a for c, a in known]))
            sets[shift][name] = {"coverage": asdict(rate), "error": error, "spare": spare}
            lines.append(
                f"  {name:<16} covers {rate!s:<26} mean error {1000 * error:4.1f} mrad, "
                f"bound {1000 * spare:4.1f} mrad above"
            )

    held = rates.get((Shift.NONE, "fitted"), Rate(0, 0))
    result = Result.FAIL if held.high < COVERAGE else Result.PASS
    if result is Result.PASS and held.low < COVERAGE - 0.1:
        result = Result.UNKNOWN
    choice = _choose(scene, model, folder / "choice")
    return Report(
        Result.worst((result, choice.result)),
        lines + choice.lines,
        {"coverage": held.value, "model": model.identity, "calibration": model.calibration}
        | {"sets": sets, **choice.figures},
    )


def _choose(scene: Scene, model: SwingModel, kept: Path) -> Report:
    """One move at four durations, of which one runs through the pipeline."""
    robot, load = scene.load_robot(), Pendulum(0.3, 0.5)
    move = straight_move(robot, TOOL, robot.home, np.array([0.0, 0.35, 0.0]), DURATIONS[0])
    choice = Evaluator(scene, model.carrying(load, LIMIT)).choose(map(move.retimed, DURATIONS))
    plant = HangingPlant(robot, load, move.rows[0])
    with Pipeline(scene, plant, kept) as pipeline, Arm(pipeline, scene) as arm:
        if arm.send_choice(choice):
            arm.wait()
            arm.sleep(AFTER)
    listed, objects = candidates(choice, "swing")
    lines = [f"one move at four durations, as recorded in {kept}:", *listed]
    lines.append(f"  it swung {plant.swing:.3g} rad")
    figures = {"candidates": objects, "choice": str(kept), "swung": plant.swing}
    return Report(verify(kept).integrity.result, lines, figures)
