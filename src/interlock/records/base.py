"""What all records share. Times are seconds of ROS time; arrays follow `Robot.joint_names`."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from interlock.arrays import Array


@dataclass(frozen=True, eq=False)
class Record:
    """A message between a client, the nodes and the plant."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sealed(Record):
    """A record that only a holder of the run's key can make. Its node fills these fields in."""

    boot: str = ""
    """The random id of the process that published it."""
    seq: int = 0
    """1, 2, 3... for each boot and record class. With `boot`, it names the record."""
    stamp: float = 0.0
    """When it was published. Never the age of what it reports."""
    mac: bytes = b""


SEAL = frozenset({"boot", "seq", "stamp", "mac"})
"""`digest(record, SEAL)` covers what a record says, apart from who said it and when."""


def empty() -> Any:
    """The default of an array field."""
    nothing: Array = np.empty(0)
    return field(default_factory=lambda: nothing)


class Domain(StrEnum):
    """What an owner may move."""

    ARM = "arm"
    BASE = "base"


class Role(StrEnum):
    """Who a record can be for."""

    CLIENT = "client"
    KERNEL = "kernel"
    GATE = "gate"
    HAL = "hal"
    BRIDGE = "voxel_bridge"
    EVIDENCE = "evidence"
    PLANT = "plant"
    NAVIGATOR = "navigator"


class Cause(StrEnum):
    """Why something was refused, held or withdrawn."""

    NONE = "none"

    # Geometry: the values of the kernel's Reason.
    OCCUPIED = "occupied"
    UNSEEN = "unseen"
    FIXTURE = "fixture"
    SELF_COLLISION = "self_collision"
    JOINT_LIMIT = "joint_limit"

    # An arm on a base.
    OVERHANG = "overhang"

    # Policies.
    UNREACHABLE = "unreachable"
    CONTRACT = "contract"

    # Contact.
    TOO_DEEP = "too_deep"

    # Plans and loads.
    NOT_FINAL = "not_final"
    TRAY_TILT = "tray_tilt"

    # Sensing.
    NO_WORLD = "no_world"
    STALE_DEPTH = "stale_depth"
    STALE_SCAN = "stale_scan"
    BAD_SENSOR = "bad_sensor"
    NO_FEEDBACK = "no_feedback"
    FROZEN_FEEDBACK = "frozen_feedback"
    OFF_PATH = "off_path"
    CLOCK_JUMP = "clock_jump"
    CLOCK_STALL = "clock_stall"

    # Chunks, certificates and permits.
    BAD_CHUNK = "bad_chunk"
    BAD_COMMAND = "bad_command"
    FORGED = "forged"
    REPLAYED = "replayed"
    EXPIRED = "expired"
    OLD_GENERATION = "old_generation"
    OLD_BOOT = "old_boot"
    NO_JOIN = "no_join"
    NOT_RECORDING = "not_recording"

    # Authority.
    STARTING = "starting"
    NOT_OWNER = "not_owner"
    OWNED = "owned"
    NOT_SEALED = "not_sealed"
    NOT_AT_REST = "not_at_rest"
    NO_OUTCOME = "no_outcome"
    NOT_DRAINED = "not_drained"
    NEEDS_APPROVAL = "needs_approval"
    RELEASED = "released"
    REPLACED = "replaced"
    STOPPED = "stopped"
    HAL_LOST = "hal_lost"
    PROVIDER_LOST = "provider_lost"
    NO_MAP = "no_map"
    NO_CONTROLLER = "no_controller"
    NO_PLAN = "no_plan"
    STEP_FAILED = "step_failed"
    CONTRADICTION = "contradiction"


@dataclass(frozen=True, eq=False)
class Refusal(Sealed):
    """A node declined a record. Nothing moved because of that record."""

    node: Role
    kind: str
    """The class name of the refused record."""
    cause: Cause
    message: str
    generation: int = 0
    motion: str = ""
    """The digest of the motion that it was for, if any."""
