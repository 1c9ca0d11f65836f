"""Measures the ROS graph: start-up, chunk latency against a bare relay, traffic, and memory."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks import graph_nodes
from benchmarks.geometry.__main__ import table
from benchmarks.graph_nodes import HOPS, RELAYS
from interlock_msgs import msg
from rclpy.node import Node
from rich.console import Console
from ruamel.yaml import YAML
from std_msgs.msg import Float64MultiArray

from interlock import load_scene
from interlock.client import Arm
from interlock.commission import passes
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
Log = dict[Any, list[Any]]
STAGES = (Certificate, Permit, HalStatus)
ROWS, WARM_UP = 50, 10
MAX_RATIO, MAX_TRAFFIC_MB, MAX_MEMORY_MB = 2.0, 3.0, 300.0
MAX_HELP, MAX_ACTIVE = 0.2, 5.0


def latency(folder: Path, samples: int) -> list[Row]:
    """Milliseconds from a 50-row chunk published to the HAL's word that it is accepted"""
    # On the system's clock, with an ideal driver: no simulator competes for the cores.
    number, claim = domain.claim()
    settings = domain.confined(os.environ, number)
    os.environ.clear()
    os.environ.update(settings)
    cell = {
        "robot": "panda",
        "hardware": {"move": True},
        "clear": [{"lower": [-0.9, -0.9, -0.1], "upper": [0.9, 0.9, 1.3]}],
        "fixtures": [{"name": "table", "box": [0.5, 1, 0.4], "pose": {"position": [0.5, 0, 0.15]}}],
    }
    (folder / "cell.yaml").write_text(json.dumps(cell))
    scene = load_scene(folder / "cell.yaml")
    os.environ["XDG_STATE_HOME"] = str(folder)
    passes.save(scene, number, not_passed=())
    graph = Graph(scene, folder / "latency")
    helper, parameters = (graph_nodes.__file__,), graph.processes[0].parameters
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
            sent, heard = _sample(link, arm, scene.load_robot().home, samples + WARM_UP)
    shaping = np.loadtxt(folder / "latency" / "shaping.txt", ndmin=2)
    began = np.array(sent[Chunk][WARM_UP:])
    certified, permitted, accepted = _stages(heard, samples + WARM_UP)[:, WARM_UP:]
    during = (began[:, None] < shaping[:, 0]) & (shaping[:, 0] < certified[:, None])
    shaped = during @ shaping[:, 1]
    bare = {
        name: [at - sent[name][int(one.data[0])] for at, one in heard[name][WARM_UP:]]
        for name in RELAYS
    }
    measured = {
        "bare relay": bare["plain"],
        "bare relay, events executor, raw bytes": bare["raw"],
        "Interlock, apart from shaping": accepted - began - shaped,
        "  kernel": certified - began - shaped,
        "  gate": permitted - certified,
        "  HAL": accepted - permitted,
        "shaping": shaped,
    }
    rows = []
    for name, spans in measured.items():
        p50, p99 = 1000 * np.nanpercentile(spans, (50, 99))
        ratio = float(np.nanmedian(spans) / np.median(bare["plain"]))
        lost = int(np.isnan(spans).sum())
        met = ratio <= MAX_RATIO and not lost if name.startswith("Interlock") else ""
        rows.append(
            {"path": name, "p50": p50, "p99": p99, "×_relay": ratio, "lost": lost, "met": met}
        )
    return rows


def _sample(link: RosTransport, arm: Arm, home: Any, count: int) -> tuple[Log, Log]:
    """Send chunks to the graph and to the relays in turn. Return what was sent, and heard."""
    # No executor spins this node: its messages are taken later, with the time each was published.
    node = Node("observer", context=link.node.context)
    topics = {kind: (getattr(msg, kind.__name__), topic_name(kind)) for kind in STAGES}
    topics |= {name: (Float64MultiArray, f"{name}{HOPS}") for name in RELAYS}
    taps = {key: node.create_subscription(*topics[key], lambda _: None, QOS) for key in topics}
    inlets = {name: node.create_publisher(Float64MultiArray, f"{name}0", 10) for name in RELAYS}
    while not all(node.count_publishers(f"{r}{hop + 1}") for r in RELAYS for hop in range(HOPS)):
        arm.sleep(0.5)
    sent, heard, publish = defaultdict(list), defaultdict(list), link.publish

    def timed(key: Any, send: Callable[[Any], None], message: Any) -> None:
        sent[key].append(time.time())
        send(message)
        # The client is idle while a chunk is on its way, whichever way that is.
        time.sleep(0.02)

    link.publish = lambda one: timed(Chunk, publish, one) if type(one) is Chunk else publish(one)
    start, random = arm.now(), np.random.default_rng(0)
    for number in range(count):
        ahead = arm.now() - start + DT * np.arange(1, ROWS + 1)
        rows = home + np.outer(np.sin(0.8 * ahead), (0.6, 0.15, 0, 0.15, 0.2, 0, 0.3, 0))
        arm.send(rows, DT)
        for name, inlet in inlets.items():
            arm.sleep(random.uniform(0.03, 0.06))
            timed(name, inlet.publish, Float64MultiArray(data=[number, *rows.ravel()]))
        arm.sleep(random.uniform(0.03, 0.06) if number < count - 1 else 1.0)
        for key, tap in taps.items():
            while taken := tap.handle.take_message(tap.msg_type, key in STAGES):
                message = cdr.decode(key, taken[0]) if key in STAGES else taken[0]
                heard[key].append((taken[1]["source_timestamp"] / 1e9, message))
    node.destroy_node()
    return sent, heard


def _stages(heard: Log, count: int) -> Any:
    """When each chunk was first certified, permitted and accepted; NaN if it never was."""
    times = np.full((len(STAGES), count), np.nan)
    chunks = {one.digest: one.chunk for _, one in heard[Certificate]}
    for row, kind in zip(times, STAGES, strict=True):
        for at, record in reversed(heard[kind]):
            one = getattr(record, "certificate", record)
            if number := chunks.get(one.motion if kind is HalStatus else one.digest):
                row[number - 1] = at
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


def start(folder: Path, samples: int) -> list[Row]:
    """Seconds from starting the command, over five starts"""
    command, spans = [sys.executable, "-P", "-m", "interlock_cli"], defaultdict(list)
    for number in range(5):
        began = time.monotonic()
        subprocess.run([*command, "--help"], stdout=subprocess.DEVNULL, check=True)
        spans["interlock --help", MAX_HELP].append(time.monotonic() - began)
        serve = [*command, "run", "shelf", "--no-policy", "--out", folder / f"start{number}"]
        began = time.monotonic()
        with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as graph:
            active = any(b"is running" in line for line in graph.stderr)
            spans["the graph of shelf is active", MAX_ACTIVE].append(time.monotonic() - began)
            graph.terminate()
        if not active:
            raise RuntimeError("`interlock run shelf --no-policy` did not start")
    return [
        {
            "until": name,
            "median": float(np.median(taken)),
            "longest": max(taken),
            "limit": most,
            "met": bool(np.median(taken) <= most),
        }
        for (name, most), taken in spans.items()
    ]


def _peak_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def main() -> int:
    sections = {"start": start, "world": world, "latency": latency}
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
