"""One owner at a time. The machine knows nothing of joints or wheels."""

from dataclasses import replace
from typing import Any

from interlock.authority.evidence import (
    WORDS,
    Claim,
    Decision,
    DriveReport,
    ProviderReport,
    supersedes,
)
from interlock.clock import is_fresh
from interlock.records import Answer, Cause, Domain, Operation, Outcome, Phase

FRESH = 0.25
"""Seconds for which a report counts as evidence."""
LOST = 1.0
"""Seconds of silence after which the HAL or the provider is taken for dead."""
ABANDONED = 5.0
"""Seconds of silence after which a waiting claim lapses, and an owner can be replaced."""
REMEMBERED = 1024
"""How many operations keep their receipts."""
_THEN = "; then "


class Authority:
    """Admits, revokes and settles. Every method takes `now`, and none may be called with a past one
    except `clock_broke`.
    """

    def __init__(self, boot: str) -> None:
        self.boot = boot
        self.generation = 0
        self.fault = Cause.NONE
        self.cause, self.message = Cause.STARTING, "the gate has just started"
        self.cleared = 0
        self.drive: DriveReport | None = None
        self.provider: ProviderReport | None = None
        self.operations: dict[str, Operation] = {}
        self._holder: Claim | None = None  # The owner, or the last one until it has settled.
        self._waiting: Claim | None = None
        self._provider_boot = ""  # Whom the holder's goal was dispatched to.
        self._heard = self._heard_waiting = 0.0
        self._closed_at: float | None = None
        self._outcome_at = 0.0

    @property
    def owner(self) -> str:
        held = self._held
        return held.client if held and held.ended is Cause.NONE else ""

    @property
    def waiting(self) -> str:
        return self._waiting.client if self._waiting else ""

    @property
    def domain(self) -> Domain:
        """What the owner may move, or the last one until it has settled."""
        return self._holder.domain if self._holder else Domain.ARM

    def phase(self, now: float) -> Phase:
        if self.fault is not Cause.NONE:
            return Phase.FAULTED
        if self.owner:
            return Phase.OWNED
        return Phase.SETTLING if self.missing(now) else Phase.IDLE

    def missing(self, now: float) -> tuple[Cause, ...]:
        """The evidence that is still needed before anyone else may be admitted."""
        return () if self.owner else (*self._drive_missing(now), *self._provider_missing(now))

    # Clients.

    def claim(self, claim: Claim, now: float) -> Decision:
        """Unknown means that the claim waits, and is admitted as soon as the evidence is in."""
        self.tick(now)
        if claim.client not in self.operations:
            if refusal := self._refuse(claim, now):
                return refusal
            if self._waiting:
                self._drop_waiting(Cause.REPLACED)
            self._remember(Operation(claim.client))
            self._waiting, self._heard_waiting = claim, now
            if self.owner:
                self._revoke(Cause.REPLACED, now)
        self.renew(claim.client, now)
        self.tick(now)
        if ended := self._ended(self.operations[claim.client]):
            return ended
        if self.owner == claim.client:
            return Decision(Answer.YES)
        return self._not_yet(self._admission_missing(claim, now))

    def renew(self, client: str, now: float) -> None:
        if client == self.owner:
            self._heard = now
        elif self._waiting and client == self._waiting.client:
            self._heard_waiting = now

    def release(self, client: str, now: float, why: Cause = Cause.RELEASED) -> Decision:
        """Cancel at any stage, even ahead of the claim. Yes means settled."""
        if client not in self.operations:
            self._remember(Operation(client, ended=why))
        elif self._waiting and client == self._waiting.client:
            self._drop_waiting(why)
        elif client == self.owner:
            self._revoke(why, now)
        self.tick(now)
        operation = self.operations[client]
        if operation.settled:
            return Decision(Answer.YES)
        if operation.generation:
            return self._not_yet(self.missing(now))
        return Decision(Answer.NO, Cause.NOT_OWNER, "this gate never admitted that client")

    def output(self, generation: int, now: float) -> bool:
        """Whether a command of that generation may go on to the drive."""
        self.tick(now)
        held = self._held
        if not (held and self.owner and self._holder and generation == self.generation):
            return False
        if self._holder.provided and not held.dispatched:
            return False
        self._note(outputs=held.outputs + 1)
        return True

    # The provider.

    def dispatch(self, generation: int, now: float) -> bool:
        """Whether to hand the owner's goal to the provider now. It is true at most once."""
        self.tick(now)
        held, holder = self._held, self._holder
        if not (held and holder and holder.provided and self.provider and self.owner):
            return False
        if generation != self.generation or held.dispatched:
            return False
        self._note(dispatched=True)
        self._provider_boot = self.provider.boot
        return True

    def goal_accepted(self, provider_boot: str, generation: int, now: float) -> None:
        if held := self._goal(provider_boot, generation):
            if held.outcome is Outcome.REJECTED:
                self._contradiction("rejected and accepted", now)
            self._note(accepted=True)

    def goal_ended(self, provider_boot: str, generation: int, outcome: Outcome, now: float) -> None:
        held = self._goal(provider_boot, generation)
        if not held or outcome in (Outcome.UNKNOWN, held.outcome):
            return
        if held.outcome is not Outcome.UNKNOWN:
            self._contradiction(f"{held.outcome} and {outcome}", now)
        elif outcome is Outcome.REJECTED and held.accepted:
            self._contradiction("accepted and rejected", now)
        else:
            self._note(outcome=outcome)
            self._outcome_at = now
            if self.owner:
                self._revoke(Cause.RELEASED, now, f"the goal ended as {outcome}")

    def report_provider(self, report: ProviderReport, now: float) -> None:
        if is_fresh(report.stamp, now, LOST) and supersedes(report, self.provider):
            self.tick(now)
            self.provider = report
        self.tick(now)

    # The drive and the clock.

    def report_drive(self, report: DriveReport, now: float) -> None:
        if is_fresh(report.stamp, now, LOST) and supersedes(report, self.drive):
            # First judge the silence that this report ends: coming back restores nothing.
            self.tick(now)
            before, self.drive = self.drive, report
            if before is None or before.boot != report.boot:
                self._drive_changed(report, now)
            if report.fault is not Cause.NONE and report.fault_number > self.cleared:
                self._latch(report.fault, now, report.message)
            elif self.owner and (report.gate_boot != self.boot or self._sealed(report)):
                self._latch(Cause.CONTRADICTION, now, "the HAL no longer follows this gate")
        self.tick(now)

    def clock_broke(self, cause: Cause, now: float) -> None:
        """Ages can no longer be trusted, so all evidence goes."""
        if self._holder:
            self._latch(cause, now)
        self._drop_waiting(cause)
        self._revoke(cause, now)
        self.drive = self.drive and replace(self.drive, stamp=float("-inf"))
        self.provider = self.provider and replace(self.provider, stamp=float("-inf"))
        self._outcome_at = now

    def tick(self, now: float) -> None:
        if self._closed_at is None:
            self._closed_at = now
        if self._holder:
            self._watch(self._holder, now)
        if self._holder and not self.owner:
            self._settle(now)
        if waiting := self._waiting:
            if now > min(waiting.deadline, self._heard_waiting + ABANDONED):
                self._drop_waiting(Cause.EXPIRED)
            elif not self._holder and not self._admission_missing(waiting, now):
                self.generation += 1
                self._holder, self._waiting, self._heard = waiting, None, now
                self._note(generation=self.generation)
                self.cause, self.message = Cause.NONE, ""

    # Operators.

    def inherit(self, cause: Cause, message: str) -> None:
        """Begin with the fault that an earlier gate had latched."""
        self.fault, self.cause, self.message = cause, cause, message

    def stop(self, who: str, now: float) -> None:
        """A stop always starts a new generation, so no approval that is on its way can undo it."""
        if self.fault is not Cause.NONE:
            self.message = f"{self.message.partition(_THEN)[0]}{_THEN}{who} asked for a stop"
        self._latch(Cause.STOPPED, now, f"{who} asked for a stop")
        self._revoke(Cause.STOPPED, now)

    def approve(self, generation: int, now: float, replace_provider: bool = False) -> Decision:
        """Recover from a fault. Only the provider's word can be done without, never the drive's."""
        self.tick(now)
        if self.fault is Cause.NONE:
            return Decision(Answer.YES, message="there is no fault")
        if generation != self.generation:
            return Decision(Answer.NO, Cause.OLD_GENERATION, f"since then: {self.message}")
        missing = self._drive_missing(now) if replace_provider else self.missing(now)
        if missing or not self.drive:
            return self._not_yet(missing)
        if self._holder:
            self._note(settled=True)
        self.fault, self.cleared, self._holder = Cause.NONE, self.drive.fault_number, None
        return Decision(Answer.YES)

    # The rules.

    @property
    def _held(self) -> Operation | None:
        return self.operations[self._holder.client] if self._holder else None

    def _refuse(self, claim: Claim, now: float) -> Decision | None:
        if self.fault is not Cause.NONE:
            advice = f"{self.message}; an operator must run `interlock approve`"
            return Decision(Answer.NO, Cause.NEEDS_APPROVAL, advice)
        rival = self._waiting
        if self.owner and now - self._heard <= ABANDONED:
            rival = self._holder
        if rival and claim.priority + claim.replaces <= rival.priority:
            advice = (
                f"{rival.client} has the robot until it leaves or is silent for {ABANDONED:g} s"
            )
            return Decision(Answer.NO, Cause.OWNED, advice)
        return None

    def _watch(self, holder: Claim, now: float) -> None:
        held, provider = self.operations[holder.client], self.provider
        if not (self.drive and is_fresh(self.drive.stamp, now, LOST)):
            self._latch(Cause.HAL_LOST, now)
        if holder.provided and (self.owner or held.dispatched):
            alive = provider and is_fresh(provider.stamp, now, LOST)
            if not alive or (provider and held.dispatched and provider.boot != self._provider_boot):
                self._latch(Cause.PROVIDER_LOST, now)
        if self.owner and now > holder.deadline:
            self._revoke(Cause.EXPIRED, now)

    def _settle(self, now: float) -> None:
        if self.drive and self._sealed(self.drive):
            self._note(stop_acknowledged=True)
        if not self.missing(now):
            self._note(settled=True)
            self._holder = None

    def _drive_changed(self, report: DriveReport, now: float) -> None:
        self.cleared = 0
        if self._holder:
            self._latch(Cause.HAL_LOST, now, "the HAL was restarted, or there are two")
        # Count on from a gate that died, so that a record's generations do not repeat.
        self.generation = max(self.generation, report.generation) + 1
        self._closed_at = now

    def _sealed(self, drive: DriveReport) -> bool:
        return drive.sealed and (drive.gate_boot, drive.generation) == (self.boot, self.generation)

    def _drive_missing(self, now: float) -> tuple[Cause, ...]:
        drive = self.drive
        if not (drive and is_fresh(drive.stamp, now, FRESH)):
            return (Cause.HAL_LOST,)
        missing = () if self._sealed(drive) else (Cause.NOT_SEALED,)
        if not is_fresh(drive.measured_at, now, FRESH):
            return (*missing, Cause.NO_FEEDBACK)
        newer = self._closed_at is not None and drive.measured_at > self._closed_at
        return missing if drive.at_rest and newer else (*missing, Cause.NOT_AT_REST)

    def _provider_missing(self, now: float) -> tuple[Cause, ...]:
        held, provider = self._held, self.provider
        if not (held and held.dispatched):
            return ()
        if held.outcome is Outcome.UNKNOWN:
            return (Cause.NO_OUTCOME,)
        # A goal's end says nothing of its children or of a smoother's tail.
        drained = self._drained(now) and provider and provider.boot == self._provider_boot
        return () if drained else (Cause.NOT_DRAINED,)

    def _drained(self, now: float) -> bool:
        report = self.provider
        if not (report and report.drained and is_fresh(report.stamp, now, FRESH)):
            return False
        return self._closed_at is not None and report.stamp > max(self._closed_at, self._outcome_at)

    def _admission_missing(self, claim: Claim, now: float) -> tuple[Cause, ...]:
        missing = self.missing(now)
        if not missing and self.drive and self.drive.fault is not Cause.NONE:
            return (Cause.NOT_SEALED,)  # The HAL has yet to hear of the approval.
        if missing or not claim.provided:
            return missing
        if not (self.provider and is_fresh(self.provider.stamp, now, FRESH)):
            return (Cause.PROVIDER_LOST,)
        if self.provider.lacks is not Cause.NONE:
            return (self.provider.lacks,)
        return () if self._drained(now) else (Cause.NOT_DRAINED,)

    def _goal(self, provider_boot: str, generation: int) -> Operation | None:
        held = self._held
        ours = held and held.dispatched and held.generation == generation
        return held if ours and provider_boot == self._provider_boot else None

    def _contradiction(self, both: str, now: float) -> None:
        self._latch(Cause.CONTRADICTION, now, f"the provider reported one goal as {both}")

    def _latch(self, cause: Cause, now: float, message: str = "") -> None:
        if self.fault is Cause.NONE:
            self._drop_waiting(cause)
            self._revoke(cause, now, message)
            self.fault = cause

    def _revoke(self, cause: Cause, now: float, message: str = "") -> None:
        if self.owner:
            self._note(ended=cause)
        if self.fault is Cause.NONE:
            self.cause, self.message = cause, message or WORDS.get(cause, cause.value)
        self.generation += 1
        self._closed_at = now

    def _drop_waiting(self, cause: Cause) -> None:
        if self._waiting:
            client, self._waiting = self._waiting.client, None
            self.operations[client] = Operation(client, ended=cause)

    def _note(self, **facts: Any) -> None:
        if held := self._held:
            self.operations[held.client] = replace(held, **facts)

    def _remember(self, operation: Operation) -> None:
        if len(self.operations) >= REMEMBERED:
            live = {claim.client for claim in (self._holder, self._waiting) if claim}
            del self.operations[next(name for name in self.operations if name not in live)]
        self.operations[operation.client] = operation

    @staticmethod
    def _ended(operation: Operation) -> Decision | None:
        cause = operation.ended
        if cause is Cause.NONE:
            return None
        return Decision(Answer.NO, cause, WORDS.get(cause, f"the claim ended: {cause}"))

    @staticmethod
    def _not_yet(missing: tuple[Cause, ...]) -> Decision:
        return Decision(Answer.UNKNOWN, missing[0], "; ".join(WORDS[cause] for cause in missing))
