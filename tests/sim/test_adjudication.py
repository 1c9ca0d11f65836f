"""Stops whose answer is known by construction.

Two 100 mm cubes, `hand` and `other`, slide along x with their centres at q[0] and q[1]. A wall's
face is at x = 1. When the hand holds the rod, the rod's tip is 300 mm ahead of the hand's centre.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.runs import WALL, drive, wall_scene

from interlock.evidence.explain import explain
from interlock.evidence.ruling import Merit
from interlock.evidence.seals import seal_run
from interlock.records import Cause, Piece, Stop
from interlock.robot.model import JointKind, Link, Part, Robot
from interlock_sim.adjudication import gap, witness
from interlock_sim.adjudication.adjudicator import Adjudicator
from interlock_sim.truth import Body, BodyKind, Truth, TruthWriter

MARGIN = 0.005
X = np.array([1.0, 0.0, 0.0])


def box(lower, upper):
    return np.array(list(product(*zip(lower, upper, strict=True))), dtype=float)


CUBE = box([-0.05] * 3, [0.05] * 3)
ROD = box([-0.125, -0.01, -0.01], [0.125, 0.01, 0.01])
# The kernel's idea of the rod is 20 mm too long, and must have no say.
CARRIED = (Piece("payload", "hand", box([0.05, -0.01, -0.01], [0.32, 0.01, 0.01])),)
ROBOT = Robot(
    "sliders",
    ("hand", "other"),
    (
        Link("base"),
        Link("hand", 0, kind=JointKind.PRISMATIC, joint="hand", axis=X, index=0),
        Link("other", 0, kind=JointKind.PRISMATIC, joint="other", axis=X, index=1),
    ),
    (Part("hand", "hand", CUBE), Part("other", "other", CUBE)),
    *(np.full(2, value) for value in (-9.0, 9.0, 1.0, 1.0, 0.0)),
)


def adjudicator(holding, *extra, base=None):
    """The truth at t = 1, when the hand is at 0.1. Everything is moved by `base`."""
    base = np.eye(4) if base is None else base
    fixed = {"wall": box([1, -1, -1], [1.1, 1, 1]), **dict(extra)}
    bodies = (
        Body("hand", BodyKind.LINK, (CUBE,)),
        Body("other", BodyKind.LINK, (CUBE,)),
        Body("rod", BodyKind.OBJECT, (ROD,)),
        *(Body(name, BodyKind.OBJECT, (shape,), base) for name, shape in fixed.items()),
    )
    turn = Rotation.from_matrix(base[:3, :3]).as_quat(scalar_first=True)
    centres = (0.1, -2.0, 0.275 if holding else -5.0)
    placements = np.array([[[*(base @ (x, 0, 0, 1))[:3], *turn] for x in centres]])
    q, held = np.array([[0.1, -2.0]]), np.array([2 if holding else -1])
    truth = Truth(ROBOT.joint_names, bodies, np.ones(1), q, 0 * q, q, held, placements)
    return Adjudicator(truth, ROBOT, base)


def stop_at(subject, distance, start=0.2, unseen=False):
    """The stop for a pair that is `distance` apart, and was `start` apart where the arm stood."""
    reach = 0.3 if "payload" in subject else 0.05
    is_self = subject.endswith("self")
    q, q_now = (np.array([1 - reach - d, 1.05 if is_self else -2.0]) for d in (distance, start))
    cause = Cause.SELF_COLLISION if is_self else Cause.UNSEEN if unseen else Cause.OCCUPIED
    return Stop(
        *(1, 1, "", cause, "", 1),
        part="payload" if "payload" in subject else "hand",
        other="other" if is_self else "",
        place=np.array([1 - distance, 0, 0]),
        q=q,
        q_now=q_now,
        payload=CARRIED if "payload" in subject else (),
        stamp=1.0,
    )


SUBJECTS = ["link", "payload", "self", "payload and self"]


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize(
    ("distance", "start", "expected"),
    [
        (-0.004, 0.2, Merit.REAL),
        (0.0, 0.2, Merit.REAL),
        (-0.004, -0.001, Merit.REAL),
        (0.0003, 0.2, Merit.WITHIN_MARGIN),
        (0.0049, 0.0049, Merit.WITHIN_MARGIN),
        (0.0052, 0.2, Merit.FALSE),
        (0.02, -0.001, Merit.FALSE),
        (-0.002, -0.002, Merit.BAD_START),
        (-0.001, -0.002, Merit.BAD_START),
    ],
)
def test_each_verdict_for_each_kind_of_pair(subject, distance, start, expected):
    ruling = adjudicator("payload" in subject)(stop_at(subject, distance, start), MARGIN)
    assert ruling.verdict is expected
    assert ruling.distance == pytest.approx(distance, abs=1e-6)
    assert ruling.other == ("other" if subject.endswith("self") else "wall")


@pytest.mark.parametrize("subject", ["link", "payload"])
@pytest.mark.parametrize(("distance", "expected"), [(0.05, Merit.UNSEEN), (-0.01, Merit.REAL)])
def test_unseen_space_is_unseen_only_if_it_was_free(subject, distance, expected):
    ruling = adjudicator(subject == "payload")(stop_at(subject, distance, unseen=True), MARGIN)
    assert ruling.verdict is expected


@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_base_pose_changes_nothing(subject):
    base = np.eye(4)
    base[:3, :3], base[:3, 3] = Rotation.from_rotvec([0.3, -0.5, 1.1]).as_matrix(), (3, -1, 2)
    stop = stop_at(subject, 0.003)
    stop = replace(stop, place=(base @ (*stop.place, 1))[:3])
    ruling = adjudicator("payload" in subject, base=base)(stop, MARGIN)
    assert (ruling.verdict, ruling.distance) == (Merit.WITHIN_MARGIN, pytest.approx(0.003))


def test_another_solid_that_touches_does_not_excuse_a_false_stop():
    behind = box([0.8, -1, -1], [0.885, 1, 1])
    ruling = adjudicator(False, ("post", behind))(stop_at("link", 0.02), MARGIN)
    assert (ruling.verdict, ruling.other) == (Merit.FALSE, "wall")


def test_a_stop_on_the_carried_objects_own_cells_is_false():
    stop = replace(stop_at("payload", 0.6), part="hand", place=np.array([0.15, 0, 0]))
    assert adjudicator(True)(stop, MARGIN).verdict is Merit.FALSE


def test_a_payload_that_was_not_there_is_false():
    assert adjudicator(False)(stop_at("payload", -0.01), MARGIN).verdict is Merit.FALSE


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize("change", [{"cause": Cause.STALE_DEPTH}, {"stamp": 5.0}, {"part": "tail"}])
def test_without_a_pair_or_its_truth_nothing_is_ruled(subject, change):
    stop = replace(stop_at(subject, -0.01), **change)
    assert adjudicator("payload" in subject)(stop, MARGIN).verdict is Merit.UNADJUDICATED


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize("distance", [-0.01, 0.02])
@pytest.mark.parametrize("wrong", [0.0, -0.05, 0.001, 0.1, float("nan")])
def test_a_wrong_distance_from_coal_is_refused(monkeypatch, subject, distance, wrong):
    measure = gap.measure
    monkeypatch.setattr(gap, "measure", lambda *pair: (wrong, *measure(*pair)[1:]))
    ruling = adjudicator("payload" in subject)(stop_at(subject, distance), MARGIN)
    assert (ruling.verdict, ruling.distance) == (Merit.UNADJUDICATED, None)


def test_an_overlap_claimed_along_a_badly_chosen_plane_is_refused(monkeypatch):
    claim = -0.1, np.array([0.0, 1.0, 0.0]), (np.zeros(3), np.zeros(3))
    monkeypatch.setattr(gap, "measure", lambda *_: claim)
    with pytest.raises(gap.Unconfirmed):
        gap.gap(CUBE, CUBE + X)


def test_coal_is_confirmed_on_random_solids():
    rng = np.random.default_rng(0)
    distances = []
    for _ in range(150):
        slab = Rotation.random(rng=rng).apply(box([-0.6, -0.4, -0.04], [0.6, 0.4, 0]))
        distances.append(gap.gap(rng.normal(size=(60, 3)) / 40 + rng.normal(size=3) / 8, slab))
    assert 30 < sum(one.distance < 0 for one in distances) < 120


@pytest.mark.parametrize(
    ("true_wall", "signed", "expected"),
    [
        (WALL, True, Merit.WITHIN_MARGIN),
        (WALL + 0.05, True, Merit.FALSE),
        (WALL - 0.02, True, Merit.REAL),
        (WALL, False, Merit.UNADJUDICATED),
    ],
)
def test_explain_judges_a_recorded_stop_by_signed_truth(tmp_path, true_wall, signed, expected):
    """The camera always reports a wall at WALL, wherever it truly is."""
    drive(run := tmp_path / "run", wall_scene(tmp_path), [0.6], annex=signed)
    wall = Body("wall", BodyKind.OBJECT, (box([true_wall, -1, -1], [1, 1, 1]),), np.eye(4))
    writer = TruthWriter(run, ("x",), [Body("slide", BodyKind.LINK, (CUBE,)), wall])
    for time in np.arange(100, 105, 0.05):
        writer.write(time, -1, *np.zeros((3, 1)), np.array([[0, 0, 0.2, 1, 0, 0, 0]]))
    writer.close()
    if signed:
        seal_run(run)
    (examined,) = explain(run, tmp_path / "stops.png", witness=witness).stops
    assert examined.ruling.verdict is expected
    if signed:
        assert examined.ruling.distance == pytest.approx(true_wall - examined.stop.q[0] - 0.05)


@pytest.mark.parametrize("subject", ["link", "payload"])
@pytest.mark.parametrize(("distance", "expected"), [(-0.004, Merit.REAL), (0.003, Merit.FALSE)])
def test_a_stop_for_pressing_is_real_only_if_something_was_pressed(subject, distance, expected):
    stop = replace(stop_at(subject, distance, 0.0), cause=Cause.TOO_DEEP, place=np.empty(0))
    ruling = adjudicator(subject == "payload")(stop, MARGIN)
    assert (ruling.verdict, ruling.other) == (expected, "wall")
    assert ruling.distance == pytest.approx(distance, abs=1e-6)


def test_a_hand_is_rightly_held_back_by_what_its_load_presses_on():
    stop = replace(stop_at("payload", -0.004, 0.0), cause=Cause.TOO_DEEP, part="hand")
    assert adjudicator(True)(stop, MARGIN).verdict is Merit.REAL
