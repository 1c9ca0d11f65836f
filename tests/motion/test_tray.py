"""The friction that commands ask for is measured with MuJoCo's kinematics, by differences."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from support.cell import Cell, IdealPlant

from interlock import InputError, Pipeline
from interlock.client import Arm
from interlock.config.scene import parse_scene
from interlock.evidence.replay import replay
from interlock.motion.schedule import Handover
from interlock.motion.shaper import Shaper, freely
from interlock.motion.tray_follower import follower_of
from interlock.records import Ask, Cause, Progress, Request, Role, Stop
from interlock.transport import AuthorityError
from interlock_sim.kinematics import Kinematics
from interlock_sim.studies.moves import straight_move, study_scene
from interlock_sim.studies.tray import LEVEL

SCENE = study_scene("tray")
ROBOT = SCENE.load_robot()
KINEMATICS = Kinematics(ROBOT)
GRIP = 0.014
MOVE = straight_move(ROBOT, "tray", LEVEL, np.array([0.0, 0.35, 0.0]), 1.6)
START = MOVE.rows[0]
CORNERS = np.array([(x, y, 0, 1) for x, y in product((-0.06, 0.06), repeat=2)])


def changed(**keys):
    return parse_scene(SCENE.model_dump(exclude_none=True) | keys)


def friction_needed(rows, dt, up=(0, 0, 1), every=1):
    poses = np.array([KINEMATICS.pose(q, "tray") for q in rows]) @ SCENE.tray.pose.matrix
    places = (CORNERS @ poses.swapaxes(1, 2))[..., :3]
    forces = (np.diff(places, 2, axis=0) / dt**2 + 9.81 * np.array(up)) @ poses[1:-1, :3, :3]
    return (np.hypot(forces[..., 0], forces[..., 1]) / forces[..., 2].clip(1e-9))[::every].max()


def needed_by(spline, up=(0, 0, 1)):
    """Just inside both ends of each cubic, where its acceleration is greatest."""
    curve, dt = CubicHermiteSpline(spline.times, spline.positions, spline.velocities), 2e-5
    ends = np.concatenate((spline.times[:-1] + 2 * dt, spline.times[1:] - 2 * dt))
    return friction_needed(curve((ends[:, None] + (-dt, 0, dt)).ravel()), dt, up, every=3)


def needed_in(cell):
    return friction_needed(cell.plant.log, 0.01)


def tray_y(q):
    return KINEMATICS.pose(q, "tray")[1, 3]


def wall(y):
    """Across the move, where the tray's edge meets it when the tray's middle is at `y`."""
    return {"name": "wall", "box": [0.04, 0.02, 0.1], "pose": {"position": [0.59, y + 0.09, 0.3]}}


def test_a_move_takes_little_longer_than_friction_allows_and_without_a_tray_would_spill():
    cell = Cell(SCENE, q=START)
    with Arm(cell, SCENE) as arm:
        began = arm.now()
        arm.send_plan(MOVE)
        assert arm.wait().progress is Progress.DONE
        assert 2 * (0.35 / (GRIP * 9.81)) ** 0.5 < arm.now() - began <= 3.6
    assert needed_in(cell) <= GRIP
    bare = Shaper(replace(ROBOT, tray=None)).start(START, MOVE.rows, MOVE.dt, 0.0, freely)
    assert needed_by(bare.motion) > 5 * GRIP


def test_a_lift_is_not_slowed_and_a_drop_never_outruns_its_load():
    lift = straight_move(ROBOT, "tray", LEVEL, np.array([0.0, 0.0, 0.3]), 1.6)
    assert Shaper(ROBOT).start(lift.rows[0], lift.rows, lift.dt, 0, freely).motion.end < 1.7
    fast = np.full(6, 500.0)
    strong = replace(ROBOT, max_velocity=fast, max_acceleration=fast)
    drop = straight_move(ROBOT, "tray", LEVEL, np.array([0.0, 0.003, -0.3]), 1.6)
    assert needed_by(Shaper(strong).start(drop.rows[0], drop.rows, 0.004, 0, freely).motion) <= GRIP


def test_gravity_is_the_worlds_on_a_base_that_leans():
    robot = changed(base={"rpy": [0.006, 0, 0]}).load_robot()
    up = 0, np.sin(0.006), np.cos(0.006)
    aware, unaware = (
        Shaper(one).start(START, MOVE.rows, MOVE.dt, 0, freely).motion for one in (robot, ROBOT)
    )
    assert needed_by(aware, up) <= GRIP < needed_by(unaware, up)


@pytest.mark.parametrize("seed", range(12))
def test_rough_chunks_their_joins_and_any_braking_keep_within_the_grip(seed):
    random = np.random.default_rng(seed)
    friction = random.choice([0.015, 0.1])
    robot = replace(ROBOT, tray=replace(ROBOT.tray, friction=friction, tilt_error=0.0))

    def rough(q):
        count, jitter = random.choice([1, 2, 8, 30]), random.choice([0, 0.0003, 0.005])
        rows = q + (random.normal(0, 0.006, 6) + random.normal(0, jitter, (count, 6))).cumsum(0)
        rows[:, 3] = random.uniform(-0.3, 0.3) * friction - rows[:, 1] - rows[:, 2]
        rows[:, 5] = 0
        return rows

    shaper, cursor = Shaper(robot), 0.0
    plan = shaper.start(LEVEL, rough(LEVEL), 1 / 30, 0.0, freely)
    for _ in range(3):
        assert needed_by(plan.motion) <= friction
        follower, place, rate = follower_of(plan.motion, robot), cursor, 0.0
        for _ in range(3):
            stop_by = follower.rest(place, rate) + random.choice([0, 0.02, 9])
            run = follower.run(place, rate, stop_by, random.choice([0.05, 0.2, 1]))
            assert run.places[-1] <= stop_by + 1e-9
            if len(run.times) > 1:
                assert needed_by(run) <= friction
                place, rate = run.cursor(random.uniform(0, 0.8))
        cursor = min(cursor + random.uniform(0.01, 1), plan.motion.end)
        rows, handover = rough(plan.motion.at(cursor)[0]), Handover(plan, cursor, cursor + 0.05)
        plan = shaper.join(handover, np.inf, rows, 1 / 30, cursor, freely)


def test_the_cubics_that_run_keep_within_the_grip_where_the_rate_leaps():
    for seed in range(12):
        rows = LEVEL + np.random.default_rng(seed).normal(0, 0.01, (6, 6)).cumsum(axis=0)
        rows[:, 3], rows[:, 5] = -rows[:, 1] - rows[:, 2], 0
        assert needed_by(Shaper(ROBOT).start(LEVEL, rows, 0.02, 0.0, freely).motion) <= GRIP


@pytest.mark.parametrize("lost", [None, Role.KERNEL, Role.GATE])
def test_the_load_stays_when_the_owner_leaves_or_a_node_dies(lost):
    cell = Cell(SCENE, q=START)
    arm = Arm(cell, SCENE).__enter__()
    arm.send_plan(MOVE)
    arm.sleep(0.7)
    if lost:
        del cell.nodes[lost]
        cell.run(2.5)
    else:
        arm.__exit__(None)
    assert cell.is_still(0.1) and tray_y(cell.q) - tray_y(START) < 0.2
    assert needed_in(cell) <= GRIP


@pytest.mark.parametrize("silence", [0.8, 1.9])
def test_the_load_stays_through_a_hold_and_its_resumption(silence):
    cell = Cell(SCENE, q=START)
    with Arm(cell, SCENE) as arm:
        began = arm.now()
        arm.send_plan(MOVE)
        arm.sleep(0.2)
        bridge = cell.nodes.pop(Role.BRIDGE)
        arm.sleep(silence)
        assert arm.receipt.cause is Cause.NO_WORLD
        cell.nodes[Role.BRIDGE] = bridge
        assert arm.wait().progress is Progress.DONE
        assert 3.65 < arm.now() - began < 4 + silence
    assert needed_in(cell) <= GRIP


def test_the_load_stays_when_a_world_update_is_lost():
    cell = Cell(SCENE, q=START)
    with Arm(cell, SCENE) as arm:
        arm.send_plan(MOVE)
        arm.sleep(1.0)
        replica = cell.nodes[Role.KERNEL].checker.replica
        apply, lost = replica.apply, set()

        def losing_one_of_each_kind(update):
            if update.snapshot in lost:
                apply(update)
            lost.add(update.snapshot)

        replica.apply = losing_one_of_each_kind
        assert arm.wait().progress is Progress.DONE
    assert cell.last(Stop).cause is Cause.NO_WORLD
    assert needed_in(cell) <= GRIP


def test_the_load_stays_when_a_new_chunk_turns_back():
    cell = Cell(SCENE, q=START)
    with Arm(cell, SCENE) as arm:
        arm.send_plan(MOVE)
        arm.sleep(1.0)
        arm.send(np.linspace(cell.q, START, 20), 1 / 30)
        assert arm.wait().progress is Progress.DONE
    np.testing.assert_allclose(cell.q, START, atol=1e-9)
    assert needed_in(cell) <= GRIP


def test_the_load_stays_when_the_arm_stops_short_of_a_known_obstacle():
    scene = changed(fixtures=[wall(0.2)], hold_limit=0.2)
    cell = Cell(scene, q=START)
    with Arm(cell, scene) as arm:
        arm.send_plan(MOVE)
        assert arm.wait().cause is Cause.FIXTURE
    assert 0.19 < tray_y(cell.q) < 0.2
    assert needed_in(cell) <= GRIP


@pytest.mark.parametrize(("ahead", "most"), [(0.06, 3 * GRIP), (0.025, np.inf)])
def test_a_sudden_obstacle_outranks_the_load_by_no_more_than_it_must(ahead, most):
    scene = changed(hold_limit=0.2)
    cell = Cell(scene, q=START)
    with Arm(cell, scene) as arm:
        arm.send_plan(MOVE)
        arm.sleep(1.2)
        y = tray_y(cell.q) + ahead
        (piece,) = changed(fixtures=[wall(y)]).fixtures[0].pieces()
        cell.nodes[Role.KERNEL].checker.replica.world.declare_fixture("wall", piece)
        assert arm.wait().cause is Cause.FIXTURE
    assert tray_y(cell.q) < y
    assert GRIP < needed_in(cell) < most


@pytest.mark.parametrize("released", [False, True])
def test_an_operators_stop_is_as_quick_as_without_a_tray(released):
    cell = Cell(SCENE, q=START)
    arm = Arm(cell, SCENE).__enter__()
    arm.send_plan(MOVE)
    arm.sleep(1.2)
    if released:
        arm._turn.tell(Ask.RELEASE)
        cell.run(0.1)
    cell.publish(Request(Ask.STOP, "operator"))
    cell.run(0.2)
    assert cell.is_still(0.1)
    with pytest.raises(AuthorityError):
        arm.send_plan(MOVE)


def test_a_fault_while_it_brakes_gently_stops_it_at_once():
    cell = Cell(SCENE, q=START)
    arm = Arm(cell, SCENE).__enter__()
    arm.send_plan(MOVE)
    arm.sleep(1.2)
    arm._turn.tell(Ask.RELEASE)
    cell.plant.disturb = lambda q: q + (0, 0.02, 0, 0, 0, 0)
    cell.run(0.25)
    assert cell.is_still(0.1)


def test_a_chunk_that_would_tip_the_tray_is_blocked_and_a_tipped_tray_may_only_come_back():
    scene = changed(hold_limit=0.2)
    cell = Cell(scene, q=LEVEL)
    with Arm(cell, scene) as arm:
        arm.send(cell.sweep(0.05, 1.0, joint=3), 1 / 30)
        receipt = arm.wait()
    assert (receipt.progress, receipt.cause) == (Progress.BLOCKED, Cause.TRAY_TILT)
    assert needed_in(cell) <= GRIP and cell.q[3] > LEVEL[3] + 0.005

    cell = Cell(scene, q=LEVEL + (0, 0, 0, 0.03, 0, 0))
    with Arm(cell, scene) as arm:
        arm.send(cell.sweep(0.05, 0.5, joint=3), 1 / 30)
        assert arm.wait().cause is Cause.TRAY_TILT and cell.q[3] < LEVEL[3] + 0.0301
        arm.send(cell.sweep(-0.03, 0.5, joint=3), 1 / 30)
        assert arm.wait().progress is Progress.DONE


def test_a_run_with_a_tray_replays_from_its_record(tmp_path):
    with Pipeline(SCENE, IdealPlant(ROBOT, START), tmp_path) as cell, Arm(cell, SCENE) as arm:
        arm.send_plan(MOVE)
        arm.sleep(0.6)
    found = replay(tmp_path)
    assert found.result == found.report.execution.result == "pass" and found.compared > 5


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"link": "try"}, r"tray.link: unknown link 'try' \(did you mean 'tray'"),
        ({"friction": 0}, "tray.friction"),
        ({"tilt_error": 0.02}, "no grip to move with .* the most is 0.013"),
        ({"tilt_error": None}, "tray.tilt_error: missing"),
    ],
)
def test_a_bad_tray_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        changed(tray=SCENE.tray.model_dump() | keys)


def test_a_tray_on_a_mobile_base_is_refused():
    with pytest.raises(InputError, match="base would spill it"):
        changed(robot="mobile_panda", tray=SCENE.tray.model_dump() | {"link": "panda_hand"})
