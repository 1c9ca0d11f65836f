"""viser's server, behind the guard."""

import io
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from http import HTTPStatus
from importlib.resources import files
from typing import Any

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from interlock.errors import InputError
from interlock_cli.workbench import guard
from interlock_cli.workbench.page import markup

HOST, PORT = "127.0.0.1", 8080
_QUIET = logging.getLogger(__name__)
"""websockets takes each plain request for a failed handshake, and logs it."""
_QUIET.disabled = True


class _Unshared(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a tunnel from a public address, for any page that asked."""


def listen(port: int | None) -> socket.socket:
    """With no port, the usual one, or else any that is free."""
    try:
        return socket.create_server((HOST, PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        why = (error.strerror or "").partition(" (")[0]
        raise InputError(f"cannot listen on {HOST}:{port}: {why}; choose another --port") from None


@contextmanager
def serving(listener: socket.socket) -> Iterator[viser.ViserServer]:
    """viser has no hook for requests, so its one call to websockets is intercepted as it starts."""
    page, serve, guarded = _page(), websockets.asyncio.server.serve, []

    def answer(connection: ServerConnection, request: Request) -> Response | None:
        if not guard.is_own_user(connection.remote_address, connection.local_address):
            return connection.respond(HTTPStatus.FORBIDDEN, "this workbench is another user's\n")
        if why := guard.objection(request):
            return connection.respond(HTTPStatus.FORBIDDEN, f"{why}\n")
        if "Upgrade" in request.headers:
            return None
        own = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(page))}
        headers = Headers(own | {"Connection": "close"} | guard.headers(request.headers["Host"]))
        return Response(HTTPStatus.OK, "OK", headers, page)

    def serve_guarded(handler: Any, _host: str, _port: int, **options: Any) -> Any:
        guarded.append(True)
        options |= {"sock": listener, "process_request": answer, "logger": _QUIET}
        return serve(handler, **options)

    websockets.asyncio.server.serve = serve_guarded  # type: ignore[assignment,misc]
    try:
        with redirect_stdout(io.StringIO()):
            server = _Unshared(HOST, 0, verbose=False)
    finally:
        websockets.asyncio.server.serve = serve  # type: ignore[misc]
    try:
        if not guarded:
            raise InputError(f"viser {viser.__version__} cannot be guarded; install viser 1.1")
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def _page() -> bytes:
    """viser's page, which is one file with all that it needs, under our name and style."""
    page = (files("viser") / "client" / "build" / "index.html").read_text(encoding="utf-8")
    ours = f"<title>Interlock</title><style>{markup.style()}</style>"
    return page.replace("<title>Viser</title>", ours, 1).encode()
