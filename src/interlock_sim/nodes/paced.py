"""What the simulated plants' nodes share: /clock, kept to the pace of the slowest process."""

import math
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from rclpy.executors import Executor
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from interlock.config.scene import Scene, load_scene
from interlock.plant import Plant
from interlock.routing import TICK
from interlock_ros.graph import NODES
from interlock_ros.interfaces import Pace
from interlock_ros.standard import time_message
from interlock_ros.wire import Wire

CREEP = 0.5
"""Seconds for which one step may be put off. A clock that stands much longer has stalled."""
PATIENCE = 4.0
"""Seconds of silence after which a process is taken for dead, and is not waited for."""
SETTLE = 0.3
"""Seconds that the plant runs on at the end, after its last command has run out."""


class PacedNode(Node):
    """Runs at `speed` times real time at most, and slower when a process that it paces is slow."""

    awaited: tuple[str, ...] = NODES
    """The clock starts when each of these is active, and has found the others."""

    def __init__(self) -> None:
        super().__init__("plant")
        for name, default in {"scene": "", "run": "", "seed": 0, "speed": 1.0}.items():
            self.declare_parameter(name, default)
        self._paces: dict[str, tuple[float, float]] = {}
        self._busy_until = 0.0
        self._steps = 0

    def serve(self, executor: Executor, stopping: Callable[[], bool]) -> None:
        names = ["scene", "run", "seed", "speed"]
        scene, run, seed, speed = (one.value for one in self.get_parameters(names))
        with closing(self._open(load_scene(scene), seed, Path(run))) as self._paced:
            self._clock_topic = self.create_publisher(Clock, "/clock", 1)
            Wire(self, []).listen([Pace], self._pace)
            while not stopping() and not self._paces.keys() >= set(self.awaited):
                executor.spin_once(0.02)
            due, period = time.monotonic(), TICK / speed
            while not stopping():
                self._step()
                # Time lost to a slow host is not made up in a burst.
                due = max(due + period, time.monotonic() - 2 * period)
                self._wait(executor, due)
            # A robot outlives its controllers: the truth shows how their last command ended.
            while self._steps and self._paced.time < self._busy_until + SETTLE:
                self._paced.step()

    @abstractmethod
    def _open(self, scene: Scene, seed: int, run: Path) -> Plant:
        """Make the plant, and its topics."""

    @abstractmethod
    def _report(self, record: object) -> None:
        """Publish what a sensor gave."""

    def _pace(self, pace: Pace) -> None:
        self._paces[pace.name] = pace.until, time.monotonic()

    def _wait(self, executor: Executor, due: float) -> None:
        latest = time.monotonic() + CREEP
        executor.spin_once(0.0)
        while (steady := time.monotonic()) < latest:
            alive = (until for until, heard in self._paces.values() if steady - heard < PATIENCE)
            if min(alive, default=math.inf) < self._paced.time:
                executor.spin_once(0.05)
            elif steady < due:
                executor.spin_once(due - steady)
            else:
                return

    def _step(self) -> None:
        records = self._paced.step()
        self._clock_topic.publish(Clock(clock=time_message(self._paced.time)))
        for record in records:
            self._report(record)
        self._steps += 1
