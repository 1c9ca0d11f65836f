"""Reads URDF with yourdfpy, and SRDF."""

from copy import deepcopy
from io import BytesIO
from typing import Any

import numpy as np
from lxml import etree
from pydantic import TypeAdapter

from interlock.arrays import finite
from interlock.config.reading import blame, choose
from interlock.errors import InputError
from interlock.robot.cache import cached
from interlock.robot.description import (
    IDENTITY,
    Body,
    Description,
    Joint,
    Mimic,
    Rows,
    Shape,
    ShapeKind,
    as_rows,
    check_links,
)
from interlock.robot.markup import parse_plain
from interlock.robot.model import JointKind

JOINT_KINDS = {
    "fixed": JointKind.FIXED,
    "revolute": JointKind.REVOLUTE,
    "continuous": JointKind.REVOLUTE,
    "prismatic": JointKind.PRISMATIC,
}
_DESCRIPTION = TypeAdapter(Description)


def read_urdf(content: bytes) -> Description:
    return cached("urdf", [content], _DESCRIPTION, lambda: _describe(parse_plain(content)))


def read_srdf(content: bytes) -> list[tuple[str, str]]:
    """The pairs of links whose collisions an SRDF disables."""
    root = parse_plain(content)
    pairs = root.iterfind("disable_collisions")
    return [(pair.get("link1", ""), pair.get("link2", "")) for pair in pairs]


def _describe(root: Any) -> Description:
    check_links(len(root.findall("link")))
    shapes: dict[str, tuple[Shape, ...]] = {}
    for element in root.iterfind("link"):
        name = _name(element)
        with blame(f"link {name!r}"):
            if name in shapes:
                raise InputError("defined twice")
            # A link that can be seen can be hit, so its look stands in for missing geometry.
            solids = element.findall("collision") or element.findall("visual")
            shapes[name] = tuple(shape for solid in solids for shape in _shapes(solid))
    bodies = {name: Body(name, shapes=shapes[name]) for name in shapes}
    for element in root.iterfind("joint"):
        with blame(f"joint {_name(element)!r}"):
            for end in ("parent", "child"):
                if element.find(end) is None:
                    raise InputError(f"has no <{end}>")
                choose(f"{end} link", element.find(end).get("link", ""), shapes)
            joint = _parsed(element, "parent child origin axis limit mimic").joints[0]
            # Children follow the order of their joints.
            if bodies.pop(joint.child).parent is not None:
                raise InputError(f"gives link {joint.child!r} a second parent")
            bodies[joint.child] = Body(
                joint.child, joint.parent, _pose(joint.origin), _joint(joint), shapes[joint.child]
            )
    roots = [name for name, body in bodies.items() if body.parent is None]
    if len(roots) > 1:
        parents = {body.parent for body in bodies.values()}
        loose = min(reversed(roots), key=lambda name: name in parents)
        raise InputError(f"link {loose!r} is joined to nothing, so its place is unknown")
    return Description(root.get("name") or "robot", tuple(bodies.values()))


def _name(element: Any) -> str:
    if not element.get("name"):
        raise InputError(f"line {element.sourceline}: <{element.tag}> has no name")
    return str(element.get("name"))


def _parsed(element: Any, keep: str) -> Any:
    """Parse one element alone, so that errors name it, and without the children we do not use."""
    from yourdfpy import URDF

    robot = etree.Element("robot", name="one")
    copy = etree.SubElement(robot, element.tag, element.attrib)
    copy.extend(deepcopy(child) for child in element if child.tag in keep.split())
    for origin in copy.iter("origin"):
        for key in ("xyz", "rpy"):
            finite(origin.get(key, "0 0 0").split(), f"origin {key}", 3)
        if unread := sorted(set(origin.attrib) - {"xyz", "rpy"}):
            raise InputError(f"origin takes xyz and rpy, not {unread[0]}")
    try:
        file = BytesIO(etree.tostring(robot))
        return URDF.load(file, build_scene_graph=False, load_meshes=False, mesh_dir="").robot
    except KeyError as error:
        raise InputError(f"the attribute {error} is missing") from None
    except (ValueError, TypeError) as error:
        raise InputError(str(error)) from None


def _pose(origin: Any) -> Rows:
    return IDENTITY if origin is None else as_rows(origin)


def _joint(joint: Any) -> Joint:
    kind = JOINT_KINDS[choose("type", str(joint.type), JOINT_KINDS)]
    if kind is JointKind.FIXED:
        return Joint(joint.name)
    axis = finite(joint.axis, "axis", 3)
    if not axis.any():
        raise InputError("axis has no direction")
    limit, continuous = joint.limit, joint.type == "continuous"
    lower = upper = velocity = mimic = None
    if limit:
        velocity = limit.velocity if limit.velocity and 0 < limit.velocity < np.inf else None
        if not continuous:
            lower, upper = finite([limit.lower or 0, limit.upper or 0], "limit", 2).tolist()
    if joint.mimic:
        multiplier, offset = finite([joint.mimic.multiplier, joint.mimic.offset], "mimic", 2)
        mimic = Mimic(str(joint.mimic.joint), float(multiplier), float(offset))
    unit = tuple((axis / np.linalg.norm(axis)).tolist())
    return Joint(joint.name, kind, unit, lower, upper, continuous, velocity, mimic)


def _shapes(solid: Any) -> list[Shape]:
    geometries = solid.findall("geometry/*")
    if not geometries and solid.tag == "collision":
        raise InputError("a <collision> has no <geometry>")
    return [_shape(deepcopy(geometry), solid.find("origin")) for geometry in geometries]


def _shape(element: Any, origin: Any) -> Shape:
    tag = element.tag.rpartition("}")[2].rpartition(":")[2]
    choose("geometry", tag, ("box", "cylinder", "sphere", "capsule", "mesh"))
    # yourdfpy has no capsule, whose attributes are a cylinder's.
    element.tag = "cylinder" if tag == "capsule" else tag
    link = etree.Element("link", name="one")
    collision = etree.SubElement(link, "collision")
    collision.extend([] if origin is None else [deepcopy(origin)])
    etree.SubElement(collision, "geometry").append(element)
    parsed = _parsed(link, "collision").links[0].collisions[0]
    geometry, pose = parsed.geometry, _pose(parsed.origin)
    if geometry.box:
        return Shape(ShapeKind.BOX, _size(geometry.box.size, "box size", 3), pose)
    if geometry.sphere:
        return Shape(ShapeKind.ELLIPSOID, _size([geometry.sphere.radius] * 3, "radius", 3), pose)
    if geometry.cylinder:
        size = [geometry.cylinder.radius, geometry.cylinder.length]
        return Shape(ShapeKind(tag), _size(size, "radius and length", 2), pose)
    scale = 1.0 if geometry.mesh.scale is None else geometry.mesh.scale
    scales = [scale] * 3 if np.isscalar(scale) else scale
    return Shape(
        ShapeKind.MESH,
        _size(scales, "mesh scale", 3, signed=True),
        pose,
        geometry.mesh.filename or "",
    )


def _size(values: Any, name: str, count: int, signed: bool = False) -> tuple[float, ...]:
    size = tuple(finite(values, name, count).tolist())
    if min(size) < 0 and not signed:
        raise InputError(f"{name} should not be negative")
    return size
