"""A first robot file and scene file for a description, with cautious limits."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from interlock.errors import InputError
from interlock.files import file_errors
from interlock.robot.build import DEFAULT_ACCELERATION, DEFAULT_VELOCITY
from interlock.robot.model import Gripper, JointKind, Robot
from interlock.robot.outline import Outline

_FINGER_WORDS = ("finger", "gripper", "jaw", "knuckle")

SCENE = """\
# A cell, in metres and radians. docs/configuration.md lists every key.
robot: robot.yaml
frame: {frame}  # The world's frame. Unless `base` is given, the robot's root is at its origin.

# The robot enters only space that a camera has seen empty, or that is declared so here.
# The arm hides the space behind itself, so keep this much empty around it at each start.
start_clearance: 0.05
clear:
#  - {{lower: [-{half}, -{half}, {high}], upper: [{half}, {half}, {top}]}}

# Things of known shape are checked exactly.
fixtures:
#  - {{name: table, box: [2.0, 2.0, 0.04], pose: {{position: [0.0, 0.0, -0.021]}}}}

# Give each camera's optical frame from TF, or as a pose. `interlock survey` refines it.
cameras:
#  - name: left
#    depth_topic: /left/depth/image_rect_raw
#    tf_frame: left_depth_optical_frame
#  - name: right
#    depth_topic: /right/depth/image_rect_raw
#    pose: {{position: [{half}, -{half}, {high}], look_at: [0.0, 0.0, 0.2]}}

# Where the fingers and what they hold may touch things. Without it, nothing may be touched.
# touch: {{lower: [0.2, -0.3, -0.02], upper: [{half}, 0.3, 0.2]}}

plant:
  joint_states_topic: joint_states
  trajectory_topic: joint_trajectory_controller/joint_trajectory
{grippers}
hardware:
  move: false  # Real motors move only if this is true and `interlock ready` has passed.
  # namespace: /cell
"""


def write_files(robot: Robot, model: Path, arguments: Mapping[str, str], out: Path) -> list[Path]:
    """Write robot.yaml and scene.yaml in `out`. Neither may exist."""
    if model.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{model} is already a robot file; give a URDF, xacro or MJCF")
    gripper, reach = guess_gripper(robot), robot.skeleton.reach()[1]
    action = "  # If the gripper has an action of its own, and is not in that controller:\n"
    action += "  # grippers: [{{joint: {}, action: gripper_controller/gripper_cmd}}]\n"
    files = {
        out / "robot.yaml": "\n".join(_robot_lines(robot, model, arguments, out, gripper)) + "\n",
        out / "scene.yaml": SCENE.format(
            frame=_quoted(robot.links[0].name),
            half=round(0.7 * reach, 2),
            high=round(0.5 * reach, 2),
            top=round(1.3 * reach, 2),
            grippers=action.format(_quoted(gripper.joint)) if gripper else "",
        ),
    }
    with file_errors():
        if taken := [path for path in files if os.path.lexists(path)]:
            raise InputError(f"{taken[0]} exists; give another --out, so that nothing is lost")
        out.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, encoding="utf-8")
    return list(files)


def guess_gripper(robot: Robot) -> Gripper | None:
    """The last joint, if it is named as a gripper's is or has mimics."""
    index, joint = len(robot.joint_names) - 1, robot.joint_names[-1]
    driven = [at for at, link in enumerate(robot.links) if link.index == index]
    named = any(word in joint.lower() for word in _FINGER_WORDS)
    ends = float(robot.lower[index]), float(robot.upper[index])
    if not ((named or len(driven) > 1) and np.isfinite(ends).all() and ends[0] < ends[1]):
        return None
    for at, link in enumerate(robot.links):
        if link.parent in driven and at not in driven:
            driven.append(at)
    outline, hand = Outline(robot), robot.links[robot.links[driven[0]].parent].name
    fingers = [robot.links[at].name for at in driven if robot.links[at].name in outline.links]
    if not fingers:
        return None

    def spread(position: float) -> float:
        corners = outline.corners(np.append(robot.home[:-1], position))
        own = corners[[name in (*fingers, hand) for name in outline.links]].reshape(-1, 3)
        centres = own.reshape(-1, 8, 3).mean(axis=1)
        return float(np.linalg.norm(centres[:, None] - centres, axis=-1).sum())

    closed, opened = sorted(ends, key=spread)
    return Gripper(joint, hand, tuple(fingers), opened, closed)


def _robot_lines(
    robot: Robot, model: Path, arguments: Mapping[str, str], out: Path, gripper: Gripper | None
) -> Iterator[str]:
    yield "# What the description leaves out. docs/configuration.md lists every key."
    near = Path(os.path.relpath(model.resolve(), out.resolve()))
    yield f"description: {_quoted(str(near if near.parts.count('..') < 3 else model))}"
    if arguments:
        yield f"xacro_args: {json.dumps(arguments, ensure_ascii=False)}"
    yield "\n# Cautious limits, in radians or metres and seconds. Raise them once the cell works."
    yield "# `lower` and `upper` narrow a joint's range. `home` is where a simulation starts."
    yield "joints:"
    kinds = {link.joint: link.kind for link in robot.links if link.kind is not JointKind.FIXED}
    homes = robot.home.round(4).clip(robot.lower, robot.upper)
    for name, speed, home in zip(robot.joint_names, robot.max_velocity, homes, strict=True):
        velocity = min(float(speed), DEFAULT_VELOCITY[kinds[name]])
        yield (
            f"  {_quoted(name)}: {{max_velocity: {velocity}, "
            f"max_acceleration: {DEFAULT_ACCELERATION[kinds[name]]}, home: {home}}}"
        )
    if gripper:
        yield "\n# Guessed from the names and shapes: check it. Only `fingers` may touch things."
        yield "grippers:"
        yield f"  - joint: {_quoted(gripper.joint)}"
        yield f"    hand: {_quoted(gripper.hand)}"
        yield f"    fingers: [{', '.join(map(_quoted, gripper.fingers))}]"
        yield f"    open: {gripper.open}\n    closed: {gripper.closed}"
    else:
        yield "\n# No gripper was recognised. If there is one:"
        yield "# grippers: [{joint: J, hand: LINK, fingers: [LINK, LINK], open: 0.04, closed: 0.0}]"
    yield "\n# Describe whatever is bolted on and is not in the description, such as a camera."
    tip = _quoted(robot.parts[-1].link if gripper is None else gripper.hand)
    yield f"# tools: [{{name: camera, link: {tip}, box: [0.03, 0.09, 0.03]}}]"


def _quoted(name: str) -> str:
    """Plain where YAML would read it back as the same text."""
    plain = name.isascii() and name.replace("/", "_").replace(".", "_").isidentifier()
    special = name.lower().lstrip(".") in ("null", "true", "false", "inf", "nan")
    return (
        name if plain and not special and name[0] != "." else json.dumps(name, ensure_ascii=False)
    )
