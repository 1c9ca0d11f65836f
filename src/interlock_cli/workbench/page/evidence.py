"""A run's results, and its download."""

import tempfile
from pathlib import Path
from typing import Any

from viser import GuiEvent, Icon

from interlock.errors import InputError
from interlock.evidence.export import export
from interlock.evidence.verify import Archive
from interlock_cli.workbench.desk import Desk
from interlock_cli.workbench.page.widgets import Widgets, update
from interlock_cli.workbench.run.source import Source

LARGEST = 1 << 30
"""Bytes. A download passes through memory, here and in the browser."""


class Evidence:
    def __init__(self, widgets: Widgets, desk: Desk) -> None:
        self._desk = desk
        self._results = widgets.part("results")
        self._button = widgets.gui.add_button("Download evidence", icon=Icon.DOWNLOAD)
        self._button.on_click(self._download)
        self._said = widgets.part("said")
        self._source: Source | None = None

    def show(self, source: Source | None) -> None:
        if source is not self._source:
            self._source = source
            self._said.hide()
        report = source.report if source else None
        self._results.show(report, bool(source and source.graph))
        update(self._button, disabled=not report)

    def _download(self, event: GuiEvent[Any]) -> None:
        if not ((source := self._source) and source.report and event.client):
            return
        self._said.show("unknown", "Packing and verifying…")
        name = f"{source.path.name.removesuffix('.zip')}.zip"
        try:
            with Archive(source.path) as archive:
                if sum(archive.sizes.values()) > LARGEST:
                    raise InputError("the run is over 1 GB; pack it with `interlock export`")
            with tempfile.TemporaryDirectory() as scratch:
                packed = Path(scratch, "run.zip")
                # What is shown from now on is the verdict on the very bytes that are sent.
                source.report = export(source.path, packed, self._desk.keys)
                event.client.send_file_download(name, packed.read_bytes(), save_immediately=True)
        except InputError as error:
            self._said.show("fail", str(error))
        else:
            self._said.show("", f"Sent {name}. The results above are that file's own.")
