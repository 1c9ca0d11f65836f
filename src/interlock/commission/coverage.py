"""Where in the workspace no camera can see, and which boxes would fill those places in."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, distance_transform_edt

from interlock.arrays import Array
from interlock.commission.capture import Capture
from interlock.config.declared import declared_world, recall
from interlock.config.scene import Scene
from interlock.config.values import Box
from interlock.robot.outline import Outline
from interlock.robot.transforms import apply, apply_inverse
from interlock.world.views import KeptView
from interlock.world.world import SIZES, Space, World

CUBE = SIZES[2]
BEYOND = 0.1
"""Metres by which the workspace exceeds the touch region, or else the arm's watched poses."""
HEADROOM = 0.35
"""Metres above the touch region in which the hand and wrist move."""
NEAR = 0.12
"""Metres from the arm's watched poses over which the worth of unseen space falls by e."""
GAP = 0.005
"""Metres between a box and a surface. A reading that strayed into the box would cast a shadow."""
MOST_BOXES = 60
FIXED_VIEWS = 5
"""Of each fixed camera. More show nothing new, once the arm has been seen out of the way."""
Cubes = NDArray[np.bool_]
_UP = np.array([[[False, True, True]]])


def still_views(scene: Scene, capture: Capture, names: Sequence[str]) -> list[KeptView]:
    """The named cameras' frames of the arm at rest."""
    views = []
    for camera in (one for one in scene.cameras if one.name in names):
        still = capture.cameras[camera.name].still
        step = 1 if camera.link else max(-(-len(still) // FIXED_VIEWS), 1)
        views += [kept for view in still[::step] for kept in view.kept(scene, camera)]
    return views


class Coverage:
    """The world that the frames of the arm at rest give, in cubes over all the arm's room."""

    def __init__(self, scene: Scene, capture: Capture) -> None:
        world = declared_world(scene, capture.robot, capture.measured[0])
        poses = np.array(capture.measured[:: 1 + len(capture.measured) // 200])
        self._arm = apply(scene.base.matrix, Outline(capture.robot).corners(poses).reshape(-1, 3))
        watched = _around(self._arm, scene.base.matrix)
        workspace = _touched(scene) if scene.touch else watched
        lower, upper = np.minimum(watched[0], workspace[0]), np.maximum(watched[1], workspace[1])
        self._first = np.floor(np.maximum(lower, world.bounds[0]) / CUBE)
        last = np.ceil(np.minimum(upper, world.bounds[1]) / CUBE)
        self._shape = np.maximum(last - self._first, 1).astype(int)
        self._centres = (np.indices(self._shape).reshape(3, -1).T + self._first + 0.5) * CUBE
        self._work = _inside(self._centres, *workspace).reshape(self._shape)
        centres = self._centres[self._work.ravel()]

        # A run begins with the view from one pose. The other poses show better what is solid.
        firsts = [(one, capture.cameras[one.name].still[0]) for one in scene.cameras]
        live = [kept for camera, view in firsts for kept in view.kept(scene, camera)]
        recall(world, scene, scene.kept_views())
        for view in live:
            view.show(world)
        self._unseen = self._not_clear(world)
        blind = world.state(centres) == Space.UNSEEN
        for view in live:
            blind[blind] = ~_has_reading(centres[blind], view)
        for view in still_views(scene, capture, list(capture.cameras)):
            view.show(world)
        self._hidden = self._not_clear(world)
        self._surface = world.surface(self._centres[0] - CUBE, self._centres[-1] + CUBE)
        self._solid = self._solids(world)
        free = ~self._solid[self._work]
        self.share = float(1 - blind[free].mean()) if free.any() else 0.0
        """Of the space that is not solid, that which is declared or has a reading on its ray."""

    def proposals(self) -> list[Box]:
        """Boxes over the unseen space, the surest first. None holds a measured surface."""
        solid, hidden = self._solid, self._hidden
        # The edges of holes and shadows shift from frame to frame.
        wanted = binary_dilation(self._unseen & ~solid, np.ones((3, 3, 3), bool)) & ~solid
        worth = wanted * np.exp(-distance_transform_edt(~self._marked(self._arm), CUBE) / NEAR)
        # What another view has shown is worth less, and so is the sensing margin of a surface.
        margin = binary_dilation(solid)
        worth *= np.where(hidden, np.where(margin, 3, 30), 1) * np.where(self._work, 4, 1)
        # One box that holds something is refused whole. What no view has shown may be the far side
        # of a thing, or another thing that stands on it, so the first boxes keep out of that.
        beside = binary_dilation(solid, np.ones((3, 3, 3), bool), iterations=2, mask=hidden)
        standing = binary_dilation(beside, _UP, iterations=6, mask=hidden)
        # Things may hang, too. A small box that stays near space that was seen risks little.
        depth = distance_transform_edt(hidden)
        worth *= np.maximum(0.7**depth, 0.05)
        tiers = (standing, 0.3), (beside, 0.45), (beside | (depth > 3), 0.65)
        boxes: list[Box] = []
        for barred, share in (*tiers, (solid | (depth > 3), 1.0)):
            while len(boxes) < share * MOST_BOXES and (open_ := worth * ~barred).sum() > 1:
                # Seeds are spread evenly over the worth that is left.
                total = open_.cumsum()
                picks = np.searchsorted(total, total[-1] * np.arange(0.5, 8) / 8)
                seeds = np.transpose(np.unravel_index(np.unique(picks), worth.shape))
                grown = [_grow(seed, wanted, barred, turn) for turn, seed in enumerate(seeds)]
                low, high = max(grown, key=lambda box: worth[_within(*box)].sum())
                corners = (np.array([low, high]) + self._first) * CUBE
                drawn_in = _too_near(corners, self._surface)
                # A sliver of each outer cube is left there, which a later box may take.
                worth[_within(low, high)] *= 0.3
                worth[_within(low + drawn_in[0], high - drawn_in[1])] = 0
                lower, upper = (corners + GAP * drawn_in * [[1], [-1]]).round(3).tolist()
                boxes.append(Box(lower=lower, upper=upper))
        return boxes

    def _not_clear(self, world: World) -> Cubes:
        return self._marked(world.boxes(self._centres[0], self._centres[-1], CUBE))

    def _marked(self, points: Array) -> Cubes:
        indices = (np.floor(points / CUBE) - self._first).astype(int)
        marked = np.zeros(self._shape, bool)
        marked[tuple(indices[((indices >= 0) & (indices < self._shape)).all(axis=1)].T)] = True
        return marked

    def _solids(self, world: World) -> Cubes:
        """Measured surfaces, and what no view has shown between one and another below it."""
        solid = self._marked(self._surface)
        layers = (solid & self._work).sum(axis=(0, 1)) / max(self._work.any(axis=2).sum(), 1)
        if layers.max() > 0.2:
            solid[..., : layers.argmax() + 1] = True  # The table goes on where it is hidden.
        for part in world.fixtures:
            low, high = part.vertices.min(axis=0) - CUBE / 2, part.vertices.max(axis=0) + CUBE / 2
            solid |= _inside(self._centres, low, high).reshape(solid.shape)
        floor = np.arange(solid.shape[2]) == 0
        under = binary_dilation(solid, _UP[..., ::-1], iterations=0, mask=self._hidden)
        over = binary_dilation(solid | floor, _UP, iterations=0, mask=self._hidden)
        return np.asarray(under & over)


def _touched(scene: Scene) -> tuple[Array, Array]:
    assert scene.touch
    lower = np.subtract(scene.touch.lower, (BEYOND, BEYOND, 0.0))
    return lower, np.add(scene.touch.upper, (BEYOND, BEYOND, HEADROOM))


def _around(corners: Array, base: Array) -> tuple[Array, Array]:
    lower, upper = corners.min(axis=0) - BEYOND, corners.max(axis=0) + BEYOND
    if base[2, 2] > 0.9:  # An upright arm stands on something.
        lower[2] = max(lower[2], base[2, 3])
    return lower, upper


def _inside(points: Array, lower: Array, upper: Array) -> Cubes:
    return np.asarray(((points > lower) & (points < upper)).all(axis=1))


def _grow(seed: Array, wanted: Cubes, barred: Cubes, turn: int) -> tuple[Array, Array]:
    """Grow a box until it meets barred cubes on all sides, then trim it to the wanted ones.

    Odd turns leave going down till last, which gives broad boxes over the tops of things.
    """
    box = [seed.tolist(), (seed + 1).tolist()]
    every = [(end, axis) for axis in (2, 0, 1) for end in (0, 1)]
    for sides in (every[turn % 2 :], every[:1]):
        while sides:
            for end, axis in list(sides):
                layer, index = list(_within(*box)), box[end][axis] + end - 1
                layer[axis] = slice(index, index + 1)
                if 0 <= index < wanted.shape[axis] and not barred[tuple(layer)].any():
                    box[end][axis] = index + end
                else:
                    sides.remove((end, axis))
    inside = wanted[_within(*box)]
    spans = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    return np.add(box[0], [s[0] for s in spans]), np.add(box[0], [s[-1] + 1 for s in spans])


def _too_near(corners: Array, surface: Array) -> Cubes:
    """(2, 3): the lower and upper faces of a box that must give way to the surface cells."""
    near = surface[_inside(surface, corners[0] - GAP, corners[1] + GAP)]
    beyond = np.hstack((near < corners[0], near > corners[1]))
    faces = np.zeros(6, bool)
    while beyond.any():
        faces[face := beyond.sum(axis=0).argmax()] = True
        beyond = beyond[~beyond[:, face]]
    return faces.reshape(2, 3)


def _within(low: Array | list[int], high: Array | list[int]) -> tuple[slice, ...]:
    return tuple(map(slice, low, high))


def _has_reading(points: Array, view: KeptView) -> Cubes:
    x, y, z = apply_inverse(view.pose, points).T
    lens, (height, width) = view.camera, view.depth.shape
    u, v = (
        np.rint(a / np.maximum(z, 1e-6) * f + c)
        for a, f, c in ((x, lens.fx, lens.cx), (y, lens.fy, lens.cy))
    )
    inside = (z > 0) & (u >= 0) & (u < width) & (v >= 0) & (v < height)
    inside[inside] = view.depth[v[inside].astype(int), u[inside].astype(int)] > 0
    return np.asarray(inside)
