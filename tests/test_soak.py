"""The soak's checks notice what they are there to notice."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from benchmarks.soak import checks
from support.graph import DT, sweep, write_scene

from interlock import Pipeline, connect, load_scene
from interlock_ros.roster import VARIABLE, Roster
from interlock_sim.plant import MujocoPlant
from interlock_sim.truth import Truth


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The truth and the permits of one sweep, which lasts 2 s."""
    folder = tmp_path_factory.mktemp("soak")
    scene = load_scene(write_scene(folder, {"cameras": {}}, cameras=[]))
    plant = MujocoPlant(scene, out=folder)
    with Pipeline(scene, plant, out=folder) as pipeline, connect(scene, pipeline) as arm:
        arm.send(sweep(-1.0, 2.0), DT)
        arm.wait()
    plant.close()
    return Truth.load(folder), checks.read(folder)[0]


def test_motion_under_its_permits_passes(run):
    truth, permits = run
    assert np.ptp(truth.times[checks.moving(truth)]) == pytest.approx(2.0, abs=0.3)
    assert not len(checks.unpermitted(truth, permits))


def test_motion_after_the_last_permit_is_found(run):
    truth, permits = run
    early = [permit for permit in permits if permit.stamp < permits[0].stamp + 0.5]
    early[-1] = replace(early[-1], certificate=replace(early[-1].certificate, clear_to=np.inf))
    times = checks.unpermitted(truth, early)
    assert times[0] == pytest.approx(early[-1].deadline + checks.TAIL, abs=0.03)


def test_motion_beyond_or_beside_the_permitted_path_is_found(run):
    truth, permits = run
    short = [replace(one, certificate=replace(one.certificate, clear_to=1.0)) for one in permits]
    first = truth.row(checks.unpermitted(truth, short)[0])
    assert truth.target[first, 0] == pytest.approx(-0.5, abs=0.1)
    beside = replace(truth, target=truth.target + 0.005 * np.eye(8)[5])
    assert len(checks.unpermitted(beside, permits)) >= checks.moving(truth).sum()


def test_a_leak_is_growth_and_warming_up_is_not():
    seconds = np.arange(800.0)
    assert checks.growth(list(zip(seconds, np.minimum(seconds, 100), strict=True))) == 0
    assert checks.growth(list(zip(seconds, 0.05 * seconds, strict=True))) == pytest.approx(20)


def test_a_process_or_a_folder_that_outlives_its_graph_is_found(tmp_path):
    roster = Roster(tmp_path, 200, True, "", "")
    command = [sys.executable, "-S", "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={VARIABLE: str(tmp_path)}, **pipes) as process:
        process.stdout.readline()
        assert checks.leftovers(roster, set()) == [str(tmp_path), f"process {process.pid}"]
        process.communicate(b"\n")
