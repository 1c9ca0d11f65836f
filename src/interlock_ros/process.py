"""What each process of the graph does around its node: enter the roster, spin, and leave."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NoReturn, Protocol

import rclpy
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from interlock.errors import InputError
from interlock_ros.roster import Roster
from interlock_ros.supervisor import BAD_INPUT

Spin = Callable[[float], None]
"""Runs one callback, or gives up after this many seconds."""


class Served(Protocol):
    def serve(self, spin: Spin, stopping: Callable[[], bool]) -> None:
        """Work until `stopping()` is true."""


def ros_time(node: Node) -> float:
    return int(node.get_clock().now().nanoseconds) / 1e9


def drain(spin: Spin, news: Callable[[], object], quiet: float = 0.0) -> None:
    """Take messages until `news()` has not changed for `quiet` seconds, but never for long."""
    deadline, seen = time.monotonic() + max(0.05, 10 * quiet), None
    while seen != (seen := news()) and time.monotonic() < deadline:
        spin(quiet)


def serve(name: str, make: Callable[[], Served]) -> NoReturn:
    """Run the rclpy node that `make` gives, until SIGINT or SIGTERM."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    with ExitStack() as stack:
        try:
            if roster := Roster.inherited():
                stack.enter_context(roster.joining(name))
        except FileNotFoundError:
            sys.exit(f"{name}: its graph has already ended")
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        served = make()
    assert isinstance(served, Node)
    # Its cost for each message, unlike the default executor's, does not grow with the topics.
    executor = EventsExecutor()
    executor.add_node(served)
    try:
        served.serve(executor.spin_once, lambda: bool(signals))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        executor.shutdown()
        served.destroy_node()
        rclpy.shutdown()
    sys.exit(0)
