"""Plans and a tray, through the five processes."""

import json

import numpy as np
from support.graph import live

from interlock.evidence.recording import Recording
from interlock.plans import Evaluator
from interlock.records import Cause, Choice, Progress
from interlock_sim.studies.moves import straight_move, study_scene
from interlock_sim.studies.tray import LEVEL


def test_a_choice_is_recorded_its_parent_is_refused_and_a_tray_slows_the_way_back(tmp_path):
    scene = study_scene("tray")
    robot, step = scene.load_robot(), np.array([0.0, 0.02, 0.0])
    move, back = (straight_move(robot, "tray", LEVEL, way, 0.3) for way in (step, -step))
    start = dict(zip(robot.joint_names, move.rows[0].tolist(), strict=True))
    settings = scene.model_dump(mode="json", exclude_none=True) | {"sim": {"start": start}}
    (tmp_path / "cell.yaml").write_text(json.dumps(settings))
    choice = Evaluator(scene).choose(map(move.retimed, (0.3, 1.2)))
    with live(tmp_path / "cell.yaml") as graph, graph.arm() as arm:
        arm.send_choice(choice)
        assert arm.wait().progress is Progress.DONE
        assert arm.send_plan(move).cause is Cause.NOT_FINAL
        began = arm.now()
        arm.send_plan(back)
        assert arm.wait().progress is Progress.DONE
        assert arm.now() - began > 2 * (0.02 / (0.015 * 9.81)) ** 0.5
    with Recording(tmp_path / "run") as recording:
        (kept,) = (one for batch in recording.batches for one in recording.read(batch, Choice))
    assert [one.result for one in kept.evaluations] == ["fail", "pass"]
    assert kept.best.envelopes == choice.best.envelopes
