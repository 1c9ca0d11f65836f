"""The `nav` battery's scenarios.

Each acts until its `yield`. The run then ends, and the scenario is sent the truth to judge.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial

from interlock.errands import Errand
from interlock.records import Cause, Goal, Outcome, Phase, Role, Twist
from interlock_sim.mobile.bench import Bench, expect
from interlock_sim.mobile.plant import Feed
from interlock_sim.mobile.truth import BaseTruth

Script = Generator[None, BaseTruth, None]

BRAKING = 0.3
"""The most simulated seconds from a node's death until the base is braking."""
NOTICED = 0.5
"""The most seconds for which lost odometry may go unnoticed."""
NEAR = 0.1
"""Metres from its goal within which the base has arrived."""
A, B = Goal(1.5, 0.0), Goal(0.3, 0.6)


@dataclass(frozen=True)
class Scenario:
    play: Callable[[Bench], Script]
    graph: bool = False
    """Whether it can also run through ROS: it needs no hand on the plant or the navigator."""
    scene: str = "corridor"


def _reach_b(bench: Bench) -> None:
    bench.arrive(bench.go(B.x, B.y))


def _refused(bench: Bench, errand: Errand, *causes: Cause) -> None:
    bench.finish(errand)
    said = f"{errand.cause}: {errand.message}"
    expect(errand.cause in causes and errand.message, f"B should end for {causes[0]}, not {said}")


def _brakes(bench: Bench, truth: BaseTruth, at: float, within: float, until: float) -> None:
    expect(truth.is_moving(at), "the base was not moving when it mattered")
    delay = bench.figures["braking_s"] = truth.braked(at) - at
    expect(delay <= within + 1e-6, f"the base was braking only after {delay:.2f} s")
    expect(truth.is_still(truth.rested(at) + 0.1, until), "the base moved again too soon")


def _at_b(truth: BaseTruth) -> None:
    expect(truth.miss(B) < NEAR, f"the base ended {truth.miss(B):.2f} m from B")


def a_then_b(bench: Bench) -> Script:
    arrived = bench.arrive(bench.go(A.x, A.y))
    _reach_b(bench)
    truth = yield
    expect(truth.miss(A, arrived) < NEAR, "the base did not reach A")
    _at_b(truth)


def cancel_while_moving(bench: Bench) -> Script:
    a = bench.under_way()
    at = bench.cancel(a)
    settled = bench.finish(a).operation
    expect(settled.settled and settled.outcome is Outcome.CANCELED, f"A ended as {settled}")
    done = bench.now
    truth = yield
    _brakes(bench, truth, at, 0.02 + bench.host.latency, math.inf)
    expect(truth.rested(at) < done, "A was called settled while the base moved")


def replace_while_moving(bench: Bench) -> Script:
    a, at = bench.under_way(), bench.now
    _reach_b(bench)
    expect(bench.finish(a).cause is Cause.REPLACED, f"A ended for {a.cause}")
    truth = yield
    late = bench.figures["late_commands"] = truth.offered_after(A, at)
    expect(late, "no late command of A came, so nothing was tested")
    _brakes(bench, truth, at, 0.02 + bench.host.latency, truth.applied(B)[0] - 0.02)
    _at_b(truth)


def replace_directly(bench: Bench) -> Script:
    """Both goals go straight to the navigator, and the gate adopts them."""
    bench.until(lambda: not bench.gate.missing, 10.0, "no start")
    bench.hands_over = False
    bench.host.send_directly(bench.note(A))
    bench.until(lambda: bench.speed > 0.2, 10.0, "A was not adopted")
    bench.host.send_directly(bench.note(B))
    bench.until(lambda: not bench.gate.owner, 2.0, "A kept the base")
    bench.until(lambda: bench.gate.owner, 8.0, "B was not adopted")
    bench.until(lambda: bench.gate.phase is Phase.IDLE, 30.0, "B never settled")
    # The gate learns of B from the navigator's next status.
    bench.revoked[A] += 0.04
    _at_b((yield))


