"""The robot and scene of a run, stored whole, so that the run needs no other file."""

import hashlib
import json
import math
from dataclasses import is_dataclass, replace
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np
from pydantic import PrivateAttr

from interlock.arrays import MAX_EXTENT, Array, finite, rigid
from interlock.config.contract import Contract
from interlock.config.scene import Fixture, Scene
from interlock.config.values import Solid
from interlock.encoding import layout
from interlock.errors import InputError
from interlock.robot.model import JointKind, Robot

ROBOT, SCENE = "record/robot.json", "record/scene.json"


def as_json(value: Any) -> bytes:
    return json.dumps(_plain(value), separators=(",", ":"), allow_nan=False).encode() + b"\n"


def describe(scene: Scene, robot: Robot) -> dict[str, bytes]:
    """The content of the two files."""
    content = {
        "name": scene.name,
        "settings": scene.model_dump(mode="json", exclude_none=True),
        "fixtures": [fixture.pieces() for fixture in scene.fixtures],
        "payload": scene.payload.pieces() if scene.payload else [],
    }
    return {ROBOT: as_json(replace(robot, description=None)), SCENE: as_json(content)}


def digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


class _StoredSolid(Solid):
    _pieces: list[Array] = PrivateAttr(default_factory=list)

    def pieces(self, most: int = 0) -> list[Array]:
        return self._pieces


class _StoredFixture(_StoredSolid, Fixture):
    pass


class StoredScene(Scene):
    """A scene that answers from the record, and never opens a path that the record names."""

    robot: str
    contract: Contract | None = None
    fixtures: tuple[_StoredFixture, ...] = ()
    payload: _StoredSolid | None = None
    _robot: Robot = PrivateAttr()
    _name: str = PrivateAttr()
    _settings: dict[str, Any] = PrivateAttr()

    def differs(self, other: "StoredScene", key: str) -> bool:
        """Whether another scene says something else under a top-level key."""
        return bool(self._settings.get(key) != other._settings.get(key))

    @property
    def name(self) -> str:
        return self._name

    def load_robot(self) -> Robot:
        return self._robot

    def with_robot(self, robot: Robot) -> "StoredScene":
        scene = self.model_copy()
        scene._robot = robot
        return scene


def stored(scene: Scene) -> StoredScene:
    """The scene as a run would hold it."""
    files = describe(scene, scene.load_robot())
    return restore(files[SCENE], files[ROBOT])


def restore(scene_file: bytes, robot_file: bytes) -> StoredScene:
    try:
        content = json.loads(scene_file)
        # A map's cells are in the recorded worlds, and its file may be anywhere or gone.
        scene = StoredScene.model_validate(content["settings"] | {"octomap": None, "views": None})
        scene._settings = content["settings"]
        scene._robot, scene._name = _built(Robot, json.loads(robot_file)), str(content["name"])
        shapes = (*content["fixtures"], content["payload"])
        for solid, pieces in zip((*scene.fixtures, scene.payload), shapes, strict=True):
            if solid:
                solid._pieces = [_built(Array, piece) for piece in pieces]
        _require_sound(scene)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        problem = " ".join(str(error).split())[:200]
        raise InputError(f"this version cannot read the run's robot or scene: {problem}") from None
    return scene


def _require_sound(scene: StoredScene) -> None:
    """A run may come from a stranger, and has been through none of a robot file's checks."""
    robot = scene.load_robot()
    joints = len(robot.joint_names)
    for limit in (robot.lower, robot.upper, robot.max_velocity, robot.max_acceleration, robot.home):
        if limit.shape != (joints,) or np.isnan(limit).any():
            raise ValueError("a limit is not one number for each joint")
    for number, link in enumerate(robot.links):
        rigid(link.origin, "a link's origin")
        finite([*link.axis, link.multiplier, link.offset], "a joint's axis and gearing", 5)
        driven = link.kind is JointKind.FIXED or 0 <= link.index < joints
        if not (driven and -1 <= link.parent < number):
            raise ValueError(f"the link {link.name!r} has no such parent or joint")
    solids = [solid for solid in (*scene.fixtures, scene.payload) if solid]
    pieces = [piece for solid in solids for piece in solid.pieces()]
    for vertices in (*pieces, *(part.vertices for part in robot.parts)):
        if np.abs(finite(vertices, "a hull", None, 3)).max() > MAX_EXTENT:
            raise ValueError("a hull is too large")
    if (joints and not robot.parts) or any(len(pair) != 2 for pair in robot.self_pairs):
        raise ValueError("the robot has no shape, or a pair is not of two links")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if is_dataclass(value):
        kind: type = type(value)
        return {name: _plain(getattr(value, name)) for name, _ in layout(kind)}
    # JSON has no infinity, which is the limit of a continuous joint.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _built(hint: Any, value: Any) -> Any:
    if hint == Array:
        return np.array(value, dtype=np.float64)
    if get_origin(hint) is UnionType and is_dataclass(get_args(hint)[0]) and value is not None:
        return _built(get_args(hint)[0], value)
    if get_origin(hint) is tuple:
        return tuple(_built(get_args(hint)[0], item) for item in value)
    if is_dataclass(hint) and isinstance(hint, type):
        known = [(name, kind) for name, kind in layout(hint) if name in value]
        return hint(**{name: _built(kind, value[name]) for name, kind in known})
    return hint(value) if isinstance(hint, type) else value
