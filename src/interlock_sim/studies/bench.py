"""An arm in MuJoCo with its URDF's own inertias, read by MuJoCo and by nothing of ours."""

from collections.abc import Callable
from itertools import combinations

import mujoco
import numpy as np
from lxml import etree
from mujoco import rollout

from interlock.arrays import Array
from interlock.robot.model import Robot
from interlock_sim.model import add_mesh

BANDWIDTH = 100.0
"""rad/s, of each servo."""
TOOL = "tool0"
Curve = Callable[[Array], tuple[Array, Array]]
"""Gives positions and velocities at some times."""


def arm_spec(robot: Robot, timestep: float, solid: bool) -> mujoco.MjSpec:
    """Position servos hold the arm up, within the URDF's efforts. If `solid`, it can collide."""
    root = etree.parse(str(robot.description)).getroot()
    etree.strip_elements(root, "visual", "collision")
    spec = mujoco.MjSpec.from_string(etree.tostring(root, encoding="unicode"))
    spec.compiler.fusestatic = False
    spec.option.timestep = timestep
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for body in spec.bodies[1:]:
        body.gravcomp = 1.0
    for name in robot.joint_names:
        spec.joint(name).actgravcomp = True
        spec.add_actuator(
            target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT, biastype=mujoco.mjtBias.mjBIAS_AFFINE
        )
    if solid:
        for part in robot.parts:
            add_mesh(spec, spec.body(part.link), part.vertices, density=0.0)
        checked = set(map(frozenset, robot.self_pairs))
        for pair in combinations(dict.fromkeys(part.link for part in robot.parts), 2):
            if frozenset(pair) not in checked:
                spec.add_exclude(bodyname1=pair[0], bodyname2=pair[1])
    return spec


class Bench:
    """A compiled `arm_spec`. The arm's joints come first in its state."""

    def __init__(self, robot: Robot, spec: mujoco.MjSpec) -> None:
        model = self.model = spec.compile()
        data = self.data = mujoco.MjData(model)
        self.joints = count = len(robot.joint_names)
        data.qpos[:count] = robot.home
        mujoco.mj_forward(model, data)
        column, loads = np.empty(model.nv), np.empty(count)
        for dof in range(count):
            mujoco.mj_mulM(model, data, column, np.eye(1, model.nv, dof)[0])
            loads[dof] = column[dof]
        model.actuator_gainprm[:, 0] = loads * BANDWIDTH**2
        model.actuator_biasprm[:, 1] = -loads * BANDWIDTH**2
        model.actuator_biasprm[:, 2] = -2 * loads * BANDWIDTH

    @staticmethod
    def controls(q: Array, velocities: Array) -> Array:
        """Aiming ahead along the velocity makes a servo's damping follow it."""
        return q + 2 / BANDWIDTH * velocities

    def rest(self, q: Array) -> None:
        self.data.time, self.data.qvel[:] = 0.0, 0.0
        self.data.qpos[:] = self.model.qpos0
        self.data.qpos[: self.joints] = q

    def roll(self, curve: Curve, seconds: float) -> tuple[Array, Array, Array]:
        """Follow a curve from the present state, in MuJoCo's own loop.

        It gives the time before each step, and the arm's joints and the sensors then.
        """
        model, data = self.model, self.data
        times = np.arange(0, seconds, model.opt.timestep)
        kind = mujoco.mjtState.mjSTATE_FULLPHYSICS
        start = np.empty(mujoco.mj_stateSize(model, kind))
        mujoco.mj_getState(model, data, start, kind)
        states, sensors = rollout.rollout(model, data, start, self.controls(*curve(times)))
        q = np.vstack((start, states[0, :-1]))[:, 1 : 1 + self.joints]
        return times, q, sensors[0]
