"""What a contract's actions and observations share: units, scales, axes and frames."""

import math
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator

from interlock.config.reading import Section, choose
from interlock.config.values import Name, Number

LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
ANGLES = {"rad": 1.0, "deg": math.pi / 180}
PLANAR, BLADE = ("x", "y", "yaw"), "blade"


class Frame(StrEnum):
    BASE = "base"
    WORLD = "world"
    TOOL = "tool"


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


Names = Annotated[tuple[Name, ...], BeforeValidator(listed)]
Numbers = Annotated[tuple[Number, ...], BeforeValidator(listed)]
"""One number for all columns, or one for each."""


class Scaled(Section):
    """A policy's number stands for `number * scale + offset`, in `units`."""

    units: Names = ()
    scale: Numbers = (1.0,)
    offset: Numbers = (0.0,)

    def unit(self, kind: dict[str, float]) -> str:
        """Its unit among `LENGTHS` or `ANGLES`, without any "/s"."""
        given = (unit.removesuffix("/s") for unit in self.units)
        return next((unit for unit in given if unit in kind), next(iter(kind)))

    def _check_units(self, per_second: bool) -> None:
        kinds = [[unit + "/s" * per_second for unit in kind] for kind in (LENGTHS, ANGLES)]
        for unit in self.units:
            choose("unit", unit, kinds[0] + kinds[1])
        if any(sum(unit in kind for unit in self.units) > 1 for kind in kinds):
            raise ValueError("units: give at most one of length and one of angle")

    def _check_numbers(self, width: int, key: str, ends: tuple[Numbers, Numbers] | None) -> None:
        lists = [
            ("scale", self.scale),
            ("offset", self.offset),
            *((key, end) for end in ends or ()),
        ]
        for name, numbers in lists:
            if len(numbers) not in (1, width):
                wanted = f"1 or {width} numbers" if width > 1 else "1 number"
                raise ValueError(f"{name}: should have {wanted}, not {len(numbers)}")
        if 0 in self.scale:
            raise ValueError("scale: should not be 0")
        count = max(map(len, ends)) if ends else 0
        if ends and any(each(ends[0], i) > each(ends[1], i) for i in range(count)):
            raise ValueError(f"{key}: should be [lowest, highest]")


def each(numbers: tuple[float, ...], index: int) -> float:
    return numbers[index % len(numbers)]


def check_axes(key: str, axes: tuple[str, ...], choices: tuple[str, ...]) -> None:
    if not 0 < len(axes) == len(set(axes) & set(choices)):
        raise ValueError(f"{key}: should list some of {', '.join(choices)}, each once")
