"""Finding a scene's gate, and owning its robot for the length of a `with` block."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import cast

from interlock.client.arm import Arm
from interlock.config.contract import Contract, load_contract
from interlock.config.reading import choose
from interlock.config.scene import Scene, load_scene
from interlock.transport import Transport


@contextmanager
def reach(scene: Scene, via: Transport | str | None) -> Iterator[Transport]:
    """The transport that `via` names, closed afterwards, or else `via` itself."""
    via = via or ("ros" if scene.sim is None else "sim")
    if not isinstance(via, str):
        yield via
        return
    known = entry_points(group="interlock.transports")
    with closing(known[choose("transport", via, sorted(known.names))].load()(scene)) as transport:
        yield transport


@contextmanager
def connect(
    scene: Scene | str | Path,
    via: Transport | str | None = None,
    *,
    policy: str = "",
    priority: int = 0,
    timeout: float = 10.0,
    contract: Contract | str | Path | None = None,
) -> Iterator[Arm]:
    """Own the scene's arm for the length of a `with` block.

    `via` is "sim" (a simulator in this process), "ros" (a running graph) or a transport of your
    own, such as a `Pipeline`. It defaults to "sim" if the scene has a `sim:` key, else to "ros".
    A robot with no arm, or a contract for a base, gets the `Driver` that `drive` gives.
    """
    scene = scene if isinstance(scene, Scene) else load_scene(scene)
    contract = load_contract(contract) if isinstance(contract, str | Path) else contract
    if contract.drives_base if contract else not scene.load_robot().joint_names:
        from interlock.policy.driver import drive

        with drive(
            scene, via, contract=contract, timeout=timeout, policy=policy, priority=priority
        ) as driver:
            # A union would fail the type checks of every arm's program.
            yield cast(Arm, driver)
        return
    with (
        reach(scene, via) as transport,
        Arm(
            transport, scene, policy=policy, priority=priority, timeout=timeout, contract=contract
        ) as arm,
    ):
        yield arm
