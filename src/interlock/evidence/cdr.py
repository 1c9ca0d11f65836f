"""Dataclasses as the bytes that ROS 2 sends: little-endian CDR, laid out by `schema`."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from struct import Struct, error, pack, unpack_from
from typing import Any, TypeVar

import numpy as np

from interlock.arrays import Array
from interlock.encoding import Reader, record_reader, sequence_reader
from interlock.errors import InputError
from interlock.evidence.schema import Field, Form, message_fields

T = TypeVar("T")
Writer = Callable[[bytearray, Any], None]

# A number is aligned to its size, counting from the end of this header.
_HEADER = b"\0\1\0\0"
_PADDING = [bytes(size) for size in range(8)]
_LENGTH = Struct("<I")
_CODES = {"bool": "?", "int32": "i", "uint32": "I", "int64": "q", "float32": "f", "float64": "d"}


def encode(record: Any) -> bytes:
    out = bytearray(_HEADER)
    kind: type = type(record)
    _message(kind)[0](out, record)
    return bytes(out)


def decode(kind: type[T], data: bytes) -> T:
    """The inverse of `encode`. Arrays are read-only. Garbage raises `InputError`, a ValueError."""
    key: type = kind
    try:
        if data[:2] != _HEADER[:2]:
            raise ValueError("they are not little-endian CDR")
        record: T
        record, end = _message(key)[1](data, len(_HEADER))
        # DDS may pad a sample to a multiple of four bytes.
        if not 0 <= len(data) - end < 4:
            raise ValueError("their length is wrong")
    except (error, ValueError, IndexError, OverflowError) as cause:
        raise InputError(f"these bytes are not a {kind.__name__}: {cause}") from None
    return record


@cache
def _message(kind: type) -> tuple[Writer, Reader]:
    codecs = [(field.name, *_field(field)) for field in message_fields(kind)]

    def write(out: bytearray, record: Any) -> None:
        for name, writer, _ in codecs:
            writer(out, getattr(record, name))

    return write, record_reader(kind, {name: reader for name, _, reader in codecs})


def _field(field: Field) -> tuple[Writer, Reader]:
    if field.form is Form.ARRAY:
        return _write_array, _read_array
    if field.form is Form.BYTES:
        return _write_bytes, _read_bytes
    if is_dataclass(field.kind):
        element = _message(field.kind)
    else:
        element = _text(field.kind) if field.ros == "string" else _number(_CODES[field.ros])
    if field.form is Form.ONE:
        return element
    return _sequence(*element) if field.form is Form.MANY else _optional(*_sequence(*element))


def _number(code: str) -> tuple[Writer, Reader]:
    size = Struct(f"<{code}").size
    mask, unpack = size - 1, Struct(f"<{code}").unpack_from
    packers = [Struct(f"<{(4 - at) & mask}x{code}").pack for at in range(size)]

    def write(out: bytearray, value: Any) -> None:
        out += packers[len(out) & mask](value)

    def read(data: bytes, at: int) -> tuple[Any, int]:
        at += (4 - at) & mask
        return unpack(data, at)[0], at + size

    return write, read


_write_count, _read_count = _number("I")


def _write_bytes(out: bytearray, value: bytes) -> None:
    _write_count(out, len(value))
    out += value


def _read_bytes(data: bytes, at: int) -> tuple[bytes, int]:
    size, at = _read_count(data, at)
    return data[at : at + size], at + size


def _text(kind: type) -> tuple[Writer, Reader]:
    def write(out: bytearray, value: str) -> None:
        text = value.encode()
        out += _PADDING[-len(out) & 3] + _LENGTH.pack(len(text) + 1) + text + b"\0"

    def read(data: bytes, at: int) -> tuple[Any, int]:
        start = at + (-at & 3) + 4
        end = start + _LENGTH.unpack_from(data, start - 4)[0]
        if end == start or data[end - 1]:
            raise ValueError("a string has no end")
        return kind(data[start : end - 1].decode()), end

    return write, read


def _write_array(out: bytearray, value: Array) -> None:
    array = np.asarray(value, dtype="<f8")
    _write_count(out, array.size)
    if array.size:
        out += _PADDING[(4 - len(out)) & 7]
        out += array.tobytes()
    out += pack(f"<{array.ndim + 1}I", array.ndim, *array.shape)


def _read_array(data: bytes, at: int) -> tuple[Array, int]:
    size, at = _read_count(data, at)
    start = at + ((4 - at) & 7) if size else at
    axes, at = _read_count(data, start + 8 * size)
    if axes > 8:
        raise ValueError("an array has too many axes")
    # The slice is a copy, which aligns the numbers and lets the rest of the data go.
    array = np.frombuffer(data[start : start + 8 * size], "<f8")
    # A sender may leave out the shape of a flat array.
    return array.reshape(unpack_from(f"<{axes}I", data, at) or size), at + 4 * axes


def _sequence(writer: Writer, reader: Reader) -> tuple[Writer, Reader]:
    def write(out: bytearray, items: Any) -> None:
        _write_count(out, len(items))
        for item in items:
            writer(out, item)

    return write, sequence_reader(_read_count, reader)


def _optional(writer: Writer, reader: Reader) -> tuple[Writer, Reader]:
    def read(data: bytes, at: int) -> tuple[Any, int]:
        items, at = reader(data, at)
        (item,) = items or (None,)
        return item, at

    return lambda out, item: writer(out, () if item is None else (item,)), read
