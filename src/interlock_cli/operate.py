"""`interlock status`, `stop` and `approve`."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from interlock.errors import InputError
from interlock.result import Result
from interlock_cli.report import JsonFlag, finish, needs_ros

if TYPE_CHECKING:
    from interlock.operator import Report
    from interlock.transport import Transport
    from interlock_ros.roster import Roster

FIND = 5.0
"""Seconds in which the gate must be found."""

Domain = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=232,
        help="The graph's ROS domain. By default, that of the one graph on this machine, "
        "or else your own.",
    ),
]


def status(domain: Domain = None, as_json: JsonFlag = False) -> None:
    """Say who owns the robot, and what holds it."""
    from interlock import operator

    _operate(_find(domain), domain, operator.status, as_json, diagnose=True)


def stop(domain: Domain = None, as_json: JsonFlag = False) -> None:
    """Brake the robot, and keep it stopped until `approve`."""
    from interlock import operator

    _operate(_find(domain), domain, operator.stop, as_json)


def approve(
    domain: Domain = None,
    key: Annotated[
        Path | None, typer.Option(help="The run's key, if the graph is on another machine.")
    ] = None,
    replace_provider: Annotated[
        bool, typer.Option("--replace-provider", help="Do without a dead navigator's word.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Approve recovery from a stop or a fault."""
    from interlock import operator
    from interlock.authority.key import Key

    roster = _find(domain)
    if not (path := key or (roster and roster.key)):
        raise InputError("no graph of yours is running on this machine; for another, give --key")
    secret = Key.load(path)
    _operate(
        roster,
        domain,
        partial(operator.approve, key=secret, replace_provider=replace_provider),
        as_json,
    )


def _find(domain: int | None) -> "Roster | None":
    from interlock_ros.roster import Roster

    graphs = [one for one in Roster.running() if domain in (None, one.domain)]
    if len(graphs) > 1:
        return Roster.choose(graphs, domain, "set --domain")
    return graphs[0] if graphs else None


def _operate(
    roster: "Roster | None",
    domain: int | None,
    act: Callable[["Transport"], "Report"],
    as_json: bool,
    diagnose: bool = False,
) -> NoReturn:
    needs_ros()
    from interlock.operator import Report
    from interlock.records import Role
    from interlock.transport import AuthorityError
    from interlock_ros.diagnostics import diagnoses
    from interlock_ros.transport import attach

    with closing(attach(roster or domain)) as link:
        try:
            link.await_nodes([Role.GATE], FIND)
        except AuthorityError as error:
            report = Report(Result.UNKNOWN, str(error), None, None)
        else:
            report = act(link)
        nodes = diagnoses(link) if diagnose else {}

    details: dict[str, Any] = {"result": report.result, "message": report.message}
    if gate := report.gate:
        details |= {name: getattr(gate, name) for name in ("phase", "generation", "owner", "cause")}
    result = report.result
    lines = [
        f"  {name:<13} {'ok' if ok else 'not ok':<7} {words}" for name, (ok, words) in nodes.items()
    ]
    if nodes:
        details["nodes"] = {
            name: {"ok": ok, "message": words} for name, (ok, words) in nodes.items()
        }
        # The gate can be content while the robot is held for want of a sensor or of the kernel.
        if not all(ok for ok, _ in nodes.values()):
            result = details["result"] = Result.worst([result, Result.UNKNOWN])
    finish(details, [f"{result}: {report.message}", *lines], as_json)
