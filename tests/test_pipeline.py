"""A policy's loop, in one process."""

from contextlib import suppress

import numpy as np
import pytest
from support.cell import Cell, IdealPlant, open_scene

import interlock
from interlock import AuthorityError, InputError, operator
from interlock.authority.gate import Gate
from interlock.authority.key import Key
from interlock.client import Arm
from interlock.encoding import decode, digest
from interlock.kernel.node import Checker
from interlock.pipeline import Pipeline
from interlock.records import (
    SEAL,
    Ask,
    Cause,
    Certificate,
    Chunk,
    GateStatus,
    HalStatus,
    KernelInput,
    Phase,
    Progress,
    Receipt,
    Request,
    Role,
    Stop,
)
from interlock.routing import inputs

DT = 1 / 30
WALL = {"name": "wall", "box": [0.6, 0.02, 1.0], "pose": {"position": [0.5, 0.3, 0.5]}}


def follow_a_goal(pipeline, scene, radians):
    """The loop of the README: a new chunk from every tenth observation."""
    with interlock.connect(scene, pipeline) as arm:
        goal = arm.observe().positions + np.eye(8)[0] * radians
        for step in range(150):
            seen = arm.observe()
            if step % 10 == 0:
                arm.send(np.linspace(seen.positions, goal, 16)[1:], dt=DT)
    return arm


def test_a_policy_loop_reaches_its_goal_and_settles():
    cell = Cell()
    arm = follow_a_goal(cell, cell.scene, 0.4)
    assert cell.q[0] == pytest.approx(0.4, abs=0.002)
    assert arm.operation.settled
    assert operator.status(cell).gate.phase is Phase.IDLE


def test_the_same_calls_give_the_same_run(tmp_path):
    scene, logs = open_scene(fixtures=[WALL]), []
    for out in (None, tmp_path):
        with Pipeline(scene, IdealPlant(scene.load_robot()), out) as pipeline:
            follow_a_goal(pipeline, scene, 1.2)
        logs.append(pipeline.plant.log)
    assert 0.1 < logs[0][-1][0] < 1.1
    assert np.array_equal(*logs)


def test_the_kernels_inputs_replay_to_the_same_verdicts():
    cell = Cell(open_scene(fixtures=[WALL]))
    follow_a_goal(cell, cell.scene, 1.2)
    checker, kinds = Checker(cell.scene), {kind.__name__: kind for kind in inputs(Role.KERNEL)}
    again = []
    for step in cell.all(KernelInput):
        checker.replica.world.apply(step.cells)
        again += checker.feed(
            decode(kinds[step.kind], step.data) if step.kind else None, step.stamp
        )
    for kind in (Certificate, Stop, Receipt):
        first = [digest(record, SEAL) for record in cell.all(kind)]
        assert first
        assert first == [digest(record, SEAL) for record in again if isinstance(record, kind)]


def test_receipts_say_how_many_rows_have_run():
    cell = Cell()
    with Arm(cell, cell.scene) as arm:
        rows = cell.sweep(0.6)
        assert arm.send(rows, DT).rows_run == 0
        arm.sleep(1.0)
        seen = arm.observe()
        assert seen.receipt.rows_run == pytest.approx(
            (rows[:, 0] <= seen.positions[0]).sum(), abs=2
        )
        assert (arm.wait().progress, arm.receipt.rows_run) == (Progress.DONE, len(rows))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: {"rows": np.vstack((rows, rows[-1] + np.inf))}, "finite"),
        (lambda rows: {"rows": rows[:, :7]}, "shape"),
        (lambda rows: {"rows": rows[:0]}, "shape"),
        (lambda rows: {"rows": "left"}, "numbers"),
        (lambda rows: {"dt": 0}, "dt"),
        (lambda rows: {"dt": np.nan}, "dt"),
        (lambda rows: {"joint_names": ["elbow"] * 8}, "panda_joint1"),
    ],
)
def test_a_bad_chunk_is_refused_whole_and_the_next_one_works(change, words):
    cell = Cell()
    with Arm(cell, cell.scene) as arm:
        rows = cell.sweep(0.1, 0.5)
        with pytest.raises(InputError, match=words):
            arm.send(**{"rows": rows, "dt": DT} | change(rows))
        assert cell.is_still()
        arm.send(rows[:, ::-1], DT, arm.joint_names[::-1])
        assert arm.wait().progress is Progress.DONE
    assert cell.q == pytest.approx(rows[-1])


def test_a_chunk_from_anyone_but_the_owner_moves_nothing():
    cell = Cell()
    with Arm(cell, cell.scene):
        gate = cell.last(GateStatus)
        for owner, generation in (("stranger", gate.generation), (gate.owner, gate.generation - 1)):
            cell.publish(
                Chunk(owner, generation, 1, cell.now(), cell.robot.joint_names, cell.sweep(1), DT)
            )
        assert cell.is_still()


@pytest.mark.parametrize(("age", "runs"), [(0.9, True), (1.1, False), (-5, False), (np.nan, False)])
def test_a_chunk_that_was_long_on_its_way_moves_nothing(age, runs):
    cell = Cell()
    with Arm(cell, cell.scene):
        gate, names = cell.last(GateStatus), cell.robot.joint_names
        cell.publish(
            Chunk(gate.owner, gate.generation, 1, cell.now() - age, names, cell.sweep(1), DT)
        )
        assert cell.is_still(0.2) != runs


