"""Runs the `nav` battery's scenarios through the ROS graph."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient

from interlock.authority.key import Key
from interlock.authority.navigation import ALIVE, NAVIGATE
from interlock.clock import is_fresh
from interlock.config.scene import Scene
from interlock.records import Goal, NavigatorStatus, Role
from interlock.transport import Transport
from interlock_ros.graph import NODES, Graph
from interlock_ros.nav2 import goal_message
from interlock_ros.supervisor import START, Supervisor
from interlock_ros.transport import RosTransport, attach
from interlock_ros.wire import Wire
from interlock_sim.mobile.bench import Host
from interlock_sim.mobile.plant import Engine

LEAD = 0.03
SPEED = 10.0
"""The most simulated seconds in each real one. The slowest process sets the pace."""


class GraphHost:
    """Implements `Host`."""

    # The clock may lead the client by LEAD, and the gate and the HAL each by a period.
    latency = 0.12

    def __init__(self, supervisor: Supervisor, link: RosTransport) -> None:
        self.supervisor, self.link = supervisor, link
        self.transport: Transport = link
        self.key = Key.load(supervisor.graph.roster.key)
        self._direct = ActionClient(link.node, NavigateToPose, NAVIGATE)
        self._heard: deque[NavigatorStatus] = deque(maxlen=1)
        Wire(link.node, []).listen([NavigatorStatus], self._heard.append)

    def kill(self, role: Role) -> None:
        child = self.supervisor.children.pop(role)
        child.kill()
        child.wait()
        self._heard.clear()

    def restart(self, role: Role) -> None:
        self.supervisor.start(role)

    def send_directly(self, goal: Goal) -> None:
        deadline = time.monotonic() + START
        while not self._direct.server_is_ready() and time.monotonic() < deadline:
            self.link.poll()
        self._direct.send_goal_async(goal_message(goal))

    def is_connected(self) -> bool:
        now = self.link.now()
        return any(
            one.has_map and one.has_controller and is_fresh(one.answered_at, now, ALIVE)
            for one in self._heard
        )

    def memory(self) -> dict[str, float]:
        def resident(role: Role) -> float:
            pages = Path(f"/proc/{self.supervisor.children[role].pid}/statm").read_text().split()[1]
            return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

        return {role: resident(role) for role in NODES}


@contextmanager
def graph(scene: Scene, seed: int, out: Path, engine: Engine) -> Iterator[Host]:
    """Five nodes, the plant and the stand-in navigator, each in its own process."""
    described = Graph(scene, out, seed=seed, annex=True, sim={"engine": engine, "speed": SPEED})
    with (
        Supervisor(described) as supervisor,
        closing(attach(described.roster, lead=LEAD, check=supervisor.check)) as link,
    ):
        link.await_nodes(timeout=START)
        yield GraphHost(supervisor, link)
