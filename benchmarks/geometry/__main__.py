"""Measures the kernel and the world against their targets, with the peers in the same run."""

import argparse
import json
import os
import sys

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from benchmarks.geometry import accuracy, contacts, speed
from benchmarks.geometry.arms import ARMS
from benchmarks.geometry.rig import Plan, Row
from rich.console import Console
from rich.table import Table

SECTIONS = {
    "contacts": contacts.missed_contacts,
    "accuracy": accuracy.false_stops,
    "integrate": speed.integration,
    "check": speed.checking,
    "traffic": speed.traffic,
    "scale": speed.scale,
}
TUNING_SEEDS, REPORT_SEEDS = range(3), range(2000, 2012)


def seed_range(text: str) -> range:
    first, last = map(int, text.split(":"))
    if not 0 <= first < last:
        raise ValueError(text)
    return range(first, last)


def table(title: str | None, rows: list[Row]) -> Table:
    result = Table(*(key.replace("_", " ") for key in rows[0]), title=title, box=None)
    for row in rows:
        result.add_row(*map(_cell, row.values()))
    return result


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "[bold red]NO"
    if isinstance(value, float):
        return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.geometry", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--arms", nargs="+", choices=ARMS, help="default: all; if quick, panda")
    parser.add_argument("--quick", action="store_true", help="three cells, on the tuning seeds")
    parser.add_argument("--seeds", type=seed_range, metavar="A:B", help="default: 2000:2012")
    parser.add_argument("--poses", type=int, default=25, help="in each band and cell (default: 25)")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.poses < 2:
        parser.error("--poses must be at least 2")
    plan = Plan(
        arms=tuple(options.arms or (["panda"] if options.quick else ARMS)),
        seeds=options.seeds or (TUNING_SEEDS if options.quick else REPORT_SEEDS),
        poses=options.poses,
        quick=options.quick,
    )
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    console, results = Console(stderr=options.json, width=120), {}
    for name in options.only:
        with console.status(f"Measuring: {name}"):
            results[name] = list(SECTIONS[name](plan))
        console.print(table(SECTIONS[name].__doc__, results[name]), "")
    met = all(row["met"] for rows in results.values() for row in rows)
    if options.json:
        seeds = f"{plan.seeds.start}:{plan.seeds.stop}"
        print(json.dumps({"result": "pass" if met else "fail", "seeds": seeds} | results))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
