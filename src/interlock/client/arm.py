"""A policy's side of an arm: observations in, chunks out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from interlock.arrays import Array, chunk_rows, finite
from interlock.authority.evidence import WORDS
from interlock.authority.machine import FRESH, LOST
from interlock.client.turn import Turn
from interlock.clock import is_fresh
from interlock.config.contract import Contract, load_contract
from interlock.config.reading import choose
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.motion.limits import gripper_joints
from interlock.motion.rows import read_rows
from interlock.records import (
    Cause,
    Choice,
    Chunk,
    Derivation,
    Evaluation,
    HalStatus,
    JointState,
    Operation,
    Progress,
    Receipt,
    Touch,
)
from interlock.transport import RETRY, AuthorityError, Line, Transport

if TYPE_CHECKING:
    from interlock.plans import Plan
    from interlock.policy.adapter import Adapter
    from interlock.policy.observations import Leaves, Readings

_RECENT = 0.05
"""Seconds for which the HAL's status may stand as the start of a relative action."""
_AT_START = 0.002
"""Metres at the links within which the arm is at a plan's first row."""
_UNDER_WAY = (Progress.PENDING, Progress.RUNNING, Progress.HELD)
_OVERTOOK = (Cause.NOT_OWNER, Cause.OLD_GENERATION, Cause.NO_FEEDBACK)
"""How the kernel refuses a chunk that reaches it before the gate's or the HAL's news does."""


@dataclass(frozen=True, eq=False)
class Observation:
    stamp: float
    """When the joints were measured."""
    joint_names: tuple[str, ...]
    positions: Array
    velocities: Array
    receipt: Receipt | None
    """What has become of the last chunk."""
    leaves: "Leaves" = field(default_factory=dict)
    """What the contract lists, in its order and units."""


