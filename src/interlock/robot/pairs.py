"""Works out which pairs of links are checked against each other.

Every pair that can move relative to each other is either checked, or listed with its reason.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass, replace
from enum import StrEnum
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from interlock.arrays import Array
from interlock.errors import InputError
from interlock.robot.cache import cached
from interlock.robot.model import JointKind, Link, Robot

Pair = tuple[str, str]
_Measure = Callable[[Array, float], Array]

SAMPLES, GLANCE = 4000, 100
"""The poses that are tried for a pair, and how many of them settle most pairs."""
ALWAYS = 0.99
"""Links that overlap in more than this share of the poses are not checked."""
PROOF_BUDGET, PROOF_JOINTS = 30_000, 4
"""The most poses spent on showing that a pair never meets, and the most joints between them."""
NEAR = 0.002
"""Metres. Links this close count as meeting."""
HUB = 0.01
"""Metres. Links on the two sides of a joint that are this close at home are part of the joint."""


class Skip(StrEnum):
    ADJACENT = "adjacent: one joint apart"
    GRIPPER = "parts of one gripper, which closes on itself"
    OVERLAPPING = "their hulls overlap in most poses"
    NEVER = "proved never to meet within the joint limits"
    EXCLUDED = "excluded by the description"
    PERMITTED = "in the robot file's skip_pairs"


@dataclass(frozen=True)
class _Result:
    checked: tuple[Pair, ...]
    skipped: tuple[tuple[str, str, Skip], ...]
    home: tuple[float, ...]


_RESULT = TypeAdapter(_Result)


def with_pairs(
    robot: Robot, permitted: list[Pair], excluded: list[Pair], homed: Collection[str]
) -> Robot:
    """Return the robot with its pairs, and a home that is free of them.

    `permitted` pairs are never checked. `excluded` ones are, if they are found to collide.
    Only the joints in `homed` have a home that the user chose.
    """
    key = [
        repr((permitted, excluded, sorted(homed), [astuple(g) for g in robot.grippers])).encode()
    ]
    for item in (*robot.links, *robot.parts):
        values = vars(item).values()
        key += [v.tobytes() if isinstance(v, np.ndarray) else repr(v).encode() for v in values]
    key += [limit.tobytes() for limit in (robot.lower, robot.upper, robot.home)]
    result = cached("pairs", key, _RESULT, lambda: _Survey(robot).run(permitted, excluded, homed))
    return replace(
        robot, self_pairs=result.checked, skipped_pairs=result.skipped, home=np.array(result.home)
    )


class _Survey:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._lower = np.where(np.isfinite(robot.lower), robot.lower, robot.home - 2 * np.pi)
        self._upper = np.where(np.isfinite(robot.upper), robot.upper, robot.home + 2 * np.pi)
        spread = np.random.default_rng(0).uniform(-0.02, 1.02, (SAMPLES, len(robot.home)))
        # Links often meet only at a limit, so some of the samples lie on each.
        self._poses = self._lower + spread.clip(0, 1) * (self._upper - self._lower)
        self._poses[0] = robot.home
        chains: list[list[Link]] = []
        for link in robot.links:
            above = chains[link.parent] if link.parent >= 0 else []
            chains.append(above if link.kind is JointKind.FIXED else [*above, link])
        solid = {part.link for part in robot.parts}
        self._chains = {
            k.name: c for k, c in zip(robot.links, chains, strict=True) if k.name in solid
        }
        """The moving joints from the base to each solid link."""
        self._balls = {name: robot.skeleton.ball(name) for name in self._chains}
        self._carrier: dict[str, str | None] = {}
        """The nearest solid link above each link."""
        for link in robot.links:
            parent = robot.links[link.parent].name if link.parent >= 0 else None
            self._carrier[link.name] = (
                parent if not parent or parent in solid else self._carrier[parent]
            )
        self._solid = {chain[-1] if chain else None for chain in self._chains.values()}

    def run(self, permitted: list[Pair], excluded: list[Pair], homed: Collection[str]) -> _Result:
        allowed, advised = ({frozenset(p) for p in pairs} for pairs in (permitted, excluded))
        reasons: dict[Pair, Skip | None] = {
            pair: Skip.PERMITTED if frozenset(pair) in allowed else self._by_design(pair)
            for pair in combinations(self._chains, 2)
            if self._between(pair)
        }
        distant = []
        for pair in [pair for pair, reason in reasons.items() if not reason]:
            if frozenset(pair) in advised or self._provable(pair) or self._one_joint_apart(pair):
                reasons[pair] = self._by_trial(pair, frozenset(pair) in advised)
            else:
                distant.append(pair)
        for pair in self._crowded(distant):
            reasons[pair] = self._by_trial(pair, False)
        checked = [pair for pair, reason in reasons.items() if not reason]
        skipped = [(*pair, reason) for pair, reason in reasons.items() if reason]
        return _Result(tuple(checked), tuple(skipped), tuple(self._home(checked, homed).tolist()))

    def _between(self, pair: Pair) -> list[Link]:
        """The joints that move one link relative to the other."""
        first, second = (self._chains[name] for name in pair)
        return [k for k in first if k not in second] + [k for k in second if k not in first]

    def _one_joint_apart(self, pair: Pair) -> bool:
        """Counting as one the joints of a wrist or a shoulder, with no solid link between them."""
        between = self._between(pair)
        first, second = (len(self._chains[name]) for name in pair)
        return len(between) == abs(first - second) and self._solid.isdisjoint(between[:-1])

    def _by_design(self, pair: Pair) -> Skip | None:
        between = self._between(pair)
        if self._carrier[pair[1]] == pair[0]:
            return Skip.ADJACENT
        fingers = any({*pair} <= {*gripper.fingers} for gripper in self._robot.grippers)
        jaws = (
            len({len(self._chains[name]) for name in pair}) == 1
            and [k.kind for k in between] == [JointKind.PRISMATIC] * 2
        )
        # Jaws on separate joints are told from two carriages on a rail by their short stroke.
        jaws = jaws and all(self._upper[k.index] - self._lower[k.index] < 0.1 for k in between)
        linkage = len(between) > 1 and len({link.index for link in between}) == 1
        if fingers or jaws or linkage:
            return Skip.GRIPPER
        return None

    def _by_trial(self, pair: Pair, advised: bool) -> Skip | None:
        provable = self._provable(pair)
        (here, reach), (there, other) = (self._balls[name] for name in pair)
        if provable and math.dist(here, there) > reach + other + HUB:
            return Skip.NEVER
        measure = self._measure([pair])
        if self._one_joint_apart(pair) and measure(self._poses[:1], 2 * HUB)[0] < HUB:
            return Skip.ADJACENT
        glance = measure(self._poses[:GLANCE], 2 * NEAR)
        if provable and glance.min() > NEAR:
            # Most proofs take fewer poses than the trial, which they make needless.
            if self._never_meet(pair, measure, SAMPLES // 2):
                return Skip.NEVER
        elif not advised and _often_apart(glance):
            return None
        gaps = measure(self._poses, 2 * NEAR)
        touching = gaps <= 0
        share, at_home = touching.mean(), touching[0]
        if share > (0.5 if at_home else ALWAYS):
            return Skip.OVERLAPPING
        if provable and gaps.min() > NEAR and self._never_meet(pair, measure, PROOF_BUDGET):
            return Skip.NEVER
        return Skip.EXCLUDED if advised and (share == 0 or (at_home and share > 0.1)) else None

    def _provable(self, pair: Pair) -> bool:
        return len({link.index for link in self._between(pair)}) <= PROOF_JOINTS

    def _crowded(self, pairs: list[Pair]) -> list[Pair]:
        """Those that may overlap in most poses. Few do, so they are tried together, by halves."""
        if not pairs or _often_apart(self._measure(pairs)(self._poses[:GLANCE], 2 * NEAR)):
            return []
        half = len(pairs) // 2
        return self._crowded(pairs[:half]) + self._crowded(pairs[half:]) if half else pairs

    def _levers(self, pair: Pair) -> Array:
        """The most metres by which a unit of each joint moves one link relative to the other."""
        parts = tuple(part for part in self._robot.parts if part.link in pair)
        levers = self._robot.skeleton.levers(parts)
        return levers * np.bincount([k.index for k in self._between(pair)], minlength=len(levers))

    def _never_meet(self, pair: Pair, measure: _Measure, budget: int) -> bool:
        """Halve boxes of joint space until each one's centre is farther apart than it can close."""
        levers, half = self._levers(pair), (self._upper - self._lower) / 2
        centres, spent = (self._lower + half)[None], 0
        while len(centres):
            needed = float(levers @ half) + NEAR
            gaps = measure(centres, min(1.01 * needed, 1.0))
            spent += len(centres)
            if gaps.min() < NEAR or spent > budget:
                return False
            step = np.zeros_like(half)
            widest = (levers * half).argmax()
            half[widest] = step[widest] = half[widest] / 2
            centres = np.concatenate([centres[gaps < needed] + sign * step for sign in (-1, 1)])
        return True

    def _home(self, checked: list[Pair], homed: Collection[str]) -> Array:
        """The nearest pose to the nominal home in which no checked pair touches."""
        home = self._robot.home
        if not checked:
            return home
        chosen: NDArray[np.bool_] = np.isin(self._robot.joint_names, list(homed))
        poses = home + np.linspace(0, 1, SAMPLES)[:, None] * (self._poses - home) * ~chosen
        measure = self._measure(checked)
        if measure(home[None], NEAR)[0] > 0:
            return home
        if (free := np.flatnonzero(measure(poses, 2 * NEAR) > NEAR)).size:
            return np.asarray(poses[free[0]])
        if chosen.any():
            a, b = next(p for p in checked if self._measure([p])(home[None], NEAR) <= 0)
            raise InputError(
                f"joints: at home, {a} and {b} touch; change home, or add the pair to skip_pairs"
            )
        return home

    def _measure(self, pairs: list[Pair]) -> _Measure:
        """Gives the least distance within any of the pairs at each pose, up to a limit."""
        # Imported here because they bring SciPy, which a cached robot does not need.
        from interlock.kernel.kernel import Kernel
        from interlock.world.world import World

        # Each pose places the whole robot, so all that does not move these links is cut away.
        names = {name for pair in pairs for name in pair}
        moving = {link for name in names for link in self._chains[name]}
        links = [k if k in moving else Link(k.name, k.parent, k.origin) for k in self._robot.links]
        parts = tuple(part for part in self._robot.parts if part.link in names)
        robot = replace(
            self._robot, links=tuple(links), parts=parts, self_pairs=tuple(pairs), grippers=()
        )
        return Kernel(robot, World(robot, reach=0.1)).self_clearances


def _often_apart(gaps: Array) -> bool:
    """Whether home and the first few poses rule out `Skip.OVERLAPPING`."""
    return bool(gaps[0] > 0 and np.count_nonzero(gaps > 0) > (1 - ALWAYS) * SAMPLES)
