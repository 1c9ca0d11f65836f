"""URDF's joints and mistakes, xacro and MJCF."""

import mujoco
import numpy as np
import pytest
import trimesh
from support.descriptions import joint, link, outside, pieces_of, urdf

from interlock import InputError, load_robot

CHAIN = (link("a"), link("b"), link("c"), link("d"), joint("ab", "a", "b"))


def test_mimics_chain_and_a_continuous_joint_has_no_limits(tmp_path):
    first = '<mimic joint="ab" multiplier="-2" offset="0.1"/>'
    second = '<mimic joint="bc" multiplier="0.5" offset="0.2"/>'
    path = urdf(
        tmp_path,
        joint("cd", "c", "d", "prismatic", axis="0 0 2", more=second),
        joint("bc", "b", "c", more=first),
        *CHAIN[:4],
        joint("ab", "a", "b"),
        link("e"),
        joint("de", "d", "e", "continuous"),
    )
    robot = load_robot(path)
    assert robot.joint_names == ("ab", "de")
    assert (robot.lower[1], robot.upper[1]) == (-np.inf, np.inf)
    slide = np.linalg.inv(robot.pose([0.3, 9], "c")) @ robot.pose([0.3, 9], "d")
    assert slide[2, 3] == pytest.approx(0.2 + 0.5 * (-2 * 0.3 + 0.1) + 0.2)


@pytest.mark.parametrize(
    ("element", "message"),
    [
        (joint("x", "b", "cc"), "joint 'x': unknown child link 'cc'.*a, b, c, d"),
        (joint("x", "b", "c", "floating"), "joint 'x': unknown type 'floating'.*revolute"),
        (joint("x", "b", "c", axis="0 0 0"), "joint 'x': axis has no direction"),
        (joint("x", "b", "c", xyz="0 0,1 0"), "joint 'x': origin xyz must be numbers"),
        (joint("x", "b", "c", xyz="0 nan 0"), "joint 'x': origin xyz must be finite"),
        (joint("x", "b", "c", xyz="0 0 250"), "link 'c'.*millimetres"),
        (joint("x", "b", "c", span=-1), "joints.x: lower should not exceed upper"),
        (joint("x", "b", "c", more='<mimic joint="y"/>'), "joint 'x': unknown joint to mimic 'y'"),
        (
            joint("x", "b", "c", more='<mimic joint="x"/>'),
            "joint 'x': its mimic joints form a loop",
        ),
        (joint("ab", "b", "c"), "two joints named 'ab'"),
        (joint("x", "c", "b"), "joint 'x': gives link 'b' a second parent"),
        (joint("x", "b", "a") + joint("cd", "c", "d"), "link 'a' hangs from a loop"),
        (joint("x", "b", "c"), "link 'd' is joined to nothing"),
        (link("a"), "link 'a': defined twice"),
        (link("e", '<cone radius="1"/>'), "link 'e': unknown geometry 'cone'.*box"),
        (link("e", '<box size="1 1"/>'), r"link 'e': box size must have shape \(3\)"),
        (link("e", '<box size="1 1 -1"/>'), "link 'e': box size should not be negative"),
        (link("e", "<sphere/>"), "link 'e': the attribute 'radius' is missing"),
        (link("e", " "), "link 'e': a <collision> has no <geometry>"),
        ("<link", "not valid XML"),
    ],
)
def test_a_mistake_in_a_urdf_is_named(tmp_path, element, message):
    whole = "joined to nothing" not in message and 'child link="c"' in element
    rest = [joint("cd", "c", "d")] * whole
    with pytest.raises(InputError, match=f"arm.urdf: .*{message}") as caught:
        load_robot(urdf(tmp_path, *CHAIN, element, *rest))
    assert "\n" not in str(caught.value)


def test_xml_that_ros_accepts_loses_no_geometry(tmp_path):
    ball = "<collision><geometry><sphere radius='0.1'/></geometry></collision>"
    links = f'{link("a")}<link name="b">&ball;</link>{joint("ab", "a", "b")}'
    (tmp_path / "arm.urdf").write_text(
        f'\n<?xml version="1.0"?><!DOCTYPE robot [<!ENTITY ball "{ball}">]>'
        f'<robot name="r" xmlns="http://example.org">{links}<gazebo><sensor:camera/></gazebo></robot>'
    )
    assert len(pieces_of(load_robot(tmp_path / "arm.urdf"), "b")) == 1


def test_too_many_links_are_refused(tmp_path):
    with pytest.raises(InputError, match="501 links, and the limit is 500"):
        load_robot(urdf(tmp_path, *(link(f"l{n}", "") for n in range(501))))


