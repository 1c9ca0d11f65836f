import numpy as np
import pytest
from support.bench import (
    BLOCK,
    DEPTH,
    REGION,
    ROBOT,
    SPEED,
    START,
    TABLE,
    TOP,
    bench,
    covers,
    go,
    heights,
    held,
    squeeze,
)
from support.cell import PERIOD
from support.reach import DT, corners, distance, fixture, line, moved, speeds, vertices, world_of

from interlock import Space
from interlock.client import Arm
from interlock.convex import grown
from interlock.records import Cause, Certificate, GateStatus, Payload, Phase, Progress, Stop, Touch
from interlock.robot.transforms import apply, shift, turn


def inside(box):
    return corners(np.add(box[0], 0.001), np.subtract(box[1], 0.001))


@pytest.mark.parametrize("known", [False, True])
def test_fingers_touch_slowly_and_to_a_bounded_depth(known):
    solid = (0.25, -0.45, 0.2), TABLE[1]
    cell = bench(fixtures=[fixture(*solid)]) if known else bench(solid)
    with Arm(cell, cell.scene) as arm:
        assert go(arm, cell, (0, 0, -0.08), speed=0.5).progress is Progress.BLOCKED
        assert -DEPTH - 0.001 < heights(cell).min() < -0.002
        assert speeds(cell)[heights(cell) < 0.001].max() <= SPEED
        assert speeds(cell).max() > 0.2
        assert go(arm, cell, (0, 0, 0.05)).progress is Progress.DONE


def test_repeated_chunks_do_not_work_the_fingers_through_a_thin_plate():
    cell = bench(((0.25, -0.45, TOP - 0.00125), TABLE[1]), hold_limit=0.05)
    with Arm(cell, cell.scene) as arm:
        go(arm, cell, (0, 0, -0.029))
        for _ in range(40):
            go(arm, cell, (0, 0, -0.001))
    assert -DEPTH - 0.001 < heights(cell).min() < -0.002


def test_a_surface_nearer_than_the_world_thinks_is_not_pressed_beyond_the_depth():
    cell, aims = bench(TABLE), []

    def table(q):
        aims.append(sunk := TOP + 0.001 - vertices(ROBOT, q)[:, 2].min())
        return moved(ROBOT, q, (0, 0, sunk)) if sunk > 0 else q

    with Arm(cell, cell.scene) as arm:
        go(arm, cell, (0, 0, -0.028))
        cell.plant.disturb = table
        for _ in range(2):
            arm.send(line(ROBOT, cell.q, (0, 0, -0.03), 0.04), DT)
            assert arm.wait().cause is Cause.TOO_DEEP
        assert 0.002 < max(aims) < DEPTH
        assert go(arm, cell, (0, 0, 0.03)).progress is Progress.DONE
        assert cell.last(GateStatus).phase is Phase.OWNED


def test_fingers_slide_along_a_surface_that_they_touch():
    cell = bench(TABLE)
    with Arm(cell, cell.scene) as arm:
        assert go(arm, cell, (0, 0, -0.031)).progress is Progress.DONE
        assert go(arm, cell, (0.06, 0, 0)).progress is Progress.DONE


@pytest.mark.parametrize(
    ("region", "wish"),
    [
        (None, None),
        (None, Touch(speed=1.0, depth=0.05)),
        (REGION | {"lower": [0.5, -0.5, 0.2]}, None),
        (REGION | {"lower": [0.5, -0.5, 0.2]}, Touch(within=np.array([[-9.0] * 3, [9.0] * 3]))),
        (REGION, Touch(speed=0.0)),
        (REGION, Touch(within=np.array([[0.5, -1, 0], [1, 1, 1]]))),
    ],
)
def test_nothing_is_touched_unless_both_the_scene_and_the_chunk_permit_it(region, wish):
    cell = bench(TABLE, touch=region)
    with Arm(cell, cell.scene) as arm:
        assert go(arm, cell, (0, 0, -0.05), touch=wish).progress is Progress.BLOCKED
    assert 0.001 <= heights(cell).min() < 0.003


@pytest.mark.parametrize(("wish", "speed"), [(Touch(1.0, 0.05), SPEED), (Touch(0.02), 0.02)])
def test_a_client_narrows_the_speed_and_cannot_widen_it_or_the_depth(wish, speed):
    cell = bench(TABLE)
    with Arm(cell, cell.scene) as arm:
        assert go(arm, cell, (0, 0, -0.08), touch=wish).progress is Progress.BLOCKED
        assert go(arm, cell, (0, 0, 0.01), touch=Touch(np.nan)).cause is Cause.BAD_CHUNK
    assert speed / 2 < speeds(cell)[heights(cell) < 0.001].max() <= speed
    assert heights(cell).min() > -DEPTH - 0.001


