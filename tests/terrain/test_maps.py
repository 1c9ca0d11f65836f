from dataclasses import replace

import numpy as np
import pytest
from support.terrain import contract, sampled

from interlock import ObservationError, load_robot
from interlock.config.terrain import PROFILES, Rectangle
from interlock.policy.actions import Actions
from interlock.policy.observations import Observer, pack
from interlock.records import JointState, Twist
from interlock.terrain.hold import Hold
from interlock.terrain.maps import Grid
from interlock_sim.terrain.plant import Mapper

EDGES = np.linspace(-2, 2, 17)
AHEAD, LEFT = np.meshgrid(*(np.arange(n) * 0.05 - 0.375 for n in (24, 16)), indexing="ij")


def waves(x, y):
    return 0.1 + 0.15 * np.sin(2 * x) * np.cos(3 * y + 1)


def slope(x, y):
    return 0.1 + 0.08 * x - 0.03 * y


def observe(ground, terms=None, now=0.0):
    robot = load_robot("rover")
    observer = Observer(Actions(terms or contract(), robot), robot, np.eye(4))
    return observer.leaves(JointState(now, (), np.empty(0)), {}, now, ground)


def test_a_global_cell_is_the_integral_over_its_area():
    across, along = np.diff(-np.cos(2 * EDGES) / 2), np.diff(np.sin(3 * EDGES + 1) / 3)
    exact = 0.1 + 0.15 * np.outer(across, along) / 0.25**2
    assert observe(sampled(waves))["global"] == pytest.approx(exact, abs=5e-4)
    centres = (EDGES[1:] + EDGES[:-1]) / 2
    assert abs(waves(centres[:, None], centres) - exact).max() > 4e-3


@pytest.mark.parametrize("seed", range(5))
def test_area_means_agree_with_counting_small_squares(seed):
    random = np.random.default_rng(seed)
    heights = np.where(random.random((13, 9)) < 0.4, np.nan, random.random((13, 9)))
    # In squares of 10 mm: the cells are 7 wide, and the area's are 20 by 15 and overhang them.
    squares = np.full((100, 60), np.nan)
    squares[4:95] = heights.repeat(7, 0).repeat(7, 1)[:, 2:62]
    blocks = squares.reshape(5, 20, 4, 15)
    seen = np.isfinite(blocks).sum((1, 3))
    counted = np.where(seen >= 150, np.nansum(blocks, (1, 3)) / np.maximum(seen, 1), np.nan)
    area = Rectangle(lower=(0.96, -0.98), upper=(1.96, -0.38))
    found = Grid(heights, np.array([1.0, -1.0]), 0.07).area_mean(area, (5, 4))
    np.testing.assert_allclose(found, counted, atol=1e-12)


@pytest.mark.parametrize(("surface", "error"), [(slope, 1e-12), (waves, 7e-4)])
@pytest.mark.parametrize("resolution", [0.04, 0.0125])
def test_the_local_map_turns_with_the_base(surface, error, resolution):
    for x, y, yaw in np.random.default_rng(0).uniform(-1, 1, (5, 3)) * (1, 1, 7):
        leaves = observe(sampled(surface, (x, y, yaw), resolution=resolution))
        places = complex(x, y) + (AHEAD + 1j * LEFT) * np.exp(1j * yaw)
        assert leaves["local"] == pytest.approx(surface(places.real, places.imag), abs=error)
        assert leaves["local_target"] == pytest.approx(leaves["local"] + 0.1)
        assert leaves["pose"] == pytest.approx([x, y, np.angle(np.exp(1j * yaw))])


def test_the_shipped_contract_packs_to_1287_floats_in_its_order():
    packed = pack(observe(sampled(slope, (0.5, -0.25, 0.0), stamp=2.0), now=2.3))
    centres = (EDGES[1:] + EDGES[:-1]) / 2
    whole, near = slope(centres[:, None], centres).ravel(), slope(AHEAD + 0.5, LEFT - 0.25).ravel()
    rest = [0.5, -0.25, 0.0, 0.3, 0.01, -0.2, 0.3]
    assert packed.shape == (1287,) and packed.dtype == np.float32
    assert packed == pytest.approx([*whole, *whole + 0.1, *near, *near + 0.1, *rest], abs=2e-4)


def test_heights_are_above_the_datum_and_in_the_leafs_units():
    terms = contract({"units": "mm", "scale": 2, "bounds": [-150, 250], "unseen": -999}, datum=80)
    leaves = observe(sampled(lambda x, y: 80.2 + 0 * x), terms)
    assert leaves["global"] == pytest.approx(100) and leaves["local"] == pytest.approx(0.2)


