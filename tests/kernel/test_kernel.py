"""The kernel's answers on a Panda, and its refusals of bad input."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import interlock
from interlock import InputError, Kernel, Outcome, World
from interlock.convex import CUBE
from interlock.kernel.verdict import Reason

ROD = CUBE * (0.006, 0.006, 0.15) + (0, 0, 0.25)


@pytest.fixture(scope="module")
def robot():
    return interlock.load_robot("panda")


@pytest.fixture
def kernel(robot):
    world = World(robot)
    world.declare_clear(*world.bounds)
    return Kernel(robot, world)


def swing(robot, angle=1.0, rows=11):
    return robot.home + np.linspace(0, angle, rows)[:, None] * np.eye(8)[0]


def below_hand(robot, q, distance):
    return (robot.pose(q, "panda_hand") @ (0, 0, distance, 1))[:3]


def test_nothing_is_clear_in_a_new_world(robot):
    verdict = Kernel(robot, World(robot)).check_path([robot.home])
    assert (verdict.outcome, verdict.safe_steps, bool(verdict)) == ("unknown", 0, False)
    assert "declare it clear" in verdict.message


@pytest.mark.parametrize("gap", [0.004, 0.07, 0.6])
def test_clearance_finds_the_same_ceiling_under_any_limit_that_reaches_it(robot, gap):
    poses = [(part.vertices, robot.pose(robot.home, part.link)) for part in robot.parts]
    top = max((vertices @ pose[2, :3] + pose[2, 3]).max() for vertices, pose in poses)
    world = World(robot, reach=2.5)
    world.declare_clear((-2, -2, -2), (2, 2, top + gap))
    kernel = Kernel(robot, world)
    for limit in (1.01 * gap, 1.0):
        assert gap - 0.0014 < kernel.clearance(robot.home, limit).distance <= gap
    for limit in (0.0, gap - 0.002):
        near = kernel.clearance(robot.home, limit)
        assert (near.distance, near.part) == (limit, "")


def test_a_start_clearance_reaches_as_far_as_declared_and_no_further(robot):
    world = World(robot)
    world.declare_clear_around(robot.home, 0.05)
    kernel = Kernel(robot, world)
    assert 0.045 < kernel.clearance(robot.home).distance <= 0.05
    assert kernel.check_path(swing(robot, 0.05)).safe_steps == 11
    assert kernel.check_path(swing(robot, 0.5)).reason == Reason.UNSEEN


def test_the_kernel_follows_later_changes_and_names_what_it_meets(robot, kernel):
    rows = swing(robot)
    assert kernel.check_path(rows)
    centre = below_hand(robot, rows[8], 0.03)
    kernel.world.declare_fixture("post", centre + 0.01 * CUBE)
    verdict = kernel.check_path(rows)
    assert (verdict.outcome, verdict.part, verdict.other) == ("blocked", "panda_hand", "post")
    assert np.abs(verdict.place - centre).max() == pytest.approx(0.01, abs=1e-4)
    assert kernel.check_path(rows[: verdict.safe_steps])
    assert not kernel.check_path(rows[: verdict.safe_steps + 1])


def test_only_the_tip_of_a_carried_rod_would_hit(robot, kernel):
    rows = swing(robot, rows=2)
    kernel.world.occupy(below_hand(robot, rows.mean(axis=0), 0.4) + 0.002 * CUBE)
    assert kernel.check_path(rows)
    kernel.attach("rod", link="panda_hand", vertices=ROD)
    verdict = kernel.check_path(rows)
    assert (verdict.outcome, verdict.part) == ("blocked", "rod")
    kernel.detach("rod")
    assert kernel.check_path(rows)


def test_a_payload_can_hit_the_arm_but_not_the_hand_that_holds_it(robot, kernel):
    folded = np.array([0, -0.8, 0, -2.6, 0, 0.9, 0.8, 0.02])
    assert kernel.check_path([folded])
    kernel.attach("rod", "panda_hand", CUBE * (0.03, 0.03, 0.2) + (0, 0, 0.24))
    assert kernel.check_path([robot.home])
    verdict = kernel.check_path([folded])
    assert verdict.reason == Reason.SELF_COLLISION
    assert "rod" in (verdict.part, verdict.other)


def test_a_joint_limit_is_met_between_rows(robot, kernel):
    rows = swing(robot, 4.0, 3)
    verdict = kernel.check_path(rows)
    assert (verdict.reason, verdict.part, verdict.safe_steps) == ("joint_limit", "panda_joint1", 2)
    assert verdict.safe == pytest.approx((robot.upper[0] - robot.home[0]) / 2)
    assert kernel.check_path(rows[2:]).safe_steps == 0


def test_a_certain_hit_outranks_unseen_space_before_it(robot):
    world, rows = World(robot), swing(robot)
    world.declare_clear_around(robot.home, 0.05)
    kernel = Kernel(robot, world)
    unknown = kernel.check_path(rows)
    world.occupy(below_hand(robot, rows[-1], 0.03) + 0.01 * CUBE)
    blocked = kernel.check_path(rows)
    assert (unknown.outcome, blocked.outcome) == (Outcome.UNKNOWN, Outcome.BLOCKED)
    assert blocked.safe == unknown.safe


def test_shifts_and_ignored_boxes_free_a_finger_that_presses_a_table(robot, kernel):
    tips = [
        p.vertices @ t[:3, :3].T + t[:3, 3]
        for p in robot.parts
        for t in [robot.pose(robot.home, p.link)]
        if "finger" in p.link
    ]
    tip = min(np.vstack(tips), key=lambda point: point[2])
    table = tip + (0, 0, 0.003 - 0.02) + CUBE * (0.1, 0.1, 0.02)
    kernel.world.occupy(table)
    shifts = [(0, 0, 0.002), (0, 0, 0.005), (0.005, 0, 0)]
    margins = np.zeros(len(kernel.parts))
    assert kernel.free_shifts(robot.home, margins, shifts).tolist() == [False, True, False]
    assert [bool(kernel.check_margins([robot.home], 0, shift=s)) for s in shifts] == [0, 1, 0]
    around = [table.min(axis=0) - 0.002, table.max(axis=0) + 0.002]
    assert kernel.check_margins([robot.home], 0, ignore=[around])
    assert kernel.check_margins([robot.home], -np.inf)
    assert kernel.clearances([robot.home], 0.05).min() < -0.002


def test_threads_share_a_kernel(robot, kernel):
    kernel.world.occupy(below_hand(robot, swing(robot)[8], 0.03) + 0.01 * CUBE)
    paths = [swing(robot, angle) for angle in np.linspace(-1, 2, 400)]
    with ThreadPoolExecutor(4) as pool:
        together = [verdict.safe for verdict in pool.map(kernel.check_path, paths)]
    assert together == [verdict.safe for verdict in kernel.check_paths(paths)]


@pytest.mark.parametrize(
    ("waypoints", "cause"),
    [
        (np.zeros((3, 7)), "panda_finger_joint1.*shape"),
        (np.zeros(8), "shape"),
        (np.zeros((0, 8)), "shape"),
        ([[0.0] * 8, [0.0] * 7], "must be numbers"),
        ([[0.0] * 8, [0.0] * 7 + [np.inf]], r"inf at \[1, 7\]"),
        ([[np.nan] * 8], "nan"),
        ([[1e30] * 8], "beyond"),
        ("home", "must be numbers"),
    ],
)
def test_bad_waypoints_are_refused_whole(robot, kernel, waypoints, cause):
    with pytest.raises(InputError, match=cause):
        kernel.check_path(waypoints)
    assert kernel.check_path([robot.home])


def test_bad_margins_and_payloads_are_refused(robot, kernel):
    with pytest.raises(InputError, match="margins"):
        kernel.check_margins([robot.home], np.nan)
    with pytest.raises(InputError, match=r"its links are: .*panda_hand"):
        kernel.attach("cup", "hand", ROD)
    with pytest.raises(InputError, match="no payload"):
        kernel.detach("cup")
    assert kernel.parts == robot.parts


def test_a_flat_payload_is_still_checked(robot, kernel):
    kernel.attach("card", "panda_hand", [(0, -0.02, 0.1), (0, 0.02, 0.1), (0, 0, 0.3)])
    kernel.world.occupy(below_hand(robot, robot.home, 0.25) + 0.005 * CUBE)
    assert kernel.check_path([robot.home]).part == "card"
