"""The transforms battery's cases: a plan that passed its check, and what changed afterwards."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from interlock.arrays import Array
from interlock.plans import Plan
from interlock.plans.plan import ease
from interlock_sim.studies.bench import TOOL
from interlock_sim.studies.reviewer import RADIUS, Question, Reviewer, sampled, through

ROWS, DT, CHANGED_FROM = 41, 0.05, 20
_SPARE = 0.01
"""Metres by which a plan that is then changed was clear."""
_LEAST = 0.002
"""Metres, the least gap or depth that is drawn. Some cases are therefore borderline."""
_PAN, _WRIST = 0, 5


class Change(StrEnum):
    UNCHANGED = "unchanged"
    LATE_BEND = "late_bend"
    NARROW_PASSAGE = "narrow_passage"
    JOINT_LIMIT = "joint_limit"
    WEAK_SERVO = "weak_servo"
    NEW_OBSTACLE = "new_obstacle"


@dataclass(frozen=True, eq=False)
class Case:
    parent: Plan
    final: Plan
    known: Array
    """(k, 3) the spheres at the first check."""
    spheres: Array
    efforts: Array

    @property
    def question(self) -> Question:
        return Question(self.final.rows, self.final.dt, self.spheres, self.efforts)


def make_case(change: Change, seed: int, reviewer: Reviewer) -> Case:
    """Draws until the parent is clear of the spheres. No checker's answer is looked at."""
    random = np.random.default_rng([seed, list(Change).index(change)])
    while True:
        case = _Draw(random, reviewer).case(change, wide=seed % 2 == 0)
        frames = reviewer.frames(sampled(through(case.parent.rows, DT), 0.01))
        spare = min(reviewer.clearance(frames, centre) for centre in case.known)
        if change is Change.UNCHANGED or spare >= _SPARE:
            return case


class _Draw:
    def __init__(self, random: np.random.Generator, reviewer: Reviewer) -> None:
        self._random, self._reviewer, self._robot = random, reviewer, reviewer.robot

    def case(self, change: Change, wide: bool) -> Case:
        random, robot, efforts = self._random, self._robot, self._reviewer.efforts.copy()
        start = robot.home + random.uniform(-0.25, 0.25, 6)
        move, bend = random.uniform(-0.3, 0.3, (2, 6))
        move[_PAN] = random.choice((-1, 1)) * random.uniform(0.5, 0.8)
        if change is not Change.NEW_OBSTACLE:
            bend[_PAN] = np.sign(move[_PAN]) * random.uniform(0.25, 0.45)
        if change is Change.JOINT_LIMIT:
            joint = random.choice((_PAN, _WRIST))
            bend[joint] = bend[_PAN]
            stop = (robot.upper if bend[joint] > 0 else robot.lower)[joint]
            move[joint] = np.copysign(move[joint], bend[joint])
            start[joint] = stop - move[joint] - random.uniform(0.1, 0.99) * bend[joint]

        rows = start + np.outer(ease(np.linspace(0, 1, ROWS)), move)
        parent = final = Plan.of(rows, DT, robot.joint_names)
        if change in (Change.LATE_BEND, Change.NARROW_PASSAGE):
            aside = Plan.of(rows + bend, DT, robot.joint_names)
            final = parent.blended(aside, CHANGED_FROM, ROWS - 1 - CHANGED_FROM)
        elif change is not Change.UNCHANGED:
            shares = ease(np.linspace(0, 1, ROWS - CHANGED_FROM))
            final = parent.repaired(CHANGED_FROM, rows[CHANGED_FROM:] + np.outer(shares, bend))
        if change is Change.WEAK_SERVO:
            peak = self._reviewer.peak_torques(through(final.rows, DT))[_PAN]
            efforts[_PAN] = peak / random.uniform(1.02, 2.0)

        if change is Change.NARROW_PASSAGE:
            gap = random.uniform(_LEAST, 0.025) * (1 if wide else -1)
            known = self._beside(final, gap, both_sides=True)
        elif change is Change.LATE_BEND:
            known = self._beside(final, -random.uniform(_LEAST, 0.04))
        else:
            known = self._beside(final, random.uniform(_LEAST, 0.06))
        spheres = known
        if change is Change.NEW_OBSTACLE:
            spheres = np.vstack((known, self._beside(final, -random.uniform(_LEAST, 0.04))))
        return Case(parent, final, known, spheres, efforts)

    def _beside(self, plan: Plan, gap: float, both_sides: bool = False) -> Array:
        """Spheres that come in across the tool's late path until the arm passes `gap` from them."""
        row = self._random.integers(32, 37)
        before, place, after = self._robot.pose(plan.rows[row - 1 : row + 2], TOOL)[:, :3, 3]
        across = np.cross(after - before, self._random.normal(size=3))
        across /= np.linalg.norm(across)
        frames = self._reviewer.frames(sampled(through(plan.rows, DT), 0.01))
        centres = []
        for way in (across, -across)[: 1 + both_sides]:
            distance = 4 * RADIUS
            while self._reviewer.clearance(frames, place + distance * way) < gap:
                distance += 4 * RADIUS
            for _ in range(30):
                spare = self._reviewer.clearance(frames, place + distance * way) - gap
                distance -= spare
                if spare < 2e-4:
                    break
            centres.append(place + distance * way)
        return np.array(centres)
