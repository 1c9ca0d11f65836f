"""All that the workbench looks up in a run, gathered batch by batch."""

import math
from array import array
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interlock import records as r
from interlock.arrays import Array, chunk_rows
from interlock.evidence.recording import Recording
from interlock.evidence.schema import type_name
from interlock.evidence.verify.columns import Columns, Words, columns
from interlock.evidence.verify.messages import Batch, Channel, Offsets
from interlock.motion.motion import Motion
from interlock_cli.workbench.run.events import Event, events
from interlock_cli.workbench.run.series import Series

FRAME = 1 / 30
"""Seconds between the HAL statuses that are kept."""
_EPOCH = 1e6
"""Seconds. A later start is a date, and such a run's times are shown from its start."""
_WHOLE = {type_name(kind) for kind in (r.Stop, r.Refusal, r.Payload, r.Choice)}
_NONE: Offsets = np.empty(0, np.int64)


class History:
    """One thread calls `take` and `tell`, and any may read."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.scene = recording, recording.scene
        self.robot = self.scene.load_robot()
        self.start, self.end = math.inf, -math.inf
        self.statuses = Series(recording, r.HalStatus)
        self.gates = Series(recording, r.GateStatus)
        self.chunks = Series(recording, r.Chunk)
        self.payloads = Series(recording, r.Payload)
        self.choices = Series(recording, r.Choice)
        self.steps = Series(recording, r.KernelInput)
        """Those that change the world, or its number."""
        self._scans = Series(recording, r.KernelInput)
        self._certificates = Series(recording, r.Certificate)
        self.submitted, self.accepted = array("d"), array("d")
        """For each status, the seconds of motion by which that cursor leads the observed one."""
        self.track = array("d")
        """For each status, the base's x and y; NaN if it has none."""
        self.turns: list[r.GateStatus] = []
        """The first status of each phase of each generation."""
        self.events: list[Event] = []
        self.told = -math.inf
        """The time up to which `events` go. In a live run it lags behind `end`."""

        self._words = Words(longest=None)
        self._motions: dict[int, int] = {}
        self._last: dict[tuple[Channel, str], Any] = {}
        self._news: list[Batch] = []
        self._latest: dict[Channel, Batch] = {}
        self._series: dict[str, Series[Any]] = {
            type_name(r.Chunk): self.chunks,
            type_name(r.Payload): self.payloads,
            type_name(r.Choice): self.choices,
        }
        self._takers = {
            type_name(r.HalStatus): self._take_statuses,
            type_name(r.GateStatus): self._take_gates,
            type_name(r.Receipt): self._take_receipts,
            type_name(r.KernelInput): self._take_steps,
            type_name(r.Certificate): self._take_certificates,
        }

    @property
    def zero(self) -> float:
        """The time that is shown as 0."""
        return self.start if self.start > _EPOCH else 0.0

    def is_driving(self, time: float) -> bool:
        """Whether the base has the turn. An arm's world is dropped meanwhile."""
        gate = self.gates.at(time) if self.robot.base else None
        return not self.robot.joint_names or bool(gate and gate.domain is r.Domain.BASE)

    def motion(self, digest: str) -> Motion | None:
        index = self._motions.get(self._words.number(digest.encode()))
        return None if index is None else self._certificates[index].motion

    def proposed(self, time: float, status: r.HalStatus) -> Array | None:
        """The rows of the owner's newest chunk, for all joints. None if it is malformed."""
        chunk, names = self.chunks.at(time), self.robot.joint_names
        if not chunk or chunk.generation != status.generation or not status.positions.size:
            return None
        try:
            given = chunk_rows(chunk.rows, chunk.joint_names)
            rows = np.tile(status.positions, (len(given), 1))
            rows[:, [names.index(name) for name in chunk.joint_names]] = given
        except ValueError:
            return None
        return rows

    def scan(self, time: float) -> r.Surroundings | None:
        step = self._scans.at(time)
        found = self.recording.consumed(step) if step else None
        return found if isinstance(found, r.Surroundings) else None

    def take(self, batch: Batch) -> bool:
        """Add the next batch, and say whether it holds news for `tell`."""
        news, end = {}, self.end
        for channel, starts in batch.starts.items():
            if not len(starts):
                continue
            times, every = batch.times(channel), np.arange(len(starts))
            # A node that has not yet heard the clock stamps with 0.
            self.start = min(self.start, times[times > 0].min(initial=math.inf))
            end = max(end, float(times.max()))
            self._latest[channel] = batch.only({channel: every[-1:]})
            rows = every if channel.type in _WHOLE else _NONE
            if channel.type in self._series:
                self._series[channel.type].add(batch, channel, every, times)
            elif taker := self._takers.get(channel.type):
                # The verifier reports messages that do not fit their definition.
                with suppress(ValueError, LookupError):
                    rows = taker(batch, channel, times)
            if len(rows):
                news[channel] = rows
        if news:
            self._news.append(batch.only(news))
        self.end = end
        return bool(news)

    def tell(self) -> None:
        """Bring `events` up to date."""
        # Each channel's last message shows when its node fell silent, and when the run ends.
        told = {*_WHOLE, type_name(r.Receipt)}
        ends = [batch for channel, batch in self._latest.items() if channel.type not in told]
        self.events, self.told = events(self.recording, self._news + ends), self.end

    def _take_statuses(self, batch: Batch, channel: Channel, times: Array) -> Offsets:
        place = ("odometry",) if self.robot.base else ()
        wanted = ("boot", "fault_number", "motion", "accepted", "submitted", "observed", *place)
        table = columns(batch, channel, wanted, self._words)
        rows = np.flatnonzero(self._changes(channel, {"frame": times // FRAME}))
        for name, leads in (("submitted", self.submitted), ("accepted", self.accepted)):
            lead = np.where(table["motion"], table[name] - table["observed"], 0.0)
            leads.extend(lead[rows].tolist())
        if place:
            kept = self.recording.read(batch.only({channel: rows}), r.HalStatus)
            for status in kept:
                self.track.extend(status.odometry.pose[:2] if status.odometry else [math.nan] * 2)
        self.statuses.add(batch, channel, rows, times)
        return np.flatnonzero(self._changes(channel, {name: table[name] for name in wanted[:2]}))

    def _take_gates(self, batch: Batch, channel: Channel, times: Array) -> Offsets:
        table = columns(batch, channel, ("boot", "phase", "generation", "cause"), self._words)
        rows = np.flatnonzero(self._changes(channel, table))
        self.turns.extend(self.recording.read(batch.only({channel: rows}), r.GateStatus))
        self.gates.add(batch, channel, np.arange(len(times)), times)
        return rows

    def _take_receipts(self, batch: Batch, channel: Channel, times: Array) -> Offsets:
        progress = columns(batch, channel, ("progress",), self._words)["progress"]
        wanted = [self._words.number(one.encode()) for one in (r.Progress.HELD, r.Progress.BLOCKED)]
        halted = np.isin(progress, wanted)
        return np.flatnonzero(halted | self._changes(channel, {"halted": halted}))

    def _take_steps(self, batch: Batch, channel: Channel, times: Array) -> Offsets:
        table = columns(batch, channel, ("stamp", "kind", "cells"), self._words)
        world, scan = (
            table["kind"] == self._words.number(kind.__name__.encode())
            for kind in (r.WorldUpdate, r.Surroundings)
        )
        self.steps.add(batch, channel, np.flatnonzero(world | (table["cells"] > 0)), table["stamp"])
        self._scans.add(batch, channel, np.flatnonzero(scan), table["stamp"])
        return _NONE

    def _take_certificates(self, batch: Batch, channel: Channel, times: Array) -> Offsets:
        table = columns(batch, channel, ("digest", "motion"), self._words)
        rows = np.flatnonzero(table["motion"])
        digests, firsts = np.unique(table["digest"][rows], return_index=True)
        known = len(self._certificates.times)
        self._certificates.add(batch, channel, rows[firsts], times)
        self._motions.update({one: known + index for index, one in enumerate(digests.tolist())})
        return _NONE

    def _changes(self, channel: Channel, table: Columns) -> NDArray[np.bool_]:
        """Which rows differ from the one before, in this batch or an earlier one."""
        changes = []
        for name, column in table.items():
            changes.append(column != np.append(self._last.get((channel, name), -1), column[:-1]))
            self._last[channel, name] = column[-1]
        return np.asarray(np.any(changes, axis=0))
