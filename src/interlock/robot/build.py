"""Builds a Robot from an assembly: orders its links, resolves mimics and fills in limits."""

from collections import defaultdict

import numpy as np

from interlock.config.reading import blame, choose
from interlock.config.robot import JointSettings
from interlock.errors import InputError
from interlock.robot import transforms
from interlock.robot.assembly import Assembly
from interlock.robot.description import MAX_SIZE, Body, Joint, Mimic
from interlock.robot.model import JointKind, Link, Part, Robot, Tracking

MAX_JOINTS = 64
MAX_PARTS = 2000
# Descriptions give no accelerations, and MJCF no speeds. These are low enough for any arm.
DEFAULT_VELOCITY = {JointKind.REVOLUTE: 1.0, JointKind.PRISMATIC: 0.1}
DEFAULT_ACCELERATION = {JointKind.REVOLUTE: 2.0, JointKind.PRISMATIC: 0.5}


def build(assembly: Assembly) -> Robot:
    """Return the robot, as yet without its self-collision pairs."""
    bodies = _depth_first(assembly.bodies)
    joints = assembly.joints
    settings = defaultdict(JointSettings, assembly.settings)
    independent = set(assembly.independent)
    names = [
        body.joint.name
        for body in bodies
        if body.joint.kind is not JointKind.FIXED
        and body.joint.name in independent
        and settings[body.joint.name].locked is None
    ]
    parts = [Part(b.name, b.name, piece) for b in bodies for piece in assembly.pieces[b.name]]
    for what, count, most in (("joints", len(names), MAX_JOINTS), ("parts", len(parts), MAX_PARTS)):
        if not 0 < count <= most:
            found = f"has {count} {'moving' if what == 'joints' else 'solid'} {what}"
            raise InputError(f"{found}, and a robot needs from 1 to {most}")
    for body in bodies:
        places = np.vstack([np.array(body.origin)[:3, 3], *assembly.pieces[body.name]])
        if (size := np.abs(places).max()) > MAX_SIZE:
            raise InputError(f"link {body.name!r} reaches {size:.3g} m; is it in millimetres?")
    order = {body.name: index for index, body in enumerate(bodies)}
    links = tuple(_link(body, order, joints, names, settings) for body in bodies)
    limits = np.array([_limits(joints[name], settings[name]) for name in names])
    lower, upper, velocity, acceleration, home = limits.T.copy()
    for index, gripper in enumerate(assembly.grippers):
        with blame(f"grippers[{index}]"):
            joint = names.index(choose("joint", gripper.joint, names))
            for key, value in (("open", gripper.open), ("closed", gripper.closed)):
                _check_within(key, value, lower[joint], upper[joint])
    return Robot(
        name=assembly.name,
        joint_names=tuple(names),
        links=links,
        parts=tuple(parts),
        lower=lower,
        upper=upper,
        max_velocity=velocity,
        max_acceleration=acceleration,
        home=home,
        grippers=tuple(assembly.grippers),
        tracking=assembly.tracking or Tracking(),
        description=assembly.description,
    )


def _depth_first(bodies: dict[str, Body]) -> list[Body]:
    children = defaultdict(list)
    for body in bodies.values():
        children[body.parent].append(body)
    ordered, pending = [], children[None][::-1]
    while pending:
        ordered.append(pending.pop())
        pending += children[ordered[-1].name][::-1]
    if lost := sorted(bodies.keys() - {body.name for body in ordered}):
        raise InputError(f"link {lost[0]!r} hangs from a loop of joints; a robot must be a tree")
    return ordered


def _link(
    body: Body,
    order: dict[str, int],
    joints: dict[str, Joint],
    names: list[str],
    settings: dict[str, JointSettings],
) -> Link:
    parent = -1 if body.parent is None else order[body.parent]
    origin, joint = np.array(body.origin), body.joint
    if joint.kind is JointKind.FIXED:
        return Link(body.name, parent, origin, joint=joint.name)
    axis, drive = np.array(joint.axis), _drive(joint, joints)
    offset, locked = drive.offset - joint.zero, settings[drive.joint].locked
    if locked is None:
        index = names.index(drive.joint)
        return Link(
            body.name, parent, origin, joint.kind, joint.name, axis, index, drive.multiplier, offset
        )
    amount = drive.multiplier * locked + offset
    revolute = joint.kind is JointKind.REVOLUTE
    move = transforms.turn(axis, amount) if revolute else transforms.shift(axis * amount)
    return Link(body.name, parent, origin @ move, joint=joint.name)


def _drive(joint: Joint, joints: dict[str, Joint]) -> Mimic:
    """The joint's position in terms of an independent joint's, through any chain of mimics."""
    drive = Mimic(joint.name)
    with blame(f"joint {joint.name!r}"):
        for _ in joints:
            step = joints[drive.joint].mimic
            if step is None:
                return drive
            drive = Mimic(
                choose("joint to mimic", step.joint, joints),
                drive.multiplier * step.multiplier,
                drive.multiplier * step.offset + drive.offset,
            )
        raise InputError("its mimic joints form a loop")


def _limits(joint: Joint, settings: JointSettings) -> tuple[float, ...]:
    """Lower, upper, velocity, acceleration and home."""
    free = (-np.inf, np.inf) if joint.continuous else (joint.lower, joint.upper)
    lower = free[0] if settings.lower is None else settings.lower
    upper = free[1] if settings.upper is None else settings.upper
    with blame(f"joints.{joint.name}"):
        if lower is None or upper is None:
            raise InputError("has no limits; give its lower and upper in a robot file")
        # Past the description's limits the robot itself would stop, off the checked path.
        least, most = (
            -np.inf if free[0] is None else free[0],
            np.inf if free[1] is None else free[1],
        )
        for key, value in (("lower", settings.lower), ("upper", settings.upper)):
            if value is not None and least < most:
                _check_within(key, value, least, most)
        if lower > upper:
            raise InputError(f"lower should not exceed upper, but they are {lower:g} and {upper:g}")
        home = settings.home
        if home is None:
            home = float(np.clip(joint.zero if joint.home is None else joint.home, lower, upper))
        _check_within("home", home, lower, upper)
    velocity = settings.max_velocity or joint.max_velocity or DEFAULT_VELOCITY[joint.kind]
    acceleration = settings.max_acceleration or DEFAULT_ACCELERATION[joint.kind]
    return lower, upper, velocity, acceleration, home


def _check_within(key: str, value: float, lower: float, upper: float) -> None:
    if not lower <= value <= upper:
        raise InputError(f"{key} should be from {lower:g} to {upper:g}; found {value:g}")
