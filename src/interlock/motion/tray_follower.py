"""Braking and resuming with a tray."""

from copy import copy

import numpy as np

from interlock.arrays import Array
from interlock.motion.follower import Follower, Run
from interlock.motion.limits import FOLLOWING, running_sum
from interlock.motion.motion import Motion
from interlock.motion.tray import Load, changes
from interlock.robot.model import Robot


def follower_of(motion: Motion, robot: Robot) -> Follower:
    """What runs a motion on this robot."""
    return (TrayFollower if robot.tray else Follower)(motion, robot)


class TrayFollower(Follower):
    """Changes its rate within the tray's grip too, unless that would overrun the stop."""

    def __init__(self, motion: Motion, robot: Robot) -> None:
        super().__init__(motion, robot)
        assert robot.tray
        self._urgent = Follower(motion, robot)
        fine = motion.through(self._places)
        room, curving, changing = Load(fine, robot, robot.tray).bounds(FOLLOWING)
        least, most = changes(room, changing)
        low, high = changes(room - curving, changing)
        braking = np.minimum(np.maximum(-np.maximum(least, low), 1e-9), np.diff(self._braking))
        self._braking = running_sum(braking)
        self._gaining = running_sum(most)
        self._tiring = running_sum(most - high.clip(0, most))

    def run(self, place: float, rate: float, stop_by: float, lease: float) -> Run:
        """Past what the grip allows, it brakes no harder than the stop needs."""
        if self.can_stop(place, rate, stop_by):
            return super().run(place, rate, stop_by, lease)
        harder = copy(self._urgent)
        gentle, hard = (
            np.diff(np.interp((place, stop_by), self._places, one._braking))[0]
            for one in (self, harder)
        )
        share = (rate * rate - gentle) / (hard - gentle) if hard > rate * rate else 1.0
        harder._braking = self._braking + share * (harder._braking - self._braking)
        return harder.run(place, rate, stop_by, 0.0)

    def _resumed(self, places: Array, rate: float) -> Array:
        # A motion that is speeding up leaves the cursor less of the grip as its rate rises.
        steps = (
            np.diff(np.interp(places, self._places, sums)).tolist()
            for sums in (self._resuming, self._gaining, self._tiring)
        )
        squared = [now := rate * rate]
        for joints, gain, tiring in zip(*steps, strict=True):
            squared.append(now := min(now + joints, max((now + gain) / (1 + tiring), now), 1.0))
        return np.array(squared)
