"""Records on topics: one topic for each class, carried as CDR with no message objects between."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import interlock_msgs.msg
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import Empty

from interlock.evidence import cdr
from interlock.evidence.schema import topic_name
from interlock.records import Role
from interlock.routing import ROUTES
from interlock_ros.graph import NODES
from interlock_ros.interfaces import STANDARD, Pace
from interlock_ros.journal import KEPT, Journal

# Reliable, and deep enough for several seconds of the busiest topic.
QOS = QoSProfile(depth=KEPT)
_BEGUN = "interlock/begun"


class Wire:
    """A node's publishers and subscriptions for Interlock's own messages."""

    def __init__(self, node: Node, sends: Iterable[type], journal: Journal | None = None) -> None:
        self._node, self._journal = node, journal
        self._publishers: dict[type, Any] = {
            kind: node.create_publisher(_message(kind), topic_name(kind), QOS)
            for kind in sends
            if kind not in STANDARD
        }

    def publish(self, *records: Any) -> None:
        encoded = [(type(record), cdr.encode(record)) for record in records]
        if self._journal:
            self._journal.write(encoded)
        for kind, data in encoded:
            self._publishers[kind].publish(data)

    def listen(self, kinds: Iterable[type], receive: Callable[[Any], None]) -> None:
        for kind in kinds:
            if kind not in STANDARD:
                take = partial(self._take, kind, receive)
                self._node.create_subscription(
                    _message(kind), topic_name(kind), take, QOS, raw=True
                )

    def unheard(self) -> list[Role]:
        """The nodes that would miss a record published now, because DDS has not matched them."""
        missing = set()
        for kind, publisher in self._publishers.items():
            receivers = {role for role in ROUTES.get(kind, ((), ()))[1] if role in NODES}
            found = self._node.get_subscriptions_info_by_topic(publisher.topic_name)
            matched = publisher.get_subscription_count() >= len(receivers)
            absent = receivers - {info.node_name for info in found}
            missing |= absent or (set() if matched else receivers)
        return sorted(missing)

    def _take(self, kind: type, receive: Callable[[Any], None], data: bytes) -> None:
        try:
            record: Any = cdr.decode(kind, data)
        except ValueError as error:
            self._node.get_logger().warning(
                f"{topic_name(kind)}: {error}", throttle_duration_sec=5.0
            )
        else:
            receive(record)


def announce(node: Node) -> Any:
    """Show that a node answers, for as long as the returned publisher lives. It sends nothing."""
    return node.create_publisher(Empty, _BEGUN, 1)


def unannounced(node: Node) -> set[Role]:
    """The nodes in `node`'s namespace that are absent, inactive or still looking for the others."""
    found = {info.node_name for info in node.get_publishers_info_by_topic(_BEGUN)}
    return {role for role in NODES if role not in found}


class Pacer:
    """Tells a simulator how far this process has got, so that it slows down when the host is slow.

    `lead` is how many seconds the clock may run ahead. Under the system's clock it does nothing.
    """

    def __init__(self, node: Node, name: str, lead: float) -> None:
        self._name, self._lead = name, lead
        self._simulated = node.get_parameter("use_sim_time").value
        self._wire = Wire(node, [Pace] if self._simulated else [])
        self._reported = -math.inf

    def reached(self, now: float, repeat: bool = False) -> None:
        """All that came before the clock read `now` has been dealt with."""
        if self._simulated and (repeat or not 0 <= now - self._reported < self._lead / 3):
            self._reported = now
            self._wire.publish(Pace(self._name, now + self._lead))

    def leave(self) -> None:
        self.reached(math.inf, repeat=True)


def _message(kind: type) -> Any:
    return getattr(interlock_msgs.msg, kind.__name__)
