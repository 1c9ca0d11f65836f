"""Running along a motion: braking, resuming and the lease are this one mechanism."""

from dataclasses import dataclass

import numpy as np

from interlock.arrays import Array
from interlock.motion.limits import (
    FOLLOWING,
    STEP,
    Demand,
    acceleration_limits,
    elapsed,
    running_sum,
)
from interlock.motion.motion import Motion
from interlock.motion.spline import Spline, subdivide
from interlock.robot.model import Robot

_JOIN = 1e-6
"""Radians or metres, and the same a second, within which two motions are the same."""
_HARDER = 1.04
"""Braking may be this much harder than planned, rather than overrun by a rounding error."""


@dataclass(frozen=True, eq=False)
class Run(Spline):
    """One lease of motion and a braking tail: the points for the controller, timed from 0."""

    places: Array
    """The cursor at each point. The last is where it comes to rest."""
    rates: Array

    def cursor(self, time: float) -> tuple[float, float]:
        """The place and the rate, `time` seconds in."""
        if time >= self.times[-1]:
            return float(self.places[-1]), 0.0
        index = max(int(self.times.searchsorted(time, "right")) - 1, 0)
        if self.places[index + 1] == self.places[index]:
            return float(self.places[index]), 0.0
        since = max(time - self.times[index], 0.0)
        rate = float(np.interp(time, self.times, self.rates))
        return float(self.places[index] + since * (self.rates[index] + rate) / 2), rate


class Follower:
    """Moves a cursor along one motion at a rate from 0 to 1, within the acceleration limits."""

    def __init__(self, motion: Motion, robot: Robot) -> None:
        self.motion = motion
        self._places = subdivide(motion.times, np.diff(motion.times) / (2 * STEP))
        fine = motion if len(self._places) == len(motion.times) else motion.through(self._places)
        demand, limits = Demand(fine), FOLLOWING * acceleration_limits(robot)
        self._braking = running_sum(demand.change(limits - demand.losing))
        self._resuming = running_sum(demand.change(limits - demand.gaining))

    def joins(self, position: Array, velocity: Array, place: float, rate: float) -> bool:
        """Whether a cursor that commands this position and velocity can carry on here."""
        if not self.motion.start <= place <= self.motion.end:
            return False
        q, slope = self.motion.at(place)
        return bool(max(np.abs(q - position).max(), np.abs(slope * rate - velocity).max()) < _JOIN)

    def rest(self, place: float, rate: float) -> float:
        """The earliest place at which a cursor can be at rest."""
        spent = np.interp(place, self._places, self._braking) + rate * rate
        return max(place, float(np.interp(spent, self._braking, self._places)))

    def can_stop(self, place: float, rate: float, by: float) -> bool:
        return self.rest(place, rate / _HARDER**0.5) <= by + 1e-9

    def run(self, place: float, rate: float, stop_by: float, lease: float) -> Run:
        """Speed up and run for at most `lease` seconds, then brake, resting by `stop_by`.

        If it is too late for that, it rests as soon as it can. A lease of 0 brakes at once.
        """
        motion = self.motion
        if not self.can_stop(place, rate, stop_by):
            stop_by = self.rest(place, rate)
        stop = min(stop_by, self.rest(place + max(lease, 0.0), 1.0))
        at_start = rate == 0 and place <= motion.start and not motion.velocities[0].any()
        if at_start and lease > 0 and self.rest(place, 1.0) <= stop:
            rate = 1.0  # The motion makes its own start from rest.
        places, rates, times = self._profile(place, rate, stop)
        if times[-1] > lease:
            last = float(np.interp(lease, times, places))
            sooner = self.rest(last, float(np.interp(last, places, rates * rates)) ** 0.5)
            if sooner < stop - 1e-6:
                stop = sooner
                places, rates, times = self._profile(place, rate, stop)
        if (spans := times[1:] - times[:-1]).max(initial=0) > 1.5 * STEP:
            # At a low rate, one cubic is too long to follow both the path and the braking.
            coarse, times = times, subdivide(times, spans / STEP)
            rates = np.interp(times, coarse, rates)
            places = place + running_sum((rates[:-1] + rates[1:]) / 2 * (times[1:] - times[:-1]))
            places[-1] = stop
        positions, slopes = motion.at(places)
        velocities = slopes * rates[:, None]
        velocities[-1] = 0.0
        return Run(times, positions, velocities, places, rates)

    def _profile(self, place: float, rate: float, stop: float) -> tuple[Array, Array, Array]:
        """Places, rates and times, as fast as can be from the cursor to rest at `stop`."""
        if stop - place <= 1e-9:
            return np.array([place]), np.zeros(1), np.zeros(1)
        first, last = self._places.searchsorted((place + 1e-4, stop - 1e-4))
        between = self._places[first:last] if last > first else [(place + stop) / 2]
        places = np.concatenate(([place], between, [stop]))
        squared = self._resumed(places, rate)
        if stop < self.motion.end:  # At its end the motion comes to rest by itself.
            spent = np.interp(places, self._places, self._braking)
            left = spent[-1] - spent
            squared = np.minimum(squared, left * max(1.0, rate * rate / left[0]))
        rates = np.sqrt(np.maximum(squared, 0.0))
        return places, rates, elapsed(places, rates)

    def _resumed(self, places: Array, rate: float) -> Array:
        """The squared rate at each place, for a cursor that speeds up from the first."""
        gained = np.interp(places, self._places, self._resuming)
        return np.asarray(np.minimum(rate * rate + gained - gained[0], 1.0))
