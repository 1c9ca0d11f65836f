from contextlib import contextmanager
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from support.terrain import scene

import interlock
from interlock import AuthorityError, ObservationError, Pipeline
from interlock.encoding import digest
from interlock.evidence.replay import replay
from interlock.odometry import OdometryHistory
from interlock.records import STILL, Cause, Odometry, Phase, Role, Twist
from interlock_sim.mobile.plant import BasePlant
from interlock_sim.terrain.plant import TERRAIN_FILE, TerrainPlant
from interlock_sim.terrain.run import run_terrain


@contextmanager
def driving(site):
    plant = TerrainPlant(site, 0, None)
    with (
        Pipeline(site, plant) as pipeline,
        interlock.connect(site, pipeline, contract=site.contract) as rover,
    ):
        yield rover, plant, pipeline


def rays(heights, places):
    """The ground at (n, 2) places, by MuJoCo's rays onto a height field of these cells."""
    low, span = heights.min(), np.ptp(heights)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><asset><hfield name="h" nrow="100" ncol="100" size="1.98 1.98 {span} 1"/></asset>'
        f'<worldbody><geom type="hfield" hfield="h" pos="0 0 {low}"/></worldbody></mujoco>'
    )
    model.hfield_data[:] = ((heights.T - low) / span).ravel()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    down = np.array([0.0, 0.0, -1.0])
    return [1 - mujoco.mj_rayHfield(model, data, 0, np.array([x, y, 1]), down) for x, y in places]


def test_the_map_pose_and_velocity_are_of_one_instant_at_10_hz():
    with driving(scene(start=[-1.0, -1.0, 0.3])) as (rover, plant, _):
        times, poses = [], []
        for _ in range(20):
            seen = rover.observe()
            times.append(rover.now())
            poses.append(plant.pose)
            assert seen.leaves["age"] == 0 and seen.leaves["pose"] == pytest.approx(plant.pose)
            heights = plant.soil.heights.copy()
            rover.send([0.2, 0.3, 0.04])
    assert np.diff(times) == pytest.approx(0.1)
    (x, y, yaw), step = poses[-1], (poses[-1] - poses[-2]) / 0.1
    assert seen.leaves["velocity"] == pytest.approx([np.hypot(*step[:2]), 0, step[2]], abs=0.01)
    cells = np.add.outer(np.arange(24), 1j * np.arange(16)).ravel() * 0.05 - (0.375 + 0.375j)
    places = complex(x, y) + cells * np.exp(1j * yaw)
    truth = rays(heights, zip(places.real, places.imag, strict=True))
    assert np.ptp(truth) > 0.1
    assert seen.leaves["local"].ravel() == pytest.approx(truth, abs=0.003)


def test_a_dropped_update_holds_the_whole_observation_for_half_a_second():
    with driving(scene()) as (rover, plant, _):
        rover.send([[0.3, 0, 0]] * 10)
        last, working = rover.observe(), plant.mapper.profile
        plant.mapper.profile = working.model_copy(update={"dropped": 1.0})
        for tenths in range(1, 6):
            rover.send([0.3, 0, 0])
            held = rover.observe()
            assert (held.packed[:-1] == last.packed[:-1]).all()
            assert held.leaves["age"] == held.map_age == tenths / 10
        assert plant.pose[0] > held.leaves["pose"][0] + 0.14
        with pytest.raises(ObservationError, match=r"0\.6 s old"):
            rover.send([[0.3, 0, 0]] * 50)
        with pytest.raises(ObservationError, match=r"0\.5 s at most"):
            rover.observe()
        rover.sleep(0.3)
        plant.mapper.profile = working
        rover.sleep(0.1)
        seen = rover.observe()
        assert seen.map_age < 0.1 and abs(seen.leaves["velocity"][0]) < 0.01


def test_maps_that_came_while_the_policy_thought_are_not_dropped():
    with driving(scene()) as (rover, plant, pipeline):
        rover.observe()
        for _ in range(40):
            pipeline.step()
        rover.send([[0.3, 0, 0]] * 5)
        assert rover.observe().map_age < 0.1 and plant.pose[0] > -1.2


def test_with_no_mapper_nothing_is_shown_or_moved():
    site = scene()
    with (
        Pipeline(site, BasePlant(site, 0, None)) as pipeline,
        interlock.drive(site, pipeline, contract=site.contract, timeout=2.0) as rover,
    ):
        for call in (rover.observe, lambda: rover.send([0.4, 0, 0])):
            with pytest.raises(ObservationError, match="no height map has come"):
                call()
    assert pipeline.plant.pose[0] == pytest.approx(-1.3, abs=1e-3)


def test_leaving_the_pose_bounds_ends_the_episode_cleanly():
    with driving(scene()) as (rover, plant, pipeline):
        assert not rover.observe().done
        rover.send([[-0.4, 0, 0]] * 100)
        rover.send([-0.4, 0, 0])
        seen = rover.observe()
        assert seen.done and "pose bounds" in seen.ending and seen.packed.shape == (1287,)
        assert -1.65 < seen.leaves["pose"][0] < -1.6
        rover.sleep(2.0)
        assert pipeline.nodes[Role.GATE].authority.phase(rover.now()) is Phase.IDLE
        with pytest.raises(AuthorityError, match="episode is over"):
            rover.send([0.4, 0, 0])
    assert rover.errand.operation.settled and plant.pose[0] > -1.72


