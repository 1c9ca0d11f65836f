import numpy as np
import pytest
from support.cell import Cell, open_scene
from support.reach import DT, corners, distance, fixture, line, moved, speeds, vertices, world_of

from interlock import Kernel, Space, World, load_robot
from interlock.client import Arm
from interlock.kernel.judge import Judge
from interlock.motion.motion import Motion
from interlock.records import Cause, GateStatus, Phase, Progress, Stop

ROBOT = load_robot("panda")
HOME = ROBOT.home
HAND = vertices(ROBOT, HOME, ["panda_hand"])
SIDE = HAND[:, 1].max()


def wall(gap):
    """A box this far to the left of the hand, and level with it alone."""
    return (0.1, SIDE + gap, 0.45), (0.6, SIDE + gap + 0.1, 0.6)


def gaps(cell, box):
    return np.array([distance(vertices(ROBOT, q, ["panda_hand"]), *box) for q in cell.plant.log])


def go(arm, cell, step, speed=0.2):
    arm.send(line(ROBOT, cell.q, step, speed), DT)
    return arm.wait()


def test_a_blocked_chunk_rests_just_short_on_its_own_path_and_nothing_latches():
    box = wall(0.1)
    cell = Cell(open_scene(fixtures=[fixture(*box)], hold_limit=0.5))
    with Arm(cell, cell.scene) as arm:
        receipt = go(arm, cell, (0, 0.2, 0), speed=0.6)
        assert (receipt.progress, receipt.cause) == (Progress.BLOCKED, Cause.FIXTURE)
        assert "panda_hand would touch wall" in receipt.message
        assert 0.001 <= gaps(cell, box).min() < 0.002
        shift = ROBOT.pose(cell.q, "panda_hand") - ROBOT.pose(HOME, "panda_hand")
        assert np.abs(shift[[0, 2], 3]).max() < 0.0005
        assert go(arm, cell, (0, -0.05, 0)).progress is Progress.DONE
        assert cell.last(GateStatus).phase is Phase.OWNED


def test_a_stop_holds_all_that_is_needed_to_refuse_it_again():
    box = wall(0.05)
    cell = Cell(open_scene(hold_limit=0.2))
    world_of(cell).occupy(corners(*box))
    with Arm(cell, cell.scene) as arm:
        go(arm, cell, (0, 0.1, 0))
    (stop,) = cell.all(Stop)
    assert (stop.cause, stop.part, stop.world > 0) == (Cause.OCCUPIED, "panda_hand", True)
    assert stop.place[1] == pytest.approx(box[0][1], abs=0.002)
    kernel = Kernel(ROBOT, world_of(cell))
    again = kernel.check_margins([stop.q], stop.margins + 1e-4, stop.self_margin, stop.shift)
    assert again.part == stop.part


def test_an_obstacle_that_appears_is_waited_for_and_the_chunk_then_finishes_at_its_own_pace():
    box = wall(0.12)
    cell = Cell()
    with Arm(cell, cell.scene) as arm:
        arm.send(rows := line(ROBOT, cell.q, (0, 0.25, 0), 0.3), DT)
        arm.sleep(0.1)
        world_of(cell).occupy(corners(*box))
        arm.sleep(2.0)
        assert arm.receipt.progress is Progress.HELD
        assert gaps(cell, box).min() > 0.001
        world_of(cell).erase(corners(np.subtract(box[0], 0.01), np.add(box[1], 0.01)))
        start = arm.now()
        assert arm.wait().progress is Progress.DONE
        assert arm.now() - start < 1.0
    np.testing.assert_allclose(cell.q, rows[-1], atol=1e-9)


@pytest.mark.parametrize("gap", [0.0015, 0.002, 0.004, 0.02])
def test_the_arm_passes_as_fast_as_its_tracking_bound_fits_the_clearance(gap):
    box = (0.36, *wall(gap)[0][1:]), (0.38, *wall(gap)[1][1:])
    cell = Cell(open_scene(fixtures=[fixture(*box)]))
    with Arm(cell, cell.scene) as arm:
        assert go(arm, cell, (0.15, 0, 0), speed=0.5).progress is Progress.DONE
    room = gaps(cell, box)
    assert room.min() == pytest.approx(gap, abs=0.0003)
    assert (ROBOT.tracking.at_rest + ROBOT.tracking.per_speed * speeds(cell) <= room).all()
    assert speeds(cell).max() > 0.3