class Arm:
    """Takes ownership on entry. On exit it brakes, and waits until the gate has seen it at rest.

    A claim takes over from one of lower `priority`. `policy` names the policy in the record.
    `contract` says what its actions and observations mean.
    With `after`, the name of a goal, the claim needs that goal to have succeeded and settled.
    Waiting for a node for more than `timeout` seconds raises `AuthorityError`.
    """

    def __init__(
        self,
        transport: Transport,
        scene: Scene,
        *,
        policy: str = "",
        priority: int = 0,
        after: str = "",
        timeout: float = 10.0,
        contract: Contract | str | Path | None = None,
    ) -> None:
        self._scene = scene
        self.contract = load_contract(contract) if isinstance(contract, str | Path) else contract
        if self.contract and self.contract.drives_base:
            raise InputError("this contract is for a base; use `interlock.drive`")
        fingerprints = self._adapter.fingerprints if self.contract else ()
        self._seen: HalStatus | None = None
        """What was observed since the last chunk."""
        self._unreachable: int | None = None
        """The row at which the last chunk was cut short."""
        self.joint_names = scene.load_robot().joint_names
        if not self.joint_names:
            raise InputError("this robot has no arm; use `interlock.drive`, or `MobileBase`")
        self._line = line = Line(transport, "client")
        self._turn = Turn(
            line, timeout, policy, priority, after, fingerprints, lambda: self._adapter.difference()
        )
        self._chunks, self._observed = 0, -math.inf

    @property
    def receipt(self) -> Receipt | None:
        """The newest word of the last chunk, as of the last call."""
        receipt = self._line.receipt
        return receipt and self._told(receipt)

    @property
    def status(self) -> HalStatus | None:
        """The newest commanded and measured state, as of the last call."""
        return self._line.hal

    @property
    def operation(self) -> Operation | None:
        """The gate's account of this client's turn. After exit, `settled` is the fact to check."""
        return self._line.reply.operation if self._line.reply else None

    def now(self) -> float:
        return self._line.transport.now()

    def observe(self, readings: "Readings | None" = None) -> Observation:
        """Wait for fresh feedback that has not been returned before.

        `readings` gives `(value, capture time)` for each leaf of the contract that the robot does
        not fill in. If any leaf breaks the contract, this raises `ObservationError`.
        """
        line = self._line

        def is_new() -> bool:
            stamp = line.hal.measured_at if line.hal and line.hal.positions.size else math.nan
            return stamp != self._observed and is_fresh(stamp, self.now(), FRESH)

        if not (self._turn.wait(is_new, self._turn.timeout) and line.hal):
            why = line.hal.message if line.hal else ""
            raise AuthorityError(Cause.NO_FEEDBACK, why or "the HAL is not reporting")
        hal = line.hal
        self._observed = hal.measured_at
        positions, velocities = hal.positions.copy(), hal.velocities.copy()
        leaves = {}
        if self.contract and (observer := self._adapter.observer):
            state = JointState(hal.measured_at, self.joint_names, positions, velocities)
            leaves = observer.leaves(state, readings or {}, self.now())
        elif readings:
            raise InputError("readings need a contract to list them")
        self._seen = hal
        return Observation(
            hal.measured_at, self.joint_names, positions, velocities, self.receipt, leaves
        )

    def send(
        self,
        rows: ArrayLike,
        dt: float | None = None,
        joint_names: Sequence[str] | None = None,
        touch: Touch | None = None,
        mode: str | None = None,
    ) -> Receipt:
        """Replace what is left of the last chunk with these rows, `dt` seconds apart.

        They are joint positions, unless a contract or `mode` says otherwise.
        It returns as soon as the kernel has answered. A blocked chunk is not an error.
        `touch` narrows the contact that the scene permits.
        """
        step = row_time(dt, self.contract)
        if self.contract or mode is not None:
            names, targets = self._convert(rows, step, mode, joint_names)
        else:
            names = self.joint_names if joint_names is None else tuple(joint_names)
            targets = chunk_rows(rows, names).copy()
            for name in names:
                choose("joint", name, self.joint_names)
            self._turn.require()
            self._unreachable = None
        return self._send(names, targets, step, touch)

    def send_plan(self, plan: "Plan | Evaluation", touch: Touch | None = None) -> Receipt:
        """Like `send`. From then on the kernel refuses the plans that this one came from."""
        if not hasattr(plan, "joint_names"):
            raise InputError(f"only a Plan can be sent, not a {type(plan).__name__}")
        self._turn.require()
        self._unreachable = None
        return self._send(plan.joint_names, plan.rows, plan.dt, touch, plan.lineage)

    def send_choice(self, choice: Choice) -> Receipt | None:
        """Put the choice in the record, and send the plan that it chose, if there is one.

        Its envelopes hold only from rest at that plan's first row, so the arm must be there.
        """
        best, seen, line = choice.best, self.observe(), self._line
        self._turn.require()
        if best:
            robot = self._scene.load_robot()
            first = read_rows(robot, best.joint_names, best.rows[:1], best.dt, seen.positions)[0]
            away = abs(seen.positions - first) * robot.levers
            away[gripper_joints(robot)] = 0
            if away.sum() > _AT_START or (line.hal and line.hal.rate > 0):
                raise InputError("the arm is not at rest at the chosen plan's first row")
        told = replace(choice, owner=line.name, generation=self._turn.generation, stamp=self.now())
        line.transport.publish(told)
        return self.send_plan(best) if best else None

    def _send(
        self,
        names: tuple[str, ...],
        rows: Array,
        dt: float,
        touch: Touch | None,
        lineage: tuple[Derivation, ...] = (),
    ) -> Receipt:
        line, turn, give_up = self._line, self._turn, self.now() + LOST
        while True:
            self._chunks, self._seen = self._chunks + 1, None
            chunk = Chunk(line.name, turn.generation, self._chunks, self.now(), names, rows, dt)
            line.transport.publish(replace(chunk, touch=touch, lineage=lineage))
            receipt = self._await_receipt(None, turn.timeout)
            if receipt.cause not in _OVERTOOK or chunk.stamp >= give_up:
                return self._told(receipt)
            # If the turn has ended, the gate's next status says why.
            turn.wait(turn.require, RETRY)

    def wait(self) -> Receipt:
        """Wait until the last chunk has ended."""
        if not self._chunks:
            raise InputError("there is no chunk to wait for; call send first")
        receipt = self._await_receipt(None, self._turn.timeout)
        while receipt.progress in _UNDER_WAY:
            receipt = self._await_receipt(receipt, self._scene.hold_limit + self._turn.timeout)
        return self._told(receipt)

    def sleep(self, seconds: float) -> None:
        """Let ROS time pass. In one process, this is what moves a simulated plant on."""
        end = self.now() + seconds - 1e-9
        if seconds > 0:
            self._turn.wait(lambda: self.now() >= end, seconds + self._turn.timeout)

    def __enter__(self) -> Self:
        if self._turn.used:
            raise InputError("this connection has been used; call connect again")
        self._turn.claim()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, *_: BaseException | TracebackType | None
    ) -> None:
        try:
            self._turn.release()
        except AuthorityError as error:
            if kind is None:
                raise AuthorityError(error.cause, f"the arm has not settled: {error}") from None

    @cached_property
    def _adapter(self) -> "Adapter":
        # A policy that sends joint positions need not wait for SciPy to load.
        from interlock.policy.adapter import Adapter

        return Adapter(self._scene, self.contract)

    def _convert(
        self, rows: ArrayLike, dt: float, mode: str | None, names: Sequence[str] | None
    ) -> tuple[tuple[str, ...], Array]:
        actions, line = self._adapter.actions(mode, names), self._line
        values = actions.values(rows)
        self._turn.require()
        if not (line.hal and is_fresh(line.hal.stamp, self.now(), _RECENT)):
            # News has queued up while the policy was thinking.
            self._turn.wait(
                lambda: line.hal and is_fresh(line.hal.stamp, self.now(), _RECENT), LOST
            )
        if not (line.hal and line.hal.commanded.size):
            raise AuthorityError(Cause.NO_FEEDBACK, "the HAL has not reported the joints")
        targets, self._unreachable = self._adapter.stream.rows(
            actions, values, dt, self.now(), line.hal, self._seen, line.receipt
        )
        return actions.joints, targets[:, actions.indices]

    def _told(self, receipt: Receipt) -> Receipt:
        """The kernel knows nothing of rows that had no joint positions."""
        row = self._unreachable
        if row is None or receipt.chunk != self._chunks or receipt.cause is not Cause.NONE:
            return receipt
        return replace(
            receipt,
            progress=Progress.BLOCKED if receipt.progress is Progress.DONE else receipt.progress,
            rows_run=min(receipt.rows_run, row),
            cause=Cause.UNREACHABLE,
            message=f"row {row} is out of the arm's reach",
        )

    def _await_receipt(self, known: Receipt | None, timeout: float) -> Receipt:
        """A receipt of the last chunk other than `known`. A moving arm is given longer."""
        line = self._line

        def news() -> Receipt | None:
            self._turn.require()
            receipt = line.receipt
            current = receipt and receipt.chunk == self._chunks and receipt is not known
            return receipt if current else None

        while True:
            permit = line.hal and line.hal.permit
            self._turn.wait(news, timeout)
            if receipt := news():
                return receipt
            if not (known and line.hal and line.hal.permit != permit):
                raise AuthorityError(Cause.EXPIRED, self._silence())

    def _silence(self) -> str:
        gate = self._line.gate
        if not (gate and is_fresh(gate.stamp, self.now(), LOST)):
            return "the gate is not reporting"
        return WORDS[gate.missing[0]] if gate.missing else "the kernel is not answering"


def row_time(dt: float | None, contract: Contract | None) -> float:
    """Seconds between rows. A policy may be run at another rate than its contract's."""
    if dt is None:
        if not contract:
            raise InputError("give dt, the seconds between rows, or connect with a contract")
        return 1 / contract.rate
    step = float(finite(dt, "dt"))
    if step <= 0:
        raise InputError(f"dt must be more than 0 seconds, not {step:g}")
    return step
