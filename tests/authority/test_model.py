"""The authority machine and the HAL's latch, joined by a network that loses, repeats and reorders.

The model keeps its own truth about what can move the robot, and never asks the machine for it.
"""

import itertools
import random

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from interlock.authority.evidence import Claim, DriveReport, ProviderReport
from interlock.authority.machine import Authority
from interlock.hal.latch import Latch
from interlock.records import Answer, Cause, GateStatus, Outcome, Permit, Phase

LEASE, TAIL = 0.2, 0.3


class Cell:
    def __init__(self):
        self.now = self.latest = 1000.0
        self.numbers = itertools.count(1)
        self.flying = []  # Every message stays here, so any of them can come again at any time.
        self.mover, self.moving_until = None, 0.0
        self.goal, self.draining_until = None, 0.0
        self.stopped = False
        self.admissions = 0
        self.claims = []
        self.restart_gate()
        self.restart_hal()
        self.restart_provider()

    def name(self, kind):
        return f"{kind}{next(self.numbers)}"

    # Crashes.

    def restart_gate(self):
        self.gate = Authority(self.name("gate"))
        self.gate.tick(self.now)
        self.owner, self.unfinished, self.stopped = "", None, False

    def restart_hal(self):
        self.hal_boot, self.heard = self.name("hal"), {}
        self.latch = Latch(self.hal_boot)

    def restart_provider(self):
        self.provider_boot, self.goal = self.name("provider"), None

    def jump(self, forward):
        self.latest = max(self.latest, self.now)
        to = self.latest + 60 if forward else -1000.0 * next(self.numbers)
        self.moving_until += to - self.now
        self.draining_until += to - self.now
        self.now = to
        self.gate.clock_broke(Cause.CLOCK_JUMP, to)
        self.latch.forget_times()
        if self.latch.open:
            self.latch.trip(Cause.CLOCK_JUMP, "")

    # What each party says.

    def hal_speaks(self):
        latch, now = self.latch, self.now
        still = now > self.moving_until and not latch.open
        report = DriveReport(
            *(self.hal_boot, next(self.numbers), now, latch.gate_boot, latch.generation),
            *(not latch.open, still, now, latch.fault, latch.fault_number),
        )
        return self.send(lambda: self.gate.report_drive(report, self.now))

    def provider_speaks(self):
        drained = not self.provider_active
        report = ProviderReport(self.provider_boot, next(self.numbers), self.now, drained)
        return self.send(lambda: self.gate.report_provider(report, self.now))

    def gate_speaks(self):
        gate = self.gate
        status = GateStatus(
            *(gate.phase(self.now), gate.generation, gate.owner),
            hal_boot=gate.drive.boot if gate.drive else "",
            cause=gate.cause,
            cleared=gate.cleared,
            **self.seal(),
        )
        return self.send(lambda: self.is_new(status) and self.latch.follow(status, self.now))

    def command(self, age):
        generation = self.gate.generation - age
        if not self.gate.output(generation, self.now):
            return None
        assert self.gate.owner == self.owner != "", "a command passed with no owner"
        permit = Permit(None, generation, self.now + LEASE, self.gate.drive.boot, **self.seal())
        owner = self.owner

        def execute():
            if self.is_new(permit) and not self.latch.objection(permit, self.now):
                assert self.mover == owner or self.now > self.moving_until, "two owners"
                turn = self.gate.operations.get(owner)
                assert not (turn and turn.stop_acknowledged), "moved after the drive was sealed"
                self.mover, self.moving_until = owner, permit.deadline + TAIL

        return self.send(execute)

    def claim(self, priority, replaces, provided):
        claim = Claim(self.name("client"), priority, replaces, self.now + 4, provided)
        self.claims.append(claim)
        return self.send(lambda: self.gate.claim(claim, self.now))

    def release(self, back):
        client = self.claims[-1 - back % len(self.claims)].client if self.claims else "nobody"
        return self.send(lambda: self.gate.release(client, self.now))

    def dispatch(self):
        gate, goal = self.gate, (self.gate.boot, self.gate.generation)
        if not gate.dispatch(goal[1], self.now):
            return None
        if gate.provider.boot != self.provider_boot:
            return None  # It went to a dead process.
        assert not self.provider_active, "a goal was dispatched while another still ran"
        self.goal = self.unfinished = goal
        return self.tell_of_goal(Authority.goal_accepted)

    def end_goal(self, outcome):
        if not self.goal:
            return None
        message = self.tell_of_goal(Authority.goal_ended, outcome)
        self.goal, self.draining_until = None, self.now + 0.4
        return message

    def tell_of_goal(self, method, *outcome):
        (gate_boot, generation), boot = self.goal, self.provider_boot
        return self.send(
            lambda: (
                self.gate.boot == gate_boot
                and method(self.gate, boot, generation, *outcome, self.now)
            )
        )

    def stop(self):
        self.gate.stop("someone", self.now)
        self.stopped = True

    def approve(self, replace_provider):
        boot, generation = self.gate.boot, self.gate.generation

        def deliver():
            if self.gate.boot != boot:
                return
            if self.gate.approve(generation, self.now, replace_provider).answer is Answer.YES:
                assert not self.stopped or generation == self.gate.generation
                self.stopped = False
                self.unfinished = None if replace_provider else self.unfinished

        return self.send(deliver)

    def trip(self):
        self.latch.trip(Cause.OFF_PATH, "")

    # The network and the clock.

    def seal(self):
        return {"boot": self.gate.boot, "seq": next(self.numbers), "stamp": self.now}

    def is_new(self, record):
        series = type(record), record.boot
        new = record.seq > self.heard.get(series, 0)
        self.heard[series] = max(record.seq, self.heard.get(series, 0))
        return new

    def send(self, message):
        self.flying.append(message)
        return message

    def redeliver(self, back):
        return self.flying[-1 - back % len(self.flying)] if self.flying else None

    def wait(self, seconds):
        self.now += seconds
        self.gate.tick(self.now)

    def run(self, seconds):
        for _ in range(round(seconds / 0.1)):
            self.do(self.wait, 0.1)
            for party in (self.gate_speaks, self.hal_speaks, self.provider_speaks):
                self.do(party)

    def work(self):
        """A spell in which all goes well, so that mishaps find the robot moving."""
        self.do(self.approve, True)
        self.do(self.claim, 0, False, False)
        self.run(0.1)
        self.do(self.dispatch)
        self.do(self.command, 0)
        self.do(self.command, 0, arrives=False)

    @property
    def provider_active(self):
        return bool(self.goal) or self.now <= self.draining_until

    def do(self, action, *arguments, arrives=True):
        message = action(*arguments)
        self.check()
        if message and arrives:
            message()
            self.check()

    def check(self):
        gate = self.gate
        live = [op for op in gate.operations.values() if op.generation and not op.settled]
        assert len(live) <= 1, "two unsettled operations"
        assert not (self.stopped and gate.owner), "a stop was undone without approval"
        if gate.owner and gate.owner != self.owner:
            self.admissions += 1
            assert self.now > self.moving_until, "admitted while the robot could still move"
            assert not self.latch.open, "admitted while the drive was open"
            assert not (self.goal and self.goal == self.unfinished), "admitted over a live goal"
            self.unfinished = None
        self.owner = gate.owner


