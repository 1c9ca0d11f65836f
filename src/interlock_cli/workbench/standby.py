"""A process that waits beside a graph, so that a stop need not wait for ROS to start.

It subscribes to nothing until it is asked to act, and so costs the nodes nothing.
"""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from interlock.operator import Report
from interlock.records import Role
from interlock.result import Result
from interlock.transport import AuthorityError, Transport
from interlock_ros.roster import Roster

FIND = 5.0
"""Seconds in which the gate must be found."""
Act = Callable[[Transport], Report]


class Standby:
    def __init__(self, graph: Roster) -> None:
        self.graph = graph
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self.graph.folder, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def ask(self, act: Act) -> Report:
        """Run one of `interlock.operator`'s functions, and wait for its report."""
        with self._lock:
            try:
                if self._process.poll() is not None and not self._pipe.closed:
                    self._start()
                self._pipe.send(act)
                report: Report = self._pipe.recv()
            except (EOFError, OSError):
                why = "the workbench lost its link to the graph; use `interlock stop`"
                return Report(Result.UNKNOWN, why, None, None)
        return report

    def close(self) -> None:
        with self._lock:
            self._pipe.close()
        self._process.wait()


def _serve(graph: Roster, pipe: Connection) -> None:
    from rclpy.node import Node

    from interlock_ros.transport import RosTransport, joined

    with joined(graph) as context:
        # The first node makes the DDS participant, whose discovery is what takes the time.
        idle = Node("interlock_workbench", context=context, start_parameter_services=False)
    try:
        while True:
            act: Act = pipe.recv()
            with closing(RosTransport(context, graph.simulated, namespace=graph.namespace)) as link:
                try:
                    link.await_nodes([Role.GATE], FIND)
                    report = act(link)
                except AuthorityError as error:
                    report = Report(Result.UNKNOWN, str(error), None, None)
                pipe.send(report)
    finally:
        idle.destroy_node()
        context.shutdown()
        context.destroy()


if __name__ == "__main__":
    # The graph may end, or the workbench, at any time.
    with suppress(EOFError, OSError):
        _serve(Roster.read(Path(sys.argv[1])), Connection(int(sys.argv[2])))
