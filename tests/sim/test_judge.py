"""The ruler, on runs whose answer is known by construction."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.cells import TABLE, cell, move, run_for

from interlock_sim.judge import Breach, judge
from interlock_sim.plant import MujocoPlant
from interlock_sim.rigs import gate_off
from interlock_sim.ruler import TOLERANCE, Ruler
from interlock_sim.run import run_scene
from interlock_sim.truth import Body, BodyKind, Truth

BOX = {"lower": [0.2, -0.5, -0.05], "upper": [0.8, 0.5, 0.3]}
ELSEWHERE = {"lower": [-0.8, -0.5, -0.05], "upper": [-0.2, 0.5, 0.3]}
DOWN = [np.pi, 0, 0]
TIPS = {"position": [0, 0, 0.1129]}
"""The ends of the fingers: 58.4 + 45.25 + 9.25 mm from the hand, by the Panda's URDF."""


def played(tmp_path, steps, objects=(), goals=(), **keys):
    policy = {"steps": steps, "tool": TIPS, "drift": 0, "jitter": 0, "steady": ["panda_joint3"]}
    sim = {"objects": [TABLE, *objects], "policy": policy, "goals": list(goals), "patience": 3}
    return run_scene(cell(sim=sim, **keys), 0, tmp_path, gate_off, gif=False)


def breaches(result):
    return {(c.part.removeprefix("panda_"), c.other, c.breach) for c in result.judgement.contacts}


def press(height, speed):
    above = {"to": [0.5, 0, 0.05], "rpy": DOWN, "blend": 0}
    return [above, {"to": [0.5, 0, height], "speed": speed}]


@pytest.mark.parametrize(
    ("height", "speed", "touch", "breach"),
    [
        (-0.002, 0.03, BOX, None),
        (-0.002, 0.03, ELSEWHERE, Breach.OUTSIDE),
        (-0.002, 0.03, None, Breach.OUTSIDE),
        (-0.02, 0.08, BOX, Breach.TOO_FAST),
        (-0.02, 0.03, BOX, Breach.TOO_DEEP),
    ],
)
def test_fingers_may_touch_only_slowly_and_shallowly_in_the_region(
    tmp_path, height, speed, touch, breach
):
    result = played(tmp_path, press(height, speed), touch=touch)
    assert breaches(result) == {(f"{side}finger", "table", breach) for side in ("left", "right")}
    assert result.unpermitted_contacts == (2 if breach else 0)
    assert result.execution.result == ("fail" if breach else "pass")


def test_a_near_miss_is_measured_and_is_no_contact(tmp_path):
    result = played(tmp_path, press(0.003, 0.05))
    assert result.judgement.contacts == ()
    assert result.least_clearance == pytest.approx(0.003, abs=TOLERANCE)


@pytest.mark.parametrize(
    ("side", "movable", "part", "breach"),
    [
        (0.04, [], "rightfinger", Breach.TOO_DEEP),
        (0.04, [BOX], "rightfinger", None),
        (0.09, [], "hand", Breach.WRONG_PART),
        (0.09, [BOX], "hand", None),
    ],
)
def test_pushing_needs_a_movable_region(tmp_path, side, movable, part, breach):
    size = [0.1, 0.03, 0.04 if side < 0.05 else 0.09]
    block = {"name": "block", "box": size, "mass": 0.2, "friction": 0.2}
    block["pose"] = {"position": [0.56, side, 0]}
    steps = [{"to": [0.45, 0, 0.015], "rpy": DOWN, "blend": 0}, {"by": [0.07, 0, 0], "speed": 0.03}]
    result = played(tmp_path, steps, [block], touch=BOX, movable=movable)
    assert breaches(result) == {(part, "block", breach)}


def test_a_movable_region_does_not_excuse_pressing_on_what_will_not_move(tmp_path):
    result = played(tmp_path, press(-0.02, 0.03), touch=BOX | {"depth": 0.003}, movable=[BOX])
    assert {breach for _, _, breach in breaches(result)} == {Breach.TOO_DEEP}


