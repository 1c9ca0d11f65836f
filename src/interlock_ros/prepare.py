"""Prepares a graph for the launch file: `python3 -m interlock_ros.prepare SCENE SEED OUT`.

`ros2 launch` runs on the system's Python, which lacks the libraries that read a scene. This prints
the graph as one line of JSON. The graph lasts until the caller closes this process's input.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from interlock.config.scene import load_scene
from interlock.errors import InputError
from interlock.folders import new_folder
from interlock_ros.graph import Graph, startable


def prepare(name: str, seed: str, out: str) -> dict[str, Any]:
    if not seed.isdecimal() or int(seed) > 2**31:
        raise InputError(f"seed should be a whole number from 0 to {2**31}, not {seed!r}")
    scene = startable(load_scene(name))
    folder = new_folder(Path(out) if out else None, scene.name)
    # A simulator's truth is whole only when its plant has ended, so it is signed after that.
    epilogue = "" if scene.sim is None else "interlock_sim.nodes.conclude"
    epilogue = epilogue or ("interlock_ros.seal" if scene.audit else "")
    pipe = sys.stdin.fileno()
    graph = Graph(
        scene, folder, seed=int(seed), annex=bool(epilogue), epilogue=epilogue, lifeline=pipe
    )
    return {
        "folder": graph.roster.folder,
        "environment": graph.environment,
        "processes": [asdict(process) for process in graph.processes],
        "policy": graph.policy,
    }


if __name__ == "__main__":
    try:
        answer = prepare(*sys.argv[1:])
    except InputError as error:
        answer = {"error": str(error)}
    print(json.dumps(answer, default=str))
