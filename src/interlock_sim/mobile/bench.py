"""What a scenario works with: a client, a way to kill nodes, and its own account of what it did."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from interlock import operator
from interlock.authority.key import Key
from interlock.config.scene import Scene
from interlock.errands import Errand, MobileBase
from interlock.nodes import build
from interlock.pipeline import Pipeline
from interlock.records import GateStatus, Goal, Phase, Role
from interlock.result import Result
from interlock.transport import Transport
from interlock_sim.config import sim_config
from interlock_sim.mobile.navigator import StandInNavigator
from interlock_sim.mobile.plant import BasePlant, Engine


class Failure(Exception):
    """A scenario did not go as it must."""


def expect(fact: object, otherwise: str) -> None:
    if not fact:
        raise Failure(otherwise)


class Host(Protocol):
    """Runs the nodes, in this process or as a graph."""

    transport: Transport
    key: Key
    latency: float
    """Simulated seconds that a request may take to reach the drive."""

    def kill(self, role: Role) -> None: ...

    def restart(self, role: Role) -> None: ...

    def send_directly(self, goal: Goal) -> None:
        """Give the navigator a goal past the gate, as RViz does."""

    def is_connected(self) -> bool:
        """Whether the gate has found the navigator. That takes real time, not simulated."""

    def memory(self) -> dict[str, float]:
        """Megabytes resident in each process that holds a node."""


Rig = Callable[[Scene, int, Path, Engine], AbstractContextManager[Host]]


@dataclass
class Bench:
    host: Host
    scene: Scene
    seed: int
    asked: dict[Goal, float] = field(default_factory=dict)
    revoked: dict[Goal, float] = field(default_factory=dict)
    """When each goal was cancelled or replaced."""
    figures: dict[str, float] = field(default_factory=dict)
    by_hand: bool = False
    """Whether a teleoperator has sent commands."""
    hands_over: bool = True
    """Whether each goal follows the last through the gate alone, so that its wait counts."""

    def __post_init__(self) -> None:
        self.base = MobileBase(self.host.transport)
        self.connect()

    def connect(self) -> None:
        self.until(lambda: self.base.line.gate and self.host.is_connected(), 600.0, "no start")

    @property
    def now(self) -> float:
        return self.base.now()

    @property
    def gate(self) -> GateStatus:
        assert self.base.line.gate
        return self.base.line.gate

    @property
    def local(self) -> "InProcess":
        """The plant and the navigator themselves, to make them fail."""
        assert isinstance(self.host, InProcess)
        return self.host

    def go(self, x: float, y: float, yaw: float = 0.0, **options: Any) -> Errand:
        return self.base.go(self.note(Goal(x, y, yaw)), **options)

    def note(self, goal: Goal) -> Goal:
        self.revoke()
        self.asked[goal] = self.now
        return goal

    def revoke(self) -> float:
        """Note that from now on no goal so far may move the base."""
        for goal in list(self.asked)[-1:]:
            self.revoked.setdefault(goal, self.now)
        return self.now

    def cancel(self, errand: Errand) -> float:
        self.base.cancel(errand)
        return self.revoke()

    def under_way(self, x: float = 1.5, y: float = 0.0) -> Errand:
        errand = self.go(x, y)
        self.until(lambda: self.speed > 0.2, 12.0, f"the base did not start: {errand.message}")
        return errand

    @property
    def speed(self) -> float:
        hal = self.base.line.hal
        return abs(hal.odometry.twist.x) if hal and hal.odometry else 0.0

    def until(self, done: Callable[[], object], seconds: float, otherwise: str) -> float:
        expect(self.base.until(done, seconds), otherwise)
        return self.now

    def sleep(self, seconds: float) -> None:
        end = self.now + seconds - 1e-9
        self.base.until(lambda: self.now >= end, seconds + 30.0)

    def finish(self, errand: Errand) -> Errand:
        self.until(lambda: errand.done, 60.0, "a goal never ended")
        return errand

    def arrive(self, errand: Errand) -> float:
        expect(self.finish(errand).succeeded, f"a goal did not succeed: {errand.message}")
        return self.now

    def faulted(self) -> float:
        return self.until(lambda: self.gate.phase is Phase.FAULTED, 15.0, "no fault was latched")

    def approve(self, replace_provider: bool = False) -> bool:
        report = operator.approve(self.host.transport, self.host.key, 3.0, replace_provider)
        self.sleep(0.2)
        return report.result is Result.PASS


class InProcess(Pipeline):
    """Implements `Host`."""

    latency = 0.0

    def __init__(self, scene: Scene, plant: BasePlant, seed: int, out: Path | None) -> None:
        self.rig, self.stand_in = plant, StandInNavigator(seed)
        super().__init__(scene, plant, out, annex=True, navigator=self.stand_in)
        self.transport: Transport = self
        self._scene = scene

    def step(self) -> None:
        # As a localiser would, it knows where the base is even when odometry is lost.
        self.stand_in.pose = self.rig.pose
        super().step()
        if self.rig.clock_lost:
            for node in self.nodes.values():
                self._deliver(node.tick(self.now(), self.rig.elapsed))

    def kill(self, role: Role) -> None:
        del self.nodes[role]

    def restart(self, role: Role) -> None:
        self.nodes[role] = build(role, self._scene, self.key)
        # The record is closed last.
        self.nodes[Role.EVIDENCE] = self.nodes.pop(Role.EVIDENCE)

    def send_directly(self, goal: Goal) -> None:
        self.stand_in.accept(f"{hash(goal) % 2**64:032x}", goal, self.now())

    def is_connected(self) -> bool:
        return True

    def memory(self) -> dict[str, float]:
        return {}


@contextmanager
def in_process(scene: Scene, seed: int, out: Path, engine: Engine) -> Iterator[Host]:
    with closing(make_plant(scene, seed, out, engine)) as plant:
        host = InProcess(scene, plant, seed, out)
        try:
            yield host
        finally:
            host.close()
            host.stand_in.save(out)


def make_plant(scene: Scene, seed: int, out: Path | None, engine: Engine) -> BasePlant:
    if sim_config(scene).terrain:
        from interlock_sim.terrain.plant import TerrainPlant

        return TerrainPlant(scene, seed, out, engine)
    if not scene.load_robot().joint_names:
        return BasePlant(scene, seed, out, engine)
    from interlock_sim.mobile.manipulator import MobileManipulator

    return MobileManipulator(scene, seed, out, engine)
