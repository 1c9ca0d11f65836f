"""What `benchmarks.graph` adds to a graph: relays, and a kernel that times shaping."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.experimental import EventsExecutor
from std_msgs.msg import Float64MultiArray

from interlock_ros.roster import Roster

HOPS = 3
RELAYS = ("plain", "raw")
"""rclpy as it comes, and rclpy at its fastest."""


def relay(roster: Roster, name: str, hop: int) -> None:
    with roster.joining(f"{name}{hop}"):
        rclpy.init()
        node = rclpy.create_node(f"{name}_relay_{hop}")
    raw, onward = name == "raw", node.create_publisher(Float64MultiArray, f"{name}{hop + 1}", 10)
    node.create_subscription(Float64MultiArray, f"{name}{hop}", onward.publish, 10, raw=raw)
    executor = EventsExecutor() if raw else SingleThreadedExecutor()
    executor.add_node(node)
    with suppress(ExternalShutdownException):
        while rclpy.ok():
            executor.spin_once(1.0)


def timed_kernel(roster: Roster) -> None:
    from interlock.motion.shaper import Shaper
    from interlock.records import Role
    from interlock_ros.process import serve
    from interlock_ros.shell import Shell

    spans = []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.time()
            plan = method(*arguments)
            spans.append(f"{began} {time.time() - began}\n")
            return plan

        return call

    for name, method in list(vars(Shaper).items()):
        if not name.startswith("_"):
            setattr(Shaper, name, timed(method))
    try:
        serve(Role.KERNEL, lambda: Shell(Role.KERNEL))
    finally:
        Path(roster.run, "shaping.txt").write_text("".join(spans))


if __name__ == "__main__":
    if sys.argv[1] in RELAYS:
        relay(Roster.inherited(), sys.argv[1], int(sys.argv[2]))
    else:
        timed_kernel(Roster.inherited())
