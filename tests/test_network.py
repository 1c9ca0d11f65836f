"""All the nodes, over a network that delays, loses and repeats, while some of them crash."""

import heapq
import itertools
import random
from contextlib import suppress

import coal
import numpy as np
import pytest
from support.cell import Cell, open_scene

from interlock import AuthorityError, operator
from interlock.authority.gate import Gate
from interlock.client import Arm
from interlock.nodes import build
from interlock.records import GateStatus, JointState, Phase, Progress, Role, Trajectory
from interlock.routing import ROUTES

DT = 1 / 30
WALL = {"name": "wall", "box": [2.0, 0.02, 1.0], "pose": {"position": [0.0, 0.35, 0.5]}}


class Rough(Cell):
    """The plant's own link is sound. Each other delivery may come late, twice or never."""

    def __init__(self, seed, delay, loss):
        super().__init__(open_scene(fixtures=[WALL]))
        self.chance, self.delay, self.loss = random.Random(seed), delay, loss
        self.flying, self.order, self.last_due = [], itertools.count(), {}

    def _deliver(self, records):
        self.send(records)
        while self.flying and self.flying[0][0] <= self.now():
            _, _, role, record = heapq.heappop(self.flying)
            if role is Role.CLIENT:
                self._for_client.append(record)
            elif role is Role.PLANT:
                self.plant.command(record)
            elif role is not Role.EVIDENCE or isinstance(record, GateStatus):
                self.send(self.nodes[role].handle(record, self.now()))

    def send(self, records):
        for record in records:
            sound = isinstance(record, JointState | Trajectory)
            for role in ROUTES[type(record)][1]:
                copies = (
                    1 if sound else self.chance.choices([0, 1, 2], [self.loss, 1, self.loss])[0]
                )
                for _ in range(copies):
                    due = self.now() + (0.0 if sound else self.chance.uniform(0, self.delay))
                    # As in DDS, one topic keeps its order, and different topics do not.
                    topic = role, type(record)
                    due = self.last_due[topic] = max(due, self.last_due.get(topic, 0.0))
                    heapq.heappush(self.flying, (due, next(self.order), role, record))

    def crash(self, role):
        gate = Gate(self.key, self.scene.lease, recorded=False)
        self.nodes[role] = gate if role is Role.GATE else build(role, self.scene, self.key)

    def wander(self, arm):
        """A chunk towards a random place, often through the wall."""
        goal = self.robot.home.copy()
        goal[:3] += [self.chance.uniform(*ends) for ends in ((-0.3, 1.3), (-0.2, 0.4), (-0.2, 0.2))]
        arm.send(np.linspace(arm.observe().positions, goal, 40)[1:], DT)
        arm.sleep(self.chance.uniform(0.05, 0.8))

    def assert_safe(self):
        log, robot = np.array(self.plant.log), self.robot
        assert (np.abs(np.diff(log, 2, axis=0)) / 0.01**2 <= robot.max_acceleration * 1.01).all()
        wall = (
            coal.Box(*WALL["box"]),
            coal.Transform3s(np.eye(3), np.array(WALL["pose"]["position"])),
        )
        for part in robot.parts:
            points = coal.StdVec_Vec3s()
            points.extend(part.vertices)
            hull = coal.Convex.convexHull(points, False, None)
            for q in log[::5]:
                pose = robot.pose(q, part.link)
                placed = coal.Transform3s(pose[:3, :3], pose[:3, 3])
                assert not coal.collide(
                    hull, placed, *wall, coal.CollisionRequest(), coal.CollisionResult()
                )
        assert np.ptp(log[:, 0]) > 0.3


@pytest.mark.parametrize("seed", range(2))
def test_delay_alone_is_never_a_fault(seed):
    cell = Rough(seed, delay=0.03, loss=0.0)
    with Arm(cell, cell.scene) as arm:
        for _ in range(15):
            cell.wander(arm)
        arm.send(cell.sweep(-0.3, 1.0), DT)
        assert arm.wait().progress is Progress.DONE
    assert Phase.FAULTED not in {status.phase for status in cell.all(GateStatus)}
    cell.assert_safe()


@pytest.mark.parametrize("seed", range(3))
def test_loss_and_crashes_cause_no_contact_and_no_jolt_and_an_operator_can_recover(seed):
    cell = Rough(seed, delay=0.02, loss=0.03)
    for role in cell.chance.sample([Role.HAL, Role.GATE, Role.KERNEL, Role.BRIDGE], 4):
        with suppress(AuthorityError), Arm(cell, cell.scene, timeout=1.5) as arm:
            for step in range(6):
                cell.wander(arm)
                if step == 3:
                    cell.crash(role)
        assert operator.stop(cell).result == "pass"
        assert operator.approve(cell, cell.key).result == "pass"
    cell.loss = 0.0
    with Arm(cell, cell.scene) as arm:
        arm.send(cell.sweep(-0.3, 1.0), DT)
        assert arm.wait().progress is Progress.DONE
    cell.assert_safe()
