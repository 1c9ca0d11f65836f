"""The process that audits a run whose scene says what may change. It only listens."""

import time
from collections.abc import Callable
from pathlib import Path

from rclpy.executors import Executor
from rclpy.node import Node

from interlock.audit.witness import Witness
from interlock.config.scene import load_scene
from interlock.records import HalStatus, Record, Role
from interlock.routing import TICK
from interlock_ros.drivers import Drivers
from interlock_ros.graph import WITNESS
from interlock_ros.process import drain, ros_time, serve
from interlock_ros.wire import Pacer, Wire

LEAD, WATCH = 0.2, 0.25
"""Seconds by which a simulator's clock may run ahead, and between reminders of that."""


class WitnessNode(Node):
    def __init__(self) -> None:
        super().__init__(WITNESS)
        for name in ("scene", "run"):
            self.declare_parameter(name, "")

    def serve(self, executor: Executor, stopping: Callable[[], bool]) -> None:
        path, run = (one.value for one in self.get_parameters(["scene", "run"]))
        scene = load_scene(path)
        witness, pacer = Witness(scene), Pacer(self, WITNESS, LEAD)

        def take(record: Record) -> None:
            witness.add(record, ros_time(self))

        fixed = tuple(camera for camera in scene.cameras if not camera.link)
        heard = scene.model_copy(update={"cameras": fixed, "octomap": None})
        drivers, wire = Drivers(self, Role.BRIDGE, heard, take), Wire(self, [])
        wire.listen([HalStatus], take)
        reminded = 0.0
        while not stopping():
            executor.spin_once(TICK)
            drain(executor)
            drivers.deliver()
            remind = time.monotonic() - reminded > WATCH
            if self.count_publishers(scene.plant.joint_states_topic):
                pacer.reached(ros_time(self), repeat=remind)
            reminded = time.monotonic() if remind else reminded
        pacer.leave()
        witness.conclude(Path(run))


if __name__ == "__main__":
    serve(WITNESS, WitnessNode)
