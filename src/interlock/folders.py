"""Where a run is written, and where what outlasts runs is kept."""

import itertools
import os
import time
from pathlib import Path

from interlock.errors import InputError
from interlock.files import file_errors


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "interlock")


def new_folder(out: Path | None, name: str) -> Path:
    """Make a folder that holds no other run."""
    with file_errors():
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
            if any(out.iterdir()):
                raise InputError(f"{out} is not empty; give a new folder, so that nothing is lost")
            return out.absolute()
        stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
        for count in itertools.count(1):
            folder = Path("runs", stem if count == 1 else f"{stem}-{count}").absolute()
            folder.parent.mkdir(exist_ok=True)
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            break
    return folder
