"""A scripted policy that drives a route, and holds the blade at the target's height."""

import math

import numpy as np

from interlock.arrays import Array
from interlock.config.columns import BLADE, PLANAR
from interlock.config.observations import Source
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.policy.actions import Actions
from interlock.policy.observations import Leaves
from interlock.terrain.leaves import in_si
from interlock.terrain.maps import Grid
from interlock_sim.terrain.config import SimTerrain
from interlock_sim.terrain.soil import Tracks

ARRIVED, AIMED = 0.08, 0.3
"""Metres from a leg's end, and radians off its bearing beyond which it turns on the spot."""
CLEAR = 0.04
"""Metres that a lifted blade keeps above the ground."""
SLACK, CREEP = 0.006, 0.2
"""Metres too low at which the blade halves the speed, and the least share of it that is kept."""
STEER, LIFT = 3.0, 8.0
"""Gains, per second."""
_NEEDED = (Source.LOCAL_HEIGHTS, Source.LOCAL_TARGET, Source.MAP_POSE)


class Grader:
    """It knows the ground and its own pose only from the contract's leaves."""

    def __init__(self, scene: Scene, config: SimTerrain) -> None:
        contract, robot = scene.contract, scene.load_robot()
        assert contract and contract.terrain and robot.base and robot.base.blade
        self._leaves = {leaf.source: leaf for leaf in contract.observations}
        (self._action,) = Actions(contract, robot).groups
        shown = self._leaves.keys() >= set(_NEEDED) and Source.USER not in self._leaves
        shown = shown and len(self._leaves[Source.MAP_POSE].order) == len(PLANAR)
        if not (shown and {"x", "yaw", BLADE} <= set(self._action.action.meanings)):
            raise InputError(
                "sim.terrain.route: the scripted policy needs the axes x, yaw and blade, the "
                "sources local_heights, local_target and a whole map_pose, and no `user` leaf"
            )
        assert contract.terrain.window
        self._window, self._config, self._tracks = (
            contract.terrain.window,
            config,
            Tracks(robot.base),
        )
        self._turn, self._lift = robot.base.max_turn, robot.base.blade.max_speed
        self._speed = robot.base.max_speed
        self.leg = 0
        self.relief = 0.0
        """Metres from the lowest to the highest ground in the last local map."""

    @property
    def done(self) -> bool:
        return self.leg >= len(self._config.route)

    def __call__(self, leaves: Leaves, lift: float) -> Array:
        """One row of actions. `lift` is the blade's position."""
        pose = dict(zip(self._leaves[Source.MAP_POSE].order, self._si(leaves), strict=True))
        leg = self._config.route[self.leg]
        x, y = leg.to[0] - pose["x"], leg.to[1] - pose["y"]
        off = math.remainder(math.atan2(y, x) - pose["yaw"], math.tau)
        self.leg += math.hypot(x, y) < ARRIVED
        face = np.array([[self._config.blade.forward, 0.0]])
        ground = self._heights(leaves, Source.LOCAL_HEIGHTS, np.vstack((self._tracks.points, face)))
        local = self._si(leaves, Source.LOCAL_HEIGHTS)
        self.relief = float(np.fmax.reduce(local, None) - np.fmin.reduce(local, None))
        wanted = ground[-1:] + CLEAR
        if leg.grade and abs(off) < AIMED:
            wanted = self._heights(leaves, Source.LOCAL_TARGET, face)
        error = (wanted - self._tracks.plane(ground[:-1], face) - lift).item()
        # It slows down as far as the blade needs, to keep up with the ground.
        pace = float(np.clip(1.5 - error / SLACK, CREEP, 1.0)) if error > 0 else 1.0
        action = {
            "x": pace * min(leg.speed, self._speed) if abs(off) < AIMED else 0.0,
            "yaw": pace * np.clip(STEER * off, -self._turn, self._turn),
            # Over unseen ground it lifts the blade.
            BLADE: np.clip(np.nan_to_num(LIFT * error, nan=np.inf), -self._lift, self._lift),
        }
        row = [action.get(axis, 0.0) for axis in self._action.action.meanings]
        return self._action.conversion.from_si(np.array(row))

    def _si(self, leaves: Leaves, source: Source = Source.MAP_POSE) -> Array:
        leaf = self._leaves[source]
        return in_si(leaf, leaves[leaf.name])

    def _heights(self, leaves: Leaves, source: Source, points: Array) -> Array:
        heights, lower = self._si(leaves, source), np.array(self._window.lower)
        cells = (points - lower) / (self._window.upper - lower) * heights.shape
        return Grid(heights, np.zeros(2), 1.0).at(cells)
