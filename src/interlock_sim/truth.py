"""What really happened in a simulated run, in a file that no node reads.

The file is one line of JSON, which holds the bodies' shapes, and then rows of little-endian
float64: time, held body, joint positions, velocities and targets, and each moving body's position
and quaternion (w, x, y, z). It can be read while it grows, and after its writer was killed.
"""

import json
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.config.reading import blame
from interlock.errors import InputError

FILE_NAME = "truth.bin"
VERSION = 1


class BodyKind(StrEnum):
    LINK = "link"
    OBJECT = "object"


@dataclass(frozen=True, eq=False)
class Body:
    """One rigid thing: a robot's link, a piece of scenery or a loose object."""

    name: str
    kind: BodyKind
    shapes: tuple[Array, ...]
    """Solid convex pieces, each (n, 3) vertices in the body's frame."""
    fixed: Array | None = None
    """The 4×4 pose of a body that cannot move."""
    colour: tuple[float, float, float] = (0.92, 0.92, 0.94)


class TruthWriter:
    def __init__(self, folder: Path, joint_names: tuple[str, ...], bodies: list[Body]) -> None:
        described = [
            {
                "name": body.name,
                "kind": body.kind,
                "shapes": [shape.tolist() for shape in body.shapes],
                "fixed": None if body.fixed is None else body.fixed.tolist(),
                "colour": body.colour,
            }
            for body in bodies
        ]
        header = {"version": VERSION, "joint_names": joint_names, "bodies": described}
        self._file = (folder / FILE_NAME).open("wb")
        self._file.write(json.dumps(header).encode() + b"\n")

    def write(
        self, time: float, held: int, q: Array, velocity: Array, target: Array, poses: Array
    ) -> None:
        """Add a row. `held` indexes the bodies, or is -1; `poses` is (moving bodies, 7)."""
        row = np.concatenate(((time, held), q, velocity, target, poses.ravel()), dtype="<f8")
        self._file.write(row.tobytes())

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True, eq=False)
class Truth:
    """A run's bodies and their motion. Arrays have one row for each of `times`."""

    joint_names: tuple[str, ...]
    bodies: tuple[Body, ...]
    times: Array
    q: Array
    velocity: Array
    target: Array
    """Where the servos were told to be."""
    holding: Array
    """The index of the body between the fingers, or -1."""
    placements: Array
    """(rows, moving bodies, 7): position, and quaternion (w, x, y, z)."""

    @classmethod
    def load(cls, folder: Path | str) -> "Truth":
        path = Path(folder) / FILE_NAME
        with blame(path):
            try:
                return cls.parse(path.read_bytes())
            except OSError as error:
                raise InputError(error.strerror) from None

    @classmethod
    def parse(cls, content: bytes) -> "Truth":
        line, _, data = content.partition(b"\n")
        try:
            header = json.loads(line)
            if header["version"] == VERSION:
                return cls._from_parts(header, data)
        except (ValueError, KeyError, TypeError):
            raise InputError("not a simulator's truth file") from None
        raise InputError(f"the truth file has version {header['version']!r}, not {VERSION}")

    @classmethod
    def _from_parts(cls, header: dict[str, Any], data: bytes) -> "Truth":
        bodies = tuple(
            Body(
                body["name"],
                BodyKind(body["kind"]),
                tuple(np.array(shape) for shape in body["shapes"]),
                None if body["fixed"] is None else np.array(body["fixed"]),
                tuple(body["colour"]),
            )
            for body in header["bodies"]
        )
        joints, moving = len(header["joint_names"]), sum(body.fixed is None for body in bodies)
        width = 2 + 3 * joints + 7 * moving
        count = len(data) // (8 * width)
        rows = np.frombuffer(data, "<f8", count * width).reshape(count, width)
        q, velocity, target, poses = np.split(rows[:, 2:], joints * np.arange(1, 4), axis=1)
        names, poses = tuple(header["joint_names"]), poses.reshape(count, moving, 7)
        return cls(names, bodies, rows[:, 0], q, velocity, target, rows[:, 1], poses)

    @cached_property
    def tracks(self) -> dict[str, Array]:
        """Each body's (rows, 4, 4) poses in the world."""
        tracks = {}
        moving = iter(self.placements.swapaxes(0, 1))
        for body in self.bodies:
            if body.fixed is not None:
                tracks[body.name] = np.broadcast_to(body.fixed, (len(self.times), 4, 4))
                continue
            rows = next(moving).copy()
            track = tracks[body.name] = np.tile(np.eye(4), (len(rows), 1, 1))
            track[:, :3, 3] = rows[:, :3]
            track[:, :3, :3] = Rotation.from_quat(rows[:, 3:], scalar_first=True).as_matrix()
        return tracks

    def row(self, time: float) -> int:
        """The row nearest to a time."""
        return int(np.abs(self.times - time).argmin())

    def poses(self, row: int) -> dict[str, Array]:
        return {name: track[row] for name, track in self.tracks.items()}

    def held(self, row: int) -> str | None:
        index = int(self.holding[row])
        return self.bodies[index].name if index >= 0 else None
