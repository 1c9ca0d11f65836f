"""The scripted policy as a process of its own, which the launch file starts beside the graph."""

import os
import pickle
import signal
import sys
import time
from contextlib import closing
from pathlib import Path

from interlock.config.scene import Scene, load_scene
from interlock.transport import AuthorityError
from interlock_ros.roster import Roster
from interlock_ros.supervisor import START
from interlock_sim import score
from interlock_sim.config import sim_config
from interlock_sim.episode import play
from interlock_sim.judge import judge
from interlock_sim.nodes.conclude import PLAYED
from interlock_sim.nodes.rig import attached
from interlock_sim.policy import ScriptedPolicy
from interlock_sim.run import conclude
from interlock_sim.truth import Truth


def main(roster: Roster, seed: int) -> None:
    scene = load_scene(roster.scene)
    (_grade if sim_config(scene).terrain else _manipulate)(scene, roster, seed)
    print("The scripted policy has ended. The graph runs until Ctrl-C.", flush=True)


def _grade(scene: Scene, roster: Roster, seed: int) -> None:
    from interlock_ros.transport import attach
    from interlock_sim.nodes.mobile_rig import LEAD
    from interlock_sim.terrain import run

    policy = run.grader_of(scene)
    with roster.joining("policy"), closing(attach(roster, lead=LEAD)) as link:
        link.await_nodes(timeout=START)
        episode = run.play(scene, policy, link)
    _leave(roster, run.conclude, seed, "launch", episode, True)
    # The soil is logged only when the plant ends.
    print(": ".join(filter(None, ("route", episode.ending, episode.note))))


def _manipulate(scene: Scene, roster: Roster, seed: int) -> None:
    config = sim_config(scene)
    policy = ScriptedPolicy(scene, config, seed)
    with roster.joining("policy"), attached(scene, roster, policy.identity) as session:
        began = time.monotonic()
        episode = play(session, policy, config)
        factor = (episode.end - episode.start) / (time.monotonic() - began)
    _leave(roster, conclude, seed, "launch", episode, factor, False)
    truth = Truth.load(Path(roster.run))
    execution = score.execution(truth, judge(truth, scene))
    for name, finding in {
        "execution": execution,
        "task": score.task(truth, config, episode),
    }.items():
        print(f"{name}: {finding.result}: {finding.summary}")


def _leave(roster: Roster, *call: object) -> None:
    (roster.folder / PLAYED).write_bytes(pickle.dumps(call))


if __name__ == "__main__":
    # Ctrl-C ends the gate too, so there would be nobody to settle with.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    try:
        main(Roster.read(Path(sys.argv[1])), int(sys.argv[2]))
    except AuthorityError as error:
        sys.exit(f"error: {error}")
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Python drops its handlers as it exits.
