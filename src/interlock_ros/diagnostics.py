"""Each node's state in plain words, on /diagnostics."""

import time
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from interlock.records import Role
from interlock_ros.graph import NODES

if TYPE_CHECKING:
    from interlock_ros.transport import RosTransport

TOPIC = "/diagnostics"
_NAMES = {f"interlock: {role}": role for role in NODES}


class Reporter:
    def __init__(self, node: Node, role: Role) -> None:
        self._node = node
        (self._name,) = (name for name in _NAMES if _NAMES[name] is role)
        self._publisher = node.create_publisher(DiagnosticArray, TOPIC, 10)
        self._ok: bool | None = None

    def report(self, ok: bool, words: str) -> None:
        """Publish the state, and log it if it has turned good or bad."""
        if ok != self._ok:
            self._ok = ok
            self._node.get_logger().info(words)
        level = DiagnosticStatus.OK if ok else DiagnosticStatus.WARN
        report = DiagnosticArray(
            status=[DiagnosticStatus(level=level, name=self._name, message=words)]
        )
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)


def diagnoses(link: "RosTransport", timeout: float = 3.0) -> dict[Role, tuple[bool, str]]:
    """Whether each node is well, and its own words. One that says nothing is not well."""
    heard = {}

    def take(report: DiagnosticArray) -> None:
        for status in report.status:
            if status.name in _NAMES:
                heard[_NAMES[status.name]] = status.level == DiagnosticStatus.OK, status.message

    subscription = link.node.create_subscription(DiagnosticArray, TOPIC, take, 50)
    deadline = time.monotonic() + timeout
    while len(heard) < len(NODES) and time.monotonic() < deadline:
        link.poll()
    link.node.destroy_subscription(subscription)
    return {role: heard.get(role, (False, "not reporting")) for role in NODES}
