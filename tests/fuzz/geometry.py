"""World updates, and every call that reaches the native code."""

from contextlib import suppress

import numpy as np
import zstandard
from fuzz.draw import NOISE, Draw

from interlock import load_robot
from interlock.errors import InputError
from interlock.kernel.kernel import Kernel
from interlock.world.camera import Camera
from interlock.world.cloud import integrate_points
from interlock.world.world import SIZES, Space, World

ROBOT = load_robot("so101")
ABOVE = np.array([[1.0, 0, 0, 0.1], [0, -1, 0, 0], [0, 0, -1, 0.6], [0, 0, 0, 1]])
POINTS = np.random.default_rng(0).uniform(-0.35, 0.35, (2000, 3))
CUBE = np.indices((2, 2, 2)).reshape(3, -1).T * 0.02
HEADER = 16


def _world():
    return World(ROBOT, reach=0.3)


def _seeds():
    world = _world()
    for change in (
        lambda: world.declare_clear([0, 0, 0], [0.32, 0.32, 0.32]),
        lambda: world.occupy(CUBE / 3 + 0.1),
        lambda: world.set_boxes([[0.2, 0.1, 0.1]], 0.011, Space.UNSEEN),
    ):
        change()
        for update in (world.changes(), world.snapshot()):
            yield b"\0" + update
            yield b"\1" + update[:HEADER] + zstandard.decompress(update[HEADER:])


SEEDS = {"updates": list(_seeds()), "calls": NOISE}
_BEFORE = SEEDS["updates"][-2][1:]


def updates(data):
    """A damaged update leaves nothing clear, and a sound one leaves a world that can be copied."""
    update = data[1:]
    if data[:1] != b"\0":  # Past the checksum, which no mutation would get by.
        update = update[:HEADER] + zstandard.compress(update[HEADER:])
    world, copy = _world(), _world()
    world.apply(_BEFORE)
    try:
        world.apply(update)
    except InputError:
        assert (world.state(POINTS) == Space.UNSEEN).all()
        return
    copy.apply(world.snapshot())
    assert np.array_equal(world.state(POINTS), copy.state(POINTS))
    copy.apply(world.used(outline=True))
    Kernel(ROBOT, world).check_path([ROBOT.home, ROBOT.home + 0.1])
    world.declare_clear([0.05, 0.05, 0.05], [0.13, 0.12, 0.11])


def calls(data):
    """Any arguments give an answer or an `InputError`. A path that is no number is not clear."""
    draw, world = Draw(data), _world()
    world.declare_clear([-1, -1, 0], [1, 1, 1])
    kernel = Kernel(ROBOT, world)

    def q(*rows):
        return draw.array(np.broadcast_to(ROBOT.home, (*rows, len(ROBOT.home))), 0.5)

    def point():
        return draw.array(np.zeros(3), 0.3)

    def solid():
        return draw.array(CUBE + draw.number(0, 0.3), draw.pick((0.0, 0.01)))

    def pose():
        return np.column_stack((ABOVE[:, :3], [*np.resize(draw.array(ABOVE[:3, 3], 0.3), 3), 1]))

    def errors():
        names = ("noise", "position_error", "angle_error")
        return {name: draw.number(0.002, 0.002) for name in names}

    def integrate():
        depth = draw.array(np.full((1 + draw.below(24), 1 + draw.below(40)), 0.5), 0.02)
        depth = depth.astype("f4") if draw.below(2) else (1000 * depth).astype("u2")
        lens = draw.number(300, 100), draw.number(300, 100), draw.number(9, 9), draw.number(9, 9)
        timing = draw.number(), draw.number(0.002, 0.002)
        world.integrate(depth, Camera(*lens, **errors()), pose(), q(), *timing)

    def check():
        path = q(1 + draw.below(20))
        assert not kernel.check_path(path) or np.isfinite(path).all()

    def margins(*rows):
        return draw.array(np.zeros((*rows, len(kernel.parts))), 0.01)

    def limit():
        """A metre is allowed, but takes as long as a hundred other calls."""
        value = draw.number(0.02, 0.02)
        return 0.1 if 0.1 < value <= 1 else value

    def boxes():
        return np.resize(draw.array(np.zeros(12), 0.3), (draw.below(3), 2, 3))

    steps = [
        integrate,
        check,
        lambda: integrate_points(world, draw.array(np.full((30, 3), 0.3), 0.01), pose(), q()),
        lambda: world.declare_clear(point() - 0.1, draw.array(np.full(3, 0.3), 0.1)),
        lambda: world.declare_clear_hull(solid(), draw.number(0.01, 0.01)),
        lambda: world.declare_fixture("fixture", solid()),
        lambda: world.attach("load", ROBOT.links[-1].name, solid()),
        lambda: world.occupy(solid()),
        lambda: world.erase(solid()),
        lambda: world.set_boxes([point()], draw.number(0.02, 0.02), draw.pick(list(Space))),
        lambda: world.state([point()]),
        lambda: world.boxes(point(), point(), draw.pick(SIZES[2:])),
        lambda: _world().apply(world.used(draw.rarely())),
        lambda: World(ROBOT, pose(), draw.number(0.3, 0.2)),
        lambda: kernel.check_margins(q(2), margins(2), draw.number(0, 0.01), point() / 9, boxes()),
        lambda: kernel.free_shifts(q(), margins(), draw.array(np.zeros((3, 3)), 0.01), boxes()),
        lambda: kernel.clearances(q(2), limit()),
        lambda: kernel.self_clearances(q(2), limit()),
        lambda: kernel.clearance(q(), limit(), draw.rarely()),
    ]
    for _ in range(6):
        with suppress(InputError):
            draw.pick(steps)()
