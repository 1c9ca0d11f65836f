"""The `nav` battery in one process, and proof that its scenarios notice a missing guard."""

import json
import math
from functools import partial

import pytest
from support.commands import command

from interlock.authority.gate import Gate
from interlock.authority.navigation import Navigation
from interlock.errors import InputError
from interlock.evidence.explain import explain
from interlock.evidence.replay import replay
from interlock.hal import base as hal_base
from interlock.hal.laser import Laser
from interlock.kernel import lookout
from interlock.odometry import OdometryHistory
from interlock.records import Cause
from interlock.world.bridge import Bridge
from interlock_sim.mobile import in_gazebo, tasks
from interlock_sim.mobile.battery import SCENARIOS, run_scenario
from interlock_sim.mobile.plant import Engine
from interlock_sim.mobile.scenarios import Scenario


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name != "soak"])
def test_scenario(name, tmp_path):
    trial = run_scenario(name, 0, tmp_path)
    assert trial.result == "pass", trial.summary


def test_random_goals_cancels_and_replacements(tmp_path):
    trial = run_scenario("soak", 1, tmp_path, scenario=Scenario(partial(tasks.soak, goals=30)))
    assert trial.result == "pass", trial.summary
    assert trial.figures["succeeded"] and trial.figures["handoff_s"]


def test_the_replacement_in_gazebo(tmp_path):
    try:
        in_gazebo.environment()
    except InputError as error:
        pytest.skip(str(error))
    for name in ("replace", "hal_killed"):
        trial = run_scenario(name, 0, tmp_path / name, Engine.GAZEBO)
        assert trial.result == "pass", trial.summary


def yes(*_):
    return True


def nothing(*_):
    return None


@pytest.mark.parametrize(
    ("name", "owner", "guard", "broken"),
    [
        ("no_child_end", Navigation, "_is_drained", yes),
        ("wrong_plan", Navigation, "_follows_its_plan", yes),
        ("navigator_frozen", Navigation, "_is_alive", yes),
        ("replace_directly", Navigation, "_adopt", nothing),
        ("gate_restarted", OdometryHistory, "is_quiet", yes),
        ("odometry_lost", hal_base, "ODOMETRY_LOST", 2.0),
        ("clock_lost", hal_base, "_MOST_REPEATS", math.inf),
        ("recovery", lookout.Lookout, "_obstacle", nothing),
        ("obstacle_lost_scan", lookout, "CLEAR_SCANS", 1),
        ("scan_frozen", Laser, "_is_frozen", nothing),
        ("drive_then_pick", Gate, "_unmet", nothing),
    ],
)
def test_a_scenario_fails_without_its_guard(name, owner, guard, broken, tmp_path, monkeypatch):
    monkeypatch.setattr(owner, guard, broken)
    assert run_scenario(name, 0, tmp_path).result == "fail"


def test_the_pick_fails_if_the_world_outlives_the_drive(tmp_path, monkeypatch):
    monkeypatch.setattr(Bridge, "_start_again", lambda *_: [])
    trial = run_scenario("drive_then_pick", 0, tmp_path)
    assert trial.result == "fail" and "world" in trial.summary


def test_a_base_run_replays_and_is_explained(tmp_path):
    run_scenario("obstacle", 0, tmp_path / "run")
    assert replay(tmp_path / "run").result == "pass"
    first = explain(tmp_path / "run", tmp_path / "stops.png").accounts[0].incident
    assert first.cause is Cause.OCCUPIED and first.held > 0.5


def test_the_command_reports_each_run(tmp_path, capsys):
    code, report = command(
        capsys, "battery", "nav", "--only", "cancel", "--seeds", "3:5", "--out", tmp_path
    )
    assert (code, [trial["seed"] for trial in report["trials"]]) == (0, [3, 4])
    assert json.loads((tmp_path / "report.json").read_text()) == report


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nav", "--only", "cancle"], "did you mean 'cancel'"),
        (["nav", "--sim", "webots"], "mujoco, gazebo"),
        (["nav", "--sim", "gazebo"], "make gazebo"),
        (["nav", "--graph", "--only", "no_map"], "unknown scenario"),
        (["hazards", "--sim", "gazebo"], "only the nav battery"),
    ],
)
def test_the_command_refuses_bad_input(arguments, words, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv(in_gazebo.VARIABLE, str(tmp_path))
    code, report = command(capsys, "battery", *arguments, "--out", tmp_path / "out")
    assert code == 2 and words in report["error"] and not (tmp_path / "out").exists()
