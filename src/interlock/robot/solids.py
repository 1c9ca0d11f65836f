"""Turns a shape into convex pieces that cover it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from interlock.arrays import Array
from interlock.config.reading import blame, choose
from interlock.errors import InputError
from interlock.files import read_limited
from interlock.robot import transforms
from interlock.robot.addresses import Finder
from interlock.robot.cache import cached
from interlock.robot.description import MAX_SIZE, Rows, Shape, ShapeKind, as_rows
from interlock.robot.primitives import primitive

MESH_FORMATS = (".stl", ".obj", ".dae", ".ply", ".off", ".glb", ".gltf", ".3mf")
MAX_MESH_BYTES = 100_000_000
LINK_PIECES = 12
FIXTURE_PIECES = 48
_PIECES = TypeAdapter(list[Rows])


def convex_pieces(
    shape: Shape, finder: Finder | None = None, split: bool | None = True, most: int = LINK_PIECES
) -> list[Array]:
    """Return the (n, 3) vertices of each piece, placed at the shape's pose.

    A mesh becomes up to `most` pieces if `split` is true; if it is None, only when clearly concave.
    """
    if shape.kind is not ShapeKind.MESH:
        pieces = [primitive(shape.kind, tuple(max(size, 1e-5) for size in shape.size))]
    elif shape.vertices:
        mesh = np.array(shape.vertices), np.array(shape.faces, dtype=np.int64)
        pieces = _split([part.tobytes() for part in mesh], lambda: mesh, shape.size, split, most)
    else:
        path = (finder or Finder())(shape.address)
        content = read_limited(path, MAX_MESH_BYTES)
        with blame(f"mesh {path}"):
            kind = choose("format", path.suffix.lower(), MESH_FORMATS)
            if kind == ".gltf":
                # Its triangles are in other files, so its own bytes would be no key.
                mesh = _read(path, content)
                key = [part.tobytes() for part in mesh]
                pieces = _split(key, lambda: mesh, shape.size, split, most)
            else:
                key = [kind.encode(), content]
                pieces = _split(key, lambda: _read(path, content), shape.size, split, most)
    return [transforms.apply(np.array(shape.pose), piece) for piece in pieces]


def _read(path: Path, content: bytes) -> tuple[np.ndarray, np.ndarray]:
    from interlock.robot.meshes import read_mesh

    mesh = read_mesh(path, content)
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)


def _split(
    key: list[bytes],
    read: Callable[[], tuple[np.ndarray, np.ndarray]],
    scale: tuple[float, ...],
    split: bool | None,
    most: int,
) -> list[Array]:
    def compute() -> list[Rows]:
        from interlock.robot.concave import split_mesh
        from interlock.robot.hulls import covering_vertices
        from interlock.robot.meshes import checked_mesh

        vertices, faces = read()
        mesh = checked_mesh(vertices.reshape(-1, 3) * scale, faces)
        if mesh.extents.max() > MAX_SIZE:
            size = f"{mesh.extents.max():.0f} m across"
            raise InputError(f"is {size}; if it is in millimetres, give it a scale of 0.001")
        sets = [mesh.vertices] if split is False else split_mesh(mesh, most, split is None)
        return [as_rows(covering_vertices(points)) for points in sets]

    if not all(scale):
        raise InputError("has a scale of zero")
    options = repr((scale, split, most)).encode()
    return [np.array(rows) for rows in cached("pieces", [*key, options], _PIECES, compute)]
