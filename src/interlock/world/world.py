"""The world: which space is clear, which is occupied and which nobody has seen."""

import struct
from collections import deque
from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np
import zstandard
from numpy.typing import ArrayLike, NDArray

from interlock import _native
from interlock.arrays import MAX_EXTENT, MAX_PAYLOAD, Array, finite, hull_points, rigid
from interlock.convex import grown, native_hull
from interlock.errors import InputError
from interlock.robot.model import Part, Robot
from interlock.robot.skeleton import Skeleton
from interlock.robot.transforms import apply
from interlock.world.camera import Camera, depth_image

CELL: float = _native.CELL
"""The edge of the finest cell, in metres. The lattice passes through the world's origin."""
SIZES = (CELL, 4 * CELL, 16 * CELL, 64 * CELL, 256 * CELL)
BEYOND_REACH = 0.4
"""Metres that the world extends past the robot's reach, for what it carries."""
SKIN = 0.003
"""Metres by which the real robot may stand out from its collision hulls."""
"""Metres from its link. A check's time grows with the cube of a part's size."""
MAX_UPDATE_BYTES = 1 << 29
_LATEST_FRAME = 1.0
"""Seconds for which a frame's finds are kept, to undo an older frame that arrives after it."""
_HEADER = struct.Struct("<4s?3xd")
_FORMAT = b"ILW1"


class Space(IntEnum):
    CLEAR = 0
    UNSEEN = 1
    OCCUPIED = 2


