"""Scenery that others drew: the solid geoms of one body of an MJCF file."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.config.reading import blame, choose
from interlock.errors import InputError
from interlock.robot.mjcf import geom_shape
from interlock.robot.solids import convex_pieces
from interlock.robot.transforms import apply
from interlock_sim.config import Imported
from interlock_sim.kinematics import body_pose


@cache
def imported_shapes(source: Imported, folder: Path) -> list[Array]:
    """Convex pieces of the body and all below it, as one rigid thing in the body's frame."""
    path = (_package_folder(source.package) if source.package else folder) / source.file
    with blame(path):
        model = _compile(path)
        names = [model.body(index).name for index in range(model.nbody)]
        root = names.index(choose("body", source.body, filter(None, names)))
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        family, shapes = {root}, []
        for body in range(root + 1, model.nbody):
            if model.body_parentid[body] in family:
                family.add(body)
        for geom in np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist():
            if (body := model.geom_bodyid[geom]) in family:
                pose = np.asarray(
                    np.linalg.solve(body_pose(data, root), body_pose(data, body)), float
                )
                # MuJoCo collides a mesh as its hull, so that is what its author meant.
                pieces = convex_pieces(geom_shape(model, geom), split=False)
                shapes += [apply(pose, piece) for piece in pieces]
        if not shapes:
            raise InputError(f"the body {source.body!r} has no geoms that collide")
    return shapes


def _package_folder(name: str) -> Path:
    spec = find_spec(name) if name.isidentifier() else None
    if not (spec and spec.submodule_search_locations):
        raise InputError(f"the Python package {name!r} is not installed")
    return Path(spec.submodule_search_locations[0])


@cache
def _compile(path: Path) -> mujoco.MjModel:
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        spec.compiler.discardvisual = True
        return spec.compile()
    except ValueError as error:
        raise InputError(" ".join(str(error).split())) from None
