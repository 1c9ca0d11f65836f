"""The secret that the nodes of one run share. It is never published or recorded."""

import hmac
import os
import secrets
import stat
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar

from interlock.encoding import encode
from interlock.errors import InputError
from interlock.records import Sealed

S = TypeVar("S", bound=Sealed)

_SIZE = 32
_MAC = frozenset({"mac"})


class Key:
    """Seals records with HMAC-SHA-256. With no argument it is a new random key."""

    def __init__(self, secret: bytes | None = None) -> None:
        self._secret = secrets.token_bytes(_SIZE) if secret is None else secret
        if len(self._secret) != _SIZE:
            raise InputError(f"a run's key must be {_SIZE} bytes, not {len(self._secret)}")
        self._keyed = hmac.new(self._secret, digestmod="sha256")

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        # The workbench hands it to a process of its own, and an HMAC cannot be pickled.
        return type(self), (self._secret,)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                if os.fstat(file.fileno()).st_mode & (stat.S_IRWXG | stat.S_IRWXO):
                    raise InputError(f"{path}: other users can open this key; use chmod 600")
                return cls(file.read(_SIZE + 1))
        except OSError as error:
            raise InputError(f"{path}: cannot read the run's key: {error.strerror}") from None

    def save(self, path: Path) -> None:
        """Write a new file that only this user can read."""
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(self._secret)

    def seal(self, record: S, boot: str, seq: int, stamp: float) -> S:
        sealed = replace(record, boot=boot, seq=seq, stamp=stamp)
        # Nobody else has this copy yet, and a second copy would cost as much as the MAC.
        object.__setattr__(sealed, "mac", self._mac(sealed))
        return sealed

    def accepts(self, record: Sealed) -> bool:
        return hmac.compare_digest(record.mac, self._mac(record))

    def _mac(self, record: Sealed) -> bytes:
        mac = self._keyed.copy()
        mac.update(type(record).__name__.encode() + b"\0")
        mac.update(encode(record, _MAC))
        return mac.digest()
