"""Who takes which records. `Pipeline` and the ROS graph are both wired from this table."""

from interlock import records as r
from interlock.records import Record, Role

TICK = 0.02
"""Seconds between a node's ticks."""

CLIENT, KERNEL, GATE, HAL = Role.CLIENT, Role.KERNEL, Role.GATE, Role.HAL
BRIDGE, EVIDENCE, PLANT = Role.BRIDGE, Role.EVIDENCE, Role.PLANT
NAVIGATOR = Role.NAVIGATOR

# class: (senders, receivers). What the kernel takes reaches the record inside its inputs.
ROUTES: dict[type[Record], tuple[tuple[Role, ...], tuple[Role, ...]]] = {
    r.Request: ((CLIENT,), (GATE, EVIDENCE)),
    r.Approval: ((CLIENT,), (GATE, EVIDENCE)),
    r.Reply: ((GATE,), (CLIENT, EVIDENCE)),
    r.GateStatus: ((GATE,), (HAL, KERNEL, CLIENT, EVIDENCE)),
    r.Chunk: ((CLIENT,), (KERNEL, EVIDENCE)),
    r.Choice: ((CLIENT,), (EVIDENCE,)),
    r.Certificate: ((KERNEL,), (GATE, EVIDENCE)),
    r.Permit: ((GATE,), (HAL, EVIDENCE)),
    r.Trajectory: ((HAL,), (PLANT,)),
    r.HalStatus: ((HAL,), (KERNEL, GATE, CLIENT, EVIDENCE)),
    r.Receipt: ((KERNEL,), (CLIENT, EVIDENCE)),
    r.Stop: ((KERNEL,), (EVIDENCE,)),
    r.Refusal: ((KERNEL, GATE, HAL, BRIDGE, EVIDENCE), (KERNEL, CLIENT, EVIDENCE)),
    r.JointState: ((PLANT,), (HAL, BRIDGE)),
    r.DepthFrame: ((PLANT,), (BRIDGE,)),
    r.Cloud: ((PLANT,), (BRIDGE,)),
    r.Tree: ((PLANT,), (BRIDGE,)),
    r.Odometry: ((PLANT,), (HAL, BRIDGE)),
    r.HeightMap: ((PLANT,), (CLIENT,)),
    r.Scan: ((PLANT,), (HAL,)),
    r.Velocity: ((HAL,), (PLANT,)),
    r.Surroundings: ((HAL,), (KERNEL,)),
    r.Command: ((NAVIGATOR, CLIENT), (KERNEL, GATE)),
    r.NavigatorStatus: ((NAVIGATOR,), (GATE, EVIDENCE)),
    r.Dispatch: ((GATE,), (NAVIGATOR, EVIDENCE)),
    r.WorldUpdate: ((BRIDGE,), (KERNEL,)),
    r.WorldRequest: ((KERNEL,), (BRIDGE,)),
    r.Payload: ((KERNEL,), (BRIDGE, EVIDENCE)),
    r.KernelInput: ((KERNEL,), (EVIDENCE,)),
    r.RecorderHealth: ((EVIDENCE,), (GATE, EVIDENCE)),
}


def inputs(role: Role) -> tuple[type[Record], ...]:
    return tuple(kind for kind, (_, receivers) in ROUTES.items() if role in receivers)


def outputs(role: Role) -> tuple[type[Record], ...]:
    return tuple(kind for kind, (senders, _) in ROUTES.items() if role in senders)