@pytest.mark.parametrize(("movable", "push"), [(True, True), (True, False), (False, True)])
def test_the_hand_pushes_only_in_a_movable_region_and_slowly(movable, push):
    crate = (0.45, -0.15, TOP), (0.5, 0.15, TOP + 0.12)
    region = {"lower": [0.44, -0.2, TOP + 0.005], "upper": [0.6, 0.2, TOP + 0.15]}
    cell = bench(TABLE, crate, movable=[region] if movable else [])
    with Arm(cell, cell.scene) as arm:
        receipt = go(arm, cell, (0.07, 0, 0), touch=Touch(push=push))
    gaps = np.array([distance(vertices(ROBOT, q, ["panda_hand"]), *crate) for q in cell.plant.log])
    if movable and push:
        assert receipt.progress is Progress.DONE
        assert speeds(cell)[gaps < 0].max() <= SPEED
    else:
        assert (receipt.progress, cell.last(Stop).part) == (Progress.BLOCKED, "panda_hand")
        assert gaps.min() > 0.001


def test_a_mapped_block_is_lifted_in_the_chunk_that_grasps_it_and_the_table_stays():
    cell = bench(TABLE, BLOCK)
    cell.plant.disturb = lambda q: np.append(q[:7], max(q[7], 0.02))
    lift = line(ROBOT, START, (0, 0, 0.1))
    lift[:, 7] = 0.0
    with Arm(cell, cell.scene) as arm:
        arm.send(np.vstack((np.linspace(START, [*START[:7], 0.0], 8), lift)), DT)
        assert arm.wait().progress is Progress.DONE
    assert not cell.all(Stop)
    assert covers(held(cell), inside(BLOCK) + np.array([0, 0, 0.1])).all()
    assert (np.ptp(held(cell)[0], axis=0) <= (0.051, 0.051, 0.071)).all()
    world = world_of(cell)
    assert (world.state(inside(((0.38, -0.02, TOP + 0.002), BLOCK[1]))) == Space.CLEAR).all()
    assert (world.state(corners((0.38, -0.02, TOP - 0.001), (0.4, 0, TOP - 0.004))) != 0).all()


def test_a_block_is_placed_left_behind_and_grasped_again():
    cell = bench(TABLE, BLOCK)
    there = np.array([[0.4, 0.1, TOP + 0.03]])
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        for step in ((0, 0, 0.03), (0, 0.1, 0), (0, 0, -0.03)):
            assert go(arm, cell, step, grip=0.0).progress is Progress.DONE
        assert go(arm, cell, (0, 0, -0.02), grip=0.0).progress is Progress.BLOCKED
        assert cell.last(Stop).part == "payload"
        go(arm, cell, (0, 0, 0.03 - heights(cell)[-1]), grip=0.0)
        squeeze(arm, cell, 0.04, stall=0.02)
        assert (held(cell), world_of(cell).state(there)) == ([], Space.OCCUPIED)
        assert go(arm, cell, (0, 0, 0.06)).progress is Progress.DONE
        assert go(arm, cell, (0, 0, -0.06)).progress is Progress.DONE
        squeeze(arm, cell, 0.0, stall=0.02)
        assert covers(held(cell), there).all()
        assert go(arm, cell, (0, 0, 0.05), grip=0.0).progress is Progress.DONE


def test_a_payload_is_set_down_through_a_lump_in_its_supports_margin():
    cell = bench(TABLE, BLOCK)
    world_of(cell).margin = 0.016
    world_of(cell).set_boxes([(0.4, 0.1, TOP + 0.005)], 0.01, Space.UNSEEN)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        for step in ((0, 0, 0.03), (0, 0.1, 0), (0, 0, -0.03)):
            assert go(arm, cell, step, grip=0.0).progress is Progress.DONE


def test_fingers_meet_a_thing_slowly_and_the_hand_eases_it_off_its_support():
    cell = bench(TABLE, BLOCK)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        opening = np.array(cell.plant.log)[:, 7]
        closing = -np.diff(opening) / PERIOD
        assert closing.max() > 1.5 * SPEED
        assert 0 < closing[opening[:-1] < 0.022].max() <= SPEED + 1e-9
        go(arm, cell, (0, 0, 0.05), grip=0.0)
    assert speeds(cell)[heights(cell) < 0.0315].max() <= 0.3 * SPEED
    assert speeds(cell).max() > 2 * SPEED


