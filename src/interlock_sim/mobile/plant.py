"""A simulated base that behaves like real drivers: velocities in, odometry and scans out."""

import math
from array import array
from collections import deque
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.records import STILL, Odometry, Record, Scan, Trajectory, Velocity
from interlock_sim.layout import Stream, generator
from interlock_sim.mobile.rover import PERIOD, RANGE_MIN, Rover, Simulator

LOG_FILE = "base.npz"
POST_WIDTH = 0.06
"""Radians of a scan that each of the robot's own posts takes up."""


class Engine(StrEnum):
    MUJOCO = "mujoco"
    GAZEBO = "gazebo"


class Feed(StrEnum):
    """What becomes of a sensor's messages."""

    LIVE = "live"
    LOST = "lost"
    FROZEN = "frozen"
    """The last one repeats, with new stamps."""
    REPLAYED = "replayed"
    """Those of the last second come again, with their own stamps."""


class BasePlant:
    """Implements `MobilePlant`. With `out`, closing writes its truth and its drive's log there."""

    def __init__(
        self, scene: Scene, seed: int, out: Path | None, engine: Engine = Engine.MUJOCO
    ) -> None:
        self.rover = Rover.of(scene, seed)
        self.odometry = self.scans = Feed.LIVE
        self.clock_lost = False
        """The world goes on, and `time` stands still."""
        self.time = self.elapsed = 0.0
        self.pose = np.array(self.rover.config.start)
        self._simulator: Simulator | None = _simulator(engine, self.rover)
        self._out, self._random = out, generator(seed, Stream.CAMERA, 1000)
        self._command, self._commanded_at = STILL, -math.inf
        self._past: dict[type, deque[Odometry | Scan]] = {
            Odometry: deque(maxlen=round(1 / PERIOD)),
            Scan: deque(maxlen=5),
        }
        self._rows, self._commands, self._shifts = array("d"), array("d"), array("d")
        self._steps, self._seed = 0, seed

    def command(self, trajectory: Trajectory) -> None:
        raise InputError("this plant has no arm")

    def drive(self, velocity: Velocity) -> None:
        self._command, self._commanded_at = velocity.twist, self.elapsed
        self._commands.extend((self.elapsed, velocity.twist.x, velocity.twist.yaw))

    def shift(self, name: str, x: float, y: float) -> None:
        """Put an object this far from where the scene has it."""
        assert self._simulator
        self._simulator.shift(name, x, y)
        self._shifts.extend((self.elapsed, list(self.rover.obstacles).index(name), x, y))

    def step(self) -> list[Record]:
        assert self._simulator
        # Gazebo's drive would keep its last command for ever.
        if self.elapsed - self._commanded_at >= self.rover.base.command_timeout:
            self._command = STILL
        sample = self._simulator.advance(self._command)
        self._rows.extend((self.elapsed, *self.pose, self._command.x, self._command.yaw))
        self._steps += 1
        self.elapsed, self.pose = self._steps * PERIOD, sample.pose
        if not self.clock_lost:
            self.time = self.elapsed
        records = self._feed(self.odometry, Odometry(self.elapsed, sample.odometry, sample.twist))
        if sample.ranges is not None:
            records += self._feed(self.scans, self._scan(sample.ranges))
        return records

    def close(self) -> None:
        if self._simulator:
            self._simulator.close()
            self._simulator = None
        if self._out:
            np.savez_compressed(
                self._out / LOG_FILE,
                rows=np.reshape(self._rows, (-1, 6)),
                commands=np.reshape(self._commands, (-1, 3)),
                shifts=np.reshape(self._shifts, (-1, 4)),
                seed=self._seed,
            )
            self._out = None

    def _feed(self, feed: Feed, reading: Odometry | Scan) -> list[Record]:
        past = self._past[type(reading)]
        if feed is Feed.LIVE:
            past.append(reading)
        elif feed is Feed.LOST or not past:
            return []
        elif feed is Feed.REPLAYED:
            past.rotate(-1)
        return [replace(past[-1], stamp=reading.stamp) if feed is Feed.FROZEN else past[-1]]

    def _scan(self, exact: Array) -> Scan:
        laser, bearings = self.rover.config.laser, self.rover.bearings
        ranges = exact + self._random.normal(0.0, laser.noise, len(exact))
        ranges[self._random.random(len(exact)) < laser.dropouts] = 0.0
        for post in laser.posts:
            ranges[np.cos(bearings - post) > math.cos(POST_WIDTH / 2)] = 1.1 * RANGE_MIN
        origin, step = np.array([laser.forward, 0.0]), math.tau / len(exact)
        return Scan(self.elapsed, origin, -math.pi, step, RANGE_MIN, laser.range, ranges)


def _simulator(engine: Engine, rover: Rover) -> Simulator:
    if engine is Engine.GAZEBO:
        from interlock_sim.mobile.in_gazebo import GazeboBase

        return GazeboBase(rover)
    from interlock_sim.mobile.in_mujoco import MujocoBase

    return MujocoBase(rover)
