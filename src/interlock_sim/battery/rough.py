"""The rough rig: cameras and servos as poor as real ones, run only after `interlock survey`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from interlock.commission.survey import survey
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock_sim.episode import Session
from interlock_sim.rehearsal import empty, rehearse
from interlock_sim.rigs import in_process

CAMERA = {"shifted": 0.005, "turned": float(np.radians(0.5)), "baseline": 0.05, "near": 0.15}
BANDWIDTH = 60.0


def hole_masks() -> list[Path]:
    """Real depth images, whose holes the simulated cameras take on."""
    folder = Path(os.environ.get("INTERLOCK_EXTERNAL_DATA", ""), "bin")
    if not (masks := sorted(folder.absolute().glob("*.depth.png"))):
        raise InputError(
            "the rough rig needs real depth images: INTERLOCK_EXTERNAL_DATA/bin/*.depth.png"
        )
    return masks


def roughened(scene: Scene, seed: int) -> Scene:
    """The scene with a worse plant. What it declares is unchanged, and so is now untrue."""
    sim, masks = dict(scene.sim or {}), hole_masks()
    own = sim.get("cameras") or {}
    sim["cameras"] = {
        camera.name: (own.get(camera.name) or {})
        | CAMERA
        | {"hole_mask": str(masks[(seed + index) % len(masks)])}
        for index, camera in enumerate(scene.cameras)
    }
    sim["servo"] = (sim.get("servo") or {}) | {"bandwidth": BANDWIDTH}
    return scene.model_copy(update={"sim": sim})


@contextmanager
def rough(scene: Scene, seed: int, out: Path, policy: str) -> Iterator[Session]:
    """The simulated operator approves the kept views, and each proposed box that is truly empty."""
    scene = roughened(scene, seed)
    found = survey(rehearse(scene, seed))
    with TemporaryDirectory() as folder:
        if views := Path(folder, "views.npz") if found.has_views else None:
            found.write_views(views)
        surveyed = found.approving(empty(scene, seed, found.proposals), views)
        with in_process(scene, seed, out, policy, declared=surveyed) as session:
            yield session
