"""Where in the workspace no camera can see, and which boxes would fill those places in."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from interlock.arrays import Array
from interlock.commission.capture import Capture, View, optical_pose
from interlock.config.declared import declared_world
from interlock.config.scene import Scene
from interlock.config.values import Box
from interlock.robot.outline import Outline
from interlock.robot.transforms import apply
from interlock.world.world import SIZES, Space

CUBE = SIZES[2]
BEYOND = 0.1
"""Metres by which the workspace exceeds the touch region, or else the arm's watched poses."""
HEADROOM = 0.35
"""Metres above the touch region in which the hand and wrist move."""
MOST_BOXES = 60
Cubes = NDArray[np.bool_]


class Coverage:
    """The world that the frames of the arm at rest give, in cubes over the workspace."""

    def __init__(self, scene: Scene, capture: Capture) -> None:
        self._world = world = declared_world(scene, capture.robot, capture.measured[0])
        lower, upper = _workspace(scene, capture)
        self._first = np.floor(np.maximum(lower, world.bounds[0]) / CUBE)
        last = np.ceil(np.minimum(upper, world.bounds[1]) / CUBE)
        self._shape = np.maximum(last - self._first, 1).astype(int)
        self._centres = (np.indices(self._shape).reshape(3, -1).T + self._first + 0.5) * CUBE

        def integrate(chosen: slice) -> list[Cubes]:
            read = []
            for camera in scene.cameras:
                errors = camera.model_dump(include={"noise", "position_error", "angle_error"})
                for view in capture.cameras[camera.name].still[chosen]:
                    pose = optical_pose(scene, camera, camera.pose.matrix, view.q())
                    world.integrate(view.depth, replace(view.lens, **errors), pose, view.q())
                    read.append(_has_reading(self._centres, view, pose))
            return read

        # A run begins with the view from one pose. The other poses show better what is solid.
        read = integrate(slice(1))
        unseen = self._cubes(None)
        blind = (world.state(self._centres) == Space.UNSEEN) & ~np.any(read, axis=0)
        integrate(slice(1, None))
        self._solid = self._solids()
        self._unseen = unseen & ~self._solid
        free = ~self._solid.ravel()
        self.share = float(1 - blind[free].mean()) if free.any() else 0.0
        """Of the space that is not solid, that which is declared or has a reading on its ray."""

    def proposals(self) -> list[Box]:
        """Boxes over the unseen space, fullest first. None holds a measured surface."""
        wanted = self._unseen.copy()
        boxes: list[Box] = []
        # A thing's hidden side may spoil a box beside it, so the large ones keep their distance.
        near = binary_dilation(self._solid, np.ones((5, 5, 1), bool))
        for barred, most in ((near, MOST_BOXES // 3), (self._solid, MOST_BOXES)):
            while len(boxes) < most and len(seeds := np.argwhere(wanted & ~barred)):
                grown = [_grow(seed, wanted, barred) for seed in seeds[:: 1 + len(seeds) // 6]]
                low, high = max(grown, key=lambda box: int(wanted[_within(*box)].sum()))
                wanted[_within(low, high)] = False
                lower, upper = ((np.array([low, high]) + self._first) * CUBE).round(3).tolist()
                boxes.append(Box(lower=lower, upper=upper))
        return boxes

    def _cubes(self, state: Space | None) -> Cubes:
        found = self._world.boxes(self._centres[0], self._centres[-1], CUBE, state)
        indices = (np.floor(found / CUBE) - self._first).astype(int)
        marked = np.zeros(self._shape, bool)
        marked[tuple(indices[((indices >= 0) & (indices < self._shape)).all(axis=1)].T)] = True
        return marked

    def _solids(self) -> Cubes:
        """Things stand on things, so what is not clear under a measured surface is solid too."""
        occupied = self._cubes(Space.OCCUPIED)
        solid: Cubes = np.logical_or.accumulate(occupied[..., ::-1], axis=2)[..., ::-1]
        solid &= self._cubes(None)
        for part in self._world.fixtures:
            low, high = part.vertices.min(axis=0) - CUBE / 2, part.vertices.max(axis=0) + CUBE / 2
            solid |= ((self._centres > low) & (self._centres < high)).all(1).reshape(solid.shape)
        layers = occupied.mean(axis=(0, 1))
        if layers.max() > 0.2:
            solid[..., : layers.argmax() + 1] = True  # The table goes on where it is hidden.
        return solid


def _workspace(scene: Scene, capture: Capture) -> tuple[Array, Array]:
    if touch := scene.touch:
        lower = np.subtract(touch.lower, (BEYOND, BEYOND, 0.0))
        return lower, np.add(touch.upper, (BEYOND, BEYOND, HEADROOM))
    base, poses = scene.base.matrix, np.array(capture.measured[:: 1 + len(capture.measured) // 200])
    corners = apply(base, Outline(capture.robot).corners(poses).reshape(-1, 3))
    lower, upper = corners.min(axis=0) - BEYOND, corners.max(axis=0) + BEYOND
    if base[2, 2] > 0.9:  # An upright arm stands on something.
        lower[2] = max(lower[2], base[2, 3])
    return lower, upper


def _grow(seed: Array, wanted: Cubes, barred: Cubes) -> tuple[Array, Array]:
    """Grow a box until it meets barred cubes on all sides, then trim it to the wanted ones."""
    box, sides = np.array([seed, seed + 1]), [(end, axis) for axis in range(3) for end in (0, 1)]
    while sides:
        for end, axis in list(sides):
            layer = box.copy()
            layer[:, axis] = box[end, axis] + end - 1, box[end, axis] + end
            if 0 <= layer[0, axis] < wanted.shape[axis] and not barred[_within(*layer)].any():
                box[end, axis] = layer[end, axis]
            else:
                sides.remove((end, axis))
    inside = np.argwhere(wanted[_within(*box)]) + box[0]
    return inside.min(axis=0), inside.max(axis=0) + 1


def _within(low: Array, high: Array) -> tuple[slice, ...]:
    return tuple(map(slice, low, high))


def _has_reading(points: Array, view: View, pose: Array) -> Cubes:
    x, y, z = ((points - pose[:3, 3]) @ pose[:3, :3]).T
    lens, (height, width) = view.lens, view.depth.shape
    u, v = (
        np.rint(a / np.maximum(z, 1e-6) * f + c)
        for a, f, c in ((x, lens.fx, lens.cx), (y, lens.fy, lens.cy))
    )
    inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
    inside[inside] = np.isfinite(view.depth[v[inside].astype(int), u[inside].astype(int)])
    return np.asarray(inside)
