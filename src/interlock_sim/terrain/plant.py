"""The simulated base with a blade, the soil that it works, and a mapper that errs by a profile."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.config.terrain import Profile
from interlock.planar import change, seen_from
from interlock.records import HeightMap, Odometry, Record, Twist
from interlock_sim.config import sim_config
from interlock_sim.layout import Stream
from interlock_sim.mobile.plant import BasePlant, Engine
from interlock_sim.mobile.rover import PERIOD
from interlock_sim.terrain.soil import Soil

TERRAIN_FILE = "terrain.npz"


class Mapper:
    """Update `n` of a run errs in the same way, whatever came before it."""

    def __init__(self, profile: Profile, seed: int) -> None:
        self.profile, self._seed = profile, seed

    def sense(self, truth: HeightMap, number: int) -> HeightMap | None:
        """None if this update is dropped."""
        profile = self.profile
        random = np.random.default_rng([self._seed, Stream.CAMERA, profile.seed, number])
        if random.random() < profile.dropped:
            return None
        pose = random.normal(truth.pose, (*[profile.position_noise] * 2, profile.yaw_noise))
        twist = truth.twist.x, truth.twist.y, truth.twist.yaw
        speeds = random.normal(twist, (*[profile.speed_noise] * 2, profile.turn_noise))
        heights = truth.heights.copy()
        if profile.height_noise:
            heights += random.normal(0.0, profile.height_noise, heights.shape)
        if profile.unseen:
            heights[random.random(heights.shape) < profile.unseen] = np.nan
        return replace(truth, heights=heights, pose=pose, twist=Twist(*speeds.tolist()))


class TerrainPlant(BasePlant):
    """The ground tilts the blade. It does not slow the wheels, or tilt the laser."""

    def __init__(
        self, scene: Scene, seed: int, out: Path | None, engine: Engine = Engine.MUJOCO
    ) -> None:
        config, terrain = sim_config(scene).terrain, scene.contract and scene.contract.terrain
        assert config and terrain
        super().__init__(scene, seed, out, engine)
        self.soil = Soil(config, self.rover.base, seed)
        self.mapper = Mapper(terrain.profile, seed)
        self.lift = config.blade.start
        """Metres from the plane of the tracks up to the blade's edge."""
        self._travel, self._start = config.blade.travel, self.soil.heights.copy()
        self._updates = 0

    def step(self) -> list[Record]:
        before, lift = self.pose, self.lift
        records = super().step()
        self.lift = min(max(lift + self._command.blade * PERIOD, -self._travel), self._travel)
        twist, rising = _velocity(before, self.pose), (self.lift - lift) / PERIOD
        # A base that stands or turns on the spot creeps either way, and still pushes forward.
        self.soil.step(self.pose, self.lift, twist.x + 0.01)
        records = [
            replace(one, twist=replace(one.twist, blade=rising), blade=self.lift)
            if isinstance(one, Odometry)
            else one
            for one in records
        ]
        due = math.floor(self.elapsed * self.mapper.profile.rate + 1e-6)
        if due > self._updates:
            self._updates, soil = due, self.soil
            layout = soil.origin, soil.resolution
            truth = HeightMap(self.elapsed, *layout, soil.heights, self.pose, twist, soil.target)
            if sensed := self.mapper.sense(truth, due):
                records.insert(0, sensed)
        return records

    def close(self) -> None:
        if self._out:
            surfaces = {"start": self._start, "end": self.soil.heights, "target": self.soil.target}
            np.savez_compressed(self._out / TERRAIN_FILE, allow_pickle=False, **surfaces)
        super().close()


def _velocity(before: Array, after: Array) -> Twist:
    turn = change(before, after)[2]
    halfway = np.array([[*before[:2], before[2] + turn / 2]])
    forward, left = seen_from(halfway, after[None, :2])[0, 0].tolist()
    return Twist(forward, left, float(turn)).scaled(1 / PERIOD)
