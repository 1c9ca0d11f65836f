"""One frame of a camera or lidar, with the arm as it was about then."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.records import Cloud, DepthFrame
from interlock.world.camera import Camera, depth_image, depth_unit
from interlock.world.cloud import NEAREST, as_image, as_images
from interlock.world.views import KeptView

AROUND = np.linspace(-0.2, 0.2, 41)
"""Seconds about a frame's stamp at which the joints are kept with it."""
RANGE = 1.8
"""Metres beyond which a reading is too noisy to calibrate with."""
Depth = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Picture:
    depth: Depth
    """Metres; NaN where there is no reading."""
    lens: Camera
    again: Depth | None = None
    """The next frame, if the arm stood still for both."""

    def mean(self, step: int = 1) -> Depth:
        depth = self.depth[::step, ::step]
        return depth if self.again is None else (depth + self.again[::step, ::step]) / 2


@dataclass(frozen=True, eq=False)
class View:
    stamp: float
    track: Array
    """The joints at each of `AROUND`."""
    seen: Picture | Depth
    """Or else (n, 3) points on no pixel grid, such as a lidar's or a voxel filter's."""

    @classmethod
    def of(
        cls, frame: DepthFrame | Cloud, track: Array, following: DepthFrame | Cloud | None
    ) -> Self:
        seen, again = _seen(frame), _seen(following) if following else None
        if isinstance(seen, Picture) and isinstance(again, Picture):
            # A cloud's image is only as large as its readings reach.
            alike = abs(seen.lens.cx - again.lens.cx) + abs(seen.lens.cy - again.lens.cy) < 0.5
            if alike and seen.depth.shape == again.depth.shape:
                seen = replace(seen, again=again.depth)
        return cls(frame.stamp, track, seen)

    def q(self, later: float = 0.0) -> Array:
        return np.array([np.interp(later, AROUND, joint) for joint in self.track.T])

    def readings(self, count: int) -> Array:
        """Up to about `count` of its near readings, as points in the sensor's frame."""
        if not isinstance(self.seen, Picture):
            points = self.seen[:: 1 + len(self.seen) // (2 * count)]
            return np.asarray(points[abs(points).max(axis=1) < RANGE], float)
        step, lens = max(int((self.seen.depth.size / count) ** 0.5), 1), self.seen.lens
        z = self.seen.mean(step)
        v, u = np.nonzero(z < RANGE)
        rays = (u * step - lens.cx) / lens.fx, (v * step - lens.cy) / lens.fy, np.ones(len(u))
        return np.asarray(np.column_stack(rays) * z[v, u, None])

    def kept(self, scene: Scene, camera: SceneCamera) -> list[KeptView]:
        """As it would enter the world, from the camera as that is declared."""
        errors = camera.model_dump(include={"noise", "position_error", "angle_error"})
        if isinstance(self.seen, Picture):
            images = [(np.eye(3), (self.seen.depth, replace(self.seen.lens, **errors)))]
        else:
            images = as_images(self.seen, **errors)
        found, q = [], self.q()
        for turn, (depth, lens) in images:
            pose = camera.pose_at(scene.load_robot(), scene.base.matrix, q).copy()
            pose[:3, :3] = pose[:3, :3] @ turn
            found.append(KeptView(np.rint(np.nan_to_num(depth) * 1000).astype("u2"), lens, pose, q))
        return found


def optical_pose(scene: Scene, camera: SceneCamera, mount: Array, q: Array) -> Array:
    """A camera's pose in the world, if `mount` is its pose on whatever carries it."""
    link = camera.link
    return scene.base.matrix @ scene.load_robot().pose(q, link) @ mount if link else mount


def _seen(frame: DepthFrame | Cloud) -> Picture | Depth:
    if isinstance(frame, DepthFrame):
        raw, lens = depth_image(frame.depth), Camera(frame.fx, frame.fy, frame.cx, frame.cy)
    elif found := as_image(frame.points):
        raw, lens = depth_image(found[0]), found[1]
    else:
        points = np.asarray(frame.points, np.float32).reshape(-1, 3)
        farthest = abs(points).max(axis=1)
        return np.asarray(points[(farthest > NEAREST) & (farthest < 20)])
    metres = raw.astype(np.float32) * np.float32(depth_unit(raw))
    return Picture(np.where((metres > 0) & (metres < 20), metres, np.float32("nan")), lens)
