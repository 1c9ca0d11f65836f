"""`interlock ur`."""

import signal
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from interlock.errors import InputError
from interlock_cli.report import JsonFlag, finish, needs_ros


def ur(
    host: Annotated[str | None, typer.Argument(help="The controller's address.")] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default 29999, and then REST on 80.")
    ] = None,
    rest: Annotated[bool, typer.Option("--rest", help="Use only PolyScope X's REST API.")] = False,
    timeout: Annotated[float, typer.Option(min=0.1, max=60, help="Seconds in all.")] = 5.0,
    publish: Annotated[
        bool, typer.Option("--publish", help="Publish on /diagnostics each second, until Ctrl-C.")
    ] = False,
    mock: Annotated[bool, typer.Option("--mock", help="Ask a pretend robot instead.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Read a Universal Robots controller's state. Only reads from a fixed list are sent."""
    from interlock.ur import mock as pretend
    from interlock.ur.dashboard import read_status

    if mock == bool(host) or (mock and port):
        raise InputError("give either HOST, or --mock with no --port")
    if not timeout > 0:
        raise InputError("--timeout should be a number of seconds")
    with ExitStack() as stack:
        if mock:
            port, _ = stack.enter_context(
                pretend.serving(pretend.rest() if rest else pretend.dashboard())
            )
        read = partial(read_status, host or pretend.HOST, port, timeout, rest)
        if publish:
            needs_ros()
            from interlock_ros import ur as diagnostics

            signal.signal(signal.SIGTERM, signal.default_int_handler)
            status = diagnostics.publish(host or "mock", read)
        else:
            status = read()
    lines = [*status.lines(), *["  (a pretend robot)"] * mock]
    finish(status.to_json() | {"mock": mock}, lines, as_json)
