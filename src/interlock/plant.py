"""What `Pipeline` drives: a simulator, or a thin wrapper around a robot's own drivers."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from interlock.records import Dispatch, Record, Trajectory, Velocity


class Plant(Protocol):
    @property
    def time(self) -> float:
        """The plant's clock, in seconds. It stands in for ROS time."""

    def command(self, trajectory: Trajectory) -> None:
        """Follow this trajectory, and hold its last point."""

    def step(self) -> Sequence[Record]:
        """Let one control period pass, 20 ms at most. Return what the sensors gave in it."""

    def close(self) -> None: ...


@runtime_checkable
class MobilePlant(Plant, Protocol):
    def drive(self, velocity: Velocity) -> None:
        """Hold this velocity until the next one, or until the base's command timeout."""


class Navigator(Protocol):
    """Turns goals into commands, in a pipeline. On a graph, `interlock_ros.nav2` reaches Nav2."""

    def handle(self, dispatch: Dispatch, now: float) -> None: ...

    def step(self, now: float) -> Sequence[Record]:
        """Its commands and statuses since the last step."""
