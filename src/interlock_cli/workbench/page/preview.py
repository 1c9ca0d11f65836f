"""A model as Interlock would take it, with a slider for each joint. It grants nothing."""

import math
from functools import partial

import numpy as np
import viser

from interlock.commission.inspection import Model, load_model
from interlock.errors import InputError
from interlock.files import shipped
from interlock.kernel.kernel import Kernel
from interlock.world.world import World
from interlock_cli.models import parsed
from interlock_cli.workbench import palette
from interlock_cli.workbench.page import markup
from interlock_cli.workbench.page.widgets import Widgets, update
from interlock_cli.workbench.scene.figure import Figure
from interlock_cli.workbench.scene.shapes import hulls
from interlock_cli.workbench.scene.sight import OBLIQUE
from interlock_cli.workbench.scene.stage import Stage


class Preview:
    def __init__(self, widgets: Widgets, stage: Stage) -> None:
        gui, self._widgets, self._stage = widgets.gui, widgets, stage
        self._name = gui.add_dropdown("Robot", list(shipped("robots")), initial_value="panda")
        self._file = gui.add_text("Or a model", "", hint="A URDF, xacro, MJCF, robot file or mesh")
        self._arguments = gui.add_text("Arguments", "", hint="A xacro's, as NAME:=VALUE")
        # A large model takes seconds to load, so that is not left to the thread that draws.
        gui.add_button("Preview").on_click(lambda _: self._load())
        self._close = widgets.button(
            "plain", "Close preview", self.close, color="gray", visible=False
        )
        self._said, self._joints = widgets.part("said"), gui.add_folder(None)
        self._sliders: list[viser.GuiSliderHandle[float]] = []
        self.model: Model | None = None

    def close(self) -> None:
        for slider in self._sliders:
            slider.remove()
        self.model, self._sliders = None, []
        update(self._close, visible=False)

    def draw(self) -> str:
        """Returns what is wrong with the pose, if anything is."""
        assert self.model
        self._stage.floor(0.0, 0.1, round(self._size, 1) + 0.1)
        if not self._figure:
            for number, mesh in enumerate(self._pieces):
                self._stage.mesh(f"/piece{number}", mesh, palette.nth(number))
            return ""
        q = np.array([slider.value for slider in self._sliders])
        # With every margin against the world skipped, only the robot itself is left to meet.
        verdict = self._kernel.check_margins([q], -math.inf)
        self._figure.draw(self._stage, "/model", q, np.eye(4), marked=(verdict.part, verdict.other))
        return "" if verdict else verdict.message

    def _load(self) -> None:
        self._said.show("unknown", "Loading…")
        try:
            name = self._file.value.strip() or self._name.value
            model = load_model(name, parsed(self._arguments.value.split()))
        except InputError as error:
            self._said.show("fail", str(error))
        else:
            self._said.hide()
            self._widgets.jobs.put(partial(self._open, model))

    def _open(self, model: Model) -> None:
        self.close()
        self._figure = Figure(model.robot) if model.robot else None
        if robot := model.robot:
            self._kernel = Kernel(robot, World(robot))
            centre, self._size = robot.skeleton.reach()
            limits = np.nan_to_num([robot.lower, robot.upper], neginf=-math.pi, posinf=math.pi)
            with self._joints:
                for name, low, high, home in zip(
                    robot.joint_names, *limits, robot.home, strict=True
                ):
                    ends = float(min(low, home)), float(max(high, home))
                    slider = self._widgets.gui.add_slider(
                        markup.text(name, 60), *ends, 0.001, float(home), marks=()
                    )
                    self._widgets.on_change(slider, lambda: None)
                    self._sliders.append(slider)
        else:
            self._pieces, corners = [hulls([one]) for one in model.pieces], np.vstack(model.pieces)
            centre, self._size = corners.mean(axis=0), float(np.ptp(corners, axis=0).max())
        self.model = model
        update(self._close, visible=True)
        self._stage.look(centre, 2.2 * self._size, OBLIQUE)
