"""The `nav` battery's two long scenarios: a task in two steps, and hundreds of goals."""

import random

import numpy as np

from interlock.client import Arm
from interlock.config.values import Pose
from interlock.records import Cause, Goal, Outcome, Role
from interlock.result import Result
from interlock.robot.transforms import apply
from interlock.transport import AuthorityError
from interlock.world.bridge import Bridge
from interlock.world.world import Space
from interlock_sim import score
from interlock_sim.config import sim_config
from interlock_sim.episode import Session, play
from interlock_sim.judge import judge
from interlock_sim.mobile.bench import Bench, expect
from interlock_sim.mobile.manipulator import MobileManipulator
from interlock_sim.mobile.scenarios import NEAR, Script
from interlock_sim.policy import ScriptedPolicy
from interlock_sim.truth import Truth

GROWTH = 3.0
"""The most megabytes that a node may gain over the last three quarters of the goals."""
DOCK = Goal(0.0, 0.0)


def drive_then_pick(bench: Bench) -> Script:
    host, scene = bench.local, bench.scene
    plant, bridge = host.rig, host.nodes[Role.BRIDGE]
    assert isinstance(plant, MobileManipulator) and isinstance(bridge, Bridge)

    def seen(point: np.ndarray) -> Space:
        return Space(bridge.world.state([point])[0])

    def top(name: str) -> np.ndarray:
        return apply(plant.sight()[name], np.array([[0.0, 0.0, 0.078]])).ravel()

    bench.sleep(1.2)
    ghost = top("carton")
    expect(seen(ghost) is Space.OCCUPIED, "the carton was not seen from the start")

    failed = bench.go(0.0, 0.01)
    bench.until(lambda: bench.speed > 0.1, 10.0, "the base did not start")
    expect(not bridge.health(bench.now)[0], "the world counted as fresh while the base moved")
    expect(seen(ghost) is Space.UNSEEN, "the world kept what it saw before the base moved")
    bench.cancel(failed)
    try:
        with Arm(host, scene, after=failed.name):
            expect(False, "the arm was admitted after a cancelled drive")
    except AuthorityError as error:
        expect(error.cause is Cause.STEP_FAILED, f"the arm was refused for {error.cause}")

    # The arm claims at once, and the gate makes it wait for the result and the settlement.
    first, config = bench.go(DOCK.x, DOCK.y), sim_config(scene)
    policy = ScriptedPolicy(scene, config, bench.seed)
    bench.until(lambda: first.operation.generation, 10.0, "the drive was not admitted")
    with Arm(host, scene, policy=policy.identity, after=first.name, timeout=30.0) as arm:
        admitted = arm.now()
        expect(seen(ghost) is not Space.OCCUPIED, "the world kept the carton's old place")
        expect(seen(top("carton")) is Space.OCCUPIED, "the world lacks the carton's new place")
        episode = play(Session(arm, plant.sight), policy, config)
    truth = yield
    expect(truth.miss(DOCK) < NEAR, "the base did not reach the table")
    expect(truth.is_still(admitted - 0.9), "the arm was admitted before the base had settled")
    reached, (x, y, yaw) = Truth.load(truth.folder), truth.poses[-1].tolist()
    parked = scene.model_copy(update={"base": Pose(position=(x, y, 0.0), rpy=(0.0, 0.0, yaw))})
    for found in (
        score.execution(reached, judge(reached, parked)),
        score.task(reached, config, episode),
    ):
        expect(found.result is Result.PASS, found.summary)


def soak(bench: Bench, goals: int) -> Script:
    """Random goals: a tenth are run to the end, and the rest cancelled or replaced at any stage."""
    chance, errands = random.Random(bench.seed), []
    early: dict[str, float] = {}
    for number in range(goals):
        if number == goals // 4:
            early = bench.host.memory()
        fate, odometry = chance.random(), bench.base.line.hal and bench.base.line.hal.odometry
        x, y = chance.uniform(-1.0, 1.0), chance.uniform(-0.8, 0.8)
        if fate < 0.1 and odometry:
            x, y = odometry.pose[:2] + 0.25 * (np.array([x, y]) - odometry.pose[:2])
        errand = bench.go(float(x), float(y), chance.uniform(-3.0, 3.0))
        errands.append(errand)
        if fate < 0.1 or number == goals - 1:
            bench.arrive(errand)
            continue
        if chance.random() < 0.85:
            started = lambda one=errand: one.operation.outputs or one.done  # noqa: E731
            bench.until(started, 10.0, f"goal {number} did not start")
        bench.sleep(chance.uniform(0.0, 0.8))
        if fate < 0.45:
            bench.cancel(errand)
            bench.sleep(chance.uniform(0.0, 0.3))
    late = bench.host.memory()
    refused = [one for one in errands if bench.finish(one).cause not in _ASKED_FOR]
    unsettled = [one for one in errands if one.operation.generation and not one.operation.settled]
    bench.figures |= {
        "goals": goals,
        "succeeded": sum(one.operation.outcome is Outcome.SUCCEEDED for one in errands),
        "wrongly_refused": len(refused),
    }
    if late:
        bench.figures["memory_growth_mb"] = max(late[name] - early[name] for name in late)
    yield
    expect(not refused, f"{len(refused)} goals were refused: {refused and refused[0].message}")
    expect(not unsettled, f"{len(unsettled)} goals never settled")
    expect(bench.figures.get("memory_growth_mb", 0) <= GROWTH, "a node's memory grew")


_ASKED_FOR = (Cause.RELEASED, Cause.REPLACED)