class World:
    """What is known about the space that a robot can reach. All of it is unseen at first.

    `base` is the robot's pose in the world. `reach` replaces the radius that is covered, in metres.
    """

    def __init__(
        self, robot: Robot, base: ArrayLike | None = None, reach: float | None = None
    ) -> None:
        self.robot = robot
        self.base = np.eye(4) if base is None else rigid(base, "base")
        self.skeleton = robot.skeleton if base is None else Skeleton(robot, self.base)
        centre, own = self.skeleton.reach()
        radius = own + BEYOND_REACH if reach is None else reach
        if not 0 < radius <= 25 or np.abs(centre).max() > 200:
            raise InputError(
                f"a world reaches at most 25 m from a robot within 200 m of its origin, "
                f"not {radius:.0f} m from {centre.round().tolist()}; are the lengths in metres?"
            )
        self._centre, self._reach = centre, _native.Reach(centre.tolist(), own, radius)
        self.bounds = centre - radius, centre + radius
        self.tree = _native.Tree(cells_touching(*self.bounds))
        self.margin = 0.0
        """The largest sensing margin of any camera so far, at its distance from the robot."""
        self.payloads: tuple[Part, ...] = ()
        self.fixtures: tuple[Part, ...] = ()
        self.hulls = tuple(map(self.skeleton.hull, robot.parts))
        """Of the robot's parts, the payloads and the fixtures, in that order."""
        self._integrator = _native.Integrator()
        self._put_down: list[tuple[Array, _native.Hull]] = []
        self._replaced = False
        self._finds: deque[tuple[float, _native.Marks]] = deque()

    def declare_clear(self, lower: ArrayLike, upper: ArrayLike) -> None:
        """Declare a box empty. What a camera has measured there, or measures later, stands."""
        low, high = finite(lower, "lower", 3), finite(upper, "upper", 3)
        if (low >= high).any():
            raise InputError(f"lower {low.tolist()} must be below upper {high.tolist()}")
        self.tree.declare_box(cells_within(low, high), self.margin)

    def declare_clear_hull(self, vertices: ArrayLike, distance: float = 0.0) -> None:
        """Declare empty all that is within `distance` metres of a convex shape."""
        if not 0 <= distance <= MAX_EXTENT:
            raise InputError(f"a clearance must be zero or more metres, not {distance}")
        self.tree.declare_hull(native_hull(grown(hull_points(vertices), distance)), self.margin)

    def declare_clear_around(self, q: ArrayLike, distance: float) -> None:
        """Declare that nothing is within `distance` metres of the robot's moving links at `q`."""
        for vertices in self._placed(self._configuration(q), (*self.robot.parts, *self.payloads)):
            self.declare_clear_hull(vertices, distance)

    def declare_fixture(self, name: str, vertices: ArrayLike) -> None:
        """Add a convex piece of a known obstacle. It is checked exactly, with no sensing margin."""
        self._hold(self.payloads, (*self.fixtures, Part(name, "", hull_points(vertices))))

    def attach(self, name: str, link: str, vertices: ArrayLike) -> None:
        """Add a convex piece of a payload, in a link's frame. Its image is then no obstacle."""
        if any(part.name == name for part in self.robot.parts):
            raise InputError(f"a payload cannot share the name of the link {name!r}")
        self._hold(
            (*self.payloads, Part(name, link, hull_points(vertices, MAX_PAYLOAD))), self.fixtures
        )
        self._put_down.clear()  # A thing that is grasped again takes its image with it.

    def detach(self, name: str) -> None:
        kept = tuple(part for part in self.payloads if part.name != name)
        if len(kept) == len(self.payloads):
            held = ", ".join(dict.fromkeys(part.name for part in kept)) or "none"
            raise InputError(f"no payload is called {name!r}; the payloads are: {held}")
        self._hold(kept, self.fixtures)

    def integrate(
        self,
        depth: ArrayLike,
        camera: Camera,
        pose: ArrayLike,
        q: ArrayLike,
        stamp: float | None = None,
        blur: float = 0.0,
    ) -> None:
        """Take in a depth image: uint16 millimetres or float32 metres.

        `pose` is the optical frame's in the world, and `q` the robot's state, both at capture time.
        Give that time as `stamp` if frames can arrive out of order. `blur` is how far, in metres,
        the robot's links may be from where `q` puts them.
        """
        image, pose, q = depth_image(depth), rigid(pose, "pose"), self._configuration(q)
        if not 0 <= blur <= 1:
            raise InputError(f"blur must be from 0 to 1 m, not {blur}")
        distance = float(np.linalg.norm(pose[:3, 3] - self._centre))
        self.margin = max(self.margin, camera.margin(min(max(distance, 0.5), 3.0)))
        lens = camera.fx, camera.fy, camera.cx, camera.cy
        errors = camera.noise, camera.position_error, camera.angle_error
        robot = self.skeleton.chain, q[None], self.hulls, self._between(q), len(self.robot.parts)
        finds = self._integrator.integrate(
            self.tree, image, (*lens, *errors), pose, *robot, self.margin, SKIN, blur, self._reach
        )
        if stamp is not None:
            self._restore_newer(stamp, finds)

    def set_boxes(self, centres: ArrayLike, sizes: ArrayLike, state: Space) -> None:
        """Overwrite axis-aligned cubes, such as an OctoMap's leaves. Set the clear ones first."""
        if not np.size(centres):
            return
        middle = finite(centres, "centres", None, 3)
        half = np.broadcast_to(np.asarray(sizes, dtype=float), len(middle))[:, None] / 2
        # Rounding clear cubes inwards would leave seams between neighbours off the lattice.
        slack = CELL / 2 if state == Space.CLEAR else 0.0
        cells = cells_touching(middle - half + slack, middle + half - slack)
        self.tree.set_boxes(cells, _native.Space(int(state)))

    def erase(self, vertices: ArrayLike) -> None:
        """Make a convex volume clear, whatever was measured there: a payload's old place."""
        self.tree.set_hull(native_hull(hull_points(vertices)), False)
        self._finds.clear()

    def occupy(self, vertices: ArrayLike) -> None:
        """Make a convex volume occupied, until a camera sees through it."""
        self.tree.set_hull(native_hull(hull_points(vertices)), True)

    def put_down(self, vertices: ArrayLike) -> None:
        """Occupy a convex piece of a released payload. It is no new surface to the fingers.

        Until they have left it, its image casts no shadow, whose margin would close round them.
        """
        self.occupy(vertices)
        points = hull_points(vertices)
        self._put_down.append((points, native_hull(points)))

    def state(self, points: ArrayLike) -> NDArray[np.uint8]:
        """The `Space` of each of (n, 3) points. Fixtures are not part of the answer."""
        return self.tree.states(finite(points, "points", None, 3))

    def surface(self, lower: ArrayLike, upper: ArrayLike) -> Array:
        """The centres of the 5 mm cells in a box in which a surface was measured."""
        return self.boxes(lower, upper, SIZES[1], Space.OCCUPIED)

    def boxes(
        self, lower: ArrayLike, upper: ArrayLike, size: float, state: Space | None = None
    ) -> Array:
        """The centres of the cubes in a box that are not all clear; or that hold occupied space."""
        level = int(np.abs(np.subtract(SIZES[:4], size)).argmin())
        if abs(SIZES[level] - size) > 1e-9 or state not in (None, Space.OCCUPIED):
            raise InputError(f"cubes have an edge of one of {SIZES[:4]} m, and can be OCCUPIED")
        cells = cells_touching(finite(lower, "lower", 3), finite(upper, "upper", 3))
        return self.tree.corners(cells, level + 1, state is not None) * CELL + size / 2

    def changes(self) -> bytes:
        """What has changed since the last call, for a replica to `apply`; empty if nothing has."""
        words = self.tree.encode(False)
        return self._pack(words, False) if words.size else b""

    def snapshot(self) -> bytes:
        """All the cells. Fixtures and payloads are not included."""
        return self._pack(self.tree.encode(True), True)

    def used(self, outline: bool = False) -> bytes:
        """Like `changes`, but only within 80 mm of what queries have read since the last call.

        A copy that applies these first gives those queries the same answers. With `outline`, it
        also gets the other changes, in 20 mm cubes. Do not mix this with `changes` on one world.
        """
        words, replaced = self.tree.encode_used(outline), self._replaced
        self._replaced = False
        return self._pack(words, replaced) if words.size or replaced else b""

    def unchanged(self) -> bytes:
        """An update that changes no cell."""
        return self._pack(np.empty(0, np.uint64), False)

    def apply(self, update: bytes) -> None:
        """Follow another world's `changes` or `snapshot`. A damaged one leaves all space unseen."""
        if not update:
            return
        try:
            kind, everything, margin = _HEADER.unpack_from(update)
            packed = update[_HEADER.size :]
            size = zstandard.frame_content_size(packed)
            if kind != _FORMAT or not 0 <= margin < 10 or not 0 <= size <= MAX_UPDATE_BYTES:
                raise ValueError("its header is wrong")
            words = np.frombuffer(zstandard.decompress(packed), dtype="<u8")
            if everything:
                self.tree.forget()
                self._replaced = True
            self.tree.decode(words)
        except (ValueError, struct.error, zstandard.ZstdError) as error:
            self.tree.forget()
            raise InputError(f"a world update is damaged: {error}") from None
        self.margin = margin

    def _pack(self, words: NDArray[np.uint64], everything: bool) -> bytes:
        packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(words.data)
        return _HEADER.pack(_FORMAT, everything, self.margin) + packed

    def _configuration(self, q: ArrayLike) -> Array:
        names = self.robot.joint_names
        return finite(q, f"q (for {', '.join(names)})", len(names))

    def _between(self, q: Array) -> list[_native.Hull]:
        """The hulls of what was put down, for as long as a finger is within the margin of it."""
        if self._put_down:
            fingers = {link for gripper in self.robot.grippers for link in gripper.fingers}
            placed = self._placed(q, (part for part in self.robot.parts if part.link in fingers))
            thing = np.vstack([points for points, _ in self._put_down])
            lower, upper = thing.min(axis=0) - self.margin, thing.max(axis=0) + self.margin
            if not any(((p.max(axis=0) > lower) & (p.min(axis=0) < upper)).all() for p in placed):
                self._put_down.clear()
        return [hull for _, hull in self._put_down]

    def _placed(self, q: Array, parts: Iterable[Part]) -> Iterator[Array]:
        poses = self.skeleton.poses(q)
        for part in parts:
            yield apply(poses[self.skeleton.index(part.link)], part.vertices)

    def _hold(self, payloads: tuple[Part, ...], fixtures: tuple[Part, ...]) -> None:
        self.hulls = (
            *self.hulls[: len(self.robot.parts)],
            *map(self.skeleton.hull, payloads),
            *(native_hull(fixture.vertices) for fixture in fixtures),
        )
        self.payloads, self.fixtures = payloads, fixtures

    def _restore_newer(self, stamp: float, finds: _native.Marks) -> None:
        """A late frame shows the space empty in which a newer one has since found something."""
        self._finds = deque(f for f in self._finds if abs(f[0] - stamp) < _LATEST_FRAME)
        for newer_stamp, newer in self._finds:
            if newer_stamp > stamp:
                self._integrator.apply(self.tree, newer, self._reach)
        if finds:
            self._finds.append((stamp, finds))


def cells_touching(lower: Array, upper: Array) -> Array:
    """Rows of first and past-the-last cell indices. A hair's overlap is rounding, not overlap."""
    cells = np.hstack([np.floor(lower / CELL + 1e-3), np.ceil(upper / CELL - 1e-3)])
    return np.atleast_2d(cells.clip(-1e6, 1e6))


def cells_within(lower: Array, upper: Array) -> Array:
    return cells_touching(lower + 0.998 * CELL, upper - 0.998 * CELL)
