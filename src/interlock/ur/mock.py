"""A pretend UR on 127.0.0.1, for `--mock` and for tests. It keeps all that it is sent."""

import json
import select
import socket
import socketserver
import struct
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import BufferedIOBase

from interlock.ur.dashboard import API, GREETING
from interlock.ur.rtde import HEADER, Package, package

HOST = "127.0.0.1"
E_SERIES = {
    "PolyscopeVersion": "URSoftware 5.11.9.1010452 (Jan 24 2022)",
    "get robot model": "UR10",
    "get serial number": "20000000000",
    "robotmode": "Robotmode: RUNNING",
    "safetymode": "Safetymode: NORMAL",
    "safetystatus": "Safetystatus: NORMAL",
    "programState": "STOPPED <unnamed>",
    "is in remote control": "false",
}
POLYSCOPE_X = {
    "/versions/v1": {"marketingVersion": "10.14.0"},
    "/system/v1/information": {"robotType": "UR10e", "serialNumber": "20000000000"},
    "/robotstate/v1/robotmode": {"mode": "RUNNING"},
    "/robotstate/v1/safetymode": {"mode": "NORMAL"},
    "/program/v1/state": {"state": "STOPPED"},
    "/system/v1/controlmode": {"mode": "LOCAL"},
}

Talk = Callable[[socket.socket, BufferedIOBase, list[bytes]], None]
"""Holds one conversation, and adds each request to the list."""


@contextmanager
def serving(talk: Talk, port: int = 0) -> Iterator[tuple[int, list[bytes]]]:
    """Gives the port, and the requests so far."""
    heard: list[bytes] = []

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self) -> None:
            with suppress(OSError, struct.error):
                talk(self.connection, self.rfile, heard)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = allow_reuse_address = True

    with Server((HOST, port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1], heard
        finally:
            server.shutdown()


def dashboard(replies: Mapping[str, str] = E_SERIES) -> Talk:
    def talk(peer: socket.socket, lines: BufferedIOBase, heard: list[bytes]) -> None:
        peer.sendall(f"{GREETING}\n".encode())
        for line in lines:
            heard.append(line)
            command = line.decode(errors="replace").strip()
            peer.sendall(f"{replies.get(command, f'could not understand: {command!r}')}\n".encode())

    return talk


def rest(replies: Mapping[str, object] = POLYSCOPE_X) -> Talk:
    def talk(peer: socket.socket, lines: BufferedIOBase, heard: list[bytes]) -> None:
        heard.append(request := lines.readline())
        while lines.readline().strip():
            pass
        path = request.decode(errors="replace").removeprefix(f"GET {API}").partition(" ")[0]
        code = "200 OK" if path in replies else "404 Not Found"
        body = json.dumps(replies.get(path, {"detail": "Not Found"}))
        peer.sendall(f"HTTP/1.1 {code}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    return talk


def rtde(motion: Callable[[float], Sequence[float]]) -> Talk:
    """`motion` gives the six joints, from the seconds since streaming started."""
    types = {"timestamp": "DOUBLE", "actual_q": "VECTOR6D"}

    def talk(peer: socket.socket, _: BufferedIOBase, heard: list[bytes]) -> None:
        names, began = [], None
        while True:
            if began and not select.select([peer], [], [], 0.008)[0]:
                now = time.monotonic() - began
                values = {"timestamp": [1000 + now], "actual_q": motion(now)}
                flat = [value for name in names for value in values[name]]
                peer.sendall(package(Package.DATA, struct.pack(f">B{len(flat)}d", 1, *flat)))
                continue
            size, kind = HEADER.unpack(head := peer.recv(HEADER.size, socket.MSG_WAITALL))
            body = peer.recv(size - HEADER.size, socket.MSG_WAITALL) if size > HEADER.size else b""
            heard.append(head + body)
            reply = b"\1"
            if kind == Package.CONTROLLER_VERSION:
                reply = struct.pack(">4I", 5, 11, 9, 0)
            elif kind == Package.OUTPUTS:
                names = body[8:].decode(errors="replace").strip(",").split(",")
                reply += ",".join(types.get(name, "NOT_FOUND") for name in names).encode()
            elif kind in (Package.START, Package.PAUSE):
                began = time.monotonic() if kind == Package.START else None
            peer.sendall(HEADER.pack(HEADER.size + len(reply), kind) + reply)

    return talk
