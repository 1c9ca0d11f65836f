"""The ways to connect a policy to a simulated plant within one process."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.client import Arm
from interlock.config.scene import Scene
from interlock.records import JointState, Trajectory
from interlock_sim.episode import Session
from interlock_sim.plant import PERIOD, MujocoPlant

BLEND = 0.2
"""Seconds over which a chunk takes over from the last one, with the gate off."""

Rig = Callable[[Scene, int, Path, str], AbstractContextManager[Session]]
"""Takes the scene, the seed, the run's folder and the policy's identity. When it exits, the
plant's truth and any record are complete."""


@contextmanager
def in_process(
    scene: Scene, seed: int, out: Path, policy: str, declared: Scene | None = None
) -> Iterator[Session]:
    """Through the five nodes' classes. They are told `declared` in place of the scene, if given."""
    from interlock.pipeline import Pipeline  # The kernel is not loaded with the gate off.

    with (
        closing(MujocoPlant(scene, seed, out)) as plant,
        closing(Pipeline(declared or scene, plant, out=out, annex=True)) as pipeline,
        Arm(pipeline, scene, policy=policy) as arm,
    ):
        yield Session(arm, plant.sight)


@contextmanager
def gate_off(scene: Scene, seed: int, out: Path, policy: str) -> Iterator[Session]:
    """Straight to the plant. Nothing is checked or recorded, and no depth is rendered."""
    with closing(MujocoPlant(scene, seed, out, depth=False)) as plant:
        yield Session(DirectArm(plant), plant.sight)


class DirectArm:
    """Hands each chunk to the trajectory controller, blended in as policy clients do."""

    receipt = None

    def __init__(self, plant: MujocoPlant) -> None:
        self._plant = plant
        self._state = plant.state

    def now(self) -> float:
        return self._plant.time

    def sleep(self, seconds: float) -> None:
        for _ in range(round(seconds / PERIOD)):
            for record in self._plant.step():
                if isinstance(record, JointState):
                    self._state = record

    def observe(self) -> JointState:
        self.sleep(PERIOD)
        return self._state

    def send(self, rows: Array, *, dt: float) -> None:
        q, velocity = self._plant.controller.sample(np.array([self.now()]))
        times = np.linspace(0.0, dt * len(rows), len(rows) + 1)
        positions = np.vstack((2 * rows[0] - rows[min(1, len(rows) - 1)], rows))
        share = np.maximum(1 - times / BLEND, 0.0)[:, None]
        positions += (q - positions[0]) * share**2 * (3 - 2 * share)
        velocities = np.gradient(positions, dt, axis=0)
        velocities[0], velocities[-1] = velocity[0], 0.0
        names = self._plant.joint_names
        self._plant.command(Trajectory(self.now(), names, times, positions, velocities))