@pytest.mark.parametrize("role", [Role.HAL, Role.GATE, Role.KERNEL, Role.BRIDGE, Role.EVIDENCE])
def test_the_death_of_any_node_brings_the_arm_to_rest_on_its_path(role, tmp_path):
    scene = open_scene()
    robot = scene.load_robot()
    with Pipeline(scene, IdealPlant(robot), tmp_path) as pipeline:
        arm = Arm(pipeline, scene).__enter__()
        arm.send(np.linspace(robot.home, robot.home + np.eye(8)[0] * 2, 150), DT)
        arm.sleep(1.0)
        dead = pipeline.nodes.pop(role)
        with suppress(AuthorityError):
            assert arm.wait().progress is not Progress.DONE
        for _ in range(200):
            pipeline.step()
        dead.close(pipeline.now())
    log = np.array(pipeline.plant.log)
    assert 0.3 < log[-1, 0] < 0.4 + 0.4 * 1.3
    assert np.ptp(log[-150:], axis=0).max() == 0
    assert np.abs(log[:, 1:] - robot.home[1:]).max() < 1e-9


@pytest.mark.parametrize(("late", "progress"), [(0.3, Progress.DONE), (9.0, Progress.REFUSED)])
def test_a_chunk_that_overtakes_the_gates_news_is_sent_again(late, progress):
    cell = Cell()
    kernel, handle = cell.nodes[Role.KERNEL], cell.nodes[Role.KERNEL].handle
    kernel.handle = lambda record, now: (
        [] if isinstance(record, GateStatus) and now < heard_from else handle(record, now)
    )
    heard_from = np.inf
    with interlock.connect(cell.scene, cell) as arm:
        heard_from, goal = arm.now() + late, arm.observe().positions + np.eye(8)[0] * 0.1
        arm.send([goal], 0.5)
        assert arm.wait().progress is progress
        assert arm.now() < heard_from - late + 2
    assert cell.q[0] == pytest.approx(0.1 * (progress is Progress.DONE), abs=0.002)


def test_a_second_client_is_refused_unless_it_outranks_the_first():
    cell = Cell()
    policy = Arm(cell, cell.scene).__enter__()
    policy.send(cell.sweep(1.0), DT)
    policy.sleep(0.5)
    with pytest.raises(AuthorityError, match="has the robot"):
        Arm(cell, cell.scene).__enter__()
    with Arm(cell, cell.scene, priority=1):
        assert cell.is_still()
        with pytest.raises(AuthorityError, match="ownership ended"):
            policy.send(cell.sweep(1.0), DT)
        assert cell.is_still()


def test_an_owner_that_only_observes_is_not_taken_for_dead():
    cell = Cell()
    with Arm(cell, cell.scene) as arm:
        arm.sleep(7.0)
        with pytest.raises(AuthorityError, match="has the robot"):
            Arm(cell, cell.scene).__enter__()


def test_an_exception_in_the_policy_brakes_the_arm_and_is_not_hidden():
    cell = Cell()
    with pytest.raises(KeyboardInterrupt), Arm(cell, cell.scene) as arm:
        arm.send(cell.sweep(1.0), DT)
        arm.sleep(0.5)
        raise KeyboardInterrupt
    assert arm.operation.settled
    assert cell.is_still()
    assert cell.q[0] < 0.3


def test_a_restarted_gate_never_resumes_the_old_owner():
    cell = Cell()
    arm = Arm(cell, cell.scene).__enter__()
    arm.send(cell.sweep(1.0), DT)
    arm.sleep(0.5)
    before = cell.last(GateStatus)
    cell.nodes[Role.GATE] = Gate(cell.key, cell.scene.lease, recorded=False)
    for _ in range(10):
        for request in cell.all(Request)[:3]:
            cell.publish(request)
        cell.run(0.1)
    assert cell.is_still()
    assert cell.last(GateStatus).phase is Phase.IDLE
    assert cell.last(GateStatus).generation > before.generation
    with pytest.raises(AuthorityError, match="restarted"):
        arm.__exit__(None)


def test_only_the_runs_key_approves():
    cell = Cell()
    assert operator.stop(cell).result == "pass"
    assert operator.approve(cell, Key()).result == "unknown"
    cell.publish(Request(Ask.APPROVE, "stranger", cell.now(), cell.last(GateStatus).boot))
    assert cell.last(HalStatus).fault is Cause.STOPPED
    assert operator.approve(cell, cell.key).result == "pass"
    assert operator.status(cell).result == "pass"


def test_nothing_is_admitted_without_joint_states_and_the_topic_is_named():
    cell = Cell(open_scene(plant={"joint_states_topic": "jiont_states"}))
    cell.plant.sense = lambda state: []
    with pytest.raises(AuthorityError, match="jiont_states"):
        Arm(cell, cell.scene, timeout=1.0).__enter__()
    cell.plant.sense = lambda state: [state]
    cell.run(1.0)
    assert cell.last(GateStatus).phase is Phase.IDLE


def test_with_no_gate_the_operator_is_told_unknown():
    cell = Cell()
    del cell.nodes[Role.GATE]
    reports = operator.status(cell), operator.stop(cell), operator.approve(cell, cell.key)
    assert {report.result for report in reports} == {"unknown"}


def test_an_unknown_transport_lists_the_choices():
    with pytest.raises(InputError, match="valid choices"), interlock.connect(open_scene(), "zenoh"):
        pass
