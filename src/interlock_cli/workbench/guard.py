"""Who may reach the workbench: its own page, in a browser of the user who started it."""

import os
import re
import socket
import sys
from pathlib import Path

from websockets.http11 import Request

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.ASCII)


def objection(request: Request) -> str:
    """Why a request is refused; empty if it is not. Any port passes, for `ssh -L`."""
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    # A name that another site's DNS points here would make that site's page count as ours.
    if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
        return "the workbench answers only as 127.0.0.1 or localhost"
    # A browser lets any page open a WebSocket to anywhere, but always says which page did.
    if (origins or "Upgrade" in request.headers) and origins != [f"http://{hosts[0]}"]:
        return "the workbench answers only its own page"
    elsewhere = set(request.headers.get_all("Sec-Fetch-Site")) - {"none", "same-origin"}
    if elsewhere and request.headers.get_all("Sec-Fetch-Dest") != ["document"]:
        return "the workbench cannot be part of another page"
    # viser's page takes another server, or a file to play, from its address.
    if request.path != "/":
        return "the workbench has one page, at /"
    return ""


def headers(host: str) -> dict[str, str]:
    """The page can reach no other host, and no other page can frame it or keep hold of it."""
    policy = {
        "default-src": "'none'",
        "script-src": "'unsafe-inline' 'wasm-unsafe-eval'",
        "script-src-attr": "'none'",
        "worker-src": "blob:",
        "style-src": "'unsafe-inline'",
        "img-src": "data: blob:",
        "font-src": "data:",
        "connect-src": f"ws://{host} data: blob:",
        "frame-ancestors": "'none'",
        "base-uri": "'none'",
        "form-action": "'none'",
    }
    return {
        "Content-Security-Policy": "; ".join(" ".join(rule) for rule in policy.items()),
        "X-Frame-Options": "DENY",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }


def is_own_user(peer: tuple[str, int], server: tuple[str, int]) -> bool:
    """Whether the other end of a loopback connection is this user's, or root's.

    An approval needs the run's key, which the workbench must not lend to the machine's other users.
    """
    ends = [f"{_address(host):08X}:{port:04X}" for host, port in (peer, server)]
    # The columns are those of proc_net(5). A socket that is no longer open shows root and inode 0.
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    owners = {int(row[7]) for row in rows if row[1:3] == ends and row[9] != "0"}
    return bool(owners) and owners <= {os.getuid(), 0}


def _address(host: str) -> int:
    return int.from_bytes(socket.inet_aton(host), sys.byteorder)
