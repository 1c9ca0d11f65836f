"""A UR's replies. No socket is opened: each connection reads the input."""

import json
import struct
from contextlib import suppress
from io import BytesIO
from unittest.mock import patch

from interlock.result import Result
from interlock.ur import rtde as exchange
from interlock.ur.dashboard import GREETING, read_status
from interlock.ur.rtde import Package, package

_LINES = (
    *(GREETING, "URSoftware 5.11.1 (May 2021)", "UR10", "20195500001", "Robotmode: RUNNING"),
    *("Safetystatus: NORMAL", "STOPPED a.urp", "true", ""),
)
_BODY = b'{"mode": "NORMAL", "marketingVersion": "10.14.0"}'
SEEDS = {
    "dashboard": [
        "\n".join(_LINES).encode(),
        b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(_BODY), _BODY),
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
        % (len(_BODY), _BODY),
        b"HTTP/1.1 307 Moved\r\nLocation: /versions/v1/\r\n\r\n",
    ],
    "rtde": [
        package(Package.PROTOCOL, b"\1")
        + package(Package.TEXT, b"hello")
        + package(Package.OUTPUTS, b"\1DOUBLE,VECTOR6D")
        + package(Package.START, b"\1")
        + package(Package.DATA, struct.pack(">B7d", 1, *range(7))) * 2
    ],
}


class _Socket(BytesIO):
    recv = BytesIO.read

    def sendall(self, _):
        pass

    settimeout = sendall


def _answering(data):
    return patch("socket.create_connection", lambda *_: _Socket(data))


def dashboard(data):
    """Only a controller that says that it is working passes, and any status can be shown."""
    with _answering(data):
        status = read_status("127.0.0.1", 1, rest=data.startswith(b"H"))
    assert status.result is not Result.PASS or b"NORMAL" in data or b"REDUCED" in data
    assert all(line.isprintable() for line in status.lines())
    json.dumps(status.to_json())


def rtde(data):
    with _answering(data), suppress(OSError):
        for stamp, q in exchange.joints("127.0.0.1"):
            assert q.shape == (6,) and 0 <= stamp < 1e10
