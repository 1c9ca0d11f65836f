"""Reads a field of thousands of messages at once, by the definitions that the file itself holds."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interlock.evidence.verify.messages import Batch, Channel, Offsets

Columns = dict[str, NDArray[Any]]
Definitions = dict[str, list[tuple[str, str, bool]]]
"""For each type: each field's name, its type, and whether it is a sequence."""

_NUMBERS = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("bool", "uint8", "int32", "uint32", "int64", "uint64", "float32", "float64")
}
_MOST_STEPS = 20_000
_FIELD = re.compile(r"([\w/]+)(\[(?:<=\d+)?\])? (\w+)")


@lru_cache(maxsize=256)
def parse(definition: str) -> Definitions:
    """Read an MCAP `ros2msg` schema. The outermost type is named by the empty string."""
    types: Definitions = {"": []}
    fields = types[""]
    for line in definition.splitlines():
        if line.startswith("MSG: "):
            fields = types[line[5:]] = []
        elif match := _FIELD.fullmatch(line):
            fields.append((match[3], match[1], bool(match[2])))
        elif line.strip("="):
            raise ValueError(f"cannot read the field {line[:80]!r}")
    return types


class Words:
    """Numbers texts, so that tables hold only numbers. The empty text is 0."""

    def __init__(self, longest: int | None = 64) -> None:
        self.longest = longest
        self._numbers = {b"": 0}

    def number(self, text: bytes) -> int:
        return self._numbers.setdefault(text, len(self._numbers))

    def text(self, number: int) -> str:
        return list(self._numbers)[number].decode(errors="replace")


def columns(batch: Batch, channel: Channel, wanted: Collection[str], words: Words) -> Columns:
    """The `wanted` fields, as in `certificate.seq`. A sequence gives its length.

    A number in an optional record, as in `twist[].x`, is 0 where that record is absent.

    Raises ValueError or LookupError if the messages do not fit their definition.
    """
    walk = _Walk(batch, parse(channel.definition), set(wanted), words)
    origin = batch.starts[channel] + 4
    at = walk.message("", "", origin, np.zeros_like(origin))
    if walk.wanted:
        raise ValueError(f"it has no field {min(walk.wanted)}")
    if (origin + at > batch.ends(channel)).any():
        raise ValueError("a message is shorter than its fields")
    return walk.found


class _Walk:
    """Steps through the fields of many messages together. `at` counts from each one's `origin`."""

    def __init__(self, batch: Batch, types: Definitions, wanted: set[str], words: Words) -> None:
        self._batch, self._types, self._words = batch, types, words
        self._steps = 0
        self.wanted = wanted
        self.found: Columns = {}

    def message(self, kind: str, prefix: str, origin: Offsets, at: Offsets) -> Offsets:
        for name, element, many in self._types[kind]:
            if not self.wanted:
                break
            step = self._sequence if many else self._value
            at = step(element, prefix + name, origin, at)
        return at

    def _value(self, kind: str, path: str, origin: Offsets, at: Offsets) -> Offsets:
        self._steps += 1
        if self._steps > _MOST_STEPS or path.count(".") > 20:
            raise ValueError("its messages are too deeply nested")
        if kind in _NUMBERS:
            size = _NUMBERS[kind].itemsize
            at = (at + size - 1) & -size
            if path in self.wanted:
                self._keep(path, self._batch.numbers(_NUMBERS[kind].str, origin + at))
            return at + size
        if kind != "string":
            return self.message(kind, f"{path}.", origin, at)
        sizes, at = self._counts(origin, at)
        if path in self.wanted:
            self._keep(path, self._texts(origin + at, sizes))
        return at + sizes

    def _sequence(self, kind: str, path: str, origin: Offsets, at: Offsets) -> Offsets:
        counts, at = self._counts(origin, at)
        if path in self.wanted:
            self._keep(path, counts)
        if kind in _NUMBERS:
            size = _NUMBERS[kind].itemsize
            return np.where(counts > 0, ((at + size - 1) & -size) + size * counts, at)
        inner = [name for name in self.wanted if name.startswith(f"{path}[]")]
        for index in range(int(counts.max(initial=0)) if self.wanted else 0):
            rows = counts > index
            at[rows] = self._value(kind, f"{path}[]", origin[rows], at[rows])
        for name in inner:
            whole = np.zeros(len(counts))
            whole[counts > 0] = self.found.get(name, 0.0)
            self.found[name] = whole
            self.wanted.discard(name)
        return at

    def _counts(self, origin: Offsets, at: Offsets) -> tuple[Offsets, Offsets]:
        at = (at + 3) & -4
        return self._batch.numbers("<u4", origin + at).astype(np.int64), at + 4

    def _texts(self, starts: Offsets, sizes: Offsets) -> NDArray[np.int32]:
        """Neighbours mostly hold the same text, so only the changes are looked up."""
        numbers = np.zeros(len(starts), np.int32)
        if self._words.longest and sizes.max(initial=0) > self._words.longest + 1:
            raise ValueError("a name or digest is too long")
        for size in np.unique(sizes[sizes > 1]):
            rows = np.flatnonzero(sizes == size)
            texts = self._batch.numbers(f"S{size - 1}", starts[rows])
            changed = np.concatenate(([True], texts[1:] != texts[:-1]))
            found = [self._words.number(text) for text in texts[changed].tolist()]
            numbers[rows] = np.array(found)[changed.cumsum() - 1]
        return numbers

    def _keep(self, path: str, values: NDArray[Any]) -> None:
        self.found[path] = values
        self.wanted.remove(path)
