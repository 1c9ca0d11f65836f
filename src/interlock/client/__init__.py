"""A policy's side of Interlock."""

from interlock.client.arm import Arm, Observation, row_time
from interlock.client.connecting import connect, reach

__all__ = ["Arm", "Observation", "connect", "reach", "row_time"]
