import shutil
from dataclasses import replace

import pytest
from support.records import SLIDER, record_run, stream
from support.runs import CAMERA, CLEAR, drive, wall_scene

from interlock import load_robot
from interlock.errors import InputError
from interlock.evidence import recording
from interlock.evidence.export import export
from interlock.evidence.replay import replay
from interlock.kernel.judge import Judge
from interlock.kernel.node import KernelNode
from interlock.records import Role


def post(x):
    return {"name": "post", "box": [0.02, 0.02, 0.5], "pose": {"position": [x, 0, 0.2]}}


def test_a_run_replays_bit_for_bit_from_its_folder_and_its_zip(walled, tmp_path):
    export(walled, tmp_path / "run.zip")
    for run in (walled, tmp_path / "run.zip"):
        found = replay(run)
        assert (found.result, found.report.execution.result) == ("pass", "pass")
        topics = ("certificate", "stop", "receipt")
        assert found.compared == sum(found.report.messages[f"/interlock/{one}"] for one in topics)
        assert found.report.policies == ("scripted test",)


def test_a_kernel_that_decides_otherwise_fails(walled, monkeypatch):
    check = Judge.check

    def short(*arguments):
        found = check(*arguments)
        return replace(found, clear_to=found.clear_to - 1e-9)

    monkeypatch.setattr(Judge, "check", short)
    found = replay(walled)
    assert (found.result, found.report.result) == ("fail", "pass")
    assert "is clear to" in found.differences[0]
    monkeypatch.setattr(recording, "kernel_digest", lambda: "another build's")
    assert replay(walled).result == "unknown"


def test_the_same_files_change_nothing(walled, tmp_path):
    scene = wall_scene(tmp_path)
    found = replay(walled, scene, scene.load_robot())
    assert (found.result, found.changes) == ("pass", ())


def test_a_new_fixture_changes_the_chunks_that_reach_it(walled, tmp_path):
    found = replay(walled, wall_scene(tmp_path, fixtures=[post(0.3)]))
    assert (found.result, [change.chunk for change in found.changes]) == ("fail", [2, 3])
    assert "would touch post" in found.changes[0].now


def test_a_longer_robot_would_have_been_stopped_sooner(walled, tmp_path):
    (tmp_path / "long.urdf").write_text(SLIDER.replace("0.1 0.1 0.1", "0.39 0.1 0.1"))
    first = replay(walled, robot=load_robot(tmp_path / "long.urdf")).changes[0]
    assert (first.chunk, first.was) == (1, "clear")
    assert "would touch an obstacle" in first.now


def test_declaring_space_clear_lifts_a_stop_for_unseen_space(tmp_path):
    near = [{**CLEAR[0], "upper": [0.3, 0.2, 0.4]}]
    drive(tmp_path / "run", wall_scene(tmp_path, cameras=[], clear=near), [0.6])
    (change,) = replay(
        tmp_path / "run", wall_scene(tmp_path, cameras=[], clear=near + CLEAR)
    ).changes
    assert "unseen" in change.was and change.now == "clear"


def test_a_change_that_a_record_cannot_show_is_unknown(walled, tmp_path):
    found = replay(walled, wall_scene(tmp_path, cameras=[CAMERA | {"noise": 0.01}], clear=[]))
    assert found.result == "unknown"
    assert "cameras, clear" in found.replay.summary


def test_a_robot_with_other_joints_is_refused(walled):
    with pytest.raises(InputError, match="are for the joints x, but"):
        replay(walled, robot=load_robot("panda"))


def test_a_restarted_kernel_replays_too(tmp_path):
    scene = wall_scene(tmp_path)

    def restart(pipeline):
        pipeline.nodes[Role.KERNEL] = KernelNode(scene, pipeline.key)

    receipts = drive(tmp_path / "run", scene, [0.1, 0.2], after=restart)
    assert [receipt.progress for receipt in receipts] == ["done", "done"]
    assert replay(tmp_path / "run").result == "pass"


@pytest.mark.parametrize("name", ["record_0.mcap", "robot.json"])
def test_a_damaged_run_is_not_replayed_as_if_whole(walled, tmp_path, name):
    shutil.copytree(walled, tmp_path / "run")
    data = bytearray((path := tmp_path / "run/record" / name).read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    found = replay(tmp_path / "run")
    assert (found.result, found.replay.result) == ("fail", "unknown")


def test_a_run_cut_short_replays_as_far_as_it_goes(walled, tmp_path):
    shutil.copytree(walled, tmp_path / "run")
    lines = (path := tmp_path / "run/record/seals").read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:-5]))
    found = replay(tmp_path / "run")
    assert (found.result, found.replay.result) == ("unknown", "pass")


def test_a_run_with_no_verdict_is_no_pass(tmp_path, scene):
    record_run(tmp_path / "run", scene, stream(0))
    assert replay(tmp_path / "run").result == "unknown"
