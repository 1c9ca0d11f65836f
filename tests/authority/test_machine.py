"""Handing a robot from one goal to the next, with a provider such as a navigator."""

import itertools

import pytest

from interlock.authority.evidence import Claim, DriveReport, ProviderReport
from interlock.authority.machine import ABANDONED, REMEMBERED, Authority
from interlock.records import Answer, Cause, Outcome, Phase


class Base:
    """A machine, and honest reports to it unless a test says otherwise."""

    def __init__(self):
        self.gate, self.now, self.seq = Authority("gate"), 10.0, itertools.count(1)
        self.run()

    def run(self, seconds=0.2, provider="nav", drained=True, drive=True, **changes):
        gate = self.gate
        for _ in range(round(seconds / 0.1)):
            self.now = now = self.now + 0.1
            closed = not gate.owner
            report = DriveReport(
                "hal", next(self.seq), now, "gate", gate.generation, *[closed] * 2, now
            )
            if drive:
                gate.report_drive(DriveReport(**vars(report) | changes), now)
            if provider:
                gate.report_provider(ProviderReport(provider, next(self.seq), now, drained), now)
            gate.tick(now)

    def claim(self, client, **options):
        return self.gate.claim(Claim(client, **options), self.now)

    def goal(self, client):
        assert self.claim(client, provided=True).answer is Answer.YES
        generation = self.gate.generation
        assert self.gate.dispatch(generation, self.now)
        self.gate.goal_accepted("nav", generation, self.now)
        return generation

    def end(self, generation, outcome=Outcome.CANCELED, provider="nav"):
        self.gate.goal_ended(provider, generation, outcome, self.now)

    def approve(self, **options):
        return self.gate.approve(self.gate.generation, self.now, **options).answer


@pytest.fixture
def base():
    return Base()


def test_nothing_is_admitted_without_start_up_evidence():
    decision = Authority("gate").claim(Claim("a"), 0.0)
    assert (decision.answer, decision.cause) == (Answer.UNKNOWN, Cause.HAL_LOST)


@pytest.mark.parametrize(
    ("withheld", "cause"),
    [
        ({"sealed": False}, Cause.NOT_SEALED),
        ({"generation": 1}, Cause.NOT_SEALED),
        ({"gate_boot": "another"}, Cause.NOT_SEALED),
        ({"at_rest": False}, Cause.NOT_AT_REST),
        ({"measured_at": 10.2}, Cause.NO_FEEDBACK),
        ({"measured_at": 99.0}, Cause.NO_FEEDBACK),
        ({"drained": False}, Cause.NOT_DRAINED),
        ({"drive": False}, Cause.HAL_LOST),
    ],
)
def test_b_waits_for_each_piece_of_evidence(base, withheld, cause):
    a = base.goal("a")
    base.claim("b", provided=True, replaces=True)
    base.end(a)
    base.run(0.5, **withheld)
    assert base.claim("b").cause is cause
    assert not base.gate.operations["a"].settled
    assert not base.gate.output(a, base.now)
    base.run()
    assert base.gate.owner == "b"
    assert base.gate.operations["a"].settled


def test_rest_that_was_measured_before_the_revocation_is_not_settlement(base):
    base.claim("a")
    base.gate.release("a", base.now)
    base.run(0.1, measured_at=base.now)
    assert base.gate.release("a", base.now).cause is Cause.NOT_AT_REST


def test_the_facts_of_a_cancel_are_separate(base):
    a = base.goal("a")
    base.gate.release("a", base.now)
    assert not base.gate.operations["a"].stop_acknowledged
    base.run()
    base.end(a + 7)
    base.end(a, provider="stranger")
    facts = base.gate.operations["a"]
    assert (facts.accepted, facts.stop_acknowledged, facts.settled) == (True, True, False)
    assert base.gate.missing(base.now) == (Cause.NO_OUTCOME,)
    base.end(a)
    base.end(a)
    assert base.gate.missing(base.now) == (Cause.NOT_DRAINED,)
    base.run()
    assert base.gate.release("a", base.now).answer is Answer.YES


def test_a_goal_cancelled_before_dispatch_is_never_dispatched(base):
    base.claim("a", provided=True)
    generation = base.gate.generation
    assert not base.gate.output(generation, base.now)
    base.gate.release("a", base.now)
    assert not base.gate.dispatch(generation, base.now)
    base.run()
    assert base.gate.operations["a"].settled


def test_a_cancel_that_overtakes_its_claim_still_counts(base):
    base.gate.release("a", base.now)
    assert base.claim("a").answer is Answer.NO
    assert not base.gate.owner


def test_contradictory_outcomes_block(base):
    a = base.goal("a")
    base.end(a, Outcome.SUCCEEDED)
    base.end(a, Outcome.ABORTED)
    base.run()
    assert base.gate.fault is Cause.CONTRADICTION
    assert base.claim("b").cause is Cause.NEEDS_APPROVAL


def test_a_deadline_ends_ownership_without_a_fault(base):
    base.claim("a", deadline=base.now + 0.35)
    base.run(0.6)
    assert base.gate.operations["a"].ended is Cause.EXPIRED
    assert base.gate.phase(base.now) is Phase.IDLE


def test_only_higher_priority_or_long_silence_displaces_an_owner(base):
    base.claim("policy")
    assert base.claim("rival").cause is Cause.OWNED
    assert base.claim("teleop", priority=1).answer is Answer.UNKNOWN
    assert base.claim("sneak").cause is Cause.OWNED
    base.run()
    assert base.gate.owner == "teleop"
    base.run(ABANDONED)
    base.claim("rival")
    base.run()
    assert base.gate.owner == "rival"


def test_a_dead_provider_is_replaced_only_by_an_operator_and_at_rest(base):
    base.goal("a")
    base.run(provider="reborn")
    assert base.gate.fault is Cause.PROVIDER_LOST
    assert base.approve() is Answer.UNKNOWN
    base.run(provider="reborn", at_rest=False)
    assert base.approve(replace_provider=True) is Answer.UNKNOWN
    base.run(provider="reborn")
    assert base.approve(replace_provider=True) is Answer.YES
    assert base.gate.operations["a"].outcome is Outcome.UNKNOWN
    base.run(provider="reborn")
    assert base.claim("b", provided=True).answer is Answer.YES


def test_the_return_of_a_lost_drive_does_not_restore_authority(base):
    base.claim("a")
    generation = base.gate.generation
    base.now += 1.5
    base.run()
    assert base.gate.fault is Cause.HAL_LOST
    assert not base.gate.output(generation, base.now)


def test_an_approval_does_not_undo_a_later_stop(base):
    base.gate.stop("one", base.now)
    seen = base.gate.generation
    base.gate.stop("two", base.now)
    base.gate.stop("three", base.now)
    base.run()
    refusal = base.gate.approve(seen, base.now)
    assert refusal.answer is Answer.NO
    assert refusal.message.endswith("one asked for a stop; then three asked for a stop")
    assert base.approve() is Answer.YES


def test_memory_is_flat_and_the_owner_is_never_forgotten(base):
    base.claim("owner")
    for number in range(2 * REMEMBERED):
        base.gate.release(f"client{number}", base.now)
    assert len(base.gate.operations) == REMEMBERED
    assert base.gate.owner == "owner"
