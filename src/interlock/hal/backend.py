"""What the HAL asks of each kind of drive."""

from collections.abc import Sequence
from typing import Any, Protocol

from interlock.records import Cause, Permit, Record

Trouble = tuple[Cause, str]


class Backend(Protocol):
    """The motors and feedback of one domain. It knows nothing of owners."""

    permit: Permit | None
    """What it runs under."""

    def sense(self, record: Record, now: float) -> Sequence[Record]:
        """Take a record from the plant, if it is of this domain."""

    def blindness(self, now: float) -> str:
        """Why there is no fresh feedback; empty if there is."""

    def moving(self, now: float) -> bool:
        """Whether any commanded movement is still to come."""

    def execute(self, permit: Permit, now: float) -> tuple[Sequence[Record], Trouble | None]:
        """What to send for a valid permit, and why it was refused if it was."""

    def keep_up(self, now: float) -> Sequence[Record]:
        """What to send at each tick."""

    def brake(self, now: float, urgent: bool = True) -> Sequence[Record]:
        """If it is `urgent`, as hard as the motors may, whatever they carry."""

    def watch(self, now: float) -> Trouble | None:
        """A fault, if feedback has stopped, stuck or strayed."""

    def at_rest(self, now: float, answerable: bool) -> bool:
        """Whether feedback shows it still. If `answerable`, it has been owned since last it was."""

    def let_go(self, now: float) -> None:
        """The last owner has been seen at rest."""

    def clock_broke(self, step: float) -> None:
        """Forget all ages. The clock has moved by `step` seconds."""

    def report(self, now: float) -> dict[str, Any]:
        """Its fields of `HalStatus`."""