@pytest.mark.parametrize(("strain", "eased"), [(0.0, False), (0.0015, True)])
def test_a_hand_whose_payload_is_held_off_its_path_eases(strain, eased):
    cell = bench(TABLE, BLOCK)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        go(arm, cell, (0.005, 0, 0), grip=0.0)
        aside = moved(ROBOT, cell.q, (0, 0, strain)) - cell.q
        cell.plant.disturb = lambda q: np.append(q[:7] + aside[:7], 0.02)
        arm.sleep(0.1)
        since = len(cell.plant.log)
        assert go(arm, cell, (0.01, 0, 0), grip=0.0).progress is Progress.DONE
    assert (speeds(cell)[since:].max() <= 0.3 * SPEED) == eased


@pytest.mark.parametrize("given", [False, True])
def test_only_the_tip_of_a_carried_rod_would_hit(given):
    rod = (0.38, -0.01, TOP), (0.68, 0.01, TOP + 0.04)
    post = (0.66, 0.08, TOP), (0.68, 0.1, 0.6)
    pose = ROBOT.pose(START, "panda_hand")
    centre = (np.mean(rod, axis=0) - pose[:3, 3]) @ pose[:3, :3]
    shape = {"box": [0.3, 0.02, 0.04], "pose": {"position": centre.tolist()}}
    cell = bench(TABLE, rod, post, payload=shape if given else None)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.01)
        assert go(arm, cell, (0, 0, 0.22), grip=0.0).progress is Progress.DONE
        assert go(arm, cell, (0, 0.15, 0), grip=0.0).progress is Progress.BLOCKED
    stop = cell.last(Stop)
    assert (stop.part, len(stop.payload)) == ("payload", 1)
    assert stop.place[0] > 0.65
    assert 0.001 <= distance(held(cell)[0], *post) < 0.003


def test_a_payload_covers_its_unseen_side_but_not_its_neighbour():
    face, hidden = ((0.38, -0.02, TOP), (0.39, 0.02, TOP + 0.06)), (0.41, 0.0, TOP + 0.02)
    neighbour = (0.38, 0.075, TOP), (0.42, 0.1, TOP + 0.03)
    cell = bench(TABLE, neighbour)
    world_of(cell).set_boxes([hidden, np.add(hidden, (0, 0, 0.02))], 0.04, Space.UNSEEN)
    world_of(cell).occupy(corners(*face))
    world_of(cell).occupy(corners((0.38, -0.02, TOP + 0.055), (0.4, 0.02, TOP + 0.06)))
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        assert covers(held(cell), inside((face[0], (0.425, 0.02, TOP + 0.06)))).all()
        assert not covers(held(cell), inside(neighbour)).any()
        assert (world_of(cell).state(inside(neighbour)) == Space.OCCUPIED).all()


def test_a_post_passes_in_a_concave_payloads_hollow():
    along, across = (
        ((0.38, -0.01, TOP), (0.6, 0.01, TOP + 0.04)),
        ((0.58, 0, TOP), (0.6, 0.16, TOP + 0.04)),
    )
    post = (0.51, 0.06, TOP), (0.53, 0.08, TOP + 0.1)
    cell = bench(TABLE, along, across, post)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.01)
        assert covers(held(cell), np.vstack((inside(along), inside(across)))).all()
        assert not covers(held(cell), inside(post)).any()
        assert go(arm, cell, (0, 0, 0.04), grip=0.0).progress is Progress.DONE
        assert go(arm, cell, (0, 0.03, 0), grip=0.0).progress is Progress.DONE
        assert go(arm, cell, (0, 0.05, 0), grip=0.0).progress is Progress.BLOCKED


@pytest.mark.parametrize("comes_too", [False, True])
def test_a_support_is_part_of_the_payload_only_if_it_rises_with_it(comes_too):
    body = (0.33, -0.07, TOP - 0.1), (0.47, 0.07, TOP)
    floor = (0.25, -0.45, TOP - 0.105), (0.85, 0.45, TOP - 0.1)
    cell = bench(floor, body, BLOCK)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        go(arm, cell, (0, 0, 0.008), grip=0.0)
        if comes_too:
            world_of(cell).occupy(inside((body[0], np.add(body[1], (0, 0, 0.008)))))
        arm.sleep(0.2)
        assert go(arm, cell, (0, 0, 0.042), grip=0.0).progress is Progress.DONE
    low = np.array([[0.34, 0.06, TOP - 0.08]])
    assert covers(held(cell), low + np.array([0, 0, 0.05])).all() == comes_too
    assert (world_of(cell).state(low) == Space.CLEAR) == comes_too


