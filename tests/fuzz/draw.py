"""Values from a fuzzer's bytes: mostly plausible, so that the wild ones get far."""

import math
from dataclasses import is_dataclass
from enum import Enum
from types import UnionType
from typing import get_args, get_origin

import atheris
import numpy as np

from interlock.arrays import Array
from interlock.encoding import layout

EDGES = [0.0, 1e-300, 1e-30, 1e-9, 1e-3, 0.25, 1.0, 65.0, 999.0, 1e6, 2e9, 1e30, 1e308, math.inf]
WILD = [*EDGES, *(-edge for edge in EDGES), math.nan]
NOISE = [np.random.default_rng(seed).bytes(400) for seed in range(30)]
"""Seeds for a target that only draws."""


class Draw:
    def __init__(self, data):
        self._data = atheris.FuzzedDataProvider(data)

    def __bool__(self):
        return self._data.remaining_bytes() > 0

    def below(self, count):
        return self._data.ConsumeIntInRange(0, count - 1)

    def pick(self, choices):
        return choices[self.below(len(choices))]

    def rarely(self):
        return self.below(8) == 7

    def bytes(self, count):
        return self._data.ConsumeBytes(count)

    def number(self, usual=0.0, spread=1.0):
        return self.pick(WILD) if self.rarely() else usual + spread * (self.below(256) / 128 - 1)

    def array(self, usual, spread=1.0):
        """Like `usual`, with now and then a wild value or another shape."""
        rng = np.random.default_rng(self.below(256))
        array = np.array(usual + spread * rng.uniform(-1, 1, np.shape(usual)))
        if self.rarely() and array.size:
            array.flat[self.below(array.size) :: self.pick((1, 3, array.size))] = self.pick(WILD)
        if self.below(32) == 31:
            array = np.resize(array, [self.below(5) for _ in range(self.below(4))])
        return array

    def value(self, hint):
        """Anything that a record's field of this type can hold."""
        if hint == Array:
            return self.array(np.zeros([self.below(9) for _ in range(self.below(4))]))
        if get_origin(hint) is tuple:
            return tuple(self.value(get_args(hint)[0]) for _ in range(self.below(4)))
        if get_origin(hint) is UnionType:
            return self.value(get_args(hint)[0]) if self.below(2) else None
        if is_dataclass(hint):
            return hint(**{name: self.value(kind) for name, kind in layout(hint)})
        if issubclass(hint, Enum):
            return self.pick(list(hint))
        if hint is float:
            return self.number()
        if hint is bytes:
            return self.bytes(self.below(9))
        simple = {
            bool: (False, True),
            int: (0, 1, 2, -1, 2**63 - 1, -(2**63)),
            str: ("", "x", "é\n[/b]\0", "y" * 300),
        }
        return self.pick(simple[hint])

    def edits(self, content):
        """`content` with a few bytes overwritten, at its own length."""
        changed = bytearray(content)
        for _ in range(1 + self.below(4) if content else 0):
            at, new = self.below(len(content)), self.bytes(self.pick((1, 1, 2, 4, 8)))
            changed[at : at + len(new)] = new
        return bytes(changed[: len(content)])
