"""Moves an imagined arm one row at a time, along straight lines of its tool."""

from math import copysign, sqrt

import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.robot.model import Robot
from interlock_sim.config import Script
from interlock_sim.kinematics import Kinematics, placement
from interlock_sim.layout import hand_link

REACH = 0.15
"""Metres that count as much as a radian of the tool's turning."""
ACCELERATION, BRAKING = 1.2, 0.6
"""m/s² of the tool."""
JOINT_ACCELERATION = 3.0
APPROACH_GAIN, LINE_GAIN, STEADY_GAIN = 8.0, 5.0, 4.0
SPEED_SHARE = 0.7
"""Of each joint's greatest velocity."""
LIMIT_GAP = 0.03
"""Radians kept from each joint limit."""


def offset(pose: Array, goal: Array) -> Array:
    """From `goal` to `pose`: three metres and three scaled radians, along the world's axes."""
    relative, result = np.eye(4), np.empty(6)
    relative[:3, :3] = pose[:3, :3] @ goal[:3, :3].T
    mujoco.mju_quat2Vel(result[3:], placement(relative)["quat"], 1 / REACH)
    result[:3] = pose[:3, 3] - goal[:3, 3]
    return result


def _length(vector: Array) -> float:
    return sqrt(vector @ vector)


def _capped(vector: Array, limit: float) -> Array:
    length = _length(vector)
    return vector * (limit / length) if length > limit else vector


class Steering:
    """The state of the imagined arm. Gripper joints stay where they are put."""

    def __init__(self, robot: Robot, base: Array, script: Script, q: Array, dt: float) -> None:
        self._kinematics = Kinematics(robot, base)
        self._hand, self._tool, self._dt = hand_link(robot), script.tool.matrix, dt
        self._start, self._steady = q, STEADY_GAIN * np.isin(robot.joint_names, script.steady)
        grippers = {gripper.joint for gripper in robot.grippers}
        self.arm = np.array([name not in grippers for name in robot.joint_names])
        self._fastest = SPEED_SHARE * robot.max_velocity
        gap = LIMIT_GAP * self.arm
        self._lower, self._upper = robot.lower + gap, robot.upper - gap
        self._scale = np.array([1, 1, 1, REACH, REACH, REACH])[:, None] * self.arm
        self.reset(q, np.zeros_like(q))

    def reset(self, q: Array, velocity: Array) -> None:
        self.q, self._velocity = q, velocity * self.arm
        self.pose, jacobian = self._kinematics.frame(q, self._hand, self._tool)
        self._jacobian = jacobian * self._scale

    def follow(
        self, start: Array, goal: Array, speed: float, blend: float = 0.0, exit_speed: float = 0.0
    ) -> float:
        """Advance along the line from `start` to `goal`. Return the metres that were left."""
        error, line = offset(self.pose, goal), offset(start, goal)
        line /= max(_length(line), 1e-9)
        left = float(error @ line)
        braking = sqrt(exit_speed**2 + 2 * BRAKING * max(abs(left) - blend, 0.0))
        along = copysign(min(speed, braking, exit_speed + APPROACH_GAIN * abs(left)), left)
        aside = error - left * line
        wanted = -along * line - _capped(LINE_GAIN * aside, speed)

        jacobian = self._jacobian
        twist = jacobian @ self._velocity
        twist += _capped(wanted - twist, ACCELERATION * self._dt)
        drift = self._steady * (self._start - self.q)
        damped = jacobian @ jacobian.T + 1e-5 * np.eye(6)
        self._advance(drift + jacobian.T @ np.linalg.solve(damped, twist - jacobian @ drift))
        return max(left, _length(aside[:3]) / 2)

    def turn(self, goal: Array, speed: float) -> float:
        """Advance straight toward a goal in joint space. Return the radians that were left."""
        error = (goal - self.q) * self.arm
        left = _length(error)
        wanted = _capped(APPROACH_GAIN * error, min(speed, sqrt(JOINT_ACCELERATION * left)))
        change = _capped(wanted - self._velocity, JOINT_ACCELERATION * self._dt)
        self._advance(self._velocity + change)
        return left

    def _advance(self, velocity: Array) -> None:
        velocity = velocity / max(1.0, np.abs(velocity / self._fastest).max())
        q = np.minimum(np.maximum(self.q + velocity * self._dt, self._lower), self._upper)
        self.reset(q, (q - self.q) / self._dt)
