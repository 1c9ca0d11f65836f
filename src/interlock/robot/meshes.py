"""Reads mesh files with trimesh, as ROS reads them, and refuses the damaged ones."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np
import trimesh
from lxml import etree

from interlock.errors import InputError
from interlock.robot.hulls import solid_hull
from interlock.robot.markup import parse_xml

MAX_TRIANGLES = 2_000_000


def read_mesh(path: Path, content: bytes) -> trimesh.Trimesh:
    """Return every triangle in the file, in metres where the format has units."""
    kind = path.suffix[1:].lower()
    try:
        _check_whole(kind, content)
        if kind == "dae":
            return _collada(content)
        if kind == "stl":
            content = _whole_stl(content)
        resolver = trimesh.resolvers.FilePathResolver(str(path))
        scene = trimesh.load_scene(
            BytesIO(content), kind, resolver=resolver, process=False, skip_materials=True
        )
        if kind == "3mf":
            scene = scene.convert_units("meters")
        mesh: trimesh.Trimesh = scene.to_mesh()
        if kind == "obj":
            _check_obj(content, mesh)
    except InputError:
        raise
    except Exception as error:  # Each format's parser fails in its own way.
        problem = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"is damaged or cut short ({problem})") from None
    return mesh


def checked_mesh(vertices: np.ndarray, faces: np.ndarray) -> trimesh.Trimesh:
    """Return a mesh whose coincident vertices are merged."""
    if not 0 < len(faces) <= MAX_TRIANGLES:
        raise InputError(f"has {len(faces):,} triangles, and needs from 1 to {MAX_TRIANGLES:,}")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError("is damaged or cut short (a face names a missing vertex)")
    if not np.isfinite(vertices[faces]).all():
        raise InputError("has a vertex that is not a finite number")
    mesh = trimesh.Trimesh(vertices, faces)
    mesh.remove_unreferenced_vertices()
    return mesh


def _whole_stl(content: bytes) -> bytes:
    """The file without the padding that some exporters add. trimesh would accept a cut one."""
    size = 84 + 50 * int.from_bytes(content[80:84], "little")
    if size <= len(content):
        return content[:size]
    tail = content[-1000:].lower()
    if tail.rfind(b"endsolid") <= tail.rfind(b"endfacet"):
        raise ValueError("neither a whole binary STL nor one that ends in endsolid")
    return content


def _check_whole(kind: str, content: bytes) -> None:
    """trimesh returns the first part of a cut OFF or PLY without complaint."""
    if kind == "off":
        lines = [words for line in content.splitlines() if (words := line.split(b"#")[0].split())]
        counts = lines[0][1:] or lines.pop(1)
        if len(lines) <= int(counts[0]) + int(counts[1]):
            raise ValueError("fewer rows than its header gives")
    elif kind == "ply":
        header, _, body = content.partition(b"end_header")
        lines = [line.split() for line in header.splitlines()]
        rows = sum(int(words[2]) for words in lines if words[:1] == [b"element"])
        if b"format ascii" in header and len(body.strip().splitlines()) < rows:
            raise ValueError("fewer rows than its header gives")


def _check_obj(content: bytes, mesh: trimesh.Trimesh) -> None:
    """OBJ has no counts and no end mark, so a cut shows only in what is left over."""
    lines = re.findall(rb"^[ \t]*([vf])[ \t]+([^#\r\n]*)", content, re.MULTILINE)
    if not lines or lines[-1][0] == b"v":
        raise ValueError("it ends before its faces")
    if not checked_mesh(mesh.vertices, mesh.faces).is_watertight:
        given = np.array([line.split()[:3] for tag, line in lines if tag == b"v"], dtype=float)
        lost = solid_hull(given).volume > 1.001 * solid_hull(mesh.triangles.reshape(-1, 3)).volume
        # Exporters end every line. Only a small file may have been typed.
        if lost or (len(mesh.faces) > 50 and not content[-1:].isspace()):
            raise ValueError("its surface is left open")


def _collada(content: bytes) -> trimesh.Trimesh:
    """trimesh's own reader drops geometry that it cannot parse, so pycollada is called directly.

    As in RViz, MoveIt and Pinocchio, <unit> is applied and <up_axis> is not.
    """
    import collada

    root = parse_xml(content, long_text=True)
    for name in ("images", "effects", "materials", "lights", "cameras"):
        for element in root.findall(f"{{*}}library_{name}"):
            root.remove(element)
    for tag in ("bind_material", "instance_light", "instance_camera"):
        for element in list(root.iter(f"{{*}}{tag}")):
            element.getparent().remove(element)
    document = collada.Collada(BytesIO(etree.tostring(root)))
    triangles = [np.empty((0, 3, 3))]
    for geometry in (document.scene or document.scenes[0]).objects("geometry"):
        for primitive in geometry.primitives():
            if len(primitive) and not isinstance(primitive, collada.lineset.BoundLineSet):
                faces = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
                triangles.append(faces.vertex[faces.vertex_index])
    vertices = np.concatenate(triangles).reshape(-1, 3) * (document.assetInfo.unitmeter or 1.0)
    return trimesh.Trimesh(vertices, np.arange(len(vertices)).reshape(-1, 3), process=False)
