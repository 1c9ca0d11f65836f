"""What stands between a graph and real drivers: consent, a pass of `ready`, and a single writer."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from rclpy.node import Node

from interlock.commission import passes
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.folders import state_folder
from interlock_ros.roster import Roster


def motor_topics(scene: Scene) -> list[str]:
    robot, plant = scene.load_robot(), scene.plant
    return [plant.trajectory_topic] * bool(robot.joint_names) + [plant.velocity_topic] * bool(
        robot.base
    )


def writers(node: Node, topics: Iterable[str]) -> list[str]:
    """The full name of each publisher's node."""
    return [
        f"{info.node_namespace.rstrip('/')}/{info.node_name}"
        for topic in topics
        for info in node.get_publishers_info_by_topic(node.resolve_topic_name(topic))
    ]


def notes_folder(node: Node) -> Path:
    """Where a fault is kept. A real robot outlives its graph, and a simulated one does not."""
    if (roster := Roster.inherited()) and roster.simulated:
        return roster.folder
    robot = f"{node.context.get_domain_id()}{node.get_namespace()}"
    return state_folder() / "faults" / quote(robot, safe="")


class Guard:
    """The HAL's own check, however it was started. Only a confined simulation is exempt."""

    def __init__(self, node: Node, scene: Scene) -> None:
        self._node, self._topics = node, motor_topics(scene)
        self.problem = ""
        """Why the HAL must take no permit just now."""
        roster = Roster.inherited()
        domain = node.context.get_domain_id()
        self._exempt = bool(roster and roster.simulated and roster.domain == domain)
        if self._exempt:
            return
        passes.require(scene, domain)
        if node.get_namespace() != scene.hardware.prefix:
            raise InputError(
                f"hardware will not move: the HAL is in the namespace {node.get_namespace()}, "
                f"but hardware.namespace, where the gates were checked, is {scene.hardware.prefix}"
            )

    def watch(self) -> None:
        """Call once the HAL has its publishers, and every so often."""
        if self._exempt:
            return
        others = Counter(writers(self._node, self._topics))
        others -= Counter({self._node.get_fully_qualified_name(): len(self._topics)})
        self.problem = f"held: {', '.join(others)} also publishes to the motors" if others else ""
