"""The timeline's content, with places in percent of its width."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from markupsafe import Markup

from interlock.arrays import Array
from interlock.records import GateStatus
from interlock_cli.workbench import palette
from interlock_cli.workbench.run.events import Event, Kind
from interlock_cli.workbench.run.history import History
from interlock_cli.workbench.run.worlds import ARM_RANGE, BASE_RANGE, SAMPLE, Survey

COLUMNS = 600
"""A plot has at most this many points, each the least of its stretch."""
BELOW = 0.25
"""The share of its range by which the clearance plot goes below zero."""


@dataclass(frozen=True)
class Span:
    left: float
    width: float


@dataclass(frozen=True)
class Lanes:
    turns: list[tuple[Span, GateStatus, str]]
    """With an owner's colour."""
    events: list[tuple[Span, Event]]
    accepted: Markup
    submitted: Markup
    arm: Markup
    base: Markup
    zero: float
    """Percent from the top of the clearance plot."""
    ticks: list[tuple[float, str]]


def lanes(history: History, survey: Survey, left: float, right: float, kinds: Set[Kind]) -> Lanes:
    def span(begin: float, end: float) -> Span:
        begin, end = (
            100 * (min(max(at, left), right) - left) / (right - left) for at in (begin, end)
        )
        return Span(round(begin, 2), round(end - begin, 2))

    turns, owners = [], 0
    for turn, after in pairwise([*history.turns, None]):
        assert turn
        if (place := span(turn.stamp, after.stamp if after else history.end)).width:
            turns.append((place, turn, palette.css(palette.nth(owners))))
        owners += bool(turn.owner)
    # Of those that would hide each other, one is enough.
    shown = {
        (event.kind, round((place := span(event.time, event.end)).left, 1), place.width): (
            place,
            event,
        )
        for event in history.events
        if event.kind in kinds and event.time <= right and event.end >= left
    }

    times = history.statuses.times
    first, last = bisect_left(times, left), bisect_right(times, right)
    shares = (np.array(times[first:last]) - left) / (right - left)
    leads = np.array([history.accepted[first:last], history.submitted[first:last]])
    leads *= 0.9 / np.nan_to_num(leads, posinf=0.0).max(initial=0.1)
    accepted, submitted = (_curve(shares, one) for one in leads)
    first, last = (math.ceil((at - history.start) / SAMPLE) for at in (left, right))

    def clearance(samples: Sequence[float], most: float) -> Markup:
        values = np.array(samples[first : last + 1])
        at = history.start + SAMPLE * (first + np.arange(len(values)))
        return _curve((at - left) / (right - left), (values / most + BELOW) / (1 + BELOW))

    arm, base = clearance(survey.arm, ARM_RANGE), clearance(survey.base, BASE_RANGE)
    ticks = [
        (span(at + history.zero, right).left, stamp(at, 0))
        for at in _ticks(left - history.zero, right - history.zero)
    ]
    return Lanes(turns, [*shown.values()], accepted, submitted, arm, base, 100 / (1 + BELOW), ticks)


def stamp(seconds: float, digits: int = 2) -> str:
    """As 7.25 s, or as 2:07.25."""
    minutes, rest = divmod(round(seconds, digits), 60)
    width = 2 + digits + bool(digits)
    return f"{minutes:.0f}:{rest:0{width}.{digits}f}" if minutes else f"{rest:.{digits}f} s"


def _ticks(left: float, right: float) -> range:
    steps = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800)
    most = 3600 * math.ceil((right - left) / 3600 / 12)
    step = next((one for one in steps if right - left <= 15 * one), most)
    return range(math.ceil(left / step) * step, math.ceil(right), step)


def _curve(shares: Array, heights: Array) -> Markup:
    """An SVG path in a 1000 × 100 box. It breaks where a value is unknown."""
    if not len(shares):
        return Markup()
    starts = np.flatnonzero(np.diff(shares * COLUMNS // 1, prepend=-math.inf))
    xs, ys = 1000 * shares[starts], 100 - 100 * np.minimum.reduceat(heights, starts).clip(0, 1)
    known = np.isfinite(ys)
    moves = np.where(np.append(False, known[:-1]), "L", "M")
    points = zip(moves[known].tolist(), xs[known].tolist(), ys[known].tolist(), strict=True)
    return Markup("".join(f"{move}{x:.1f} {y:.0f}" for move, x, y in points))
