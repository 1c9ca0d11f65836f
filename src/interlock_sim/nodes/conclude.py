"""Judges and signs a launched run, once its graph has ended. It takes the graph's folder."""

import pickle
import sys
from pathlib import Path

from interlock.config.scene import load_scene
from interlock.evidence.seals import seal_run
from interlock_ros.roster import Roster
from interlock_sim.run import count_contacts

PLAYED = "played.pickle"
"""The scripted policy leaves a `conclude` and its arguments here, in the graph's private folder."""


def main(roster: Roster) -> None:
    run, played = Path(roster.run), roster.folder / PLAYED
    try:
        scene = load_scene(roster.scene)
        if played.exists():
            conclude, *arguments = pickle.loads(played.read_bytes())
            conclude(scene, run, *arguments)
        else:
            count_contacts(scene, run)
    finally:
        seal_run(run)


if __name__ == "__main__":
    main(Roster.read(Path(sys.argv[1])))
