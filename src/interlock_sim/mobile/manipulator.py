"""An arm on a simulated base."""

from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.records import Record, Trajectory
from interlock.robot.transforms import from_rpy
from interlock_sim.mobile.plant import BasePlant, Engine
from interlock_sim.plant import MujocoPlant


class MobileManipulator(BasePlant):
    """The arm's simulation is carried to the base's true pose. The arm does not rock the base."""

    def __init__(self, scene: Scene, seed: int, out: Path | None, engine: Engine) -> None:
        super().__init__(scene, seed, out, engine)
        self.arm = MujocoPlant(scene, seed, out)

    @property
    def frame(self) -> Array:
        x, y, yaw = self.pose
        return from_rpy((x, y, 0.0), (0.0, 0.0, yaw))

    def command(self, trajectory: Trajectory) -> None:
        self.arm.command(trajectory)

    def step(self) -> list[Record]:
        records = super().step()
        self.arm.physics.carry(self.frame)
        return [*records, *self.arm.step()]

    def sight(self) -> dict[str, Array]:
        """Each object's pose in the base's frame, as a camera on the robot would give it."""
        back = np.linalg.inv(self.frame)
        return {name: back @ pose for name, pose in self.arm.sight().items()}

    def close(self) -> None:
        super().close()
        self.arm.close()