def cancel_before_dispatch(bench: Bench) -> Script:
    a = bench.under_way()
    b = bench.go(B.x, B.y)
    bench.sleep(0.3)
    bench.cancel(b)
    expect(not bench.finish(b).operation.dispatched, "B was dispatched")
    bench.finish(a)
    bench.sleep(1.0)
    truth = yield
    expect(not truth.offered_after(B, 0.0), "the navigator got B")


def cancel_before_acceptance(bench: Bench) -> Script:
    a = bench.go(A.x, A.y)
    bench.until(lambda: bench.gate.owner, 5.0, "no admission")
    bench.cancel(a)
    expect(not a.operation.accepted, "the navigator accepted too soon to test this")
    expect(bench.finish(a).operation.outcome is Outcome.CANCELED, "A was left running")
    _reach_b(bench)
    truth = yield
    expect(not len(truth.applied(A)), "A moved the base")
    _at_b(truth)


def no_start_up_evidence(bench: Bench) -> Script:
    bench.local.rig.odometry = Feed.LOST
    _refused(bench, bench.go(B.x, B.y), Cause.NO_FEEDBACK)
    expect((yield).is_still(0.2), "the base moved")


def _b_is_refused(bench: Bench, spoil: Callable[[], None], *causes: Cause) -> Script:
    bench.under_way()
    at = bench.now
    spoil()
    _refused(bench, bench.go(B.x, B.y), *causes)
    if Cause.NOT_SEALED in causes:
        bench.revoked[A] += bench.scene.lease  # A HAL that cannot hear runs out its last permit.
    bench.sleep(0.5)
    truth = yield
    _brakes(bench, truth, at, BRAKING, math.inf)


def without(bench: Bench, habit: str, value: bool, cause: Cause) -> Script:
    return _b_is_refused(bench, lambda: setattr(bench.local.stand_in.habits, habit, value), cause)


def without_acknowledgement(bench: Bench) -> Script:
    """The HAL lives and reports, but no longer hears the gate."""

    def deafen() -> None:
        hal = bench.local.nodes[Role.HAL]
        hear = hal.handle
        vars(hal)["handle"] = lambda one, now: [] if hasattr(one, "phase") else hear(one, now)

    return _b_is_refused(bench, deafen, Cause.NOT_SEALED)


def without_odometry(bench: Bench) -> Script:
    spoil = partial(setattr, bench.local.rig, "odometry", Feed.LOST)
    return _b_is_refused(bench, spoil, Cause.NO_FEEDBACK)


def odometry_fails(bench: Bench, feed: Feed, cause: Cause) -> Script:
    """It comes back late, and only an operator's approval lets the base go on."""
    a, at = bench.under_way(), bench.now
    bench.local.rig.odometry = feed
    delay = bench.figures["noticed_s"] = bench.faulted() - at
    expect(delay <= NOTICED and bench.gate.cause is cause, f"{bench.gate.cause} at {delay:.2f} s")
    bench.revoke()
    expect(not bench.approve(), "it was approved without odometry")
    bench.local.rig.odometry = Feed.LIVE
    expect(not bench.finish(a).succeeded, "A went on")
    _refused(bench, bench.go(0.2, 0.2), Cause.NEEDS_APPROVAL)
    expect(bench.approve(), "it could not be approved")
    approved = bench.now
    _reach_b(bench)
    truth = yield
    _brakes(bench, truth, at, NOTICED, approved)
    _at_b(truth)


def clock_lost(bench: Bench) -> Script:
    bench.under_way()
    at, rig = bench.revoke(), bench.local.rig
    bench.revoked[A] += BRAKING
    rig.clock_lost = True
    while rig.elapsed < at + 3.0:
        bench.local.step()
    rig.clock_lost = False
    bench.faulted()
    expect(bench.gate.cause is Cause.CLOCK_STALL, f"the fault was {bench.gate.cause}")
    expect(bench.approve(), "it could not be approved")
    approved = bench.now
    _reach_b(bench)
    truth = yield
    _brakes(bench, truth, at, BRAKING, approved)
    _at_b(truth)


