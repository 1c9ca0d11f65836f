"""A TCP connection on which everything has a time limit."""

import socket
import time

from interlock.errors import InputError


class ReplyError(OSError):
    """The other end said something that cannot be a UR's reply."""


class Link:
    """Once `deadline` has passed on the steady clock, each call raises TimeoutError."""

    def __init__(self, host: str, port: int, deadline: float) -> None:
        self.deadline = deadline
        try:
            self._socket = socket.create_connection((host, port), self._left())
        except (socket.gaierror, UnicodeError):
            raise InputError(f"{host!r:.80} is not an address, or a name that is known") from None
        self._held = b""

    def send(self, data: bytes) -> None:
        self._socket.settimeout(self._left())
        self._socket.sendall(data)

    def read(self, count: int) -> bytes:
        while len(self._held) < count:
            self._fill()
        data, self._held = self._held[:count], self._held[count:]
        return data

    def line(self, limit: int) -> bytes:
        while (end := self._held.find(b"\n", 0, limit)) < 0:
            if len(self._held) >= limit:
                raise ReplyError(f"a reply is longer than {limit} bytes")
            self._fill()
        return self.read(end + 1)

    def rest(self, limit: int) -> bytes:
        """All that comes until the other end closes."""
        try:
            self.read(limit + 1)
        except ConnectionAbortedError:
            return self._held
        raise ReplyError(f"a reply is longer than {limit} bytes")

    def close(self) -> None:
        self._socket.close()

    def _fill(self) -> None:
        self._socket.settimeout(self._left())
        if not (more := self._socket.recv(4096)):
            raise ConnectionAbortedError("the other end closed the connection")
        self._held += more

    def _left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError("timed out")
        return left
