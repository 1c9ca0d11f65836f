"""What a policy is shown: all that its contract lists, as it lists it, or nothing."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.clock import is_fresh
from interlock.config.actions import ActionMode
from interlock.config.columns import LENGTHS, Frame
from interlock.config.observations import MAPPED, MAPS, Leaf, Source
from interlock.config.reading import blame, unknown
from interlock.errors import InputError, ObservationError
from interlock.policy.actions import Actions, CartesianGroup
from interlock.policy.units import conversion, joint_indices, joint_kinds
from interlock.records import HeightMap, JointState
from interlock.robot.model import Robot

Readings = Mapping[str, tuple[ArrayLike, float]]
"""For each leaf, its value and the ROS time at which that was captured."""
Leaves = dict[str, NDArray[Any]]


class Observer:
    def __init__(self, actions: Actions, robot: Robot, base: Array) -> None:
        self._actions, self._robot, self._base = actions, robot, base
        self._leaves = actions.contract.observations
        self._makers: dict[str, Callable[[JointState], Array]] = {}
        self._mapped: dict[str, Callable[[HeightMap, float], Array]] = {}
        for index, leaf in enumerate(self._leaves):
            with blame(f"observations[{index}]"):
                if leaf.source in MAPPED and (terrain := actions.contract.terrain):
                    from interlock.terrain.leaves import maker

                    self._mapped[leaf.name] = maker(leaf, terrain)
                elif leaf.source is Source.TOOL_POSE:
                    self._makers[leaf.name] = self._tool_pose(leaf)
                elif leaf.source is not Source.USER:
                    self._makers[leaf.name] = self._joints(leaf)

    def leaves(
        self, state: JointState, readings: Readings, now: float, ground: HeightMap | None = None
    ) -> Leaves:
        """The leaves in the contract's order. `state` has the robot's joints in their own."""
        wanted = [leaf.name for leaf in self._leaves if leaf.source is Source.USER]
        problems = [unknown("leaf", str(name), wanted) for name in readings if name not in wanted]
        made = {name: (make(state), state.stamp) for name, make in self._makers.items()}
        if ground:
            # The microsecond lets an age of exactly `max_age` pass, however the stamps round.
            stamp = min(ground.stamp + 1e-6, now)
            made |= {name: (make(ground, now), stamp) for name, make in self._mapped.items()}
        given, leaves = {**readings, **made}, {}
        for leaf in self._leaves:
            try:
                leaves[leaf.name] = _checked(leaf, given.get(leaf.name), now)
            except InputError as error:
                problems.append(f"{leaf.name} {error}")
        if problems:
            raise ObservationError("the observation is refused: " + "; ".join(problems))
        return leaves

    def _joints(self, leaf: Leaf) -> Callable[[JointState], Array]:
        indices, moving = (
            joint_indices(self._robot, leaf.order),
            leaf.source is Source.JOINT_VELOCITY,
        )
        units = conversion(leaf, joint_kinds(self._robot, leaf.order))
        # A gripper is shown in the numbers in which it is commanded.
        for group in self._actions.groups:
            for column, joint in enumerate(group.joints):
                if group.action.mode is ActionMode.GRIPPER and joint in leaf.order:
                    at = leaf.order.index(joint)
                    units.gain[at] = group.conversion.gain[column]
                    units.bias[at] = 0.0 if moving else group.conversion.bias[column]
        return lambda state: units.from_si(
            (state.velocities if moving else state.positions)[indices]
        )

    def _tool_pose(self, leaf: Leaf) -> Callable[[JointState], Array]:
        tools = [group.tool for group in self._actions.groups if isinstance(group, CartesianGroup)]
        if len(tools) != 1:
            raise InputError("source: tool_pose needs exactly one Cartesian action")
        frame = self._base if leaf.frame == Frame.WORLD else np.eye(4)
        units = conversion(leaf, [LENGTHS] * 3 + [None] * 4)

        def make(state: JointState) -> Array:
            pose = frame @ tools[0].pose(state.positions)
            xyzw = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)
            return units.from_si(np.concatenate((pose[:3, 3], xyzw)))

        return make


def _checked(leaf: Leaf, reading: Any, now: float) -> NDArray[Any]:
    if reading is None:
        raise InputError("is missing")
    try:
        if not isinstance(reading, tuple):
            raise TypeError
        given, captured = reading
        value, stamp = np.asarray(given), float(captured)
    except (TypeError, ValueError):
        raise InputError("should be a tuple of an array and its capture time") from None
    if value.dtype.kind not in "biuf" or np.ma.is_masked(given):
        raise InputError("is not all numbers")
    if value.shape != leaf.shape:
        raise InputError(f"has shape {value.shape}, not {leaf.shape}")
    if not is_fresh(stamp, now, leaf.max_age):
        raise InputError(f"is {now - stamp:.3g} s old, which is not from 0 to {leaf.max_age:g} s")
    if leaf.source in MAPS:
        return _heights(leaf, value)
    if value.dtype.kind == "f":
        _require(np.isfinite(value), value, leaf, "not finite")
    if leaf.bounds:
        # In the value's own precision, or a float32 at its bound would be past it.
        kind = value.dtype if value.dtype.kind == "f" else None
        low, high = (np.array(end, kind).squeeze() for end in leaf.bounds)
        _require((low <= value) & (value <= high), value, leaf, "out of bounds")
    return value


def _heights(leaf: Leaf, value: Array) -> Array:
    unseen = np.isnan(value)
    if leaf.unseen is None:
        _require(~unseen, value, leaf, "partly unseen, and has no `unseen` number")
    if leaf.bounds:
        # A mean of cells that are at a bound may round to just past it.
        within = value.clip(leaf.bounds[0][0], leaf.bounds[1][0])
        _require(unseen | (abs(value - within) <= 1e-9), value, leaf, "out of bounds")
        value = within
    return value if leaf.unseen is None else np.where(unseen, leaf.unseen, value)


def pack(leaves: Leaves) -> NDArray[np.float32]:
    """One flat vector: the leaves in their order, each row by row."""
    return np.concatenate([np.empty(0), *map(np.ravel, leaves.values())], dtype=np.float32)


def _require(good: NDArray[np.bool_], value: NDArray[Any], leaf: Leaf, problem: str) -> None:
    if not good.all():
        index = [int(i) for i in np.unravel_index(good.argmin(), good.shape)]
        name = f" ({leaf.order[index[-1]]})" if leaf.order and index else ""
        raise InputError(f"is {problem}: {value[tuple(index)]:g} at {index}{name}")
