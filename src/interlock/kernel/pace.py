"""How fast a path may be taken, given what is near it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.kernel.bodies import Bodies, Kind, furthest
from interlock.kernel.grip import Grips
from interlock.kernel.kernel import Kernel
from interlock.kernel.permission import CRAWL, Permission
from interlock.motion.limits import SETTLING, running_sum

SHARE = 0.9
"""The share of a speed limit that is aimed for, since the check samples the path elsewhere."""
HEADROOM = 0.001
"""Metres of clearance left unused, so that the noise in the next world does not force a stop."""
HORIZON = 1.2
"""Seconds of a path that are paced. The rest is paced when the arm comes near it."""
EASING = 0.25
"""The share of the touch speed at which a hand moves while its grip changes."""
LIFT_OFF = 0.002
"""Metres from a grasp within which the hand still eases."""
_WORKING = 0.25
"""A gripper that would cover this share of its travel in a second is opening or closing."""
_STRIDE = 2
_SPOT = 0.15
"""Seconds at its own speed that a slow place extends each way."""


def pace(
    kernel: Kernel,
    bodies: Bodies,
    grips: Grips,
    permission: Permission,
    times: Array,
    rows: Array,
    slow: Sequence[tuple[float, float]],
    strained: bool = False,
) -> Array:
    """The greatest rate on each segment of a path through `rows`.

    At that rate each part's tracking bound fits in its clearance, or else it is at a crawl.
    Near each time in `slow` it keeps within that speed. A `strained` arm is held off its path.
    """
    tracking = bodies.robot.tracking
    last = min(int(times.searchsorted(times[0] + HORIZON)), len(rows) - 1)
    times, rows, segments = times[: last + 1], rows[: last + 1], len(times) - 1
    asked, rows, corners = rows, grips.expected(rows), bodies.corners(rows)
    speeds = furthest(np.diff(corners, axis=0)) / np.diff(times)[:, None]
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

    room = allowed(kernel.clearances(rows[picked], limit))
    most = np.maximum(room, slowest)
    travel = running_sum(speeds.max(axis=1) * np.diff(times))
    for time, speed in sorted(slow, key=lambda spot: -spot[1]):
        here, reach = np.interp(time, times, travel), _SPOT * speed
        near = (travel[1:] >= here - reach) & (travel[:-1] <= here + reach)
        most[near & (times[0] <= time <= times[-1])] = np.minimum(slowest, SHARE * speed)
    own = np.maximum(allowed(kernel.self_clearances(rows[picked], limit)), SHARE * CRAWL)
    out = (np.minimum(most, own[:, None]) / speeds).min(axis=1)
    if len(permission.touch):
        gripping = _gripping(
            bodies, grips, permission, np.diff(times), asked, corners, room == 0, strained
        )
        out = np.minimum(out, gripping)
    # A row answers for the segments on both its sides, and the servo must have settled by then.
    out[1:] = np.minimum(out[1:], out[:-1])
    early = times[np.maximum(np.arange(len(out)) - 1, 0)] - SETTLING * np.minimum(out, 2)
    begins = np.maximum(times.searchsorted(early, "right") - 1, 0)
    eased = out.copy()
    for end in np.flatnonzero(out < 2):
        np.minimum(eased[begins[end] : end], out[end], out=eased[begins[end] : end])
    return np.append(eased, np.full(segments - last, np.inf))


def _gripping(
    bodies: Bodies,
    grips: Grips,
    permission: Permission,
    spans: Array,
    rows: Array,
    corners: Array,
    touching: NDArray[np.bool_],
    strained: bool,
) -> Array:
    """The greatest rate on each segment that lets grippers take hold and let go gently.

    A grip on something that stands on a support strains the arm, which springs back when it lifts
    or lets go. That speed adds to the commanded one, so little is commanded then.
    """
    gentle = [b.parts for b in bodies.named.values() if b.kind in (Kind.FINGER, Kind.PAYLOAD)]
    out = np.full(len(spans), np.inf)
    for grip in grips.each:
        near = touching[:, np.concatenate(gentle)].any(axis=1)
        link = bodies.named[grip.gripper.fingers[0]].link
        opening = np.diff(grip.opening(rows)) / spans
        if grip.held is not None:
            opening = np.maximum(opening, 0)  # It closes no further than what it holds.
        easing = near & (strained | (np.abs(opening) > _WORKING))
        if grip.taken_at is not None:
            taken = bodies.corners(grip.taken_at[None])[0, link]
            easing |= near & (furthest(corners[:-1, link] - taken) < LIFT_OFF)
        hand = furthest(np.diff(corners[:, link], axis=0)) / spans
        tip = np.abs(np.diff(rows[:, grip.joint])) / spans * bodies.robot.levers[grip.joint]
        asked = np.maximum(easing * hand / EASING, (near & (opening < 0)) * tip)
        out = np.minimum(out, permission.speed / np.maximum(asked, 1e-9))
    return out
