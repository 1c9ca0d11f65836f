from dataclasses import FrozenInstanceError, replace
from itertools import permutations

import numpy as np
import pytest
from support.cell import Cell, IdealPlant, open_scene

from interlock import InputError, Pipeline, World
from interlock import records as r
from interlock.client import Arm
from interlock.encoding import digest, encode
from interlock.evidence.recording import Recording
from interlock.motion.lineage import MAX_LINEAGE
from interlock.plans import Evaluator, Plan, PosePlan
from interlock.plans.plan import ease
from interlock.robot.transforms import from_rpy

SCENE = open_scene()
ROBOT = SCENE.load_robot()
TIMES = np.linspace(0, 1, 41)


def turn(radians, joint=0):
    rows = np.tile(ROBOT.home, (41, 1))
    rows[:, joint] += radians * ease(TIMES)
    return Plan.of(rows, 0.025, ROBOT.joint_names)


def results(evaluation):
    return {one.quantity: one.result for one in evaluation.envelopes if one.result != "pass"}


def post_at(q):
    place = ROBOT.pose(q, "panda_hand")[:3, 3].tolist()
    return {"name": "post", "sphere": 0.03, "pose": {"position": place}}


def test_every_change_gives_a_new_plan_that_names_its_parent():
    parent, other = turn(0.5), turn(0.2, joint=2)
    children = {
        "retime": parent.retimed(1.0),
        "repair": parent.repaired(20, parent.rows[20:]),
        "blend": parent.blended(other, 10, 20),
    }
    assert len({parent.digest, *(one.digest for one in children.values())}) == 4
    for name, child in children.items():
        assert (child.parent, child.lineage[-1].transform) == (parent.digest, name)
    assert children["blend"].lineage[-1].parents == (parent.digest, other.digest)
    np.testing.assert_array_equal(children["blend"].rows[:11], parent.rows[:11])
    np.testing.assert_array_equal(children["blend"].rows[30:], other.rows[30:])
    # The same rows from another parent are another plan.
    assert other.repaired(0, parent.rows).digest != children["repair"].digest
    assert turn(0.5).retimed(1.0).digest == children["retime"].digest


def test_a_plan_cannot_be_changed_in_place():
    rows = np.array(turn(0.5).rows)
    plan = Plan.of(rows, 0.05, ROBOT.joint_names)
    rows[:] = 0
    assert plan.rows.any()
    with pytest.raises(ValueError, match="WRITEABLE"):
        plan.rows.flags.writeable = True
    with pytest.raises(FrozenInstanceError):
        plan.dt = 1


def test_a_much_slower_plan_keeps_its_curve():
    slow = turn(0.5).retimed(8.0)
    assert slow.seconds == pytest.approx(8.0) and slow.dt <= 0.07
    expected = ROBOT.home[0] + 0.5 * ease(np.linspace(0, 1, len(slow.rows)))
    np.testing.assert_allclose(slow.rows[:, 0], expected, atol=1e-5)


def test_poses_run_only_once_they_are_in_the_base_frame_and_solved():
    wanted, table = ROBOT.pose(turn(0.3).rows, "panda_hand"), from_rpy((0.4, 0.1, 0), (0, 0, 1))
    seen = PosePlan.of(np.linalg.inv(table) @ wanted, 0.05, "panda_hand", "table")
    with pytest.raises(InputError, match="convert them to 'base'"):
        seen.solved(ROBOT, ROBOT.home)
    with pytest.raises(InputError, match="not a PosePlan"):
        Evaluator(SCENE).evaluate(seen)
    based = seen.converted(table)
    plan = based.solved(ROBOT, ROBOT.home)
    assert (plan.parent, based.parent) == (based.digest, seen.digest)
    np.testing.assert_allclose(ROBOT.pose(plan.rows, "panda_hand"), wanted, atol=1e-6)
    with pytest.raises(InputError, match="row 0 is out of the arm's reach"):
        seen.converted(from_rpy((3, 0, 0), (0, 0, 0))).solved(ROBOT, ROBOT.home)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda plan: plan.retimed(0), "seconds must be over 0"),
        (lambda plan: plan.retimed(np.nan), "finite"),
        (lambda plan: plan.retimed(0.01), "at least 0.001 s apart"),
        (lambda plan: plan.repaired(41, plan.rows), "no row 41"),
        (lambda plan: plan.repaired(3, [[1.0]]), "shape"),
        (lambda plan: plan.blended(plan.retimed(2), 3, 3), "the same dt"),
        (lambda plan: plan.blended(plan, 30, 11), "1 to 10 rows"),
        (lambda plan: Plan.of(plan.rows[:1], 0.1, plan.joint_names), "2 to 2000 rows"),
        (lambda plan: Evaluator(SCENE).choose([]), "1 to 64 candidates"),
        (lambda plan: Evaluator(SCENE).allows(Plan.of([[0], [1]], 1, ["panda_joint1"])), "column"),
    ],
)
def test_bad_input_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make(turn(0.5))


