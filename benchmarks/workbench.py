"""Measures the workbench: opening and scrubbing a long run, and what watching costs the nodes.

The long run is a real run's records, written again and again at later times.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields, is_dataclass, replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import msgspec
import numpy as np
import psutil
import viser
import zstandard
from benchmarks.evidence import megabytes, rebooted, records_of
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from interlock.config.scene import load_scene
from interlock.evidence.recorder import Recorder
from interlock.evidence.recording import Recording
from interlock_sim.run import run_scene

MOST_OPEN, MOST_STEP, MOST_SLOWING = 3.0, 0.05, 1.05
PATIENCE = 600.0
TURNS = ("alone", "watched", "watched", "alone", "alone", "watched")
_TIMES = {"stamp", "until", "deadline", "measured_at"}


def later(record: Any, seconds: float) -> Any:
    changes = {}
    for name in (field.name for field in fields(record)):
        if name in _TIMES:
            changes[name] = getattr(record, name) + seconds
        elif is_dataclass(value := getattr(record, name)):
            changes[name] = later(value, seconds)
    return replace(record, **changes)


def record_long(real: Path, out: Path, minutes: float) -> None:
    records = records_of(real)
    with Recording(real) as recording:
        recorder, length = Recorder(out, recording.scene), records[-1][0] + 0.02
    for lap in range(int(60 * minutes / length) + 1):
        for now, record in records:
            recorder.write(later(rebooted(record, lap), lap * length), now + lap * length)
            recorder.tick(now + lap * length)
    recorder.close(now + lap * length)


@contextmanager
def served(*arguments: object) -> Iterator[tuple[psutil.Process, str]]:
    command = [sys.executable, "-m", "interlock_cli", "view", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield (
                psutil.Process(process.pid),
                re.findall(r"[\d.]+:\d+", process.stdout.readline())[0],
            )
        finally:
            process.terminate()


class Viewer:
    """Speaks as viser's page does, and draws nothing."""

    def __init__(self, address: str, stack: ExitStack) -> None:
        options = {"origin": f"http://{address}", "subprotocols": [f"viser-v{viser.__version__}"]}
        self._line = stack.enter_context(
            connect(f"ws://{address}", max_size=None, max_queue=None, **options)
        )
        self._named: dict[str, str] = {}
        self._send(
            type="ViewerCameraMessage",
            **{"wxyz": (1, 0, 0, 0), "position": (2, 2, 2), "look_at": (0, 0, 0), "fov": 1.0},
            **{"up_direction": (0, 0, 1), "near": 0.01, "far": 100.0},
            **{"image_height": 800, "image_width": 1200},
        )

    def _send(self, **message: Any) -> None:
        self._line.send(msgspec.msgpack.encode(message))

    def set(self, label: str, value: object) -> None:
        self._send(type="GuiUpdateMessage", uuid=self._named[label], updates={"value": value})

    def until(self, text: str) -> None:
        """Take messages until some HTML holds this text."""
        deadline = time.monotonic() + PATIENCE
        while True:
            data = self._line.recv(deadline - time.monotonic())
            size, packed = np.frombuffer(data[:16], "<u8").tolist()
            inner = zstandard.decompress(data[16 : 16 + packed], size)
            for message in msgspec.msgpack.decode(inner)["messages"]:
                if label := message.get("props", {}).get("label"):
                    self._named[label] = message["uuid"]
            if text.encode() in inner:
                return


def cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def settle(process: psutil.Process) -> None:
    while process.cpu_percent(2.0) > 4:
        pass


