from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from support.cells import TABLE, cell, move, run_for, shipped

from interlock.errors import InputError
from interlock_sim.config import sim_config
from interlock_sim.layout import lay_out
from interlock_sim.plant import MujocoPlant
from interlock_sim.truth import FILE_NAME, Truth

TURN = np.eye(8)[0]


@pytest.mark.parametrize("robot", ["panda", "ur5", "so101"])
def test_servos_follow_the_cubic_through_the_points(robot):
    plant = MujocoPlant(cell(robot))
    change = np.where(np.char.find(plant.joint_names, "finger") < 0, -0.4, -0.03)
    trajectory = move(plant, change, 0.8)
    cubic = CubicHermiteSpline(trajectory.times, trajectory.positions, trajectory.velocities)
    plant.command(trajectory)
    states = [state for state, _ in run_for(plant, 1.2)]
    errors = [state.positions - cubic(min(state.stamp, 0.8)) for state in states]
    assert 1e-5 < np.abs(errors).max() < 1.5e-3
    assert np.abs(errors[-1]).max() < 2e-5 and np.abs(states[-1].velocities).max() < 1e-3


def test_a_trajectory_takes_over_at_its_stamp_in_any_joint_order():
    plant = MujocoPlant(cell())
    later = move(plant, 0.3 * TURN, 0.5, stamp=0.4)
    plant.command(move(plant, -TURN, 0.5, stamp=0.6))
    plant.command(
        replace(later, joint_names=later.joint_names[::-1], positions=later.positions[:, ::-1])
    )
    run_for(plant, 0.4)
    assert plant.state.positions[0] == pytest.approx(0, abs=1e-4)
    run_for(plant, 1.0)
    assert plant.state.positions == pytest.approx(later.positions[-1], abs=1e-4)
    with pytest.raises(InputError, match="panda_joint1"):
        plant.command(replace(later, joint_names=("elbow",) * 8))


def test_a_wall_stops_the_arm_and_a_step_does_not_shake_it():
    wall = {"name": "wall", "box": [0.5, 0.05, 1], "pose": {"position": [0.5, 0.25, 0]}}
    plant = MujocoPlant(cell(sim={"objects": [wall]}))
    plant.command(move(plant, TURN, 1.0))
    run_for(plant, 1.5)
    assert 0.2 < plant.state.positions[0] < 0.7

    plant = MujocoPlant(cell())
    plant.command(move(plant, 0.2 * TURN, 0.002))
    assert max(state.positions[0] for state, _ in run_for(plant, 1.0)) == pytest.approx(
        0.2, abs=0.002
    )


def test_joint_feedback_can_freeze_or_stop():
    def states(kind):
        plant = MujocoPlant(cell(sim={"faults": [{"kind": kind, "at": 0.29}]}))
        run_for(plant, 1.0)
        plant.command(move(plant, TURN, 1.0))
        return [state for state, _ in run_for(plant, 1.0) if state.stamp > 1.29]

    frozen = states("joints_freeze")
    assert frozen[-1].stamp == pytest.approx(2.0)
    assert {state.positions[0] for state in frozen} == {frozen[0].positions[0]}
    assert states("joints_die") == []


def test_the_layout_follows_the_seed_within_its_stated_range():
    scene = shipped("shelf")
    config = sim_config(scene)
    carton = next(thing for thing in config.objects if thing.name == "carton")
    places = np.array(
        [
            next(p.pose[:3, 3] for p in lay_out(scene, config, seed) if p.name == "carton")
            for seed in (0, *range(20))
        ]
    )
    assert (places[0] == places[1]).all() and len(np.unique(places[:, 0])) == 20
    assert (np.abs(places - carton.pose.position) <= (carton.vary.x, carton.vary.y, 0)).all()


def test_declared_fixtures_are_solid_and_a_cut_truth_file_still_reads(tmp_path):
    ball = {"name": "ball", "box": [0.05] * 3, "mass": 0.1, "pose": {"position": [1, 0, 0.5]}}
    post = {"name": "post", "box": [0.2, 0.2, 0.6], "pose": {"position": [1, 0, 0]}}
    plant = MujocoPlant(cell(fixtures=[post], sim={"objects": [TABLE, ball]}), out=tmp_path)
    run_for(plant, 1.0)
    plant.close()
    truth = Truth.load(tmp_path)
    heights = truth.tracks["ball"][:, 2, 3]
    assert heights[truth.row(0.1)] == pytest.approx(0.5 - 9.81 * 0.1**2 / 2, abs=0.002)
    assert heights[-1] == pytest.approx(0.3, abs=2e-4)

    content = (tmp_path / FILE_NAME).read_bytes()
    assert (Truth.parse(content[:-13]).times == truth.times[:-1]).all()
    for broken in (b"", content[:100], b"[]\n", b'{"version": 1}\n', b'{"version": 9}\n'):
        with pytest.raises(InputError):
            Truth.parse(broken)


@pytest.mark.parametrize(
    ("sim", "words"),
    [
        ({"object": []}, "sim.object: unknown key 'object'.*objects"),
        ({"start": {"joint1": 0}}, "sim.start: unknown joint 'joint1'.*panda_joint1"),
        ({"start": {"panda_joint4": 90}}, "sim.start.panda_joint4: should be from"),
        ({"cameras": {"left": {}}}, "sim.cameras: unknown camera 'left'"),
        ({"objects": [TABLE, TABLE]}, r"objects\[1\].name: 'table' is already in use"),
        ({"objects": [{**TABLE, "frame": "table"}]}, "unknown earlier object 'table'"),
        ({"objects": [{"name": "a"}]}, "give one of box, cylinder, hollow"),
        ({"faults": [{"kind": "fire", "at": 1}]}, r"faults\[0\].kind.*camera_dies"),
        ({"policy": {"steps": [{"to": [0, 0, 0], "grip": 0}]}}, "found to and grip"),
        ({"policy": {"steps": [{"grip": 0, "retry": "reach"}]}}, "unknown earlier label"),
    ],
)
def test_a_mistake_under_sim_is_named_in_one_line(sim, words):
    with pytest.raises(InputError, match=words) as error:
        MujocoPlant(cell(sim=sim))
    assert "\n" not in str(error.value)