def test_only_the_final_plan_gets_a_permit():
    parent = turn(0.3)
    middle = parent.retimed(0.8)
    final = middle.repaired(20, middle.rows[20:] + np.outer(ease(TIMES[::2]), np.eye(8)[2] * 0.1))
    nudged = final.rows + 1e-12
    grafted = (*turn(0.1).lineage, final.lineage[-1])
    cell = Cell()
    with Arm(cell, SCENE) as arm:
        for edited in (
            replace(parent, rows=final.rows),
            replace(final, rows=nudged),
            replace(final, dt=0.05),
            replace(final, joint_names=final.joint_names[::-1]),
            replace(final, lineage=grafted),
        ):
            assert arm.send_plan(edited).cause is r.Cause.NOT_FINAL
        assert not cell.all(r.Permit)
        number = arm.send_plan(final).chunk
        for ancestor in (parent, middle):
            assert arm.send_plan(ancestor).cause is r.Cause.NOT_FINAL
        arm.sleep(1.5)
    assert {permit.certificate.chunk for permit in cell.all(r.Permit)} == {number}
    assert digest(cell.all(r.Chunk)[number - 1].lineage[-1]) == final.digest
    np.testing.assert_allclose(cell.q, final.rows[-1], atol=1e-9)
    with Arm(cell, SCENE) as arm:
        assert arm.send_plan(parent).cause is r.Cause.NONE


def test_a_plan_changed_again_and_again_can_still_be_sent():
    plan = turn(0.1)
    for _ in range(MAX_LINEAGE + 5):
        plan = plan.retimed(0.5)
    with Arm(Cell(), SCENE) as arm:
        arm.send_plan(plan)
        assert arm.wait().progress is r.Progress.DONE


def test_a_child_inherits_nothing_from_its_parents_check():
    parent = turn(0.3)
    child = parent.blended(turn(1.0), 20, 20).retimed(2.0)
    scene = open_scene(fixtures=[post_at(child.rows[-1])], hold_limit=0.1)
    evaluator = Evaluator(scene)
    assert evaluator.allows(parent) and not evaluator.allows(child)
    assert results(evaluator.evaluate(child)) == {"clearance": "fail"}
    with Arm(Cell(scene), scene) as arm:
        arm.send_plan(child)
        assert arm.wait().cause is r.Cause.FIXTURE


def test_each_limit_is_judged_at_the_plans_own_timing():
    evaluator = Evaluator(SCENE)
    found = {one.quantity: one.value for one in evaluator.evaluate(turn(0.5)).envelopes}
    assert found["speed"] == pytest.approx(0.5 * 15 / 8, rel=0.01)
    assert found["acceleration"] == pytest.approx(0.5 * 10 / 3**0.5, rel=0.03)
    for plan, failing in (
        (turn(0.1).retimed(0.15), {"acceleration"}),
        (turn(2.5).retimed(1.5), {"speed"}),
        (turn(2.91).retimed(5), {"overrun"}),
    ):
        assert results(evaluator.evaluate(plan)).keys() == failing
        assert not evaluator.allows(plan)


def test_the_tracking_bound_refuses_at_speed_what_passes_slowly():
    lowest = min(
        (part.vertices @ ROBOT.pose(ROBOT.home, part.link)[2, :3]).min()
        + ROBOT.pose(ROBOT.home, part.link)[2, 3]
        for part in ROBOT.parts
        if "finger" in part.link
    )
    slab = {
        "name": "slab",
        "box": [0.1, 0.1, 0.1],
        "pose": {"position": [0.3, 0.1, lowest - 0.053]},
    }
    evaluator = Evaluator(open_scene(fixtures=[slab]))
    assert not evaluator.allows(turn(0.6)) and evaluator.allows(turn(0.6).retimed(8))


def test_unseen_space_is_unknown_and_is_never_chosen():
    choice = Evaluator(SCENE, world=World(ROBOT)).choose([turn(0.3)])
    assert results(choice.evaluations[0]) == {"clearance": "unknown"}
    assert choice.best is None


def test_the_shortest_allowed_is_chosen_in_any_order():
    move, evaluator = turn(0.5), Evaluator(SCENE)
    siblings = [move.retimed(0.2), move.retimed(0.8), turn(-0.5).retimed(0.8), move.retimed(2.0)]
    choices = [evaluator.choose(order) for order in list(permutations(siblings))[::5]]
    assert len(set(map(encode, choices))) == 1
    assert [one.result for one in choices[0].evaluations] == ["fail", "pass", "pass", "pass"]
    assert choices[0].chosen == min(siblings[1].digest, siblings[2].digest)


def test_every_choice_is_in_the_signed_record_beside_the_chunk_that_ran(tmp_path):
    move, evaluator = turn(0.3), Evaluator(SCENE)
    none, some = (evaluator.choose(map(move.retimed, times)) for times in ([0.1], [0.1, 0.6, 1]))
    with Pipeline(SCENE, IdealPlant(ROBOT), tmp_path) as cell, Arm(cell, SCENE) as arm:
        assert arm.send_choice(none) is None
        arm.send_choice(some)
        assert arm.wait().progress is r.Progress.DONE
        with pytest.raises(InputError, match="not at rest at the chosen plan's first row"):
            arm.send_choice(some)
    with Recording(tmp_path) as recording:
        batch = next(recording.batches)
        choices, (chunk,) = (list(recording.read(batch, kind)) for kind in (r.Choice, r.Chunk))
        assert recording.finish().integrity.result == "pass"
    told = frozenset({"owner", "generation", "stamp"})
    assert [encode(one, told) for one in choices] == [encode(one, told) for one in (none, some)]
    assert digest(chunk.lineage[-1]) == choices[1].chosen == move.retimed(0.6).digest
