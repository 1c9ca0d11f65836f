"""A run that the workbench starts, as `interlock run` would."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from interlock.files import find
from interlock.folders import new_folder


class Launch:
    def __init__(self, scene: str, seed: int, policy: bool) -> None:
        path = find(scene, "scenes")
        self.folder: Path = new_folder(None, path.stem)
        self._said = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        options = ["--out", str(self.folder), "--seed", str(seed), "--no-gif"]
        options += [] if policy else ["--no-policy"]
        # In a session of its own, it is ended once and in order, by `end`.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "interlock_cli", "run", str(path), *options],
            stdin=subprocess.DEVNULL,
            stdout=self._said,
            stderr=self._said,
            start_new_session=True,
        )
        self.ending = False

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def end(self) -> None:
        """Brake, close the record and seal it. Asking twice would cut that short."""
        if not self.ending:
            self.ending = True
            self._process.terminate()

    def wait(self) -> str:
        """Wait for its end. If it recorded nothing, return its last word, which says why."""
        self._process.wait()
        with self._said:
            self._said.seek(0)
            last = self._said.read().rstrip().rpartition("\n")[2]
        with suppress(OSError):
            self.folder.rmdir()
        return "" if (self.folder / "record").is_dir() else last.removeprefix("error: ")