@pytest.mark.parametrize("nothing", [np.nan, np.inf])
def test_an_unseen_cell_is_never_a_height_and_drags_none_towards_zero(nothing):
    ground = sampled(lambda x, y: np.where((x > 1.3) & (y > 0), nothing, 0.3), (1.5, 0, 0))
    leaves = observe(ground)
    unseen = np.zeros((16, 16), bool)
    unseen[13:, 8:] = True
    assert leaves["global"] == pytest.approx(np.where(unseen, -1, 0.3))
    # Beyond x = 2 the window is off the map.
    unseen = (AHEAD > 0.5) | (AHEAD > -0.2) & (LEFT > 0)
    assert leaves["local"][AHEAD > -0.15] == pytest.approx(np.where(unseen, -1, 0.3)[AHEAD > -0.15])
    assert set(leaves["local"].round(9).flat) == {-1, 0.3}
    assert (observe(replace(ground, origin=np.array([50.0, -1e300])))["global"] == -1).all()
    with pytest.raises(ObservationError, match=r"global is partly unseen.* at \[13, 8\]"):
        observe(ground, contract({"unseen": None}))


@pytest.mark.parametrize("height", [0.501, -0.301, -1.0])
def test_a_height_out_of_bounds_is_refused_and_one_at_a_bound_is_not(height):
    at_bounds = replace(sampled(lambda x, y: 0 * x + 0.5), target=np.full((100, 100), -0.3))
    maps = pack(observe(at_bounds))[:1280]
    assert (maps.min(), maps.max()) == (np.float32(-0.3), 0.5)
    with pytest.raises(ObservationError, match="global is out of bounds"):
        observe(sampled(lambda x, y: 0 * x + height))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"stamp": 1.0}, "not advancing"),
        ({"stamp": 9.0}, "stamped 9.00 s"),
        ({"stamp": np.nan}, "stamped nan"),
        ({"heights": np.zeros(4)}, "must be a table"),
        ({"heights": np.broadcast_to(0.0, (5000, 5000))}, "must be a table"),
        ({"target": np.zeros((2, 2))}, "target must have the shape"),
        ({"target": np.empty(0)}, "no target"),
        ({"resolution": 0.0}, "resolution"),
        ({"origin": np.zeros(3)}, "origin"),
        ({"pose": np.array([0, np.nan, 0])}, "pose must be finite"),
        ({"twist": Twist(np.inf)}, "twist must be finite"),
    ],
)
def test_a_bad_map_counts_as_dropped(change, words):
    hold, good = Hold(contract()), sampled(slope, stamp=1.0)
    hold.take(good, 1.0)
    hold.take(replace(good, **{"stamp": 1.4} | change), 1.4)
    assert hold.current(1.5).stamp == 1.0
    with pytest.raises(ObservationError, match=f"0.51 s old.*{words}"):
        hold.current(1.51)


def test_a_held_map_is_a_copy_in_which_masked_cells_are_unseen():
    hold, ground = Hold(contract()), sampled(slope)
    hold.take(replace(ground, heights=np.ma.masked_greater(ground.heights, 0.2, copy=False)), 0.0)
    expected = np.where(ground.heights > 0.2, np.nan, ground.heights)
    ground.heights[:] = 0.0
    np.testing.assert_array_equal(hold.current(0.0).heights, expected)


def test_profiles_err_as_they_say_and_repeat_with_their_seeds():
    truth, noisy = sampled(slope, resolution=0.25), PROFILES["noisy"]

    def updates(profile, seed, count=1000):
        return [Mapper(profile, seed).sense(truth, number) for number in range(count)]

    def content(profile, seed):
        return [one and one.heights.tobytes() for one in updates(profile, seed, 5)]

    assert content(PROFILES["ideal"], 3) == [truth.heights.tobytes()] * 5
    assert content(noisy, 0) == content(noisy, 0) != content(noisy, 1)
    assert content(noisy, 0) != content(noisy.model_copy(update={"seed": 1}), 0)
    came = list(filter(None, updates(noisy, 0)))
    errors = np.array([one.heights - truth.heights for one in came])
    assert 1 - len(came) / 1000 == pytest.approx(0.05, abs=0.02)
    assert (np.nanstd(errors), np.isnan(errors).mean()) == pytest.approx((0.005, 0.02), rel=0.05)
    states = [(*one.pose, one.twist.x, one.twist.y, one.twist.yaw) for one in came]
    assert np.std(states, axis=0) == pytest.approx([0.005] * 3 + [0.01] * 3, rel=0.1)
