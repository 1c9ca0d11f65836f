"""What a model holds, and what Interlock would make of it. It grants nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from interlock.arrays import Array
from interlock.config.values import Solid
from interlock.errors import InputError
from interlock.files import expanded, find
from interlock.robot.load import load_robot
from interlock.robot.model import JointKind, Robot
from interlock.robot.solids import MESH_FORMATS


@dataclass(frozen=True, eq=False)
class Model:
    """A robot, or else the convex pieces of a lone mesh."""

    path: Path
    robot: Robot | None = None
    pieces: tuple[Array, ...] = ()

    def facts(self) -> dict[str, Any]:
        if not (robot := self.robot):
            size = np.ptp(np.vstack(self.pieces), axis=0)
            return {"model": self.path, "kind": "mesh", "parts": len(self.pieces), "size": size}
        kinds = {link.joint: link.kind for link in robot.links}
        limits = robot.lower, robot.upper, robot.max_velocity, robot.max_acceleration, robot.home
        keys = "lower", "upper", "max_velocity", "max_acceleration", "home"
        joints = [
            {"name": name, "kind": kinds[name]}
            | {key: v if np.isfinite(v) else None for key, v in zip(keys, values, strict=True)}
            for name, values in zip(robot.joint_names, np.transpose(limits).tolist(), strict=True)
        ]
        return {
            "model": self.path,
            "kind": "robot",
            "name": robot.name,
            "joints": joints,
            "mimics": [
                k.joint for k in robot.links if k.index >= 0 and k.joint not in robot.joint_names
            ],
            "links": [link.name for link in robot.links],
            "parts": len(robot.parts),
            "reach": robot.skeleton.reach()[1],
            "checked_pairs": robot.self_pairs,
            "skipped_pairs": robot.skipped_pairs,
        }

    def lines(self) -> Iterator[str]:
        facts = self.facts()
        if not (robot := self.robot):
            size = " × ".join(f"{edge:.3g}" for edge in facts["size"])
            yield f"{self.path.name}: a mesh of {size} m, in {facts['parts']} convex parts"
            return
        yield (
            f"{robot.name}: {len(robot.joint_names)} joints, {len(robot.links)} links, "
            f"{facts['parts']} convex parts, a reach of up to {facts['reach']:.2f} m"
        )
        width = max(map(len, robot.joint_names))
        for joint in facts["joints"]:
            unit = "m" if joint["kind"] is JointKind.PRISMATIC else "rad"
            ends = joint["lower"], joint["upper"]
            span = "continuous" if None in ends else "{:.3f} to {:.3f}".format(*ends)
            yield f"  {joint['name']:<{width}}  {span:>16}  {joint['max_velocity']:.2f} {unit}/s"
        if facts["mimics"]:
            yield f"  mimic joints: {', '.join(facts['mimics'])}"
        yield f"self-collision: {len(robot.self_pairs)} pairs checked"
        for reason, count in Counter(why for *_, why in robot.skipped_pairs).items():
            yield f"  {count} skipped: {reason}"


def load_model(name: str, arguments: Mapping[str, str]) -> Model:
    """`arguments` are a xacro's."""
    if Path(name).suffix.lower() in MESH_FORMATS:
        path = expanded(name).absolute()
        return Model(path, pieces=tuple(Solid(mesh=str(path)).pieces()))
    path = find(name, "robots")
    if arguments and path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path}: a robot file takes its arguments from `xacro_args`")
    robot = load_robot(path, arguments)
    if not robot.joint_names:
        raise InputError(f"{path}: has no joints to inspect")
    return Model(path, robot)
