"""A small scene on a real graph. Waits are on conditions, and verdicts on the plant's truth."""

import json
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from interlock import load_robot, load_scene, operator
from interlock.authority.key import Key
from interlock.client import Arm
from interlock.records import Cause, Progress
from interlock.transport import AuthorityError
from interlock_ros.diagnostics import diagnoses
from interlock_ros.graph import Graph
from interlock_ros.roster import VARIABLE
from interlock_ros.supervisor import START, Supervisor
from interlock_ros.transport import attach
from interlock_sim.judge import judge
from interlock_sim.truth import Truth

DT = 1 / 30
PATIENCE = 120.0
"""Seconds of steady time after which a wait has failed, however slow the host."""
INTERLOCK = [sys.executable, "-m", "interlock_cli"]

CAMERA = {"name": "eye", "pose": {"position": [1.1, -0.5, 1.0], "look_at": [0.2, 0.2, 0.4]}}
WALL = {"name": "wall", "box": [0.35, 0.04, 0.7], "pose": {"position": [0.35, 0.28, 0.0]}}
ROOM = {
    "name": "room",
    "hollow": {"inside": [4.0, 4.0, 3.0], "wall": 0.1, "open": []},
    "pose": {"position": [0.0, 0.0, -0.75]},
}


def write_scene(folder, sim=None, **keys):
    """A Panda with room on its right. Only a camera can tell it of the wall on its left."""
    scene = {
        "robot": "panda",
        "clear": [{"lower": [-0.7, -0.7, -0.05], "upper": [0.7, 0.7, 1.1]}],
        "cameras": [CAMERA],
        "sim": {"objects": [ROOM, WALL], "cameras": {"eye": {"width": 160, "height": 120}}}
        | (sim or {}),
    }
    path = Path(folder) / "cell.yaml"
    path.write_text(json.dumps(scene | keys))
    return path


def sweep(turn, seconds, start=None):
    """Rows that turn the base by `turn` radians along a curve, so that a short cut would show."""
    part = np.linspace(0, 1, round(seconds / DT) + 1)[1:]
    rows = np.tile(load_robot("panda").home if start is None else start, (len(part), 1))
    rows[:, 0] += turn * part
    rows[:, 3] += 0.1 * abs(turn) * np.sin(np.pi * part)
    return rows


def off_path(truth, rows):
    """The furthest, in radians, that the arm ever was from the line through home and `rows`."""
    points = np.vstack((load_robot("panda").home, rows))[:, :7]
    starts, steps = points[:-1], np.diff(points, axis=0)
    offsets = truth.q[:, None, :7] - starts
    along = ((offsets * steps).sum(-1) / (steps**2).sum(-1)).clip(0, 1)
    return np.linalg.norm(offsets - along[..., None] * steps, axis=-1).min(axis=1).max()


def still_since(truth):
    """The time after which no joint was more than a milliradian from where it ended."""
    away = np.abs(truth.q - truth.q[-1]).max(axis=1) > 1e-3
    return truth.times[away][-1] if away.any() else truth.times[0]


def until(condition, pause=lambda: time.sleep(0.02)):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        pause()
    return found


def processes_of(roster):
    """Every live process that was started for this graph, found without the roster's help."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            folder = str(roster.folder)
            if process.environ().get(VARIABLE) == folder or folder in process.cmdline():
                found.append(process)
    return found


class Live:
    """A running graph, and a client's link to it."""

    def __init__(self, scene, supervisor, link):
        self.scene, self.supervisor, self.link = scene, supervisor, link
        self.roster = supervisor.graph.roster
        self.key = Key.load(self.roster.key)
        self.killed = set()

    @contextmanager
    def arm(self):
        """An owner whose leaving may go unanswered, because a test has broken the graph."""
        arm = Arm(self.link, self.scene).__enter__()
        try:
            yield arm
        finally:
            arm._turn.timeout = 0.5 if self.killed else arm._turn.timeout
            with suppress(AuthorityError):
                arm.__exit__(None)

    def move(self, arm, rows):
        arm.send(rows, DT)
        return arm.wait()

    def run_for(self, seconds):
        end = self.link.now() + seconds
        until(lambda: self.link.now() >= end, self.link.poll)

    def kill(self, name):
        child = self.supervisor.children.pop(name)
        child.kill()
        child.wait()
        self.killed.add(name)

    def restart(self, name):
        self.supervisor.start(name)
        self.killed.discard(name)

    def await_health(self):
        until(lambda: all(ok for ok, _ in diagnoses(self.link).values()))

    def recover(self):
        """Approve whatever fault there is, and wait until the gate would admit an owner."""

        def is_ready():
            operator.approve(self.link, self.key, timeout=1.0)
            return operator.status(self.link).result == "pass"

        until(is_ready, self.link.poll)
        self.await_health()

    def truth(self):
        """All that has happened until now."""
        now = self.link.now()

        def caught_up():
            truth = Truth.load(self.roster.run)
            return truth if len(truth.times) and truth.times[-1] >= now else None

        return until(caught_up, lambda: self.run_for(0.05))

    def contacts(self):
        return judge(self.truth(), self.scene).unpermitted

    def assert_moves(self):
        """A new owner can turn the base by 0.1 rad."""
        with self.arm() as arm:
            rows = sweep(-0.1, 0.5, arm.observe().positions)
            assert self.move(arm, rows).progress is Progress.DONE
        assert abs(self.truth().q[-1, 0] - rows[-1, 0]) < 0.005


def assert_stops_short_of_the_wall(graph):
    with graph.arm() as arm:
        home = arm.observe().positions
        receipt = graph.move(arm, sweep(1.3, 1.5, home))
        assert receipt.progress is Progress.BLOCKED
        assert receipt.cause in (Cause.OCCUPIED, Cause.UNSEEN)
        stopped = arm.observe().positions
        assert stopped[0] > 0.2
        assert graph.move(arm, np.linspace(stopped, home, 30)).progress is Progress.DONE
    assert not graph.contacts()


@contextmanager
def live(scene_path, annex=False):
    scene = load_scene(scene_path)
    with ExitStack() as stack:
        run = scene_path.parent / "run"
        supervisor = stack.enter_context(Supervisor(Graph(scene, run, annex=annex)))
        link = attach(supervisor.graph.roster, lead=0.06, check=supervisor.check)
        stack.enter_context(closing(link))
        link.await_nodes(timeout=START)
        yield Live(scene, supervisor, link)
