"""The messages of `interlock_msgs`, which follow from dataclasses. Run it to write their files."""

import sys
from dataclasses import dataclass
from pathlib import Path

from interlock.arrays import Array
from interlock.evidence import schema
from interlock.records import (
    Cloud,
    DepthFrame,
    JointState,
    Odometry,
    Scan,
    Trajectory,
    Tree,
    Velocity,
)
from interlock.routing import ROUTES

STANDARD = (JointState, DepthFrame, Cloud, Tree, Trajectory, Odometry, Scan, Velocity)
"""The records that travel as standard ROS messages."""


@dataclass(frozen=True)
class Pace:
    """Asks a simulator not to run its clock past `until` before `name` has caught up."""

    name: str
    until: float


@dataclass(frozen=True, eq=False)
class Sight:
    """Where a simulator's objects are: a scripted policy's stand-in for vision."""

    names: tuple[str, ...]
    poses: Array
    """(objects, 4, 4) in the world's frame."""


def message_files() -> dict[str, str]:
    """The text of each .msg file, by its name."""
    kinds = [kind for kind in (*ROUTES, Pace, Sight) if kind not in STANDARD]
    return {
        f"{one.__name__}.msg": schema.message_text(one)
        for kind in kinds
        for one in (kind, *schema.nested(kind))
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for old in folder.glob("*.msg"):
        old.unlink()
    for name, text in message_files().items():
        (folder / name).write_text(text)
