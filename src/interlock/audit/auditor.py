"""The audit itself."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from interlock.audit.cover import unfilled
from interlock.audit.findings import Finding, Reason, Report
from interlock.audit.frames import Frame, Image, Snapshot
from interlock.audit.goal import reached
from interlock.audit.proposal import Locator, located, narrowed
from interlock.audit.reading import load_snapshot
from interlock.audit.thresholds import Thresholds
from interlock.audit.view import View
from interlock.config.allowed import Allowed, load_allowed
from interlock.config.reading import validate
from interlock.errors import InputError

Seen = Snapshot | Frame | Image | str | Path
Stated = Allowed | Mapping[str, Any] | str | Path


def audit(
    before: Seen,
    after: Seen,
    allowed: Stated,
    *,
    proposal: Stated | None = None,
    locate: Locator | None = None,
    thresholds: Thresholds | None = None,
) -> Report:
    """Say whether anything changed that `allowed` does not name, and whether its goal was reached.

    `before` and `after` are files, RGB arrays, frames or snapshots. `locate` finds the phrases in
    `allowed`, and `proposal` narrows it. Either raises InputError if it would allow more.
    """
    first, last, stated = as_snapshot(before), as_snapshot(after), _as_allowed(allowed)
    picture = first.cameras()[first.frames[0].name][0]
    if proposal is not None:
        stated = narrowed(stated, _as_allowed(proposal), picture.size)
    if locate and picture.colour is not None:
        stated = located(stated, picture.colour, locate)
    _check(stated, first, picture)
    thresholds = thresholds or Thresholds()
    earlier, later = first.cameras(), last.cameras()
    views = [View(name, first, last, stated, thresholds) for name in earlier if name in later]
    findings = [
        Finding(Reason.NO_FRAME, f"there is no frame {when} the task", name)
        for when, has, other in (("after", later, earlier), ("before", earlier, later))
        for name in other
        if name not in has
    ]
    for view in views:
        findings += [*view.findings, *unfilled(view, views, stated.protected)]
    if not findings and not any(view.compared.any() for view in views):
        message = "nothing is protected, so nothing was checked"
        findings.append(
            Finding(Reason.NOTHING_CHECKED, message, picture.name, (0, 0, *picture.size))
        )
    goal = None
    if stated.target and stated.destination:
        goal = reached(views, stated.target, stated.destination)
    return Report(_ordered(findings), goal, stated, thresholds)


def as_snapshot(seen: Seen) -> Snapshot:
    if isinstance(seen, Snapshot):
        return seen
    if isinstance(seen, str | Path):
        return load_snapshot(Path(seen))
    return Snapshot((seen if isinstance(seen, Frame) else Frame(np.asarray(seen)),))


def _as_allowed(stated: Stated) -> Allowed:
    if isinstance(stated, Allowed):
        return stated
    return (
        load_allowed(stated) if isinstance(stated, str | Path) else validate(Allowed, stated, None)
    )


def _ordered(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Verified changes, then what spoils a whole picture, then the rest."""
    whole = (Reason.NO_FRAME, Reason.CAMERA_MOVED, Reason.UNREGISTERED)
    return tuple(sorted(findings, key=lambda one: (one.reason.result, one.reason not in whole)))


def _check(allowed: Allowed, before: Snapshot, picture: Frame) -> None:
    width, height = picture.size
    for region in allowed.everywhere():
        if region.lower and any(frame.camera is None for frame in before.frames):
            raise InputError("a box in metres needs each camera's intrinsics and pose; give pixels")
        if region.pixels:
            x0, y0, x1, y1 = region.pixels
            if x0 >= width or y0 >= height or x1 <= 0 or y1 <= 0:
                shown = ", ".join(f"{value:g}" for value in region.pixels)
                raise InputError(f"the region [{shown}] is outside the {width}×{height} picture")
            if len(before.cameras()) > 1:
                raise InputError("with several cameras, give each region as a box in metres")
        elif not region.lower:
            raise InputError(f"{region.phrase!r} has no place: give its pixels, or a locator")
