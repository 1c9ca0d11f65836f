"""What depth images do to the world. Images are ray-cast from the true shapes."""

import numpy as np
import pytest
from benchmarks.geometry.arms import load_arm
from benchmarks.geometry.cells import Kind, Solid, tilt
from benchmarks.geometry.depth import CX, CY, FX, FY, NOISE, Stage
from benchmarks.geometry.ruler import Ruler

import interlock
from interlock import Camera, InputError, Kernel, Space, World
from interlock.convex import CUBE
from interlock.robot.transforms import apply, look_at, shift, turn
from interlock.world.world import CELL

EXACT = Camera(FX, FY, CX, CY, noise=0.0, position_error=0.0, angle_error=0.0)
NOISY = Camera(FX, FY, CX, CY, noise=NOISE, position_error=0.0, angle_error=0.0)
MIDDLE = np.array([0.35, 0.0, 0.45])
SIDE, FRONT = look_at(MIDDLE + (0.1, -1.25, 0.3), MIDDLE), look_at(MIDDLE + (1.2, 0.3, 0.4), MIDDLE)
ROOM = [
    Solid(Kind.ROOM, np.array([9.0, 9.0, 0.1]), shift((0, 0, -1.4))),
    Solid(Kind.ROOM, np.array([9.0, 0.1, 9.0]), shift((0, 1.7, 0))),
    Solid(Kind.ROOM, np.array([0.1, 9.0, 9.0]), shift((-1.7, 0, 0))),
]


def box(centre, size, seed=0):
    pose = shift(centre) @ tilt(np.random.default_rng(seed), 0.7)
    return Solid(Kind.CLUTTER, np.broadcast_to(np.array(size, dtype=float), 3), pose)


BOX = box((0.62, -0.15, 0.45), 0.1)


class Bench:
    def __init__(self):
        self.arm, self.robot = load_arm("panda"), interlock.load_robot("panda")
        self.q, self.world = self.arm.home, World(self.robot)
        self.world.declare_clear_around(self.q, 0.05)
        self.kernel = Kernel(self.robot, self.world)

    def frame(self, solids, pose=SIDE):
        return Stage(ROOM + solids, self.arm, self.q).frame(pose)

    def see(self, solids, pose=SIDE, **more):
        self.world.integrate(self.frame(solids, pose).image(), EXACT, pose, self.q, **more)

    def clear(self, points):
        return self.world.state(np.atleast_2d(points)) == Space.CLEAR


@pytest.fixture
def bench():
    return Bench()


