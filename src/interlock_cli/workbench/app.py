"""The page, and the one thread that keeps it up to date."""

import threading
import time as clock
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import Empty

import viser

from interlock_cli.workbench.courtesy import give_way
from interlock_cli.workbench.desk import Desk
from interlock_cli.workbench.page.banner import banner
from interlock_cli.workbench.page.controls import Recovery, Starter
from interlock_cli.workbench.page.evidence import Evidence
from interlock_cli.workbench.page.lanes import stamp
from interlock_cli.workbench.page.plans import Plans
from interlock_cli.workbench.page.preview import Preview
from interlock_cli.workbench.page.timeline import Timeline
from interlock_cli.workbench.page.widgets import Widgets
from interlock_cli.workbench.playhead import Mode, Playhead
from interlock_cli.workbench.run.events import Event, Kind
from interlock_cli.workbench.scene.layers import USUAL, Layer
from interlock_cli.workbench.scene.sight import Seen, Sight
from interlock_cli.workbench.scene.stage import Stage

FRAME, IDLE = 1 / 20, 0.1
"""Seconds between pictures while the time runs, and between looks for news while it does not."""
REST = 0.3
"""Seconds for which the time must stand before the world is drawn finely."""
PANEL = 340
"""Pixels."""


class Workbench:
    def __init__(self, server: viser.ViserServer, desk: Desk) -> None:
        self._server, self._desk, gui = server, desk, server.gui
        gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        gui.main_panel.set_width(PANEL)
        self.widgets = widgets = Widgets(server)
        self._stage = Stage(server)
        self._banner, self._card = widgets.part("banner"), widgets.part("card")
        self._legend, self._table = widgets.part("legend"), widgets.part("plans")
        self.timeline = Timeline(widgets, self._jump)
        self._recovery = Recovery(widgets, desk)
        tabs = gui.add_tab_group()
        # With no run to look at, the first thing to do is to start one.
        for name in ("Events", "Run") if desk.source or desk.graphs else ("Run", "Events"):
            with tabs.add_tab(name):
                if name == "Run":
                    self._starter = Starter(widgets, desk)
                else:
                    self.timeline.add_list()
        with tabs.add_tab("Evidence"):
            self._evidence = Evidence(widgets, desk)
        with tabs.add_tab("Plans"):
            self._plans = Plans(widgets, self._pause)
        with tabs.add_tab("Model"):
            self._preview = Preview(widgets, self._stage)
        with tabs.add_tab("Show"):
            self._layers = {
                one: widgets.styled("wide").add_checkbox(one.value, one in USUAL) for one in Layer
            }
            for box in self._layers.values():
                widgets.on_change(box, lambda: None)
            widgets.button("plain", "Frame the robot", self._frame, color="gray")
        self.sight: Sight | None = None
        self._shown: tuple[object, ...] = ()
        self._previewing = False
        self._painted_at = self._moved_at = clock.monotonic()
        self._time = 0.0

    def paint(self, closing: threading.Event) -> None:
        give_way()
        while not closing.is_set():
            running = self.sight and self.timeline.head.mode is not Mode.PAUSED
            pause = self._painted_at + (FRAME if running else IDLE) - clock.monotonic()
            asked = False
            with suppress(Empty):
                # Of the places that a drag has passed, only the last is drawn.
                while True:
                    self.widgets.jobs.get(timeout=0.0 if asked else max(pause, 0.005))()
                    asked = True
            self.refresh(asked)

    def refresh(self, asked: bool = True) -> None:
        """Bring the page up to date. Unless a user has `asked`, only if there is news."""
        desk, now, before = self._desk, clock.monotonic(), self._painted_at
        source, self._painted_at = desk.source, now
        self._adopt()
        sight, head = self.sight, self.timeline.head
        if sight:
            head.advance(now - before, sight.history.end)
            if head.time != self._time:
                self._time, self._moved_at = head.time, now
        # The banner must be sent again and again, or the page says that it has lost the server.
        self._banner.show(banner(desk, head if sight else None, self._preview.model), int(now))
        # With nobody watching, the first picture is enough.
        if not (asked or self._server.get_clients()) and (source, sight) == self._shown[:2]:
            return
        gate = sight.history.gates.at(sight.history.end) if sight else None
        self._recovery.show(bool(source and source.graph), gate)
        resting = head.mode is Mode.PAUSED and now - self._moved_at >= REST
        news = (source.report, source.problem, source.adjudicate) if source else ()
        shown = (source, sight, head.time, head.end, head.mode, resting, desk.notice, *news)
        self._starter.show()
        if asked or shown != self._shown or (sight and self.timeline.is_stale(sight)):
            self._shown = shown
            self._evidence.show(source)
            with self._server.atomic(), self._stage.frame():
                self._draw(resting)
            self._server.flush()
            if sight:
                sight.source.wanted.set()

    def _draw(self, resting: bool) -> None:
        sight, source, model = self.sight, self._desk.source, self._preview.model
        if self._previewing != (previewing := bool(model)) and not model:
            self._frame()
        self._previewing = previewing
        if model or not sight:
            self.timeline.clear()
            self._legend.hide()
            self._table.hide()
            problem = self._preview.draw() if model else (source and source.problem)
            self._card.show(model=model, problem=problem or ("" if model else self._desk.notice))
            return
        time, history = self.timeline.head.time, sight.history
        layers = {layer for layer, box in self._layers.items() if box.value}
        try:
            columns, problem = self._plans.draw(self._stage, sight, time), sight.source.problem
            layers -= {Layer.PATHS} if columns else set()
            seen = sight.draw(self._stage, time, layers, resting)
        except (ValueError, LookupError) as error:
            # One odd record must not take away the timeline, or the stop button.
            columns, seen, problem = [], Seen(), f"this moment cannot be shown: {error}"
        self.timeline.show(sight, seen)
        at = stamp(seen.event.time - history.zero) if seen.event else ""
        self._card.show(seen=None if columns else seen, at=at, problem=problem)
        self._legend.show(bool(sight.arm), bool(history.robot.base), bool(history.scene.fixtures))
        self._table.show(columns)

    def _adopt(self) -> None:
        """Take up the desk's run, once it has been read."""
        source, old = self._desk.source, self.sight
        if old and old.source is source:
            return
        same = bool(old and source and old.source.path == source.path)
        if not (source and source.history):
            # A live run that has ended stays in sight while it is read again and verified.
            self.sight = old if same and source and not source.problem else None
            if not (source and source.graph):
                self.timeline.head.live = False
            return
        history, before = source.history, self.timeline.head
        self.sight = Sight(source)
        self.timeline.head = head = Playhead(
            history.start, history.end, bool(source.graph), history.end, Mode.PAUSED
        )
        if head.live:
            head.follow()
        elif not same:
            first = (one.time for one in history.events if one.kind in (Kind.STOP, Kind.FAULT))
            head.go(next(first, min(history.start + 1.0, history.end)))
        elif before.mode is not Mode.FOLLOWING:
            head.go(before.time)
        if not same:
            self._time, self._moved_at = head.time, -REST
            self._plans.clear()
            self._preview.close()
            self._frame()

    def _frame(self) -> None:
        if self.sight and not self._preview.model:
            self.sight.frame(self._stage, self.timeline.head.time)

    def _jump(self, event: Event) -> None:
        if self.sight:
            self.timeline.head.go(event.time)
            self.sight.close_in(self._stage, event)

    def _pause(self) -> tuple[Sight, float] | None:
        head = self.timeline.head
        head.go(head.time)
        return (self.sight, head.time) if self.sight else None


@contextmanager
def showing(server: viser.ViserServer, desk: Desk) -> Iterator[Callable[[], None]]:
    """Yields a check, which raises whatever has ended the drawing."""
    closing = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        painter = pool.submit(Workbench(server, desk).paint, closing)
        try:
            yield lambda: painter.result() if painter.done() else None
        finally:
            closing.set()
