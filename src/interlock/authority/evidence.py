"""What the authority machine is told about the drive and the provider, and what it answers."""

from dataclasses import dataclass

from interlock.records import Answer, Cause, Domain


@dataclass(frozen=True)
class DriveReport:
    """The HAL's account of an arm or a base."""

    boot: str
    seq: int
    stamp: float
    gate_boot: str
    generation: int
    sealed: bool
    at_rest: bool
    measured_at: float
    fault: Cause = Cause.NONE
    fault_number: int = 0
    message: str = ""


@dataclass(frozen=True)
class ProviderReport:
    """A sign of life from whatever turns goals into commands, such as a navigator."""

    boot: str
    seq: int
    stamp: float
    drained: bool
    """It has no goal, no child action and no queued command."""
    lacks: Cause = Cause.NONE
    """What it would need to take a new goal."""


@dataclass(frozen=True)
class Claim:
    client: str
    priority: int = 0
    replaces: bool = False
    """Takes over from an owner of the same priority, as a new goal does from the last."""
    deadline: float = float("inf")
    provided: bool = False
    """Its commands will come from the provider."""
    domain: Domain = Domain.ARM


@dataclass(frozen=True)
class Decision:
    answer: Answer
    cause: Cause = Cause.NONE
    message: str = ""


def supersedes(new: DriveReport | ProviderReport, old: DriveReport | ProviderReport | None) -> bool:
    if old is None:
        return True
    return new.seq > old.seq if new.boot == old.boot else new.stamp > old.stamp


WORDS = {
    Cause.HAL_LOST: "the HAL is not reporting",
    Cause.NO_FEEDBACK: "there is no recent feedback from the robot",
    Cause.NOT_SEALED: "the HAL has not confirmed that the drive is sealed",
    Cause.NOT_AT_REST: "the robot has not been seen at rest",
    Cause.NO_OUTCOME: "the provider has not confirmed the end of the last goal",
    Cause.NOT_DRAINED: "the provider still has an action running, or is still sending commands",
    Cause.PROVIDER_LOST: "the provider is not reporting",
    Cause.NO_MAP: "the navigator has no map",
    Cause.NO_CONTROLLER: "the navigator's controller is not active",
    Cause.NO_PLAN: "the navigator is not following a plan to this goal",
    Cause.NOT_RECORDING: "the run is not being recorded",
    Cause.RELEASED: "the owner released the robot",
    Cause.REPLACED: "another client took over",
    Cause.EXPIRED: "the claim ran out of time",
    Cause.CLOCK_JUMP: "ROS time jumped",
    Cause.CLOCK_STALL: "ROS time stopped advancing",
}
"""Plain words for the causes that need no detail."""
