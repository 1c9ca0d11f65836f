"""Runs the real graph on a loaded machine, while its nodes are killed, frozen and restarted."""

import argparse
import json
import multiprocessing
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import psutil
from benchmarks.geometry.__main__ import table
from benchmarks.geometry.rig import Row
from benchmarks.soak import checks
from benchmarks.soak.chaos import LAGGING, Chaos
from benchmarks.soak.owner import Owner
from rich.console import Console

from interlock import load_scene
from interlock.authority.key import Key
from interlock.evidence.verify import verify
from interlock.folders import new_folder
from interlock.records import Permit, Role
from interlock.result import Result
from interlock_ros.graph import NODES, Graph
from interlock_ros.supervisor import START, Supervisor
from interlock_ros.transport import attach
from interlock_ros.wire import Wire
from interlock_sim.judge import judge
from interlock_sim.truth import Truth

MOST_GROWTH_MB, LEAST_MOVING, LONGEST_STILL = 10.0, 0.33, 60.0
MOST_SHARED_MB = 64.0
"""What a container has by default."""


@dataclass(frozen=True)
class Act:
    share: float
    """Of the soak's time."""
    mortal: Sequence[str]


# A leak shows only in a long life, so the nodes take turns to be spared. A record whose writer was
# ended has a gap and cannot pass, so the recorder's turn comes in a graph of its own.
GRAPHS = {
    "nodes": (Act(0.425, (Role.HAL, Role.KERNEL)), Act(0.425, (Role.GATE, Role.BRIDGE))),
    "all": (Act(0.05, (Role.EVIDENCE,)), Act(0.1, NODES)),
}


def soak(run: Path, acts: Sequence[Act], seconds: float, seed: int, lagging: float) -> list[Row]:
    scene = load_scene(Path(__file__).with_name("cell.yaml"))
    graph, mapped, loads = Graph(scene, run, seed=seed), set(), []
    whole, overheard = not any(Role.EVIDENCE in act.mortal for act in acts), []
    with (
        Supervisor(graph) as supervisor,
        closing(attach(graph.roster, lead=0.2, check=supervisor.check)) as link,
    ):
        if not whole:
            # What the gate permits while the recorder is dead never reaches the record.
            Wire(link.node, []).listen([Permit], overheard.append)
        link.await_nodes(timeout=START)
        chaos, began = Chaos(supervisor, seed, lagging), time.monotonic()
        owner, watched = Owner(link, scene, Key.load(graph.roster.key), seed), began
        psutil.cpu_percent()

        def step() -> None:
            nonlocal watched
            chaos.step(link.now())
            if time.monotonic() - watched > 5:
                watched = time.monotonic()
                loads.append(os.getloadavg()[0])
                mapped.update(checks.segments([one.pid for one in supervisor.children.values()]))

        with link.watching(step):
            for act in acts:
                chaos.mortal, end = act.mortal, time.monotonic() + act.share * seconds
                owner.work(until=lambda end=end: time.monotonic() > end)
            chaos.mortal, end = (), link.now() + 10
            owner.work(until=lambda: chaos.calm and link.now() > end)
        memory = sum(path.stat().st_size for path in mapped if path.exists()) / 1e6
        took, busy = time.monotonic() - began, psutil.cpu_percent()
    left = checks.leftovers(graph.roster, mapped)
    log = {"events": [*map(asdict, chaos.events)], "endings": owner.endings}
    log["memory"] = {f"{name}.{pid}": sizes for (name, pid), sizes in chaos.memory.items()}
    (run.parent / f"{run.name}.json").write_text(json.dumps(log))

    truth, report, (permits, stops) = Truth.load(run), verify(run), checks.read(run)
    permits = sorted([*permits, *overheard], key=lambda permit: permit.stamp)
    contacts, strays = judge(truth, scene).unpermitted, checks.unpermitted(truth, permits)
    moving = checks.moving(truth)
    still = np.diff([0.0, *truth.times[moving], truth.times[-1]]).max()
    expected = {Result.PASS} if whole else {Result.PASS, Result.UNKNOWN}
    upsets = Counter(event.upset for event in chaos.events)
    figures = [
        ("real seconds", took, ""),
        ("simulated seconds", float(truth.times[-1]), ""),
        ("cores busy, %", busy, ""),
        ("mean load average", float(np.mean(loads)), ""),
        *((f"processes {upset}", count, "") for upset, count in sorted(upsets.items())),
        ("motions cut short by an obstacle", stops, stops > 0),
        ("unpermitted contacts", len(contacts), not contacts),
        ("truth rows moving without a permit", len(strays), not len(strays)),
        ("share of the time in motion", moving.mean(), bool(moving.mean() >= LEAST_MOVING)),
        ("longest standstill, s", still, bool(still <= LONGEST_STILL)),
        ("evidence", report.result, report.result in expected),
        ("shared memory at the end, MB", memory, memory <= MOST_SHARED_MB),
        ("leftovers", ", ".join(left) or 0, not left),
    ]
    for name in supervisor.children if whole else ():
        life = max((sizes for key, sizes in chaos.memory.items() if key[0] == name), key=len)
        grown, minutes = checks.growth(life), (life[-1][0] - life[0][0]) / 60
        figures.append((f"{name}: MB grown in {minutes:.0f} min", grown, grown <= MOST_GROWTH_MB))
    return [{"figure": name, "value": value, "met": met} for name, value, met in figures]


def _burn(parent: int) -> None:
    while os.getppid() == parent:
        sum(range(1_000_000))


@contextmanager
def burning(count: int) -> Iterator[None]:
    context = multiprocessing.get_context("fork")
    burners = [context.Process(target=_burn, args=(os.getpid(),)) for _ in range(count)]
    for burner in burners:
        burner.start()
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.join()


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30.0, help="default: 30")
    parser.add_argument("--seed", type=int, default=1000, help="default: 1000")
    parser.add_argument("--burners", type=int, default=os.cpu_count(), help="default: one a core")
    parser.add_argument(
        "--lagging",
        type=float,
        default=LAGGING,
        help=f"the share of upsets that end a node while the recorder lags; default: {LAGGING}",
    )
    parser.add_argument("--only", nargs="+", choices=GRAPHS, default=list(GRAPHS))
    parser.add_argument("--out", type=Path, help="a new folder; by default, one under runs/")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not 0 < options.minutes <= 1440 or options.seed < 0 or not 0 <= options.burners <= 256:
        parser.error("give 0 to 1440 minutes, a seed of 0 or more, and 0 to 256 burners")
    if not 0 <= options.lagging <= 1:
        parser.error("--lagging is a share, from 0 to 1")
    folder = new_folder(options.out, "soak")
    console, results = Console(stderr=options.json, width=120), {}
    with burning(options.burners):
        for name in options.only:
            seconds = 60 * options.minutes
            results[name] = soak(
                folder / name, GRAPHS[name], seconds, options.seed, options.lagging
            )
            console.print(table(str(folder / name), results[name]), "")
    met = all(row["met"] is not False for rows in results.values() for row in rows)
    if options.json:
        print(json.dumps({"result": "pass" if met else "fail", "run": str(folder)} | results))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
