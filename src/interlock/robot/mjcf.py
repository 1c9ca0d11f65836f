"""Reads MJCF through MuJoCo's own compiler."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.config.reading import blame
from interlock.errors import InputError
from interlock.robot import transforms
from interlock.robot.description import Body, Description, Joint, Mimic, Shape, ShapeKind, as_rows
from interlock.robot.model import JointKind

_JOINTS = {
    int(mujoco.mjtJoint.mjJNT_HINGE): JointKind.REVOLUTE,
    int(mujoco.mjtJoint.mjJNT_SLIDE): JointKind.PRISMATIC,
}
_GEOM = mujoco.mjtGeom


def read_mjcf(path: Path, content: bytes) -> Description:
    try:
        model = _spec(path, content).compile()
    except ValueError as error:
        raise InputError(_with_link(path, content, " ".join(str(error).split()))) from None
    names = [model.body(index).name or f"body_{index}" for index in range(model.nbody)]
    bodies: list[Body] = []
    for index, name in enumerate(names):
        with blame(f"link {name!r}"):
            parent = names[model.body_parentid[index]] if index else None
            bodies += _bodies(model, index, Body(name, parent, shapes=_shapes(model, index)))
    excluded = [(names[pair >> 16], names[pair & 0xFFFF]) for pair in model.exclude_signature]
    return Description(model.names.split(b"\0")[0].decode(), tuple(bodies), tuple(excluded))


def _spec(path: Path, content: bytes) -> Any:
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    # MuJoCo picks its reader by the file's suffix.
    spec = mujoco.MjSpec.from_string(content.decode())
    spec.modelfiledir = f"{path.parent}/"
    return spec


def _with_link(path: Path, content: bytes, problem: str) -> str:
    """MuJoCo's errors name a mesh's file, so look up the body that uses it."""
    try:
        spec = _spec(path, content)
    except ValueError:
        return problem
    blamed = [mesh for mesh in spec.meshes if mesh.file and Path(mesh.file).name in problem]
    meshes = {mesh.name or Path(mesh.file).stem for mesh in blamed}
    users = [geom.parent.name for geom in spec.geoms if geom.meshname in meshes]
    return f"link {users[0]!r}: {problem}" if users else problem


def _pose(position: Array, wxyz: Array) -> Array:
    return transforms.from_quaternion(position, np.roll(wxyz, -1))


def _bodies(model: Any, index: int, body: Body) -> list[Body]:
    """MJCF lets a body have many joints, off its origin. Each of those gets a frame of its own."""
    origin = _pose(model.body_pos[index], model.body_quat[index])
    joints = np.flatnonzero(model.jnt_bodyid == index).tolist()
    if len(joints) == 1 and not model.jnt_pos[joints[0]].any():
        return [replace(body, origin=as_rows(origin), joint=_joint(model, joints[0]))]
    frames: list[Body] = []
    parent = body.parent
    for number in joints:
        joint, anchor = _joint(model, number), model.jnt_pos[number]
        place = as_rows(origin @ transforms.shift(anchor))
        frames.append(Body(f"{body.name}/{joint.name}", parent, place, joint))
        parent, origin = frames[-1].name, transforms.shift(-anchor)
    return [*frames, replace(body, parent=parent, origin=as_rows(origin))]


def _joint_name(model: Any, index: int) -> str:
    return str(model.joint(index).name or f"joint_{index}")


def _joint(model: Any, index: int) -> Joint:
    if model.jnt_type[index] not in _JOINTS:
        raise InputError("has a free or ball joint; give a file with only the fixed-base robot")
    kind, address = _JOINTS[model.jnt_type[index]], model.jnt_qposadr[index]
    limited = bool(model.jnt_limited[index])
    lower, upper = model.jnt_range[index].tolist() if limited else (None, None)
    keys = [key for key in range(model.nkey) if model.key(key).name == "home"]
    return Joint(
        _joint_name(model, index),
        kind,
        tuple(model.jnt_axis[index].tolist()),
        lower,
        upper,
        continuous=not limited and kind is JointKind.REVOLUTE,
        mimic=_mimic(model, index),
        zero=float(model.qpos0[address]),
        home=float(model.key_qpos[keys[0], address]) if keys else None,
    )


def _mimic(model: Any, index: int) -> Mimic | None:
    """A linear joint equality. The later joint follows the earlier, whichever way it is written."""
    for row in np.flatnonzero((model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & model.eq_active0):
        first, second = int(model.eq_obj1id[row]), int(model.eq_obj2id[row])
        constant, slope, *curve = model.eq_data[row, :5].tolist()
        if second < 0 or max(first, second) != index or not slope or any(curve):
            continue
        zeros = model.qpos0[model.jnt_qposadr[[first, second]]]
        offset = float(zeros[0] + constant - slope * zeros[1])
        if index == first:
            return Mimic(_joint_name(model, second), slope, offset)
        return Mimic(_joint_name(model, first), 1 / slope, -offset / slope)
    return None


def _shapes(model: Any, body: int) -> tuple[Shape, ...]:
    geoms = np.flatnonzero(model.geom_bodyid == body).tolist()
    paired = {*model.pair_geom1, *model.pair_geom2}
    solid = [g for g in geoms if model.geom_contype[g] or model.geom_conaffinity[g] or g in paired]
    # The ground is the scene's business. As with URDF, looks stand in for missing solids.
    ground = (_GEOM.mjGEOM_PLANE, _GEOM.mjGEOM_HFIELD) if body == 0 else ()
    return tuple(
        geom_shape(model, g) for g in solid or geoms if _GEOM(model.geom_type[g]) not in ground
    )


def geom_shape(model: Any, index: int) -> Shape:
    pose = as_rows(_pose(model.geom_pos[index], model.geom_quat[index]))
    x, y, z = model.geom_size[index].tolist()
    match _GEOM(model.geom_type[index]):
        case _GEOM.mjGEOM_BOX:
            return Shape(ShapeKind.BOX, (2 * x, 2 * y, 2 * z), pose)
        case _GEOM.mjGEOM_SPHERE:
            return Shape(ShapeKind.ELLIPSOID, (x, x, x), pose)
        case _GEOM.mjGEOM_ELLIPSOID:
            return Shape(ShapeKind.ELLIPSOID, (x, y, z), pose)
        case _GEOM.mjGEOM_CYLINDER:
            return Shape(ShapeKind.CYLINDER, (x, 2 * y), pose)
        case _GEOM.mjGEOM_CAPSULE:
            return Shape(ShapeKind.CAPSULE, (x, 2 * y), pose)
        case _GEOM.mjGEOM_MESH | _GEOM.mjGEOM_SDF if model.geom_dataid[index] >= 0:
            mesh = model.geom_dataid[index]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
            return Shape(
                ShapeKind.MESH, (1.0, 1.0, 1.0), pose, "", as_rows(vertices), as_rows(faces)
            )
        case other:
            raise InputError(f"has a geom of type {other.name}, which has no bounded shape")