def test_xacro_has_includes_packages_macros_and_arguments(tmp_path):
    header = '<robot name="x" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/rod.xacro").write_text(
        f'{header}<xacro:macro name="rod" params="name length">'
        + link("${name}", '<box size="0.01 0.01 ${2 * length}"/>')
        + "</xacro:macro></robot>"
    )
    (tmp_path / "arm.urdf.xacro").write_text(
        f'{header}<xacro:include filename="$(find rods)/rod.xacro"/>'
        '<xacro:rod name="a" length="0.01"/><xacro:rod name="b" length="$(arg reach)"/>'
        f"{joint('ab', 'a', 'b')}</robot>"
    )
    file = tmp_path / "robot.yaml"
    with pytest.raises(InputError, match="cannot find the package 'rods'"):
        load_robot(tmp_path / "arm.urdf.xacro")
    file.write_text("description: arm.urdf.xacro\npackages: {rods: parts}\n")
    with pytest.raises(InputError, match=r"reach.*xacro_args"):
        load_robot(file)
    file.write_text(file.read_text() + "xacro_args: {reach: 0.15}")
    assert np.ptp(pieces_of(load_robot(file), "b")[0][:, 2]) == pytest.approx(0.3)


MJCF = """<mujoco model="m">
<default><default class="look"><geom contype="0" conaffinity="0"/></default></default>
<asset><mesh name="brick" file="brick.stl" scale="1 2 1"/></asset>
<worldbody><geom type="plane" size="1 1 1"/>
<body name="a" pos="0 0.1 0.2" euler="10 20 30">
  <joint name="one" axis="0 1 1" pos="0.05 0 0.02" range="-90 90" ref="15"/>
  <joint name="two" type="slide" axis="1 0 0" range="0 0.1"/>
  <geom type="capsule" fromto="0 0 0 0.1 0 0.2" size="0.02"/><geom class="look" size="0.5"/>
  <body name="b" pos="0.1 0 0.3" quat="1 2 3 4"><joint name="three"/>
    <geom type="mesh" mesh="brick" pos="0.01 0.02 0" euler="0 40 0"/>
    <body name="c" pos="0 0.2 0"><joint name="four" range="-170 170" ref="5"/>
      <geom type="ellipsoid" size="0.01 0.02 0.03"/><geom type="cylinder" size="0.01 0.05"/>
    </body></body></body></worldbody>
<equality><joint joint1="one" joint2="four" polycoef="0.1 -2 0 0 0"/></equality>
<keyframe><key name="home" qpos="0.4 0.05 1 0"/></keyframe></mujoco>"""


def test_mjcf_has_mujocos_kinematics_and_covers_its_geoms(tmp_path):
    trimesh.creation.box(bounds=[(0, 0, 0), (0.02, 0.03, 0.04)]).export(tmp_path / "brick.stl")
    for name in ("m.xml", "m.mjcf"):
        (tmp_path / name).write_text(MJCF)
        robot = load_robot(tmp_path / name)
    assert robot.joint_names == ("one", "two", "three")
    np.testing.assert_allclose(robot.home, [0.4, 0.05, 1])
    np.testing.assert_allclose(robot.upper, [np.pi / 2, 0.1, np.inf])
    assert [len(pieces_of(robot, name)) for name in ("world", "a", "b", "c")] == [0, 1, 1, 2]

    model = mujoco.MjModel.from_xml_path(str(tmp_path / "m.xml"))
    data, q = mujoco.MjData(model), np.array([0.7, 0.03, -2.0])
    data.qpos = [*q, np.radians(5) + (q[0] - np.radians(15) - 0.1) / -2]
    mujoco.mj_forward(model, data)
    assert abs(data.efc_pos[0]) < 1e-12
    rng, groups = np.random.default_rng(0), np.array([1, 0, 0, 0, 0, 0], np.uint8)
    model.geom_group[model.geom_contype == 0] = 1
    for name in "abc":
        pose, body = robot.pose(q, name), data.body(name)
        np.testing.assert_allclose(pose[:3], np.c_[body.xmat.reshape(3, 3), body.xpos], atol=1e-9)
        hits, hit = [], np.zeros(1, np.int32)
        for start in body.xpos + rng.normal(0, 0.1, (300, 3)):
            ray = body.xpos + rng.normal(0, 0.02, 3) - start
            distance = mujoco.mj_ray(model, data, start, ray, groups, 1, -1, hit)
            if distance > 0 and model.geom_bodyid[hit[0]] == body.id:
                hits.append((start + distance * ray - pose[:3, 3]) @ pose[:3, :3])
        gaps = outside(np.array(hits), pieces_of(robot, name))
        assert gaps.max() < 1e-7
        assert np.median(gaps) > -0.001


def test_a_mistake_in_mjcf_names_the_link(tmp_path):
    (tmp_path / "m.xml").write_text(MJCF)
    with pytest.raises(InputError, match=r"link 'b'.*brick.stl"):
        load_robot(tmp_path / "m.xml")
    loose = '<body name="cube"><freejoint/><geom size="0.1"/></body>'
    (tmp_path / "m.xml").write_text(f"<mujoco><worldbody>{loose}</worldbody></mujoco>")
    with pytest.raises(InputError, match="link 'cube': has a free or ball joint"):
        load_robot(tmp_path / "m.xml")
