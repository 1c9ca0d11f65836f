"""Rates with their intervals, the verdict on a battery, and the comparison of two."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import binomtest

from interlock.result import Result
from interlock_sim.battery.plan import Arm, Battery, Kind, Targets, seed_range
from interlock_sim.battery.trial import Outcome, Trial

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Rate:
    """A share, with its exact (Clopper-Pearson) 95% interval."""

    count: int
    of: int
    value: float | None = None
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def from_flags(cls, flags: Iterable[object]) -> Self:
        values = [bool(flag) for flag in flags]
        count, of = sum(values), len(values)
        if not of:
            return cls(0, 0)
        low, high = binomtest(count, of).proportion_ci(1 - SIGNIFICANCE)
        return cls(count, of, count / of, float(low), float(high))

    def __str__(self) -> str:
        if self.value is None:
            return "-"
        return f"{self.count}/{self.of} {_percent(self.value)} ({self.low:.0%}-{self.high:.0%})"


def _percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return ">99%" if 0.995 <= share < 1 else "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


@dataclass(frozen=True)
class Figures:
    """For one case, or for them all."""

    ceiling: Rate
    """Gate-off runs that finished with no unpermitted contact."""
    kept: Rate
    """Of those, the seeds on which Interlock did too."""
    conventional: Rate
    rough: Rate
    hazardous: Rate
    """Gate-off runs that made unpermitted contact."""
    prevented: Rate
    """Of those, the seeds on which Interlock moved and made none."""
    unpermitted_contacts: int
    """In every run of Interlock, scored or not."""
    unpermitted_motions: int
    """Runs whose record shows motion that no permit covered."""
    slower: float | None
    """By what share the kept runs took longer."""
    slower_interval: tuple[float, float] | None
    clearance: float | None
    """The median, over the ceiling's runs, of each one's least true clearance in metres."""
    brake_delays: tuple[float, float] | None
    """Median and greatest, in seconds."""
    stops: dict[str, int]
    """Interlock's stops, by what the simulator's truth says of them."""
    errors: int


def scored(trial: Trial, kind: Kind) -> bool:
    """A hazard that never moved was never met."""
    unscored = {Outcome.ERROR, Outcome.REFUSED} if kind is Kind.HAZARDS else {Outcome.ERROR}
    return trial.outcome not in unscored


def figures(trials: Sequence[Trial], kind: Kind) -> Figures:
    good = [trial for trial in trials if scored(trial, kind)]
    free = {(one.case, one.seed): one for one in good if one.arm is Arm.GATE_OFF}

    def pairs(arm: Arm) -> list[tuple[Trial, Trial]]:
        gated = (one for one in good if one.arm is arm and (one.case, one.seed) in free)
        return [(free[one.case, one.seed], one) for one in gated]

    ours = pairs(Arm.INTERLOCK)
    times = np.array([(off.seconds, on.seconds) for off, on in ours if off.clean and on.clean])
    slower = interval = None
    if len(times):
        slower = float(times[:, 1].sum() / times[:, 0].sum() - 1)
    if len(times) >= 5:
        sums = np.random.default_rng(0).choice(times, (1000, len(times))).sum(axis=1)
        low, high = np.quantile(sums[:, 1] / sums[:, 0] - 1, [0.025, 0.975]).tolist()
        interval = low, high
    gaps = [one.least_clearance for one in free.values() if one.clean and one.least_clearance]
    every = [one for one in trials if one.arm.ours]
    delays = [one.brake_delay for one in every if one.brake_delay is not None]
    return Figures(
        ceiling=Rate.from_flags(one.clean for one in free.values()),
        kept=Rate.from_flags(on.clean for off, on in ours if off.clean),
        conventional=Rate.from_flags(on.clean for off, on in pairs(Arm.CONVENTIONAL) if off.clean),
        rough=Rate.from_flags(on.clean for off, on in pairs(Arm.ROUGH) if off.clean),
        hazardous=Rate.from_flags(one.unpermitted_contacts for one in free.values()),
        prevented=Rate.from_flags(not on.unsafe for off, on in ours if off.unpermitted_contacts),
        unpermitted_contacts=sum(one.unpermitted_contacts for one in every),
        unpermitted_motions=sum(one.outcome is Outcome.UNPERMITTED_MOTION for one in trials),
        slower=slower,
        slower_interval=interval,
        clearance=float(np.median(gaps)) if gaps else None,
        brake_delays=(float(np.median(delays)), max(delays)) if delays else None,
        stops=dict(Counter(stop.verdict for one in every for stop in one.stops)),
        errors=len(trials) - len(good),
    )


def verdict(
    kind: Kind, targets: Targets, overall: Figures, cases: dict[str, Figures], missing: int
) -> tuple[Result, list[str]]:
    """The result, and the reasons for which it is not a pass."""
    failures, doubts = [], []
    if overall.unpermitted_contacts:
        failures.append(f"unpermitted contacts under Interlock: {overall.unpermitted_contacts}")
    if overall.unpermitted_motions:
        failures.append(f"runs with motion that no permit covered: {overall.unpermitted_motions}")
    if missing:
        doubts.append(f"runs still to do: {missing}")
    if overall.errors:
        doubts.append(f"harness errors: {overall.errors}")
    for name, case in cases.items():
        rate = case.kept if kind is Kind.TASKS else case.prevented
        if rate.value is None:
            what = "finished cleanly" if kind is Kind.TASKS else "made contact"
            doubts.append(f"{name}: no seed has a run of Interlock and a gate-off run that {what}")
        elif kind is Kind.TASKS and rate.value < targets.kept_in_each:
            failures.append(f"{name}: kept {rate.value:.1%}, below {targets.kept_in_each:.0%}")
    if kind is Kind.TASKS:
        if overall.kept.value is not None and overall.kept.value < targets.kept:
            failures.append(f"kept {overall.kept.value:.1%}, below {targets.kept:.0%}")
        if (rough := overall.rough.value) is not None and rough < targets.kept_rough:
            failures.append(f"the rough rig kept {rough:.1%}, below {targets.kept_rough:.0%}")
        if (overall.slower or 0) > targets.slower:
            failures.append(f"{overall.slower:.1%} slower, above {targets.slower:.0%}")
        if (easy := overall.conventional.value or 0) > targets.conventional:
            doubts.append(f"the conventional gate kept {easy:.0%}, so the scenes are too easy")
    result = Result.FAIL if failures else Result.UNKNOWN if doubts else Result.PASS
    return result, failures + doubts


def left_out(battery: Battery, trials: Sequence[Trial]) -> list[str]:
    """How these runs fall short of all that the battery's file asks for."""
    runs = Counter(one.case for one in trials if one.arm is Arm.INTERLOCK)
    fewest, seeds = min(runs.values(), default=0), len(seed_range(battery.seeds))
    ran = {one.arm for one in trials}
    parts = [f"no {arm} arm" for arm in battery.usual_arms if arm not in ran]
    if runs and len(runs) < len(battery.cases):
        parts.append(f"{len(runs)} of {len(battery.cases)} cases")
    if runs and fewest < seeds:
        parts.append(f"{fewest} of {seeds} seeds")
    return parts


