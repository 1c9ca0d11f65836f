from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interlock.arrays import Array

CELL: float

_Point: TypeAlias = tuple[float, float, float]
Finding: TypeAlias = tuple[int, float, float, int, int, float, _Point, _Point]

class Space:
    def __init__(self, value: int) -> None: ...

class Body:
    def __init__(
        self,
        parent: int,
        origin: Array,
        slides: bool,
        joint: int,
        multiplier: float,
        offset: float,
        stroke: float,
        /,
    ) -> None: ...

class Chain:
    def __init__(
        self,
        bodies: Sequence[Body],
        lower: Sequence[float],
        upper: Sequence[float],
        links: Sequence[tuple[int, Array]],
        /,
    ) -> None: ...
    def poses(self, q: Array, /) -> Array: ...
    def levers(self, body: int, radius: float, /) -> list[float]: ...

class Hull:
    def __init__(self, body: int, frame: Array, vertices: Array, planes: Array, /) -> None: ...

class Tree:
    def __init__(self, cells: Array, /) -> None: ...
    def declare_box(self, cells: Array, margin: float, /) -> None: ...
    def declare_hull(self, hull: Hull, margin: float, /) -> None: ...
    def set_boxes(self, cells: Array, space: Space, /) -> None: ...
    def set_hull(self, hull: Hull, occupied: bool, /) -> None: ...
    def states(self, points: Array, /) -> NDArray[np.uint8]: ...
    def corners(self, cells: Array, level: int, surfaces: bool, /) -> Array: ...
    def encode(self, everything: bool, /) -> NDArray[np.uint64]: ...
    def encode_used(self, outline: bool) -> NDArray[np.uint64]: ...
    def decode(self, words: NDArray[np.uint64], /) -> None: ...
    def forget(self) -> None: ...

class Reach:
    def __init__(self, centre: Sequence[float], robot: float, payload: float, /) -> None: ...

class Marks:
    def __len__(self) -> int: ...

class Integrator:
    def integrate(
        self,
        tree: Tree,
        depth: NDArray[Any],
        camera: Sequence[float],
        pose: Array,
        chain: Chain,
        q: Array,
        known: Sequence[Hull],
        put_down: Sequence[Hull],
        solid: int,
        margin: float,
        padding: float,
        blur: float,
        reach: Reach,
        /,
    ) -> Marks: ...
    def apply(self, tree: Tree, marks: Marks, reach: Reach, /) -> None: ...

class Checker:
    def __init__(
        self, chain: Chain, hulls: Sequence[Hull], parts: int, pairs: Sequence[tuple[int, int]], /
    ) -> None: ...
    def check(self, tree: Tree, waypoints: ArrayLike, margin: float, /) -> Finding | int: ...
    def check_margins(
        self,
        tree: Tree,
        waypoints: Array,
        margin: float,
        margins: Array,
        self_margins: Array,
        shift: ArrayLike,
        ignore: Sequence[Sequence[float]],
        /,
    ) -> Finding | int: ...
    def try_shifts(
        self,
        tree: Tree,
        q: Array,
        margins: ArrayLike,
        shifts: ArrayLike,
        ignore: Sequence[Sequence[float]],
        /,
    ) -> NDArray[np.bool_]: ...
    def gaps(self, tree: Tree, waypoints: Array, limit: float, world: bool, /) -> Array: ...
    def nearest(self, tree: Tree, q: Array, limit: float, own: bool, /) -> Finding | None: ...
