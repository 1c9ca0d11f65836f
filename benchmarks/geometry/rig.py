"""Interlock, set up in a cell through its public names alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from benchmarks.geometry.cases import START_CLEARANCE, Cell
from benchmarks.geometry.depth import CX, CY, FX, FY, NOISE, Frame

import interlock
from interlock.arrays import Array

Row = dict[str, Any]
"""One line of a table of results."""

load_robot = cache(interlock.load_robot)


@dataclass(frozen=True)
class Plan:
    """How much to measure."""

    arms: tuple[str, ...]
    seeds: range
    poses: int
    """In each band and each cell. The other counts follow from it."""
    quick: bool


class Rig:
    def __init__(
        self,
        cell: Cell,
        noisy: bool,
        position_error: float = 0.0,
        angle_error: float = 0.0,
        reach: float | None = None,
    ) -> None:
        self.robot = load_robot(cell.arm.spec.robot)
        self.camera = interlock.Camera(
            FX, FY, CX, CY, NOISE * noisy, position_error=position_error, angle_error=angle_error
        )
        self.world = interlock.World(self.robot, reach=reach)
        self.world.declare_clear_around(cell.frames[0].q, START_CLEARANCE)
        self.kernel = interlock.Kernel(self.robot, self.world)
        self._rng = np.random.default_rng(cell.seed) if noisy else None

    def see(self, frames: Iterable[Frame]) -> "Rig":
        for frame in frames:
            self.world.integrate(frame.image(self._rng), self.camera, frame.pose, frame.q)
        return self

    def passes(self, rows: Array) -> bool:
        return bool(self.kernel.check_path(np.atleast_2d(rows)).outcome == "clear")


def sensor(noisy: bool) -> str:
    return "noisy" if noisy else "clean"
