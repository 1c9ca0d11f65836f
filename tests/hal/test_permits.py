"""Only a live permit moves the arm, and only as far as it says. The test plays the kernel."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from support.cell import Cell

from interlock import operator
from interlock.authority.gate import Gate
from interlock.authority.key import Key
from interlock.client import Arm
from interlock.encoding import digest
from interlock.hal.hal import Hal
from interlock.motion.motion import Motion
from interlock.records import (
    Cause,
    Certificate,
    GateStatus,
    HalStatus,
    Permit,
    RecorderHealth,
    Refusal,
    Role,
)

SPEED = 0.5


class Bench(Cell):
    def __init__(self):
        super().__init__()
        del self.nodes[Role.KERNEL], self.nodes[Role.BRIDGE]
        self.numbers = itertools.count(1)
        self.claim()

    def claim(self):
        self.poll()
        self.arm = Arm(self, self.scene).__enter__()
        times = np.linspace(0.0, 4.0, 21)
        velocities = np.zeros((len(times), len(self.plant.q)))
        velocities[1:-1, 0] = SPEED
        steps = (velocities[1:] + velocities[:-1]) / 2 * np.diff(times)[:, None]
        positions = self.plant.q + np.vstack((0 * steps[0], steps.cumsum(axis=0)))
        self.motion = Motion(times, positions, velocities, "", 0.0, times[1:])

    def seal(self, record, boot="kernel", key=None):
        return (key or self.key).seal(record, boot, next(self.numbers), self.now())

    def certificate(self, clear_to=4.0, motion=None, **changes):
        gate, motion = self.last(GateStatus), motion or self.motion
        until = self.now() + 0.25
        plain = Certificate(
            digest(motion), motion, clear_to, until, gate.boot, gate.generation, 1, 1
        )
        return self.seal(replace(plain, **changes))

    def intercept(self):
        """A real permit, which the HAL has not seen."""
        (permit,) = self.nodes[Role.GATE].handle(self.certificate(), self.now())
        assert isinstance(permit, Permit)
        return permit

    def drive(self, seconds, clear_to=4.0):
        for _ in range(round(seconds / 0.1)):
            self.publish(self.certificate(clear_to))
            self.run(0.1)

    def refuses(self, record):
        before = len(self.all(Refusal)), len(self.plant.trajectories)
        self.publish(record)
        assert len(self.all(Refusal)) == before[0] + 1
        assert len(self.plant.trajectories) == before[1]
        return self.last(Refusal).cause

    def recover(self):
        self.run(1.5)
        self.poll()
        assert operator.approve(self, self.key).result == "pass"
        self.claim()


@pytest.fixture
def bench():
    return Bench()


def test_a_live_permit_moves_the_arm(bench):
    bench.publish(bench.intercept())
    assert not bench.is_still()


def test_a_forged_permit_moves_nothing(bench):
    real = bench.intercept()
    assert bench.refuses(replace(real, deadline=real.deadline + 9)) is Cause.FORGED
    assert bench.refuses(Key().seal(real, real.boot, real.seq + 99, real.stamp)) is Cause.FORGED
    bench.publish(real)  # The forgeries did not use up its number.
    assert not bench.is_still()


def test_a_forged_certificate_earns_no_permit(bench):
    assert bench.refuses(bench.seal(bench.certificate(), key=Key())) is Cause.FORGED
    assert bench.refuses(replace(bench.certificate(1.0), clear_to=4.0)) is Cause.FORGED
    assert not bench.all(Permit)


def test_permits_and_certificates_work_once(bench):
    certificate = bench.certificate()
    bench.publish(certificate)
    assert bench.refuses(bench.last(Permit)) is Cause.REPLAYED
    assert bench.refuses(certificate) is Cause.REPLAYED


def test_an_overtaken_permit_cannot_undo_a_shorter_one(bench):
    early = bench.intercept()
    bench.publish(bench.certificate(clear_to=0.0))
    assert bench.refuses(early) is Cause.REPLAYED


def test_expired_permits_and_certificates_move_nothing(bench):
    permit, certificate = bench.intercept(), bench.certificate()
    bench.run(0.3)
    assert bench.refuses(permit) is Cause.EXPIRED
    assert bench.refuses(certificate) is Cause.EXPIRED


def test_an_old_generation_moves_nothing(bench):
    permit = bench.intercept()
    certificate = bench.certificate(until=bench.now() + 99)
    bench.arm.__exit__(None)
    bench.claim()
    assert bench.refuses(permit) is Cause.OLD_GENERATION
    assert bench.refuses(certificate) is Cause.OLD_GENERATION


@pytest.mark.parametrize("role", [Role.HAL, Role.GATE])
def test_a_permit_from_before_a_restart_moves_nothing(bench, role):
    permit = bench.intercept()
    hal = role is Role.HAL
    bench.nodes[role] = Hal(bench.scene, bench.key) if hal else Gate(bench.key, 0.2, False)
    bench.run(0.06)
    assert bench.now() < permit.deadline
    assert bench.refuses(permit) is Cause.OLD_BOOT


def test_no_permit_is_issued_unless_the_run_is_being_recorded(bench):
    bench.nodes[Role.GATE] = Gate(bench.key, bench.scene.lease)
    bench.run(0.6)
    bench.publish(bench.seal(RecorderHealth(True), "recorder"))
    bench.claim()
    bench.intercept()
    bench.run(1.1)
    assert bench.refuses(bench.certificate()) is Cause.NOT_RECORDING
    bench.publish(bench.seal(RecorderHealth(False, "the disk is full"), "recorder"))
    assert bench.refuses(bench.certificate()) is Cause.NOT_RECORDING
    assert "the disk is full" in bench.last(Refusal).message


def test_every_trajectory_is_one_lease_and_a_tail_that_rests_in_checked_space(bench):
    bench.drive(3.0, clear_to=2.0)
    limit = bench.motion.at(2.0)[0][0]
    tail = SPEED / bench.robot.max_acceleration[0]
    for sent, trajectory in bench.plant.trajectories:
        assert trajectory.stamp <= sent
        assert trajectory.stamp + trajectory.times[-1] <= sent + bench.scene.lease + 2 * tail
        assert not trajectory.velocities[-1].any()
        assert trajectory.positions[:, 0].max() <= limit + 1e-9
    assert bench.plant.q[0] == pytest.approx(limit)
    status = bench.last(HalStatus)
    assert (status.submitted, status.accepted, status.observed) == pytest.approx((2, 2, 2))


def test_a_brake_from_a_crawl_is_not_lost_on_a_controller_that_gets_it_late(bench):
    """joint_trajectory_controller refuses a trajectory whose end has passed."""
    crawl, start, take = bench.motion, bench.q, bench.plant.command
    positions = start + (crawl.positions - start) / 25
    bench.motion = replace(crawl, positions=positions, velocities=crawl.velocities / 25)
    bench.drive(1.0)

    def late(trajectory):
        if trajectory.stamp + trajectory.times[-1] >= bench.now() + 0.05:
            take(trajectory)

    bench.plant.command, was = late, bench.q[0]
    bench.drive(0.5, clear_to=0.0)
    assert 0 < bench.q[0] - was < 0.05 * SPEED / 25


def test_holding_and_resuming_keep_within_the_acceleration_limit(bench):
    bench.drive(0.7)
    bench.run(0.5)
    assert bench.is_still(0.1)
    bench.drive(0.5)
    bench.drive(0.3, clear_to=0.0)
    bench.drive(4.0)
    turned = np.array(bench.plant.log)[:, 0]
    assert np.abs(np.diff(turned, 2)).max() / 0.01**2 <= bench.robot.max_acceleration[0]
    assert np.diff(turned).min() >= -1e-12
    assert turned[-1] == pytest.approx(bench.motion.positions[-1, 0])


def test_a_motion_that_does_not_join_is_refused_and_the_old_one_kept(bench):
    old = bench.motion
    assert bench.refuses(bench.certificate(motion=replace(old, positions=old.positions + 0.01)))
    bench.drive(1.0)
    child = replace(old, parent=digest(old), splice=2.0)
    for bad in (
        replace(old, rows=old.rows + 1),
        replace(child, splice=0.5),
        replace(child, parent="another"),
        replace(child, positions=old.positions + 1e-3),
        replace(child, velocities=old.velocities * 1.1),
    ):
        assert bench.refuses(bench.certificate(motion=bad)) is Cause.NO_JOIN
    assert bench.last(HalStatus).motion == digest(old)
    bench.publish(bench.certificate(motion=child))
    assert bench.last(HalStatus).motion == digest(child)


def test_an_obstacle_before_a_refused_splice_still_brakes_the_arm(bench):
    bench.drive(1.0)
    bench.publish(bench.certificate())
    status = bench.last(HalStatus)
    child = replace(bench.motion, parent=status.motion, splice=2.0)
    bench.publish(bench.certificate(status.cursor, child))
    bench.run(0.5)
    assert bench.last(HalStatus).cursor < status.cursor + 0.05 < status.submitted


@pytest.mark.parametrize("delay", [0.0, 0.01])
def test_the_cursor_never_runs_ahead_of_what_was_submitted(bench, delay):
    bench.run(delay)
    bench.drive(0.2, clear_to=0.005)
    bench.drive(4.5)
    statuses = [status for status in bench.all(HalStatus) if status.motion]
    assert all(s.observed <= s.cursor <= s.submitted <= s.accepted + 1e-9 for s in statuses)
    assert np.diff([status.cursor for status in statuses]).min() >= 0


def test_a_resting_arm_takes_no_child_that_is_clear_only_to_behind_it(bench):
    bench.drive(1.5, clear_to=1.0)
    child = replace(bench.motion, parent=digest(bench.motion), splice=2.0)
    assert bench.refuses(bench.certificate(0.9, child)) is Cause.NO_JOIN


def test_a_certificate_for_another_gate_earns_no_permit(bench):
    assert bench.refuses(bench.certificate(gate_boot="another")) is Cause.OLD_BOOT


def test_no_permit_outlasts_the_lease(bench):
    bench.publish(bench.certificate(until=bench.now() + 60))
    assert bench.last(Permit).deadline == pytest.approx(bench.now() + bench.scene.lease)


def test_late_feedback_holds_the_arm_before_it_is_a_fault(bench):
    bench.plant.sense = lambda state: []
    bench.run(0.3)
    assert bench.refuses(bench.certificate()) is Cause.NO_FEEDBACK
    bench.plant.sense = lambda state: [state]
    bench.drive(0.2)
    assert bench.last(HalStatus).rate > 0


def test_a_still_arm_is_not_at_rest_while_its_trajectory_lasts(bench):
    old = bench.motion
    bench.motion = replace(old, positions=old.positions[[0] * 21], velocities=0 * old.velocities)
    bench.drive(0.5)
    bench.arm.__exit__(None)
    last = bench.plant.trajectories[-1][1]
    rest = next(s for s in bench.all(HalStatus) if s.at_rest and s.stamp > last.stamp)
    assert rest.measured_at >= last.stamp + last.times[-1]


def test_a_new_hal_waits_out_the_lease_of_the_one_before(bench):
    bench.nodes[Role.HAL], started = Hal(bench.scene, bench.key), bench.now()
    bench.run(0.5)
    rests = [s.stamp for s in bench.all(HalStatus) if s.at_rest and s.stamp > started]
    assert rests[0] >= started + bench.scene.lease
