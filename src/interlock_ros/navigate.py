"""The gate's own `NavigateToPose`. A result comes only once the base has settled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.task import Future

from interlock.errands import Errand, Errands
from interlock.records import Ask, Goal, Record
from interlock_ros.base import planar
from interlock_ros.process import ros_time

NAME = "interlock/navigate_to_pose"
UNKNOWN = 9000
"""Nav2's code for a failure of no listed kind."""


@dataclass
class _Call:
    handle: Any
    errand: Errand
    finished: Future
    result: Any = None
    """Nav2's own."""


class NavigateServer:
    """Each goal is an ordinary client of the gate, with no more rights than any other."""

    def __init__(self, node: Node, publish: Callable[[Record], None], timeout: float) -> None:
        self._node, self._errands = node, Errands(publish, timeout)
        self._calls: dict[str, _Call] = {}
        self._server = ActionServer(
            node,
            NavigateToPose,
            NAME,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def destroy(self) -> None:
        self._server.destroy()

    def take(self, record: Record) -> None:
        self._errands.take(record)

    def tick(self, now: float) -> None:
        self._errands.tick(now)
        for name, call in list(self._calls.items()):
            if call.errand.done:
                self._calls.pop(name).finished.set_result(None)
            elif call.handle.is_cancel_requested and call.errand.request.ask is Ask.CLAIM:
                self._errands.cancel(call.errand, now)

    def pass_on(self, client: str, feedback: Any) -> None:
        if call := self._calls.get(client):
            call.handle.publish_feedback(feedback)

    def keep_result(self, client: str, result: Any) -> None:
        if call := self._calls.get(client):
            call.result = result

    async def _execute(self, handle: Any) -> Any:
        pose = handle.request.pose
        goal = Goal(*planar(pose.pose), pose.header.frame_id, handle.request.behavior_tree)
        errand = self._errands.start(goal, ros_time(self._node))
        call = self._calls[errand.name] = _Call(
            handle, errand, Future(executor=self._node.executor)
        )
        await call.finished
        result, operation = call.result or NavigateToPose.Result(), errand.operation
        unsettled = operation.generation and not operation.settled
        if errand.succeeded:
            handle.succeed()
        elif handle.is_cancel_requested and not unsettled:
            handle.canceled()
        else:
            why = f"the base has not settled: {errand.message}" if unsettled else errand.message
            result.error_code = result.error_code or UNKNOWN
            result.error_msg = "; ".join(filter(None, (why, result.error_msg)))
            handle.abort()
        return result