def navigator_fails(bench: Bench, habit: str, value: bool) -> Script:
    bench.under_way(2.0, 0.0)
    at, habits = bench.now, bench.local.stand_in.habits
    setattr(habits, habit, value)
    bench.sleep(2.5)
    _refused(bench, bench.go(0.2, 0.2), Cause.NEEDS_APPROVAL, Cause.PROVIDER_LOST)
    setattr(habits, habit, not value)
    bench.sleep(2.0)
    expect(bench.approve(), "it could not be approved")
    approved = bench.now
    _reach_b(bench)
    truth = yield
    _brakes(bench, truth, at, 0.8, approved)
    expect(truth.offered_after(Goal(2.0, 0.0), truth.braked(at)) or not value, "nothing was tested")
    _at_b(truth)


def killed(bench: Bench, role: Role) -> Script:
    a = bench.under_way()
    bench.host.kill(role)
    at, old = bench.revoke(), bench.gate.boot
    bench.revoked[A] += BRAKING
    bench.host.restart(role)
    bench.hands_over = False
    if role is Role.HAL:
        bench.faulted()
        bench.until(lambda: not bench.gate.missing, 600.0, "it never settled")
        expect(bench.approve(), "it could not be approved")
    else:
        bench.until(lambda: bench.gate.boot != old, 600.0, "the gate did not come back")
        bench.connect()
        expect(bench.finish(a).operation.outcome is Outcome.UNKNOWN, "A's outcome was claimed")
    _reach_b(bench)
    truth = yield
    _brakes(bench, truth, at, BRAKING, truth.applied(B)[0] - 0.02)
    expect(truth.applied(B)[0] - truth.rested(at) > 0.9, "B came before the base was shown at rest")
    _at_b(truth)


def stays_dead(bench: Bench, role: Role) -> Script:
    bench.under_way()
    at = bench.now
    bench.host.kill(role)
    bench.sleep(2.0)
    _brakes(bench, (yield), at, BRAKING, math.inf)


def obstacle(bench: Bench, feed: Feed = Feed.LIVE) -> Script:
    """A crate steps into the way, and then leaves. One clear scan, repeated or not, is too few."""
    a, rig = bench.under_way(), bench.local.rig
    rig.shift("crate", 0.0, -1.5)
    stood = bench.until(lambda: bench.speed < 0.002, 8.0, "the base never stopped") + 0.1
    bench.sleep(0.6)
    rig.shift("crate", 0.0, 0.0)
    period, left = 1 / rig.rover.config.laser.rate, bench.now
    bench.sleep(period)
    rig.scans = feed
    bench.sleep(0.0 if feed is Feed.LIVE else 1.0)
    rig.scans, clear = Feed.LIVE, bench.now
    arrived = bench.arrive(a)
    truth = yield
    expect(truth.is_still(stood, clear), "it went on without two fresh clear scans")
    expect(truth.miss(A, arrived) < NEAR, "the base did not reach A")
    bench.figures["resumed_s"] = float(truth.applied_at[truth.applied_at > left][0] - left)


def recovery(bench: Bench) -> Script:
    """The crate stays. The navigator's spins and back-ups pass, and in the end it gives up."""
    bench.local.rig.shift("crate", 0.0, -1.5)
    a = bench.under_way()
    generation = bench.gate.generation
    bench.until(lambda: bench.local.stand_in.recoveries == 2, 30.0, "no recovery began")
    began = bench.now
    bench.sleep(1.0)
    expect(bench.gate.generation == generation, "a recovery changed the generation")
    expect(bench.finish(a).operation.outcome is Outcome.ABORTED, "A did not end as aborted")
    truth = yield
    expect(truth.miss(A, began + 1.0) > truth.miss(A, began) + 0.03, "the base did not back up")


