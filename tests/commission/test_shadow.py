import json

import numpy as np
import pytest
from support.commands import command

from interlock import load_robot
from interlock.commission.shadow import Shadow
from interlock.config.scene import parse_scene
from interlock.records import JointState
from interlock.robot.transforms import apply
from interlock.ur import mock

EVERYWHERE = [{"lower": [-1.3, -1.3, -0.5], "upper": [1.3, 1.3, 1.5]}]


def cell(wall=0.5, **keys):
    """A UR5 with a wall whose face is at y = `wall`."""
    fixture = {"name": "wall", "box": [3, 0.1, 3], "pose": {"position": [0, wall + 0.05, 0]}}
    return {"robot": "ur5", "clear": EVERYWHERE, "fixtures": [fixture]} | keys


def turned(angle):
    return load_robot("ur5").home + np.array([angle, 0, 0, 0, 0, 0])


def watch(keys, angles, times=None):
    shadow = Shadow(parse_scene(keys))
    names, home = load_robot("ur5").joint_names, turned(0)
    for index, angle in enumerate(angles):
        now = 5 + (times[index] if times else 0.02 * index)
        shadow.add(JointState(now, names, home + np.eye(6)[0] * angle), now)
    return shadow


def test_the_least_clearance_is_that_of_the_nearest_vertex():
    shadow, robot = watch(cell(), np.linspace(0, 0.4, 30)), load_robot("ur5")
    furthest = max(
        apply(robot.pose(turned(0.4), p.link), p.vertices)[:, 1].max() for p in robot.parts
    )
    assert shadow.result == "pass"
    assert shadow.least["distance"] == pytest.approx(0.5 - furthest, abs=0.001)
    assert shadow.least["other"] == "wall"


def test_each_trip_into_the_wall_is_one_stop():
    shadow = watch(cell(), 0.7 - 0.7 * np.cos(np.linspace(0, 4 * np.pi, 300)))
    assert shadow.result == "fail"
    assert [(stop.outcome, "wall" in stop.message) for stop in shadow.stops] == [
        ("blocked", True)
    ] * 2


@pytest.mark.parametrize(
    ("keys", "times", "words"),
    [
        ({"clear": []}, [0, 0.1, 0.2], "unseen"),
        ({}, [0, 0.1, 1.0], "gap"),
        ({"cameras": [{"name": "eye", "pose": {}}]}, list(np.arange(0, 3, 0.1)), "eye/depth"),
    ],
)
def test_what_could_not_be_checked_is_unknown(keys, times, words):
    shadow = watch(cell(**keys), np.zeros(len(times)), times)
    assert shadow.result == "unknown" and words in shadow.stops[0].message


def test_over_rtde_it_sets_up_outputs_and_sends_nothing_else(tmp_path, capsys):
    (tmp_path / "cell.yaml").write_text(json.dumps(cell()))
    q = turned(1.3)
    with mock.serving(mock.rtde(lambda _: q)) as (port, heard):
        options = "--rtde", mock.HOST, "--port", port, "--seconds", 2
        code, report = command(capsys, "shadow", tmp_path / "cell.yaml", *options)
    assert code == 1 and any("wall" in stop["message"] for stop in report["stops"])
    assert [package[2:3] for package in heard] == [b"V", b"O", b"S"]
    assert [path.name for path in tmp_path.iterdir()] == ["cell.yaml"]
