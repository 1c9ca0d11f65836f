"""Works out which pairs of links are checked against each other."""

from dataclasses import replace
from itertools import combinations

from interlock.robot.model import JointKind, Robot

Pair = tuple[str, str]


def with_pairs(robot: Robot, permitted: list[Pair], excluded: list[Pair]) -> Robot:
    group: list[int] = []
    for index, link in enumerate(robot.links):
        fixed = link.kind is JointKind.FIXED
        group.append((group[link.parent] if link.parent >= 0 else -1) if fixed else index)
    solid = {part.link for part in robot.parts}
    groups = {k.name: g for k, g in zip(robot.links, group, strict=True) if k.name in solid}
    above = {g: group[robot.links[g].parent] for g in groups.values() if g >= 0}
    listed = {frozenset(pair) for pair in permitted + excluded}
    checked, skipped = [], []
    for a, b in combinations(groups, 2):
        if groups[a] == groups[b]:
            continue
        if above.get(groups[a]) == groups[b] or above.get(groups[b]) == groups[a]:
            skipped.append((a, b, "adjacent"))
        elif frozenset((a, b)) in listed:
            skipped.append((a, b, "listed"))
        else:
            checked.append((a, b))
    return replace(robot, self_pairs=tuple(checked), skipped_pairs=tuple(skipped))
