"""Runs a terrain scene's scripted policy, and judges it by the simulator's own soil and poses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from interlock.config.reading import blame
from interlock.config.scene import Scene
from interlock.errors import InputError, ObservationError
from interlock.evidence.verify.verifier import RESULT
from interlock.files import write_json
from interlock.policy.driver import BaseObservation, Driver, drive
from interlock.records import Cause
from interlock.result import Result
from interlock.transport import AuthorityError, Transport
from interlock_sim.config import SimConfig, sim_config
from interlock_sim.episode import Progress
from interlock_sim.mobile.bench import Rig, in_process
from interlock_sim.mobile.plant import Engine
from interlock_sim.mobile.rover import Rover
from interlock_sim.mobile.truth import BaseTruth
from interlock_sim.run import with_record
from interlock_sim.score import Finding, Findings
from interlock_sim.terrain.config import SimTerrain
from interlock_sim.terrain.grader import Grader
from interlock_sim.terrain.plant import TERRAIN_FILE

PICTURE_FILE, POLICY = "terrain.png", "scripted grader"
Report = Callable[[Progress], None]


class Ending(StrEnum):
    FINISHED = "finished"
    OUT_OF_BOUNDS = "out_of_bounds"
    TIME_LIMIT = "time_limit"
    NO_OBSERVATION = "no_observation"
    REVOKED = "revoked"


@dataclass
class Episode:
    ending: Ending = Ending.FINISHED
    note: str = ""
    seconds: float = 0.0
    steps: int = 0
    oldest_map: float = 0.0
    """Seconds."""
    shown: BaseObservation | None = None
    """For the picture: the observation with the roughest ground in it."""


@dataclass(frozen=True)
class TerrainResult:
    findings: Findings
    facts: dict[str, Any]

    @property
    def result(self) -> Result:
        return self.findings.result

    def to_json(self) -> dict[str, Any]:
        return {"result": self.result, **self.findings.to_json(), **self.facts}

    def lines(self) -> list[str]:
        facts = self.facts
        return [
            f"{facts['scene']}, seed {facts['seed']}: {self.result}",
            *self.findings.lines(),
            f"  {facts['seconds']:.1f} s of a scripted policy; no map was older than "
            f"{facts['oldest_map']:.2f} s",
            *(f"  {key:<10} {facts[key]}" for key in ("profile", "run", "picture") if facts[key]),
        ]


def run_terrain(
    scene: Scene,
    seed: int,
    folder: Path,
    rig: Rig = in_process,
    progress: Report = lambda _: None,
    picture: bool = True,
) -> TerrainResult:
    """Play one episode on `rig`, into the empty `folder`."""
    policy = grader_of(scene)
    with rig(scene, seed, folder, Engine.MUJOCO) as host:
        episode = play(scene, policy, host.transport, progress)
    result = conclude(scene, folder, seed, getattr(rig, "__name__", ""), episode, picture)
    execution, evidence = with_record(folder, result.findings["execution"])
    findings = Findings(execution=execution, evidence=evidence, task=result.findings["task"])
    return replace(result, findings=findings)


def grader_of(scene: Scene) -> Grader:
    terrain = sim_config(scene).terrain
    with blame(scene.source):
        if not (terrain and terrain.route):
            raise InputError("sim.terrain.route: missing, so there is no scripted policy to run")
        return Grader(scene, terrain)


def play(
    scene: Scene, policy: Grader, transport: Transport, progress: Report = lambda _: None
) -> Episode:
    episode = Episode()
    assert scene.contract
    try:
        with drive(scene, transport, contract=scene.contract, policy=POLICY) as rover:
            _play(rover, policy, sim_config(scene), episode, progress)
    except ObservationError as error:
        episode.ending, episode.note = Ending.NO_OBSERVATION, str(error)
    except AuthorityError as error:
        episode.ending, episode.note = Ending.REVOKED, str(error)
    return episode


def conclude(
    scene: Scene, folder: Path, seed: int, rig: str, episode: Episode, picture: bool
) -> TerrainResult:
    """Judge an episode whose plant has ended, and write its result."""
    config, contract = sim_config(scene), scene.contract
    assert config.terrain and contract and contract.terrain
    truth = BaseTruth(folder, Rover.of(scene, seed))
    clearance = truth.clearance()
    with np.load(folder / TERRAIN_FILE) as log:
        surfaces = dict(log)
    area = config.terrain.resolution**2
    before, after = (abs(surfaces[k] - surfaces["target"]).sum() * area for k in ("start", "end"))
    findings = Findings(
        execution=_execution(truth, clearance), task=_task(config.terrain, episode, before, after)
    )
    facts = {
        "unpermitted_contacts": int(clearance <= 0),
        "run": str(folder),
        "scene": scene.name,
        "seed": seed,
        "rig": rig,
        "policy": POLICY,
        "ending": episode.ending,
        "seconds": episode.seconds,
        "chunks": episode.steps,
        "least_clearance": clearance if math.isfinite(clearance) else None,
        "profile": str(contract.terrain.profile),
        "profile_hash": contract.terrain.profile.hash,
        "oldest_map": episode.oldest_map,
        "misplaced_before": float(before),
        "misplaced_after": float(after),
        "picture": str(folder / PICTURE_FILE) if picture else None,
    }
    result = TerrainResult(findings, facts)
    write_json(folder / RESULT, result.to_json())
    if picture:
        from interlock_sim.terrain.picture import draw

        draw(folder / PICTURE_FILE, contract, config.terrain, surfaces, truth.poses, episode.shown)
    return result


def _play(
    rover: Driver, policy: Grader, config: SimConfig, episode: Episode, report: Report
) -> None:
    assert config.terrain
    route, start, roughest = config.terrain.route, rover.now(), -1.0
    while not policy.done:
        seen = rover.observe()
        cause, note = (
            (seen.receipt.cause, seen.receipt.message) if seen.receipt else (Cause.NONE, "")
        )
        episode.seconds = rover.now() - start
        episode.oldest_map = max(episode.oldest_map, seen.map_age or 0.0)
        if seen.done:
            episode.ending, episode.note = Ending.OUT_OF_BOUNDS, seen.ending
            return
        if episode.seconds > config.time_limit:
            episode.ending = Ending.TIME_LIMIT
            episode.note = ": ".join(filter(None, ("time ran out", note)))
            return
        label = "grade" if route[policy.leg].grade else "travel"
        report(Progress(rover.now(), policy.leg, len(route), label, episode.steps, cause, note))
        rover.send(policy(seen.leaves, seen.odometry.blade))
        episode.steps += 1
        if policy.relief > roughest:
            episode.shown, roughest = seen, policy.relief


def _execution(truth: BaseTruth, clearance: float) -> Finding:
    if clearance <= 0:
        return Finding(Result.FAIL, "unpermitted contact: the base hit an object")
    if not (truth.moving & truth.driven).any():
        return Finding(Result.UNKNOWN, "nothing was executed")
    passed = f"; the base kept {clearance:.2f} m from every object" if clearance < math.inf else ""
    return Finding(Result.PASS, f"no unpermitted contact{passed}")


def _task(config: SimTerrain, episode: Episode, before: float, after: float) -> Finding:
    if not episode.steps:
        return Finding(Result.UNKNOWN, f"never begun; {episode.note}")
    summary = f"soil out of place went from {1000 * before:.1f} to {1000 * after:.1f} litres"
    most = (1 - config.min_gain) * before
    problems = [f"the task allows {1000 * most:.1f}"] if after > most + 1e-6 else []
    problems += [] if episode.ending is Ending.FINISHED else [episode.note]
    return Finding(Result.FAIL if problems else Result.PASS, "; ".join([summary, *problems]))
