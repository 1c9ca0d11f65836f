import os
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from benchmarks import droid
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial import KDTree
from support.cell import Cell

from interlock import InputError, load_robot
from interlock.client import Arm
from interlock.config.scene import parse_scene
from interlock.hal.drive import LEAD, Drive
from interlock.motion.follower import Follower
from interlock.motion.rows import MAX_ROWS, read_rows
from interlock.motion.schedule import Handover
from interlock.motion.shaper import Shaper, freely
from interlock.motion.spline import Spline
from interlock.records import Progress, Trajectory
from interlock_sim.plant import MujocoPlant

DT = 1 / 30
ROBOT = load_robot("panda")
SHAPER = Shaper(ROBOT)


def curve(spline):
    """scipy's account of what a trajectory controller does with these points."""
    return CubicHermiteSpline(spline.times, spline.positions, spline.velocities)


def assert_within_limits(spline):
    times = np.union1d(np.linspace(spline.start, spline.end, 2000), spline.times[1:] - 1e-9)
    path = curve(spline)
    assert (np.abs(path(times, 1)) <= ROBOT.max_velocity * 1.001)[:, :7].all()
    assert (np.abs(path(times, 2)) <= ROBOT.max_acceleration)[:, :7].all()
    assert not spline.velocities[-1].any()


def ramp(q, speed, count, joint=0):
    rows = np.tile(q, (count, 1))
    rows[:, joint] += speed * DT * np.arange(1, count + 1)
    return rows


def wild_rows(random, q):
    """Anything from a smooth drift to jumps and jitter, within the joints' limits."""
    count = random.choice([1, 2, 8, 50])
    steps = random.normal(0, random.choice([0.002, 0.03]), 8) + random.normal(
        0, random.choice([0, 0.001, 0.02]), (count, 8)
    )
    steps[random.integers(count)] += random.normal(0, random.choice([0, 0.3]), 8)
    return (q + steps.cumsum(axis=0)).clip(ROBOT.lower, ROBOT.upper)


def test_the_interpolation_is_the_cubic_through_positions_and_velocities():
    random = np.random.default_rng(0)
    spline = Spline(np.cumsum(random.uniform(0.01, 1, 9)), *random.normal(size=(2, 9, 3)))
    times = random.uniform(spline.start, spline.end, 200)
    positions, velocities = spline.at(times)
    np.testing.assert_allclose(positions, curve(spline)(times), atol=1e-10)
    np.testing.assert_allclose(velocities, curve(spline)(times, 1), atol=1e-10)
    np.testing.assert_allclose(spline.accelerations()[0], curve(spline)(spline.times[:-1], 2))
    np.testing.assert_allclose(spline.at([-5.0, 99.0])[0], spline.positions[[0, -1]])