def test_a_handle_is_pulled_and_its_cabinet_stays_in_the_world():
    handle = (0.39, -0.01, TOP + 0.03), (0.45, 0.01, TOP + 0.045)
    cabinet = (0.45, -0.2, TOP), (0.75, 0.2, TOP + 0.06)
    region = {"lower": [0.25, -0.2, TOP + 0.01], "upper": [0.46, 0.2, TOP + 0.1]}
    cell = bench(TABLE, handle, cabinet, movable=[region])
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.01)
        assert go(arm, cell, (-0.06, 0, 0), grip=0.0).progress is Progress.DONE
        assert held(cell) == []
        assert go(arm, cell, (-0.06, 0, 0), grip=0.0).progress is Progress.DONE
        assert cell.last(Certificate).tracking > DEPTH
    assert (world_of(cell).state(inside(cabinet)) == Space.OCCUPIED).all()


def test_a_payload_that_slips_is_still_carried_and_one_that_falls_is_not():
    cell = bench(TABLE, BLOCK)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        go(arm, cell, (0, 0, 0.08), grip=0.0)
        # It turns in the fingers, and a corner comes into view beside its old shape.
        corner = (0.39, -0.015, TOP + 0.11), (0.45, 0.015, TOP + 0.125)
        world_of(cell).occupy(corners(*corner))
        arm.sleep(0.15)
        squeeze(arm, cell, 0.0, stall=0.015)
        assert covers(held(cell), inside(corner)).all()
        assert covers(held(cell), inside(BLOCK) + np.array([0, 0, 0.08])).all()
        assert go(arm, cell, (0, 0.05, 0), grip=0.0).progress is Progress.DONE
        squeeze(arm, cell, 0.0)
        assert held(cell) == []
        assert go(arm, cell, (0, 0, -0.1)).progress is Progress.DONE


ROD = (0.28, -0.01, TOP), (0.52, 0.01, TOP + 0.04)
PINCH = np.array([0.4, 0.0, TOP + 0.135])


def turned(angle):
    return shift(PINCH) @ turn((0, 1, 0), angle) @ shift(-PINCH)


def show(cell, box, move):
    """What cameras would add to the world: the parts of a moved box outside the payload's shape."""
    steps = (np.arange(*ends, 0.004) + 0.002 for ends in zip(*box, strict=True))
    points = apply(move, np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 3) + (0, 0, 0.1))
    out = points[~covers([grown(piece, 0.005) for piece in held(cell)], points)]
    world_of(cell).set_boxes(out, 0.002, Space.OCCUPIED)
    return points


@pytest.mark.parametrize("move", [turned(0.3), turned(-0.5), shift((0, 0, -0.02))])
def test_a_payload_that_moves_in_unmoved_fingers_is_followed(move):
    cell = bench(TABLE, ROD)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.01)
        go(arm, cell, (0, 0, 0.1), grip=0.0)
        points = show(cell, ROD, move)
        arm.sleep(0.3)
        assert covers([grown(piece, 0.007) for piece in held(cell)], points).all()
        assert go(arm, cell, (0, 0.05, 0), grip=0.0).progress is Progress.DONE


@pytest.mark.parametrize(
    "thing",
    [
        ((0.48, -0.005, TOP), (0.49, 0.005, TOP + 0.09)),  # It stands on the table.
        ((0.48, -0.005, TOP + 0.075), (0.49, 0.1, TOP + 0.09)),  # It reaches in from one side.
    ],
)
def test_a_thing_beside_a_payload_is_not_taken_for_it(thing):
    cell = bench(TABLE, ROD)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.01)
        go(arm, cell, (0, 0, 0.1), grip=0.0)
        before = cell.last(Payload).number
        world_of(cell).occupy(corners(*thing))
        arm.sleep(0.3)
    assert cell.last(Payload).number == before
    assert (world_of(cell).state(inside(thing)) == Space.OCCUPIED).all()


@pytest.mark.parametrize("seen", [True, False])
def test_a_top_that_the_payload_is_brought_over_is_not_taken_for_it(seen):
    """A camera above sees only a block's top, which hangs in the air as a slipped part does."""
    top = (0.385, 0.285, TOP + 0.08), (0.415, 0.315, TOP + 0.085)
    cell = bench(TABLE, BLOCK, *[top] * seen)
    world_of(cell).set_boxes([(0.4, 0.3, TOP + 0.06)], 0.04 if seen else 0.05, Space.UNSEEN)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0, stall=0.02)
        before = cell.last(Payload).number
        for step in ((0, 0, 0.1), (0, 0.3, 0)):
            assert go(arm, cell, step, grip=0.0).progress is Progress.DONE
        world_of(cell).occupy(inside(top))
        arm.sleep(0.3)
    assert cell.last(Payload).number == before


def test_a_gripper_that_closes_on_nothing_holds_nothing():
    cell = bench(TABLE)
    with Arm(cell, cell.scene) as arm:
        squeeze(arm, cell, 0.0)
    assert not cell.all(Payload)