def skin(solid, inset=0.0, count=4000):
    """Points on the faces and edges of a box, away from its corners."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-0.8, 0.8, (count, 3))
    for _ in range(2):
        points[np.arange(count), rng.integers(3, size=count)] = rng.choice((-1, 1), count)
    return apply(solid.pose, points * (solid.size / 2 - inset))


def beyond(point, distance, pose=SIDE):
    ray = point - pose[:3, 3]
    return point + distance * ray / np.linalg.norm(ray)


def test_space_is_clear_before_a_surface_and_unseen_behind_it(bench):
    bench.see([BOX])
    centre = BOX.pose[:3, 3]
    outside_view = apply(SIDE, np.array([[0.6, 0.0, 0.5]]))[0]
    states = bench.world.state([beyond(centre, -0.1), beyond(centre, 0.2), outside_view])
    assert states.tolist() == [Space.CLEAR, Space.UNSEEN, Space.UNSEEN]
    surface = bench.world.surface(centre - 0.1, centre + 0.1)
    heights = np.abs(apply(np.linalg.inv(BOX.pose), surface)).max(axis=1) - 0.05
    assert len(surface) > 500
    assert np.abs(heights).max() < 0.005


@pytest.mark.parametrize("camera", [EXACT, NOISY], ids=["clean", "noisy"])
def test_many_views_wear_no_face_or_edge_away_and_leave_a_thin_margin(bench, camera):
    rng = np.random.default_rng(1)
    boxes = [box((0.7, y, z), 0.05, seed) for seed, (y, z) in enumerate([(-0.2, 0.3), (0.2, 0.6)])]
    rod = box((0.65, 0.0, 0.4), (0.006, 0.006, 0.3))
    for _ in range(12):
        outward = rng.normal(size=3) + (0.7, 0, 0)
        pose = look_at((0.7, 0, 0.45) + 1.2 * outward / np.linalg.norm(outward), (0.7, 0, 0.45))
        shell = Solid(Kind.ROOM, np.array([9.0, 9.0, 0.1]), pose @ shift((0, 0, 1.9)))
        frame = Stage([shell, rod, *boxes], bench.arm, bench.q).frame(pose)
        bench.world.integrate(frame.image(rng if camera.noise else None), camera, pose, bench.q)
    for solid in (rod, *boxes):
        assert not bench.clear(skin(solid, 0.0003)).any()
        assert not bench.clear(apply(solid.pose, CUBE * (solid.size / 2 - 0.001))).any()
        assert bench.clear(skin(solid, -0.01 if camera.noise else -0.005)).mean() > 0.99


def test_a_thousand_noisy_readings_of_each_pixel_clear_no_surface(bench):
    rng, frame = np.random.default_rng(0), bench.frame([BOX])
    u, v = np.rint(apply(np.linalg.inv(SIDE), BOX.pose[None, :3, 3])[0, :2] * FX / 1.1).astype(int)
    left, top = int(CX) + u - 64, int(CY) + v - 64
    depth = frame.depth[top : top + 128, left : left + 128]
    camera = Camera(FX, FY, CX - left, CY - top, NOISE, 0.0, 0.0)
    for _ in range(1000):
        noisy = depth + NOISE * depth**2 * rng.standard_normal(depth.shape, dtype=np.float32)
        bench.world.integrate(noisy, camera, SIDE, bench.q)
    assert bench.clear(beyond(BOX.pose[:3, 3], -0.1))
    assert not bench.clear(skin(BOX, 0.0003)).any()


@pytest.mark.parametrize("declared", [True, False])
def test_a_camera_out_by_its_declared_error_exposes_nothing(bench, declared):
    camera = Camera(FX, FY, CX, CY, 0.0, 0.004 * declared, 0.006 * declared)
    image = bench.frame([BOX]).image()
    for axis in (*np.eye(3), *-np.eye(3), np.ones(3) / np.sqrt(3)):
        wrong = SIDE @ shift(0.004 * axis) @ turn(np.roll(axis, 1), 0.006)
        bench.world.integrate(image, camera, wrong, bench.q)
    assert bench.clear(skin(BOX)).any() != declared


def test_a_new_surface_blocks_at_once_and_hides_what_is_behind_it(bench):
    behind = beyond(BOX.pose[:3, 3], 0.3)
    bench.see([])
    assert bench.clear([behind, *skin(BOX)]).all()
    bench.see([BOX])
    assert not bench.clear([behind, *skin(BOX)]).any()
    bench.see([BOX], FRONT)
    bench.see([BOX])
    assert bench.clear(behind), "a known surface casts no new shadow"
    bench.see([])
    assert bench.clear(skin(BOX)).all()


@pytest.mark.parametrize("nothing", [0.0, np.nan, np.inf, -np.inf, -1.0, 65.535, 1e6])
def test_pixels_with_no_reading_clear_nothing(bench, nothing):
    with_box, without = bench.frame([BOX]).depth, bench.frame([]).depth
    bench.world.integrate(with_box, EXACT, SIDE, bench.q)
    bench.world.integrate(np.where(with_box == without, without, nothing), EXACT, SIDE, bench.q)
    assert not bench.clear(skin(BOX)).any()


def test_a_dark_wire_two_pixels_wide_stays_unseen(bench):
    image = bench.frame([]).image()
    image[:, 500:502] = 0
    bench.world.integrate(image, EXACT, SIDE, bench.q)
    wire, beside = (apply(SIDE, np.array([[(u - CX) / FX, 0.0, 1.0]])) for u in (500.5, 506))
    assert not bench.clear(wire)
    assert bench.clear(beside)


def test_a_frame_that_comes_late_does_not_erase_a_newer_find(bench):
    bench.see([], stamp=1.0)
    bench.see([BOX], stamp=1.2)
    bench.see([], FRONT, stamp=1.1)
    assert not bench.clear(skin(BOX)).any()
    bench.see([], FRONT, stamp=1.3)
    assert bench.clear(skin(BOX)).all()


@pytest.mark.parametrize("declared_first", [True, False])
def test_measurement_overrides_declaration_in_either_order(bench, declared_first):
    large = box((0.75, -0.2, 0.3), 0.25)
    steps = [lambda: bench.world.declare_clear(*bench.world.bounds), lambda: bench.see([large])]
    for step in steps if declared_first else reversed(steps):
        step()
    assert not bench.clear([beyond(large.pose[:3, 3], 0.4), *skin(large)]).any()
    assert bench.clear((0.0, -0.9, 1.2))


def test_the_robot_and_its_payload_are_no_obstacles_and_hide_nothing(bench):
    bench.world.declare_clear(*bench.world.bounds)
    hand = bench.robot.pose(bench.q, "panda_hand")
    cup = Solid(Kind.CLUTTER, np.full(3, 0.06), hand @ shift((0, 0, 0.14)))
    bench.kernel.attach("cup", "panda_hand", 0.03 * CUBE + (0, 0, 0.14))
    bench.world.integrate(bench.frame([cup]).image(np.random.default_rng(0)), NOISY, SIDE, bench.q)
    assert bench.kernel.clearance(bench.q).distance > 0.2
    bench.kernel.detach("cup")
    bench.see([cup])
    assert not bench.clear(skin(cup)).all()


@pytest.mark.parametrize("known_before", [True, False])
def test_an_obstacle_4_mm_from_the_robot_survives_its_removal(bench, known_before):
    outward, post = (
        np.array([1.0, 0.0, 0.0]),
        box(bench.robot.pose(bench.q, "panda_hand")[:3, 3] + (0.2, 0, 0), 0.04),
    )
    for _ in range(8):
        excess = Ruler(bench.arm, [post])(bench.q) - 0.004
        post = Solid(post.kind, post.size, shift(-excess * outward) @ post.pose)
    if known_before:
        bench.world.occupy(np.asarray(post.mesh.vertices))
    for pose in (SIDE, FRONT) * 3:
        bench.see([post], pose)
    assert not bench.clear(skin(post, 0.0003)).any()


def test_a_shadow_across_the_robot_stands_while_its_cause_does_and_then_lifts(bench):
    bench.world.declare_clear(*bench.world.bounds)
    hand = bench.robot.pose(bench.q, "panda_hand")[:3, 3]
    crate = box(beyond(hand, -0.4), 0.15)
    for _ in range(3):
        bench.see([crate])
    assert bench.kernel.check_path([bench.q]).outcome == "unknown"
    assert not bench.clear(beyond(hand, 0.1))
    for _ in range(2):
        bench.see([])
    assert bench.kernel.clearance(bench.q).distance > 0.03


def test_an_obstacle_that_the_robot_now_hides_is_not_lifted_with_the_shadows(bench):
    bench.world.declare_clear(*bench.world.bounds)
    hand = bench.robot.pose(bench.q, "panda_hand")[:3, 3]
    crate = box(hand + (0.24, 0.0, 0.0), 0.2)
    bench.see([crate], FRONT)
    for _ in range(3):
        bench.see([crate], look_at(hand + (-1.2, 0.0, 0.3), hand))
    assert not bench.clear(skin(crate, 0.0003)).any()


@pytest.mark.parametrize(
    ("cells", "rows", "stays"), [(1, 1, False), (2, 16, False), (4, 1, True), (3, 16, True)]
)
def test_an_unseen_thread_or_film_near_the_robot_goes_unless_it_could_hide_a_rod(
    bench, cells, rows, stays
):
    bench.world.declare_clear(*bench.world.bounds)
    hand = bench.robot.pose(bench.q, "panda_hand")[:3, 3]
    grid = np.indices((1, 20, rows)).reshape(3, -1).T
    thread = (np.floor(hand / CELL) + (50, 0, -rows) + grid + cells / 2) * CELL
    bench.world.set_boxes(thread, cells * CELL, Space.UNSEEN)
    for _ in range(3):
        bench.world.integrate(np.zeros((4, 4), np.uint16), EXACT, SIDE, bench.q)
    assert (bench.clear(thread) != stays).all()


@pytest.mark.parametrize("state", [Space.UNSEEN, Space.OCCUPIED])
def test_the_robots_body_clears_unseen_space_but_wears_no_surface_away(bench, state):
    inside = apply(bench.robot.pose(bench.q, "panda_hand"), np.array([[0.0, 0.06, 0.03]]))
    bench.world.set_boxes(inside, 0.01, state)
    bench.world.integrate(np.zeros((4, 4), np.uint16), EXACT, SIDE, bench.q)
    assert bench.clear(inside) == (state == Space.UNSEEN)


def test_what_was_put_down_casts_no_shadow_until_the_fingers_have_left(bench):
    bench.q = np.append(bench.q[:7], 0.03)
    tips = apply(bench.robot.pose(bench.q, "panda_hand"), np.array([[0.0, 0.0, 0.12]]))[0]
    thing = Solid(Kind.CLUTTER, np.full(3, 0.05), shift(tips))
    notch = tips + (0.0, 0.0, -0.015), tips + (0.05, 0.01, 0.0)
    behind = beyond(tips + (0.025, 0.005, -0.008), 0.15, FRONT)
    bench.world.declare_clear(*bench.world.bounds)
    bench.world.put_down(tips + 0.027 * CUBE)
    bench.world.erase(np.where(CUBE > 0, notch[1], notch[0]))
    bench.see([thing], FRONT)
    assert not bench.clear(tips - 0.01)
    assert bench.clear(behind)
    bench.q = bench.q + np.eye(len(bench.q))[0]
    bench.see([thing], FRONT)
    assert not bench.clear(behind)


def test_a_blunt_cameras_pose_error_does_not_fatten_what_a_sharp_one_has_seen(bench):
    near = look_at(beyond(BOX.pose[:3, 3], -0.4), BOX.pose[:3, 3])
    bench.see([BOX], near)
    shell = skin(BOX, inset=-0.008)
    before = bench.clear(shell)
    blunt = Camera(FX, FY, CX, CY, noise=0.0, position_error=0.005, angle_error=0.0)
    wrong = SIDE @ shift((0, 0, -0.004))
    bench.world.integrate(bench.frame([BOX]).image(), blunt, wrong, bench.q)
    assert before.mean() > 0.3
    assert bench.clear(shell)[before].mean() > 0.98


@pytest.mark.parametrize(
    ("offset", "width", "marks"),
    [(-0.08, 1, False), (0.2, 1, False), (-0.08, 2, True), (0.2, 4, True)],
)
def test_a_flying_pixel_on_the_robots_outline_is_no_obstacle(bench, offset, width, marks):
    bench.world.declare_clear(*bench.world.bounds)
    image = bench.frame([]).image()
    row = image[len(image) // 2]
    edge = int(np.flatnonzero((row > 0) & (row < 2000))[0])
    row[edge - width : edge] = row[edge] + 1000 * offset
    bench.world.integrate(image, EXACT, SIDE, bench.q)
    assert bool(len(bench.world.surface(MIDDLE - 0.7, MIDDLE + 0.7))) == marks


def test_one_wall_in_three_encodings(bench):
    millimetres, other = np.full((480, 640), 1000, np.uint16), Bench()
    bench.world.integrate(millimetres, EXACT, SIDE, bench.q)
    other.world.integrate(np.asfortranarray(millimetres / 1000), EXACT, SIDE, bench.q)
    assert bench.world.snapshot() == other.world.snapshot()
    with pytest.raises(InputError, match="looks like millimetres"):
        bench.world.integrate(millimetres.astype(np.float32), EXACT, SIDE, bench.q)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"depth": np.ones((48, 64, 3), np.uint16)}, "shape"),
        ({"depth": np.ones((1, 5000), np.uint16)}, "at most 4096"),
        ({"depth": np.ones((48, 64), np.uint8)}, "uint16 millimetres or float32"),
        ({"pose": SIDE.T}, "rigid"),
        ({"pose": SIDE * np.nan}, "finite"),
        ({"q": np.zeros(7)}, "panda_finger_joint1"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(bench, change, cause):
    before = bench.world.snapshot()
    frame = {"depth": np.ones((48, 64), np.float32), "camera": EXACT, "pose": SIDE, "q": bench.q}
    with pytest.raises(InputError, match=cause):
        bench.world.integrate(**frame | change)
    assert bench.world.snapshot() == before


@pytest.mark.parametrize("field", ["fx", "cy", "noise", "position_error", "angle_error"])
def test_a_camera_must_be_plausible(field):
    for value in (np.nan, -1e7):
        with pytest.raises(InputError, match=field):
            Camera(**{"fx": FX, "fy": FY, "cx": CX, "cy": CY, field: value})
