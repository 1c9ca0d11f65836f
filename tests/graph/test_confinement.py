"""A simulated run keeps to itself, and leaves nothing behind."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support.graph import INTERLOCK, PATIENCE, live, processes_of, sweep, until, write_scene

from interlock import load_scene
from interlock_ros import domain
from interlock_ros.graph import NODES, Graph
from interlock_ros.roster import Roster
from interlock_ros.supervisor import GraphError, Supervisor

SLOW_POLICY = {"policy": {"steps": [{"joints": {"panda_joint1": -2.5}, "speed": 0.05}]}}


def shared_memory(processes):
    """The files that they have mapped, by the kernel's account. LTTng's belong to the machine."""
    paths = {one.path for process in processes for one in process.memory_maps()}
    return {Path(path) for path in paths if path.startswith("/dev/shm/") and "lttng" not in path}


def left_behind(paths):
    """Ports from 7000 are not a domain's own, so another run on the machine may have them now."""

    def unused():
        # Listed first: a file that another run makes later may be missed by the search for users.
        files = {}
        for path in paths:
            for file in (path, Path(f"{path}_el"), path.with_name(f"sem.{path.name}_mutex")):
                with suppress(FileNotFoundError):
                    files[file, file.stat().st_ino] = path
        in_use = set()
        for process in psutil.process_iter(["memory_maps"]):
            in_use |= {Path(one.path) for one in process.info["memory_maps"] or ()}
        return {file for file, path in files.items() if path not in in_use}

    if found := unused():
        time.sleep(1.0)
        found &= unused()
    return sorted(found)


@contextmanager
def command(tmp_path):
    """`interlock run`, with its arm on the move."""
    arguments = ["run", write_scene(tmp_path, SLOW_POLICY), "--out", tmp_path / "run", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*INTERLOCK, *arguments], start_new_session=True, **pipes) as parent:
        try:
            assert "step 1/1" in parent.stderr.readline()
            (roster,) = Roster.running()
            yield parent, roster
        finally:
            parent.kill()


def test_two_runs_listen_only_on_loopback_and_do_not_see_each_other(tmp_path, monkeypatch):
    # A user's own settings must not widen a simulated run.
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_absent")
    for name in "ab":
        (tmp_path / name).mkdir()
    with live(write_scene(tmp_path / "a")) as a, live(write_scene(tmp_path / "b")) as b:
        assert a.roster.domain != b.roster.domain
        for graph in (a, b):
            children = graph.supervisor.children.values()
            assert len({child.pid for child in children}) == 6
            for process in (psutil.Process(), *(psutil.Process(one.pid) for one in children)):
                assert {one.laddr.ip for one in process.net_connections()} == {"127.0.0.1"}
            graph.await_health()
            names = sorted(graph.link.node.get_node_names())
            assert names == sorted([*NODES, "plant", graph.link.node.get_name()])

        with a.arm() as arm:
            a.move(arm, sweep(-0.3, 1.0))
        assert a.truth().q[-1, 0] == pytest.approx(-0.3, abs=0.01)
        assert abs(b.truth().q[:, 0]).max() < 1e-3


def test_the_nodes_are_never_given_the_simulators_key(tmp_path):
    source = write_scene(tmp_path)
    graph = Graph(load_scene(source), tmp_path / "run")
    try:
        for process in (one for one in graph.processes if one.name in NODES):
            given = json.loads(process.parameters.read_text())["/**"]["ros__parameters"]
            assert str(source) not in repr([given, process.arguments, graph.environment])
            assert "wall" not in Path(given["scene"]).read_text()
            assert load_scene(given["scene"]).sim is None
    finally:
        graph.close()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_an_ended_parent_leaves_nothing(tmp_path, how):
    with command(tmp_path) as (parent, roster):
        processes = processes_of(roster)
        assert len(processes) == 7, "five nodes, the plant and the keeper"
        memory = shared_memory([*processes, psutil.Process(parent.pid)])
        assert len(memory) >= 7
        os.killpg(parent.pid, how)
        output, errors = parent.communicate(timeout=PATIENCE)
    if how == signal.SIGINT:
        assert (parent.returncode, json.loads(output)["error"]) == (3, "interrupted")
        assert "Traceback" not in errors
    else:
        until(lambda: not processes_of(roster))
    assert not processes_of(roster)
    assert not roster.folder.exists()
    assert not left_behind(memory)


