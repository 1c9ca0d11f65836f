"""The last result of `interlock ready` for each cell, without which hardware does not move."""

import hashlib
import json
import time
from collections.abc import Sequence
from pathlib import Path

from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.evidence.cell import describe
from interlock.folders import state_folder
from interlock.robot.addresses import Finder


def save(scene: Scene, domain: int, not_passed: Sequence[str]) -> None:
    """Replace the cell's last result. `not_passed` names the failed and unmeasured gates."""
    path = _path(scene, domain)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"time": time.time(), "not_passed": list(not_passed)}))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; set XDG_STATE_HOME") from None


def require(scene: Scene, domain: int) -> None:
    """Refuse unless the scene allows motion, and this very cell has lately passed every gate."""
    require_consent(scene)
    try:
        last = json.loads(_path(scene, domain).read_text())
        age, not_passed = time.time() - last["time"], ", ".join(last["not_passed"])
    except (OSError, ValueError, KeyError, TypeError):
        why = f"this scene and robot, as they are now, have not been checked on domain {domain}"
    else:
        if not not_passed and 0 <= age <= scene.hardware.ready_for:
            return
        why = f"these gates did not pass: {not_passed}" if not_passed else "its pass has expired"
    raise InputError(f"hardware will not move: {why}; run `interlock ready`")


def require_consent(scene: Scene) -> None:
    if not scene.hardware.move:
        raise InputError(
            "hardware will not move: the scene does not say `hardware: {move: true}`; "
            "`interlock shadow` watches without moving"
        )


def _path(scene: Scene, domain: int) -> Path:
    """Named after all that was checked, so that any change to that needs a new check."""
    hardware = scene.hardware.model_copy(update={"move": False})
    same = scene.model_copy(update={"hardware": hardware})
    same._source = None
    checked = b"".join(describe(same, scene.load_robot()).values())
    for name in filter(None, (scene.views, scene.octomap.file if scene.octomap else None)):
        with Finder()(name).open("rb") as file:
            checked += hashlib.file_digest(file, "sha256").digest()
    return state_folder() / "ready" / f"{hashlib.sha256(checked).hexdigest()}-{domain}.json"
