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
from interlock.evidence.verify.verifier import AUDIT, RESULT
from interlock.files import write_json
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

GIF_FILE = "run.gif"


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

    name = getattr(rig, "__name__", type(rig).__name__)
    return _verified(conclude(scene, folder, seed, name, episode, factor, gif))


def conclude(
    scene: Scene, folder: Path, seed: int, rig: str, episode: Episode, factor: float, gif: bool
) -> RunResult:
    """Judge an episode that was played at `factor` times real time, and write its result."""
    config, truth = sim_config(scene), Truth.load(folder)
    policy, judgement = ScriptedPolicy(scene, config, seed), judge(truth, scene)
    result = RunResult(
        scene=scene.name,
        seed=seed,
        rig=rig,
        run=folder,
        policy=policy.identity,
        episode=episode,
        judgement=judgement,
        execution=score.execution(truth, judgement),
        task=score.task(truth, config, episode),
        real_time_factor=factor,
        gif=folder / GIF_FILE if gif else None,
        audit=_audited(folder) if scene.audit else None,
    )
    write_json(folder / RESULT, result.to_json())
    if result.gif:
        from interlock_sim.movie import write_gif

        tool = truth.tracks[hand_link(scene.load_robot())] @ policy.script.tool.matrix
        write_gif(result.gif, truth, result, config.view, tool[:, :3, 3])
    return result


def count_contacts(scene: Scene, folder: Path) -> int | None:
    """Write what can be said of a run with no finished script. None if it has no truth."""
    try:
        if scene.load_robot().joint_names:
            count = len(judge(Truth.load(folder), scene).unpermitted)
        else:
            from interlock_sim.mobile.truth import BaseTruth

            count = int(BaseTruth.load(folder, scene).clearance() <= 0)
        if not (folder / RESULT).exists():
            (folder / RESULT).write_text(json.dumps({"unpermitted_contacts": count}))
    except (InputError, OSError):
        return None
    return count


def _audited(folder: Path) -> Finding:
    try:
        audit = json.loads((folder / AUDIT).read_bytes())
    except (OSError, ValueError):
        return Finding(Result.UNKNOWN, "no frames were kept")
    return Finding(Result(audit["result"]), audit["summary"])


def _verified(result: RunResult) -> RunResult:
    execution, evidence = with_record(result.run, result.execution)
    return replace(result, execution=execution, evidence=evidence)


def with_record(folder: Path, execution: Finding) -> tuple[Finding, Finding]:
    """Sign the run's folder. Returns `execution` with what the record shows, and the evidence."""
    if not (folder / RECORD).is_dir():
        return execution, Finding(Result.UNKNOWN, "nothing was checked or recorded")
    seal_run(folder)
    report = verify(folder)
    if Result.worst((execution.result, report.execution.result)) != execution.result:
        execution = _finding(report.execution)
    return execution, _finding(report.integrity)


def _finding(section: Section) -> Finding:
    worst = (one.message for one in section.findings if one.result == section.result)
    return Finding(section.result, next(worst, section.summary))