def test_a_killed_node_ends_the_run_by_name_and_leaves_nothing(tmp_path):
    with command(tmp_path) as (parent, roster):
        processes = processes_of(roster)
        memory = shared_memory(processes)
        (kernel,) = (one for one in processes if "kernel" in one.cmdline())
        kernel.kill()
        report = json.loads(parent.communicate(timeout=PATIENCE)[0])
    assert (parent.returncode, report["result"], report["unpermitted_contacts"]) == (
        3,
        "unknown",
        0,
    )
    assert report["error"] == "kernel was ended by SIGKILL"
    assert not processes_of(roster)
    assert not left_behind(memory)


def segment_of(child):
    files = (Path(file.path) for file in psutil.Process(child.pid).open_files())
    (lock,) = (one for one in files if one.match("/dev/shm/*_el") and "port" not in one.name)
    return lock.with_name(lock.name.removesuffix("_el"))


def test_a_nodes_segment_goes_when_it_is_replaced_or_asked_to_stop(graph):
    """Neither waits for the keeper. On hardware a node may have been started by hand, with none."""
    graph.await_health()
    killed = segment_of(graph.supervisor.children["hal"])
    graph.kill("hal")
    assert killed.exists()
    graph.restart("hal")
    graph.recover()
    assert not killed.exists()

    for name in NODES:
        child = graph.supervisor.children.pop(name)
        segment = segment_of(child)
        assert segment.exists()
        child.terminate()
        assert child.wait(PATIENCE) == 0
        assert not segment.exists()


def test_a_successor_does_not_take_the_port_of_a_node_that_died_unnoticed(tmp_path):
    def own_ports(name):
        entry = graph.roster.members / f"{name}.{supervisor.children[name].pid}"
        names = until(lambda: entry.exists() and entry.read_text()).split()
        return set(names) & set(domain.ports_of(graph.roster.domain))

    graph = Graph(load_scene(write_scene(tmp_path)), tmp_path / "run")
    with Supervisor(graph) as supervisor:
        dead = {name: own_ports(name) for name in supervisor.children}["hal"]
        # Frozen senders do not notice a death. Nor do any, if it falls between two messages.
        for child in supervisor.children.values():
            child.send_signal(signal.SIGSTOP)
        supervisor.children["hal"].kill()
        supervisor.children["hal"].wait()
        supervisor.start("hal")
        taken = own_ports("hal")
    assert dead and taken and not dead & taken


def test_a_failed_start_names_its_cause_and_leaves_nothing(tmp_path):
    graph = Graph(load_scene(write_scene(tmp_path)), tmp_path / "run")
    graph.environment["INTERLOCK_KEY"] = str(tmp_path / "run" / "signing.key")
    memory = set()
    with pytest.raises((GraphError, ValueError), match="key"), Supervisor(graph) as supervisor:
        until(lambda: supervisor.children["evidence"].poll() is not None)
        memory = shared_memory(processes_of(graph.roster))
        supervisor.check()
    assert not processes_of(graph.roster)
    assert not graph.roster.folder.exists()
    assert not left_behind(memory)


def test_only_a_runs_own_dead_segments_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(domain, "SHARED_MEMORY", tmp_path)
    for name in ("dead", "live", "foreign"):
        for file in (f"fastdds_{name}", f"fastdds_{name}_el", f"sem.fastdds_{name}_mutex"):
            (tmp_path / file).touch()
    with (tmp_path / "fastdds_live_el").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        domain.remove_segments(["fastdds_dead", "fastdds_live"])
    left = [path.name for path in tmp_path.iterdir()]
    assert len(left) == 6 and not any("dead" in name for name in left)


def test_a_port_that_another_run_is_opening_is_not_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(domain, "SHARED_MEMORY", tmp_path)
    (tmp_path / "fastdds_port7000").touch()
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        meanwhile = SimpleNamespace(
            sleep=lambda _: (tmp_path / "lock").rename(tmp_path / "fastdds_port7000_el")
        )
        monkeypatch.setattr(domain, "time", meanwhile)
        domain.remove_segments(["fastdds_port7000"])
    assert (tmp_path / "fastdds_port7000").exists()


def test_a_domain_that_is_claimed_or_in_use_is_not_taken(monkeypatch):
    first, claim = domain.claim()
    monkeypatch.setattr(domain, "DOMAINS", range(first, first + 1))
    with claim, pytest.raises(OSError, match="in use"):
        domain.claim()
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 7410 + 250 * first))
        with pytest.raises(OSError, match="in use"):
            domain.claim()
    again, claim = domain.claim()
    claim.close()
    assert again == first
