"""Real descriptions, against Pinocchio and trimesh."""

from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
import pytest
import trimesh
from benchmarks.geometry.arms import MODELS, SHARE
from support.descriptions import outside, pieces_of

import interlock

ARMS = [
    "asr_twodof_description/urdf/TwoDofs.urdf",
    "baxter_description/urdf/baxter.urdf",
    "double_pendulum_description/urdf/double_pendulum_continuous.urdf",
    "finger_edu_description/robots/finger_edu.urdf",
    "kinova_description/robots/kinova.urdf",
    "panda_description/urdf/panda.urdf",
    "panda_description/urdf/panda_collision.urdf",
    "so_arm_description/urdf/so100.urdf",
    "so_arm_description/urdf/so101.urdf",
    "talos_data/robots/talos_left_arm.urdf",
    "ur_description/urdf/ur10_robot.urdf",
    "ur_description/urdf/ur3_gripper.urdf",
    "ur_description/urdf/ur5_robot.urdf",
    "xarm_description/urdf/xarm7.urdf",
    "z1_description/urdf/z1.urdf",
]


def pinocchio_positions(model, path, values):
    """Pinocchio's vector for joint values by name, with mimics read from the XML."""
    joints = {j.get("name"): j for j in ElementTree.parse(path).findall("joint")}

    def value(name):
        if name in values:
            return values[name]
        mimic = joints[name].find("mimic")
        leader = value(mimic.get("joint"))
        return float(mimic.get("multiplier", 1)) * leader + float(mimic.get("offset", 0))

    q = []
    for name, joint in list(zip(model.names, model.joints, strict=True))[1:]:
        q += [value(name)] if joint.nq == 1 else [np.cos(value(name)), np.sin(value(name))]
    return np.array(q)


@pytest.mark.parametrize("name", ARMS)
def test_an_arm_has_pinocchios_kinematics_and_parts_that_cover_its_meshes(name):
    path = MODELS / name
    robot, model = interlock.load_robot(path), pin.buildModelFromUrdf(str(path))
    data, rng = model.createData(), np.random.default_rng(0)
    for _ in range(5):
        q = rng.uniform(robot.lower.clip(-7), robot.upper.clip(max=7))
        values = dict(zip(robot.joint_names, q, strict=True))
        pin.framesForwardKinematics(model, data, pinocchio_positions(model, path, values))
        for link, pose in zip(robot.links, robot.poses(q), strict=True):
            true = data.oMf[model.getFrameId(link.name, pin.BODY)].homogeneous
            np.testing.assert_allclose(pose, true, atol=1e-6, err_msg=link.name)

    geometry = pin.buildGeomFromUrdf(model, str(path), pin.COLLISION, package_dirs=[str(SHARE)])
    for item in geometry.geometryObjects:
        frame = model.frames[item.parentFrame]
        pieces = pieces_of(robot, frame.name)
        assert pieces, frame.name
        if hasattr(item.geometry, "vertices"):
            vertices = item.geometry.vertices()
            place = (frame.placement.inverse() * item.placement).homogeneous
            points = trimesh.transform_points(vertices[:: 1 + len(vertices) // 1500], place)
            assert outside(points, pieces).max() < 1e-6, frame.name


def test_the_panda_has_one_gripper_joint_and_one_hull_a_link():
    robot = interlock.load_robot("panda")
    assert robot.joint_names == (*(f"panda_joint{n}" for n in range(1, 8)), "panda_finger_joint1")
    assert all(len(pieces_of(robot, f"panda_link{n}")) == 1 for n in range(8))
    assert robot.max_acceleration[1] == 7.5
    assert robot.max_velocity[0] == 2.175


@pytest.mark.parametrize("name", ["panda", "ur5", "so101"])
def test_a_shipped_robot_is_free_at_home(name):
    robot = interlock.load_robot(name)
    world = interlock.World(robot)
    world.declare_clear([-2] * 3, [2] * 3)
    assert interlock.Kernel(robot, world).check_path([robot.home]).outcome == "clear"
