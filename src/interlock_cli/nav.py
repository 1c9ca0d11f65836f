"""`interlock battery nav`."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from interlock.config.reading import blame, choose
from interlock.files import write_json
from interlock.folders import new_folder
from interlock.result import Result
from interlock_cli.report import finish, needs_ros
from interlock_sim.battery.plan import seed_range
from interlock_sim.mobile import battery, bench, in_gazebo
from interlock_sim.mobile.plant import Engine


def nav(
    seeds: str, only: list[str], out: Path | None, keep: bool, graph: bool, sim: str, as_json: bool
) -> NoReturn:
    offered = [name for name, one in battery.SCENARIOS.items() if one.graph or not graph]
    with blame("--only"):
        names = [choose("scenario", name, offered) for name in dict.fromkeys(only)] or offered
    with blame("--sim"):
        engine = Engine(choose("simulator", sim, map(str, Engine)))
    with blame("--seeds"):
        chosen = seed_range(seeds)
    if engine is Engine.GAZEBO:
        in_gazebo.environment()
    rig: bench.Rig = bench.in_process
    if graph:
        needs_ros()
        from interlock_sim.nodes.mobile_rig import graph as rig

    folder, trials = new_folder(out, "nav"), []
    with suppress(KeyboardInterrupt):
        for seed in chosen:
            for name in names:
                run = folder / "runs" / f"{name}-{seed}"
                trials.append(battery.run_scenario(name, seed, run, engine, rig))
                print(trials[-1].line(), file=sys.stderr)
                if trials[-1].result is Result.PASS and not keep:
                    shutil.rmtree(run)
    report = battery.report(trials, len(chosen) * len(names))
    report |= {"simulator": engine, "graph": graph, "run": str(folder)}
    write_json(folder / "report.json", report)
    lines = [f"{report['result']}: {report['summary']}", f"report: {folder}/report.json"]
    finish(report, lines, as_json)
