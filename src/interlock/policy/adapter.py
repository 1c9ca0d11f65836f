"""One connection's conversions, by its contract or by the mode that each call names."""

from collections.abc import Sequence

import numpy as np

from interlock.config.actions import CARTESIAN, ActionMode, action_mode
from interlock.config.contract import Contract
from interlock.config.reading import validate
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.policy.actions import Actions
from interlock.policy.fingerprints import fingerprints, first_difference
from interlock.policy.observations import Observer
from interlock.policy.stream import Stream


class Adapter:
    def __init__(self, scene: Scene, contract: Contract | None) -> None:
        self._scene, self._robot, self._base = scene, scene.load_robot(), scene.base.matrix
        self._own = contract and Actions(contract, self._robot, self._base)
        self._named: dict[tuple[ActionMode, tuple[str, ...]], Actions] = {}
        self.observer = self._own and Observer(self._own, self._robot, self._base)
        self.fingerprints = fingerprints(contract) if contract else ()
        self.stream = Stream(self._robot)

    def actions(self, mode: str | None, joints: Sequence[str] | None) -> Actions:
        if self._own:
            if mode is not None or joints is not None:
                raise InputError("the contract gives the mode and the joints, so leave them out")
            return self._own
        key = action_mode(mode), tuple(joints or ())
        if key not in self._named:
            self._named[key] = Actions(self._plain(*key), self._robot, self._base)
        return self._named[key]

    def difference(self) -> str:
        """More than the gate can tell from fingerprints, if this scene is the one that it has."""
        wanted = self._scene.contract
        return first_difference(wanted, self._own.contract) if wanted and self._own else ""

    def _plain(self, mode: ActionMode, joints: tuple[str, ...]) -> Contract:
        """A mode with SI units and every default."""
        robot = self._robot
        action: dict[str, object] = {"mode": mode, "joints": joints}
        if mode is ActionMode.BASE_TWIST:
            raise InputError("an arm takes no base_twist; use `interlock.drive`")
        if mode in CARTESIAN:
            if len(robot.grippers) > 1:
                raise InputError("this robot has several hands, so name the `link` in a contract")
            last = robot.links[int(np.argmax([link.index for link in robot.links]))]
            action["link"] = robot.grippers[0].hand if robot.grippers else last.name
        elif mode is ActionMode.GRIPPER:
            action["joints"] = joints or [gripper.joint for gripper in robot.grippers]
        else:
            action["joints"] = joints or robot.joint_names
        return validate(Contract, {"rate": 1, "actions": [action]}, None)
