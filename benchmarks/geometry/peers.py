"""What Interlock is timed against: octomap-python, and coal with Pinocchio."""

import coal
import numpy as np
import octomap
import pinocchio as pin
from benchmarks.geometry.arms import convex
from benchmarks.geometry.cases import Cell
from benchmarks.geometry.depth import Frame, Stage, cloud

from interlock.arrays import Array
from interlock.robot.hulls import covering_vertices

RESOLUTION = 0.01


def reach(cell: Cell) -> float:
    """Metres from the base. The peers are spared all that lies farther."""
    return 1.25 * cell.arm.spec.size


class OctomapPeer:
    def __init__(self, cell: Cell) -> None:
        self._tree, self._reach = octomap.OcTree(RESOLUTION), reach(cell)

    def insert(self, points: Array, origin: Array) -> None:
        farthest = float(np.linalg.norm(origin)) + self._reach
        self._tree.insertPointCloud(points, origin, maxrange=farthest, discretize=True)


class CoalPeer:
    """The moving links' hulls against an octree of clean depth, at the rows only."""

    def __init__(self, cell: Cell) -> None:
        self._arm, self._geometry = cell.arm, pin.GeometryModel()
        # With no arm in the images, there is none to filter out.
        stage = Stage(cell.solids, None, cell.arm.home)
        frames: list[Frame] = [stage.frame(camera) for camera in cell.cameras]
        points = np.vstack([cloud(frame.image(), frame.pose) for frame in frames])
        tree = coal.makeOctree(points[np.linalg.norm(points, axis=1) < reach(cell)], RESOLUTION)
        # coal gets the same simplified hulls as the kernel; the SO-101's own would slow it.
        hulls = [(p.joint, convex(covering_vertices(p.hull.vertices))) for p in cell.arm.moving]
        shapes = [(0, tree), *hulls]
        for index, (joint, shape) in enumerate(shapes):
            item = pin.GeometryObject(str(index), joint, pin.SE3.Identity(), shape)
            self._geometry.addGeometryObject(item)
            if index:
                self._geometry.addCollisionPair(pin.CollisionPair(index, 0))
        self._data = self._geometry.createData()

    def passes(self, rows: Array) -> bool:
        arm = self._arm
        return not any(
            pin.computeCollisions(arm.model, arm.data, self._geometry, self._data, q, True)
            for q in rows
        )
