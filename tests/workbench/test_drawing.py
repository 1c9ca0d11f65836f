"""What is drawn, read back from a stage that only takes notes."""

from collections import defaultdict

import numpy as np
import pytest
import trimesh
from support.runs import WALL

from interlock import load_scene
from interlock.errands import MobileBase
from interlock.records import Goal
from interlock_cli.workbench import palette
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
