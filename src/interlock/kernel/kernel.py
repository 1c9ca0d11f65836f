"""Continuous collision checks of a robot's paths against a world."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from interlock import _native
from interlock.arrays import Array, finite
from interlock.errors import InputError
from interlock.kernel.verdict import Clearance, Outcome, Reason, Verdict
from interlock.robot.model import Part, Robot
from interlock.world.world import World, cells_within

_REASONS = dict(enumerate(Reason, start=1))
MAX_CLEARANCE = 1.0
"""Metres. The furthest that a clearance query looks."""


class Kernel:
    """Checks paths, straight in joint space between rows. It follows changes to its world."""

    def __init__(self, robot: Robot, world: World) -> None:
        if robot.joint_names != world.robot.joint_names or len(robot.parts) != len(
            world.robot.parts
        ):
            raise InputError(f"the world was made for {world.robot.name}, not for {robot.name}")
        self.robot, self.world = robot, world
        self._build()

    @property
    def parts(self) -> tuple[Part, ...]:
        """The robot's parts and then the payloads': the order of every per-part array."""
        return self.robot.parts + self.world.payloads

    def attach(self, name: str, link: str, vertices: ArrayLike) -> None:
        """Carry the hull of `vertices`, in a link's frame. Repeat a name to add more pieces."""
        self.world.attach(name, link, vertices)

    def detach(self, name: str) -> None:
        self.world.detach(name)

    def check_path(self, waypoints: ArrayLike) -> Verdict:
        """Check (n, joints) waypoints against joint limits, the robot itself and the world."""
        world = self.world
        if self._hulls is not world.hulls:
            self._build()
        try:
            found = self._checker.check(world.tree, waypoints, world.margin)
        except (TypeError, ValueError) as error:
            raise self._refusal(waypoints, error) from None
        return _clear(found) if isinstance(found, int) else self._verdict(found, waypoints)

    def check_paths(self, paths: Iterable[ArrayLike]) -> list[Verdict]:
        """Check a (batch, n, joints) array, or paths of different lengths."""
        return [self.check_path(path) for path in paths]

    def check_margins(
        self,
        waypoints: ArrayLike,
        margins: ArrayLike,
        self_margins: ArrayLike = 0.0,
        shift: ArrayLike = (0.0, 0.0, 0.0),
        ignore: ArrayLike = (),
    ) -> Verdict:
        """Like `check_path`, with extra distances in metres.

        `margins` broadcasts to (n, parts), and holds against the world and fixtures; `self_margins`
        broadcasts to (n,). Between two rows the larger applies. A negative one shrinks the part,
        and -inf skips it. `shift` displaces the robot in the world. Cells within the (k, 2, 3)
        boxes `ignore` are passed over, though fixtures there are not.
        """
        checker, world = self._current(), self.world
        try:
            rows = np.asarray(waypoints, dtype=float)
            each_part, each_row = np.empty((len(rows), len(self.parts))), np.empty(len(rows))
            each_part[:], each_row[:] = margins, self_margins
            found = checker.check_margins(
                world.tree, rows, world.margin, each_part, each_row, shift, _cells(ignore)
            )
        except (TypeError, ValueError) as error:
            raise self._refusal(waypoints, error) from None
        return _clear(found) if isinstance(found, int) else self._verdict(found, rows)

    def free_shifts(
        self, q: ArrayLike, margins: ArrayLike, shifts: ArrayLike, ignore: ArrayLike = ()
    ) -> NDArray[np.bool_]:
        """For each of (k, 3) shifts, whether `q` is clear of the world and the fixtures."""
        return self._current().try_shifts(
            self.world.tree, np.atleast_2d(q), margins, shifts, _cells(ignore)
        )

    def clearances(self, waypoints: ArrayLike, limit: float) -> Array:
        """(n, parts): each part's distance to fixtures and to space that is not clear, at each row.

        It is at most `limit`, and negative inside the sensing margin.
        """
        return self._current().gaps(self.world.tree, self._rows(waypoints), _range(limit), True)

    def self_clearances(self, waypoints: ArrayLike, limit: float) -> Array:
        """(n,): the least distance between parts that are checked against each other."""
        gaps = self._current().gaps(self.world.tree, self._rows(waypoints), _range(limit), False)
        return gaps.min(axis=1, initial=limit)  # type: ignore[no-any-return]

    def clearance(self, q: ArrayLike, limit: float = 0.25, own: bool = False) -> Clearance:
        """The closest approach at `q`, within `limit` metres. `own` counts the robot itself."""
        row = finite(q, "q", len(self.robot.joint_names))[None]
        checker, within = self._current(), min(_range(limit), 0.01)
        # Each part is measured if anything is in range, which is slow from afar. So widen by steps.
        while (found := checker.nearest(self.world.tree, row, within, own)) is None:
            if within == limit:
                return Clearance(limit)
            within = min(1.25 * within, limit)
        _, _, _, part, other, gap, point, other_point = found
        return Clearance(
            gap, self._names[part], self._names[other], np.array(point), np.array(other_point)
        )

    def _current(self) -> _native.Checker:
        if self._hulls is not self.world.hulls:
            self._build()
        return self._checker

    def _build(self) -> None:
        world, parts = self.world, self.parts
        self._hulls = world.hulls
        # The world itself is hull -1, and has no name.
        self._names = [*(part.name for part in parts + world.fixtures), ""]
        bodies = [world.skeleton.body(part.link) for part in parts]
        moving = [i for i, body in enumerate(bodies) if body]
        pairs = [
            # The part further along the chain moves, so that its own levers bound the motion.
            (a, b) if bodies[a] > bodies[b] else (b, a)
            for a, b in self._self_pairs()
            if bodies[a] != bodies[b]
        ]
        pairs += product(moving, range(len(parts), len(self._hulls)))
        self._checker = _native.Checker(world.skeleton.chain, self._hulls, len(parts), pairs)

    def _self_pairs(self) -> Iterable[tuple[int, int]]:
        pieces = defaultdict(list)
        for i, part in enumerate(self.robot.parts):
            pieces[part.link].append(i)
        for a, b in self.robot.self_pairs:
            yield from product(pieces[a], pieces[b])
        body = self.world.skeleton.body
        payloads = list(enumerate(self.world.payloads, start=len(self.robot.parts)))
        for i, payload in payloads:
            holding = {
                link
                for gripper in self.robot.grippers
                if body(payload.link) in map(body, (gripper.hand, *gripper.fingers))
                for link in (gripper.hand, *gripper.fingers)
            }
            held_by = set(map(body, holding))
            for link, indices in pieces.items():
                if body(link) not in held_by:
                    yield from product([i], indices)
        yield from combinations((i for i, _ in payloads), 2)

    def _rows(self, waypoints: ArrayLike) -> Array:
        names = self.robot.joint_names
        return finite(waypoints, f"waypoints (for {', '.join(names)})", None, len(names))

    def _refusal(self, waypoints: ArrayLike, error: Exception) -> InputError:
        """Looks for the cause only after a failure, to keep good calls fast."""
        self._rows(waypoints)
        return InputError(f"cannot check the path: {str(error).splitlines()[0]}")

    def _verdict(self, found: "_native.Finding", waypoints: ArrayLike) -> Verdict:
        code, safe, at, part, other, _, _, place = found
        reason = _REASONS[code]
        rows, row = np.asarray(waypoints, dtype=float), int(at)
        q = rows[row] + (rows[min(row + 1, len(rows) - 1)] - rows[row]) * (at - row)
        progress = (min(int(safe) + 1, len(rows) - 1), safe) if safe > 0 else (0, -1.0)
        if reason is Reason.JOINT_LIMIT:
            return Verdict(Outcome.BLOCKED, *progress, reason, self.robot.joint_names[part], q=q)
        outcome = Outcome.UNKNOWN if reason is Reason.UNSEEN else Outcome.BLOCKED
        names = self._names[part], self._names[other]
        return Verdict(outcome, *progress, reason, *names, np.array(place), q)


@lru_cache(maxsize=256)
def _clear(rows: int) -> Verdict:
    """Building a verdict takes as long as a tenth of a check, and clear ones are all alike."""
    return Verdict(Outcome.CLEAR, rows, rows - 1.0)


def _cells(boxes: ArrayLike) -> list[list[float]]:
    corners = np.asarray(boxes, dtype=float).reshape(-1, 2, 3)
    return cells_within(corners[:, 0], corners[:, 1]).tolist() if len(corners) else []


def _range(limit: float) -> float:
    if not 0 <= limit <= MAX_CLEARANCE:
        raise InputError(f"limit must be from 0 to {MAX_CLEARANCE} m, not {limit}")
    return limit