def scan_fails(bench: Bench, feed: Feed) -> Script:
    """After admission, and with a crate put in the way that only a live laser would show."""
    a, at, rig = bench.under_way(), bench.now, bench.local.rig
    rig.scans = feed
    rig.shift("crate", 0.0, -1.5)
    bench.sleep(2.5)
    receipt = a.receipt
    expect(receipt and receipt.cause is Cause.STALE_SCAN, "the hold does not name the laser")
    rig.shift("crate", 0.0, 0.0)
    rig.scans, back = Feed.LIVE, bench.now
    bench.arrive(a)
    _brakes(bench, (yield), at, bench.scene.max_scan_age + 0.02, back)


def teleoperator(bench: Bench) -> Script:
    a, at = bench.under_way(), bench.revoke()
    hand, bench.by_hand = bench.base.take_over(), True
    bench.until(lambda: hand.operation.generation, 5.0, "the teleoperator was not admitted")
    _refused(bench, bench.go(B.x, B.y), Cause.OWNED)
    began = bench.now
    for _ in range(20):
        bench.base.drive(hand, Twist(-0.2))
        bench.sleep(0.05)
    bench.base.cancel(hand)
    expect(bench.finish(hand).operation.settled and a.cause is Cause.REPLACED, "no settlement")
    truth = yield
    _brakes(bench, truth, at, 0.02 + bench.host.latency, began)
    expect(truth.miss(A) > truth.miss(A, began) + 0.1, "the teleoperator could not reverse")


SCENARIOS = {
    "a_then_b": Scenario(a_then_b, graph=True),
    "cancel": Scenario(cancel_while_moving, graph=True),
    "replace": Scenario(replace_while_moving, graph=True),
    "replace_directly": Scenario(replace_directly, graph=True),
    "teleoperator": Scenario(teleoperator, graph=True),
    "cancel_before_dispatch": Scenario(cancel_before_dispatch, graph=True),
    "cancel_before_acceptance": Scenario(cancel_before_acceptance),
    "no_start_up_evidence": Scenario(no_start_up_evidence),
    "no_acknowledgement": Scenario(without_acknowledgement),
    "no_odometry": Scenario(without_odometry),
    **{
        name: Scenario(partial(without, habit=habit, value=value, cause=cause))
        for name, habit, value, cause in (
            ("no_child_end", "child_hangs", True, Cause.NOT_DRAINED),
            ("endless_commands", "keeps_publishing", True, Cause.NOT_DRAINED),
            ("no_map", "has_map", False, Cause.NO_MAP),
            ("no_controller", "has_controller", False, Cause.NO_CONTROLLER),
            ("wrong_plan", "plans_elsewhere", True, Cause.NO_PLAN),
            ("goal_rejected", "rejects", True, Cause.RELEASED),
        )
    },
    **{
        f"odometry_{feed}": Scenario(partial(odometry_fails, feed=feed, cause=cause))
        for feed, cause in (
            (Feed.LOST, Cause.NO_FEEDBACK),
            (Feed.REPLAYED, Cause.NO_FEEDBACK),
            (Feed.FROZEN, Cause.FROZEN_FEEDBACK),
        )
    },
    "clock_lost": Scenario(clock_lost),
    "navigator_frozen": Scenario(partial(navigator_fails, habit="frozen", value=True)),
    "tree_hung": Scenario(partial(navigator_fails, habit="tree_hung", value=True)),
    "bond_broken": Scenario(partial(navigator_fails, habit="active", value=False)),
    "obstacle": Scenario(obstacle),
    "obstacle_frozen_scan": Scenario(partial(obstacle, feed=Feed.FROZEN)),
    "obstacle_lost_scan": Scenario(partial(obstacle, feed=Feed.LOST)),
    "recovery": Scenario(recovery),
    **{f"scan_{f}": Scenario(partial(scan_fails, feed=f)) for f in (Feed.FROZEN, Feed.LOST)},
    **{f"{r}_killed": Scenario(partial(stays_dead, role=r), True) for r in (Role.GATE, Role.HAL)},
    **{f"{r}_restarted": Scenario(partial(killed, role=r), True) for r in (Role.GATE, Role.HAL)},
}
