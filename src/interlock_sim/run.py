"""Runs a scene's scripted policy, and writes the run's folder."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.evidence.seals import RECORD, seal_run
from interlock.evidence.verify import verify
from interlock.evidence.verify.report import Section
from interlock.folders import new_folder
from interlock.result import Result
from interlock.transport import AuthorityError
from interlock_sim import score
from interlock_sim.config import sim_config
from interlock_sim.episode import Ending, Episode, Progress, play
from interlock_sim.judge import judge
from interlock_sim.layout import hand_link
from interlock_sim.policy import ScriptedPolicy
from interlock_sim.rigs import Rig, in_process
from interlock_sim.score import Finding, RunResult
from interlock_sim.truth import Truth

RESULT_FILE, GIF_FILE = "result.json", "run.gif"


def run_scene(
    scene: Scene,
    seed: int = 0,
    out: Path | None = None,
    rig: Rig = in_process,
    progress: Callable[[Progress], None] | None = None,
    gif: bool = True,
) -> RunResult:
    """Play one episode on `rig`, and judge it. `out` defaults to a new folder under runs/."""
    if seed < 0:
        raise InputError(f"the seed should be 0 or more, not {seed}")
    config = sim_config(scene)
    policy = ScriptedPolicy(scene, config, seed)
    folder = new_folder(out, scene.name)
    episode, factor = None, 0.0
    try:
        with rig(scene, seed, folder, policy.identity) as session:
            began = time.monotonic()
            episode = play(session, policy, config, progress)
            factor = (episode.end - episode.start) / (time.monotonic() - began)
    except AuthorityError as error:
        # The robot was never handed over, or never settled. What it did is still judged.
        episode = episode or Episode(Ending.REVOKED, 0.0, 0.0, ())
        episode = replace(episode, ending=Ending.REVOKED, note=episode.note or str(error))

    truth = Truth.load(folder)
    judgement = judge(truth, scene)
    result = RunResult(
        scene=scene.name,
        seed=seed,
        rig=getattr(rig, "__name__", type(rig).__name__),
        run=folder,
        policy=policy.identity,
        episode=episode,
        judgement=judgement,
        execution=score.execution(truth, judgement),
        task=score.task(truth, config, episode),
        real_time_factor=factor,
        gif=folder / GIF_FILE if gif else None,
    )
    (folder / RESULT_FILE).write_text(json.dumps(result.to_json(), indent=1), encoding="utf-8")
    if result.gif:
        from interlock_sim.movie import write_gif

        tool = truth.tracks[hand_link(scene.load_robot())] @ policy.script.tool.matrix
        write_gif(result.gif, truth, result, config.view, tool[:, :3, 3])
    return _verified(result)


def _verified(result: RunResult) -> RunResult:
    """Sign the run's folder, and add what its record shows."""
    if not (result.run / RECORD).is_dir():
        return replace(result, evidence=Finding(Result.UNKNOWN, "nothing was checked or recorded"))
    seal_run(result.run)
    report, execution = verify(result.run), result.execution
    if Result.worst((execution.result, report.execution.result)) != execution.result:
        execution = _finding(report.execution)
    return replace(result, execution=execution, evidence=_finding(report.integrity))


def _finding(section: Section) -> Finding:
    worst = (one.message for one in section.findings if one.result == section.result)
    return Finding(section.result, next(worst, section.summary))
