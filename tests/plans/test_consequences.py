from dataclasses import replace

import numpy as np
import pinocchio
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from interlock import InputError
from interlock.config.scene import parse_scene
from interlock.plans import Course, Evaluator, Mass, Pendulum, Plan, SwingModel, Torque
from interlock.plans.pendulum import forecast
from interlock.plans.swing import conformal_quantile
from interlock_sim.studies.moves import straight_move, study_scene
from interlock_sim.studies.swing import trial

SCENE = study_scene("swing")
ROBOT = SCENE.load_robot()
LOAD = Pendulum(0.3, 0.5)
MOVE = straight_move(ROBOT, "tool0", ROBOT.home, np.array([0.0, 0.35, 0.0]), 1.6)


@pytest.mark.parametrize("name", ["ur5", "panda"])
def test_torque_agrees_with_pinocchio_on_a_leaning_base(name):
    scene = parse_scene({"robot": name, "base": {"rpy": [0.3, -0.5, 1.0]}})
    robot, random = scene.load_robot(), np.random.default_rng(0)
    model = pinocchio.buildModelFromUrdf(str(robot.description))
    model.gravity.linear = -9.81 * scene.base.matrix[2, :3]
    frame = model.frames[model.getFrameId(link := {"ur5": "tool0"}.get(name, "panda_hand"))]
    point = pinocchio.Inertia(2.0, np.array([0.05, 0.0, 0.1]), np.zeros((3, 3)))
    model.inertias[frame.parentJoint] += frame.placement.act(point)
    # A Panda's second finger mimics its first.
    spread = np.eye(len(robot.joint_names))[np.minimum(range(model.nq), len(robot.joint_names) - 1)]
    states = random.normal(size=(3, 20, len(robot.joint_names)))
    states[0] = random.uniform(robot.lower, robot.upper, states[0].shape)
    expected = [
        pinocchio.rnea(model, model.createData(), *(spread @ one for one in state)) @ spread
        for state in states.swapaxes(0, 1)
    ]
    needed = Torque(scene, Mass(link, 2.0, (0.05, 0.0, 0.1))).needed(*states)
    np.testing.assert_allclose(needed, expected, atol=1e-4)


def test_a_weak_servo_fails_a_plan_until_it_is_slowed():
    weak = Evaluator(SCENE, Torque(SCENE, limits={"shoulder_pan_joint": 1.5}))
    envelope = weak.evaluate(MOVE).envelopes[-1]
    assert envelope.result == "fail" and envelope.message.startswith("shoulder_pan_joint needs")
    assert not weak.allows(MOVE) and weak.allows(MOVE.retimed(4))
    assert envelope.model != Evaluator(SCENE, Torque(SCENE)).evaluate(MOVE).envelopes[-1].model


def test_torque_is_not_guessed_for_a_link_with_no_mass():
    scene = study_scene("tray")
    with pytest.raises(InputError, match="no <inertial> for the link 'tray'"):
        Torque(scene, urdf=ROBOT.description)
    assert Evaluator(scene, Torque(scene, Mass("tray", 0.3), urdf=ROBOT.description))
    with pytest.raises(InputError, match="no effort above 0 for elbow_joint"):
        Torque(SCENE, limits={"elbow_joint": -1})


def test_the_nominal_swing_is_a_pendulums():
    motion = Course(ROBOT, MOVE).motion
    places = ROBOT.pose(motion.positions, "tool0")[:, 1, 3]
    push = CubicSpline(motion.times, places, bc_type="clamped")

    def rates(t, state):
        return state[1], -(9.81 * state[0] + (push(t, 2) if t < motion.end else 0)) / LOAD.length

    angles = solve_ivp(rates, (0, 3), (0, 0), max_step=0.01).y[0]
    case = forecast(motion, ROBOT, "tool0", np.array([0, 0, 1.0]), LOAD)
    assert case.angle == pytest.approx(np.abs(angles).max(), rel=0.01)


def test_the_conformal_quantile_covers_one_more_error_as_often_as_it_says():
    errors = np.random.default_rng(0).exponential(size=(4000, 20))
    covered = [row[0] <= conformal_quantile(row[1:].tolist(), 0.9) for row in errors]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.015)
    assert conformal_quantile([1.0] * 18, 0.95) == np.inf > conformal_quantile([1.0] * 19, 0.95)


@pytest.fixture(scope="module")
def trials():
    return [trial(ROBOT, 7, seed) for seed in range(110)]


@pytest.fixture(scope="module")
def model(trials):
    return SwingModel.calibrated(SCENE, "tool0", trials[:80], coverage=0.9)


def swing(model, plan=MOVE, load=LOAD, limit=1.0, scene=SCENE):
    return Evaluator(scene, model.carrying(load, limit)).evaluate(plan).envelopes[-1]


def test_the_bound_covers_held_out_swings_and_the_residual_beats_physics(model, trials):
    physics = replace(model, weights=0 * model.weights, quantile=0.0)
    found = np.array(
        [
            [swing(one, case.plan, case.load).value - case.angle for case in trials[80:]]
            for one in (model, replace(model, quantile=0.0), physics)
        ]
    )
    bounded, fitted, nominal = found[:, np.isfinite(found[0])]
    assert len(bounded) > 20 and np.mean(bounded >= 0) >= 0.8
    assert np.abs(fitted).mean() < 0.8 * np.abs(nominal).mean()


def test_the_envelope_names_its_model_and_calibration(model, trials):
    first = swing(model, limit=0.1)
    assert first.result == "fail" and swing(model, MOVE.retimed(2.8), limit=0.1).result == "pass"
    again = SwingModel.calibrated(SCENE, "tool0", trials[79::-1] + trials[:5], coverage=0.9)
    assert swing(again, limit=0.1) == first
    other = [replace(trials[0], angle=0.5), *trials[1:80]]
    second = swing(SwingModel.calibrated(SCENE, "tool0", other, coverage=0.9))
    assert first.calibration != second.calibration and first.model != second.model


def test_what_was_not_calibrated_is_unknown(model, trials):
    there_and_back = Plan.of(np.vstack((MOVE.rows, MOVE.rows[:30:-1])), MOVE.dt, MOVE.joint_names)
    few = [SwingModel.calibrated(SCENE, "tool0", trials[:count], 0.99) for count in (0, 10, 50)]
    for envelope, words in (
        (swing(model, load=Pendulum(0.6, 0.5)), "length is 0.6 m"),
        (swing(model, load=Pendulum(0.3, 3.0)), "mass is 3 kg"),
        (swing(model, MOVE.retimed(6)), "time is"),
        (swing(model, there_and_back), "detour is"),
        (swing(model, scene=study_scene("tray")), "another arm"),
        (swing(model, scene=parse_scene({"robot": "ur5"})), ""),
        *((swing(one), "too few trials") for one in few),
    ):
        assert (envelope.result == "unknown") == bool(words) and words in envelope.message
    evaluator = Evaluator(SCENE, few[0].carrying(LOAD, 1.0))
    assert evaluator.choose([MOVE]).best is None and not evaluator.allows(MOVE)
