"""A camera on the arm may be blank only while something known fills its view from close by."""

from itertools import product

import numpy as np
import pytest
from support.cell import Cell, open_scene
from support.cells import TABLE, cell

from interlock.client import Arm
from interlock.pipeline import Pipeline
from interlock.records import Cause, Cloud, DepthFrame, Progress, Role
from interlock.world.world import Space
from interlock_sim.plant import MujocoPlant

WRIST = {"name": "wrist", "link": "panda_hand", "pose": {"position": [0.07, 0.0, 0.0]}}
FRONT = {"name": "front", "pose": {"position": [0.3, -1.0, 0.9], "look_at": [0.2, 0.0, 0.4]}}
BLANK = np.zeros((30, 40), np.uint16)


def slab(rig, depth, half=0.4):
    """A surface across the wrist camera's axis."""
    across = np.arange(-half, half + 0.01, 0.02)
    points = np.array([(0.07 + x, y, depth, 1) for x, y in product(across, across)])
    centres = points @ rig.robot.pose(rig.q, "panda_hand")[:3].T
    rig.nodes[Role.BRIDGE].world.set_boxes(centres, 0.03, Space.OCCUPIED)


def carry(rig, half):
    box = list(product((0.07 - half, 0.07 + half), (-half, half), (0.1, 0.14)))
    rig.nodes[Role.BRIDGE].world.attach("box", "panda_hand", box)


def problem(rig, reading):
    rig.plant.sense = lambda state: [state, reading(state.stamp - 0.02)]
    rig.run(0.15)
    return rig.nodes[Role.KERNEL].checker.replica.sensors[0].problem


def frame(depth):
    return lambda stamp: DepthFrame("wrist", stamp, depth, 40, 40, 20, 15)


@pytest.mark.parametrize(
    ("arrange", "excused"),
    [
        (lambda rig: None, False),
        (lambda rig: slab(rig, 0.2), True),
        (lambda rig: slab(rig, 0.5), False),
        (lambda rig: slab(rig, -0.2), False),
        (lambda rig: slab(rig, 0.2, half=0.02), False),
        (lambda rig: carry(rig, 0.1), True),
        (lambda rig: carry(rig, 0.02), False),
    ],
    ids=["nothing", "near", "far", "behind", "small", "large payload", "small payload"],
)
@pytest.mark.parametrize("others", [[], [FRONT]], ids=["alone", "watched"])
def test_a_blank_frame_counts_only_if_the_view_is_blocked(arrange, excused, others):
    rig = Cell(open_scene(cameras=[WRIST, *others]))
    rig.run(0.05)
    arrange(rig)
    why = problem(rig, frame(BLANK))
    assert not why if excused else "no readings" in why


def test_unseen_space_alone_is_no_excuse():
    rig = Cell(open_scene(cameras=[WRIST], clear=[]))
    rig.run(0.05)
    assert "no readings" in problem(rig, frame(BLANK))


def test_a_camera_that_has_read_nearer_than_a_surface_must_read_that_too():
    rig = Cell(open_scene(cameras=[WRIST]))
    rig.run(0.05)
    fingers = BLANK.copy()
    fingers[:6] = 100
    problem(rig, frame(fingers))
    slab(rig, 0.25)
    assert "no readings" in problem(rig, frame(BLANK))


@pytest.mark.parametrize(("ahead", "excused"), [(1, True), (-1, False)])
def test_a_cloud_looks_where_its_points_were(ahead, excused):
    rig = Cell(open_scene(cameras=[WRIST | {"cloud_topic": "points"}]))
    rig.run(0.05)
    across = np.linspace(-0.1, 0.1, 20)
    points = np.array([(x, y, 0.5 * ahead) for x, y in product(across, across)], np.float32)
    problem(rig, lambda stamp: Cloud("wrist", stamp, points))
    slab(rig, 0.2)
    why = problem(rig, lambda stamp: Cloud("wrist", stamp, points[:0]))
    assert not why if excused else "no readings" in why


@pytest.mark.parametrize("fails", [False, True])
def test_the_arm_goes_blind_to_a_table_and_back_but_not_with_a_failed_camera(fails):
    small = {"width": 160, "height": 120}
    sim = {
        "cameras": {"wrist": small | {"near": 0.28}, "front": small},
        "objects": [TABLE],
        "faults": [{"kind": "camera_blanks", "at": 0.2, "camera": "wrist"}] * fails,
    }
    above = [{"lower": [-1, -1, 0], "upper": [1, 1, 1.5]}]
    scene = cell(sim=sim, cameras=[WRIST, FRONT], clear=above, hold_limit=0.2)
    plant, blanks = MujocoPlant(scene), 0
    with Pipeline(scene, plant) as rig, Arm(rig, scene) as arm:
        home = plant.state.positions
        low = np.array([0, 0.1, 0, -2.5, 0, 2.6, home[6], home[7]])
        arm.send([*np.linspace(home, low, 12), *[low] * 7, *np.linspace(low, home, 12)], 0.1)
        while arm.receipt is None or arm.receipt.progress not in (Progress.DONE, Progress.BLOCKED):
            arm.sleep(0.1)
            blanks += not np.any(plant.cameras.cameras[0].last)
    assert blanks > 7
    assert arm.receipt.cause is (Cause.STALE_DEPTH if fails else Cause.NONE)
