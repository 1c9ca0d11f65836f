"""Four digests of a contract, so that a mismatch says what kind it is."""

import hashlib
import json
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from interlock.config.columns import ANGLES, LENGTHS, Numbers, each
from interlock.config.contract import Contract
from interlock.config.observations import Source

Facts = dict[str, Any]
PLAIN = ("named joint positions in SI units",)
"""Presented for a ROS action's goal, whose own fields say all that a contract would."""


class Aspect(StrEnum):
    SCHEMA = "schema"
    ORDER = "packing order"
    NORMALISATION = "normalisation"
    FRAME = "frame"


def fingerprints(contract: Contract) -> tuple[str, ...]:
    """SHA-256, in hex, of each `Aspect` in turn. How the file spells a value does not count."""
    texts = (json.dumps(facts, sort_keys=True) for facts in _facts(contract).values())
    return tuple(hashlib.sha256(text.encode()).hexdigest() for text in texts)


def mismatch(wanted: Sequence[str], given: Sequence[str]) -> str:
    """Why a client with the fingerprints `given` cannot be admitted; empty if it can."""
    if tuple(given) == PLAIN:
        return ""
    if len(given) != len(wanted):
        return "the scene has a contract, and this client presented none"
    differing = [aspect for aspect, a, b in zip(Aspect, wanted, given, strict=True) if a != b]
    words = " and ".join(differing)
    return words and f"the policy's contract differs from the scene's in its {words}"


def first_difference(wanted: Contract, given: Contract) -> str:
    """The first value on which two contracts disagree; empty if there is none."""
    for ours, theirs in zip(_facts(wanted).values(), _facts(given).values(), strict=True):
        for key in ours | theirs:
            if ours.get(key) != theirs.get(key):
                a, b = (json.dumps(one[key]) if key in one else "absent" for one in (ours, theirs))
                if key == "terrain.profile" and wanted.terrain and given.terrain:
                    a, b = str(wanted.terrain.profile), str(given.terrain.profile)
                return f"{key} is {a} in the scene's and {b} in the policy's"
    return ""


def _facts(contract: Contract) -> dict[Aspect, Facts]:
    """Facts are keyed by name, not by place, so that a change of order changes nothing else."""
    facts: dict[Aspect, Facts] = {aspect: {} for aspect in Aspect}

    def note(aspect: Aspect, name: str, **values: Any) -> None:
        facts[aspect] |= {f"{name}.{key}": value for key, value in values.items()}

    facts[Aspect.SCHEMA]["rate"] = contract.rate
    note(Aspect.ORDER, "actions", order=contract.columns)
    note(Aspect.ORDER, "observations", order=[leaf.name for leaf in contract.observations])
    for action in contract.actions:
        for index, (column, meaning) in enumerate(
            zip(action.columns, action.meanings, strict=True)
        ):
            name, units = f"actions[{column}]", (action.unit(LENGTHS), action.unit(ANGLES))
            note(Aspect.SCHEMA, name, mode=action.mode, meaning=meaning, units=units)
            note(Aspect.SCHEMA, name, relative_to=action.relative_to)
            numbers = _numbers(index, action.scale, action.offset, "saturation", action.saturation)
            note(Aspect.NORMALISATION, name, **numbers, response=action.response)
            note(Aspect.NORMALISATION, name, open=action.open, closed=action.closed)
            note(Aspect.NORMALISATION, name, binary=action.binary)
            if action.link:
                note(Aspect.SCHEMA, name, joints=sorted(action.joints))
                # Adding zero turns -0.0, which JSON spells differently, into 0.0.
                tool = (action.tool.matrix[:3].round(9) + 0.0).tolist()
                note(Aspect.FRAME, name, frame=action.frame, link=action.link, tool=tool)
    for leaf in contract.observations:
        name, ours = f"observations[{leaf.name}]", leaf.source is not Source.USER
        stated = (leaf.unit(LENGTHS), leaf.unit(ANGLES)) if ours else leaf.units
        note(Aspect.SCHEMA, name, shape=leaf.shape, source=leaf.source, units=stated)
        note(Aspect.SCHEMA, name, max_age=leaf.max_age, names=sorted(leaf.order))
        note(Aspect.ORDER, name, order=leaf.order)
        if leaf.frame:
            note(Aspect.FRAME, name, frame=leaf.frame)
        if leaf.unseen is not None:
            note(Aspect.NORMALISATION, name, unseen=leaf.unseen)
        lists = (leaf.scale, leaf.offset, *(leaf.bounds or ()))
        unnamed = range(max(map(len, lists)) if any(len(set(one)) > 1 for one in lists) else 1)
        for index, element in enumerate(leaf.order or unnamed):
            numbers = _numbers(index, leaf.scale, leaf.offset, "bounds", leaf.bounds)
            note(Aspect.NORMALISATION, f"{name}[{element}]", **numbers)
    if terrain := contract.terrain:
        note(Aspect.SCHEMA, "terrain", profile=terrain.profile.hash)
        note(Aspect.FRAME, "terrain", datum=terrain.datum + 0.0)
        for key in ("area", "window", "pose_bounds"):
            if box := getattr(terrain, key):
                corners = {end: [value + 0.0 for value in point] for end, point in box}
                note(Aspect.FRAME, f"terrain.{key}", **corners)
    return facts


def _numbers(
    index: int, scale: Numbers, offset: Numbers, key: str, ends: tuple[Numbers, Numbers] | None
) -> Facts:
    limits = [each(end, index) + 0.0 for end in ends] if ends else None
    return {"scale": each(scale, index), "offset": each(offset, index) + 0.0, key: limits}
