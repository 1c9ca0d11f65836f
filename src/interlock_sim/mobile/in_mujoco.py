"""The base in MuJoCo: two driven wheels and two casters on a floor."""

import math

import mujoco
import numpy as np

from interlock.planar import drive, place
from interlock.records import Twist
from interlock_sim.mobile.rover import LASER, MASS, PERIOD, TIMESTEP, WHEEL, Rover, Sample
from interlock_sim.model import add_mesh

_GEOM = mujoco.mjtGeom


class MujocoBase:
    """Implements `Simulator`."""

    def __init__(self, rover: Rover) -> None:
        self._rover, self._model = rover, _build(rover)
        self._data = mujoco.MjData(self._model)
        self._speeds = np.zeros(2)
        self._odometry = np.array(rover.config.start)
        self._steps = 0
        bearings = rover.bearings
        self._rays = np.column_stack((np.cos(bearings), np.sin(bearings), 0 * bearings))

    def advance(self, twist: Twist) -> Sample:
        data, half = self._data, self._rover.half_track
        most = self._rover.accelerations * PERIOD
        self._speeds += ((twist.x, twist.yaw) - self._speeds).clip(-most, most)
        data.ctrl[:] = (self._speeds[0] + self._speeds[1] * np.array([-half, half])) / WHEEL
        before = data.qpos[7:].copy()
        mujoco.mj_step(self._model, data, round(PERIOD / TIMESTEP))
        left, right = ((data.qpos[7:] - before) * WHEEL / PERIOD).tolist()
        measured = Twist((left + right) / 2, 0.0, (right - left) / 2 / half)
        (moved,) = drive(np.array([[measured.x, 0.0, measured.yaw]]), PERIOD)
        odometry = self._odometry
        self._odometry = np.append(place(odometry, moved[:2]), odometry[2] + moved[2])
        x, y, _, w, _, _, z = data.qpos[:7].tolist()
        pose = np.array([x, y, math.remainder(2 * math.atan2(z, w), math.tau)])
        self._steps += 1
        due = self._steps % self._rover.scan_steps == 0
        return Sample(pose, self._odometry, measured, self._scan() if due else None)

    def shift(self, name: str, x: float, y: float) -> None:
        self._data.mocap_pos[self._model.body(f"object {name}").mocapid[0]] = x, y, 0.0

    def close(self) -> None:
        pass

    def _scan(self) -> np.ndarray:
        model, data, laser = self._model, self._data, self._rover.config.laser
        mujoco.mj_kinematics(model, data)
        body = data.body("base")
        turn = body.xmat.reshape(3, 3)
        origin, count = body.xpos + turn @ (laser.forward, 0.0, LASER), len(self._rays)
        met, ranges = np.empty(count, np.int32), np.empty(count)
        rays = (self._rays @ turn.T).ravel()
        mujoco.mj_multiRay(
            model, data, origin, rays, None, True, -1, met, ranges, None, count, mujoco.mjMAXVAL
        )
        return np.where((met < 0) | (ranges > laser.range), np.inf, ranges)


def _build(rover: Rover) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10.0
    spec.worldbody.add_geom(type=_GEOM.mjGEOM_PLANE, size=[0, 0, 1])
    x, y, yaw = rover.config.start
    quaternion = [math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)]
    body = spec.worldbody.add_body(name="base", pos=[x, y, 0], quat=quaternion)
    body.add_freejoint()
    add_mesh(spec, body, rover.body, mass=MASS)
    ball = {"type": _GEOM.mjGEOM_SPHERE, "size": [WHEEL, 0, 0], "mass": 0.2}
    for name, sign in (("left", 1), ("right", -1)):
        wheel = body.add_body(pos=[0, sign * rover.half_track, WHEEL])
        wheel.add_joint(name=name, axis=[0, 1, 0], armature=0.01)
        wheel.add_geom(**ball)
        motor = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor.set_to_velocity(kv=5.0)
        # Casters slide freely, and stand just high enough to leave the weight on the wheels.
        body.add_geom(pos=[sign * rover.half_track, 0, WHEEL + 2e-4], condim=1, priority=1, **ball)
    for name, pieces in rover.obstacles.items():
        obstacle = spec.worldbody.add_body(name=f"object {name}", mocap=True)
        for piece in pieces:
            add_mesh(spec, obstacle, piece)
    return spec.compile()
