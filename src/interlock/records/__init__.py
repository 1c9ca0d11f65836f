"""Every message between a client, the five nodes and the plant."""

from interlock.records.base import SEAL, Cause, Domain, Record, Refusal, Role, Sealed
from interlock.records.client import Answer, Approval, Ask, Chunk, Mode, Reply, Request
from interlock.records.kernel import Certificate, Payload, Piece, Progress, Receipt, Stop
from interlock.records.plant import Cloud, DepthFrame, JointState, Trajectory, Tree
from interlock.records.status import (
    GateStatus,
    HalStatus,
    KernelInput,
    Permit,
    Phase,
    RecorderHealth,
    SensorAge,
    WorldRequest,
    WorldUpdate,
)

__all__ = [
    "SEAL",
    "Answer",
    "Approval",
    "Ask",
    "Cause",
    "Certificate",
    "Chunk",
    "Cloud",
    "DepthFrame",
    "Domain",
    "GateStatus",
    "HalStatus",
    "JointState",
    "KernelInput",
    "Mode",
    "Payload",
    "Permit",
    "Phase",
    "Piece",
    "Progress",
    "Receipt",
    "Record",
    "RecorderHealth",
    "Refusal",
    "Reply",
    "Request",
    "Role",
    "Sealed",
    "SensorAge",
    "Stop",
    "Trajectory",
    "Tree",
    "WorldRequest",
    "WorldUpdate",
]
