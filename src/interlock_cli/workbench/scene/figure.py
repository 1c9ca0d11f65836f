"""A robot's collision hulls, which are all that the gate knows of its shape."""

from collections.abc import Collection, Sequence

import numpy as np

from interlock.arrays import Array
from interlock.records import Piece
from interlock.robot.model import Part, Robot
from interlock.robot.transforms import apply
from interlock_cli.workbench import palette
from interlock_cli.workbench.palette import Colour
from interlock_cli.workbench.scene.shapes import hulls
from interlock_cli.workbench.scene.stage import Mesh, Stage

_Solids = dict[tuple[str, int], Mesh]


class Figure:
    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self._own = self._solids(robot.parts)
        self._held: dict[bytes, _Solids] = {}
        # The tool is between the fingers, or else in the middle of the last link that has a shape.
        gripper = next(iter(robot.grippers), None)
        last = max((link for _, link in self._own), default=0)
        ends = gripper.fingers if gripper else (robot.links[last].name,)
        self._hand = robot.skeleton.index(gripper.hand) if gripper else last
        poses = robot.poses(robot.home)
        points = [
            apply(
                np.linalg.inv(poses[self._hand]) @ poses[robot.skeleton.index(one.link)],
                one.vertices,
            )
            for one in robot.parts
            if one.link in ends
        ]
        self._tip = np.append(np.vstack(points).mean(axis=0) if points else np.zeros(3), 1.0)

    def tool(self, rows: Array) -> Array:
        """Where the tool is at each configuration, in the robot's base frame."""
        return np.asarray(self.robot.poses(rows)[..., self._hand, :3, :] @ self._tip)

    def draw(
        self,
        stage: Stage,
        name: str,
        q: Array,
        base: Array,
        payload: Sequence[Part | Piece] = (),
        colour: Colour | None = None,
        opacity: float = 1.0,
        only: Collection[str] | None = None,
        marked: Collection[str] = (),
    ) -> None:
        """`only` and `marked` name links or payloads. Those that are marked are at fault."""
        key = b"".join(piece.vertices.tobytes() for piece in payload)
        if key not in self._held:
            self._held = dict(list(self._held.items())[-3:]) | {key: self._solids(payload)}
        poses = base @ self.robot.poses(q)
        groups = ("link", self._own, palette.ROBOT), ("held", self._held[key], palette.PAYLOAD)
        for group, solids, usual in groups:
            for number, ((part, link), mesh) in enumerate(solids.items()):
                if only is None or part in only:
                    tint = palette.PART if part in marked else colour or usual
                    stage.mesh(f"{name}-{group}{number}", mesh, tint, opacity, poses[link])

    def _solids(self, parts: Sequence[Part | Piece]) -> _Solids:
        return {
            (name, self.robot.skeleton.index(link)): hulls(
                one.vertices for one in parts if (one.name, one.link) == (name, link)
            )
            for name, link in dict.fromkeys((one.name, one.link) for one in parts)
        }
