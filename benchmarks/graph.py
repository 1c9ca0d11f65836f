"""Measures the ROS graph: chunk latency against a bare relay, world traffic, and memory."""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.geometry.__main__ import table
from benchmarks.graph_nodes import HOPS, RELAYS
from interlock_msgs import msg
from rich.console import Console
from ruamel.yaml import YAML
from std_msgs.msg import Float64MultiArray

from interlock import load_scene
from interlock.client import Arm
from interlock.config.reading import read_yaml
from interlock.evidence import cdr
from interlock.evidence.schema import topic_name
from interlock.files import find
from interlock.records import Certificate, Chunk, HalStatus, Permit, Role, WorldUpdate
from interlock_ros import domain
from interlock_ros.graph import Graph, Process
from interlock_ros.supervisor import START, Supervisor
from interlock_ros.transport import RosTransport, attach
from interlock_ros.wire import QOS
from interlock_sim.config import sim_config
from interlock_sim.episode import Ending, play
from interlock_sim.nodes.rig import attached
from interlock_sim.policy import DT, ScriptedPolicy

Row = dict[str, Any]
ROWS, PERIOD, WARM_UP = 50, 0.2, 10
MAX_RATIO, MAX_TRAFFIC_MB, MAX_MEMORY_MB = 2.0, 3.0, 300.0


def latency(folder: Path, samples: int) -> list[Row]:
    """Milliseconds from a 50-row chunk published to the HAL's word that it is accepted"""
    # On the system's clock, with an ideal driver: no simulator competes for the cores.
    number, claim = domain.claim()
    settings = domain.confined(os.environ, number)
    os.environ.clear()
    os.environ.update(settings, PYTHONPATH=str(Path(__file__).parents[1]))
    cell = {
        "robot": "panda",
        "clear": [{"lower": [-0.9, -0.9, -0.1], "upper": [0.9, 0.9, 1.3]}],
        "fixtures": [{"name": "table", "box": [0.5, 1, 0.4], "pose": {"position": [0.5, 0, 0.15]}}],
    }
    (folder / "cell.yaml").write_text(json.dumps(cell))
    scene = load_scene(folder / "cell.yaml")
    graph = Graph(scene, folder / "latency")
    helper, parameters = ("-m", "benchmarks.graph_nodes"), graph.processes[0].parameters
    graph.processes = [
        *(
            replace(one, arguments=(*helper, "kernel")) if one.name == Role.KERNEL else one
            for one in graph.processes
        ),
        Process("plant", ("-m", "interlock_sim.nodes.ideal"), parameters),
        *(
            Process(f"{relay}{hop}", (*helper, relay, str(hop)), parameters)
            for relay in RELAYS
            for hop in range(HOPS)
        ),
    ]
    with (
        claim,
        Supervisor(graph) as supervisor,
        closing(attach(graph.roster, check=supervisor.check)) as link,
    ):
        link.await_nodes(timeout=START)
        with Arm(link, scene) as arm:
            times = _sample(link, arm, scene.load_robot().home, samples + WARM_UP)
    shaping = np.loadtxt(folder / "latency" / "shaping.txt", ndmin=2)
    sent, certified, permitted, accepted = np.array(times.pop("chunk"))[WARM_UP:].T
    during = (sent[:, None] < shaping[:, 0]) & (shaping[:, 0] < certified[:, None])
    shaped = during @ shaping[:, 1]
    bare = {relay: np.array(spans[WARM_UP:]) for relay, spans in times.items()}
    measured = {
        "bare relay": bare["plain"],
        "bare relay, events executor, raw bytes": bare["raw"],
        "Interlock, apart from shaping": accepted - sent - shaped,
        "  kernel": certified - sent - shaped,
        "  gate": permitted - certified,
        "  HAL": accepted - permitted,
        "shaping": shaped,
    }
    rows = []
    for name, spans in measured.items():
        p50, p99 = 1000 * np.percentile(spans, (50, 99))
        ratio = float(np.median(spans) / np.median(bare["plain"]))
        met = ratio <= MAX_RATIO if name.startswith("Interlock") else ""
        rows.append({"path": name, "p50": p50, "p99": p99, "×_relay": ratio, "met": met})
    return rows


