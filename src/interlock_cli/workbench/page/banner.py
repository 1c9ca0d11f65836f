"""The line at the top, which says what is being looked at."""

import time as clock
from dataclasses import dataclass
from enum import StrEnum

from interlock.commission.inspection import Model
from interlock.evidence.verify import Report
from interlock_cli.workbench.desk import Desk
from interlock_cli.workbench.page.lanes import stamp
from interlock_cli.workbench.playhead import Mode, Playhead

SILENT = 2.5
"""Seconds without news after which a live run's picture no longer counts as live."""


class State(StrEnum):
    LIVE = "live"
    PAST = "past"
    STALE = "stale"
    RECORDED = "recorded"
    PREVIEW = "preview"
    WAITING = "waiting"


@dataclass(frozen=True)
class Banner:
    state: State
    title: str
    detail: str
    report: Report | None = None


def banner(desk: Desk, head: Playhead | None, model: Model | None) -> Banner:
    """Only the newest moment of a record that is still growing is ever called live."""
    source = desk.source
    if model:
        return Banner(State.PREVIEW, model.path.name, "A model, and no robot. Nothing moves.")
    if not source:
        if launch := desk.launch:
            return Banner(State.WAITING, launch.folder.name, "Starting the graph…")
        return Banner(State.WAITING, "No run", "Run a scene, open a run, or start a graph.")
    title, graph = source.path.name, source.graph
    if not head:
        doing = "It cannot be shown." if source.problem else "Reading the record…"
        return Banner(State.WAITING, title, doing, source.report)
    if not graph:
        length = stamp(head.end - head.start, 1)
        return Banner(State.RECORDED, title, f"A recording of {length}", source.report)
    if (silence := clock.monotonic() - source.grew_at) > SILENT:
        why = f"Nothing has been recorded for {silence:.0f} s. The robot may have moved."
        return Banner(State.STALE, title, why)
    if head.mode is not Mode.FOLLOWING:
        behind = stamp(head.end - head.time, 0)
        return Banner(State.PAST, title, f"This was {behind} ago, and the run is still going.")
    kind = "Simulated" if graph.simulated else "Real hardware"
    return Banner(State.LIVE, title, f"{kind}, on ROS domain {graph.domain}")
