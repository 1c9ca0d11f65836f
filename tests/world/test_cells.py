"""The world's cells against a dense array, and its replicas against it."""

import numpy as np
import pytest
import zstandard
from support.linkages import linkage, random_pose

from interlock import Camera, InputError, Kernel, Space, World
from interlock.world.world import CELL

SIDE = 96
CENTRES = (np.indices((SIDE,) * 3).reshape(3, -1).T - SIDE / 2 + 0.5) * CELL


@pytest.fixture(scope="module")
def robot():
    return linkage(np.random.default_rng(0))


def scribble(world, rng, dense):
    size = rng.choice((1, 3, 4, 16, 21, 64))
    first = rng.integers(SIDE - size, size=3) // (step := rng.choice((1, 4, 16))) * step
    state = Space(rng.choice(3, p=(0.5, 0.25, 0.25)))
    world.set_boxes([(first - SIDE / 2 + size / 2) * CELL], size * CELL, state)
    dense[tuple(slice(i, i + size) for i in first)] = state == Space.CLEAR


def test_cells_match_a_dense_array_and_replicas_match_them(robot):
    rng, dense = np.random.default_rng(0), np.zeros((SIDE,) * 3, bool)
    world, follower, late = World(robot), World(robot), World(robot)
    late.declare_clear(*late.bounds)
    for _ in range(12):
        for _ in range(rng.integers(1, 40)):
            scribble(world, rng, dense)
        follower.apply(world.changes())
        states = world.state(CENTRES)
        assert np.array_equal(states == Space.CLEAR, dense.ravel())
        assert np.array_equal(states, follower.state(CENTRES))
    assert world.changes() == b""
    late.apply(world.snapshot())
    assert np.array_equal(states, late.state(CENTRES))
    assert late.state([(0.3, 0.0, 0.0)]) == Space.UNSEEN


def test_a_declared_box_is_rounded_inwards_and_the_rest_stays_unseen(robot):
    world = World(robot)
    lower, upper = np.array([-0.0213, -0.04, 0.0001]), np.array([0.0307, 0.02, 0.0499])
    world.declare_clear(lower, upper)
    inside = ((lower - 1e-9 < CENTRES - CELL / 2) & (upper + 1e-9 > CENTRES + CELL / 2)).all(axis=1)
    assert np.array_equal(world.state(CENTRES) == Space.CLEAR, inside)
    world.declare_clear((-900, -900, -900), (900, 900, 900))
    assert world.state([(0.5, 0, 0), (50, 0, 0)]).tolist() == [Space.CLEAR, Space.UNSEEN]


def test_a_damaged_update_is_refused_and_leaves_nothing_clear(robot):
    rng, world, replica = np.random.default_rng(0), World(robot), World(robot)
    for _ in range(30):
        scribble(world, rng, np.zeros((SIDE,) * 3, bool))
    update = world.snapshot()
    flipped = bytearray(update)
    flipped[len(update) // 2] ^= 1
    for damaged in (update[:9], update[:-5], b"nonsense" * 9, bytes(flipped)):
        replica.apply(update)
        with pytest.raises(InputError, match="damaged"):
            replica.apply(damaged)
        assert (replica.state(CENTRES[::7]) == Space.UNSEEN).all()


def test_scrambled_cells_decode_to_a_world_that_agrees_with_itself(robot):
    rng, world = np.random.default_rng(0), World(robot)
    for _ in range(30):
        scribble(world, rng, np.zeros((SIDE,) * 3, bool))
    header, body = world.snapshot()[:16], zstandard.decompress(world.snapshot()[16:])
    accepted = 0
    for _ in range(150):
        scrambled, replica, copy = bytearray(body), World(robot), World(robot)
        scrambled[rng.integers(len(body))] ^= rng.integers(1, 256)
        try:
            replica.apply(header + zstandard.compress(bytes(scrambled)))
        except InputError:
            continue
        copy.apply(replica.snapshot())
        assert np.array_equal(copy.state(CENTRES[::97]), replica.state(CENTRES[::97]))
        accepted += 1
    assert 10 < accepted < 150


def test_odd_cameras_clear_only_space_that_is_before_their_readings(robot):
    """Any image size, lens, pose and error, from inside the world, with a wall at a known depth."""
    rng, cleared = np.random.default_rng(0), 0
    for _ in range(40):
        world, pose = World(robot), random_pose(rng, 0.5)
        shape = height, width = rng.choice((1, 2, 31, 33, 100, 257), 2)
        fx, fy = rng.choice((20, 200, 3000)) * rng.uniform(0.7, 1.4, 2)
        cx, cy = rng.uniform(-0.2, 1.2, 2) * (width, height)
        errors = rng.choice((0, 0.002, 0.03), 3)
        camera, wall = Camera(fx, fy, cx, cy, *errors), rng.choice((0.01, 0.2, 0.9, 30.0))
        world.integrate(np.full(shape, wall), camera, pose, robot.home)
        u, v = rng.uniform(-0.3, 1.3, (2, 5000)) * [[width], [height]]
        z = rng.uniform(0, 1.2 * min(wall, 2), 5000)
        local = np.c_[(u - cx) / fx * z, (v - cy) / fy * z, z]
        points = local @ pose[:3, :3].T + pose[:3, 3]
        empty = World(robot)
        empty.integrate(np.zeros(shape), camera, pose, robot.home)
        clear = (world.state(points) == Space.CLEAR) & (empty.state(points) != Space.CLEAR)
        seen = (u > -1) & (u < width) & (v > -1) & (v < height) & (z < wall - errors[1])
        assert not (clear & ~seen).any()
        assert not Kernel(robot, world).check_path(rng.uniform(-3, 3, (2, 5)))
        cleared += clear.any()
    assert cleared >= 8