@pytest.mark.parametrize("reach", [0.0, 0.12])
def test_the_curve_between_two_clear_knots_is_checked(reach):
    scene = open_scene(fixtures=[fixture(*wall(0.01))])
    world = World(ROBOT)
    world.declare_clear((-1.2, -1.2, -0.5), (1.2, 1.2, 1.5))
    world.declare_fixture("wall", corners(*wall(0.01)))
    velocities = np.zeros((2, 8))
    velocities[:, 0] = reach / 0.008 * 4, -reach / 0.008 * 4  # Out and back within one segment.
    motion = Motion(np.array([0, 0.008]), np.tile(HOME, (2, 1)), velocities, "", 0.0, np.zeros(1))
    finding = Judge(scene, Kernel(ROBOT, world)).check(motion, 0.0)
    assert (finding.hindrance is not None) == bool(reach)


def test_a_joint_stops_at_its_limit_and_one_that_starts_beyond_may_only_come_back():
    q = HOME.copy()
    q[0] = ROBOT.upper[0] + 0.002
    cell = Cell(open_scene(hold_limit=0.2), q=q)
    with Arm(cell, cell.scene) as arm:
        for turn, progress in ((0.1, "blocked"), (-0.1, "done"), (0.3, "blocked")):
            first = len(cell.plant.log)
            arm.send(cell.sweep(turn, 0.5), DT)
            assert arm.wait().progress == progress
        assert (arm.receipt.cause, arm.receipt.message[:12]) == (Cause.JOINT_LIMIT, "panda_joint1")
    turns = np.array(cell.plant.log)[:, 0]
    assert turns.max() <= q[0] + 1e-9
    assert ROBOT.upper[0] - 0.01 < turns[first:].max() <= ROBOT.upper[0] + 1e-6


def test_an_arm_that_folds_into_itself_stops_and_can_unfold():
    cell = Cell(open_scene(hold_limit=0.2))
    goal = HOME.copy()
    goal[[1, 3, 5]] = -0.3, -3.0, 0.3
    with Arm(cell, cell.scene) as arm:
        arm.send(np.linspace(HOME, goal, 45), DT)
        assert arm.wait().cause is Cause.SELF_COLLISION
        assert (
            0.001 <= Kernel(ROBOT, World(ROBOT)).self_clearances(cell.plant.log, 0.1).min() < 0.003
        )
        arm.send(np.linspace(cell.q, HOME, 45), DT)
        assert arm.wait().progress is Progress.DONE


@pytest.mark.parametrize("gap", [0.0011, 0.0005, -0.001, -0.003])
def test_inside_the_margin_retreat_passes_and_approach_does_not(gap):
    cell = Cell(open_scene(hold_limit=0.2))
    world_of(cell).occupy(corners(*wall(gap)))
    with Arm(cell, cell.scene) as arm:
        assert go(arm, cell, (0, 0.02, 0)).progress is Progress.BLOCKED
        assert gaps(cell, wall(gap)).min() > gap - 0.0004
        assert go(arm, cell, (0, -0.03, 0)).progress is Progress.DONE


def test_many_small_chunks_in_a_flickering_world_cannot_creep_inwards():
    cell = Cell(open_scene(hold_limit=0.1))
    world = world_of(cell)
    with Arm(cell, cell.scene) as arm:
        for attempt in range(60):
            world.erase(corners(*wall(-0.01)))
            world.occupy(corners(*wall(-0.001 - 0.00125 * (attempt % 2))))
            arm.sleep(0.12)
            arm.send([moved(ROBOT, cell.q, (0, 0.0002, 0))], DT)
            arm.wait()
    assert -gaps(cell, wall(0)).min() < 0.0004


def test_an_arm_deep_in_unseen_space_goes_nowhere():
    cell = Cell(open_scene(hold_limit=0.2))
    with Arm(cell, cell.scene) as arm:
        world_of(cell).set_boxes([HAND.mean(axis=0)], 0.3, Space.UNSEEN)
        arm.sleep(0.15)
        for step in np.vstack((np.eye(3), -np.eye(3))):
            assert go(arm, cell, 0.02 * step).cause is Cause.UNSEEN
    np.testing.assert_array_equal(cell.q, HOME)
