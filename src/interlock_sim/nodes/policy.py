"""The scripted policy as a process of its own, which the launch file starts beside the graph."""

import os
import pickle
import signal
import sys
import time
from pathlib import Path

from interlock.config.scene import load_scene
from interlock.transport import AuthorityError
from interlock_ros.roster import Roster
from interlock_sim import score
from interlock_sim.config import sim_config
from interlock_sim.episode import play
from interlock_sim.judge import judge
from interlock_sim.nodes.conclude import PLAYED
from interlock_sim.nodes.rig import attached
from interlock_sim.policy import ScriptedPolicy
from interlock_sim.truth import Truth


def main(roster: Roster, seed: int) -> None:
    scene = load_scene(roster.scene)
    config = sim_config(scene)
    policy = ScriptedPolicy(scene, config, seed)
    with roster.joining("policy"), attached(scene, roster, policy.identity) as session:
        began = time.monotonic()
        episode = play(session, policy, config)
        factor = (episode.end - episode.start) / (time.monotonic() - began)
    (roster.folder / PLAYED).write_bytes(pickle.dumps((seed, "launch", episode, factor, False)))
    truth = Truth.load(Path(roster.run))
    execution = score.execution(truth, judge(truth, scene))
    for name, finding in {
        "execution": execution,
        "task": score.task(truth, config, episode),
    }.items():
        print(f"{name}: {finding.result}: {finding.summary}")
    print("The scripted policy has ended. The graph runs until Ctrl-C.")


if __name__ == "__main__":
    # Ctrl-C ends the gate too, so there would be nobody to settle with.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    try:
        main(Roster.read(Path(sys.argv[1])), int(sys.argv[2]))
    except AuthorityError as error:
        sys.exit(f"error: {error}")
