"""Starts a graph without `ros2 launch`, and notices when one of its processes ends."""

import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import NoReturn, Self

from interlock.errors import InputError
from interlock_ros.graph import Graph

BAD_INPUT = 2
"""The exit code of a process that has named bad input in the last line of its log."""
START = 120.0
"""Seconds in which a graph must start. One whose process has ended fails at once."""


class GraphError(RuntimeError):
    """A process of the graph has ended, or the graph does not answer. One line."""


class Supervisor:
    """Runs the graph's processes inside a `with` block. Their output goes to RUN/logs."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.children: dict[str, subprocess.Popen[bytes]] = {}
        self._logs = Path(graph.roster.run) / "logs"

    def __enter__(self) -> Self:
        try:
            self._logs.mkdir(parents=True, exist_ok=True)
            for process in self.graph.processes:
                self.start(process.name)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.graph.close()
        # Those that were still starting never became known to the keeper.
        for child in self.children.values():
            child.kill()
            child.wait()

    def start(self, name: str) -> None:
        """Start a process, or start it again."""
        (process,) = (one for one in self.graph.processes if one.name == name)
        ros = ["--ros-args", "--disable-external-lib-logs", "--params-file", process.parameters]
        ros += ["--remap", f"__ns:={self.graph.roster.namespace}"]
        with (self._logs / f"{name}.log").open("ab") as log:
            # In a session of its own, it misses the terminal's Ctrl-C and is ended in order.
            self.children[name] = subprocess.Popen(
                [sys.executable, *process.arguments, *map(str, ros)],
                env=self.graph.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def await_ready(self) -> None:
        """Wait until every node is active, and has found the others."""
        from interlock_ros.transport import attach

        with closing(attach(self.graph.roster, check=self.check)) as link:
            link.await_nodes(timeout=START)

    def watch(self) -> NoReturn:
        """Wait until a process ends, and raise."""
        while True:
            self.check()
            time.sleep(0.1)

    def check(self) -> None:
        """Raise if a process has ended."""
        for name, child in self.children.items():
            if (code := child.poll()) is None:
                continue
            if code < 0:
                raise GraphError(f"{name} was ended by {signal.Signals(-code).name}")
            log = self._logs / f"{name}.log"
            last = log.read_text(errors="replace").rstrip().rpartition("\n")[2]
            if code == BAD_INPUT:
                raise InputError(last.removeprefix("error: "))
            raise GraphError(f"{name} ended with code {code}: {last} (see {log})")
