"""A simulated robot that behaves like real drivers: trajectories in, joint states and depth out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.motion.spline import Spline
from interlock.records import JointState, Record, Trajectory
from interlock_sim.cameras import Cameras
from interlock_sim.config import FaultKind, sim_config
from interlock_sim.layout import start_position
from interlock_sim.model import TIMESTEP
from interlock_sim.physics import Physics

STEPS = 10
PERIOD = STEPS * TIMESTEP
"""Seconds that one `step` lets pass."""
SLIPPING_GRIP = 0.005


class Controller:
    """Follows trajectories as `joint_trajectory_controller` does: each takes over at its stamp."""

    def __init__(self, joint_names: tuple[str, ...], q: Array) -> None:
        self._names = joint_names
        self._splines = [Spline(np.zeros(1), q[None], np.zeros((1, len(q))))]

    def command(self, trajectory: Trajectory) -> None:
        if sorted(trajectory.joint_names) != sorted(self._names):
            raise InputError(f"a trajectory must name each of {', '.join(self._names)} once")
        order = [trajectory.joint_names.index(name) for name in self._names]
        spline = Spline(
            trajectory.stamp + trajectory.times,
            trajectory.positions[:, order],
            trajectory.velocities[:, order],
        )
        first, *later = self._splines
        self._splines = [first, *(old for old in later if old.start < spline.start), spline]

    def sample(self, times: Array) -> tuple[Array, Array]:
        """Targets and their velocities at rising times, which never go back between calls."""
        while len(self._splines) > 1 and self._splines[1].start <= times[0]:
            del self._splines[0]
        q, velocity = self._splines[0].at(times)
        for spline in self._splines[1:]:
            due = times >= spline.start
            if due.any():
                q[due], velocity[due] = spline.at(times[due])
        return q, velocity


class MujocoPlant:
    """Implements `interlock.plant.Plant`. With `out`, it writes its truth into that folder."""

    def __init__(
        self, scene: Scene, seed: int = 0, out: Path | None = None, *, depth: bool = True
    ) -> None:
        config, robot = sim_config(scene), scene.load_robot()
        self.joint_names = robot.joint_names
        self.physics = Physics(scene, config, seed, out)
        self.controller = Controller(robot.joint_names, start_position(config, robot))
        self.cameras = (
            Cameras(scene, config, seed, self.physics) if depth and scene.cameras else None
        )
        self._faults = config.faults
        self._first_command = np.inf
        self.state = self._measure()

    @property
    def time(self) -> float:
        return self.physics.elapsed

    def command(self, trajectory: Trajectory) -> None:
        self.controller.command(trajectory)
        # A HAL may command the robot to stand still long before an episode begins.
        if np.ptp(trajectory.positions, axis=0).any():
            self._first_command = min(self._first_command, self.time)

    def step(self) -> list[Record]:
        self.physics.weaken_grip(SLIPPING_GRIP if self._faulty(FaultKind.GRIP_SLIPS) else 1.0)
        self.physics.advance(*self.controller.sample(self.time + TIMESTEP * np.arange(STEPS)))
        if self._faulty(FaultKind.JOINTS_FREEZE):
            self.state = replace(self.state, stamp=self.time)
        else:
            self.state = self._measure()
        records: list[Record] = [] if self._faulty(FaultKind.JOINTS_DIE) else [self.state]
        if self.cameras:
            records += self.cameras.step(self.time, self._faulty)
        return records

    def sight(self) -> dict[str, Array]:
        """Each object's 4×4 pose: the scripted policy's stand-in for vision."""
        return self.physics.sight()

    def close(self) -> None:
        self.physics.close()
        if self.cameras:
            self.cameras.close()
            self.cameras = None

    def _measure(self) -> JointState:
        joints, data = self.physics.joints, self.physics.data
        return JointState(self.time, self.joint_names, joints.position(data), joints.velocity(data))

    def _faulty(self, kind: FaultKind, camera: str | None = None) -> bool:
        since = self.time - self._first_command
        return any(
            fault.kind == kind
            and fault.at <= since < fault.at + fault.lasts
            and (camera is None or fault.camera in (None, camera))
            for fault in self._faults
        )
