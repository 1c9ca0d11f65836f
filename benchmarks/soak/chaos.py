"""Kills, freezes and restarts the graph's processes, and watches their memory."""

import random
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import psutil

from interlock.records import Role
from interlock_ros.supervisor import Supervisor

GAP = 8.0
"""Mean simulated seconds from the end of one upset to the next. Some come before recovery."""
LASTS = 2.5
"""The most simulated seconds that an upset lasts; real seconds if it stops the clock."""
TOGETHER = 0.25
"""The share of upsets that take two processes at once."""
LAGGING, LAG = 0.15, 0.5
"""The share of upsets that freeze the recorder first, and end nodes so many seconds later."""
PLANT = "plant"


class Upset(StrEnum):
    KILL = "killed"
    FREEZE = "frozen"
    RESTART = "restarted"
    """Asked to end, and started again."""


_SIGNALS = {Upset.KILL: signal.SIGKILL, Upset.FREEZE: signal.SIGSTOP, Upset.RESTART: signal.SIGTERM}


@dataclass(frozen=True)
class Event:
    time: float
    """Simulated seconds."""
    name: str
    upset: Upset


class Chaos:
    """Call `step` often. Any process may be frozen, but only those in `mortal` are ended."""

    def __init__(self, supervisor: Supervisor, seed: int, lagging: float = LAGGING) -> None:
        self.mortal: Sequence[str] = ()
        self.events: list[Event] = []
        self.memory: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
        """For each name and process id, real seconds and the megabytes that it had to itself."""
        self._supervisor, self._random = supervisor, random.Random(seed)
        self._down: dict[str, Upset] = {}
        self._ending: dict[str, subprocess.Popen[bytes]] = {}
        self._due, self._sampled = GAP, 0.0
        self._lagging, self._lags = lagging, False

    def step(self, now: float) -> None:
        self._supervisor.check()
        steady = time.monotonic()
        if steady - self._sampled > 1.0:
            self._sampled = steady
            for name, child in self._supervisor.children.items():
                held = psutil.Process(child.pid).memory_info()
                self.memory[name, child.pid].append((steady, (held.rss - held.shared) / 1e6))
        if self._down and not self._lags:
            if (steady if PLANT in self._down else now) >= self._due and self._restore():
                self._due = now + self._random.expovariate(1 / GAP)
        elif now < self._due or not (self.mortal or self._lags):
            return
        elif not self._lags and self._random.random() < self._lagging:
            self._upset(Role.EVIDENCE, Upset.FREEZE, now)
            self._due, self._lags = now + LAG, True
        else:
            self._strike(now)
            self._due = (steady if PLANT in self._down else now) + self._random.uniform(0, LASTS)

    @property
    def calm(self) -> bool:
        return not self._down

    def _strike(self, now: float) -> None:
        children, weights = self._supervisor.children, (3, 0 if self._lags else 3, 1)
        self._lags = False
        for _ in range(1 + (self._random.random() < TOGETHER) if self.mortal else 0):
            upset = self._random.choices(list(Upset), weights)[0]
            name = self._random.choice(sorted(children) if upset is Upset.FREEZE else self.mortal)
            if name == Role.EVIDENCE and upset is Upset.RESTART:
                upset = Upset.KILL  # Asked to end, it would close the record for good.
            if name not in self._down:
                self._upset(name, upset, now)

    def _upset(self, name: str, upset: Upset, now: float) -> None:
        children = self._supervisor.children
        self._down[name] = upset
        self.events.append(Event(now, name, upset))
        children[name].send_signal(_SIGNALS[upset])
        if upset is not Upset.FREEZE:
            self._ending[name] = children.pop(name)

    def _restore(self) -> bool:
        if any(child.poll() is None for child in self._ending.values()):
            return False
        for name, upset in self._down.items():
            if upset is Upset.FREEZE:
                self._supervisor.children[name].send_signal(signal.SIGCONT)
            else:
                self._supervisor.start(name)
        self._down.clear()
        self._ending.clear()
        return True
