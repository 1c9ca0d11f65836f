"""What is drawn, read back from a stage that only takes notes."""

from collections import defaultdict
from dataclasses import replace
from unittest.mock import MagicMock

import numpy as np
import pytest
import trimesh
from support.cell import IdealPlant
from support.runs import WALL, wall_scene

from interlock import Pipeline, load_scene, operator
from interlock.client import Arm
from interlock.errands import MobileBase
from interlock.plans import Evaluator, Plan
from interlock.plans.plan import ease
from interlock.records import Goal
from interlock_cli.workbench import palette
from interlock_cli.workbench.page.plans import Plans
from interlock_cli.workbench.run.events import Kind
from interlock_cli.workbench.run.source import Source
from interlock_cli.workbench.scene.layers import USUAL
from interlock_cli.workbench.scene.shapes import nearest_on, skin
from interlock_cli.workbench.scene.sight import Sight
from interlock_sim.mobile.bench import in_process
from interlock_sim.mobile.plant import Engine


class Notes(defaultdict):
    """For each name, the arguments that it was drawn with."""

    def __getattr__(self, _):
        return lambda name, *values, **named: self.__setitem__(name, (*values, *named.values()))


def sight_of(run):
    source = Source(run)
    source.wanted.set()
    source.thread.join()
    return Sight(source)


def drawn(sight, time):
    sight.draw(notes := Notes(), time, USUAL, resting=True)
    return notes


def test_a_skin_encloses_exactly_its_cubes():
    solid = np.random.default_rng(0).random((7, 5, 9)) < 0.6
    mesh = trimesh.Trimesh(*skin(solid, np.array([1.0, 2.0, 3.0]), 0.5), process=False)
    assert mesh.volume == pytest.approx(solid.sum() / 8)
    middle = (np.argwhere(solid).mean(axis=0) + 0.5) / 2 + (1, 2, 3)
    assert mesh.center_mass == pytest.approx(middle)


def test_the_nearest_point_of_a_hull_is_the_one_that_trimesh_finds():
    rng = np.random.default_rng(0)
    for _ in range(20):
        points, place = rng.uniform(-0.1, 0.1, (30, 3)), rng.uniform(0.1, 0.3, 3)
        (expected,), *_ = trimesh.proximity.closest_point_naive(
            trimesh.convex.convex_hull(points), [place]
        )
        assert nearest_on([points + 5, points], place) == pytest.approx(expected, abs=1e-6)


def test_a_stop_shows_the_part_the_wall_and_both_paths(wall_run):
    sight = sight_of(wall_run)
    event = next(one for one in sight.history.events if one.kind is Kind.STOP)
    notes = drawn(sight, event.end)
    _, colour, _, pose = notes["/arm-link0"]
    assert colour == palette.PART and 0.3 < pose[0, 3] < WALL - 0.05
    assert notes["/occupied"][0][0][:, 0] == pytest.approx(WALL, abs=0.021)
    own, other = notes["/nearest-ends"][0]
    assert own[0] == pytest.approx(pose[0, 3] + 0.05, abs=1e-4) and own[0] < other[0] < WALL
    # The policy asked to go through the wall, and the cube did not.
    assert notes["/proposed"][0][-1] == pytest.approx((0.6, 0, 0.2))
    assert notes["/executed"][0][[0, -1], 0] == pytest.approx((0, pose[0, 3]), abs=1e-6)
    assert drawn(sight, event.time - 0.2)["/arm-link0"][1] == palette.ROBOT


