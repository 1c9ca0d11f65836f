"""Whether the target went to the destination."""

from dataclasses import dataclass

import numpy as np

from interlock.audit.findings import Goal
from interlock.audit.frames import Image, Mask
from interlock.audit.masks import bounds, thick
from interlock.audit.relief import RISE
from interlock.audit.view import View
from interlock.config.allowed import Region
from interlock.result import Result

_PLAIN_CHANGE, _NO_CHANGE = 0.25, 0.08
"""In log brightness and colour: what a thing that comes or goes exceeds, and noise does not."""
_SIZES = 4.0
"""The most by which a thing's visible area may grow or shrink as it is turned."""


@dataclass(frozen=True)
class _Trace:
    """What left a region, or came into it."""

    area: float
    """Square metres with depth, and otherwise cells."""
    still: bool
    """The whole region was seen twice, and nothing in it changed."""
    look: Image | None
    contrast: float = 0.0
    grey: bool = False


def reached(views: list[View], target: Region, destination: Region) -> Goal:
    """Something must leave the target's region, and its like must come into the destination."""
    traces = [
        (_trace(view, target, went=True), _trace(view, destination, went=False))
        for view in views
        if view.relief or view.difference
    ]
    went = max((one.area for one, _ in traces), default=0.0)
    came = max((one.area for _, one in traces), default=0.0)
    if not came and any(one.still for _, one in traces):
        return Goal(Result.FAIL, "nothing came into the destination")
    if not went and any(one.still for one, _ in traces):
        return Goal(Result.FAIL, "the target did not move")
    if not (went and came):
        return Goal(Result.UNKNOWN, "the target was not seen to leave, or not seen to arrive")
    alike = [_alike(a, b) for a, b in traces if a.look is not None and b.look is not None]
    if max(went, came) > _SIZES * min(went, came) or (alike and not any(alike)):
        return Goal(Result.UNKNOWN, "what came into the destination does not look like the target")
    return Goal(Result.PASS, "the target is in the destination")


def _alike(went: _Trace, came: _Trace) -> bool:
    assert went.look is not None and came.look is not None
    # A face that is turned from the light darkens, and keeps its colour.
    apart = float(np.linalg.norm((went.look - came.look) * (0.4, 1, 1)))
    return apart < 0.5 * min(went.contrast, came.contrast) and not (went.grey and came.grey)


def _trace(view: View, region: Region, went: bool) -> _Trace:
    relief, difference = view.relief, view.difference
    inside, area = view.inside([region], None), 0.0
    still, found = bool(inside.any()) and not (inside & view.hidden).any(), view.grid.blank()
    if relief:
        own, other = (relief.before, relief.after) if went else (relief.after, relief.before)
        rose = relief.differs & (other - own > RISE) & ~view.hidden
        found = thick(rose & view.inside([region], own), 1)
        area = float((own[found] ** 2).sum() / view.grid.focal.prod())
        still &= (
            not thick(inside & relief.differs, 1).any()
            and not thick(inside & ~relief.read, 3).any()
        )
    if not (difference and inside.any()):
        return _Trace(area, still, None)
    window = bounds(inside)
    inside, found = (inside & ~view.hidden)[window], found[window]
    before, after = difference.before[window], difference.after[window]
    size = np.linalg.norm(after - before, axis=2)
    still &= not thick(inside & (size > _NO_CHANGE + 5 * difference.noise[window]), 1).any()
    still &= not difference.blind[window].any()
    if not relief:
        found = thick(inside & (size > _PLAIN_CHANGE), 1)
        area = float(found.sum())
    if not found.any():
        return _Trace(area, still, None)
    # The stronger half of the change is the thing itself, and not its shadow.
    core: Mask = found & (size >= np.median(size[found]))
    look = np.median((before if went else after)[core], axis=0)
    step = np.median(np.abs(after - before)[core], axis=0)
    grey = not relief and step[0] < 0.9 and np.hypot(*step[1:]) < 0.05 + step[0] / 5
    contrast = float(np.linalg.norm(step))
    return _Trace(area, still, look, max(contrast, 0.5) if relief else contrast, bool(grey))
