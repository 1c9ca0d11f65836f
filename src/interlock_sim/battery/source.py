"""Which code ran, and on what."""

import hashlib
import os
import platform
import subprocess
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("interlock", "interlock_ros", "interlock_sim")
_SUFFIXES = (".py", ".cpp", ".hpp", ".h")


@cache
def source_digest() -> str:
    """Covers the library, the nodes and the simulator, and the version of the physics engine."""
    digest = hashlib.sha256(version("mujoco").encode())
    for package in filter(None, map(find_spec, _PACKAGES)):
        root = Path(package.origin or "").parent
        for path in sorted(root.rglob("*")):
            if path.suffix in _SUFFIXES:
                digest.update(path.relative_to(root).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def commit() -> str | None:
    """The commit of a source tree, with "-dirty" if it has changes; None for an installed copy."""
    here = Path(__file__).resolve()

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(here.parent), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", here.name)
        return git("rev-parse", "HEAD") + ("-dirty" if git("status", "--porcelain", "-uno") else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def cores() -> int:
    return len(os.sched_getaffinity(0))


def host() -> dict[str, object]:
    return {"machine": platform.machine(), "cores": cores(), "load": os.getloadavg()}
