"""The gate that people switch off: ours, with a 20 mm margin and a latch on the first refusal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.records import Cause, Progress, Receipt
from interlock.transport import AuthorityError
from interlock.world.camera import Camera
from interlock_sim.config import SimCamera, sim_config
from interlock_sim.episode import Arm, Session
from interlock_sim.render import Pinhole
from interlock_sim.rigs import in_process

MARGIN = 0.02
"""Metres, around a surface 1 m from a camera."""
WARM_UP = 0.5
"""Seconds for the first frames to arrive, so that it does not latch on an empty world."""
REFUSALS = frozenset({Cause.OCCUPIED, Cause.UNSEEN, Cause.FIXTURE, Cause.SELF_COLLISION})


def padded(scene: Scene) -> Scene:
    """The scene with each camera's declared position error raised until its margin is MARGIN."""
    lenses, cameras = sim_config(scene).cameras, []
    for camera in scene.cameras:
        config = lenses.get(camera.name, SimCamera())
        lens = Pinhole.with_view(config.width, config.height, config.field_of_view)
        exact, loose = (
            Camera(lens.focal, lens.focal, 0, 0, camera.noise, error, camera.angle_error).margin(1)
            for error in (0.0, 0.1)
        )
        error = max(0.1 * (MARGIN - exact) / (loose - exact), camera.position_error)
        cameras.append(camera.model_copy(update={"position_error": error}))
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
