"""Making the five nodes. The kernel and the recorder know nothing of keys, so they are wrapped."""

from pathlib import Path

from interlock.authority.key import Key
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.node import Node
from interlock.records import Domain, Role


def build(
    role: Role,
    scene: Scene,
    key: Key,
    out: Path | None = None,
    annex: bool = False,
    notes: Path | None = None,
) -> Node:
    """Make one node. Only `evidence` needs `out`, the run's folder; `annex` is the recorder's.

    `notes` is a folder of this robot's own, in which a fault outlives the gate and the HAL.
    """
    scene = scene.without_sim()
    # Each process loads only its own node's libraries.
    match Role(role):
        case Role.HAL:
            from interlock.hal.hal import Hal

            return Hal(scene, key, notes)
        case Role.GATE:
            from interlock.authority.gate import Gate

            return Gate(key, scene.lease, scene=scene, notes=notes)
        case Role.BRIDGE:
            from interlock.world.bridge import Bridge, IdleBridge

            return Bridge(scene, key, out) if Domain.ARM in scene.domains else IdleBridge(key)
        case Role.KERNEL:
            from interlock.kernel.node import KernelNode

            return KernelNode(scene, key)
        case Role.EVIDENCE:
            from interlock.evidence.node import EvidenceNode

            if out is None:
                raise InputError("the evidence node needs a folder to record in")
            return EvidenceNode(scene, key, out, annex)
    raise InputError(f"{role} is not a node")
