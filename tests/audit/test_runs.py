"""A cube slides along a rail, while a block in front of a camera is or is not moved."""

import json

import numpy as np
import pytest
from support.cell import IdealPlant
from support.commands import command
from support.pictures import AREA, FRONT, LENS, block, depth_frame
from support.records import slider_scene

from interlock import InputError, Pipeline
from interlock.audit.witness import Witness
from interlock.client import Arm
from interlock.evidence.verify import verify
from interlock.records import DepthFrame, HalStatus, JointState

EYE = {"name": "front", "pose": {"position": FRONT[0], "look_at": FRONT[1]}}
FRAMES = {
    x: [depth_frame([block(x, 0.0)], seed=seed).depth for seed in range(3)] for x in (0.5, 0.515)
}


def cell(folder, **changes):
    clear = [{"lower": [-0.2, 0.8, 0.0], "upper": [1.2, 1.2, 0.9]}]
    keys = {"base": {"position": [0, 1, 0.3]}, "clear": clear, "cameras": [EYE]}
    return slider_scene(folder, **keys | {"audit": {"protected": AREA}} | changes)


def frame(stamp, x=0.5, take=None):
    depth = FRAMES[x][round(10 * stamp) % 3 if take is None else take]
    return DepthFrame("front", stamp, depth, LENS.fx, LENS.fy, LENS.cx, LENS.cy)


def drive(folder, ends_at):
    scene = cell(folder)
    plant = IdealPlant(scene.load_robot(), q=[0.0])

    def sense(state):
        due = not round(100 * state.stamp) % 20
        return [state] + [frame(state.stamp, ends_at if plant.q[0] > 0.05 else 0.5)] * due

    plant.sense = sense
    with Pipeline(scene, plant, out=folder / "run") as line, Arm(line, scene) as arm:
        arm.sleep(0.3)
        arm.send(np.linspace([0.0], [0.1], 11)[1:], dt=1 / 30)
        arm.wait()
        arm.sleep(0.3)
    return folder / "run"


@pytest.mark.parametrize(("ends_at", "result"), [(0.5, "pass"), (0.515, "fail")])
def test_a_run_is_audited_and_the_result_is_signed(tmp_path, capsys, ends_at, result):
    run = drive(tmp_path, ends_at)
    report = verify(run)
    assert (report.result, report.to_json()["audit"], report.unsigned) == ("pass", result, ())
    again = command(capsys, "audit", run / "audit", "--out", tmp_path / "again")[1]
    assert again["result"] == result

    file = run / "audit" / "audit.json"
    file.write_text(json.dumps({"result": "pass", "summary": "all is well"}))
    report = verify(run)
    assert (report.integrity.result, report.audit.result) == ("fail", "unknown")


def witnessed(folder, edit):
    """The cube moves from 1 s to 2 s of 3."""
    scene, records = cell(folder), []
    for stamp in np.arange(1, 30) / 10:
        q = np.array([0.1 * np.clip(stamp - 1, 0, 1)])
        status = HalStatus(stamp=stamp, permit=int(stamp > 0.9))
        records += [status, frame(stamp), JointState(stamp, scene.load_robot().joint_names, q)]
    witness = Witness(scene)
    for record in filter(None, map(edit, records)):
        witness.add(record, record.stamp)
    witness.conclude(folder)
    return json.loads((folder / "audit" / "audit.json").read_text())


def camera(change):
    return lambda one: change(one) if isinstance(one, DepthFrame) else one


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda one: one, "nothing else changed"),
        (lambda one: one.stamp > 1.5 and one, "already moving"),
        (camera(lambda one: one.stamp > 1.5 and one), "no frame before"),
        (camera(lambda one: one.stamp < 1.5 and one), "no frame after"),
        (camera(lambda one: frame(one.stamp, take=0) if one.stamp > 1 else one), "repeats"),
    ],
)
def test_frames_that_miss_the_start_or_the_end_are_no_evidence(tmp_path, edit, words):
    report = witnessed(tmp_path, edit)
    assert words in report["summary"]
    assert (report["result"] == "pass") == (words == "nothing else changed")


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"audit": {"regions": [[0, 0, 9, 9]]}}, "as a box"), ({"cameras": []}, "needs a camera")],
)
def test_a_scene_that_cannot_be_audited_is_refused(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        cell(tmp_path, **changes)
