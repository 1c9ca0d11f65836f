"""Candidate plans, side by side: those that a client weighed in the run, or the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from viser import Icon

from interlock.arrays import Array
from interlock.config.reading import blame
from interlock.errors import InputError
from interlock.plans import Evaluator, Plan
from interlock.records import Choice, Evaluation
from interlock_cli.workbench import palette
from interlock_cli.workbench.page.widgets import Widgets, update
from interlock_cli.workbench.scene.sight import Sight
from interlock_cli.workbench.scene.stage import Stage

MOST = 6
"""Plans that fit side by side."""
SHOWN = 1.0
"""Seconds after a recorded choice for which it is shown."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    colour: str
    plan: Evaluation
    chosen: bool


class Plans:
    """`moment` gives the run that is open, and the time that is shown."""

    def __init__(self, widgets: Widgets, moment: Callable[[], tuple[Sight, float] | None]) -> None:
        gui, self._moment = widgets.gui, moment
        widgets.part("note").show(
            "Plans are judged from rest, against the world at the playhead, and nothing moves. "
            "Choices that a client made in the run are among the events."
        )
        self._chunk = widgets.button(
            "plain", "Add the chunk, at three speeds", partial(self._add, self._from_chunk)
        )
        self._rate = gui.add_number("Rows a second", 30.0, min=0.1, max=1000.0)
        self._upload = gui.add_upload_button("Add a CSV of joints", icon=Icon.UPLOAD, color="gray")
        self._upload.on_upload(lambda _: self._uploaded(widgets))
        widgets.button("plain", "Clear", self.clear, color="gray")
        self._said = widgets.part("said")
        self._plans: dict[str, Plan] = {}
        self._own: tuple[float, Choice] | None = None

    def clear(self) -> None:
        self._plans, self._own = {}, None
        self._said.hide()

    def draw(self, stage: Stage, sight: Sight, time: float) -> list[Column]:
        """Each plan's path and last pose. Returns the columns of their table."""
        for control in (self._chunk, self._upload):
            update(control, disabled=not sight.arm)
        choice, names = sight.history.choices.at(time), {}
        if choice and time > choice.stamp + SHOWN:
            choice = None
        if self._own and self._own[0] == time:
            choice, names = self._own[1], {plan.digest: name for name, plan in self._plans.items()}
        if not (choice and (arm := sight.arm) and all(one.lineage for one in choice.evaluations)):
            return []
        # The one that was chosen comes first, as a wide table scrolls.
        kept = sorted(choice.evaluations, key=lambda one: one is not choice.best)[:MOST]
        origin, columns = sight.origin(sight.history.statuses.at(time)), []
        ends: list[Array] = []
        for number, one in enumerate(kept):
            colour, robot = palette.nth(number), sight.history.robot
            if one.joint_names == robot.joint_names and _is_drawable(one):
                stage.path(f"/plan{number}", arm.tool(one.rows), colour, 3.0, origin)
                if not any(np.allclose(one.rows[-1], end, atol=1e-3) for end in ends):
                    ends.append(one.rows[-1])
                    base = origin @ sight.history.scene.base.matrix
                    arm.figure.draw(stage, f"/plan{number}", ends[-1], base, (), colour, 0.25)
            name = names.get(one.digest) or f"{one.lineage[-1].transform} {one.digest[:6]}"
            columns.append(Column(name, palette.css(colour), one, one is choice.best))
        return columns

    def _uploaded(self, widgets: Widgets) -> None:
        file = self._upload.value
        widgets.jobs.put(partial(self._add, partial(self._from_file, file.name, file.content)))

    def _add(self, make: Callable[[Sight, float], dict[str, Plan]]) -> None:
        self._said.hide()
        try:
            if not ((moment := self._moment()) and (arm := moment[0].arm)):
                raise InputError("open a run of an arm first")
            sight, time = moment
            if len(plans := self._plans | make(sight, time)) > MOST:
                raise InputError(f"{MOST} plans fit side by side; clear them first")
            arm.rewinder.seek(time)
            choice = Evaluator(sight.history.scene, world=arm.rewinder.world).choose(plans.values())
            self._plans, self._own = plans, (time, choice)
        except InputError as error:
            self._said.show("fail", str(error))

    def _from_chunk(self, sight: Sight, time: float) -> dict[str, Plan]:
        history = sight.history
        status, chunk = history.statuses.at(time), history.chunks.at(time)
        if not (status and chunk) or (rows := history.proposed(time, status)) is None:
            raise InputError("no chunk is running at the playhead")
        # The rows that have run already are behind the arm.
        passed = int((np.abs(rows - status.positions) @ history.robot.levers).argmin())
        rows = np.vstack((status.positions, rows[min(passed + 1, len(rows) - 1) :]))
        plan = Plan.of(rows, chunk.dt, history.robot.joint_names)
        slower = {"half speed": plan.retimed(2 * plan.seconds)}
        return {"full speed": plan, **slower, "quarter speed": plan.retimed(4 * plan.seconds)}

    def _from_file(self, name: str, content: bytes, sight: Sight, _: float) -> dict[str, Plan]:
        from interlock.offline.table import Columns, limit_bytes
        from interlock.offline.text import read_csv

        robot = sight.history.robot
        with blame(Path(name)):
            limit_bytes(len(content))
            columns = Columns(robot)
            rows, _absent = columns.rows(read_csv(content, columns))
            return {name: Plan.of(rows, 1 / self._rate.value, robot.joint_names)}


def _is_drawable(plan: Evaluation) -> bool:
    """A choice is a client's own account, which nothing has checked."""
    shaped = plan.rows.shape[1:] == (len(plan.joint_names),)
    return shaped and len(plan.rows) > 0 and bool(np.isfinite(plan.rows).all())
