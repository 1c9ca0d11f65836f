"""Checks that all that the HAL ran had a permit, and each permit a certificate."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interlock.evidence.verify.columns import Columns, Words
from interlock.evidence.verify.findings import MOST_LISTED, Check, Findings
from interlock.result import Result

Mask = NDArray[np.bool_]

_TWIST = ("twist[].x", "twist[].y", "twist[].yaw", "twist[].blade")
_CERTIFIED = ("boot", "seq", "digest", "clear_to", "until", "generation", "gate_boot", *_TWIST)
_HELD = ("boot", "motion", "permit", "accepted", "submitted", "fault", *_TWIST)
FIELDS = {
    "Certificate": (*_CERTIFIED, "motion", "twist"),
    "Permit": (
        *("boot", "seq", "stamp", "generation", "deadline", "hal_boot"),
        *(f"certificate.{name}" for name in _CERTIFIED),
    ),
    "HalStatus": (*_HELD, "seq", "stamp", "cursor", "rate", "gate_boot", "generation"),
}
_BLIND = (b"no_feedback", b"frozen_feedback")
_ROUNDING = 1e-6
_SKEW = 0.05
"""Seconds by which two nodes' readings of ROS time may differ."""


class Execution:
    """Collects the three tables, and then judges them."""

    def __init__(self, words: Words) -> None:
        self._words = words
        self._parts: dict[str, list[Columns]] = {kind: [] for kind in FIELDS}
        self.findings = Findings()
        self.motions = 0
        """How many motions the HAL ran."""

    def add(self, kind: str, table: Columns) -> None:
        if kind == "HalStatus":
            # Between two changes of what the HAL holds, only a stray cursor tells anything new.
            changed = np.any([np.diff(table[name]) != 0 for name in _HELD], axis=0)
            changed |= np.diff(table["rate"] > 0)
            keep = np.append(changed, True) | np.append(True, changed)
            table = _rows(table, keep | ~(table["cursor"] <= table["submitted"] + _ROUNDING))
        self._parts[kind].append(table)

    def judge(self, whole: bool) -> None:
        """What a record lacks is a failure if the record is `whole`, and otherwise unknown."""
        certificates, permits, statuses = (self._table(kind) for kind in FIELDS)
        whole = whole and not (
            _cut_off(certificates, permits["certificate.boot"], permits["certificate.seq"])
            or _cut_off(permits, *_first_held(statuses))
        )
        lack = Result.FAIL if whole else Result.UNKNOWN
        self._judge_permits(permits, certificates, lack)
        statuses = _rows(statuses, np.argsort(statuses["boot"], kind="stable"))
        self._judge_statuses(statuses, permits, lack)
        moving = (statuses["rate"] > 0) & (statuses["motion"] != 0)
        ran = np.unique(statuses["motion"][moving])
        self.motions = len(ran)
        self._report(
            Check.MOTION,
            lack,
            ~np.isin(
                ran, certificates["digest"][certificates["motion"] + certificates["twist"] > 0]
            ),
            lambda row: f"motion {self._name(ran[row])} ran, but its path is not in the record",
        )
        if not self.motions:
            self.findings.unknown(Check.MOTION, "no motion ran, so nothing was checked")

    def _judge_permits(self, permits: Columns, certificates: Columns, lack: Result) -> None:
        def about(what: str) -> Callable[[int], str]:
            return lambda row: (
                f"permit {permits['seq'][row]} at {permits['stamp'][row]:.3f} s {what}"
            )

        carried = {name: permits[f"certificate.{name}"] for name in _CERTIFIED}
        index = _find(_ids(carried, "boot", "seq"), _ids(certificates, "boot", "seq"))
        self._report(
            Check.CERTIFICATE, lack, index < 0, about("has no certificate from the kernel")
        )
        differs = np.zeros(len(index), bool)
        for name in _CERTIFIED:
            differs[index >= 0] |= (
                carried[name][index >= 0] != certificates[name][index[index >= 0]]
            )
        foreign = carried["generation"] != permits["generation"]
        for broken, what in (
            (differs, "carries another certificate than the kernel gave"),
            (~(permits["deadline"] <= carried["until"] + _ROUNDING), "outlasts its certificate"),
            (foreign | (carried["gate_boot"] != permits["boot"]), "is for another generation"),
        ):
            self._report(Check.CERTIFICATE, Result.FAIL, broken, about(what))

    def _judge_statuses(self, status: Columns, permits: Columns, lack: Result) -> None:
        def report(result: Result, broken: Mask, what: str, check: Check = Check.PERMIT) -> None:
            # One finding for each unbroken stretch.
            self._report(
                check,
                result,
                broken & ~np.append(False, broken[:-1])[: len(broken)],
                lambda row: (
                    f"at {status['stamp'][row]:.3f} s the HAL "
                    + what.format(
                        motion=self._name(status["motion"][row]), permit=status["permit"][row]
                    )
                ),
            )

        index = _find(
            _ids(status, "boot", "motion", "permit"),
            _ids(permits, "hal_boot", "certificate.digest", "seq"),
        )
        holding, known = status["motion"] != 0, index >= 0
        report(Result.FAIL, ~holding & (status["rate"] != 0), "was moving without a motion")
        report(
            lack, holding & ~known, "held motion {motion} under permit {permit}, which is absent"
        )
        off_path = status["fault"] == self._words.number(b"off_path")
        report(Result.FAIL, off_path, "reported that the arm had left its path", Check.FAULT)
        blind = np.isin(status["fault"], [self._words.number(cause) for cause in _BLIND])
        report(Result.UNKNOWN, blind, "lost its feedback, and so sight of the robot", Check.FAULT)
        driven = np.any([status[name] != 0 for name in _TWIST], axis=0)
        report(Result.FAIL, driven & ~holding, "drove the base without a permit")
        if not known.any():
            return
        # A base runs on no tail: each velocity is its permit's, and ends with it.
        same = [status[name] == permits[f"certificate.{name}"][index] for name in _TWIST]
        same += [status["generation"] == permits["generation"][index]]
        same += [status["gate_boot"] == permits["boot"][index]]
        driven &= known
        report(
            Result.FAIL,
            driven & ~np.all(same, axis=0),
            "drove the base otherwise than permit {permit} allowed",
        )
        overdue = driven & (status["stamp"] > permits["deadline"][index] + _SKEW)
        report(Result.FAIL, overdue, "drove the base after the deadline of permit {permit}")
        # A permit may withdraw room too late to stop in. The room given before still counts.
        room = _running_maximum(permits["certificate.clear_to"], permits["certificate.digest"])
        reach = np.max([status[name] for name in ("cursor", "submitted", "accepted")], axis=0)
        beyond = known & ~(reach <= room[index] + _ROUNDING)
        report(Result.FAIL, beyond, "took motion {motion} beyond what permit {permit} allowed")
        before = {name: np.roll(status[name], 1) for name in ("boot", "stamp", "submitted")}
        advanced = (index != np.roll(index, 1)) | (status["submitted"] > before["submitted"] + 0.01)
        late = known & advanced & (before["boot"] == status["boot"])
        late &= before["stamp"] > permits["deadline"][index] + _SKEW
        late[0] = False
        report(Result.FAIL, late, "used permit {permit} after its deadline")

    def _table(self, kind: str) -> Columns:
        parts = self._parts[kind] or [dict.fromkeys(FIELDS[kind], np.empty(0, np.int64))]
        return {name: np.concatenate([part[name] for part in parts]) for name in FIELDS[kind]}

    def _name(self, digest: int) -> str:
        return self._words.text(digest)[:12]

    def _report(
        self, check: Check, result: Result, broken: Mask, say: Callable[[int], str]
    ) -> None:
        rows = np.flatnonzero(broken)
        self.findings.add(check, result, [say(row) for row in rows[:MOST_LISTED]], len(rows))


