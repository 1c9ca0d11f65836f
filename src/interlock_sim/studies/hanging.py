"""An arm from whose flange a can hangs on a rod, by a ball joint with some drag."""

import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.motion.spline import Spline
from interlock.plans import Pendulum
from interlock.records import JointState, Record, Trajectory
from interlock.robot.model import Robot
from interlock_sim.model import TIMESTEP
from interlock_sim.plant import STEPS, Controller
from interlock_sim.studies.bench import TOOL, Bench, arm_spec

AFTER = 1.6
"""Seconds for which the swing is watched after a move: more than one period."""
CAN = 0.07, 0.1
"""Its radius and half its height, in metres."""
DRAG = 0.004
"""N m s a radian."""


class HangingPlant:
    """Implements `interlock.plant.Plant`. The flange points down at `q`."""

    def __init__(self, robot: Robot, load: Pendulum, q: Array) -> None:
        spec = arm_spec(robot, TIMESTEP, solid=False)
        rod = spec.body(TOOL).add_body(name="rod")
        rod.add_joint(type=mujoco.mjtJoint.mjJNT_BALL, damping=DRAG)
        can = mujoco.mjtGeom.mjGEOM_CYLINDER
        rod.add_geom(type=can, size=[*CAN, 0], pos=[0, 0, load.length], mass=load.mass)
        axis, body = mujoco.mjtSensor.mjSENS_FRAMEZAXIS, mujoco.mjtObj.mjOBJ_XBODY
        spec.add_sensor(type=axis, objtype=body, objname="rod")
        # The servos are told of the load's weight, as a real arm's are.
        spec.body(TOOL).add_body(
            mass=1e-9 * load.mass,
            inertia=[1e-12] * 3,
            explicitinertial=True,
            gravcomp=1e9,
        )
        self._bench = Bench(robot, spec)
        self._bench.rest(q)
        self._names, self._controller = robot.joint_names, Controller(robot.joint_names, q)
        self.time = 0.0
        self.swing = 0.0
        """The most radians from the vertical so far."""

    def swing_of(self, motion: Spline) -> float:
        """Follow a motion with nothing in between."""
        return self._watch(self._bench.roll(motion.at, motion.end + AFTER)[2])

    def command(self, trajectory: Trajectory) -> None:
        self._controller.command(trajectory)

    def step(self) -> list[Record]:
        bench, data = self._bench, self._bench.data
        times = self.time + TIMESTEP * np.arange(STEPS)
        for control in bench.controls(*self._controller.sample(times)):
            data.ctrl[:] = control
            mujoco.mj_step(bench.model, data)
        self.time += STEPS * TIMESTEP
        self._watch(data.sensordata[None])
        arm = slice(bench.joints)
        return [JointState(self.time, self._names, data.qpos[arm].copy(), data.qvel[arm].copy())]

    def close(self) -> None:
        pass

    def _watch(self, rods: Array) -> float:
        angles = np.arctan2(np.hypot(rods[:, 0], rods[:, 1]), -rods[:, 2])
        self.swing = max(self.swing, float(angles.max()))
        return self.swing
