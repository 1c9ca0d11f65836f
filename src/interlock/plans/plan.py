"""Immutable plans. Every change gives a new one, whose digest names its parent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from interlock.arrays import MAX_ROWS, Array, chunk_rows, finite, rigid
from interlock.encoding import digest
from interlock.errors import InputError
from interlock.motion.lineage import MAX_LINEAGE, content
from interlock.motion.path import CORNER
from interlock.motion.rows import MAX_SECONDS, MIN_DT
from interlock.records import Derivation, Transform
from interlock.robot.model import Robot

BASE = "base"
"""The name of the robot's base frame, which `PosePlan.solved` needs its poses in."""


@dataclass(frozen=True, eq=False)
class _Derived:
    rows: Array
    """Read-only. The first is where the arm is when the plan begins."""
    dt: float
    lineage: tuple[Derivation, ...]

    @cached_property
    def digest(self) -> str:
        return digest(self.lineage[-1])

    @property
    def parent(self) -> str:
        """The digest of the plan that this was derived from; empty if there is none."""
        return next(iter(self.lineage[-1].parents), "")

    @property
    def seconds(self) -> float:
        return (len(self.rows) - 1) * self.dt


@dataclass(frozen=True, eq=False)
class Plan(_Derived):
    """Rows of joint positions, `dt` seconds apart, from rest to rest. Start with `Plan.of`."""

    joint_names: tuple[str, ...]

    @classmethod
    def of(cls, rows: ArrayLike, dt: float, joint_names: Sequence[str]) -> Self:
        names = tuple(joint_names)
        return cls(*_made(names, chunk_rows(rows, names), dt, Transform.NONE), names)

    def retimed(self, seconds: float) -> "Plan":
        """The same path, taking this long."""
        seconds = float(finite(seconds, "seconds"))
        if not 0 < seconds <= MAX_SECONDS:
            raise InputError(f"seconds must be over 0 and at most {MAX_SECONDS:g}, not {seconds:g}")
        rows, steps = self.rows, len(self.rows) - 1
        if self.dt <= CORNER < seconds / steps:
            # Rows that far apart would be joined by straight lines, and no longer by a curve.
            rows = _refined(rows, ceil(seconds / steps / CORNER))
        return self._child(rows, seconds / (len(rows) - 1), Transform.RETIME)

    def repaired(self, first: int, rows: ArrayLike) -> "Plan":
        """With `rows` in place of its own from row `first` on. Any after those stay."""
        patch, first = chunk_rows(rows, self.joint_names), self._row(first)
        whole = np.vstack((self.rows[:first], patch, self.rows[first + len(patch) :]))
        return self._child(whole, self.dt, Transform.REPAIR)

    def blended(self, other: "Plan", first: int, over: int) -> "Plan":
        """This plan to row `first`, fading in `over` rows to the same rows of `other`."""
        first = self._row(first)
        if other.joint_names != self.joint_names or not np.isclose(other.dt, self.dt):
            raise InputError("only plans with the same joints and the same dt can be blended")
        if not 1 <= over < len(other.rows) - first:
            most = len(other.rows) - 1 - first
            raise InputError(f"from row {first}, a blend takes 1 to {most} rows, not {over}")
        steps = np.arange(len(other.rows))
        own = self.rows[np.minimum(steps, len(self.rows) - 1)]
        share = ease((steps - first) / over)[:, None]
        return self._child((1 - share) * own + share * other.rows, self.dt, Transform.BLEND, other)

    def _row(self, index: int) -> int:
        if not (isinstance(index, int | np.integer) and 0 <= index < len(self.rows)):
            raise InputError(f"the plan has rows 0 to {len(self.rows) - 1}, and no row {index}")
        return int(index)

    def _child(self, rows: Array, dt: float, transform: Transform, *others: "Plan") -> "Plan":
        return Plan(*_made(self.joint_names, rows, dt, transform, self, *others), self.joint_names)


@dataclass(frozen=True, eq=False)
class PosePlan(_Derived):
    """(n, 4, 4) poses of a link in a named frame. It cannot run until it is solved for joints."""

    link: str
    frame: str

    @classmethod
    def of(cls, poses: ArrayLike, dt: float, link: str, frame: str = BASE) -> Self:
        rows = finite(poses, "poses", None, 4, 4)
        made = _made((link, frame), rows, dt, Transform.NONE)
        for index, pose in enumerate(rows):
            rigid(pose, f"pose {index}")
        return cls(*made, link, frame)

    def converted(self, pose: ArrayLike, frame: str = BASE) -> "PosePlan":
        """The same poses in `frame`, where `pose` is that of this plan's own frame."""
        rows = rigid(pose, "pose") @ self.rows
        made = _made((self.link, frame), rows, self.dt, Transform.FRAME, self)
        return PosePlan(*made, self.link, frame)

    def solved(self, robot: Robot, q: ArrayLike) -> Plan:
        """In joint positions, on the branch nearest to `q`."""
        from interlock.policy.tool import Tool

        if self.frame != BASE:
            raise InputError(f"the poses are in {self.frame!r}; convert them to {BASE!r} first")
        start = finite(q, "q", len(robot.joint_names))
        rows = Tool(robot, self.link, np.eye(4)).follow(self.rows, start)
        if len(rows) < len(self.rows):
            raise InputError(f"row {len(rows)} is out of the arm's reach")
        names = robot.joint_names
        return Plan(*_made(names, rows, self.dt, Transform.FRAME, self), names)


def ease(share: ArrayLike) -> Array:
    """The curve of least jerk from rest at 0 to rest at 1."""
    u = np.clip(share, 0.0, 1.0)
    return np.asarray(u**3 * (10 + u * (6 * u - 15)))


def _made(
    columns: Sequence[str], rows: Array, dt: float, transform: Transform, *parents: _Derived
) -> tuple[Array, float, tuple[Derivation, ...]]:
    dt = float(finite(dt, "dt"))
    if not 2 <= len(rows) <= MAX_ROWS:
        raise InputError(f"a plan has 2 to {MAX_ROWS} rows, not {len(rows)}")
    if not MIN_DT <= dt <= MAX_SECONDS / (len(rows) - 1):
        raise InputError(
            f"a plan's rows are at least {MIN_DT} s apart and take at most {MAX_SECONDS:g} s, "
            f"but these {len(rows)} are {dt:g} s apart"
        )
    # An array over bytes cannot be made writable again.
    frozen = np.frombuffer(rows.tobytes()).reshape(rows.shape)
    own = Derivation(transform, tuple(one.digest for one in parents), content(columns, frozen, dt))
    before = parents[0].lineage if parents else ()
    return frozen, dt, (*before, own)[-MAX_LINEAGE:]


def _refined(rows: Array, pieces: int) -> Array:
    from scipy.interpolate import CubicSpline

    steps = np.arange((len(rows) - 1) * pieces + 1)
    finer = CubicSpline(np.arange(len(rows)), rows)(steps / pieces)
    # A joint that stands still, as a gripper does before it jumps, must not ring.
    before, after = rows[steps // pieces], rows[-(-steps // pieces)]
    return np.asarray(np.where(before == after, before, finer))
