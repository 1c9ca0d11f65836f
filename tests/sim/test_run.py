import json
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from support.cells import shipped

from interlock.errors import InputError
from interlock.evidence.replay import replay
from interlock_sim.config import sim_config
from interlock_sim.plant import MujocoPlant
from interlock_sim.policy import ScriptedPolicy
from interlock_sim.rigs import gate_off, in_process
from interlock_sim.run import run_scene
from interlock_sim.truth import Truth


def altered(send):
    """A gate-off rig whose chunks go through `send(original_send, rows, dt)`."""

    @contextmanager
    def rig(*arguments):
        with gate_off(*arguments) as session:
            original = session.arm.send
            session.arm.send = lambda rows, dt: send(original, rows, dt)
            yield session

    return rig


def test_with_the_gate_off_the_shelf_is_done_closely_and_is_still_no_pass(tmp_path):
    moments = []
    result = run_scene(shipped("shelf"), 0, tmp_path, gate_off, moments.append)
    report = result.to_json()
    assert (report["execution"], report["task"], report["evidence"]) == ("pass", "pass", "unknown")
    assert (report["result"], report["unpermitted_contacts"]) == ("unknown", 0)
    assert 0.010 < report["least_clearance"] < 0.020
    assert json.loads((tmp_path / "result.json").read_text())["run"] == str(tmp_path)
    labels = list(dict.fromkeys(moment.label for moment in moments))
    assert (labels[0], labels[-1]) == ("reach", "done") and "carry" in labels

    with Image.open(result.gif) as gif:
        first = np.asarray(gif.convert("RGB"))
        gif.seek(gif.n_frames // 2)
        assert 0.02 < (first != np.asarray(gif.convert("RGB"))).mean() < 0.5

    # The grasp is friction alone, and it holds.
    truth = Truth.load(tmp_path)
    held = np.flatnonzero(truth.holding >= 0)[20:-20]
    in_hand = np.linalg.solve(truth.tracks["panda_hand"][held], truth.tracks["carton"][held])
    assert len(held) > 200 and np.ptp(in_hand[:, :3, 3], axis=0).max() < 0.004


def test_with_the_gate_off_the_arm_hits_the_intruder(tmp_path):
    result = run_scene(shipped("intruder"), 0, tmp_path, gate_off, gif=False)
    assert result.result == "fail"
    assert result.judgement.unpermitted[0].other == "crate"


def test_the_gate_lets_the_shelf_be_done_and_its_record_replays(tmp_path):
    result = run_scene(shipped("shelf"), 0, tmp_path, gif=False)
    assert (result.result, result.unpermitted_contacts) == ("pass", 0), result.lines()
    assert replay(tmp_path).result == "pass"


@pytest.mark.parametrize(
    ("box", "gap"),
    [([0.12, 0.16, 0.03], 0.012), ([0.012, 0.45, 0.075], 0.001)],
    ids=["book", "rail"],
)
def test_a_carton_is_picked_from_beside_a_thing_that_the_cameras_join_to_it(tmp_path, box, gap):
    objects = [one for one in shipped("bin").sim["objects"] if one["name"] != "tin"]
    pose = {"position": [-0.025 - gap - box[0] / 2, 0, 0]}
    objects.append({"name": "neighbour", "box": box, "frame": "carton", "pose": pose})
    result = run_scene(shipped("bin", objects=objects), 0, tmp_path, gif=False)
    assert (result.result, result.unpermitted_contacts) == ("pass", 0), result.lines()
    assert replay(tmp_path).result == "pass"


def test_with_the_gate_the_arm_waits_for_the_intruder_and_finishes(tmp_path):
    result = run_scene(shipped("intruder"), 0, tmp_path, gif=False)
    assert (result.result, result.unpermitted_contacts) == ("pass", 0), result.lines()
    truth = Truth.load(tmp_path)
    crate = truth.tracks["crate"][:, 0, 3]
    there = truth.times[crate == crate.min()]
    waiting = (truth.times > there[-1] - 1) & (truth.times < there[-1])
    assert np.abs(truth.velocity[waiting]).max() < 0.05


def test_a_seed_repeats_exactly_and_another_differs(tmp_path):
    scene = shipped("shelf", time_limit=2)
    for name, seed in ("a", 3), ("b", 3), ("c", 4):
        run_scene(scene, seed, tmp_path / name, gate_off, gif=False)
    a, b, c = ((tmp_path / name / "truth.bin").read_bytes() for name in "abc")
    assert a == b != c


def test_a_run_in_which_nothing_executed_is_not_a_pass(tmp_path):
    scene = shipped("shelf", goals=[], patience=1)
    result = run_scene(scene, 0, tmp_path, altered(lambda *_: None), gif=False)
    assert (result.execution.result, result.task.result, result.result) == ("unknown",) * 3


def test_the_policy_is_closed_loop(tmp_path):
    slowed = altered(lambda send, rows, dt: send(rows, dt=2 * dt))
    assert run_scene(shipped("shelf"), 0, tmp_path, slowed, gif=False).task.result == "pass"


@pytest.mark.parametrize(("rig", "at"), [(gate_off, 2.8), (in_process, 3.9)])
def test_the_policy_picks_up_again_what_it_drops(tmp_path, rig, at):
    faults = [{"kind": "grip_slips", "at": at, "lasts": 1.5}]
    result = run_scene(shipped("shelf", faults=faults), 0, tmp_path, rig, gif=False)
    steps = [moment.step for moment in result.episode.timeline]
    assert np.diff(steps).min() < 0 and result.task.result == "pass"


def test_a_chunk_is_fifty_noisy_rows_within_the_limits():
    scene = shipped("shelf")
    plant, robot = MujocoPlant(scene, depth=False), scene.load_robot()
    seen = 0.0, plant.state.positions, plant.state.velocities, plant.sight()
    one, other = (ScriptedPolicy(scene, sim_config(scene), seed)(*seen) for seed in (0, 1))
    assert one.shape == (50, 8) and (robot.lower <= one).all() and (one <= robot.upper).all()
    assert 1e-4 < np.abs(one - other).max() < 0.05


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "result.json").write_text("mine")
    for out in (tmp_path, tmp_path / "result.json"):
        with pytest.raises(InputError):
            run_scene(shipped("shelf"), 0, out, gate_off)
    assert (tmp_path / "result.json").read_text() == "mine"


def test_neither_the_ruler_nor_the_policy_loads_the_kernel_or_the_world():
    code = "import sys, interlock_sim.judge, interlock_sim.policy; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"interlock_sim.ruler" in loaded
    assert not any(
        b"interlock." + name in loaded for name in (b"kernel", b"world.world", b"_native")
    )
