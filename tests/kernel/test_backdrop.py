"""Scenery that is joined to a grasped thing, or that the fingertips stand on, stays scenery."""

import numpy as np
import pytest
from support.bench import BLOCK, DEPTH, ROBOT, TABLE, TOP, bench, covers, go, heights, held, squeeze
from support.reach import DT, corners, world_of

from interlock import Space
from interlock.client import Arm
from interlock.kernel.grip import Event, Grip
from interlock.records import Progress

CRATE = (0.33, -0.07, TOP - 0.1), (0.47, 0.07, TOP)
FLOOR = (0.25, -0.45, TOP - 0.105), (0.85, 0.45, TOP - 0.1)
RAIL = (0.42, -0.2, TOP), (0.435, 0.2, TOP + 0.05)
LONG_WALL = (0.42, -0.45, TOP), (0.47, 0.45, TOP + 0.05)
LEDGE = (0.42, -0.45, TOP), (0.55, 0.45, TOP + 0.025)
BOOK = (0.435, -0.08, TOP), (0.55, 0.08, TOP + 0.025)
CORNER = (0.25, 0.06, TOP), (0.42, 0.075, TOP + 0.05)


def lattice(box):
    axes = (np.arange(low + 0.001, high - 0.0005, 0.002) for low, high in zip(*box, strict=True))
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)


@pytest.mark.parametrize("solids", [[TABLE], [CRATE, FLOOR]], ids=["table", "crate"])
def test_a_grasp_of_something_unseen_does_not_take_what_it_stands_on(solids):
    cell = bench(*solids)
    with Arm(cell, cell.scene) as arm:
        go(arm, cell, (0, 0, -0.031))
        squeeze(arm, cell, 0.0, stall=0.02)
        assert (world_of(cell).state(lattice(solids[0])) == Space.OCCUPIED).all()
        assert go(arm, cell, (0, 0, 0.05), grip=0.0).progress is Progress.DONE
        assert go(arm, cell, (0, 0, -0.1), grip=0.0).progress is Progress.BLOCKED
    assert heights(cell).min() > -DEPTH - 0.001


@pytest.mark.parametrize(
    "walls",
    [[RAIL], [LONG_WALL], [LONG_WALL, CORNER], [LEDGE], [BOOK]],
    ids=["rail", "wall", "corner", "ledge", "book"],
)
def test_a_block_is_lifted_whole_from_beside_scenery_which_stays(walls):
    cell = bench(TABLE, BLOCK, *walls)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        assert covers(held(cell), lattice(BLOCK)).all()
        assert (np.ptp(np.vstack(held(cell)), axis=0) < (0.051, 0.051, 0.071)).all()
        assert go(arm, cell, (0, 0, 0.1), grip=0.0).progress is Progress.DONE
    for points in map(lattice, walls):
        lost = points[world_of(cell).state(points) != Space.OCCUPIED]
        # Too little of a ledge's side shows to tell whose the cells along the join are.
        assert (abs(lost[:, :2] - (0.4, 0)) < 0.028).all() if walls == [LEDGE] else not len(lost)


def test_a_block_at_the_edge_of_a_shelf_stands_on_it():
    shelf = (0.39, -0.45, TOP - 0.02), TABLE[1]
    cell = bench(shelf, BLOCK, FLOOR)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
    assert covers(held(cell), lattice(BLOCK)).all()
    assert (world_of(cell).state(lattice(shelf)) == Space.OCCUPIED).all()


def test_a_rail_that_rises_with_the_block_is_part_of_it():
    cell = bench(TABLE, BLOCK, RAIL)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        go(arm, cell, (0, 0, 0.008), grip=0.0)
        world_of(cell).occupy(corners(np.add(RAIL[0], 0.001), np.add(RAIL[1], (0, 0, 0.007))))
        arm.sleep(0.2)
        assert go(arm, cell, (0, 0, 0.072), grip=0.0).progress is Progress.DONE
    assert covers(held(cell), lattice(RAIL) + np.array([0, 0, 0.08])).mean() > 0.95


def test_a_bar_that_is_held_by_its_top_few_millimetres_is_carried():
    bar = (0.27, -0.02, TOP), (0.53, 0.02, TOP + 0.035)
    cell = bench(TABLE, bar)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
    assert covers(held(cell), lattice(bar)).all()


@pytest.mark.parametrize(
    ("squeezed", "withheld", "grasped"),
    [(0.03, 0.0, True), (0.03, None, False), (0.03, 0.47, False), (0.01, 0.0, False)],
)
def test_a_hold_does_not_hide_a_grasp(squeezed, withheld, grasped):
    grip = Grip(ROBOT, ROBOT.grippers[0])

    def opened(share):
        return np.append(ROBOT.home[:7], 0.04 * share)

    rows = opened(0.5), opened(0.5 - squeezed), None if withheld is None else opened(withheld)
    events = {grip.observe(step * DT, *rows) for step in range(9)}
    assert (Event.GRASPED in events) == grasped
