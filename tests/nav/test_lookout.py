"""Scans and stopping paths, against shapes and motions that are worked out another way."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from interlock import InputError, load_robot
from interlock import records as r
from interlock.config.scene import parse_scene
from interlock.hal.base import BaseBackend
from interlock.hal.laser import Laser
from interlock.kernel.lookout import Lookout
from interlock.kernel.node import Checker
from interlock.odometry import OdometryHistory

LIMITS = {"max_speed": 0.5, "max_turn": 1.5, "braking": 1.0, "turn_braking": 2.0}
BOX = [[0.3, 0.2], [-0.3, -0.2], [-0.3, 0.2], [0.3, -0.2]]
BEARINGS = np.radians(np.arange(-180, 180))
FORWARD, BACK, SPIN = r.Twist(0.3), r.Twist(-0.3), r.Twist(yaw=1.0)


def scene_of(folder, **base):
    base = LIMITS | {"command_timeout": 0.25} | (base or {"radius": 0.2})
    (folder / "base.yaml").write_text(json.dumps({"base": base}))
    return parse_scene({"robot": str(folder / "base.yaml")})


def scan(ranges, first=-math.pi, stamp=1.0):
    return r.Scan(stamp, np.zeros(2), first, math.radians(1), 0.1, 3.5, np.array(ranges, float))


def wall(x):
    with np.errstate(divide="ignore"):
        ranges = x / np.cos(BEARINGS)
    return np.where((ranges > 0) & (ranges < 3.5), ranges, np.inf)


def verdict(scene, seen, twist, measured=r.STILL, positions=(), lookout=None):
    """The velocity that is certified, and why it is held."""
    base = scene.load_robot().base
    lookout, odometry = lookout or Lookout(scene, base), r.Odometry(1.0, np.zeros(3), measured)
    for record in (
        r.GateStatus(r.Phase.OWNED, 1, "me", domain=r.Domain.BASE),
        r.HalStatus(odometry=odometry, positions=np.array(positions)),
        Laser(base, 1.0).read(seen, odometry.pose),
    ):
        lookout.handle(record, 1.0)
    out = lookout.handle(r.Command(1.0, twist, "me", 1), 1.0)
    passed = [one.twist for one in out if isinstance(one, r.Certificate)]
    causes = [one.cause for one in out if not isinstance(one, r.Certificate)]
    return (passed or [r.STILL])[0], (causes or [r.Cause.NONE])[0]


@pytest.mark.parametrize(
    ("reading", "cause"),
    [
        (np.inf, "none"),
        (-np.inf, "occupied"),
        (0.0, "unseen"),
        (np.nan, "unseen"),
        (65.5, "unseen"),
        (0.15, "unseen"),
    ],
)
def test_only_a_real_reading_clears_the_way(tmp_path, reading, cause):
    scene, ranges = scene_of(tmp_path), np.full(360, 3.0)
    ranges[160:200] = reading
    assert verdict(scene, scan(ranges), FORWARD)[1] == cause
    assert verdict(scene, scan(ranges), BACK)[0] == BACK


def test_dropouts_and_the_robots_own_posts_do_not_hold_it(tmp_path):
    ranges = np.full(360, 3.0)
    ranges[::7], ranges[175:180], ranges[:3], ranges[-3:] = 0.0, 0.15, np.nan, np.nan
    for twist in (FORWARD, BACK):
        assert verdict(scene_of(tmp_path), scan(ranges), twist)[0] == twist


def test_a_blind_run_is_measured_across_the_seam(tmp_path):
    ranges = np.full(360, 3.0)
    ranges[:8] = ranges[-8:] = 0.0
    assert verdict(scene_of(tmp_path), scan(ranges), BACK)[1] == "unseen"


def test_a_laser_may_declare_that_zero_is_far(tmp_path):
    scene = scene_of(tmp_path, radius=0.2, zero_is_far=True)
    assert verdict(scene, scan(np.zeros(360)), FORWARD)[0] == FORWARD
    assert verdict(scene_of(tmp_path), scan(np.zeros(360)), FORWARD)[1] == "unseen"


def test_it_does_not_reverse_out_of_the_lasers_view(tmp_path):
    scene, front = scene_of(tmp_path), scan(np.full(241, 3.0), first=math.radians(-120))
    passed = [verdict(scene, front, twist)[0] for twist in (FORWARD, SPIN, BACK)]
    assert passed == [FORWARD, SPIN, r.STILL]


def test_inside_the_margin_it_may_leave_but_not_approach(tmp_path):
    round_, box = scene_of(tmp_path), scene_of(tmp_path, footprint=BOX)
    passed = [verdict(round_, scan(wall(0.22)), twist)[0] for twist in (FORWARD, BACK, SPIN)]
    assert passed == [r.STILL, BACK, SPIN]
    passed = [verdict(box, scan(wall(0.32)), twist)[0] for twist in (FORWARD, BACK, SPIN)]
    assert passed == [r.STILL, BACK, r.STILL]


def test_a_command_is_slowed_along_its_arc(tmp_path):
    scene = scene_of(tmp_path)
    for ranges, most in ((np.full(360, 3.0), 0.5), (wall(0.45), 0.3)):
        passed, _ = verdict(scene, scan(ranges), r.Twist(2.0, 0.7, 1.0))
        assert 0 < passed.x <= most and not passed.y
        assert passed.yaw / passed.x == pytest.approx(0.5)


def test_a_command_that_is_not_finite_is_refused(tmp_path):
    for twist in (r.Twist(math.nan), r.Twist(yaw=math.inf)):
        found = verdict(scene_of(tmp_path), scan(np.full(360, 3.0)), twist)
        assert found == (r.STILL, "bad_command")


def test_whatever_is_certified_can_stop_short_of_a_wall(tmp_path):
    scene, random, passed = scene_of(tmp_path, footprint=BOX), np.random.default_rng(0), 0
    rates, hold = np.array([1.0, 2.0]), scene.lease + 0.25
    for _ in range(120):
        distance, (speed, asked), turns = (
            random.uniform(0.37, 0.6),
            random.uniform(-0.1, 0.5, 2),
            random.uniform(-1.5, 1.5, 2),
        )
        measured = r.Twist(speed, 0.0, turns[0])
        twist, _ = verdict(scene, scan(wall(distance)), r.Twist(asked, 0.0, turns[1]), measured)
        if not twist:
            continue

        def change(time, state, twist=twist):
            target = np.array([twist.x, twist.yaw]) * (time < hold)
            push = rates * (50 * (target - state[3:])).clip(-1, 1)
            return state[3] * math.cos(state[2]), state[3] * math.sin(state[2]), state[4], *push

        x, _, yaw, *_ = solve_ivp(change, (0, 1.4), (0, 0, 0, speed, turns[0]), max_step=0.02).y
        assert (x + 0.3 * abs(np.cos(yaw)) + 0.2 * abs(np.sin(yaw))).max() < distance - 0.03
        passed += 1
    assert 40 < passed < 110


def test_the_base_waits_until_its_arm_is_within_the_footprint():
    scene, clear = parse_scene({"robot": "mobile_panda"}), scan(np.full(360, 3.0))
    home = scene.load_robot().home
    assert verdict(scene, clear, FORWARD, positions=home)[0] == FORWARD
    assert verdict(scene, clear, FORWARD, positions=home + np.eye(8)[0])[1] == "overhang"


@pytest.mark.parametrize(("length", "cause"), [(0.2, "none"), (0.3, "overhang")])
def test_the_base_waits_until_its_load_is_within_the_footprint(length, cause):
    """The footprint reaches 0.25 m to each side of the hand."""
    scene = parse_scene({"robot": "mobile_panda"})
    checker, home = Checker(scene), scene.load_robot().home
    rod = np.indices((2, 2, 2)).reshape(3, -1).T * [0.02, length, 0.02] + [0, 0, 0.1]
    checker.replica.world.attach("rod", "panda_hand", rod)
    clear = scan(np.full(360, 3.0))
    assert verdict(scene, clear, FORWARD, positions=home, lookout=checker.lookout)[1] == cause


def test_a_slow_scan_from_a_moving_base_still_shows_a_straight_wall():
    """Each beam is traced from where the base was when it was fired."""
    backend = BaseBackend(scene := parse_scene({"robot": "turtlebot"}), scene.load_robot().base)
    fired = np.linspace(0.0, 0.2, 360)
    ranges = (1.0 - 0.3 * fired) / np.cos(BEARINGS + 1.5 * fired)
    slow = replace(scan(np.where((ranges > 0) & (ranges < 3), ranges, np.inf)), duration=0.2)
    out = list(backend.sense(slow, 1.21))
    for time in np.arange(-0.05, 0.3, 0.05):
        reading = r.Odometry(1.0 + time, np.array([0.3 * time, 0.0, 1.5 * time]), r.STILL)
        out += backend.sense(reading, 1.3)
    (seen,) = out
    assert len(seen.hits) > 100 and seen.hits[:, 0] == pytest.approx(1.0, abs=1e-3)


@pytest.mark.parametrize(
    "seen", [scan(wall(1.0)), replace(scan([8.0] * 360), range_max=12.0)], ids=["near", "far"]
)
def test_a_scan_without_noise_is_frozen_only_once_the_base_has_moved(seen):
    laser = Laser(load_robot("turtlebot").base, 1.0)
    problems = [laser.read(seen, np.array([x, 0, 0])).problem for x in (0.0, 0.0, 0.01, 0.03)]
    assert [bool(problem) for problem in problems] == [False, False, False, True]


@pytest.mark.parametrize(
    ("times", "drift", "speed", "quiet"),
    [
        (np.arange(0, 1.01, 0.1), 0.009, 0.009, True),
        (np.arange(0, 0.95, 0.02), 0.0, 0.0, False),
        (np.arange(0, 1.3, 0.2), 0.0, 0.0, False),
        (np.r_[0:0.4:0.02, 0.7:1.2:0.02], 0.0, 0.0, False),
        (np.arange(0, 1.01, 0.1), 0.011, 0.0, False),
        (np.arange(0, 1.01, 0.1), 0.0, 0.011, False),
    ],
)
def test_the_quiet_rule(times, drift, speed, quiet):
    history = OdometryHistory("odom")
    for time in times:
        history.add(r.Odometry(time, np.array([drift * time, 0, 0]), r.Twist(speed)), time)
    assert history.is_quiet(-math.inf) == quiet


@pytest.mark.parametrize(
    ("base", "words"),
    [
        ({"radius": 0.2, "footprint": BOX}, "give one of radius, footprint"),
        ({"footprint": [[0, 0], [1, 1], [2, 2]]}, "not in line"),
        ({"footprint": []}, "not in line"),
        ({"footprint": [[1, 1], [2, 1], [2, 2]]}, "should surround"),
        ({"radius": 170}, "base.radius"),
        ({"radius": 0.2, "command_timeout": None}, "command_timeout: missing"),
    ],
)
def test_a_bad_base_is_refused(tmp_path, base, words):
    with pytest.raises(InputError, match=words):
        scene_of(tmp_path, **base)


def test_a_base_may_not_listen_to_the_navigator_itself():
    with pytest.raises(InputError, match="drive the base directly"):
        parse_scene({"robot": "turtlebot", "plant": {"velocity_topic": "/cmd_vel"}})