ACTIONS = [
    *[(Cell.run, [[0.1, 0.2, 0.6]])] * 5,
    *[(Cell.work, [])] * 3,
    *[(Cell.claim, [[0, 1, 2], [False, True], [False, True]])] * 3,
    *[(Cell.command, [[0, 0, 0, 1, 2]])] * 4,
    *[(Cell.redeliver, [range(40)])] * 4,
    *[(Cell.release, [range(3)])] * 2,
    *[(Cell.dispatch, [])] * 3,
    *[(Cell.end_goal, [[Outcome.SUCCEEDED, Outcome.CANCELED, Outcome.ABORTED]])] * 2,
    *[(Cell.approve, [[False, True]])] * 3,
    *[(speaker, []) for speaker in (Cell.hal_speaks, Cell.gate_speaks, Cell.provider_speaks)] * 2,
    (Cell.wait, [[0.01, 0.01, 0.1, 0.3, 1.2]]),
]
MISHAPS = [
    *[(crash, []) for crash in (Cell.restart_gate, Cell.restart_hal, Cell.restart_provider)],
    (Cell.jump, [[False, True]]),
    (Cell.stop, []),
    (Cell.trip, []),
]
CHOICES = ACTIONS * 3 + MISHAPS


def play(script):
    """Each step is a number that picks an action, its arguments and whether its message arrives."""
    cell = Cell()
    cell.run(0.3)
    for number in script:
        chance = random.Random(number)
        action, choices = chance.choice(CHOICES)
        arguments = [chance.choice(values) for values in choices]
        cell.do(action, cell, *arguments, arrives=chance.random() < 0.75)
    return cell


def assert_an_operator_can_recover(cell):
    cell.do(cell.stop)
    cell.run(1.0)
    cell.do(cell.approve, True)
    cell.run(0.3)
    cell.do(cell.claim, 0, False, False)
    cell.run(0.2)
    assert cell.gate.phase(cell.now) is Phase.OWNED
    assert cell.latch.open


@seed(2)
@settings(max_examples=600, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 2**32), min_size=30, max_size=120))
def test_no_order_of_events_gives_two_owners_or_leaves_the_robot_stuck(script):
    assert_an_operator_can_recover(play(script))


def scripts(count):
    chance = random.Random(0)
    return [[chance.getrandbits(32) for _ in range(200)] for _ in range(count)]


def test_long_runs_hand_the_robot_over_many_times():
    cells = [play(script) for script in scripts(100)]
    assert sum(cell.admissions for cell in cells) > 300
    assert sum(cell.mover is not None for cell in cells) > 90


@pytest.mark.parametrize(
    ("owner", "guard", "broken"),
    [
        (Authority, "_sealed", lambda self, drive: not self.owner),
        (Authority, "_drive_missing", lambda self, now: ()),
        (Authority, "_provider_missing", lambda self, now: ()),
        (Authority, "_drained", lambda self, now: bool(self.provider)),
        (Authority, "_latch", lambda self, cause, now, message="": self._revoke(cause, now)),
        (Latch, "objection", lambda self, permit, now: None),
    ],
)
def test_the_model_notices_a_missing_guard(monkeypatch, owner, guard, broken):
    monkeypatch.setattr(owner, guard, broken)
    with pytest.raises(AssertionError):
        for script in scripts(300):
            play(script)
