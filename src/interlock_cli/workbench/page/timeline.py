"""The strip along the bottom, and the list of events."""

import math
import time as clock
from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from typing import Any

from viser import GuiEvent, Icon

from interlock_cli.workbench.page import markup
from interlock_cli.workbench.page.lanes import lanes, stamp
from interlock_cli.workbench.page.widgets import Widgets, update
from interlock_cli.workbench.playhead import Mode, Playhead
from interlock_cli.workbench.run.events import Event, Kind
from interlock_cli.workbench.scene.sight import Seen, Sight

STEP = 0.0005
"""Of the slider, which runs from 0 to 1."""
DRAG = 0.5
"""Seconds after a user has moved the slider in which it is left alone."""
REDRAW = 0.4
"""The fewest seconds from a drawing or a drag until lanes that have only grown are drawn."""
ROWS = 9
SPANS = {"Whole run": math.inf, "5 minutes": 300.0, "1 minute": 60.0, "10 seconds": 10.0}
SPEEDS = {"¼×": 0.25, "1×": 1.0, "4×": 4.0, "16×": 16.0}
_FILTERS = {kind: f"{kind.capitalize()}s" for kind in Kind}
_COLOURS = {Kind.STOP: "red", Kind.FAULT: "orange", Kind.REFUSAL: "yellow"}


class Timeline:
    """`jump` is called with an event that the user has picked."""

    def __init__(self, widgets: Widgets, jump: Callable[[Event], None]) -> None:
        self._widgets, self._jump = widgets, jump
        self.head = Playhead(0.0, 0.0, False, 0.0, Mode.PAUSED)
        self._events: list[Event] = []
        self._listed: list[Event] = []
        self._lanes, self._gauges = widgets.part("lanes"), widgets.part("gauges")
        self._slider = widgets.styled("scrubber").add_slider("Time", 0.0, 1.0, STEP, 0.0, marks=())
        self._slider.on_update(self._dragged)
        back, on = partial(self._step, -1), partial(self._step, 1)
        self._buttons = [
            widgets.button("previous", "Previous stop", back, icon=Icon.PLAYER_SKIP_BACK),
            widgets.button("play", "Play", lambda: self.head.toggle(), icon=Icon.PLAYER_PLAY),
            widgets.button("next", "Next stop", on, icon=Icon.PLAYER_SKIP_FORWARD),
            widgets.button("now", "Go live", lambda: self.head.follow(), color="red"),
        ]
        self._speed = widgets.styled("speed").add_dropdown(
            "Speed", list(SPEEDS), initial_value="1×"
        )
        self._span = widgets.styled("span").add_dropdown("Span", list(SPANS))
        for control in (self._speed, self._span):
            widgets.on_change(control, lambda: None)
        self._drawn: tuple[object, ...] = ()
        self._grown: tuple[object, ...] = ()
        self._dragged_at = self._drawn_at = -math.inf

    def add_list(self) -> None:
        widgets = self._widgets
        self._filters = {
            kind: widgets.styled("filter").add_checkbox(name, True)
            for kind, name in _FILTERS.items()
        }
        for box in self._filters.values():
            widgets.on_change(box, lambda: None)
        self._count = widgets.part("count")
        self._rows = [
            widgets.button("event", "", partial(self._pick, row), visible=False)
            for row in range(ROWS)
        ]
        pages = widgets.gui.add_button_group("More", ("Earlier", "Later"), visible=False)
        pages.on_click(lambda _: widgets.jobs.put(partial(self._turn, pages.value == "Later")))
        self._pages = pages

    def clear(self) -> None:
        self._events, self._drawn = [], ()
        for part in (self._lanes, self._gauges, self._count):
            part.hide()
        for control in (*self._buttons, *self._rows, self._slider, self._speed, self._span):
            update(control, visible=False)
        update(self._pages, visible=False)

    def show(self, sight: Sight, seen: Seen) -> None:
        head, history, survey, now = (
            self.head,
            sight.history,
            sight.source.survey,
            clock.monotonic(),
        )
        assert survey
        head.speed, head.span = SPEEDS[self._speed.value], SPANS[self._span.value]
        kinds = frozenset(kind for kind, box in self._filters.items() if box.value)
        self._events = history.events
        drawn = (history, kinds, head.span, head.window)
        grown = (history.events, len(survey.base))
        due = now - max(self._drawn_at, self._dragged_at) >= REDRAW
        if drawn != self._drawn or (grown != self._grown and due):
            self._drawn, self._grown, self._drawn_at = drawn, grown, now
            self._lanes.show(lanes(history, survey, *head.window, kinds), bool(sight.arm))
        gate = history.gates.at(head.time)
        self._gauges.show(stamp(head.time - history.zero), gate, seen, bool(sight.arm))
        let_go = clock.monotonic() - self._dragged_at > DRAG
        if let_go and abs(self._slider.value - head.share) > STEP:
            update(self._slider, value=head.share)

        previous, play, following, live = self._buttons
        paused = head.mode is Mode.PAUSED
        update(play, label="Play" if paused else "Pause")
        update(play, icon=Icon.PLAYER_PLAY if paused else Icon.PLAYER_PAUSE)
        update(previous, disabled=not self._neighbour(-1))
        update(following, disabled=not self._neighbour(1))
        update(live, visible=head.live and head.mode is not Mode.FOLLOWING)
        for control in (previous, play, following, self._slider, self._speed, self._span):
            update(control, visible=True)
        self._list([event for event in history.events if event.kind in kinds], history.zero)

    def is_stale(self, sight: Sight) -> bool:
        """Whether `show` has put off some of its work."""
        survey = sight.source.survey
        return survey is not None and self._grown != (sight.history.events, len(survey.base))

    def _list(self, events: list[Event], zero: float) -> None:
        """The page that holds the newest event at the playhead."""
        passed = bisect_right(events, self.head.time + 1e-6, key=lambda event: event.time)
        self._first = first = max(passed - 1, 0) // ROWS * ROWS
        self._listed, page = events, events[first : first + ROWS]
        self._count.show(first + 1, first + len(page), len(events))
        update(self._pages, visible=len(events) > ROWS)
        for row, event in zip(self._rows, page, strict=False):
            label = markup.text(f"{stamp(event.time - zero)}  {event.text}", 140)
            update(row, label=label, color=_COLOURS.get(event.kind, "gray"), visible=True)
        for row in self._rows[len(page) :]:
            update(row, visible=False)

    def _pick(self, row: int) -> None:
        for event in self._listed[self._first + row :][:1]:
            self._jump(event)

    def _turn(self, later: bool) -> None:
        first = self._first + (ROWS if later else -ROWS)
        if 0 <= first < len(self._listed):
            self._jump(self._listed[first])

    async def _dragged(self, event: GuiEvent[Any]) -> None:
        """The value is taken at once, as `show` may move the slider before the job is done."""
        if event.client:
            self._dragged_at, share = clock.monotonic(), self._slider.value
            self._widgets.jobs.put(lambda: self.head.scrub(share))

    def _neighbour(self, direction: int) -> Event | None:
        stops = (one for one in self._events[::direction] if one.kind in (Kind.STOP, Kind.FAULT))
        return next((one for one in stops if direction * (one.time - self.head.time) > 1e-3), None)

    def _step(self, direction: int) -> None:
        if event := self._neighbour(direction):
            self._jump(event)
