"""The private folder of a running graph: its key, and the processes that belong to it."""

import fcntl
import json
import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self, TextIO

from interlock.errors import InputError
from interlock_ros.domain import own_segments, remove_segments, shunning

VARIABLE = "INTERLOCK_GRAPH"
"""Gives a graph's processes its folder."""
GUEST = "guest"
"""A process that the graph did not start, and so does not end."""


def home() -> Path:
    """Where this user's running graphs are listed."""
    folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir())
    folder /= f"interlock-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise InputError(f"{folder} holds keys, so it must be your own folder, with mode 700")
    return folder


def is_held(path: Path) -> bool:
    """Whether a live process has the file locked."""
    with suppress(FileNotFoundError), path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@dataclass(frozen=True)
class Roster:
    folder: Path
    domain: int
    simulated: bool
    """If so, the domain is confined and time comes from /clock."""
    scene: str
    """The path of the scene's file."""
    run: str
    """The run folder."""
    namespace: str = "/"

    @property
    def key(self) -> Path:
        return self.folder / "key"

    @property
    def members(self) -> Path:
        return self.folder / "members"

    def create(self) -> TextIO:
        """List the graph for as long as some process keeps the returned file open."""
        self.members.mkdir()
        file = (self.folder / "draft.json").open("w")
        fcntl.flock(file, fcntl.LOCK_EX)
        json.dump(asdict(self), file, default=str)
        file.flush()
        Path(file.name).rename(self.folder / "graph.json")
        return file

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "graph.json").read_text()) | {"folder": folder})

    @classmethod
    def inherited(cls) -> Self | None:
        """The graph that started this process, if one did."""
        folder = os.environ.get(VARIABLE)
        return cls.read(Path(folder)) if folder else None

    @classmethod
    def running(cls) -> list[Self]:
        found = []
        for path in sorted(home().glob("*/graph.json")):
            with suppress(FileNotFoundError):
                if is_held(path):
                    found.append(cls.read(path.parent))
        return found

    @classmethod
    def choose(cls, graphs: Sequence[Self], domain: object, how: str) -> Self:
        """The one graph on `domain`. `how` tells the user how to name it."""
        chosen = [graph for graph in graphs if str(graph.domain) == str(domain)]
        if len(chosen) != 1:
            listed = ", ".join(f"{one.domain} ({Path(one.scene).stem})" for one in graphs)
            raise InputError(f"{how} to the domain of one running graph: {listed}")
        return chosen[0]

    def runs(self, scene: Path | None) -> bool:
        return scene is not None and Path(self.scene).resolve() == scene.resolve()

    @contextmanager
    def joining(self, name: str) -> Iterator[None]:
        """Enter this process, and the shared memory that it gains inside the block.

        Raises FileNotFoundError if the graph is ending.
        """
        # The descriptor stays open: its lock tells the keeper that the process id is still ours.
        path = self.members / f"{name}.{os.getpid()}"
        entry = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        if name != GUEST:
            fcntl.flock(entry, fcntl.LOCK_EX)
        names = {name for one in self.members.iterdir() for name in one.read_text().split()}
        ports = {name for name in names if "_port" in name}
        # Killed members' segments would fill /dev/shm. A port's name may be in use again by now.
        remove_segments(names - ports)
        try:
            with shunning(ports):
                yield
        finally:
            os.write(entry, "".join(f"{segment}\n" for segment in own_segments()).encode())
            if name == GUEST:
                os.close(entry)
