"""The client's and the operator's way to a running graph."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from rclpy.context import Context
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.records import Cause, Record, Role
from interlock.routing import inputs, outputs
from interlock.transport import AuthorityError
from interlock_ros.domain import confined
from interlock_ros.graph import NODES
from interlock_ros.process import drain, ros_time
from interlock_ros.roster import GUEST, Roster
from interlock_ros.wire import Pacer, Wire, unannounced

START = 30.0
"""Seconds for which a client waits for a graph that is still starting."""
_UNHEARD = 0.1
"""Seconds without a poll after which a simulator's clock is read afresh."""


class RosTransport:
    """Implements `interlock.transport.Transport`, on a node of its own and with no thread.

    A simulator stays within `lead` seconds of this client, if a lead is given. `check` is called at
    each poll, and may raise to end a wait.
    """

    def __init__(
        self,
        context: Context,
        simulated: bool,
        *,
        namespace: str = "",
        lead: float | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        self.node = Node(
            f"interlock_client_{os.getpid()}",
            context=context,
            namespace=namespace,
            use_global_arguments=False,
            start_parameter_services=False,
            parameter_overrides=[Parameter("use_sim_time", value=simulated)],
        )
        self.closing = ExitStack()
        """What `close` undoes."""
        self._check, self._simulated = check, simulated
        self._spun_at = math.inf  # Infinite until the first spin, and during one.
        self._inbox: list[Record] = []
        self._wire = Wire(self.node, outputs(Role.CLIENT))
        self._wire.listen(inputs(Role.CLIENT), lambda record: self._inbox.append(record))
        self._pacer = Pacer(self.node, self.node.get_name(), lead) if lead else None
        self._executor = EventsExecutor(context=context)
        self._executor.add_node(self.node)

    def await_nodes(self, roles: Collection[Role] = NODES, timeout: float = START) -> None:
        """Wait until those nodes would answer this client, and the clock has been heard."""
        deadline = time.monotonic() + timeout
        while True:
            missing = sorted({*self._wire.unheard(), *unannounced(self.node)} & {*roles})
            if not missing and self.now() > 0:
                return
            if time.monotonic() > deadline:
                what = ", ".join(missing) or "/clock"
                raise AuthorityError(Cause.STARTING, f"no word from {what}; is the graph running?")
            self.poll()

    @contextmanager
    def watching(self, check: Callable[[], None]) -> Iterator[None]:
        """Use another `check` inside the block."""
        before, self._check = self._check, check
        try:
            yield
        finally:
            self._check = before

    def now(self) -> float:
        # /clock is not heard while a policy thinks, and its chunk would seem to be that old.
        if self._simulated and time.monotonic() - self._spun_at > _UNHEARD:
            self._spin(0.0)
        return ros_time(self.node)

    def publish(self, record: Record) -> None:
        self._wire.publish(record)

    def poll(self) -> list[Record]:
        self._check()
        if self._pacer and self.now() > 0:
            self._pacer.reached(self.now())
        self._spin(0.02)
        records, self._inbox = self._inbox, []
        return records

    def _spin(self, wait: float) -> None:
        self._spun_at = math.inf
        self._executor.spin_once(wait)
        drain(self._executor)
        self._spun_at = time.monotonic()

    def close(self) -> None:
        self._spun_at = math.inf
        with self.closing:
            if self._pacer:
                self._pacer.leave()
            self._executor.shutdown()
            self.node.destroy_node()


def attach(graph: Roster | int | None, **options: Any) -> RosTransport:
    """Reach a graph on this machine, or with the user's ROS settings one on a domain, or theirs."""
    if isinstance(graph, Roster):
        options["namespace"] = graph.namespace
    with joined(graph) as context:
        link = RosTransport(context, isinstance(graph, Roster) and graph.simulated, **options)
    link.closing.callback(context.destroy)
    link.closing.callback(context.shutdown)
    return link


@contextmanager
def joined(graph: Roster | int | None) -> Iterator[Context]:
    """A new context for `attach`'s argument. Make its node inside the block."""
    roster, domain = (graph, graph.domain) if isinstance(graph, Roster) else (None, graph)
    context = Context()
    with (
        _environment(confined(os.environ, roster.domain))
        if roster and roster.simulated
        else nullcontext(),
        roster.joining(GUEST) if roster else nullcontext(),
    ):
        arguments = ["--ros-args", "--disable-external-lib-logs"]
        context.init(arguments, domain_id=domain)
        yield context


def transport(scene: Scene) -> RosTransport:
    """For `interlock.connect`: reach the graph that runs this scene."""
    found = [one for one in Roster.running() if one.runs(scene.source)]
    if len(found) > 1:
        found = [Roster.choose(found, os.environ.get("ROS_DOMAIN_ID"), "set ROS_DOMAIN_ID")]
    if not found and scene.sim is not None:
        raise InputError(f"no graph is running {scene.name}; use `interlock run --no-policy`")
    # A long lead keeps a policy's own latency real.
    link = attach(found[0] if found else None, lead=1.0, namespace=scene.hardware.prefix)
    try:
        link.await_nodes()
    except BaseException:
        link.close()
        raise
    return link


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """The middleware takes its settings only from the process's environment."""
    before = dict(os.environ)
    try:
        _replace_environment(variables)
        yield
    finally:
        _replace_environment(before)


def _replace_environment(variables: Mapping[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables.items() - os.environ.items())
