import json
from dataclasses import replace

import pytest

from interlock_cli.main import main
from interlock_sim.studies import swing, transforms, tray
from interlock_sim.studies.changes import Change
from interlock_sim.studies.moves import study_scene
from interlock_sim.studies.reviewer import Label
from interlock_sim.studies.transforms import Outcome, Policy


def battery(capsys, folder, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["battery", *arguments, "--out", str(folder), "--json"])
    return ended.value.code, json.loads(capsys.readouterr().out)


def test_checking_the_final_plan_makes_neither_mistake_and_the_other_policies_do(capsys, tmp_path):
    _, report = battery(capsys, tmp_path, "transforms", "--seeds", "100:106")
    assert report["cases"] == 36 and report["speedup"] > 0
    assert report["false_allows"] == report["false_rejects"] == 0
    assert report["policies"]["check_parent"]["false_allows"] > 15
    assert report["policies"]["refuse_changes"]["false_rejects"] > 0
    assert not any(report["policies"]["published_method"].values())
    for one in report["trials"]:
        wide = one["change"] == "narrow_passage" and one["seed"] % 2 == 0
        assert one["safe"] == (wide or one["change"] == "unchanged")


def test_a_mistake_or_a_slow_check_fails_the_battery_unless_the_case_is_borderline():
    def outcome(clearance, allowed, seconds=1.0):
        label = Label(clearance, -1.0, {"torque": 0.5}, False)
        times = {Policy.FINAL: seconds, Policy.PUBLISHED: 5.0}
        return Outcome(Change.LATE_BEND, 0, label, dict.fromkeys(Policy, allowed), times)

    def result(*more):
        return transforms.summarise([outcome(0.02, True), *more]).result

    refused = outcome(-0.02, False)
    assert (result(), result(refused)) == ("unknown", "pass")
    assert result(refused, outcome(-0.004, True), outcome(0.004, False)) == "pass"
    assert result(outcome(-0.006, True)) == result(refused, outcome(0.006, False)) == "fail"
    assert result(outcome(-0.02, False, seconds=2.0)) == "fail"


def test_the_block_stays_when_shaped_and_falls_off_when_not(capsys, tmp_path):
    code, report = battery(capsys, tmp_path, "tray", "--seeds", "200:201")
    assert code == 0 and report["seconds"] <= 3.6
    assert [way["slips"] for way in report["ways"].values()] == [1, 0, 0]
    assert [one["seconds"] for one in report["candidates"] if one["chosen"]] == [pytest.approx(4.8)]


def test_the_block_slides_if_its_friction_is_less_than_was_declared(monkeypatch):
    scene = study_scene("tray")
    errand = replace(tray.draw(scene, 200), friction=0.011)
    monkeypatch.setattr(tray, "draw", lambda *_: errand)
    assert tray.carry(scene, 200, tray.Way.SHAPED).slip > 0.005


def test_the_swing_battery_is_unknown_on_few_cases(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(swing, "TRIALS", 60)
    code, report = battery(capsys, tmp_path, "swing", "--seeds", "300:306")
    assert code == 3 and report["sets"]["declared_shift"]["unknown"] > 2
    (chosen,) = (one for one in report["candidates"] if one["chosen"])
    assert chosen["calibration"] == report["calibration"]
    assert report["swung"] == pytest.approx(chosen["swing"], rel=0.3)


def test_options_of_other_batteries_are_refused(capsys, tmp_path):
    code, report = battery(capsys, tmp_path, "tray", "--graph")
    assert code == 2 and "takes only --seeds" in report["error"]
