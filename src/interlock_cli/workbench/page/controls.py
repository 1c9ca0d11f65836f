"""Starting a run, and stopping and recovering a live one.

Its buttons act on viser's own threads, so a stop never waits for a picture.
"""

from collections.abc import Callable
from pathlib import Path

from viser import Icon

from interlock.authority.evidence import WORDS
from interlock.errors import InputError
from interlock.files import expanded, shipped
from interlock.operator import Report
from interlock.records import Cause, GateStatus, Phase
from interlock_cli.workbench.desk import Desk
from interlock_cli.workbench.page import markup
from interlock_cli.workbench.page.widgets import Widgets, update

MOST_RUNS = 20
DRAIN = {
    "Drive sealed": (Cause.HAL_LOST, Cause.NOT_SEALED),
    "Robot at rest": (Cause.HAL_LOST, Cause.NO_FEEDBACK, Cause.NOT_AT_REST),
    "Goal ended": (Cause.NO_OUTCOME, Cause.PROVIDER_LOST),
    "Queue drained": (Cause.NOT_DRAINED, Cause.NO_OUTCOME, Cause.PROVIDER_LOST, Cause.NOT_SEALED),
}
"""Each step of a settlement, and the missing evidence that leaves it open."""
_PROVIDERS = set(DRAIN["Queue drained"]) - {Cause.NOT_SEALED}


class Recovery:
    """Always in sight, and only for a live run."""

    def __init__(self, widgets: Widgets, desk: Desk) -> None:
        self._desk = desk
        self._seen: GateStatus | None = None
        self._stop = widgets.styled("stop").add_button("Stop", color="red", icon=Icon.HAND_STOP)
        self._steps = widgets.part("recovery")
        self._replace = widgets.styled("wide").add_checkbox("Do without the navigator", False)
        self._approve = widgets.gui.add_button("Approve recovery", color="teal")
        self._said = widgets.part("said")
        self._stop.on_click(lambda _: self._act("Stopping…", desk.stop))
        self._approve.on_click(lambda _: self._approve_seen())
        widgets.on_change(self._replace, lambda: None)
        self.show(False, None)

    def show(self, live: bool, gate: GateStatus | None) -> None:
        """`gate` is the newest status of all, wherever the playhead is."""
        update(self._stop, visible=live)
        self._seen = gate = gate if live and gate and gate.phase is Phase.FAULTED else None
        missing = set(gate.missing if gate else ()) - {Cause.NOT_RECORDING}
        update(self._replace, visible=bool(missing & _PROVIDERS))
        update(self._replace, value=self._replace.value and self._replace.visible)
        waiting = missing - _PROVIDERS if self._replace.value else missing
        update(self._approve, visible=bool(gate), disabled=bool(waiting))
        if gate:
            steps = {name: not missing.intersection(causes) for name, causes in DRAIN.items()}
            if not self._has_navigator():
                del steps["Goal ended"]
            self._steps.show(gate, steps, [WORDS[cause] for cause in gate.missing])
        else:
            self._steps.hide()
        if not live:
            self._said.hide()

    def _has_navigator(self) -> bool:
        source = self._desk.source
        return bool(source and source.history and source.history.robot.base)

    def _approve_seen(self) -> None:
        if seen := self._seen:
            self._act("Approving…", lambda: self._desk.approve(seen, self._replace.value))

    def _act(self, doing: str, act: Callable[[], Report]) -> None:
        self._said.show("unknown", doing)
        try:
            report = act()
        except InputError as error:
            self._said.show("fail", str(error))
        else:
            self._said.show(report.result, report.message.partition("; `interlock")[0])


class Starter:
    def __init__(self, widgets: Widgets, desk: Desk) -> None:
        gui, self._desk = widgets.gui, desk
        widgets.part("heading").show("Run a scene")
        self._scene = gui.add_dropdown("Scene", list(shipped("scenes")), initial_value="shelf")
        self._file = gui.add_text("Or a file", "")
        self._seed = gui.add_number("Seed", 0, min=0, max=2**31, step=1)
        self._policy = widgets.styled("wide").add_checkbox("With its scripted policy", True)
        self._start = gui.add_button("Run scene", icon=Icon.PLAYER_PLAY)
        self._end = gui.add_button("End the run", color="gray", visible=False)
        widgets.part("heading").show("Open a run")
        self._runs: dict[str, Path] = {}
        self._run = gui.add_dropdown("Run", ["none"])
        self._folder = gui.add_text("Or a path", "")
        gui.add_button("Open", color="gray").on_click(lambda _: self._try(self._open))
        self._start.on_click(lambda _: self._try(self._launch))
        self._end.on_click(lambda _: desk.launch.end() if desk.launch else None)
        self._said = widgets.part("said")

    def show(self) -> None:
        desk, launch = self._desk, self._desk.launch
        update(self._start, visible=not launch)
        update(self._end, visible=bool(launch), disabled=bool(launch and launch.ending))
        live = {f"live: {Path(one.run).name} ({one.domain})": Path(one.run) for one in desk.graphs}
        runs = live | {path.name: path for path in desk.runs[:MOST_RUNS]}
        self._runs = {markup.text(name, 200): path for name, path in runs.items()}
        update(self._run, options=tuple(self._runs) or ("none",))

    def _launch(self) -> None:
        scene = self._file.value.strip() or self._scene.value
        self._desk.start(scene, int(self._seed.value), self._policy.value)

    def _open(self) -> None:
        typed = self._folder.value.strip()
        if not (run := expanded(typed) if typed else self._runs.get(self._run.value)):
            raise InputError("there is no run under runs/; give a path")
        self._desk.open(run)

    def _try(self, act: Callable[[], None]) -> None:
        self._said.hide()
        try:
            act()
        except InputError as error:
            self._said.show("fail", str(error))
