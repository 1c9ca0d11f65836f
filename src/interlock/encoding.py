"""The one canonical encoding of records, which digests and MACs cover.

A record is its fields in order, with no padding, little-endian. Integers are int64 and floats are
float64. Text (UTF-8), bytes and tuples start with a uint32 length, an array with its number of axes
and their sizes, and an optional value with a flag.
"""

import hashlib
import math
from collections.abc import Callable, Collection
from dataclasses import fields, is_dataclass
from enum import StrEnum
from functools import cache
from struct import Struct, error, pack, unpack_from
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from interlock.arrays import Array
from interlock.errors import InputError

T = TypeVar("T")
Writer = Callable[[Any], bytes]
Reader = Callable[[bytes, int], tuple[Any, int]]
"""Takes the data and an offset; gives the value and the next offset."""

_LENGTH = Struct("<I")
_NUMBERS = {bool: Struct("<?"), int: Struct("<q"), float: Struct("<d")}


def encode(record: Any, without: frozenset[str] = frozenset()) -> bytes:
    """The record's canonical bytes, leaving out the named top-level fields."""
    kind: type = type(record)
    return _record(kind, without)[0](record)


def decode(kind: type[T], data: bytes) -> T:
    """The inverse of `encode`. Arrays are read-only."""
    key: type = kind
    try:
        record: T
        record, end = _record(key, frozenset())[1](data, 0)
    except (error, ValueError, IndexError, OverflowError) as cause:
        raise InputError(f"these bytes are not a {kind.__name__}: {cause}") from None
    if end != len(data):
        raise InputError(f"these bytes are not a {kind.__name__}: their length is wrong")
    return record


def digest(record: Any, without: frozenset[str] = frozenset()) -> str:
    """SHA-256, in hex, of the record's class name and canonical bytes."""
    name = _write_text(type(record).__name__)
    return hashlib.sha256(name + encode(record, without)).hexdigest()


@cache
def layout(kind: type) -> tuple[tuple[str, Any], ...]:
    """The name and type of each field of a record class, in order."""
    hints = get_type_hints(kind)
    return tuple((field.name, hints[field.name]) for field in fields(kind) if field.init)


def record_reader(kind: type, readers: dict[str, Reader]) -> Reader:
    """Reads these fields in order, in this encoding or in another."""
    steps = tuple(readers.items())

    def read(data: bytes, at: int) -> tuple[Any, int]:
        values = {}
        for name, reader in steps:
            values[name], at = reader(data, at)
        return kind(**values), at

    return read


def sequence_reader(counter: Reader, reader: Reader) -> Reader:
    """Reads a count, and then that many items."""

    def read(data: bytes, at: int) -> tuple[tuple[Any, ...], int]:
        (count, at), items = counter(data, at), []
        # A stored definition may describe items of no bytes, which would never run out.
        if count > len(data) - at:
            raise ValueError("a sequence is longer than its data")
        for _ in range(count):
            item, at = reader(data, at)
            items.append(item)
        return tuple(items), at

    return read


@cache
def _record(kind: type, without: Collection[str]) -> tuple[Writer, Reader]:
    codecs = [(name, *_codec(hint)) for name, hint in layout(kind) if name not in without]

    def write(record: Any) -> bytes:
        return b"".join([writer(getattr(record, name)) for name, writer, _ in codecs])

    return write, record_reader(kind, {name: reader for name, _, reader in codecs})


def _codec(hint: Any) -> tuple[Writer, Reader]:
    if hint == Array:
        return _write_array, _read_array
    if hint in _NUMBERS:
        number = _NUMBERS[hint]
        return number.pack, lambda data, at: (number.unpack_from(data, at)[0], at + number.size)
    if hint is bytes:
        return _write_bytes, _read_bytes
    if get_origin(hint) is tuple:
        return _sequence(*_codec(get_args(hint)[0]))
    if get_origin(hint) is UnionType:
        return _optional(*_codec(get_args(hint)[0]))
    if hint is str or issubclass(hint, StrEnum):
        return _write_text, _text_reader(hint)
    if isinstance(hint, type) and is_dataclass(hint):
        return _record(hint, frozenset())
    raise TypeError(f"a record cannot hold a {hint}")


def _write_bytes(value: bytes) -> bytes:
    return _LENGTH.pack(len(value)) + value


def _read_bytes(data: bytes, at: int) -> tuple[bytes, int]:
    end = at + 4 + _LENGTH.unpack_from(data, at)[0]
    return data[at + 4 : end], end


def _write_text(value: str) -> bytes:
    data = value.encode()
    return _LENGTH.pack(len(data)) + data


def _text_reader(kind: type[str]) -> Reader:
    def read(data: bytes, at: int) -> tuple[str, int]:
        value, at = _read_bytes(data, at)
        return kind(value.decode()), at

    return read


def _write_array(value: Array) -> bytes:
    array = np.asarray(value, dtype="<f8")
    return pack(f"<B{array.ndim}I", array.ndim, *array.shape) + array.tobytes()


def _read_array(data: bytes, at: int) -> tuple[Array, int]:
    shape = unpack_from(f"<{data[at]}I", data, at + 1)
    start = at + 1 + 4 * len(shape)
    end = start + 8 * math.prod(shape)
    # The slice is a copy, which aligns the numbers and lets the rest of the data go.
    return np.frombuffer(data[start:end], "<f8").reshape(shape or 1), end


def _sequence(writer: Writer, reader: Reader) -> tuple[Writer, Reader]:
    read = sequence_reader(lambda data, at: (_LENGTH.unpack_from(data, at)[0], at + 4), reader)
    return lambda items: _LENGTH.pack(len(items)) + b"".join(map(writer, items)), read


def _optional(writer: Writer, reader: Reader) -> tuple[Writer, Reader]:
    return (
        lambda value: b"\0" if value is None else b"\1" + writer(value),
        lambda data, at: reader(data, at + 1) if data[at] else (None, at + 1),
    )
