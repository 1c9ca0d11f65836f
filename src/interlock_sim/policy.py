"""A scripted policy that stands in for a learned one.

It is closed loop, noisy and late, sends only rows of joint targets, and knows nothing of the gate.
Each call imagines the arm carrying on from the observation through the script's remaining steps.
"""

import hashlib
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.robot.transforms import from_rpy
from interlock_sim import steering
from interlock_sim.config import SimConfig, Step
from interlock_sim.layout import Stream, generator, start_position
from interlock_sim.steering import ACCELERATION, Steering

ROWS, DT = 50, 1 / 30
ARRIVED = 0.0015
"""Metres from a goal at which a move ends, unless it blends into the next."""
SAME_PLACE = 0.004
"""Radians within which two rows explain an observation equally well."""
GRIP_TIME, GRIP_PAUSE = 0.45, 0.15
"""Seconds for the gripper's whole travel, and of waiting after it."""
DRIFT_MEMORY = 0.7
"""How much of one chunk's error of aim the next one keeps."""


@dataclass(frozen=True, eq=False)
class _Plan:
    """The last prediction, without noise, and the step to which each row belongs."""

    stamp: float
    rows: Array
    steps: Array


class ScriptedPolicy:
    def __init__(self, scene: Scene, config: SimConfig, seed: int) -> None:
        if config.policy is None:
            raise InputError(f"{scene.source}: sim.policy: missing, so there is nothing to run")
        self.script, self._steps = config.policy, config.policy.steps
        robot = self._robot = scene.load_robot()
        start = start_position(config, robot)
        self._arm = Steering(robot, scene.base.matrix, self.script, start, DT)
        self._random = generator(seed, Stream.POLICY)
        self._aim = self._random.normal(0, self.script.drift, 3)
        self._plan: _Plan | None = None
        # Step i runs from _goals[i] to _goals[i + 1], and starts with the gripper at _grips[i].
        self._goals = [self._arm.pose] * (len(self._steps) + 1)
        self._gripper = robot.grippers[0] if robot.grippers else None
        self._finger = robot.joint_names.index(self._gripper.joint) if self._gripper else 0
        self._grips = [self._opening(start)]
        for step in self._steps:
            self._grips.append(self._grips[-1] if step.grip is None else step.grip)
        self.step = 0
        """The step that the last observation showed the arm to be in."""

    @property
    def done(self) -> bool:
        return self.step == len(self._steps)

    @property
    def label(self) -> str:
        labels = [step.label for step in self._steps[: self.step + 1] if step.label]
        return "done" if self.done else labels[-1] if labels else "move"

    @property
    def identity(self) -> str:
        """Names this code and its script, for the record."""
        code = b"".join(Path(file).read_bytes() for file in (__file__, steering.__file__))
        digest = hashlib.sha256(code + self.script.model_dump_json().encode())
        return f"scripted sha256:{digest.hexdigest()}"

    def __call__(self, stamp: float, q: Array, velocity: Array, sight: dict[str, Array]) -> Array:
        """Return (ROWS, joints) targets. The first is for `stamp` + the latency + DT."""
        self._arm.reset(q, velocity)
        self._find_step(stamp, q, velocity)
        fresh = self._random.normal(0, self.script.drift, 3)
        self._aim = DRIFT_MEMORY * self._aim + sqrt(1 - DRIFT_MEMORY**2) * fresh
        # Rows that fall due while the policy thinks are dropped, as the last chunk covers them.
        late = round(self.script.latency / DT)
        if self._plan:
            self._plan = self._imagine(stamp, sight, late + ROWS)
        else:
            self._plan = self._imagine(stamp + late * DT, sight, ROWS)
        rows = self._plan.rows[-ROWS:]
        jitter = self._random.normal(0, self.script.jitter, rows.shape) * self._arm.arm
        return np.asarray(np.clip(rows + jitter, self._robot.lower, self._robot.upper))

    def _opening(self, q: Array) -> float:
        """0 closed, 1 open."""
        if not self._gripper:
            return 1.0
        travel = self._gripper.open - self._gripper.closed
        return float((q[self._finger] - self._gripper.closed) / travel)

    def _find_step(self, stamp: float, q: Array, velocity: Array) -> None:
        """Place the arm on the last plan, which it may have followed slowly or not at all."""
        if self._plan is None or self.done:
            return
        opening = self._opening(q)
        still = abs(self._opening(q + velocity) - opening) < 0.05
        due = max(round((stamp - self._plan.stamp) / DT), 1)
        rows, steps = self._plan.rows[:due], self._plan.steps[:due]

        first, last = self.step, self.step
        while last <= steps[-1] and last < len(self._steps):
            if self._steps[last].grip is not None:
                if not self._gripped(last, opening, still):
                    break
                first = last + 1
            last += 1
        possible = (steps >= first) & (steps <= last)
        self.step = first
        if possible.any():
            distance = np.linalg.norm((rows[possible] - q) * self._arm.arm, axis=1)
            self.step = int(steps[possible][distance <= distance.min() + SAME_PLACE][-1])

        grasp = next((s for s in self._steps[: self.step][::-1] if s.grip is not None), None)
        if grasp and grasp.retry and opening < self._grips[self.step] + 0.03:
            self.step = [step.label for step in self._steps].index(grasp.retry)
            self._goals[self.step] = self._arm.pose

    def _gripped(self, index: int, opening: float, still: bool) -> bool:
        before, after = self._grips[index : index + 2]
        stalled = still and after < opening < before - 0.05
        return stalled or abs(opening - after) < 0.03

    def _imagine(self, stamp: float, sight: dict[str, Array], count: int) -> _Plan:
        index, entered, paused = self.step, -1, 0.0
        gripping = not self.done and self._steps[index].grip is not None
        grip = self._opening(self._arm.q) if gripping else self._grips[index]
        rows, steps = np.empty((count, len(self._arm.q))), np.empty(count)
        for row in range(count):
            step = self._steps[index] if index < len(self._steps) else None
            if step and index != entered:
                self._goals[index + 1], entered, paused = self._goal(index, sight), index, 0.0
            if step is None or step.grip is not None:
                self._arm.follow(self._goals[index], self._goals[index], 0.05)
                finished = False
                if step and step.grip is not None:
                    grip += min(max(step.grip - grip, -DT / GRIP_TIME), DT / GRIP_TIME)
                    paused += DT if abs(grip - step.grip) < 1e-9 else 0.0
                    finished = paused > GRIP_PAUSE
            else:
                finished = self._move(index, step)
            rows[row], steps[row] = self._arm.q, index
            if gripper := self._gripper:
                rows[row, self._finger] = gripper.closed + grip * (gripper.open - gripper.closed)
            index += finished
        return _Plan(stamp, rows, steps)

    def _move(self, index: int, step: Step) -> bool:
        """Advance one row, and say whether the step is over."""
        if step.joints is not None:
            pairs = zip(self._robot.joint_names, self._arm.q, strict=True)
            left = self._arm.turn(np.array([step.joints.get(n, q) for n, q in pairs]), step.speed)
            self._goals[index + 1] = self._arm.pose
            return left < 0.01
        blend = exit_speed = 0.0
        for following in self._steps[index + 1 : index + 2]:
            if following.to or following.by:
                blend = step.blend
                exit_speed = min(step.speed, following.speed, sqrt(ACCELERATION * blend))
        start, goal = self._goals[index : index + 2]
        left = self._arm.follow(start, goal, step.speed, blend, exit_speed)
        return left < max(blend, ARRIVED)

    def _goal(self, index: int, sight: dict[str, Array]) -> Array:
        step, goal = self._steps[index], self._goals[index].copy()
        frame = sight[step.frame] if step.frame else np.eye(4)
        if step.to:
            # Height is judged from a surface, and better than the other two axes.
            goal[:3, 3] = frame[:3, :3] @ step.to + frame[:3, 3] + self._aim * (1, 1, 0.5)
        if step.by:
            goal[:3, 3] += frame[:3, :3] @ step.by
        if step.rpy:
            goal[:3, :3] = frame[:3, :3] @ from_rpy((0, 0, 0), step.rpy)[:3, :3]
        return goal