def _sample(link: RosTransport, arm: Arm, home: Any, count: int) -> dict[str, list[Any]]:
    """Take turns between the graph and the relays. Each ends when its last node has published."""
    node, times = link.node, {name: [] for name in ("chunk", *RELAYS)}
    heard: dict[Any, list[tuple[float, Any]]] = {}

    def overhear(key: Any, kind: Any, topic: str) -> None:
        def keep(data: bytes, info: dict[str, int]) -> None:
            heard[key].append((info["source_timestamp"] / 1e9, data))

        heard[key] = []
        node.create_subscription(kind, topic, keep, QOS, raw=True)

    def first(kind: Any, wanted: Callable[[Any], bool]) -> tuple[float, Any]:
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            while heard[kind]:
                at, data = heard[kind].pop(0)
                if wanted(record := data if kind in RELAYS else cdr.decode(kind, data)):
                    return at, record
            link.poll()
        raise RuntimeError(f"no answer from {kind}: {arm.receipt}")

    for kind in (Certificate, Permit, HalStatus):
        overhear(kind, getattr(msg, kind.__name__), topic_name(kind))
    inlets = {name: node.create_publisher(Float64MultiArray, f"{name}0", 10) for name in RELAYS}
    for name in RELAYS:
        overhear(name, Float64MultiArray, f"{name}{HOPS}")
    while not all(node.count_publishers(f"{r}{hop + 1}") for r in RELAYS for hop in range(HOPS)):
        arm.sleep(0.5)

    # The client is idle while a message is on its way, whichever way that is.
    publish, stamps = link.publish, []

    def timed(record: Any) -> None:
        if isinstance(record, Chunk):
            stamps.append(time.time())
        publish(record)
        time.sleep(0.02 if isinstance(record, Chunk) else 0)

    link.publish = timed
    start, random = arm.now(), np.random.default_rng(0)
    for _ in range(count):
        ahead = arm.now() - start + DT * np.arange(1, ROWS + 1)
        rows = home + np.outer(np.sin(0.8 * ahead), (0.6, 0.15, 0, 0.15, 0.2, 0, 0.3, 0))
        number = arm.send(rows, DT).chunk
        certified, certificate = first(Certificate, lambda one, n=number: one.chunk == n)
        permitted, _ = first(Permit, lambda one, n=number: one.certificate.chunk == n)
        accepted, _ = first(HalStatus, lambda one, c=certificate: one.motion == c.digest)
        times["chunk"].append((stamps[-1], certified, permitted, accepted))
        for name, inlet in inlets.items():
            arm.sleep(random.uniform(0.5, 1) * PERIOD / 4)
            message, sent = Float64MultiArray(data=rows.ravel().tolist()), time.time()
            inlet.publish(message)
            time.sleep(0.02)
            times[name].append(first(name, bool)[0] - sent)
        arm.sleep(random.uniform(0.5, 1) * PERIOD / 4)
    return times


def world(folder: Path, samples: int) -> list[Row]:
    """The shelf scene, with three 640×480 cameras at 10 Hz"""
    cell = read_yaml(find("shelf", "scenes"))
    cell["sim"]["cameras"] = {
        camera["name"]: cell["sim"]["cameras"].get(camera["name"], {})
        | {"width": 640, "height": 480, "rate": 10}
        for camera in cell["cameras"]
    }
    YAML(typ="safe").dump(cell, folder / "shelf.yaml")
    scene = load_scene(folder / "shelf.yaml")
    config, sizes = sim_config(scene), []
    policy, graph = ScriptedPolicy(scene, config, 0), Graph(scene, folder / "world")
    with (
        Supervisor(graph) as supervisor,
        closing(attach(graph.roster)) as listener,
    ):
        topic = topic_name(WorldUpdate)
        listener.node.create_subscription(msg.WorldUpdate, topic, sizes.append, QOS, raw=True)
        with attached(scene, graph.roster, policy.identity, supervisor.check) as session:
            began = time.monotonic()
            episode = play(session, policy, config, lambda _: listener.poll())
            factor = (episode.end - episode.start) / (time.monotonic() - began)
        memory = {name: _peak_mb(child.pid) for name, child in supervisor.children.items()}
    if episode.ending is not Ending.FINISHED:
        raise RuntimeError(f"the task did not finish: {episode.ending}: {episode.note}")
    stamps = np.array([cdr.decode(WorldUpdate, data).stamp for data in sizes])
    each_second = np.bincount((stamps - stamps[0]).astype(int), list(map(len, sizes))) / 1e6
    figures = {
        "world traffic, MB/s": (each_second.sum() / np.ptp(stamps), MAX_TRAFFIC_MB),
        "  in the busiest second": (each_second.max(), None),
        "bridge, peak MB": (memory[Role.BRIDGE], MAX_MEMORY_MB),
        "kernel, peak MB": (memory[Role.KERNEL], MAX_MEMORY_MB),
        "real-time factor": (factor, None),
    }
    return [
        {
            "figure": name,
            "value": value,
            "limit": most or "",
            "met": bool(value <= most) if most else "",
        }
        for name, (value, most) in figures.items()
    ]


def _peak_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def main() -> int:
    sections = {"world": world, "latency": latency}
    parser = argparse.ArgumentParser("python -m benchmarks.graph", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--samples", type=int, default=300, help="chunks to time (default: 300)")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    console, results = Console(stderr=options.json, width=120), {}
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            results[name] = sections[name](Path(folder), options.samples)
            console.print(table(sections[name].__doc__, results[name]), "")
    met = all(row["met"] is not False for rows in results.values() for row in rows)
    load = os.getloadavg()[0]
    console.print(f"Load average: {load:.1f}, on {os.cpu_count()} cores")
    if options.json:
        print(json.dumps({"result": "pass" if met else "fail", "load": load} | results))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
