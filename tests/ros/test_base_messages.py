"""A base's standard messages."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage

from interlock import InputError
from interlock_ros import base


def joint(parent, child, place, rpy):
    one = TransformStamped(child_frame_id=child)
    one.header.frame_id = parent
    one.transform.translation = Vector3(**dict(zip("xyz", place, strict=True)))
    turn = Rotation.from_euler("xyz", rpy).as_quat()
    one.transform.rotation = Quaternion(**dict(zip("xyzw", turn, strict=True)))
    return one


def frames(rpy):
    found = base.StaticFrames()
    found.add(TFMessage(transforms=[joint("mast", "laser", (0.1, 0.0, 0.0), rpy)]))
    found.add(TFMessage(transforms=[joint("/base", "mast", (0.0, 0.2, 0.3), (0, 0, math.pi / 2))]))
    return found


@pytest.mark.parametrize("roll", [0.0, math.pi])
def test_a_beam_points_where_tf_says(roll):
    message = LaserScan(angle_min=-0.5, angle_increment=0.25, ranges=[1.0] * 4)
    scan = base.scan(message, frames((roll, 0, 0.3)).pose("laser", "base"))
    beam = Rotation.from_euler("xyz", (roll, 0, 0.3 + math.pi / 2)).apply(
        (math.cos(0.25), math.sin(0.25), 0)
    )
    bearing = scan.first + 3 * scan.step
    assert (math.cos(bearing), math.sin(bearing)) == pytest.approx(beam[:2])
    assert scan.origin == pytest.approx(np.array([0.0, 0.3]))


def test_a_laser_that_is_tilted_or_not_in_tf_is_refused():
    with pytest.raises(InputError, match="not level"):
        base.scan(LaserScan(), frames((0, 0.5, 0)).pose("laser", "base"))
    with pytest.raises(InputError, match="does not join 'lidar' to 'base'"):
        frames((0, 0, 0)).pose("lidar", "base")


def test_a_pose_survives_its_message():
    assert base.planar(base.pose_message(1.0, -2.0, 3.0)) == pytest.approx((1.0, -2.0, 3.0))
