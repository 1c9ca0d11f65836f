"""What `Pipeline` drives: a simulator, or a thin wrapper around a robot's own drivers."""

from collections.abc import Sequence
from typing import Protocol

from interlock.records import Record, Trajectory


class Plant(Protocol):
    @property
    def time(self) -> float:
        """The plant's clock, in seconds. It stands in for ROS time."""

    def command(self, trajectory: Trajectory) -> None:
        """Follow this trajectory, and hold its last point."""

    def step(self) -> Sequence[Record]:
        """Let one control period pass, 20 ms at most. Return what the sensors gave in it."""

    def close(self) -> None: ...