def opening(run: Path) -> dict[str, Any]:
    """From the command's start until the robot, its world and the whole timeline have been sent."""
    began = time.perf_counter()
    with served(run) as (process, address), ExitStack() as stack:
        viewer = Viewer(address, stack)
        viewer.until('class="lanes"')
        figures = {"open_seconds": time.perf_counter() - began, "open_cpu_seconds": cpu(process)}
        settle(process)
        figures["cpu_seconds_until_idle"] = cpu(process)
        rng = np.random.default_rng(0)
        drags = {"jump": rng.permutation(100) / 100, "drag": np.linspace(0.7, 0.6, 100)}
        for name, shares in drags.items():
            before, spans = cpu(process), []
            for share in shares:
                began = time.perf_counter()
                viewer.set("Time", float(share))
                viewer.until('class="clock"')
                spans.append(time.perf_counter() - began)
            figures[f"{name}_p50_p95_seconds"] = np.percentile(spans, (50, 95)).tolist()
            figures[f"{name}_cpu_seconds"] = (cpu(process) - before) / len(shares)
        return figures | {"resident_mb": process.memory_info().rss / 1e6}


def in_chromium(run: Path) -> float:
    """Seconds from the command's start until a browser that was open shows the timeline."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, began = browser.new_page(), time.perf_counter()
        with served(run) as (_, address):
            page.goto(f"http://{address}", timeout=0)
            page.wait_for_selector(".lanes", state="attached", timeout=0)
            seconds = time.perf_counter() - began
            browser.close()
    return seconds


def _watch(address: str) -> None:
    with ExitStack() as stack:
        viewer = Viewer(address, stack)
        viewer.until(">LIVE<")
        with suppress(ConnectionClosed):
            viewer.until("nothing says this")


def watching(scratch: Path, samples: int) -> dict[str, Any]:
    """`benchmarks.graph`'s latency in milliseconds, alone and watched, in alternate turns."""
    from benchmarks.graph import latency

    os.environ["XDG_RUNTIME_DIR"] = str(scratch)
    turns: dict[str, list[list[float]]] = {"alone": [], "watched": []}
    shares = []
    for number, turn in enumerate(TURNS):
        (folder := scratch / f"turn{number}").mkdir()
        with ExitStack() as stack:
            if turn == "watched":
                process, address = stack.enter_context(served())
                page = get_context("spawn").Process(target=_watch, args=(address,))
                page.start()
                settle(process)
                before = cpu(process), time.perf_counter()
            (row,) = (one for one in latency(folder, samples) if "Interlock" in one["path"])
            if turn == "watched":
                shares.append((cpu(process) - before[0]) / (time.perf_counter() - before[1]))
        if turn == "watched" and (page.join() or page.exitcode):
            raise RuntimeError("the workbench never showed the graph live")
        turns[turn].append([row["p50"], row["p99"]])
    alone, watched = (np.median(spans, axis=0)[0] for spans in turns.values())
    return {"p50_p99_ms": turns, "slowing": watched / alone, "share_of_a_core": np.mean(shares)}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.workbench", description=__doc__)
    parser.add_argument("--only", choices=("opening", "watching"))
    parser.add_argument("--run", type=Path, help="a long run; default: make one from `intruder`")
    parser.add_argument("--samples", type=int, default=100, help="chunks in each of six turns")
    options, figures, met = parser.parse_args(), {}, {}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if options.only != "watching":
            if not (run := options.run):
                real = run_scene(load_scene("intruder"), 0, scratch / "real", gif=False).run
                record_long(real, run := scratch / "long", 10.0)
            figures = {"megabytes": megabytes(run), **opening(run)}
            if shutil.which("chromium"):
                figures["open_in_chromium_seconds"] = in_chromium(run)
            met["opens"] = figures["open_seconds"] <= MOST_OPEN
            met["scrubs"] = figures["jump_p50_p95_seconds"][1] <= MOST_STEP
        if options.only != "opening":
            figures |= watching(scratch, options.samples)
            met["watching"] = bool(figures["slowing"] <= MOST_SLOWING)
    print(json.dumps({"met": met, "load": os.getloadavg()[0], **figures}, indent=1))
    return not all(met.values())


if __name__ == "__main__":
    sys.exit(main())
