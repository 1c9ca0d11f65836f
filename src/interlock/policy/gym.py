"""A Gymnasium wrapper that puts the gate between an agent and an environment, with no ROS."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from interlock.arrays import finite
from interlock.client import Arm, row_time
from interlock.config.contract import Contract, load_contract
from interlock.config.scene import Scene, load_scene
from interlock.errors import InputError
from interlock.feedback import MAX_GAP
from interlock.motion.spline import Spline
from interlock.pipeline import Pipeline
from interlock.records import JointState, Record, Trajectory
from interlock.routing import TICK
from interlock.transport import AuthorityError

Env = gymnasium.Env[Any, Any]
Sensors = Callable[[Any, float], Iterable[Record]]
"""Takes an observation and its time. Gives the `DepthFrame`s or `Cloud`s that it holds."""


class Gated(gymnasium.Wrapper[Any, Any, Any, Any]):
    """For an environment whose action is the robot's joint targets, in SI units and in order.

    `joints` finds the joint positions in an observation, and `dt` is the seconds that a step takes.
    With a `contract`, the agent's actions are the contract's. `info["receipt"]` says what became of
    each. A fault truncates the episode, and is named in `info["fault"]`.
    """

    def __init__(
        self,
        env: Env,
        scene: Scene | str | Path,
        joints: Callable[[Any], ArrayLike],
        dt: float | None = None,
        *,
        contract: Contract | str | Path | None = None,
        sensors: Sensors = lambda observation, now: (),
    ) -> None:
        super().__init__(env)
        self._scene = scene if isinstance(scene, Scene) else load_scene(scene)
        self._contract = load_contract(contract) if isinstance(contract, str | Path) else contract
        self._dt, self._joints, self._sensors = row_time(dt, self._contract), joints, sensors
        names = self._scene.load_robot().joint_names
        if env.action_space.shape != (len(names),):
            raise InputError(f"the environment's action should be targets for {', '.join(names)}")
        if self._dt > (longest := min(self._scene.lease, MAX_GAP) / 2):
            raise InputError(f"a step may take at most {longest:g} s, not {self._dt:g}")
        if self._contract:
            ends = [
                [np.broadcast_to(end, len(action.columns)) for end in action.saturation or _ANY]
                for action in self._contract.actions
            ]
            low, high = np.hstack(ends).astype(np.float32)
            self.action_space = gymnasium.spaces.Box(low, high)
        self._episode = ExitStack()
        self._running: tuple[Arm, _Plant] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start the nodes afresh too: the robot and all around it may have jumped."""
        self._running = None
        self._episode.close()
        observation, info = self.env.reset(seed=seed, options=options)
        names = self._scene.load_robot().joint_names

        def sense(observation: Any, now: float) -> list[Record]:
            q = np.array(self._joints(observation), dtype=np.float64)
            if q.shape != (len(names),):
                finite(q, "the joints of an observation", len(names))
            return [JointState(now, names, q), *self._sensors(observation, now)]

        plant = _Plant(self.env, observation, sense, self._dt, self._joints(observation))
        pipeline = self._episode.enter_context(Pipeline(self._scene, plant))
        arm = Arm(pipeline, self._scene, policy="gymnasium", contract=self._contract)
        self._running = arm.__enter__(), plant
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Step the environment exactly once, with the targets that the gate has let through."""
        if not self._running:
            raise gymnasium.error.ResetNeeded("call reset before step")
        (arm, plant), fault = self._running, ""
        try:
            arm.send(action, self._dt)
        except AuthorityError as error:
            fault = str(error)
        plant.begin()
        while plant.ticks_left:
            arm.sleep(plant.tick / 2)
        observation, reward, terminated, truncated, info = plant.result
        info = info | {"receipt": arm.receipt} | ({"fault": fault} if fault else {})
        return observation, reward, terminated, truncated or bool(fault), info

    def close(self) -> None:
        self._running = None
        self._episode.close()
        super().close()


_ANY = (-np.inf,), (np.inf,)


class _Plant:
    """The environment steps only after `begin`. At other times, time passes and nothing moves."""

    def __init__(self, env: Env, observation: Any, sense: Sensors, dt: float, q: ArrayLike) -> None:
        self._env, self._observation, self._sense = env, observation, sense
        self._ticks = math.ceil(dt / TICK - 1e-9)
        self._path = Spline(np.zeros(1), np.array([q], float), np.zeros((1, np.size(q))))
        self.time, self.tick, self.ticks_left = 1.0, dt / self._ticks, 0
        self.result: tuple[Any, ...] = ()

    def begin(self) -> None:
        self.ticks_left = self._ticks

    def command(self, trajectory: Trajectory) -> None:
        times = trajectory.stamp + trajectory.times
        self._path = Spline(times, trajectory.positions, trajectory.velocities)

    def step(self) -> Sequence[Record]:
        self.time += self.tick
        if self.ticks_left:
            self.ticks_left -= 1
            if self.ticks_left:
                return ()
            target = self._path.at(self.time)[0].astype(self._env.action_space.dtype)
            self.result = self._env.step(target)
            self._observation = self.result[0]
        return list(self._sense(self._observation, self.time))

    def close(self) -> None:
        pass
