"""Ends a graph and cleans up after it, however the process that started it ends.

The keeper is a small process in a session of its own. It waits for the end of its standard input,
which comes when its parent closes the pipe or dies.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from interlock_ros.domain import ports_of, remove_segments
from interlock_ros.roster import Roster, is_held

GRACE = 15.0
"""Seconds in which a process may end by itself, before it is killed."""
# The plant outlives its controllers, as a robot does, and the record outlives them all.
LAST = ("plant", "evidence")


def end(roster: Roster, epilogue: str = "") -> None:
    """The module `epilogue` is run on the graph's folder, once all its processes have gone."""
    # A process that is still starting finds no folder to enter itself in, and exits.
    members = roster.members.rename(roster.folder / "leaving")
    entries = list(members.iterdir())
    _stop(entry for entry in entries if entry.stem not in LAST)
    for name in LAST:
        _stop(entry for entry in entries if entry.stem == name)
    remove_segments(name for entry in entries for name in entry.read_text().split())
    if roster.simulated:
        # Those of tools that looked in, which a killed member still had open.
        remove_segments(ports_of(roster.domain))
    if epilogue:
        subprocess.run([sys.executable, "-P", "-m", epilogue, roster.folder], check=False)
    shutil.rmtree(roster.folder)


def _stop(entries: Iterable[Path]) -> None:
    handles = []
    for entry in entries:
        with suppress(ProcessLookupError):
            # The handle comes first: if the lock is held after that, it is the member's handle.
            handle = os.pidfd_open(int(entry.suffix[1:]))
            if is_held(entry):
                signal.pidfd_send_signal(handle, signal.SIGTERM)
                signal.pidfd_send_signal(handle, signal.SIGCONT)
                handles.append(handle)
    deadline = time.monotonic() + GRACE
    for handle in handles:
        if not select.select([handle], [], [], max(0.0, deadline - time.monotonic()))[0]:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            select.select([handle], [], [], GRACE)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()
    end(Roster.read(Path(sys.argv[1])), *sys.argv[2:])