def _cut_off(series: Columns, boots: NDArray[Any], named: NDArray[Any]) -> bool:
    """Whether others name records that come after the last of a node that was then replaced.

    A node that ends while the recorder lags takes those with it, and nobody has hidden them.
    """
    replaced = np.setdiff1d(series["boot"], series["boot"][-1:])
    return any(
        (named[boots == boot] > series["seq"][series["boot"] == boot].max()).any()
        for boot in replaced
    )


def _first_held(statuses: Columns) -> list[NDArray[Any]]:
    """Each permit's gate and number. The HAL may still hold it when it hears of a new gate."""
    ids = _ids(statuses, "boot", "motion", "permit")
    first = (_find(ids, ids) == np.arange(len(ids[0]))) & (statuses["motion"] != 0)
    return _ids(_rows(statuses, first), "gate_boot", "permit")


def _rows(table: Columns, rows: NDArray[Any]) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def _ids(table: Columns, *names: str) -> list[NDArray[Any]]:
    return [table[name] for name in names]


def _find(wanted: list[NDArray[Any]], held: list[NDArray[Any]]) -> NDArray[np.int64]:
    """For each row of `wanted`, the first equal row of `held`, or -1."""
    count = len(held[0])
    both = [np.concatenate(pair) for pair in zip(held, wanted, strict=True)]
    order = np.lexsort(both)
    new = np.ones(len(order), bool)
    new[1:] = np.any([np.diff(column[order]) != 0 for column in both], axis=0)
    first = np.empty(len(order), np.int64)
    first[order] = order[new][new.cumsum() - 1]
    return np.where(first[count:] < count, first[count:], -1)


def _running_maximum(values: NDArray[Any], groups: NDArray[Any]) -> NDArray[Any]:
    """The greatest value so far within each row's group."""
    levels, ranks = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)
    order = np.argsort(groups, kind="stable")
    lifted = groups[order].astype(np.int64) * len(levels)
    result = np.empty_like(values)
    result[order] = levels[np.maximum.accumulate(ranks[order] + lifted) - lifted]
    return result
