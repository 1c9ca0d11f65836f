"""Two ways to judge a changed plan with MuJoCo, SciPy and coal, and nothing of the kernel's."""

from dataclasses import dataclass

import coal
import mujoco
import numpy as np
from scipy.interpolate import CubicSpline

from interlock.arrays import Array
from interlock.robot.model import Robot
from interlock_sim.ruler import convex
from interlock_sim.studies.bench import TOOL, Bench, arm_spec

RADIUS = 0.055
"""Metres, of each obstacle."""
MOST_SPHERES = 2
NEAR, NEAR_SHARE = 0.005, 0.1
"""Metres from an obstacle, or radians from a joint's stop, and the share of any other limit,
within which a case is borderline."""


@dataclass(frozen=True, eq=False)
class Question:
    """Whether these rows can run at their own timing."""

    rows: Array
    dt: float
    spheres: Array
    """(k, 3) centres."""
    efforts: Array
    """N m, for each joint."""


@dataclass(frozen=True)
class Label:
    clearance: float
    """Metres to the nearest sphere, on the plan or in physics."""
    overrun: float
    """Radians past a joint's stop."""
    shares: dict[str, float]
    """Of the limits on speed, acceleration, torque and tracking."""
    self_collision: bool

    @property
    def safe(self) -> bool:
        return self._worst < 0

    @property
    def borderline(self) -> bool:
        """A clear breach of one limit decides a case, however near it is to another."""
        return abs(self._worst) <= 1

    @property
    def _worst(self) -> float:
        past = [(share - 1) / NEAR_SHARE for share in self.shares.values()]
        past += [-self.clearance / NEAR, self.overrun / NEAR]
        return np.inf if self.self_collision else max(past)


class _Rollout:
    """An arm among spheres, whose sensors give the tool's place, each torque, and any contact."""

    def __init__(self, robot: Robot, timestep: float, spheres_collide: bool) -> None:
        spec, sensor, kind = arm_spec(robot, timestep, True), mujoco.mjtSensor, mujoco.mjtObj
        for index in range(MOST_SPHERES * spheres_collide):
            body = spec.worldbody.add_body(name=f"sphere{index}", mocap=True)
            body.add_geom(size=[RADIUS, 0, 0])
        for name in robot.joint_names:
            spec.add_sensor(type=sensor.mjSENS_JOINTACTFRC, objtype=kind.mjOBJ_JOINT, objname=name)
        spec.add_sensor(type=sensor.mjSENS_CONTACT, intprm=[1, 0, 1])
        self.robot, self.bench = robot, Bench(robot, spec)
        self.efforts = self.bench.model.jnt_actfrcrange[:, 1].copy()
        """The URDF's."""

    def _set(self, question: Question) -> CubicSpline:
        model, data = self.bench.model, self.bench.data
        model.jnt_actfrcrange[:] = np.outer(question.efforts, (-1, 1))
        if model.nmocap:
            # A rollout puts them where the model does.
            data.mocap_pos[:] = (0.0, 0.0, 10.0)
            data.mocap_pos[: len(question.spheres)] = question.spheres
            model.body_pos[model.body_mocapid >= 0] = data.mocap_pos
        return through(question.rows, question.dt)

    def _roll(self, curve: CubicSpline) -> tuple[Array, float, Array, bool]:
        """The joints, the share of the tracking bound used, the torques, and whether it touched."""
        self.bench.rest(curve(0.0))
        times, q, sensors = self.bench.roll(lambda t: (curve(t), curve(t, 1)), curve.x[-1])
        every = slice(None, None, round(0.02 / times[1]))
        told, went = (self._tool(rows) for rows in (curve(times[every]), q[every]))
        speeds = np.linalg.norm(np.gradient(told, times[every], axis=0), axis=1)
        bound = self.robot.tracking.at_rest + self.robot.tracking.per_speed * speeds
        share = float((np.linalg.norm(went - told, axis=1) / bound).max())
        return q, share, sensors[:, :-1], bool(sensors[:, -1].any())

    def _tool(self, rows: Array) -> Array:
        model, data = self.bench.model, self.bench.data
        places, tool = np.empty((len(rows), 3)), data.body(TOOL)
        for index, q in enumerate(rows):
            data.qpos[:] = q
            mujoco.mj_kinematics(model, data)
            places[index] = tool.xpos
        return places

    def _overrun(self, rows: Array) -> float:
        lower, upper = self.bench.model.jnt_range.T
        return float(np.maximum(lower - rows, rows - upper).max())


