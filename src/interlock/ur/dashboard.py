"""A UR's state, from the dashboard server or PolyScope X's REST API. Only `Read`s can be sent."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from enum import Enum
from http.client import HTTPException, HTTPResponse
from io import BytesIO
from typing import Any

from interlock.result import Result
from interlock.ur.link import Link, ReplyError

DASHBOARD_PORT, REST_PORT = 29999, 80
GREETING = "Connected: Universal Robots Dashboard Server"
API = "/universal-robots/robot-api"
MAX_LINE, MAX_RESPONSE = 1024, 16384

_MODES = (
    "NO_CONTROLLER|DISCONNECTED|CONFIRM_SAFETY|BOOTING|POWER_OFF|POWER_ON|IDLE|BACKDRIVE|RUNNING|"
    "UPDATING_FIRMWARE|UPDATING"
)
_WORKING = "NORMAL", "REDUCED"
_STOPPED = (
    "PROTECTIVE_STOP|RECOVERY|SAFEGUARD_STOP|SYSTEM_EMERGENCY_STOP|ROBOT_EMERGENCY_STOP|"
    "EMERGENCY_STOP|VIOLATION|FAULT|AUTOMATIC_MODE_SAFEGUARD_STOP|SYSTEM_THREE_POSITION_ENABLING_STOP"
)


class Read(Enum):
    """All that is ever asked: the dashboard's command, the REST path and key, and valid values."""

    VERSION = "PolyscopeVersion", "/versions/v1", "marketingVersion", r"\d+\.\d+[ -~]*"
    MODEL = "get robot model", "/system/v1/information", "robotType", r"UR[\w -]+"
    SERIAL = "get serial number", "/system/v1/information", "serialNumber", r"\d+"
    ROBOT_MODE = "robotmode", "/robotstate/v1/robotmode", "mode", _MODES
    SAFETY = "safetystatus", "/robotstate/v1/safetymode", "mode", "|".join((*_WORKING, _STOPPED))
    PROGRAM = "programState", "/program/v1/state", "state", r"(STOPPED|PLAYING|PAUSED)( .*)?"
    REMOTE = "is in remote control", "/system/v1/controlmode", "mode", "true|false|REMOTE|LOCAL"

    def __init__(self, command: str, path: str, key: str, valid: str) -> None:
        self.command, self.path, self.key, self.valid = command, path, key, valid


# The first CB-series and e-Series versions that have each command. `safetystatus` falls back.
_SINCE = {
    Read.MODEL: ((3, 12), (5, 6)),
    Read.SERIAL: ((3, 12), (5, 6)),
    Read.REMOTE: ((5, 0), (5, 6)),
    Read.SAFETY: ((5, 0), (5, 4)),
}
_OLD_SAFETY = "safetymode"
_LABEL = re.compile(r"^(URSoftware|Robotmode:|Safetymode:|Safetystatus:) ")


@dataclass
class Status:
    values: dict[Read, str] = field(default_factory=dict)
    """Reads that this controller does not offer are left out."""
    not_understood: dict[Read, str] = field(default_factory=dict)
    """Replies as they came."""
    problem: str = ""

    @property
    def result(self) -> Result:
        safety = self.values.get(Read.SAFETY)
        if safety and safety not in _WORKING:
            return Result.FAIL
        whole = safety and not (self.not_understood or self.problem)
        return Result.PASS if whole else Result.UNKNOWN

    @property
    def summary(self) -> str:
        odd = ", ".join(read.name.lower() for read in self.not_understood)
        safety = f"safety is {self.values.get(Read.SAFETY, 'not reported')}"
        return "; ".join(filter(None, (safety, odd and f"not understood: {odd}", self.problem)))

    def to_json(self) -> dict[str, Any]:
        return {
            "result": self.result,
            "summary": self.summary,
            **{read.name.lower(): self.values.get(read) for read in Read},
            "not_understood": {k.name.lower(): v for k, v in self.not_understood.items()},
        }

    def lines(self) -> Iterator[str]:
        yield f"{self.result}: {self.summary}"
        for read in Read:
            if read in self.not_understood:
                yield f"  {read.name.lower():<11} unknown: {self.not_understood[read]!r}"
            elif read in self.values:
                yield f"  {read.name.lower():<11} {self.values[read]}"

    def take(self, read: Read, value: object, reply: str) -> None:
        if isinstance(value, str) and value.isprintable() and re.fullmatch(read.valid, value):
            self.values[read] = value
        else:
            self.not_understood[read] = reply


def read_status(
    host: str, port: int | None = None, timeout: float = 5.0, rest: bool = False
) -> Status:
    """Within `timeout` seconds in all. With no `port`, a refused dashboard means PolyScope X."""
    status, deadline = Status(), time.monotonic() + timeout
    try:
        if not rest:
            try:
                _ask_dashboard(Link(host, port or DASHBOARD_PORT, deadline), status)
            except ConnectionRefusedError:
                if port:
                    raise
                rest = True
        if rest:
            _ask_rest(host, port or REST_PORT, deadline, status)
    except OSError as error:
        status.problem = f"{host}: {error.strerror or error}"
    return status


def _ask_dashboard(link: Link, status: Status) -> None:
    def hear() -> str:
        return link.line(MAX_LINE).decode(errors="backslashreplace").rstrip("\r\n")

    with closing(link):
        if (greeting := hear()) != GREETING:
            raise ReplyError(f"not a UR's dashboard; it said {greeting!r}")
        for read in Read:
            version = tuple(map(int, re.findall(r"\d+", status.values.get(Read.VERSION, ""))[:2]))
            offered = read not in _SINCE or version >= _SINCE[read][version >= (5, 0)]
            if offered or read is Read.SAFETY:
                link.send(f"{read.command if offered else _OLD_SAFETY}\n".encode())
                reply = hear()
                status.take(read, _LABEL.sub("", reply), reply)


def _ask_rest(host: str, port: int, deadline: float, status: Status) -> None:
    for read in Read:
        code, body, slashed = _get(host, port, read.path, deadline)
        if slashed:
            code, body, _ = _get(host, port, f"{read.path}/", deadline)
        if code != 404:  # Older software lacks most of these.
            value = None
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                value = json.loads(body)[read.key] if code == 200 else None
            status.take(read, value, body if code == 200 else f"HTTP {code}: {body}")


def _get(host: str, port: int, path: str, deadline: float) -> tuple[int, str, bool]:
    """The code, the body, and whether it redirects to the path with a slash. None is followed."""
    with closing(Link(host, port, deadline)) as link:
        name = f"[{host}]" if ":" in host else host.encode("idna").decode()
        link.send(f"GET {API}{path} HTTP/1.1\r\nHost: {name}\r\nConnection: close\r\n\r\n".encode())
        data = link.rest(MAX_RESPONSE)
    response = HTTPResponse(_Received(data))  # type: ignore[arg-type]
    try:
        response.begin()
        body = response.read(MAX_RESPONSE).decode(errors="backslashreplace")
    except (HTTPException, ValueError):
        raise ReplyError(f"not an HTTP reply: {data[:200]!r}") from None
    return response.status, body, response.getheader("Location", "").endswith(f"{path}/")


class _Received(BytesIO):
    """Stands in for a socket, so that parsing a reply cannot wait."""

    def makefile(self, mode: str) -> BytesIO:
        return self
