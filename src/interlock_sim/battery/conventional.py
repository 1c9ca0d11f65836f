"""The gate that people switch off: ours, with a 20 mm margin and a latch on the first refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.records import Cause, Progress, Receipt
from interlock.robot.model import Robot
from interlock.robot.transforms import look_at
from interlock.transport import AuthorityError
from interlock.world.camera import Camera
from interlock.world.world import Space, World
from interlock_sim.config import SimCamera, sim_config
from interlock_sim.episode import Arm, Session
from interlock_sim.render import Pinhole
from interlock_sim.rigs import in_process

MARGIN = 0.02
"""Metres, around a surface 1 m from a camera."""
WARM_UP = 0.5
"""Seconds for the first frames to arrive, so that it does not latch on an empty world."""
REFUSALS = frozenset({Cause.OCCUPIED, Cause.UNSEEN, Cause.FIXTURE, Cause.SELF_COLLISION})


def standoff(robot: Robot, camera: SceneCamera, lens: Pinhole) -> float:
    """How far a wall 1 m from this camera stands out in the world, in metres."""
    world, target = World(robot), np.array([0.1, 0.0, -0.1])
    errors = camera.noise, camera.position_error, camera.angle_error
    seen_by = Camera(lens.focal, lens.focal, 63.5, 63.5, *errors)
    pose, wall = look_at(target + np.array([0, 1, 0]), target), np.ones((128, 128), np.float32)
    for _ in range(5):
        world.integrate(wall, seen_by, pose, robot.home)
    gaps = np.arange(0, 0.3, 0.00025)
    clear = world.state(target + np.outer(gaps, (0, 1, 0))) == Space.CLEAR
    return float(gaps[clear.argmax()]) if clear.any() else np.inf


def padded(scene: Scene) -> Scene:
    """The scene with each camera's declared position error raised until its margin is MARGIN."""
    lenses, cameras = sim_config(scene).cameras, []
    for camera in scene.cameras:
        config = lenses.get(camera.name, SimCamera())
        lens = Pinhole.with_view(config.width, config.height, config.field_of_view)
        while (short := MARGIN - standoff(scene.load_robot(), camera, lens)) > 0.0005:
            error = camera.position_error + 0.8 * short
            camera = camera.model_copy(update={"position_error": error})
        cameras.append(camera)
    return scene.model_copy(update={"cameras": tuple(cameras)})


class LatchingArm:
    """Gives up for good the first time that geometry brings the arm to a halt."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self.now, self.observe = arm.now, arm.observe

    @property
    def receipt(self) -> Receipt | None:
        return self._arm.receipt

    def send(self, rows: Array, *, dt: float) -> Any:
        return self._arm.send(rows, dt=dt)

    def sleep(self, seconds: float) -> None:
        end = self.now() + seconds - 1e-9
        while self.now() < end:
            self._arm.sleep(1e-3)
            receipt = self.receipt
            halted = receipt and receipt.progress in (Progress.HELD, Progress.BLOCKED)
            if receipt and halted and receipt.cause in REFUSALS:
                raise AuthorityError(receipt.cause, f"latched: {receipt.message}")


@contextmanager
def conventional(scene: Scene, seed: int, out: Path, policy: str) -> Iterator[Session]:
    with in_process(scene, seed, out, policy, declared=padded(scene)) as session:
        session.arm.sleep(WARM_UP)
        yield Session(LatchingArm(session.arm), session.sight)
