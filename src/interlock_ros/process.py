"""What each process of the graph does around its node: enter the roster, spin, and leave."""

import gc
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NoReturn, Protocol

import rclpy
from rclpy.executors import Executor
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from interlock.errors import InputError
from interlock_ros.roster import Roster
from interlock_ros.supervisor import BAD_INPUT

_STOPS = (signal.SIGINT, signal.SIGTERM)


class Served(Protocol):
    def serve(self, executor: Executor, stopping: Callable[[], bool]) -> None:
        """Work until `stopping()` is true."""


def ros_time(node: Node) -> float:
    clock = node.get_clock()
    # Without /clock it is the system's time, which is far quicker to read, and each record asks.
    return int(clock.now().nanoseconds) / 1e9 if clock.ros_time_is_active else time.time()


def drain(executor: Executor) -> None:
    """Run the callbacks of all that has arrived so far. The executor takes its events in order."""
    marker = executor.create_task(lambda: None)
    while not marker.done():
        executor.spin_once(0.1)


def serve(name: str, make: Callable[[], Served]) -> NoReturn:
    """Run the rclpy node that `make` gives, until SIGINT or SIGTERM."""
    signals: list[int] = []
    for number in _STOPS:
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
        served.serve(executor, lambda: bool(signals))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        # `ros2 launch` repeats the terminal's signal, and Python drops its handlers as it exits.
        for number in _STOPS:
            signal.signal(number, signal.SIG_IGN)
        executor.shutdown()
        served.destroy_node()
        rclpy.shutdown()
        # A lifecycle node holds on to DDS, and so to its shared memory, until it is collected.
        gc.unfreeze()
    sys.exit(0)
