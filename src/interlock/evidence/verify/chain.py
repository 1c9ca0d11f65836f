"""Checks the seals, and every byte that they cover."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO
from urllib.parse import unquote_to_bytes

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from interlock.errors import InputError
from interlock.evidence.verify.archive import READ_ERRORS, SEALS, Archive
from interlock.evidence.verify.findings import Check, Findings

VERSIONS = (1,)
LARGEST_BLOCK = 256 << 20
_LONGEST_LINE = 16384
_WINDOW = 2048
_MOST_BAD_LINES = 2000
_HEADER = re.compile(rb"interlock-evidence (\d{1,9}) ([0-9a-f]{32}) ([0-9a-f]{64}) [0-9a-f]{128}\n")
_SIGNATURE = re.compile(rb" [0-9a-f]{128}\n")
_DATA = re.compile(rb"data (\S+) (\d{1,18}) (\d{1,18}) (\S{64}) \S{64} ")
_MARKS = (b"closed", b"resumed", b"end", b"abandoned")


class Chain:
    """Read `blocks` to its end; the attributes then describe the run."""

    def __init__(self, archive: Archive, trusted: Collection[bytes], findings: Findings) -> None:
        self._archive, self._trusted, self._findings = archive, trusted, findings
        self.version = 0
        self.id = ""
        self.key = ""
        self.seals = 0
        self.covered: dict[str, int] = {}
        """How many bytes of each file are sealed."""
        self.damaged: set[str] = set()
        self.unsigned: list[str] = []
        """Files beside the record that no seal names. Nothing in them is believed."""
        self._marks: set[bytes] = set()
        self._open: tuple[str, IO[bytes]] | None = None

    @property
    def resumed(self) -> bool:
        return b"resumed" in self._marks

    def sound(self, name: str) -> bool:
        """Whether the whole file is as it was signed."""
        whole = name in self.covered and self.covered[name] == self._archive.sizes.get(name)
        return whole and name not in self.damaged

    def blocks(self) -> Iterator[tuple[str, int, bytes]]:
        """Yield the file, offset and bytes of each block of MCAP that matches its seal."""
        try:
            with self._archive.open(SEALS) as file:
                if header := self._header(file):
                    yield from self._follow(self._signed_lines(file, header))
                    self._check_files()
        except FileNotFoundError:
            self._findings.fail(Check.FILES, f"{SEALS} is missing, so nothing is signed")
        except InputError:
            raise
        except READ_ERRORS as error:
            self._findings.fail(Check.BYTES, f"{SEALS} cannot be read: {error}")
        finally:
            if self._open:
                self._open[1].close()

    def _header(self, file: IO[bytes]) -> bytes | None:
        line = file.readline(_LONGEST_LINE)
        if not (match := _HEADER.fullmatch(line)):
            self._findings.fail(Check.SIGNATURE, f"{SEALS} does not begin with a signed header")
            return None
        self.version, self.id, self.key = int(match[1]), match[2].decode(), match[3].decode()
        self._public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.key))
        if not self._signed(line):
            self._findings.fail(Check.SIGNATURE, f"{SEALS} line 1 does not match its signature")
        elif self.version not in VERSIONS:
            raise InputError(
                f"{self._archive.path}: evidence format {self.version} needs a newer Interlock; "
                f"this one reads up to format {VERSIONS[-1]}"
            )
        if bytes.fromhex(self.key) not in self._trusted:
            self._findings.unknown(
                Check.KEY,
                f"signed by an unknown key, {self.key}; get the signer's public key from them and "
                "pass it with --key",
            )
        return line

    def _signed(self, line: bytes) -> bool:
        if not _SIGNATURE.fullmatch(line[-130:]):
            return False
        try:
            self._public.verify(bytes.fromhex(line[-129:-1].decode()), line[:-130])
        except InvalidSignature:
            return False
        return True

    def _signed_lines(self, file: IO[bytes], previous: bytes) -> Iterator[tuple[int, bytes]]:
        """Yield the lines that the key vouches for, and report the others.

        A line holds the digest of the one before, so one signature vouches for an unbroken stretch.
        """
        number, bad = 1, 0
        lines = iter(lambda: file.readline(_LONGEST_LINE), b"")
        while window := list(islice(lines, _WINDOW)):
            if self._torn(window[-1]):
                window.pop()
            linked = [
                line[-194:-130] == hashlib.sha256(before).hexdigest().encode()
                for before, line in zip([previous, *window], window, strict=False)
            ]
            signed = [False] * len(window)
            vouched = False
            for index in reversed(range(len(window))):
                signed[index] = vouched or self._signed(window[index])
                vouched = signed[index] and linked[index]
            after_bad = False
            for line, is_signed, is_linked in zip(window, signed, linked, strict=True):
                number, previous = number + 1, line
                if not is_signed:
                    bad += 1
                    self._findings.fail(
                        Check.SIGNATURE, f"{SEALS} line {number} does not match its signature"
                    )
                else:
                    if not is_linked and not after_bad:
                        self._findings.fail(
                            Check.CHAIN,
                            f"{SEALS} line {number} does not follow the line before it: seals "
                            "were dropped, reordered or taken from another run",
                        )
                    yield number, line
                after_bad = not is_signed
            if bad > _MOST_BAD_LINES:
                self._findings.fail(Check.CHAIN, f"{SEALS} was not read beyond line {number}")
                return

    def _torn(self, line: bytes) -> bool:
        """Whether this is the start of a last line, as a full disk leaves one."""
        if line.endswith(b"\n") or len(line) == _LONGEST_LINE or self._signed(line[:-1] + b"\n"):
            return False
        self._marks.add(b"torn")
        return True

    def _follow(self, lines: Iterator[tuple[int, bytes]]) -> Iterator[tuple[str, int, bytes]]:
        for number, line in lines:
            self.seals += 1
            if self._ended():
                self._findings.fail(Check.CHAIN, f"{SEALS} line {number} comes after the end")
            if match := _DATA.match(line):
                name, start = os.fsdecode(unquote_to_bytes(match[1])), int(match[2])
                if block := self._check_block(name, start, int(match[3]), match[4].decode()):
                    yield name, start, block
            elif (word := line.partition(b" ")[0]) in _MARKS:
                self._marks.add(word)
            else:
                self._findings.fail(Check.FORMAT, f"{SEALS} line {number} is no known statement")

    def _ended(self) -> bool:
        return b"end" in self._marks or b"abandoned" in self._marks

    def _check_block(self, name: str, start: int, end: int, digest: str) -> bytes | None:
        expected = self.covered.get(name, 0)
        self.covered[name] = max(expected, end)
        if start != expected or end < start:
            self._damage(name, Check.CHAIN, f"has no seal, in order, for the bytes from {expected}")
            if not expected < start <= end:
                return None
        if end > self._archive.sizes.get(name, -1):
            return None
        is_mcap = name.startswith("record/") and name.endswith(".mcap")
        if is_mcap and end - start > LARGEST_BLOCK:
            self._damage(name, Check.FORMAT, f"has a block of over {LARGEST_BLOCK >> 20} MB")
            return None
        found, block = hashlib.sha256(), b""
        try:
            file = self._seek(name, start)
            for position in range(start, end, step := LARGEST_BLOCK if is_mcap else 1 << 20):
                found.update(block := file.read(min(step, end - position)))
        except READ_ERRORS as error:
            self._damage(name, Check.BYTES, f"cannot be read from byte {start}: {error}")
            return None
        if found.hexdigest() != digest:
            self._damage(name, Check.BYTES, f"was changed between bytes {start} and {end}")
            return None
        return block if is_mcap else None

    def _seek(self, name: str, position: int) -> IO[bytes]:
        if self._open and self._open[0] != name:
            self._open[1].close()
            self._open = None
        self._open = self._open or (name, self._archive.open(name))
        if self._open[1].tell() != position:
            self._open[1].seek(position)
        return self._open[1]

    def _damage(self, name: str, check: Check, what: str) -> None:
        self.damaged.add(name)
        self._findings.fail(check, f"{name} {what}")

    def _check_files(self) -> None:
        whole = b"end" in self._marks and not self.resumed
        loose = 0
        for name, covered in self.covered.items():
            size = self._archive.sizes.get(name)
            if size is None:
                self._damage(name, Check.FILES, "is missing")
            elif size < covered:
                self._damage(name, Check.BYTES, f"was cut from {covered} bytes to {size}")
            elif size > covered and (whole or not name.startswith("record/")):
                self._damage(name, Check.BYTES, f"has {size - covered} bytes more than were signed")
            else:
                loose += size - covered
        for name in sorted(self._archive.sizes.keys() - self.covered.keys() - {SEALS}):
            if whole and name.startswith("record/") and not name.startswith("record/."):
                self._damage(name, Check.FILES, "was added to the record")
            else:
                self.unsigned.append(name)
        if self._ended() and b"torn" in self._marks:
            self._findings.fail(Check.CHAIN, f"{SEALS} has bytes after the end")
        if not whole:
            how = "interrupted, and taken up again" if self.resumed else "cut short"
            rest = f"; {loose} bytes that were never sealed are ignored" if loose else ""
            self._findings.unknown(Check.COMPLETE, f"the record was {how}{rest}")
