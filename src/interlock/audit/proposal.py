"""A model or a client may say where the allowed things are. It may not allow any more."""

from collections.abc import Callable, Sequence

import numpy as np

from interlock.audit.frames import Image
from interlock.config.allowed import Allowed, Part, Region
from interlock.config.reading import blame, validate
from interlock.errors import InputError

Locator = Callable[[Image, str], Sequence[float] | None]
"""Takes the first picture and a phrase. Gives x0, y0, x1, y1 in pixels, or None."""

LARGEST = 0.25
"""The share of the picture beyond which what was found for a phrase is implausible."""
LARGEST_IN_ALL = 0.5
_SAME = 0.8
"""The overlap from which two rectangles are one."""


def located(allowed: Allowed, picture: Image, locate: Locator) -> Allowed:
    """Ask `locate` for each phrase, and treat its answers as any other proposal."""

    def ask(region: Region | None) -> Region | None:
        if region is None or not region.phrase or region.lower:
            return region
        if (pixels := locate(picture, region.phrase)) is None:
            raise InputError(f"the locator did not find {region.phrase!r}")
        with blame(f"the locator's answer for {region.phrase!r}"):
            return validate(Region, {"pixels": list(pixels), "phrase": region.phrase}, None)

    found = {
        "target": ask(allowed.target),
        "destination": ask(allowed.destination),
        "regions": tuple(map(ask, allowed.regions)),
    }
    return narrowed(allowed, allowed.model_copy(update=found), picture.shape[1::-1])


def narrowed(allowed: Allowed, proposal: Allowed, size: Sequence[int]) -> Allowed:
    """`allowed`, with what the proposal gives in place of its own. `size` is the picture's."""
    given = {key: getattr(proposal, key) for key in proposal.model_fields_set}
    result = allowed.model_copy(update=given)
    with blame("the proposal is refused"):
        usual = allowed.pixel_tolerance(size)
        if result.tolerance_mm > allowed.tolerance_mm or (result.tolerance_px or usual) > usual:
            raise InputError("it widens the tolerance")
        if result.protected != allowed.protected:
            raise InputError("it changes the protected area")
        if result.occluders != allowed.occluders:
            result = result.model_copy(update={"occluders": allowed.occluders + result.occluders})
        unused, claimed = list(allowed.parts()), 0.0
        for part, region in result.parts():
            bound = _bound(part, region, unused, allowed)
            if bound.phrase:
                unused.remove((part, bound))
            if region.pixels and not bound.pixels:
                share = _area(region) / (size[0] * size[1])
                claimed += share
                if share > LARGEST or claimed > LARGEST_IN_ALL:
                    raise InputError(f"{part}: {claimed:.0%} of the picture is implausibly large")
        target, destination = result.target, result.destination
        anew = (target, destination) != (allowed.target, allowed.destination)
        if anew and target and destination and _overlap(target, destination) > _SAME:
            raise InputError("it gives the target and the destination one place")
    return result


def _bound(
    part: Part, region: Region, unused: list[tuple[Part, Region]], allowed: Allowed
) -> Region:
    """The scene's region that this one narrows. A phrase is located only once."""
    fitting = [bound for its, bound in unused if its is part and _within(region, bound)]
    if fitting:
        return max(fitting, key=lambda bound: bool(bound.corners[0]))
    for its, bound in allowed.parts():
        if its is not part and _within(region, bound) and (region.phrase or bound.corners[0]):
            raise InputError(f"it swaps roles: its {part} is the scene's {its}")
    raise InputError(f"{part}: it widens what the scene allows")


def _within(region: Region, bound: Region) -> bool:
    (low, high), (least, most) = region.corners, bound.corners
    if region.phrase not in (None, bound.phrase):
        return False
    if not least:
        return not region.lower
    return len(low) == len(least) and bool(
        np.greater_equal(low, least).all() and np.less_equal(high, most).all()
    )


def _area(region: Region) -> float:
    return float(np.prod(np.subtract(*region.corners[::-1])))


def _overlap(one: Region, other: Region) -> float:
    if not (one.pixels and other.pixels):
        return 0.0
    low = np.maximum(one.pixels[:2], other.pixels[:2])
    shared = float(np.prod((np.minimum(one.pixels[2:], other.pixels[2:]) - low).clip(0)))
    return shared / (_area(one) + _area(other) - shared)
