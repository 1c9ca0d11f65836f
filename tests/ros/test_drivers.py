"""Drivers' topics, on a node of the test's own in a domain that nothing else has."""

import os
from contextlib import closing

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs import msg as sensor
from support.cell import open_scene
from support.graph import CAMERA, until

from interlock.records import DepthFrame, Role
from interlock_ros import domain, standard
from interlock_ros.drivers import Drivers
from interlock_ros.transport import RosTransport, joined


@pytest.fixture
def link(monkeypatch):
    number, claim = domain.claim()
    for name, value in domain.confined(os.environ, number).items():
        monkeypatch.setenv(name, value)
    with claim, joined(number) as context:
        with closing(RosTransport(context, simulated=True)) as transport:
            yield transport
        context.shutdown()


def test_a_camera_info_that_was_published_once_is_found(link):
    scene, node, frames = open_scene(cameras=[CAMERA]), link.node, []
    sent = DepthFrame("eye", 1.0, np.ones((4, 6), np.uint16), 20.0, 21.0, 2.5, 1.5)
    image, info = standard.depth_messages(sent)
    once = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    node.create_publisher(sensor.CameraInfo, scene.cameras[0].info, once).publish(info)
    images = node.create_publisher(sensor.Image, scene.cameras[0].depth, 1)
    drivers = Drivers(node, Role.BRIDGE, scene, frames.append)

    def turn():
        images.publish(image)
        link.poll()
        drivers.deliver()

    until(lambda: len(frames) > 2, turn)
    assert (frames[-1].fx, frames[-1].fy) == (20.0, 21.0) and not drivers.problems


def test_a_simulators_clock_is_heard_after_a_policy_has_been_thinking(link):
    clock = link.node.create_publisher(Clock, "/clock", 1)
    link.poll()
    until(lambda: link.now() == 7.0, lambda: clock.publish(Clock(clock=standard.time_message(7.0))))
