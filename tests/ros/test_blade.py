"""A blade's speed goes out with the base's, and its joint comes in with the odometry."""

import math
from unittest.mock import Mock

from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from interlock.config.plant import PlantTopics
from interlock.records import Role, Twist, Velocity
from interlock.robot.base import Blade
from interlock_ros.base import BaseDrivers
from interlock_ros.standard import time_message


def test_the_blade_is_read_from_its_joint_and_never_from_the_odometrys_climb():
    node, heard = Mock(), []
    drivers = BaseDrivers(node, Role.HAL, PlantTopics(), heard.append, {}, Blade("lift", 0.04))
    topics = {call.args[1]: call.args[2] for call in node.create_subscription.call_args_list}

    def reading(stamp):
        message = Odometry(header=Header(stamp=time_message(stamp)))
        message.twist.twist.linear.z = 0.5
        topics["odom"](message)
        return heard[-1]

    assert math.isnan(reading(1.0).blade)
    header = Header(stamp=time_message(1.0))
    names, positions, speeds = ["wheel", "lift"], [9.0, 0.03], [9.0, -0.02]
    topics["joint_states"](
        JointState(header=header, name=names, position=positions, velocity=speeds)
    )
    topics["joint_states"](JointState(header=header, name=["wheel"], position=[9.0]))
    assert (reading(1.1).blade, heard[-1].twist.blade) == (0.03, -0.02)
    assert math.isnan(reading(1.3).blade)

    drivers.command(Velocity(1.3, Twist(0.1, blade=-0.04)))
    sent = node.create_publisher.return_value.publish.call_args.args[0].twist.linear
    assert (sent.x, sent.z) == (0.1, -0.04)
