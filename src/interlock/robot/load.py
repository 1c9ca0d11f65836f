"""Loads a robot from a shipped name, a robot file or a bare description."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from interlock.config.reading import blame, choose, read_yaml, validate
from interlock.config.robot import RobotFile
from interlock.errors import InputError
from interlock.files import find, read_limited
from interlock.robot.addresses import Finder
from interlock.robot.assembly import Assembly
from interlock.robot.build import build
from interlock.robot.description import Description, check_links
from interlock.robot.markup import parse_plain
from interlock.robot.model import Robot
from interlock.robot.pairs import with_pairs
from interlock.robot.solids import convex_pieces
from interlock.robot.urdf import read_srdf, read_urdf

MAX_DESCRIPTION_BYTES = 16_000_000
MAX_MOUNT_DEPTH = 4


def load_robot(name_or_path: str | Path, xacro_args: Mapping[str, str] | None = None) -> Robot:
    """Load a shipped robot, or the path of a robot file, URDF, xacro or MJCF.

    `xacro_args` are for a bare xacro. A robot file gives its own.
    """
    path = find(name_or_path, "robots")
    assembly = _assemble(path, 0, xacro_args)
    if assembly.base and not assembly.bodies:
        none = np.empty(0)
        return Robot(assembly.name, (), (), (), none, none, none, none, none, base=assembly.base)
    homed = [name for name, joint in assembly.settings.items() if joint.home is not None]
    with blame(path):
        robot = with_pairs(build(assembly), assembly.permitted, assembly.excluded, homed)
    return replace(robot, base=assembly.base)


def _assemble(path: Path, depth: int, xacro_args: Mapping[str, str] | None = None) -> Assembly:
    if depth > MAX_MOUNT_DEPTH:
        raise InputError(f"mounts are nested more than {MAX_MOUNT_DEPTH} deep")
    if path.suffix.lower() not in (".yaml", ".yml"):
        return _described(path, RobotFile(description=str(path), xacro_args=dict(xacro_args or {})))
    file = validate(RobotFile, read_yaml(path), path)
    finder = Finder(path.parent, file.package_folders)
    with blame(path):
        assembly = Assembly(path.stem)
        if file.description:
            with blame("description"):
                assembly = _described(finder(file.description), file)
        with blame("split"):
            for link in file.split or ():
                choose("link", link, assembly.bodies)
        if file.srdf:
            with blame("srdf"):
                assembly.excluded += read_srdf(_read(finder(file.srdf)))
        assembly.configure(file, lambda name: _assemble(find(name, "robots"), depth + 1))
        check_links(len(assembly.bodies))
    return replace(assembly, name=file.name or assembly.name)


def _described(path: Path, file: RobotFile) -> Assembly:
    finder = Finder(path.parent, file.package_folders)
    content = _read(path)
    with blame(path):
        description = _parse(path, content, file, finder)
        check_links(len(description.bodies))
        assembly = Assembly(description.name, path, excluded=list(description.excluded))
        for body in description.bodies:
            split = None if file.split is None else body.name in file.split
            with blame(f"link {body.name!r}"):
                pieces = [p for shape in body.shapes for p in convex_pieces(shape, finder, split)]
            assembly.add(body, pieces)
    return assembly


def _parse(path: Path, content: bytes, file: RobotFile, finder: Finder) -> Description:
    root = parse_plain(content)
    if path.suffix == ".xacro" or _has_xacro(root):
        from interlock.robot.xacro import expand

        content = expand(path, file.xacro_args, finder)
        root = parse_plain(content)
    if root.tag == "mujoco":
        from interlock.robot.mjcf import read_mjcf

        return read_mjcf(path, content)
    if root.tag != "robot":
        raise InputError(
            f"starts with <{root.tag}>; valid choices: <robot> (URDF), <mujoco> (MJCF)"
        )
    return read_urdf(content)


def _has_xacro(root: Any) -> bool:
    """By its elements: an expanded URDF often keeps the namespace."""
    return any(e.prefix == "xacro" or e.tag.startswith("xacro:") for e in root.iter("{*}*"))


def _read(path: Path) -> bytes:
    return read_limited(path, MAX_DESCRIPTION_BYTES)
