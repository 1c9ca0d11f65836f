"""Lifting and letting go of a payload whose support strains the arm."""

import numpy as np
import pytest
from support.bench import BLOCK, DEPTH, ROBOT, SPEED, START, TABLE, bench, go, heights, squeeze
from support.reach import DT, line, moved, speeds

from interlock.client import Arm
from interlock.records import Cause, Payload, Progress, Stop

WIDTH, SLIPS = 0.02, 0.012
"""The finger positions at which the block is held, and at which it slides between them."""
DOWN, ASIDE = (moved(ROBOT, START, step) - START for step in ((0, 0, -0.001), (0, 0.001, 0)))
"""The joints' change for a millimetre each way."""


def offset(q):
    """Millimetres by which a configuration has the hand from where it gripped the block."""
    return 1000 * (ROBOT.pose(q, "panda_hand") - ROBOT.pose(START, "panda_hand"))[:3, 3]


def sunk(q):
    return -offset(q)[2]


def supported(q):
    """The table holds the arm up for as long as the fingers grip."""
    held_up = q - DOWN * max(sunk(q), 0) * (q[7] < SLIPS)
    return np.append(held_up[:7], max(q[7], WIDTH))


def placing(to, ramp=12):
    """Rows that lower the block from 9 mm up to `to` mm into the table, open and stay."""
    lowering = START + np.linspace(-9, to, 16)[1:, None] * DOWN
    rows = np.vstack((lowering, np.tile(lowering[-1], (20, 1))))
    rows[:, 7] = np.clip((np.arange(len(rows)) - 14) / ramp, 0, 1) * 0.04
    return rows


def lifted(arm, cell):
    squeeze(arm, cell, 0.0, stall=WIDTH)
    go(arm, cell, (0, 0, 0.009), grip=0.0)
    return len(cell.plant.log)


def whole(arm, rows):
    arm.send(rows, DT)


def replanned(arm, rows):
    for first in range(0, len(rows) - 3, 3):
        arm.send(rows[first:], DT)
        arm.sleep(6 * DT)


def singly(arm, rows):
    for row in rows:
        arm.send([row], DT)
        arm.sleep(DT)


@pytest.mark.parametrize(("send", "ramp"), [(whole, 12), (whole, 1), (replanned, 12), (singly, 1)])
def test_the_arm_does_not_spring_as_the_fingers_loosen(send, ramp):
    cell, rows = bench(TABLE, BLOCK), placing(3, ramp)
    with Arm(cell, cell.scene) as arm:
        since = lifted(arm, cell)
        cell.plant.disturb = supported
        send(arm, rows)
        receipt = arm.wait()
        arm.sleep(0.2)
    assert receipt.progress is Progress.DONE and not cell.all(Stop)
    assert send is not whole or receipt.rows_run == len(rows)
    assert (cell.q[7], cell.last(Payload).pieces) == (pytest.approx(0.04), ())
    assert heights(cell)[since:].min() < 0.0301
    gripping = np.array(cell.plant.log)[since:, 7] <= WIDTH
    assert speeds(cell)[since:][gripping].max() <= SPEED


def test_an_arm_that_is_only_late_lets_go_where_it_was_told_to():
    cell, rows = bench(TABLE, BLOCK, lag=0.12), placing(0)[2::3]
    with Arm(cell, cell.scene) as arm:
        lifted(arm, cell)
        arm.send(rows, DT)
        assert arm.wait().progress is Progress.DONE
        arm.sleep(0.2)
    assert cell.q == pytest.approx(rows[-1])


