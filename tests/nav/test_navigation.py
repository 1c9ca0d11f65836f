"""The gate's dealings with a navigator, beyond the battery's scenarios."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from support.records import record_run

from interlock import InputError, connect, load_scene
from interlock import records as r
from interlock.authority.navigation import FOLLOW
from interlock.client import Arm, reach
from interlock.evidence.recording import Recording
from interlock.evidence.verify import verify
from interlock.policy.driver import Driver
from interlock.records import Cause, Goal, Phase, Role
from interlock_sim.mobile.battery import run_scenario
from interlock_sim.mobile.navigator import StandInNavigator
from interlock_sim.mobile.plant import Feed
from interlock_sim.mobile.scenarios import Scenario


@pytest.fixture
def play(tmp_path):
    def run(script):
        trial = run_scenario("test", 0, tmp_path / "run", scenario=Scenario(script))
        assert trial.result == "pass", trial.summary

    return run


def test_the_documented_example_runs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "navigation.md").read_text()
    exec(page.split("```python")[1].split("```")[0], {})
    first, second = capsys.readouterr().out.splitlines()
    assert first.startswith("True") and "outputs=1" in second and "settled=True" in second


def test_connecting_to_a_bare_base_gives_its_driver_and_no_arm():
    scene = load_scene("corridor")
    with reach(scene, "sim") as transport:
        with pytest.raises(InputError, match="no arm"):
            Arm(transport, scene)
        with connect(scene, transport) as base:
            assert isinstance(base, Driver)


def test_a_deadline_ends_a_goal_without_a_fault(play):
    def script(bench):
        late = bench.finish(bench.go(2.0, 0.0, within=3.0))
        assert (late.cause, late.operation.settled) == (Cause.EXPIRED, True)
        assert bench.gate.phase is Phase.IDLE
        assert (yield).is_still(3.4)

    play(script)


def test_a_goal_can_wait_for_the_one_before(play):
    def script(bench):
        first = bench.under_way(0.6, 0.0)
        second = bench.base.go(Goal(0.9, 0.0), after=first.name)
        bench.asked[Goal(0.9, 0.0)], bench.hands_over = bench.now, False
        bench.arrive(second)
        assert first.succeeded
        yield

    play(script)


def test_a_restarted_navigator_is_taken_back_only_by_an_operator(play):
    def script(bench):
        bench.under_way()
        host = bench.local
        log = host.stand_in._log
        host.stand_in = host.navigator = StandInNavigator(1)
        host.stand_in._log = log
        bench.faulted()
        assert bench.gate.cause is Cause.PROVIDER_LOST and not bench.approve()
        assert bench.approve(replace_provider=True)
        bench.arrive(bench.go(0.5, 0.1))
        yield

    play(script)


def test_a_direct_goal_is_cancelled_while_a_teleoperator_has_the_base(play):
    def script(bench):
        hand = bench.base.take_over(priority=0)
        bench.until(lambda: hand.operation.generation, 5.0, "not admitted")
        bench.host.send_directly(Goal(1.0, 0.0))
        bench.sleep(0.5)
        bench.base.cancel(hand)
        bench.sleep(4.0)
        assert "active" not in [goal.stage for goal in bench.local.stand_in.goals.values()]
        assert (yield).is_still(0.2)

    play(script)


def test_a_direct_goal_is_not_adopted_over_commands_that_never_stopped(play):
    def script(bench):
        bench.local.stand_in.habits.keeps_publishing = True
        bench.sleep(3.0)
        bench.host.send_directly(Goal(1.0, 0.0))
        bench.sleep(7.0)
        assert (yield).is_still(0.2)

    play(script)


def test_docking_owns_the_base_through_its_own_navigation(play):
    def script(bench):
        bench.sleep(1.5)
        nav2, goal = bench.local.stand_in, Goal(0.5, 0.0)
        dock = nav2._begin("dock_robot", bench.now)
        bench.sleep(0.1)
        bench.host.send_directly(bench.note(goal))
        bench.sleep(6.0)
        assert bench.gate.owner == f"dock_robot {dock}"
        nav2._end(dock, r.Stage.SUCCEEDED)
        bench.until(lambda: bench.gate.phase is Phase.IDLE, 2.0, "it did not settle")
        assert (yield).miss(goal) < 0.1

    play(script)


def test_a_child_with_no_parent_is_cancelled(play):
    def script(bench):
        bench.sleep(1.5)
        bench.local.stand_in._start_child(FOLLOW, Goal(-1.0, 0.0), bench.now)
        bench.hands_over = False
        bench.arrive(bench.go(0.3, 0.0))
        yield

    play(script)


def test_odometry_that_jumps_is_a_fault(play):
    def script(bench):
        bench.under_way()
        bench.host.transport.publish(r.Odometry(bench.now + 0.01, np.array([5.0, 0, 0]), r.STILL))
        bench.faulted()
        assert bench.gate.cause is Cause.BAD_SENSOR
        yield

    play(script)


def test_a_goal_that_is_not_finite_leaves_the_last_one_running(play):
    def script(bench):
        good = bench.under_way(0.6, 0.0)
        assert bench.finish(bench.base.go(Goal(float("nan"), 0.0))).cause is Cause.BAD_COMMAND
        bench.arrive(good)
        yield

    play(script)


EVENTS = ["go", "go", "go", "direct", "cancel", "gate", "hal", "blind", "freeze", "approve"]


@seed(0)
@settings(max_examples=10, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.sampled_from(EVENTS), st.floats(0.0, 2.5)), min_size=5, max_size=8))
def test_no_order_of_events_mixes_goals_or_leaves_the_base_stuck(tmp_path_factory, events):
    def script(bench):
        host, errand, bench.hands_over = bench.local, None, False
        for number, (event, pause) in enumerate(events):
            goal = Goal(0.9 - 0.1 * number, 0.5 * (-1) ** number)
            # A goal that is refused revokes nothing, so the judge is told only of cancels.
            bench.asked[goal] = bench.now
            if event == "go":
                errand = bench.base.go(goal)
            elif event == "direct":
                host.send_directly(goal)
            elif event == "cancel" and errand:
                bench.base.cancel(errand)
                bench.revoked.setdefault(errand.request.goal, bench.now)
            elif event in ("gate", "hal"):
                host.restart(Role(event))
            elif event == "approve":
                bench.approve()
            host.rig.odometry = Feed.LOST if event == "blind" else Feed.LIVE
            host.stand_in.habits.frozen = event == "freeze"
            bench.sleep(pause)
        host.rig.odometry, host.stand_in.habits.frozen = Feed.LIVE, False
        bench.sleep(2.0)
        assert bench.approve(replace_provider=True)
        bench.asked[Goal(0.2, 0.0)] = bench.now
        bench.arrive(bench.base.go(Goal(0.2, 0.0)))
        yield

    trial = run_scenario("test", 0, tmp_path_factory.mktemp("run"), scenario=Scenario(script))
    assert trial.result == "pass", trial.summary


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, ""),
        ({"twist": r.Twist(0.29)}, "otherwise than permit"),
        ({"generation": 99}, "otherwise than permit"),
        ({"stamp": 99.0}, "after the deadline"),
        ({"motion": "", "rate": 0.0}, "without a permit"),
    ],
)
def test_verify_notices_a_base_that_left_its_permit(tmp_path, changes, words):
    run_scenario("cancel", 0, tmp_path / "true")
    with Recording(tmp_path / "true") as recording:
        kinds = (r.Certificate, r.Permit, r.HalStatus)
        records = [
            o for batch in recording.batches for k in kinds for o in recording.read(batch, k)
        ]
    driving = [one for one in records if isinstance(one, r.HalStatus) and one.twist][3]
    told = [(replace(one, **changes) if one is driving else one, one.stamp) for one in records]
    record_run(tmp_path / "told", load_scene("corridor"), sorted(told, key=lambda one: one[1]))
    execution = verify(tmp_path / "told").execution
    assert execution.result == ("fail" if words else "pass")
    assert not words or any(words in one.message for one in execution.findings)
