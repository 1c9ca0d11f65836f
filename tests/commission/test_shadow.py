import json
from contextlib import closing, contextmanager

import numpy as np
import pytest
from support.cell import open_scene
from support.commands import command
from support.reach import DT, line, vertices

from interlock import load_robot, load_scene
from interlock.commission.shadow import Shadow
from interlock.config.scene import parse_scene
from interlock.records import JointState
from interlock.robot.transforms import apply
from interlock.ur import mock
from interlock_sim.episode import Session
from interlock_sim.plant import MujocoPlant
from interlock_sim.rigs import DirectArm
from interlock_sim.run import run_scene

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


def test_a_clock_that_jumps_back_hides_no_motion():
    shadow = watch(cell(), [0, 0, 0, 1.3, 1.3, 1.3], [3, 3.1, 3.2, 0, 0.1, 0.2])
    assert shadow.result == "fail"
    assert watch(cell(), np.zeros(4), [3, 3.1, 0, 0.1]).result == "unknown"


@pytest.mark.parametrize(("speed", "result"), [(0.04, "pass"), (0.4, "fail")])
def test_fingers_may_touch_but_not_strike(speed, result):
    robot = load_robot("panda")
    top = vertices(robot, robot.home)[:, 2].min() - 0.02
    table = {"name": "table", "box": [0.3, 0.3, 0.1], "pose": {"position": [0.35, 0, top - 0.05]}}
    touch = {"lower": [0.1, -0.3, top - 0.05], "upper": [0.6, 0.3, top + 0.1]}
    shadow = Shadow(open_scene(fixtures=[table], touch=touch))
    for index, q in enumerate([robot.home, *line(robot, robot.home, (0, 0, -0.03), speed)]):
        shadow.add(JointState(5 + DT * index, robot.joint_names, q), 5 + DT * index)
    assert shadow.result == result, shadow.stops


def test_a_clean_pick_and_place_is_no_stop(tmp_path):
    shadow = Shadow(scene := load_scene("shelf"))

    class Watched(MujocoPlant):
        def step(self):
            for record in (records := super().step()):
                shadow.add(record, self.time)
            return records

    @contextmanager
    def rig(scene, seed, out, _):
        with closing(Watched(scene, seed, out)) as plant:
            yield Session(DirectArm(plant), plant.sight)

    assert run_scene(scene, 2, tmp_path, rig, gif=False).task.result == "pass"
    assert shadow.result == "pass", shadow.stops


def test_over_rtde_it_sets_up_outputs_and_sends_nothing_else(tmp_path, capsys):
    (tmp_path / "cell.yaml").write_text(json.dumps(cell()))
    q = turned(1.3)
    with mock.serving(mock.rtde(lambda _: q)) as (port, heard):
        options = "--rtde", mock.HOST, "--port", port, "--seconds", 2
        code, report = command(capsys, "shadow", tmp_path / "cell.yaml", *options)
    assert code == 1 and any("wall" in stop["message"] for stop in report["stops"])
    assert [package[2:3] for package in heard] == [b"V", b"O", b"S"]
    assert [path.name for path in tmp_path.iterdir()] == ["cell.yaml"]
