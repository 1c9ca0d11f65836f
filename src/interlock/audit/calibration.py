"""Thresholds for one rig, from pairs in which nothing moved."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from interlock.audit.auditor import Seen, as_snapshot, audit
from interlock.audit.frames import Image, Snapshot
from interlock.audit.thresholds import Thresholds
from interlock.audit.view import View
from interlock.config.allowed import Allowed, Region
from interlock.config.reading import blame, validate
from interlock.errors import InputError
from interlock.result import Result

LEAST_GROUPS = 4
HEADROOM = 1.25


@dataclass(frozen=True)
class Calibration:
    thresholds: Thresholds
    fitted: tuple[int, ...]
    held_out: dict[int, Result]
    """By each pair's index. Pairs that are in neither are copies, or one picture twice."""
    groups: int

    @property
    def result(self) -> Result:
        """Whether the pairs that had no say in the thresholds pass under them."""
        return Result.worst(self.held_out.values())

    def summary(self) -> str:
        counts = Counter(self.held_out.values())
        held = ", ".join(f"{counts[result]} {result}" for result in Result)
        return f"fitted to {len(self.fitted)} pairs; held out: {held}; {self.groups} groups"


def calibrate(
    pairs: Sequence[tuple[Seen, Seen]], label: str = "calibrated", protected: Region | None = None
) -> Calibration:
    """Fit on two thirds of the groups, and test on the rest. No threshold goes below its default.

    Pairs that share a picture are one group, so that no picture is on both sides of the split.
    """
    groups = grouped([(digest(as_snapshot(a)), digest(as_snapshot(b))) for a, b in pairs])
    if len(groups) < LEAST_GROUPS:
        raise InputError(
            f"calibration needs {LEAST_GROUPS} pairs that share no picture; found {len(groups)}"
        )
    held = (len(groups) + 2) // 3
    fitted = tuple(sorted(index for group in groups[held:] for index in group))
    allowed, needs = Allowed(protected=protected), Thresholds().model_dump(exclude={"label"})
    for index in fitted:
        with blame(pairs[index][0] if isinstance(pairs[index][0], str) else f"pair {index + 1}"):
            before, after = map(as_snapshot, pairs[index])
            for key, value in _needs(before, after, allowed):
                needs[key] = max(needs[key], round(HEADROOM * value, 5))
            with blame("it differs so much that real changes would be missed"):
                validate(Thresholds, needs, None)
    thresholds = validate(Thresholds, needs | {"label": label}, None)
    tested = sorted(index for group in groups[:held] for index in group)
    results = {i: audit(*pairs[i], allowed, thresholds=thresholds).result for i in tested}
    return Calibration(thresholds, fitted, results, len(groups))


def digest(snapshot: Snapshot) -> str:
    """Of the decoded pixels, so a copy counts as one whatever its name, tags or lossless format."""
    found = hashlib.sha256()
    for frame in snapshot.frames:
        for image in (frame.colour, frame.depth):
            found.update(b"" if image is None else image.tobytes())
    return found.hexdigest()


def grouped(digests: Sequence[tuple[str, str]]) -> list[list[int]]:
    """Indices of the pairs, in an order that depends only on their content."""
    groups: list[tuple[set[str], list[int]]] = []
    seen: set[frozenset[str]] = set()
    for index, pair in enumerate(map(frozenset, digests)):
        if len(pair) == 2 and pair not in seen:
            seen.add(pair)
            joined = [group for group in groups if group[0] & pair]
            groups = [group for group in groups if not group[0] & pair]
            members = [one for _, indices in joined for one in indices]
            groups.append((set(pair).union(*(names for names, _ in joined)), [*members, index]))
    return [indices for _, indices in sorted(groups, key=lambda group: min(group[0]))]


def _needs(before: Snapshot, after: Snapshot, allowed: Allowed) -> Iterable[tuple[str, float]]:
    for name in before.cameras().keys() & after.cameras().keys():
        view = View(name, before, after, allowed, Thresholds())
        if not (view.difference or view.relief):
            raise InputError(view.findings[0].message)
        if view.difference:
            for key, excess in zip(("brightness", "colour"), view.difference.excess, strict=True):
                yield key, _peak(excess * view.compared)
        if view.relief:
            # Outlines flicker by whole centimetres, which the tolerance deals with.
            steady = view.compared & view.relief.read
            yield "depth", float(np.percentile(view.relief.excess * steady, 95))


def _peak(excess: Image) -> float:
    """The most that a few neighbouring cells all reach."""
    return float(cv2.medianBlur(excess.astype(np.float32), 3).max())
