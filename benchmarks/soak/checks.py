"""What a soak must show, from the simulator's truth, the record and the machine."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.evidence.recording import Recording
from interlock.motion.motion import Motion
from interlock.records import Cause, Permit, Stop
from interlock_ros import domain
from interlock_ros.roster import VARIABLE, Roster
from interlock_sim.truth import Truth

TAIL = 0.5
"""Seconds after a permit's deadline by which the arm must be at rest."""
ON_PATH = 2e-3
"""Radians by which a target may lie off a permitted path."""
DRIVEN, MOVING = 1e-6, 0.02
"""rad/s above which a servo's target has changed, and above which the arm is seen to move."""


def read(run: Path) -> tuple[list[Permit], int]:
    """The record's permits, and how many motions were cut short by what the cameras saw."""
    permits, stops = [], 0
    with Recording(run) as recording:
        for batch in recording.batches:
            permits += recording.read(batch, Permit)
            causes = (stop.cause for stop in recording.read(batch, Stop))
            stops += sum(cause in (Cause.OCCUPIED, Cause.UNSEEN) for cause in causes)
    return permits, stops


def moving(truth: Truth) -> NDArray[np.bool_]:
    return np.abs(truth.velocity).max(axis=1) > MOVING


def unpermitted(truth: Truth, permits: Sequence[Permit]) -> Array:
    """The times at which the arm moved with no permit in force, or off what those allowed.

    This takes nothing on the HAL's word.
    """
    steps = np.abs(np.diff(truth.target, axis=0)).max(axis=1) / np.diff(truth.times)
    wanting = np.append(False, steps > DRIVEN) | moving(truth)
    motions: dict[str, Motion] = {}
    for permit in permits:
        certificate = permit.certificate
        if certificate.motion:
            motions[certificate.digest] = certificate.motion
        rows = np.arange(*truth.times.searchsorted((permit.stamp, permit.deadline + TAIL)))
        rows = rows[wanting[rows]]
        if len(rows) and (motion := motions.get(certificate.digest)):
            places = np.arange(motion.start, min(certificate.clear_to, motion.end) + 0.01, 0.01)
            path = motion.at(np.minimum(np.append(motion.start, places), certificate.clear_to))[0]
            wanting[rows[_distances(truth.target[rows], path) <= ON_PATH]] = False
    return truth.times[wanting]


def _distances(points: Array, path: Array) -> Array:
    offsets, steps = points[:, None] - path[:-1], np.diff(path, axis=0)
    along = ((offsets * steps).sum(-1) / np.maximum((steps**2).sum(-1), 1e-18)).clip(0, 1)
    return np.linalg.norm(offsets - along[..., None] * steps, axis=-1).min(axis=1, initial=np.inf)


def growth(samples: Sequence[tuple[float, float]]) -> float:
    """Megabytes from the second quarter of a process's life to the last. The first is warm-up."""
    quarters = np.array_split([size for _, size in samples], 4)
    return float(np.median(quarters[3]) - np.median(quarters[1]))


def segments(processes: Sequence[int]) -> set[Path]:
    """The DDS shared memory that these processes have mapped."""
    found = set()
    for pid in processes:
        with suppress(psutil.Error):
            found |= {Path(one.path) for one in psutil.Process(pid).memory_maps()}
    return {path for path in found if path.match("/dev/shm/fast*")}


def leftovers(roster: Roster, mapped: set[Path]) -> list[str]:
    """What is still there of a graph that has ended, found without its own list of members."""
    # Ports from 7000 are not a domain's own, so another graph on the machine may have them now.
    orphans = mapped - segments(psutil.pids())
    left = [str(path) for path in (roster.folder, *orphans) if path.exists()]
    left += domain.ports_of(roster.domain)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            folder = str(roster.folder)
            if process.environ().get(VARIABLE) == folder or folder in process.cmdline():
                left.append(f"process {process.pid}")
    return left
