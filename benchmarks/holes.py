"""How much clear space the holes in real depth frames leave unseen."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import distance_transform_edt

import interlock
from interlock.arrays import Array
from interlock.robot.transforms import apply, shift

Depth = NDArray[np.float32]


def real_frame(
    folder: Path, name: str, number: int
) -> tuple[Depth, interlock.Camera, Array, Array]:
    """Depth in metres, the camera, its pose, and the readings in its frame."""
    with Image.open(folder / f"{name}-{number}.depth.png") as image:
        depth = (np.asarray(image) / 10_000).astype(np.float32)
    (fx, _, cx), (_, fy, cy), _ = np.loadtxt(folder / f"camera-{number}.intrinsics.txt")
    v, u = np.nonzero(depth)
    points = np.column_stack([(u - cx) / fx, (v - cy) / fy, np.ones(len(u))]) * depth[v, u, None]
    pose = np.loadtxt(folder / f"camera-{number}.pose.txt")
    return depth, interlock.Camera(fx, fy, cx, cy), pose, points


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.holes", description=__doc__)
    parser.add_argument("folder", type=Path, help="the bin frames of arc-robot-vision")
    folder, robot = parser.parse_args().folder, interlock.load_robot("panda")
    for name, number in product(("background", "input"), (0, 1)):
        depth, camera, pose, points = real_frame(folder, name, number)
        middle = np.median(apply(pose, points), axis=0)
        probes = middle + np.random.default_rng(0).uniform(-0.7, 0.7, (1_000_000, 3))
        nearest = distance_transform_edt(depth == 0, return_distances=False, return_indices=True)
        cleared = []
        for image in (depth, depth[tuple(nearest)]):
            world = interlock.World(robot, shift(middle - (0.5, 0, 0.05)))
            world.integrate(image, camera, pose, robot.home)
            cleared.append((world.state(probes) == interlock.Space.CLEAR).sum())
        print(
            f"{name}-{number}: holes are {(depth == 0).mean():.0%} of the pixels, and leave "
            f"{1 - cleared[0] / cleared[1]:.0%} of the space unseen that it clears with them filled"
        )


if __name__ == "__main__":
    main()
