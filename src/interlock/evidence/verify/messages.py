"""Finds the messages in blocks of MCAP, many at a time, without the library that wrote them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from struct import Struct, error, unpack_from
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from interlock.evidence.verify.findings import Check, Findings

Offsets = NDArray[np.int64]

BATCH_BYTES = 16 << 20
LARGEST_CHUNK = 256 << 20
_MAGIC = b"\x89MCAP0\r\n"
_RECORD = Struct("<BQ")
_MESSAGE_HEAD = 31
"""Bytes between the start of a message record and its CDR."""


class _Op(IntEnum):
    SCHEMA = 3
    CHANNEL = 4
    CHUNK = 6
    MESSAGE_INDEX = 7
    DATA_END = 15


@dataclass(frozen=True)
class Channel:
    topic: str
    type: str
    definition: str


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive chunks, unpacked."""

    data: bytes
    starts: dict[Channel, Offsets]
    """Where each message's CDR begins, in the order of recording."""

    def numbers(self, kind: str, at: Offsets) -> NDArray[Any]:
        """The value of NumPy type `kind` at each of these offsets."""
        count = max(0, len(self.data) - np.dtype(kind).itemsize + 1)
        values: NDArray[Any] = np.ndarray((count,), kind, self.data, strides=(1,))[at]
        return values

    def ends(self, channel: Channel) -> Offsets:
        starts = self.starts[channel]
        lengths: Offsets = self.numbers("<i8", starts - _MESSAGE_HEAD + 1)
        return starts - _MESSAGE_HEAD + 9 + lengths

    def times(self, channel: Channel) -> NDArray[np.float64]:
        """When each message was recorded, in seconds."""
        return self.numbers("<u8", self.starts[channel] - 16).astype(np.float64) / 1e9

    def messages(self, channel: Channel) -> Iterator[bytes]:
        spans = zip(self.starts[channel].tolist(), self.ends(channel).tolist(), strict=True)
        return (self.data[start:end] for start, end in spans)

    def only(self, rows: dict[Channel, Offsets]) -> "Batch":
        """A copy that holds just these messages of these channels."""
        data, starts = bytearray(), {}
        for channel, chosen in rows.items():
            begins, ends = self.starts[channel][chosen] - _MESSAGE_HEAD, self.ends(channel)[chosen]
            starts[channel] = len(data) + (ends - begins).cumsum() - (ends - begins) + _MESSAGE_HEAD
            data += b"".join(self.data[begin:end] for begin, end in zip(begins, ends, strict=True))
        return Batch(bytes(data), starts)


@dataclass
class _File:
    name: str = ""
    schemas: dict[int, tuple[str, str]] = field(default_factory=dict)
    channels: dict[int, Channel] = field(default_factory=dict)


class Gatherer:
    """Takes one file's blocks in order, and gives them back as batches."""

    def __init__(self) -> None:
        self.size = 0
        self.file = _File()
        self._chunks: list[bytes] = []
        self._indexes: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
        self._unpacker = zstandard.ZstdDecompressor()

    def add(self, block: bytes, at: int) -> None:
        chunk, base = b"", self.size
        while at < len(block):
            op, length = _RECORD.unpack_from(block, at)
            start, at = at + 9, at + 9 + length
            if op == _Op.MESSAGE_INDEX:
                number = block[start] | block[start + 1] << 8
                if number not in self.file.channels:
                    self._learn(chunk)
                # After a damaged block, a channel may have lost its description.
                if number in self.file.channels:
                    self._indexes[number].append((base, block[start + 6 : at]))
            elif op == _Op.CHUNK:
                chunk, base = self._unpack(memoryview(block)[start:at]), self.size
                self._chunks.append(chunk)
                self.size += len(chunk)
                if self.size > BATCH_BYTES + 2 * LARGEST_CHUNK:
                    raise ValueError("it unpacks to too much")
            elif op == _Op.DATA_END:
                return

    def _unpack(self, record: memoryview) -> bytes:
        size, _, name_length, name = unpack_from("<QII4s", record, 16)
        packed = record[44:]
        if (name_length, name) != (4, b"zstd"):
            raise ValueError("a chunk is not compressed with zstd")
        if not zstandard.frame_content_size(packed) == size <= LARGEST_CHUNK:
            raise ValueError(f"a chunk's size is misstated, or over {LARGEST_CHUNK >> 20} MB")
        return self._unpacker.decompress(packed)

    def _learn(self, chunk: bytes) -> None:
        at = 0
        while at < len(chunk):
            op, length = _RECORD.unpack_from(chunk, at)
            start, at = at + 9, at + 9 + length
            if op == _Op.SCHEMA:
                name, _, definition = _strings(chunk, start + 2, 3)
                self.file.schemas[unpack_from("<H", chunk, start)[0]] = name, definition
            elif op == _Op.CHANNEL:
                number, schema = unpack_from("<HH", chunk, start)
                (topic,) = _strings(chunk, start + 4, 1)
                self.file.channels[number] = Channel(topic, *self.file.schemas[schema])

    def take(self) -> Batch:
        starts = {}
        for number, indexes in self._indexes.items():
            bases, entries = zip(*indexes, strict=True)
            offsets = np.frombuffer(b"".join(entries), "<i8")[1::2]
            offsets = offsets + np.repeat(bases, [len(entry) // 16 for entry in entries])
            starts[self.file.channels[number]] = offsets + _MESSAGE_HEAD
        batch = Batch(b"".join(self._chunks), starts)
        self.drop()
        for channel, offsets in starts.items():
            ends = batch.ends(channel)
            if not (
                (offsets >= _MESSAGE_HEAD) & (offsets <= ends) & (ends <= len(batch.data))
            ).all():
                raise ValueError("an index points outside its chunk")
        return batch

    def drop(self) -> None:
        self.size, self._chunks, self._indexes = 0, [], defaultdict(list)


def _strings(data: bytes, at: int, count: int) -> Iterator[str]:
    for _ in range(count):
        start, at = at + 4, at + 4 + unpack_from("<I", data, at)[0]
        yield data[start:at].decode()


def batches(blocks: Iterable[tuple[str, int, bytes]], findings: Findings) -> Iterator[Batch]:
    """Gather blocks, each given with its file and offset. Each must end where a record does."""
    gatherer = Gatherer()
    end = [("", 0, b"")]
    for source in (blocks, end):
        for name, offset, block in source:
            try:
                if name != gatherer.file.name or gatherer.size >= BATCH_BYTES:
                    if gatherer.size:
                        yield gatherer.take()
                    if name != gatherer.file.name:
                        gatherer.file = _File(name)
                if offset == 0 and name and not block.startswith(_MAGIC):
                    raise ValueError("it lacks MCAP's first bytes")
                gatherer.add(block, 0 if offset else len(_MAGIC))
            except (ValueError, LookupError, OverflowError, error, zstandard.ZstdError) as cause:
                findings.fail(
                    Check.FORMAT, f"{gatherer.file.name} is signed but malformed: {cause}"
                )
                gatherer.drop()