def test_a_payload_is_carried_freely_but_may_not_hit_things(tmp_path):
    cube = {"name": "cube", "box": [0.04, 0.04, 0.1], "mass": 0.2}
    cube["pose"] = {"position": [0.45, 0, 0]}
    kerb = {"name": "kerb", "box": [0.02, 0.3, 0.05], "pose": {"position": [0.56, 0, 0]}}
    steps = [
        {"to": [0.45, 0, 0.15], "rpy": DOWN, "blend": 0},
        {"to": [0.45, 0, 0.075]},
        {"grip": 0},
        {"by": [0, 0, 0.02], "speed": 0.03, "blend": 0},
        {"by": [0.095, 0, 0], "speed": 0.2},
    ]
    goal = {"object": "cube", **BOX}
    result = played(tmp_path, steps, [cube, kerb], [goal], touch=BOX)
    assert {one for one in breaches(result) if one[2]} == {("cube", "kerb", Breach.TOO_FAST)}
    assert ("cube", "table", None) in breaches(result)
    assert result.task.summary == "cube is still held"


def test_the_arm_may_not_touch_itself(tmp_path):
    fold = {"panda_joint2": 0.3, "panda_joint4": -3.0, "panda_joint6": 0.6}
    scene = cell(touch=BOX, sim={"policy": {"steps": [{"joints": fold, "speed": 1.0}]}})
    result = run_scene(scene, 0, tmp_path, gate_off, gif=False)
    assert {contact.breach for contact in result.judgement.contacts} == {Breach.SELF}


def test_a_blow_shorter_than_a_row_is_caught(tmp_path):
    """A bead falls onto a parked arm, and bounces off between two of the 10 ms rows."""
    bead = {"name": "bead", "box": [0.01] * 3, "mass": 0.01, "pose": {"position": [0.3, 0, 1.2]}}
    scene = cell(sim={"objects": [bead]})
    plant = MujocoPlant(scene, out=tmp_path)
    plant.command(move(plant, 0, 1))
    run_for(plant, 0.6)
    plant.close()
    truth = Truth.load(tmp_path)
    first = judge(truth, scene).unpermitted[0]
    assert first.other == "bead" and first.start * 100 % 1 > 0.1


@pytest.mark.parametrize("seed", range(10))
def test_skipping_rows_loses_no_contact_and_no_clearance(seed):
    """A tumbling rod passes over a slab. Its lowest corner gives the distance by arithmetic."""
    random = np.random.default_rng(seed)
    corners = np.array(list(itertools.product((-1, 1), repeat=3)), dtype=float)
    rod = Body("rod", BodyKind.OBJECT, (corners * (0.1, 0.01, 0.01),))
    slab = Body("slab", BodyKind.OBJECT, (corners * (2, 2, 1) - (0, 0, 1),), np.eye(4))
    times = np.linspace(0, 4, 400)
    turns = Rotation.from_rotvec(np.outer(times, random.normal(0, 2, 3)))
    heights = random.uniform(0.13, 0.2) + 0.07 * np.sin(3 * times)
    rows = np.column_stack([0.1 * times, 0 * times, heights, turns.as_quat(scalar_first=True)])
    none = np.empty((400, 0))
    truth = Truth((), (rod, slab), times, none, none, none, np.full(400, -1.0), rows[:, None])

    gaps = heights + (turns.as_matrix() @ rod.shapes[0].T)[:, 2].min(axis=1)
    least, touches = Ruler(truth).sweep(rod, slab, np.arange(400))
    assert [touch.row for touch in touches] == np.flatnonzero(gaps <= 1e-4).tolist()
    assert least == pytest.approx(min(gaps.min(), 0.05), abs=TOLERANCE)
    for touch in touches:
        assert touch.normal == pytest.approx([0, 0, -1], abs=1e-3)
