"""Turns a shape into convex pieces that cover it."""

from io import BytesIO
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from interlock.arrays import Array
from interlock.errors import InputError
from interlock.files import read_limited
from interlock.robot import transforms
from interlock.robot.addresses import Finder
from interlock.robot.cache import cached
from interlock.robot.description import Rows, Shape, ShapeKind, as_rows
from interlock.robot.primitives import primitive

_PIECES = TypeAdapter(list[Rows])


def convex_pieces(
    shape: Shape, finder: Finder | None = None, split: bool | None = None
) -> list[Array]:
    """Return the (n, 3) vertices of each piece, placed at the shape's pose."""
    if shape.kind is ShapeKind.MESH:
        pieces = _mesh_pieces((finder or Finder())(shape.address), shape.size)
    elif min(shape.size) < 0:
        raise InputError(f"a {shape.kind} has the negative size {min(shape.size):g}")
    else:
        pieces = [primitive(shape.kind, shape.size)]
    return [transforms.apply(np.array(shape.pose), piece) for piece in pieces]


def _mesh_pieces(path: Path, scale: tuple[float, ...]) -> list[Array]:
    content = read_limited(path, 100_000_000)

    def compute() -> list[Rows]:
        import trimesh

        mesh = trimesh.load_mesh(BytesIO(content), file_type=path.suffix[1:].lower())
        return [as_rows(mesh.convex_hull.vertices * scale)]

    return [
        np.array(rows) for rows in cached("hull", [content, repr(scale).encode()], _PIECES, compute)
    ]
