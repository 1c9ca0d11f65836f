"""Measures what the record costs: size, memory over an hour, and verifying against sha256sum.

The large run is a real run's records, written again and again under new boot ids.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from interlock.config.scene import Scene, load_scene
from interlock.evidence.recorder import Recorder
from interlock.evidence.recording import Recording
from interlock.evidence.schema import type_name
from interlock.evidence.verify import verify
from interlock.records import Record, Role
from interlock.result import Result
from interlock.routing import inputs
from interlock_sim.run import run_scene

MOST_MB_A_MINUTE, LEAST_SPEED, MOST_GROWTH_MB = 20.0, 0.5, 5.0
Timed = list[tuple[float, Record]]


def megabytes(run: Path) -> float:
    return sum(path.stat().st_size for path in (run / "record").iterdir()) / 1e6


def records_of(run: Path) -> Timed:
    kinds = {type_name(kind): kind for kind in inputs(Role.EVIDENCE)}
    found: list[tuple[int, int, float, Record]] = []
    with Recording(run) as recording:
        for number, batch in enumerate(recording.batches):
            for channel, starts in batch.starts.items():
                if kind := kinds.get(channel.type):
                    rows = zip(
                        starts, batch.times(channel), recording.read(batch, kind), strict=True
                    )
                    found += [(number, start, float(now), record) for start, now, record in rows]
    return [row[2:] for row in sorted(found, key=lambda row: row[:2])]


def rebooted(record: Any, lap: int) -> Any:
    changes = {}
    for name in (field.name for field in fields(record)):
        value = getattr(record, name)
        if name.endswith("boot") and value:
            changes[name] = f"{lap:04x}{value[4:]}"
        elif name == "certificate":
            changes[name] = rebooted(value, lap)
    return replace(record, **changes)


def laps(records: Timed, seconds: float) -> Iterator[Timed]:
    length = records[-1][0] + 0.02
    for lap in range(int(seconds / length) + 1):
        yield [(now + lap * length, rebooted(record, lap)) for now, record in records]


def record_large(run: Path, scene: Scene, records: Timed, minutes: float) -> dict[str, Any]:
    recorder, resident, spent, count = Recorder(run, scene), [], 0.0, 0
    for lap in laps(records, 60 * minutes):
        began = time.process_time()
        for now, record in lap:
            recorder.write(record, now)
            recorder.tick(now)
        spent, count = spent + time.process_time() - began, count + len(lap)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        resident.append(pages * resource.getpagesize() / 1e6)
    recorder.close(now)
    # Each file's index grows until it rotates, so compare peaks.
    third = max(1, len(resident) // 3)
    return {
        "minutes": now / 60,
        "files": len(list(run.glob("record/*.mcap"))),
        "microseconds_a_record": 1e6 * spent / count,
        "share_of_a_core": spent / now,
        "resident_mb_first_third": max(resident[:third]),
        "resident_mb_last_third": max(resident[-third:]),
    }


def timed(command: list[Any]) -> tuple[float, float]:
    """Seconds on the clock and of CPU, start-up included."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, sum(after[:2]) - sum(before[:2])


def race(run: Path) -> dict[str, Any]:
    commands = {
        "sha256sum": ["sha256sum", *sorted((run / "record").iterdir())],
        "verify": [sys.executable, "-m", "interlock_cli", "verify", run],
    }
    rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(5)]
    figures: dict[str, Any] = {"megabytes": megabytes(run)}
    for index, clock in enumerate(("wall", "cpu")):
        best = {name: min(one[name][index] for one in rounds) for name in commands}
        figures |= {f"{name}_{clock}_seconds": seconds for name, seconds in best.items()}
        figures[f"speed_by_{clock}"] = best["sha256sum"] / best["verify"]
    return figures


def measure(options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    scene = load_scene(options.scene)
    runs = options.runs or [
        run_scene(scene, seed, scratch / str(seed), gif=False).run for seed in range(options.seeds)
    ]
    rates = [60 * megabytes(run) / verify(run).seconds for run in runs]
    recording = record_large(scratch / "large", scene, records_of(runs[0]), options.minutes)
    verifying = race(scratch / "large")
    growth = recording["resident_mb_last_third"] - recording["resident_mb_first_third"]
    met = {
        "size": max(rates) <= MOST_MB_A_MINUTE,
        "memory": growth <= MOST_GROWTH_MB,
        "speed": verifying["speed_by_wall"] >= LEAST_SPEED,
    }
    return {
        "result": Result.PASS if all(met.values()) else Result.FAIL,
        "met": met,
        "mb_a_minute": rates,
        "recording": recording,
        "verifying": verifying,
    }


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.evidence", description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="runs of the scene; default: make some")
    parser.add_argument("--scene", default="shelf")
    parser.add_argument("--seeds", type=int, default=3, help="how many runs to make")
    parser.add_argument("--minutes", type=float, default=60.0, help="the large run's length")
    with tempfile.TemporaryDirectory() as scratch:
        figures = measure(parser.parse_args(), Path(scratch))
    print(json.dumps(figures, indent=1))
    return figures["result"] is not Result.PASS


if __name__ == "__main__":
    sys.exit(main())
