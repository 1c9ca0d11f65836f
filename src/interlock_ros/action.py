"""The gate's `Execute` action: one chunk, from ownership to settlement, for any ROS client."""

from abc import ABC, abstractmethod
from contextlib import closing, suppress
from threading import Thread
from typing import Any

import numpy as np
from interlock_msgs import action, msg
from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rclpy.task import Future

from interlock.client import Arm
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.evidence import cdr
from interlock.policy.fingerprints import PLAIN
from interlock.records import Progress, Receipt
from interlock.transport import AuthorityError
from interlock_ros.transport import RosTransport

NAME = "interlock/execute"


class Cancelled(Exception):
    pass


class GoalArm(Arm):
    """A goal's client. No policy's numbers are converted for it, so no contract describes it."""

    def __init__(self, link: RosTransport, scene: Scene, action_name: str) -> None:
        super().__init__(link, scene, policy=action_name)
        self._turn.fingerprints = PLAIN


class GoalServer(ABC):
    """Each goal is an ordinary client on its own thread, with no more rights than any other."""

    def __init__(self, node: Node, scene: Scene, kind: Any, name: str) -> None:
        self._node, self._scene = node, scene
        self._server = ActionServer(
            node,
            kind,
            name,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def destroy(self) -> None:
        self._server.destroy()

    async def _execute(self, goal: Any) -> Any:
        finished = Future(executor=self._node.executor)
        Thread(target=lambda: finished.set_result(self._run(goal)), daemon=True).start()
        return await finished

    @abstractmethod
    def _run(self, goal: Any) -> Any:
        """End the goal, and return its result."""

    def _link(self) -> closing[RosTransport]:
        node = self._node
        simulated = node.get_parameter("use_sim_time").value
        return closing(RosTransport(node.context, simulated, namespace=node.get_namespace()))


class ExecuteServer(GoalServer):
    def __init__(self, node: Node, scene: Scene) -> None:
        super().__init__(node, scene, action.Execute, NAME)

    def _run(self, goal: Any) -> Any:
        result, receipt, told = action.Execute.Result(), None, None

        def follow() -> None:
            nonlocal told
            if goal.is_cancel_requested:
                raise Cancelled
            if arm.receipt and arm.receipt is not told:
                told = arm.receipt
                goal.publish_feedback(action.Execute.Feedback(receipt=_message(told)))

        with self._link() as link:
            arm = GoalArm(link, self._scene, NAME)
            try:
                rows = _rows(goal.request)
                link.await_nodes()
                with arm, suppress(Cancelled), link.watching(follow):
                    follow()
                    arm.send(rows, goal.request.dt, goal.request.joint_names)
                    receipt = arm.wait()
                    result.message = receipt.message
            except (InputError, AuthorityError) as error:
                result.message = str(error)
        if arm.receipt:
            result.receipt = _message(arm.receipt)
        result.settled = bool(arm.operation and arm.operation.settled)
        if result.settled and receipt and receipt.progress is Progress.DONE:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result


def _rows(request: Any) -> Any:
    joints = len(request.joint_names)
    if not joints or len(request.rows) % joints:
        raise InputError(f"{len(request.rows)} values are not whole rows for {joints} joints")
    return np.asarray(request.rows).reshape(-1, joints)


def _message(receipt: Receipt) -> Any:
    return deserialize_message(cdr.encode(receipt), msg.Receipt)
