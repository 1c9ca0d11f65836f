"""Self-collision pairs, against coal."""

from itertools import combinations

import numpy as np
import pytest
from benchmarks.geometry.arms import ARMS, convex, gap
from support.descriptions import joint, link, pieces_of, urdf

import interlock
from interlock.robot.pairs import Skip


def reasons(robot):
    return {frozenset((a, b)): reason for a, b, reason in robot.skipped_pairs}


def folding(folder, span):
    """Three 200 mm bars. The third reaches the first once both joints pass about 2 rad."""
    bars = [link(name, '<box size="0.02 0.02 0.2"/>', "0 0 0.1") for name in "abc"]
    return urdf(folder, *bars, joint("ab", "a", "b", span=span), joint("bc", "b", "c", span=span))


@pytest.mark.parametrize("name", ["panda", "ur5", "so101", ARMS["panda"].urdf])
def test_every_pair_is_checked_or_listed_and_none_that_collides_is_left_out(name):
    robot, rng = interlock.load_robot(name), np.random.default_rng(1)
    names, listed = [item.name for item in robot.links], reasons(robot)
    shapes = {name: [convex(piece) for piece in pieces_of(robot, name)] for name in names}
    poses = [
        dict(zip(names, robot.poses(rng.uniform(robot.lower, robot.upper)), strict=True))
        for _ in range(150)
    ]
    checked = {frozenset(pair) for pair in robot.self_pairs}
    for a, b in combinations([name for name in names if shapes[name]], 2):
        relative = [np.linalg.inv(pose[a]) @ pose[b] for pose in poses]
        pair = frozenset((a, b))
        assert (pair in checked) + (pair in listed) == (np.ptp(relative, axis=0).max() > 1e-9)
        if listed.get(pair) in (Skip.NEVER, Skip.EXCLUDED):
            gaps = [gap(x, np.eye(4), y, p) for p in relative for x in shapes[a] for y in shapes[b]]
            assert min(gaps) > 0, (a, b)


def test_a_pair_is_dropped_only_if_the_limits_keep_it_apart(tmp_path):
    assert reasons(interlock.load_robot(folding(tmp_path, 1.9)))[frozenset("ac")] == Skip.NEVER
    assert interlock.load_robot(folding(tmp_path, 2.05)).self_pairs == (("a", "c"),)


def test_a_pair_that_meets_too_rarely_to_sample_is_still_checked(tmp_path):
    speck = '<box size="0.001 0.001 0.001"/>'
    slides = [
        joint(f"j{n}", f"l{n}", f"l{n + 1}", "prismatic", "0 0 0", axis)
        for n, axis in enumerate(("1 0 0", "0 1 0", "0 0 1"))
    ]
    links = [link("l0", speck, "0.31 0.42 0.53"), link("l1", speck, "0 0 5"), link("l2", "")]
    robot = interlock.load_robot(urdf(tmp_path, *links, link("l3", speck), *slides))
    assert ("l0", "l3") in robot.self_pairs


@pytest.mark.parametrize(("apart", "meet"), [(0.39, True), (0.45, False), (5.0, False)])
def test_two_arms_are_checked_against_each_other_if_they_can_reach_that_far(tmp_path, apart, meet):
    bars = [link(name, '<box size="0.02 0.02 0.2"/>', "0 0 0.1") for name in "ab"]
    joints = [
        joint(name, "floor", name, "revolute", at, "0 1 0", span=2)
        for name, at in (("a", "0 0 0"), ("b", f"{apart} 0 0"))
    ]
    robot = interlock.load_robot(urdf(tmp_path, link("floor", ""), *bars, *joints))
    assert (("a", "b") in robot.self_pairs) == meet


def test_links_that_overlap_many_joints_apart_are_found_among_those_that_do_not(tmp_path):
    shapes = {name: '<box size="0.02 0.02 0.02"/>' for name in "abcdefgh"}
    shapes["b"] = '<box size="2 2 2"/>'
    joints = [joint(b, a, b, span=0.1) for a, b in zip("abcdefg", "bcdefgh", strict=True)]
    robot = interlock.load_robot(urdf(tmp_path, *map(link, shapes, shapes.values()), *joints))
    assert reasons(robot)[frozenset("bg")] == Skip.OVERLAPPING
    assert {("a", "g"), ("a", "h"), ("c", "h")} <= {*robot.self_pairs}


def test_an_srdf_cannot_hide_a_real_collision_but_the_robot_file_can(tmp_path):
    folding(tmp_path, 2.6)
    disabled = '<disable_collisions link1="c" link2="a" reason="Never"/>'
    (tmp_path / "arm.srdf").write_text(f"<robot>{disabled}</robot>")
    file = tmp_path / "robot.yaml"
    file.write_text("description: arm.urdf\nsrdf: arm.srdf\n")
    assert interlock.load_robot(file).self_pairs == (("a", "c"),)
    file.write_text("description: arm.urdf\nskip_pairs: [[c, a]]\n")
    assert reasons(interlock.load_robot(file))[frozenset("ac")] == Skip.PERMITTED


def test_a_bare_urdf_gets_a_free_home_and_fingers_that_may_close():
    robot = interlock.load_robot(ARMS["panda"].urdf)
    world = interlock.World(robot)
    world.declare_clear([-2] * 3, [2] * 3)
    closed = [*robot.home[:7], 0.0]
    assert interlock.Kernel(robot, world).check_path([robot.home, closed]).outcome == "clear"
    assert ("panda_link5", "panda_hand") in robot.self_pairs
