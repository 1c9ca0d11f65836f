"""How fast a path may be taken, given what is near it."""

from collections.abc import Sequence

import numpy as np

from interlock.arrays import Array
from interlock.kernel.bodies import Bodies, furthest
from interlock.kernel.kernel import Kernel
from interlock.kernel.permission import CRAWL, Permission
from interlock.motion.limits import SETTLING

SHARE = 0.88
"""The share of a speed limit that is aimed for: a servo overshoots a little."""
HEADROOM = 0.001
"""Metres of clearance left unused, so that the noise in the next world does not force a stop."""
HORIZON = 2.0
"""Seconds of a path that are paced. The rest is paced when the arm comes near it."""
_STRIDE = 2
_SPOT = 0.04


def pace(
    kernel: Kernel,
    bodies: Bodies,
    permission: Permission,
    times: Array,
    rows: Array,
    slow: Sequence[float],
) -> Array:
    """The greatest rate on each segment of a path through `rows`.

    At that rate each part's tracking bound fits in its clearance, or else it is at a crawl.
    So it is near the `slow` times.
    """
    tracking = bodies.robot.tracking
    last = min(int(times.searchsorted(times[0] + HORIZON)), len(rows) - 1)
    picked = np.append(np.arange(0, last, _STRIDE), last)
    rows = rows[picked]
    speeds = furthest(np.diff(bodies.corners(rows), axis=0)) / np.diff(times[picked])[:, None]
    speeds = np.maximum(speeds[:, bodies.links], 1e-9)
    fixed = tracking.at_rest + HEADROOM
    limit = fixed + 2 * tracking.per_speed * speeds.max() + 1e-4

    slowest = np.full(len(bodies.links), SHARE * CRAWL)
    for body in bodies.named.values():
        if body.may_touch(permission) or body.may_push(permission):
            slowest[body.parts] = SHARE * permission.speed

    def allowed(clearances: Array) -> Array:
        room = np.minimum(clearances[:-1], clearances[1:]) - fixed
        return np.asarray(np.maximum(room, 0) / max(tracking.per_speed, 1e-6))

    rates = (np.maximum(allowed(kernel.clearances(rows, limit)), slowest) / speeds).min(axis=1)
    own = np.maximum(allowed(kernel.self_clearances(rows, limit)), SHARE * CRAWL)
    rates = np.minimum(rates, own / speeds.max(axis=1))
    for time in slow:
        near = np.abs(times[picked[:-1]] - time) < _SPOT
        rates[near] = np.minimum(rates, (np.minimum(slowest, SHARE * CRAWL) / speeds).min(axis=1))[
            near
        ]
    out = np.full(len(times) - 1, np.inf)
    out[:last] = rates.repeat(np.diff(picked))
    # A row answers for the segments on both its sides, and the servo must have settled by then.
    out[1:] = np.minimum(out[1:], out[:-1])
    early = times[np.maximum(np.arange(len(out)) - 1, 0)] - SETTLING * np.minimum(out, 2)
    begins = np.maximum(times.searchsorted(early, "right") - 1, 0)
    eased = out.copy()
    for end in np.flatnonzero(out < 2):
        np.minimum(eased[begins[end] : end], out[end], out=eased[begins[end] : end])
    return eased