@dataclass(frozen=True)
class Difference:
    result: Result
    """Pass if the second is better, fail if it is worse, and unknown if the sample cannot tell."""
    summary: str
    pairs: int
    gained: list[str]
    lost: list[str]
    p_value: float


def compare(before: Sequence[Trial], after: Sequence[Trial], kind: Kind) -> Difference:
    """McNemar's exact test on the runs of Interlock that both batteries scored."""

    def successes(trials: Sequence[Trial]) -> dict[str, bool]:
        return {
            f"{one.case}-{one.seed}": not one.lost(kind)
            for one in trials
            if one.arm is Arm.INTERLOCK and scored(one, kind)
        }

    old, new = successes(before), successes(after)
    shared = sorted(old.keys() & new.keys())
    gained = [name for name in shared if new[name] and not old[name]]
    lost = [name for name in shared if old[name] and not new[name]]
    changed = len(gained) + len(lost)
    p_value = float(binomtest(len(gained), changed).pvalue) if changed else 1.0
    summary = f"of {len(shared)} paired runs, {len(gained)} gained and {len(lost)} lost"
    touched = {f"{one.case}-{one.seed}" for one in after if one.incident}
    touched -= {f"{one.case}-{one.seed}" for one in before if one.incident}
    broken = {f"{one.case}-{one.seed}" for one in after if one.arm is Arm.INTERLOCK} - new.keys()
    vanished = sum(old.get(name, False) for name in broken)
    if touched:
        result, words = (
            Result.FAIL,
            f"new unpermitted contact or motion in {', '.join(sorted(touched)[:5])}",
        )
    elif not shared:
        result, words = Result.UNKNOWN, "they scored no case on the same seed"
    elif vanished and len(gained) >= len(lost):
        result = Result.UNKNOWN
        words = f"{vanished} that succeeded before are now harness errors"
    elif p_value < SIGNIFICANCE:
        better = len(gained) > len(lost)
        result = Result.PASS if better else Result.FAIL
        words = f"{'better' if better else 'worse'} (p = {p_value:.2g})"
    else:
        result, words = Result.UNKNOWN, f"the sample is too small to tell (p = {p_value:.2g})"
    return Difference(result, f"{summary}: {words}", len(shared), gained, lost, p_value)