def test_a_heap_spreads_as_fast_as_it_is_pushed():
    site = scene(site={"mounds": []})
    soil, tallest = TerrainPlant(site, 0, None).soil, 0.0
    soil.heights[44:54] = 0.06
    volume = 0.4 * 0.56 * 0.06
    for x in np.arange(-0.8, 0.0, 0.008):
        soil.step(np.array([x, 0.0, 0.0]), 0.0, 0.4)
        tallest = max(tallest, soil.heights.max())
    # All of it, as a wedge against the blade at the angle of repose.
    wedge = np.sqrt(2 * volume / 0.56 * np.tan(0.6))
    assert 0.7 * wedge < tallest < 1.3 * wedge


@pytest.mark.parametrize(("lift", "moved"), [(0.04, False), (-0.04, True)])
def test_only_a_lowered_blade_moves_soil_and_none_is_lost(lift, moved):
    mound = {"centre": [-0.4, -0.6], "radius": 0.25, "height": 0.08}
    with driving(scene(site={"mounds": [mound]})) as (rover, plant, _):
        before = plant.soil.heights.copy()
        rover.send([0, 0, lift], dt=1.0 if moved else 3.0)
        rover.send([0.3, 0, 0], dt=3.0)
    after = plant.soil.heights
    assert after.sum() == pytest.approx(before.sum(), abs=1e-9)
    assert (after != before).any() == moved
    if moved:
        # The mound's place is flat, and its soil is heaped before the blade.
        assert after[36:44, 31:39].max() < 0.003 and after.max() > 0.06
        peak = -2 + 0.04 * (after.max(axis=1).argmax() + 0.5)
        assert peak == pytest.approx(plant.pose[0] + 0.35, abs=0.05)


def test_the_gate_limits_the_blade_and_holds_it_with_the_wheels():
    with driving(scene(start=[-1.3, 0.5, np.pi / 2])) as (rover, plant, pipeline):
        rover._base.drive(rover.errand, Twist(0.2, blade=0.4))
        rover.sleep(0.1)
        permitted = rover.observe().permitted
        assert (permitted.x, permitted.blade) == pytest.approx((0.02, 0.04))
        receipt, lift = rover.send([[0.4, 0, -0.01]] * 50), plant.lift
        assert receipt.cause is Cause.OCCUPIED and 0.8 < plant.pose[1] < 1.4 - 0.04 - 0.32
        rover.send([[0.4, 0, -0.01]] * 5)
        assert plant.lift == lift
        rover.send([0, 0, 0.04])
        gate = pipeline.nodes.pop(Role.GATE)
        rover.sleep(0.2)
        lift, before = plant.lift, lift
        rover._base.drive(rover.errand, Twist(blade=0.04))
        rover.sleep(0.3)
        assert plant.lift == lift > before
        pipeline.nodes[Role.GATE] = gate


def test_a_base_is_not_at_rest_while_its_blade_moves():
    def is_quiet(speed, drift):
        history = OdometryHistory("odom")
        for time in np.arange(0, 1.5, 0.05):
            history.add(Odometry(time, np.zeros(3), Twist(blade=speed), drift * time), time)
        return history.is_quiet(0.0)

    assert is_quiet(0, 0) and not any([is_quiet(0.01, 0), is_quiet(0, 0.01), is_quiet(0, np.nan)])


def test_a_twist_with_no_blade_keeps_the_digest_that_stored_runs_hold():
    with driving(scene()) as (rover, _, _):
        rover.send([0.25, 0, 0])
        assert rover._base.line.hal.motion[:16] == "21829b47597e92cf"
        rover.send([0.25, 0, 0.01])
        assert rover._base.line.hal.motion == digest(replace(STILL, x=0.25, blade=0.01))


@pytest.mark.parametrize("profile", ["ideal", "noisy"])
def test_the_scripted_policy_grades_the_site(tmp_path, profile):
    report = run_terrain(scene(profile=profile), 0, tmp_path, picture=profile == "noisy").to_json()
    assert report["result"] == "pass", report["summaries"]
    assert (report["oldest_map"] > 0) == (tmp_path / "terrain.png").exists() == (profile == "noisy")
    with np.load(tmp_path / TERRAIN_FILE) as log:
        assert log["end"].sum() == pytest.approx(log["start"].sum())
    assert replay(tmp_path).result == "pass"


@pytest.mark.parametrize(
    ("route", "ending"),
    [([{"to": [-0.9, -0.6]}], "finished"), ([{"to": [-1.3, -1.9]}], "out_of_bounds")],
)
def test_a_route_that_grades_nothing_fails_the_task_alone(tmp_path, route, ending):
    report = run_terrain(scene(site={"route": route}), 0, tmp_path, picture=False).to_json()
    found = [report[key] for key in ("ending", "task", "execution", "evidence")]
    assert found == [ending, "fail", "pass", "pass"]
