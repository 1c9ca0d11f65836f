"""`interlock view`."""

import signal
import time
from pathlib import Path
from typing import Annotated

import typer

from interlock_cli.evidence import Keys, trusted
from interlock_cli.report import needs

LOOK = 0.25
"""Seconds between looks at which graphs are running."""


def view(
    run: Annotated[
        Path | None,
        typer.Argument(
            metavar="[RUN]", help="A run folder or ZIP. By default, the graph that is running."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="On 127.0.0.1. By default 8080, or else a free one."),
    ] = None,
    key: Keys = None,
) -> None:
    """Open the workbench: see what the gate sees, live or recorded."""
    needs("the workbench needs the `view` extra: `make setup`, or `pip install .[view]`", "viser")
    from interlock_cli.workbench.desk import Desk

    # A run that was started here must be ended in order, also when the terminal is closed.
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signalled.append(number))
    # The run is read while the rest starts.
    with Desk(run, trusted(key)) as desk:
        from interlock_cli.workbench.server import HOST, listen, serving

        with listen(port) as listener, serving(listener) as server:
            address = f"http://{HOST}:{listener.getsockname()[1]}"
            print(f"The workbench is at {address}. Ctrl-C ends it.", flush=True)
            from interlock_cli.workbench.app import showing

            with showing(server, desk) as check:
                while not signalled:
                    check()
                    desk.look()
                    time.sleep(LOOK)
