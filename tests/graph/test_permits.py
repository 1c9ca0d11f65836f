"""Publishing on the permit topic does not move the robot."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support.graph import live, until, write_scene

from interlock.authority.key import Key
from interlock.encoding import digest
from interlock.motion.motion import Motion
from interlock.records import Cause, Certificate, GateStatus, HalStatus, Permit, Refusal, Role
from interlock_ros.wire import Wire


class Stranger:
    """Hears the graph, and publishes permits of its own making. The test lends it the run's key."""

    def __init__(self, graph):
        self.graph, self.newest, self.refusals = graph, {}, []
        self._sent = Counter()
        self._wire = Wire(graph.link.node, [Permit])
        self._wire.listen([GateStatus, HalStatus], lambda one: self.newest.update({type(one): one}))
        self._wire.listen([Refusal], self.refusals.append)

    def permit(self, **changes):
        """A permit that is good in every way but `changes`, to turn the base by 0.3 rad."""
        self.newest.clear()
        until(lambda: len(self.newest) == 2 and not self._wire.unheard(), self.graph.link.poll)
        gate, hal = self.newest[GateStatus], self.newest[HalStatus]
        positions = np.tile(hal.commanded, (2, 1))
        positions[1, 0] -= 0.3
        times = np.array([0.0, 1.0])
        motion = Motion(times, positions, np.zeros_like(positions), "", 0.0, times[1:])
        deadline = hal.stamp + 60
        certificate = Certificate(
            digest(motion), motion, 1.0, deadline, gate.boot, gate.generation, 1, 1
        )
        permit = Permit(certificate, gate.generation, deadline, hal.boot, boot=gate.boot)
        return replace(permit, **changes)

    def seal(self, permit, key=None):
        key = key or self.graph.key
        return key.seal(permit, permit.boot, self._sent[permit.boot] + 1, self.graph.link.now())

    def offer(self, permit):
        """Return how far the arm then moved, in radians, and why the HAL refused."""
        start = self.graph.truth().q[-1]
        since = self.graph.link.now()
        self.refusals.clear()
        self._wire.publish(permit)
        # The record allows no gap in a gate's numbers.
        if self.graph.key.accepts(permit):
            self._sent[permit.boot] = permit.seq
        self.graph.run_for(0.8)
        truth = self.graph.truth()
        causes = [one.cause for one in self.refusals if one.node is Role.HAL]
        return np.abs(truth.q[truth.times >= since] - start).max(), causes

    def assert_refused(self, permit, cause):
        moved, causes = self.offer(permit)
        assert moved < 1e-3
        assert causes == [cause]


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    with live(write_scene(tmp_path_factory.mktemp("permits"))) as graph:
        yield Stranger(graph)


def test_a_good_permit_moves_the_arm_once(stranger):
    """It also shows that the other tests' permits fail only for what is wrong with them."""
    with stranger.graph.arm():
        permit = stranger.seal(stranger.permit())
        moved, causes = stranger.offer(permit)
        assert 0.01 < moved < 0.2, "one lease of the motion should run"
        assert not causes
        stranger.assert_refused(permit, Cause.REPLAYED)


def test_a_forged_permit_moves_nothing(stranger):
    with stranger.graph.arm():
        stranger.assert_refused(stranger.seal(stranger.permit(), Key()), Cause.FORGED)
        genuine = stranger.seal(stranger.permit(deadline=0.0))
        stranger.assert_refused(replace(genuine, deadline=1e6), Cause.FORGED)


def test_an_expired_permit_moves_nothing(stranger):
    with stranger.graph.arm() as arm:
        permit = stranger.seal(stranger.permit(deadline=arm.now() + 0.2))
        arm.sleep(0.4)
        stranger.assert_refused(permit, Cause.EXPIRED)


def test_the_last_owners_permit_moves_nothing(stranger):
    with stranger.graph.arm():
        permit = stranger.permit()
    stranger.assert_refused(stranger.seal(permit), Cause.OLD_GENERATION)
    with stranger.graph.arm():
        stranger.assert_refused(stranger.seal(permit), Cause.OLD_GENERATION)


@pytest.mark.parametrize("role", [Role.GATE, Role.HAL])
def test_a_permit_from_before_a_restart_moves_nothing(stranger, role):
    graph = stranger.graph
    with graph.arm():
        old = stranger.permit()
    graph.kill(role)
    graph.restart(role)
    graph.recover()
    with graph.arm():
        # A new gate counts generations afresh, so an old permit's may well be the open one.
        permit = stranger.permit(boot=old.boot, hal_boot=old.hal_boot)
        stranger.assert_refused(stranger.seal(permit), Cause.OLD_BOOT)
