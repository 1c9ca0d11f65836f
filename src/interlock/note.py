"""What a node must not forget when its process dies."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from interlock.files import file_errors
from interlock.records import Cause


class Note:
    """A few values in a file. With no `folder`, they last only as long as this object."""

    def __init__(self, folder: Path | None, name: str) -> None:
        self._path = folder and folder / f"{name}.json"
        self.values: dict[str, Any] | None = None
        """None if there is no note. One that was cut short by a crash or a full disk is empty."""
        if self._path:
            with file_errors(), suppress(FileNotFoundError):
                try:
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    self.values = dict(json.loads(self._path.read_bytes()))
                except (ValueError, TypeError):
                    self.values = {}

    def keep(self, values: dict[str, Any] | None) -> None:
        if values == self.values:
            return
        self.values = values
        # A node that dies of a full disk would forget still more.
        with suppress(OSError):
            if self._path and values is None:
                self._path.unlink()
            elif self._path:
                self._path.write_text(json.dumps(values), encoding="utf-8")


class FaultNote(Note):
    """A latched fault, from when it is raised until an operator approves."""

    def recall(self) -> tuple[Cause, str] | None:
        if (values := self.values) is None:
            return None
        cause = next((one for one in Cause if one == values.get("cause")), Cause.NONE)
        message = str(values.get("message", "a fault was latched before the restart"))
        return Cause.NEEDS_APPROVAL if cause is Cause.NONE else cause, message

    def follow(self, fault: Cause, message: str) -> None:
        self.keep(None if fault is Cause.NONE else {"cause": fault, "message": message})