def test_a_base_shows_its_room_and_each_owners_path(tmp_path):
    goals = Goal(0.5, 0.0), Goal(0.5, 0.5)
    with in_process(load_scene("corridor"), 0, tmp_path, Engine.MUJOCO) as host:
        base = MobileBase(host.transport)
        for goal in goals:
            assert base.wait(base.go(goal, within=60.0)).succeeded
    sight = sight_of(tmp_path)
    notes = drawn(sight, sight.history.end)
    for number, (start, goal) in enumerate(zip((Goal(0, 0), goals[0]), goals, strict=True)):
        points, colour, _ = notes[f"/owner{number}"]
        ends = sorted(points[[0, -1], :2].tolist(), key=sum)
        assert np.ravel(ends) == pytest.approx((start.x, start.y, goal.x, goal.y), abs=0.12)
        assert colour == palette.nth(number)
    assert notes["/base"][-1][:2, 3] == pytest.approx((0.5, 0.5), abs=0.12)
    # The room's long walls are 2 m to either side.
    assert notes["/scan"][0][:, 1].max() == pytest.approx(2.0, abs=0.1)
    assert notes["/map"][0][0][:, 1].max() == pytest.approx(2.0, abs=0.12)


def test_a_hold_is_shown_for_as_long_as_its_owner_waits_and_no_longer(tmp_path):
    corridor = load_scene("corridor")
    scene = corridor.model_copy(update={"sim": corridor.sim | {"base": {"start": [1, 1.0, 1.57]}}})
    with in_process(scene, 0, tmp_path, Engine.MUJOCO) as host:
        base = MobileBase(host.transport)
        base.go(Goal(1.0, 1.9), within=60.0)
        base.until(lambda: False, timeout=5.0)
        stopped = host.transport.now()
        operator.stop(host.transport)
        base.until(lambda: False, timeout=1.5)
    sight = sight_of(tmp_path)
    hold = next(one for one in sight.history.events if one.kind is Kind.STOP)
    assert hold.time < stopped - 1 and hold.end == pytest.approx(stopped, abs=0.1)

    # In a live run, the picture is ahead of the events.
    sight.history.events, sight.history.told = [replace(hold, end=hold.time)], hold.time
    assert drawn(sight, hold.time + 1)["/base"][1] == palette.PART


def test_an_arms_clearance_is_unknown_while_its_base_drives(tmp_path):
    scene = load_scene("mobile_pick")
    scene = scene.model_copy(update={"cameras": (), "sim": scene.sim | {"cameras": {}}})
    with in_process(scene, 0, tmp_path, Engine.MUJOCO) as host:
        base = MobileBase(host.transport)
        base.until(lambda: False, timeout=1.5)
        base.go(Goal(0.0, 0.0))
        base.until(lambda: False, timeout=1.0)
    sight = sight_of(tmp_path)
    plot = np.array(sight.source.survey.arm)
    assert np.isnan(plot[-5:]).all() and np.nanmin(plot) > 0
    notes = drawn(sight, sight.history.end)
    assert notes["/base"][-1][0, 3] > -0.29
    assert notes["/arm-link0"][-1][:2, 3] == pytest.approx(notes["/base"][-1][:2, 3])


def test_a_recorded_choice_is_shown_with_its_winner_first(tmp_path):
    scene = wall_scene(tmp_path, cameras=[])
    robot = scene.load_robot()
    move = Plan.of(0.3 * ease(np.linspace(0, 1, 31))[:, None], 0.05, robot.joint_names)
    choice = Evaluator(scene).choose(map(move.retimed, (*np.linspace(0.05, 0.1, 7), 3.0)))
    with (
        Pipeline(scene, IdealPlant(robot, q=[0.0]), out=tmp_path / "run") as pipeline,
        Arm(pipeline, scene) as arm,
    ):
        arm.send_choice(choice)
        arm.sleep(0.2)
    sight = sight_of(tmp_path / "run")
    (event,) = (one for one in sight.history.events if one.kind is Kind.PLAN)
    columns = Plans(MagicMock(), lambda: None).draw(notes := Notes(), sight, event.time)
    assert [one.chosen for one in columns] == [True] + [False] * 5
    assert columns[0].plan.seconds == pytest.approx(3.0)
    assert notes["/plan0"][0][-1, 0] == pytest.approx(0.3)
