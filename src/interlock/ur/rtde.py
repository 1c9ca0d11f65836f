"""A UR's joints over RTDE, version 2. No inputs are set up, so nothing can be written."""

import struct
import time
from collections.abc import Iterator
from contextlib import closing
from enum import IntEnum

import numpy as np

from interlock.arrays import Array
from interlock.ur.link import Link, ReplyError

PORT = 30004
RATE = 125.0
"""Hertz: the most that a CB3 gives."""
PATIENCE = 5.0
HEADER = struct.Struct(">HB")
_SAMPLE = struct.Struct(">B7d")
_LONGEST = 1e10
"""Seconds. A controller counts from its start-up."""


class Package(IntEnum):
    PROTOCOL = ord("V")
    CONTROLLER_VERSION = ord("v")
    OUTPUTS = ord("O")
    START = ord("S")
    PAUSE = ord("P")
    DATA = ord("U")
    TEXT = ord("M")


def package(kind: Package, body: bytes = b"") -> bytes:
    return HEADER.pack(HEADER.size + len(body), kind) + body


def joints(host: str, port: int = PORT) -> Iterator[tuple[float, Array]]:
    """The controller's own time in seconds, and the six joints from base to wrist in radians."""
    with closing(Link(host, port, time.monotonic() + PATIENCE)) as link:
        recipe = struct.pack(">d", RATE) + b"timestamp,actual_q"
        for kind, body, wanted in (
            (Package.PROTOCOL, struct.pack(">H", 2), b"\1"),
            (Package.OUTPUTS, recipe, b"DOUBLE,VECTOR6D"),
            (Package.START, b"", b"\1"),
        ):
            link.send(package(kind, body))
            if not (reply := _receive(link, kind)).endswith(wanted):
                raise ReplyError(f"RTDE refused {kind.name.lower()}: {reply[:80]!r}")
        while True:
            link.deadline = time.monotonic() + PATIENCE
            if len(data := _receive(link, Package.DATA)) != _SAMPLE.size:
                raise ReplyError(f"an RTDE sample has {len(data)} bytes, not {_SAMPLE.size}")
            _, stamp, *q = _SAMPLE.unpack(data)
            # The feed would move every later stamp by a wild one.
            if not 0 <= stamp < _LONGEST:
                raise ReplyError(f"an RTDE sample is stamped {stamp:g} s")
            yield stamp, np.array(q)


def _receive(link: Link, wanted: Package) -> bytes:
    while True:
        size, kind = HEADER.unpack(link.read(HEADER.size))
        if size < HEADER.size or kind not in (wanted, Package.TEXT):
            raise ReplyError(f"not RTDE: a package of type {kind} and {size} bytes")
        body = link.read(size - HEADER.size)
        if kind == wanted:
            return body
