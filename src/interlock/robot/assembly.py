"""Applies a robot file to a description, giving the bodies from which a Robot is built."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.reading import blame, choose
from interlock.config.robot import JointSettings, Mount, RobotFile
from interlock.errors import InputError
from interlock.robot.base import Base
from interlock.robot.description import Body, Joint, as_rows
from interlock.robot.model import Gripper, JointKind, Tracking


@dataclass
class Assembly:
    """A robot while it is put together."""

    name: str
    description: Path | None = None
    bodies: dict[str, Body] = field(default_factory=dict)
    pieces: dict[str, list[Array]] = field(default_factory=dict)
    """Convex pieces, by body."""
    settings: dict[str, JointSettings] = field(default_factory=dict)
    grippers: list[Gripper] = field(default_factory=list)
    excluded: list[tuple[str, str]] = field(default_factory=list)
    """Pairs that an SRDF or MJCF leaves out. They are advice."""
    permitted: list[tuple[str, str]] = field(default_factory=list)
    """Pairs that the robot file lets touch."""
    tracking: Tracking | None = None
    base: Base | None = None

    @property
    def joints(self) -> dict[str, Joint]:
        """The joints that move, mimics included."""
        joints = (body.joint for body in self.bodies.values())
        return {joint.name: joint for joint in joints if joint.kind is not JointKind.FIXED}

    @property
    def independent(self) -> list[str]:
        return [name for name, joint in self.joints.items() if not joint.mimic]

    def add(self, body: Body, pieces: list[Array]) -> None:
        if body.name in self.bodies:
            raise InputError(f"there are two links named {body.name!r}")
        if body.joint.kind is not JointKind.FIXED and body.joint.name in self.joints:
            raise InputError(f"there are two joints named {body.joint.name!r}")
        self.bodies[body.name] = body
        self.pieces[body.name] = pieces

    def configure(self, file: RobotFile, assemble: Callable[[str], "Assembly"]) -> None:
        """Add what the robot file gives. `assemble` loads the robots that it mounts."""
        for index, mount in enumerate(file.mounts):
            with blame(f"mounts[{index}]"):
                self._mount(mount, assemble(mount.robot))
        for index, tool in enumerate(file.tools):
            with blame(f"tools[{index}]"):
                self.add(Body(tool.name, choose("link", tool.link, self.bodies)), tool.pieces())
        for name, settings in file.joints.items():
            with blame(f"joints.{name}"):
                choose("joint", name, self.independent)
            given = settings.model_dump(exclude_none=True)
            self.settings[name] = self.settings.get(name, settings).model_copy(update=given)
        for index, gripper in enumerate(file.grippers):
            with blame(f"grippers[{index}]"):
                choose("joint", gripper.joint, self.independent)
                for link in (gripper.hand, *gripper.fingers):
                    choose("link", link, self.bodies)
            others = [other for other in self.grippers if other.joint != gripper.joint]
            self.grippers = [*others, Gripper(**gripper.model_dump())]
        for index, pair in enumerate(file.skip_pairs):
            with blame(f"skip_pairs[{index}]"):
                for link in pair:
                    choose("link", link, self.bodies)
            self.permitted.append(pair)
        if file.tracking:
            self.tracking = Tracking(**file.tracking.model_dump())
        if file.base:
            self.base = file.base.build()

    def _mount(self, mount: Mount, other: "Assembly") -> None:
        prefix = mount.prefix
        if mount.link:
            choose("link", mount.link, self.bodies)
        for body in other.bodies.values():
            joint = replace(body.joint, name=body.joint.name and prefix + body.joint.name)
            if joint.mimic:
                joint = replace(joint, mimic=replace(joint.mimic, joint=prefix + joint.mimic.joint))
            if body.parent is None:
                parent, origin = mount.link, as_rows(mount.pose.matrix @ np.array(body.origin))
            else:
                parent, origin = prefix + body.parent, body.origin
            try:
                self.add(Body(prefix + body.name, parent, origin, joint), other.pieces[body.name])
            except InputError as error:
                raise InputError(f"{error}; give this mount a `prefix`") from None
        if other.base:
            raise InputError("a mobile base cannot be mounted; give `base` in this file")
        self.settings |= {prefix + name: value for name, value in other.settings.items()}
        self.excluded += [(prefix + a, prefix + b) for a, b in other.excluded]
        self.permitted += [(prefix + a, prefix + b) for a, b in other.permitted]
        for each in other.grippers:
            fingers = tuple(prefix + finger for finger in each.fingers)
            self.grippers.append(
                replace(each, joint=prefix + each.joint, hand=prefix + each.hand, fingers=fingers)
            )
        if other.tracking:
            mine = self.tracking or other.tracking
            self.tracking = Tracking(
                max(mine.at_rest, other.tracking.at_rest),
                max(mine.per_speed, other.tracking.per_speed),
            )
