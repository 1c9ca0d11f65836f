"""How fast a path may be taken, given what is near it."""

from collections.abc import Sequence

import numpy as np

from interlock.arrays import Array
from interlock.kernel.bodies import Bodies, furthest
from interlock.kernel.kernel import Kernel
from interlock.kernel.permission import CRAWL, Permission
from interlock.motion.limits import SETTLING, running_sum

SHARE = 0.9
"""The share of a speed limit that is aimed for, since the check samples the path elsewhere."""
HEADROOM = 0.001
"""Metres of clearance left unused, so that the noise in the next world does not force a stop."""
HORIZON = 1.2
"""Seconds of a path that are paced. The rest is paced when the arm comes near it."""
_STRIDE = 2
_SPOT = 0.15
"""Seconds at its own speed that a slow place extends each way."""


def pace(
    kernel: Kernel,
    bodies: Bodies,
    permission: Permission,
    times: Array,
    rows: Array,
    slow: Sequence[tuple[float, float]],
) -> Array:
    """The greatest rate on each segment of a path through `rows`.

    At that rate each part's tracking bound fits in its clearance, or else it is at a crawl.
    Near each time in `slow` it keeps within that speed.
    """
    tracking = bodies.robot.tracking
    last = min(int(times.searchsorted(times[0] + HORIZON)), len(rows) - 1)
    times, rows, segments = times[: last + 1], rows[: last + 1], len(times) - 1
    speeds = furthest(np.diff(bodies.corners(rows), axis=0)) / np.diff(times)[:, None]
    speeds = np.maximum(speeds[:, bodies.links], 1e-9)
    picked = np.append(np.arange(0, last, _STRIDE), last)
    fixed = tracking.at_rest + HEADROOM
    limit = fixed + 2 * tracking.per_speed * speeds.max() + 1e-4

    slowest = np.full(len(bodies.links), SHARE * CRAWL)
    for body in bodies.named.values():
        if body.may_meet(permission):
            slowest[body.parts] = SHARE * permission.pace

    def allowed(clearances: Array) -> Array:
        room = np.maximum(np.minimum(clearances[:-1], clearances[1:]) - fixed, 0)
        return np.asarray(room.repeat(np.diff(picked), axis=0) / max(tracking.per_speed, 1e-6))

    most = np.maximum(allowed(kernel.clearances(rows[picked], limit)), slowest)
    travel = running_sum(speeds.max(axis=1) * np.diff(times))
    for time, speed in sorted(slow, key=lambda spot: -spot[1]):
        here, reach = np.interp(time, times, travel), _SPOT * speed
        near = (travel[1:] >= here - reach) & (travel[:-1] <= here + reach)
        most[near & (times[0] <= time <= times[-1])] = np.minimum(slowest, SHARE * speed)
    own = np.maximum(allowed(kernel.self_clearances(rows[picked], limit)), SHARE * CRAWL)
    out = (np.minimum(most, own[:, None]) / speeds).min(axis=1)
    # A row answers for the segments on both its sides, and the servo must have settled by then.
    out[1:] = np.minimum(out[1:], out[:-1])
    early = times[np.maximum(np.arange(len(out)) - 1, 0)] - SETTLING * np.minimum(out, 2)
    begins = np.maximum(times.searchsorted(early, "right") - 1, 0)
    eased = out.copy()
    for end in np.flatnonzero(out < 2):
        np.minimum(eased[begins[end] : end], out[end], out=eased[begins[end] : end])
    return np.append(eased, np.full(segments - last, np.inf))
