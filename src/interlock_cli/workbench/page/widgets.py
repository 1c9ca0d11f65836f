"""viser's controls, with their callbacks handed to the one thread that draws."""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import viser

from interlock_cli.workbench.page import markup

Job = Callable[[], object]


class Part:
    """A piece of HTML."""

    def __init__(self, gui: viser.GuiApi, name: str) -> None:
        self._name, self._handle = name, gui.add_html("")

    def show(self, *values: Any, **named: Any) -> None:
        update(self._handle, content=markup.render(self._name, *values, **named))

    def hide(self) -> None:
        update(self._handle, content="")


class Widgets:
    def __init__(self, server: viser.ViserServer) -> None:
        self.gui = server.gui
        self.jobs: SimpleQueue[Job] = SimpleQueue()

    def part(self, name: str) -> Part:
        return Part(self.gui, name)

    def styled(self, role: str) -> viser.GuiApi:
        """The next control that is added takes this role's rules in the style sheet."""
        self.part("role").show(role)
        return self.gui

    def button(self, role: str, label: str, job: Job, **options: Any) -> viser.GuiButtonHandle:
        button = self.styled(role).add_button(label, **options)
        button.on_click(lambda _: self.jobs.put(job))
        return button

    def on_change(self, control: Any, job: Job) -> None:
        """Only for what a user changes."""

        async def changed(event: viser.GuiEvent[Any]) -> None:
            if event.client:
                self.jobs.put(job)

        control.on_update(changed)


def update(handle: Any, **values: Any) -> None:
    """Send only what differs."""
    for name, value in values.items():
        if getattr(handle, name) != value:
            setattr(handle, name, value)
