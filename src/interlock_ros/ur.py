"""Publishes a UR's state on /diagnostics."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from interlock.result import Result
from interlock.ur.dashboard import Status
from interlock_ros.diagnostics import TOPIC
from interlock_ros.transport import joined

_LEVELS = {
    Result.PASS: DiagnosticStatus.OK,
    Result.FAIL: DiagnosticStatus.ERROR,
    Result.UNKNOWN: DiagnosticStatus.STALE,
}


def diagnosis(host: str, status: Status) -> DiagnosticStatus:
    said = status.values | status.not_understood
    return DiagnosticStatus(
        level=_LEVELS[status.result],
        name=f"interlock: ur {host}",
        message=status.summary,
        hardware_id=host,
        values=[KeyValue(key=read.name.lower(), value=value) for read, value in said.items()],
    )


def publish(host: str, read: Callable[[], Status], period: float = 1.0) -> Status:
    """Read and publish every `period` seconds until Ctrl-C. Returns the last state."""
    status = Status(problem="interrupted")
    with joined(None) as context:
        node = Node(f"interlock_ur_{os.getpid()}", context=context, use_global_arguments=False)
    try:
        publisher = node.create_publisher(DiagnosticArray, TOPIC, 10)
        with suppress(KeyboardInterrupt):
            while True:
                status = read()
                report = DiagnosticArray(status=[diagnosis(host, status)])
                report.header.stamp = node.get_clock().now().to_msg()
                publisher.publish(report)
                time.sleep(period)
    finally:
        node.destroy_node()
        context.shutdown()
    return status
