"""One kind of record over time. The bytes wait on disk, so a long run takes little memory."""

import os
import tempfile
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Generic, TypeVar

import numpy as np

from interlock.arrays import Array
from interlock.evidence.recording import Recording
from interlock.evidence.verify.messages import Batch, Channel, Offsets

T = TypeVar("T")


class Spool:
    """A list of byte strings in a nameless file. One thread appends, and any may read."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", [0])

    def extend(self, items: Sequence[bytes | memoryview]) -> None:
        self._file.writelines(items)
        self._file.flush()
        self._offsets.extend(list(accumulate(map(len, items), initial=self._offsets[-1]))[1:])

    def read(self, first: int, last: int) -> list[bytes]:
        """The items from `first` up to `last`."""
        offsets = self._offsets[first : last + 1]
        data = os.pread(self._file.fileno(), offsets[-1] - offsets[0], offsets[0])
        return [data[begin - offsets[0] : end - offsets[0]] for begin, end in pairwise(offsets)]


class Series(Generic[T]):
    def __init__(self, recording: Recording, kind: type[T]) -> None:
        self._recording, self._kind, self._spool = recording, kind, Spool()
        self.times = array("d")
        """They never fall: what follows a clock's jump back shares the time that it jumped from."""

    def add(self, batch: Batch, channel: Channel, rows: Offsets, times: Array) -> None:
        """Keep these rows of a channel. `times` has one entry for each of its messages."""
        data = memoryview(batch.data)
        begins, ends = batch.starts[channel][rows].tolist(), batch.ends(channel)[rows].tolist()
        self._spool.extend([data[begin:end] for begin, end in zip(begins, ends, strict=True)])
        latest = self.times[-1] if self.times else -np.inf
        self.times.extend(np.maximum.accumulate(np.maximum(times[rows], latest)).tolist())

    def count(self, time: float) -> int:
        """How many there had been by then."""
        # The record keeps nanoseconds, and stamps are floats.
        return bisect_right(self.times, time + 1e-6)

    def at(self, time: float) -> T | None:
        """The newest by then."""
        count = self.count(time)
        return self[count - 1] if count else None

    def between(self, first: int, last: int) -> list[T]:
        return [self._recording.decode(self._kind, one) for one in self._spool.read(first, last)]

    def __getitem__(self, index: int) -> T:
        return self.between(index, index + 1)[0]
