"""Point clouds, against the depth images that they came from and against coal."""

import struct

import numpy as np
import pytest
from benchmarks.geometry import cases
from benchmarks.geometry.depth import HEIGHT, RAYS, WIDTH, Stage
from benchmarks.geometry.rig import Rig

from interlock import InputError, Space
from interlock.robot.transforms import apply, from_rpy
from interlock.world.cloud import decode, integrate_points

EXACT = {"noise": 0.0, "position_error": 0.0, "angle_error": 0.0}
XYZ = [("x", 0, 7, 1), ("y", 4, 7, 1), ("z", 8, 7, 1)]


@pytest.fixture(scope="module")
def cell():
    return cases.make_cell("panda", 0)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("code", "datatype"), [("f", 7), ("d", 8)])
def test_fields_are_found_in_any_order_among_padding(order, code, datatype):
    points = np.arange(18.0).reshape(2, 3, 3)
    point = struct.Struct(f"{order}H{code}3x{code}{code}")
    size = struct.calcsize(code)
    data = b"".join(b"".join(point.pack(9, z, x, y) for x, y, z in row) + b"pad" for row in points)
    fields = [("ring", 0, 4, 1), ("z", 2, datatype, 1)]
    fields += [("x", 5 + size, datatype, 1), ("y", 5 + 2 * size, datatype, 1)]
    decoded = decode(fields, data, 3, 2, point.size, 3 * point.size + 3, order == ">")
    np.testing.assert_array_equal(decoded, points)


@pytest.mark.parametrize(
    ("fields", "width", "message"),
    [
        (XYZ, 3, "cut short"),
        (XYZ, 10**9, "the limit is 4,000,000"),
        (XYZ[:2], 2, "no field 'z'; it has: x, y"),
        ([*XYZ[:2], ("z", 8, 3, 1)], 2, "FLOAT32 or FLOAT64"),
        ([*XYZ[:2], ("z", 10, 7, 1)], 2, "outside its 12-byte point"),
    ],
)
def test_a_malformed_cloud_is_refused(fields, width, message):
    with pytest.raises(InputError, match=message):
        decode(fields, bytes(24), width, 1, 12, 12 * width)


@pytest.mark.parametrize("layout", ["organised", "shuffled", "x forward"])
def test_a_cameras_cloud_gives_the_world_that_its_image_gives(cell, layout):
    frame, rng = cell.frames[0], np.random.default_rng(0)
    depth = np.where(rng.random(frame.depth.shape) < 0.02, np.nan, frame.depth).astype(np.float32)
    points, pose = RAYS * depth.reshape(-1, 1), frame.pose
    if layout == "organised":
        points = points.reshape(HEIGHT, WIDTH, 3)
    elif layout == "shuffled":
        points = rng.permutation(np.nan_to_num(points))
    else:
        body = from_rpy((0, 0, 0), (-np.pi / 2, 0, -np.pi / 2))
        points, pose = apply(body, points), pose @ np.linalg.inv(body)
    image, cloud = Rig(cell, noisy=False), Rig(cell, noisy=False)
    image.world.integrate(depth, image.camera, frame.pose, frame.q)
    integrate_points(cloud.world, points, pose, frame.q, **EXACT)
    probes = rng.uniform((-0.2, -0.6, -0.1), (0.9, 0.6, 0.7), (50_000, 3))
    clear = [rig.world.state(probes) == Space.CLEAR for rig in (image, cloud)]
    assert clear[0].mean() > 0.3
    assert (clear[0] != clear[1]).mean() < 0.001


def test_scattered_rays_clear_open_space_and_miss_no_contact(cell):
    rig, rng = Rig(cell, noisy=False), np.random.default_rng(0)
    for frame in cell.frames[:: len(cell.cameras) + 1]:
        # A scanner that is tilted to its view, so that its points span several faces.
        pose = frame.pose @ from_rpy((0, 0, 0), (0.5, 0.6, 0.2))
        rays = (RAYS + rng.uniform(-1, 1, RAYS.shape) * (1e-3, 1e-3, 0)) @ frame.pose[:3, :3].T
        reach = Stage(cell.solids, cell.arm, frame.q).cast(pose[:3, 3], rays)
        integrate_points(rig.world, rays * reach[:, None] @ pose[:3, :3], pose, frame.q, **EXACT)
    touching = [*cases.touching_poses("panda", 0, 25), *cases.touching_poses("panda", 0, 25, "rod")]
    assert not any(rig.passes(q) for q in touching)
    assert np.mean([rig.passes(q) for q in cases.clear_poses("panda", 0, 0.02, 0.05, 25)]) > 0.3


def test_a_pixel_of_a_sparse_cloud_keeps_its_nearest_point(cell):
    world, rng = Rig(cell, noisy=False).world, np.random.default_rng(0)
    rays = np.column_stack([rng.uniform(-0.3, 0.3, (4000, 2)), np.ones(4000)])
    # Leaves before a wall: one ray in five ends early.
    points = rays * np.where(rng.random((4000, 1)) < 0.2, 0.5, 0.9)
    pose = from_rpy((-0.5, 0.3, -0.2), (0, 0, 0))
    integrate_points(world, points, pose, cell.arm.home, **EXACT)
    assert (world.state(apply(pose, 0.7 * rays * 0.5)) == Space.CLEAR).mean() > 0.5
    assert (world.state(apply(pose, points)) != Space.CLEAR).all()
    assert (world.state(apply(pose, 1.3 * points)) != Space.CLEAR).all()


def test_a_few_lone_points_are_obstacles_in_declared_space(cell):
    world = Rig(cell, noisy=False).world
    world.declare_clear([-1] * 3, [1] * 3)
    points = np.random.default_rng(0).uniform(-0.2, 0.2, (50, 3))
    pose = from_rpy((-0.5, 0.3, 0.4), (0, 0, 1))
    integrate_points(world, points, pose, cell.arm.home)
    assert (world.state(apply(pose, points)) != Space.CLEAR).all()


def test_a_cloud_in_millimetres_is_refused(cell):
    frame = cell.frames[0]
    points = RAYS * frame.depth.reshape(-1, 1) * 1000
    with pytest.raises(InputError, match="millimetres"):
        integrate_points(Rig(cell, noisy=False).world, points, frame.pose, frame.q)