def test_rows_that_do_not_let_go_there_are_run_as_sent():
    cell, rows = bench(TABLE, BLOCK), placing(3)
    with Arm(cell, cell.scene) as arm:
        lifted(arm, cell)
        cell.plant.disturb = supported
        arm.send(rows, DT)
        while arm.receipt.rows_run < 16:
            arm.sleep(0.02)
        raised = placing(-3)[14:]
        raised[:, 7] = 0.0
        arm.send(raised, DT)
        assert arm.wait().progress is Progress.DONE
        assert sunk(cell.q) == pytest.approx(-3, abs=0.1)
        arm.send(placing(-3)[14:], DT)
        assert arm.wait().progress is Progress.DONE
    assert (sunk(cell.q), cell.q[7]) == pytest.approx((-3, 0.04), rel=0.03)


@pytest.mark.parametrize("owners", [1, 5])
def test_a_payload_that_slides_in_the_fingers_is_not_pressed_ever_further(owners):
    """The table is 8 mm higher than the world has it, and the grip gives way at 1.5 mm."""
    cell, commands = bench(TABLE, BLOCK), []

    def sliding(q):
        commands.append(sunk(q) + 8)
        slid = max(max(commands) - 1.5, 0)
        return np.append((q - DOWN * max(commands[-1] - slid, 0))[:7], WIDTH)

    with Arm(cell, cell.scene) as arm:
        lifted(arm, cell)
    cell.plant.disturb = sliding
    for _ in range(owners):
        with Arm(cell, cell.scene) as arm:
            for _ in range(3):
                rows = line(ROBOT, cell.q, (0, 0, -0.02), 0.03)
                rows[:, 7] = 0.0
                arm.send(rows, DT)
                arm.sleep(1.2)
            assert arm.receipt.cause is Cause.TOO_DEEP
    assert 1.5 < max(commands) <= 1000 * DEPTH


def grip_off_centre(arm, cell):
    def stuck(q):
        """The block holds the hand 2.5 mm aside, until it is half a millimetre off the table."""
        pulled = (2.5 * min(max(1 - q[7] / WIDTH, 0), 1) - offset(q)[1]) * (sunk(q) > -0.5)
        return np.append(q[:7] + pulled * ASIDE[:7], max(q[7], WIDTH))

    cell.plant.disturb = stuck
    arm.send([[0.0]], 0.3, ["panda_finger_joint1"])
    arm.wait()


@pytest.mark.parametrize("send", [whole, replanned])
def test_the_arm_does_not_spring_as_it_lifts_what_it_gripped_off_centre(send):
    cell, rows = bench(TABLE, BLOCK), START - np.linspace(0, 20, 21)[:, None] * DOWN
    rows[:, 7] = 0.0
    with Arm(cell, cell.scene) as arm:
        grip_off_centre(arm, cell)
        since = len(cell.plant.log)
        send(arm, rows)
        assert arm.wait().progress is Progress.DONE
    assert cell.q[:7] == pytest.approx(rows[-1, :7]) and not cell.all(Stop)
    assert speeds(cell)[since:][heights(cell)[since:] < 0.0315].max() <= 1.5 * SPEED


def test_a_load_under_which_the_arm_sags_is_still_lifted():
    cell, rows = bench(TABLE, BLOCK), START - np.linspace(0, 20, 21)[:, None] * DOWN
    rows[:, 7] = 0.0
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=WIDTH)
        cell.plant.disturb = lambda q: np.append(q[:7] + min(-sunk(q), 1.4) * DOWN[:7], WIDTH)
        began = arm.now()
        arm.send(rows, DT)
        assert arm.wait().progress is Progress.DONE
        assert arm.now() - began < 3
    assert sunk(cell.q) == pytest.approx(-18.6, abs=0.5)


def test_a_policy_that_plans_afresh_at_every_row_still_lifts():
    cell = bench(TABLE, BLOCK)
    with Arm(cell, cell.scene) as arm:
        grip_off_centre(arm, cell)
        for _ in range(60):
            rows = START - (max(offset(cell.q)[2], 0) + 0.3 * np.arange(1, 16))[:, None] * DOWN
            rows[:, 7] = 0.0
            arm.send(rows, DT)
            arm.sleep(2 * DT)
    assert offset(cell.q)[2] > 5