@pytest.mark.parametrize("seed", range(40))
def test_any_chunk_joins_any_other_smoothly_and_within_the_limits(seed):
    random = np.random.default_rng(seed)
    plan, cursor = SHAPER.start(ROBOT.home, wild_rows(random, ROBOT.home), DT, 0.0, freely), 0.0
    for _ in range(8):
        old = plan.motion
        assert_within_limits(old)
        cursor = min(cursor + random.uniform(0.01, 0.4), old.end)
        rows, dt = wild_rows(random, old.at(cursor)[0]), random.choice([0.01, DT, 0.2])
        handover = Handover(plan, cursor, cursor + 0.05)
        parent, plan = plan.digest, SHAPER.join(handover, np.inf, rows, dt, cursor, freely)
        new = plan.motion
        assert new.parent == parent
        assert new.splice >= min(cursor + 0.05, old.end)
        shared = np.linspace(cursor, new.splice, 9)
        for order in (0, 1):
            np.testing.assert_allclose(
                curve(new)(shared, order), curve(old)(shared, order), atol=1e-9
            )
        np.testing.assert_allclose(new.positions[-1], rows[-1], atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_braking_and_resuming_keep_to_the_path_the_limits_and_the_stop(seed):
    random = np.random.default_rng(seed)
    rows = ROBOT.home + np.sin(np.outer(np.arange(1, 61) * DT, random.uniform(1, 6, 8))) * 0.3
    rows[:, 7] = 0.04
    motion = SHAPER.start(ROBOT.home, rows, DT, 0.0, freely).motion
    follower, place, rate = Follower(motion, ROBOT), 0.0, 0.0
    for _ in range(30):
        stop_by = follower.rest(place, rate) + random.choice([0, 0.02, 1.0])
        lease = random.choice([0.0, 0.05, 0.2])
        run = follower.run(place, rate, stop_by, lease)
        assert run.places[-1] <= stop_by + 1e-9
        if len(run.times) == 1:
            continue
        assert_within_limits(run)
        assert run.places[-1] <= follower.rest(place + lease, 1.0) + 1e-9
        times = np.linspace(0, run.end, 40)
        on_path = curve(motion)([run.cursor(time)[0] for time in times])
        np.testing.assert_allclose(curve(run)(times), on_path, atol=5e-5)
        place, rate = run.cursor(random.uniform(0, 0.15))
    assert place > 0.05


@pytest.mark.parametrize("seed", range(20))
def test_news_that_comes_too_late_never_lengthens_the_braking_tail(seed):
    random = np.random.default_rng(seed)
    motion = SHAPER.start(ROBOT.home, ramp(ROBOT.home, 1.0, 50), DT, 0.0, freely).motion
    drive = Drive(ROBOT, ROBOT.home, 0.0)
    assert not drive.take(motion, "one", 1.0, 0.0)
    drive.run(1.0, 0.8, 0.0)
    # Just within what braking a little harder allows.
    place, rate = drive.cursor(0.4 + LEAD)
    stop = Follower(motion, ROBOT).rest(place, rate * random.uniform(0.985, 0.999))
    drive.run(stop, 0.8, 0.4)
    for now in np.sort(random.uniform(0.4, 0.5, 4)):
        drive.run(stop - random.uniform(0, 0.01), 0.8, now)
        assert drive.plan.positions[-1, 0] <= motion.at(stop)[0][0] + 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_rows_that_reach_a_joints_limit_make_a_motion_that_stays_within_it(seed):
    random = np.random.default_rng(seed)
    rows = (ROBOT.upper + random.normal(0, 0.02, (30, 8))).clip(ROBOT.lower, ROBOT.upper)
    motion = SHAPER.start(rows[0], rows[1:], DT, 0.0, freely).motion
    assert (curve(motion)(np.linspace(0, motion.end, 5000)) <= ROBOT.upper + 1e-6)[:, :7].all()


def test_a_smooth_chunk_keeps_its_pace_and_does_not_rest_at_rows():
    motion = SHAPER.start(ROBOT.home, ramp(ROBOT.home, 0.5, 50), DT, 0.0, freely).motion
    assert motion.end == pytest.approx(50 * DT + 0.5 / 15, abs=0.03)
    np.testing.assert_allclose(motion.at(motion.rows[3:-3])[1][:, 0], 0.5, atol=1e-6)


def test_a_jerk_is_slowed_where_it_is_and_nowhere_else():
    rows = ramp(ROBOT.home, 0.5, 50)
    rows[25, 1] += 0.03
    motion = SHAPER.start(ROBOT.home, rows, DT, 0.0, freely).motion
    assert_within_limits(motion)
    taken = np.diff(motion.rows)
    assert taken[23:27].max() > 2 * DT
    np.testing.assert_allclose(taken[np.r_[3:19, 31:46]], DT, atol=1e-6)
    assert motion.positions[:, 1].max() == pytest.approx(rows[25, 1], abs=0.003)


def test_a_gripper_that_is_told_to_jump_does_not_hold_up_the_arm():
    rows = ramp(ROBOT.home, 0.5, 50)
    plain = SHAPER.start(ROBOT.home, rows, DT, 0.0, freely).motion
    rows[20:, 7] = 0.0
    motion = SHAPER.start(ROBOT.home, rows, DT, 0.0, freely).motion
    assert motion.end == pytest.approx(plain.end, abs=0.01)
    assert np.abs(motion.velocities[:, 7]).max() <= ROBOT.max_velocity[7]


@pytest.mark.parametrize("offset", [-0.2, 0.2])
def test_a_chunk_that_starts_behind_or_ahead_of_the_arm_neither_reverses_nor_hurries_it(offset):
    plan = SHAPER.start(ROBOT.home, ramp(ROBOT.home, 0.5, 50), DT, 0.0, freely)
    rows = ramp(plan.motion.at(0.6 + offset)[0], 0.5, 50)
    motion = SHAPER.join(Handover(plan, 0.6, 0.65), np.inf, rows, DT, 0.6, freely).motion
    np.testing.assert_allclose(motion.at(np.linspace(0.6, 1.6, 200))[1][:, 0], 0.5, atol=0.05)


def test_a_stream_of_single_rows_runs_without_resting_or_falling_behind():
    cell = Cell()
    rows = ramp(cell.q, 0.4, 90)
    with Arm(cell, cell.scene) as arm:
        start, first = arm.now(), len(cell.plant.log)
        for index, row in enumerate(rows, start=1):
            arm.send([row], DT)
            arm.sleep(start + index * DT - arm.now())
        speeds = np.diff(np.array(cell.plant.log[first:])[:, 0]) / 0.01
        assert rows[-1, 0] - cell.q[0] < 0.4 * 0.2
        assert speeds[50:].min() > 0.2
        assert arm.wait().progress is Progress.DONE
    np.testing.assert_allclose(cell.q, rows[-1], atol=1e-9)


def fingertips(path):
    fine = np.linspace(path[:-1], path[1:], 10_000 // len(path) * 5).reshape(-1, 8)
    return (ROBOT.pose(fine, "panda_hand") @ (0, 0, 0.1034, 1))[:, :3]


def strayed(rows, path):
    """Metres at the fingertips, taken both ways so that a cut corner counts too."""
    asked, ran = fingertips(rows), fingertips(path)
    return max(KDTree(asked).query(ran)[0].max(), KDTree(ran).query(asked)[0].max())


def streamed(start, first, second, dt):
    """The commands for two chunks, of which the second comes as the first is due to end."""
    plan, due = SHAPER.start(start, first, dt, 0.0, freely), len(first) * dt
    cursor = min(due, plan.motion.end - 0.1)
    handover = Handover(plan, cursor, cursor + 0.05)
    motion = SHAPER.join(handover, np.inf, second, dt, due, freely).motion
    before, after = np.linspace(0, cursor, 300), np.linspace(cursor, motion.end, 300)
    return np.vstack((curve(plan.motion)(before), curve(motion)(after)))


@pytest.mark.parametrize("turn", [0.0, 0.5])
def test_a_stream_that_stops_or_turns_between_two_chunks_does_not_swing_wide(turn):
    start = ROBOT.home.copy()
    start[1] = 0.3
    first = ramp(start, 1.8, 8)
    second = ramp(first[-1], turn, 8, joint=1)
    assert strayed(np.vstack((start, first, second)), streamed(start, first, second, 1 / 15)) < 2e-3


def test_a_lone_row_that_ends_a_stream_does_not_cut_off_the_rows_still_to_run():
    first = ramp(ROBOT.home, 0.5, 8)
    first[1::2, 1] += 0.15
    last = ramp(first[-1], 0.5, 1)
    path = streamed(ROBOT.home, first, last, DT)
    assert strayed(np.vstack((ROBOT.home, first, last)), path) < 2e-3


def test_a_twitch_is_slowed_for_an_outstretched_arm_and_not_for_a_folded_one():
    def twitch(q):
        rows = np.tile(q, (12, 1))
        rows[6:, 0] += 0.012
        return np.vstack((q, rows))

    folded = twitch(ROBOT.home)
    motion = SHAPER.start(ROBOT.home, folded[1:], 1 / 15, 0.0, freely).motion
    assert motion.end == pytest.approx(12 / 15, abs=0.02)

    # The servos are tuned for the folded arm, as a real one's are for some one pose.
    stretched = twitch(np.array([0.0, 1.2, 0.0, -0.5, 0.0, 2.8, 0.8, 0.04]))
    scene = parse_scene({"robot": "panda", "sim": {}})
    with closing(MujocoPlant(scene)) as plant:

        def run(q, rows, dt):
            motion = SHAPER.start(q, rows, dt, 0.0, freely).motion
            points = motion.times, motion.positions, motion.velocities
            plant.command(Trajectory(plant.time, ROBOT.joint_names, *points))
            return np.array([plant.step()[0].positions for _ in range(int(motion.end * 100) + 50)])

        run(ROBOT.home, stretched[:1], 2.0)
        assert strayed(stretched, run(stretched[0], stretched[1:], 1 / 15)) < 2e-3


@pytest.mark.parametrize(
    ("names", "rows", "dt", "words"),
    [
        (["panda_joint1"], [[0.1], [np.inf]], DT, "finite"),
        (["panda_joint1"], [[np.nan]], DT, "finite"),
        (["elbow"], [[0.1]], DT, "unknown joint 'elbow'; choose from panda_joint1"),
        (["panda_joint1"] * 2, [[0.1, 0.2]], DT, "twice"),
        (["panda_joint1"], [[0.1, 0.2]], DT, "shape"),
        (["panda_joint1"], np.empty((0, 1)), DT, "shape"),
        ([], np.empty((1, 0)), DT, "no joint"),
        (["panda_joint1"], np.zeros((MAX_ROWS + 1, 1)), 0.001, "2000 rows"),
        (["panda_joint1"], [[1e300]], DT, "radians and metres"),
        (["panda_joint1"], np.zeros((100, 1)), 1.0, "the most is 60 s"),
        (["panda_joint1"], [[0.1]], np.nan, "dt must be"),
        (["panda_joint1"], [[0.1]], 0.0, "dt must be"),
    ],
)
def test_a_bad_chunk_is_refused_with_its_cause(names, rows, dt, words):
    with pytest.raises(InputError, match=words):
        read_rows(ROBOT, names, np.array(rows), dt, ROBOT.home)


def test_joints_come_in_any_order_and_those_left_out_stay():
    rows = read_rows(ROBOT, ["panda_finger_joint1", "panda_joint2"], [[-1, 0.1]], DT, ROBOT.home)
    expected = ROBOT.home.copy()
    expected[[7, 1]] = 0.0, 0.1
    np.testing.assert_array_equal(rows, [expected])


@pytest.mark.skipif(
    "INTERLOCK_EXTERNAL_DATA" not in os.environ, reason="INTERLOCK_EXTERNAL_DATA is not set"
)
@pytest.mark.parametrize("episode", range(7))
def test_teleoperated_commands_finish_near_their_path_and_their_pace(episode):
    file = Path(os.environ["INTERLOCK_EXTERNAL_DATA"], f"droid/episode{episode}_commanded.csv")
    result = droid.run(file, 8, droid.by_clock)
    assert result["stops"] == 0
    assert result["slower"] <= 0.15
    assert max(result["commanded_mm"], result["measured_mm"]) < 2
