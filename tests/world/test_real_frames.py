"""Real depth frames and a real tree: nothing that touches their raw points is called clear."""

import os
from pathlib import Path

import numpy as np
import octomap
import pytest
from benchmarks.geometry.arms import load_arm
from benchmarks.holes import real_frame

import interlock
from interlock import Space
from interlock.robot.transforms import apply, shift
from interlock.world.cloud import integrate_points
from interlock.world.octomap import read_tree, set_tree

DATA = Path(os.environ.get("INTERLOCK_EXTERNAL_DATA", ""))
DOWN = np.array([0, 0.7, 0, -1.8, 0, 2.4, 0.8, 0.04])
"""The Panda's hand, half a metre ahead and at the level of its base."""
pytestmark = pytest.mark.skipif(
    "INTERLOCK_EXTERNAL_DATA" not in os.environ, reason="INTERLOCK_EXTERNAL_DATA is not set"
)


def touches(q, points):
    """Whether any point lies inside a moving link's hull, by Pinocchio and trimesh."""
    arm = load_arm("panda")
    poses = arm.place(q)
    for piece in arm.moving:
        local = apply(np.linalg.inv(poses[piece.joint]), points)
        near = local[np.linalg.norm(local - piece.centre, axis=1) < piece.radius]
        normals = piece.hull.face_normals
        offsets = (normals * piece.hull.triangles[:, 0]).sum(axis=1)
        if (near @ normals.T < offsets).all(axis=1).any():
            return True
    return False


def assert_nothing_touching_passes(world, robot, points):
    """Move from home until the kernel stops. The last pose that it allows must touch nothing."""
    kernel, rng, stops = interlock.Kernel(robot, world), np.random.default_rng(0), 0
    for _ in range(15):
        end = (DOWN + rng.uniform(-0.4, 0.4, 8)).clip(robot.lower, robot.upper)
        verdict = kernel.check_path([robot.home, end])
        assert verdict.safe >= 0
        assert not touches(robot.home + verdict.safe * (end - robot.home), points)
        stops += touches(end, points)
    assert stops >= 3


@pytest.mark.parametrize("as_cloud", [False, True])
@pytest.mark.parametrize("number", [0, 1])
@pytest.mark.parametrize("name", ["background", "input"])
def test_a_real_frame_overrides_space_declared_clear(name, number, as_cloud):
    depth, camera, pose, points = real_frame(DATA / "bin", name, number)
    raw = apply(pose, points)
    base = shift(np.median(raw, axis=0) + np.array([-0.5, 0, -0.05]))
    robot = interlock.load_robot("panda")
    world = interlock.World(robot, base=base)
    world.declare_clear(base[:3, 3] - 2, base[:3, 3] + 2)
    if as_cloud:
        integrate_points(world, points, pose, robot.home)
    else:
        world.integrate(depth, camera, pose, robot.home)
    assert (world.state(raw) == Space.CLEAR).sum() == 0
    assert_nothing_touching_passes(world, robot, raw[::7] - base[:3, 3])


def test_a_real_tree_is_read_cell_for_cell():
    path = DATA / "octomap/geb079.bt"
    robot, base = interlock.load_robot("panda"), shift((0.0, 0.4, 0.3))
    world = interlock.World(robot, base=base)
    set_tree(world, read_tree(path))
    probes = base[:3, 3] + np.random.default_rng(0).uniform(-0.9, 0.9, (20_000, 3))
    labels, states = octomap.OcTree(str(path)).getLabels(probes), world.state(probes)
    for label, state in ((-1, Space.UNSEEN), (0, Space.CLEAR), (1, Space.OCCUPIED)):
        assert (labels == label).sum() > 100
        assert (states[labels == label] == state).all()
