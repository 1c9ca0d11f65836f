"""Which moment of a run is shown, and which stretch of it the timeline spans."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from interlock.evidence.recorder import SEAL_PERIOD


class Mode(Enum):
    PAUSED = auto()
    PLAYING = auto()
    FOLLOWING = auto()
    """Keeping up with a live run."""


@dataclass
class Playhead:
    """Times are the run's own seconds."""

    start: float
    end: float
    live: bool
    time: float
    mode: Mode
    speed: float = 1.0
    span: float = math.inf
    """The most seconds that the timeline shows."""
    _left: float = -math.inf
    _chase: float = 0.0

    @property
    def window(self) -> tuple[float, float]:
        """It stays put until the time leaves it, so that it does not slide under a drag."""
        span = min(self.span, max(self.end - self.start, 1e-3))
        if self.mode is Mode.FOLLOWING:
            self._left = self.end - span
        elif not self._left - 1e-6 <= self.time <= self._left + span + 1e-6:
            self._left = self.time - span / 2
        self._left = max(min(self._left, self.end - span), self.start)
        return self._left, self._left + span

    @property
    def share(self) -> float:
        """Of the window, from 0 to 1."""
        left, right = self.window
        return min(max((self.time - left) / (right - left), 0.0), 1.0)

    def go(self, time: float) -> None:
        self.time, self.mode = min(max(time, self.start), self.end), Mode.PAUSED

    def scrub(self, share: float) -> None:
        left, right = self.window
        self.go(left + share * (right - left))

    def toggle(self) -> None:
        if self.mode is Mode.PAUSED and self.time >= self.end and not self.live:
            self.time = self.start
        self.mode = Mode.PLAYING if self.mode is Mode.PAUSED else Mode.PAUSED

    def follow(self) -> None:
        if self.live:
            self.time, self.mode = self.end, Mode.FOLLOWING

    def advance(self, seconds: float, end: float) -> None:
        """Let seconds pass on the wall's clock. The run now ends at `end`."""
        if end > self.end:
            # A record grows in steps. Each is played out by the time that the next one comes.
            if self.mode is Mode.FOLLOWING:
                self.time = max(self.time, end - 2 * SEAL_PERIOD)
            self.end, self._chase = end, (end - self.time) / SEAL_PERIOD
        if self.mode is Mode.FOLLOWING:
            self.time = min(self.time + seconds * self._chase, self.end)
        elif self.mode is Mode.PLAYING:
            self.time = min(self.time + seconds * self.speed, self.end)
            if self.time == self.end:
                self.mode = Mode.FOLLOWING if self.live else Mode.PAUSED
