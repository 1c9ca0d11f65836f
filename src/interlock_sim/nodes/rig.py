"""The ways to connect a scripted policy to a plant through the ROS graph."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from interlock.client import Arm
from interlock.config.scene import Scene
from interlock_ros.graph import Graph
from interlock_ros.interfaces import Sight
from interlock_ros.roster import Roster
from interlock_ros.supervisor import START, Supervisor
from interlock_sim.episode import Session

LEAD = 0.06
"""A scripted policy simulates its own latency, so the host's must not add to it."""


@contextmanager
def graph(scene: Scene, seed: int, out: Path, policy: str) -> Iterator[Session]:
    """Through five nodes in five processes, with the plant in a sixth."""
    described = Graph(scene, out, seed=seed, annex=True)
    with (
        Supervisor(described) as supervisor,
        attached(scene, described.roster, policy, supervisor.check) as session,
    ):
        yield session


@contextmanager
def attached(
    scene: Scene, roster: Roster, policy: str, check: Callable[[], None] = lambda: None
) -> Iterator[Session]:
    """To a graph that has been started."""
    # ROS loads while the nodes are starting.
    from interlock_ros.transport import attach
    from interlock_ros.wire import Wire

    seen: deque[Sight] = deque(maxlen=1)
    with closing(attach(roster, lead=LEAD, check=check)) as link:
        Wire(link.node, []).listen([Sight], seen.append)
        link.await_nodes(timeout=START)
        with Arm(link, scene.without_sim(), policy=policy) as arm:
            while not seen:
                arm.observe()
            yield Session(arm, lambda: dict(zip(seen[0].names, seen[0].poses, strict=True)))
