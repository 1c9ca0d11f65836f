"""Small real runs: the five nodes drive a sliding cube at a wall, with no physics.

`PYTHONPATH=tests python -m support.runs` records the run that is kept for this format's version.
"""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from support.cell import IdealPlant
from support.records import slider_scene

from interlock.client import Arm
from interlock.evidence import cell, keys
from interlock.evidence.export import export
from interlock.evidence.seals import VERSION
from interlock.pipeline import Pipeline
from interlock.records import DepthFrame
from interlock.transport import AuthorityError

KEPT = Path(__file__).parents[1] / "evidence" / "kept"
WALL = 0.4
"""The x of a wall that only the camera knows of. The cube's face is 0.05 ahead of its joint."""
CLEAR = [{"lower": [-0.2, -0.2, 0.0], "upper": [1.2, 0.2, 0.4]}]
CAMERA = {"name": "eye", "pose": {"position": [-0.2, 0, 0.2], "look_at": [1, 0, 0.2]}}


def wall_scene(folder, **changes):
    return slider_scene(
        folder, **{"clear": CLEAR, "cameras": [CAMERA], "hold_limit": 0.3} | changes
    )


def drive(out, scene, targets, blind_after=np.inf, after=lambda pipeline: None, annex=False):
    """Record the cube being sent to each of `targets` in turn. Return the receipts."""
    plant, rng = IdealPlant(scene.load_robot(), q=[0.0]), np.random.default_rng(0)
    began = plant.time

    def sense(state):
        if not scene.cameras or round(state.stamp * 100) % 10 or state.stamp > began + blind_after:
            return [state]
        depth = (WALL + 0.2 + 0.0005 * rng.normal(size=(120, 160))).astype(np.float32)
        return [state, DepthFrame("eye", state.stamp, depth, 320.0, 320.0, 79.5, 59.5)]

    plant.sense, receipts = sense, []
    with (
        Pipeline(scene, plant, out=out, annex=annex) as pipeline,
        suppress(AuthorityError),
        Arm(pipeline, scene, policy="scripted test") as arm,
    ):
        for target in targets:
            arm.send(np.linspace(plant.q, [target], 31)[1:], dt=1 / 30)
            receipts.append(arm.wait())
            after(pipeline)
            arm.sleep(0.3)
    return receipts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["INTERLOCK_KEY"] = str(scratch / "key")
        # The stored scene keeps its robot, and so need not name this machine's temporary folder.
        scene = cell.stored(wall_scene(scratch)).model_copy(update={"robot": "slider.urdf"})
        drive(scratch / "run", scene, [0.6])
        KEPT.mkdir(exist_ok=True)
        export(scratch / "run", KEPT / f"format-{VERSION}.zip")
        (KEPT / f"format-{VERSION}.pub").write_bytes(keys.public_path(scratch / "key").read_bytes())
