"""The graph, described once. `interlock run` and the launch file both start it from here."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from interlock.authority.key import Key
from interlock.commission import passes
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.records import Domain, Role
from interlock_ros import domain
from interlock_ros.roster import VARIABLE, Roster, home

NODES = (Role.EVIDENCE, Role.BRIDGE, Role.KERNEL, Role.GATE, Role.HAL)
WITNESS = "witness"
"""The process that audits a run, if its scene says what may change."""
# Six processes share the cores, and none has a matrix large enough to gain from threads.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Process:
    name: str
    """Also the name of its ROS node."""
    arguments: tuple[str, ...]
    """For Python."""
    parameters: Path
    """Its ROS parameter file."""
    lifecycle: bool = False


def startable(scene: Scene) -> Scene:
    """Refuse early what the HAL would refuse, and look up the cameras that TF places."""
    if scene.sim is not None:
        # The simulator's one controller has every joint.
        return scene.model_copy(update={"plant": scene.plant.model_copy(update={"grippers": ()})})
    passes.require_consent(scene)
    if any(camera.tf_frame for camera in scene.cameras):
        from interlock_ros.listener import listening

        with listening(scene) as listener:
            scene = listener.scene
    passes.require(scene, domain.users(os.environ))
    return scene


class Graph:
    """All that one run's processes need: a key, a domain, parameters, and a keeper to end them.

    A scene with `sim:` gets a plant and a confined domain. Any other keeps the user's ROS settings,
    and must be `startable`.
    With `annex`, the record is left open for `seal_run` to sign the files beside it. The keeper
    waits for `close`, or for the end of the pipe `lifeline` if one is given. `sim` holds more
    parameters for the plant. `epilogue` is a module that the keeper runs at the end.
    """

    def __init__(
        self,
        scene: Scene,
        run: Path,
        *,
        seed: int = 0,
        annex: bool = False,
        epilogue: str = "",
        lifeline: int = subprocess.PIPE,
        sim: Mapping[str, Any] | None = None,
    ) -> None:
        simulated = scene.sim is not None
        if simulated and scene.source is None:
            raise InputError("a simulated scene must come from a file, to run as a graph")
        if simulated and len(scene.domains) > 1:
            raise InputError("an arm on a base is simulated only by `interlock battery nav`")
        for path in (str(run.absolute()), str(scene.source)):
            if not path.isprintable():
                raise InputError(f"{path!r}: a ROS parameter can hold only a printable UTF-8 path")
        scene = startable(scene)
        with ExitStack() as stack:
            environment, held = _ONE_THREAD | os.environ, []
            if simulated:
                number, claim = domain.claim()
                held.append(stack.enter_context(claim).fileno())
                environment = domain.confined(environment, number)
            else:
                number = domain.users(environment)
            folder = Path(tempfile.mkdtemp(prefix="graph-", dir=home()))
            namespace = "/" if simulated else scene.hardware.prefix
            paths = str(scene.source), str(run.absolute())
            self.roster = Roster(folder, number, simulated, *paths, namespace)
            held.append(stack.enter_context(self.roster.create()).fileno())
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", "-m", "interlock_ros.keeper", folder, epilogue],
                stdin=lifeline,
                stdout=subprocess.DEVNULL,
                pass_fds=held,
                start_new_session=True,
            )
        self.environment = environment | {VARIABLE: str(folder)}
        """The whole environment of each process."""

        Key().save(self.roster.key)
        scene.save(folder / "scene.yaml")
        shared = self._parameters(
            "nodes",
            scene=str(folder / "scene.yaml"),
            key=str(self.roster.key),
            annex=annex,
            use_sim_time=simulated,
        )
        self.processes = [
            Process(role.value, ("-P", "-m", "interlock_ros.shell", role.value), shared, True)
            for role in NODES
        ]
        if scene.audit:
            self.processes.append(Process(WITNESS, ("-P", "-m", "interlock_ros.witness"), shared))
        self.policy: tuple[str, ...] = ()
        """Python's arguments for the scene's scripted policy, where it needs a process."""
        if scene.sim and (scene.sim.get("policy") or (scene.sim.get("terrain") or {}).get("route")):
            self.policy = ("-P", "-m", "interlock_sim.nodes.policy", str(folder), str(seed))
        if simulated:
            own = self._parameters("sim", scene=str(scene.source), seed=seed, **sim or {})
            mobile = Domain.BASE in scene.domains
            plant = "interlock_sim.nodes.base" if mobile else "interlock_sim.nodes.plant"
            self.processes.append(Process("plant", ("-P", "-m", plant), own))
            if mobile:
                own = self._parameters("nav", scene=str(scene.source), seed=seed, use_sim_time=True)
                stand_in = ("-P", "-m", "interlock_sim.nodes.navigator")
                self.processes.append(Process("navigator", stand_in, own))

    def close(self) -> None:
        """End every process in order, and remove what the graph made apart from the run folder."""
        self._keeper.communicate()

    def _parameters(self, name: str, **values: Any) -> Path:
        path = self.roster.folder / f"{name}.parameters.yaml"
        # JSON is YAML, with every string quoted.
        content = {"/**": {"ros__parameters": values | {"run": self.roster.run}}}
        path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        return path