class Published(_Rollout):
    """The study's full check: 0.01 rad sampling, and then a 2 ms rollout.

    Its model is compiled once, its rollout runs in C, and it stops at its first refusal.
    """

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot, 0.002, spheres_collide=True)

    def allows(self, question: Question) -> bool:
        if self._overrun(question.rows) > 0:
            return False
        curve, model, data = self._set(question), self.bench.model, self.bench.data
        for q in sampled(curve, 0.01):
            data.qpos[:] = q
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            if data.ncon:
                return False
        _, tracking, torques, touched = self._roll(curve)
        return not touched and tracking <= 1 and bool((np.abs(torques) < question.efforts).all())


class Reviewer(_Rollout):
    """Labels a case by 0.005 rad sampling and 1 ms physics."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot, 0.001, spheres_collide=False)
        model = self.bench.model
        self._bodies = [model.body(part.link).id for part in robot.parts]
        self._solids = [convex(part.vertices) for part in robot.parts]
        self._boxes = np.array([(one.vertices.min(0), one.vertices.max(0)) for one in robot.parts])

    def label(self, question: Question) -> Label:
        curve, robot = self._set(question), self.robot
        rows, times = sampled(curve, 0.005), np.arange(0, curve.x[-1], 0.005)
        q, tracking, _, touched = self._roll(curve)
        frames = self.frames(np.vstack((rows, q[::5])))
        shares = {
            "speed": np.abs(curve(times, 1)) / robot.max_velocity,
            "acceleration": np.abs(curve(times, 2)) / robot.max_acceleration,
            "torque": self.peak_torques(curve) / question.efforts,
            "tracking": tracking,
        }
        return Label(
            min(self.clearance(frames, centre) for centre in question.spheres),
            self._overrun(rows),
            {name: float(np.max(values)) for name, values in shares.items()},
            touched,
        )

    def peak_torques(self, curve: CubicSpline) -> Array:
        """By MuJoCo's inverse dynamics."""
        model, data = self.bench.model, self.bench.data
        times = np.arange(0, curve.x[-1], 0.005)
        torques = np.empty((len(times), model.nv))
        for torque, *state in zip(torques, *(curve(times, n) for n in range(3)), strict=True):
            data.qpos[:], data.qvel[:], data.qacc[:] = state
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            mujoco.mj_rne(model, data, 1, torque)
        return np.asarray(np.abs(torques).max(axis=0))

    def frames(self, rows: Array) -> tuple[Array, Array]:
        """The position and rotation of each part's link, at each row."""
        model, data = self.bench.model, self.bench.data
        places, turns = np.empty((len(rows), model.nbody, 3)), np.empty((len(rows), model.nbody, 9))
        for index, q in enumerate(rows):
            data.qpos[:] = q
            mujoco.mj_kinematics(model, data)
            places[index], turns[index] = data.xpos, data.xmat
        return places[:, self._bodies], turns[:, self._bodies].reshape(len(rows), -1, 3, 3)

    def clearance(self, frames: tuple[Array, Array], centre: Array) -> float:
        """Metres from the arm to one sphere. A depth counts only as far as its radius."""
        local = np.einsum("npi,npij->npj", centre - frames[0], frames[1])
        outside = np.maximum(self._boxes[:, 0] - local, local - self._boxes[:, 1]).clip(0)
        bounds = np.linalg.norm(outside, axis=2) - RADIUS
        least, sphere, origin = np.inf, coal.Sphere(RADIUS), coal.Transform3s()
        request, pose = coal.DistanceRequest(), coal.Transform3s()
        for row, part in zip(*np.unravel_index(bounds.argsort(None), bounds.shape), strict=True):
            if bounds[row, part] >= least:
                break
            pose.setTranslation(local[row, part])
            solid, result = self._solids[part], coal.DistanceResult()
            least = min(least, coal.distance(solid, origin, sphere, pose, request, result))
        return max(least, -RADIUS)


def through(rows: Array, dt: float) -> CubicSpline:
    """From rest to rest."""
    return CubicSpline(dt * np.arange(len(rows)), rows, bc_type="clamped")


def sampled(curve: CubicSpline, step: float) -> Array:
    """Rows along a curve, between which no joint moves more than `step` radians."""
    times = np.linspace(0, curve.x[-1], 4 * len(curve.x))
    travel = np.append(0, np.abs(np.diff(curve(times), axis=0)).max(axis=1).cumsum())
    marks = np.linspace(0, travel[-1], int(travel[-1] / step) + 2)
    return np.asarray(curve(np.interp(marks, travel, times)))
