"""Steps the cell's physics, and writes down what happens."""

from pathlib import Path

import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.config.scene import Scene
from interlock_sim.config import SimConfig
from interlock_sim.kinematics import JointMap, body_id, body_pose, placement
from interlock_sim.layout import Placed, hand_link, lay_out, start_position
from interlock_sim.model import TIMESTEP, build_model
from interlock_sim.truth import Body, BodyKind, TruthWriter

STEPS_PER_ROW = 5
SQUEEZE = 0.02
"""The share of its travel by which a gripper must be held back to count as holding."""


class Physics:
    """The robot's servos and everything that they can push."""

    def __init__(self, scene: Scene, config: SimConfig, seed: int, out: Path | None) -> None:
        robot = self._robot = scene.load_robot()
        objects = lay_out(scene, config, seed)
        self._target = start_position(config, robot)
        model = build_model(robot, scene.base.matrix, objects, config.servo, self._target)
        self.model, self.data = model, mujoco.MjData(model)
        self.joints = JointMap(model, robot)
        self.steps = 0
        # Aiming this far ahead along the velocity makes the servo's damping follow it.
        self._lead = 2 / config.servo.bandwidth
        self._force = model.actuator_forcerange.copy()
        self._chase = 2 * self._force[:, 1] / model.actuator_gainprm[:, 0]
        self._hand = body_id(model, hand_link(robot))
        self._objects = {thing.name: body_id(model, thing.name) for thing in objects}
        self._visits: dict[Placed, float | None] = {o: None for o in objects if o.config.visit}
        self._held = -1

        self.joints.place(self.data, self._target)
        mujoco.mj_kinematics(model, self.data)
        self._move_visitors()
        mujoco.mj_step1(model, self.data)

        bodies = self._describe(objects)
        self._index = {body_id(model, body.name): index for index, body in enumerate(bodies)}
        self._moving = [body_id(model, body.name) for body in bodies if body.fixed is None]
        self._links = {body_id(model, link.name) for link in robot.links}
        self._loose = {self._objects[thing.name] for thing in objects if thing.config.mass}
        self._fingers = [{body_id(model, name) for name in g.fingers} for g in robot.grippers]
        self._touching: set[tuple[int, int]] = set()
        self._truth = TruthWriter(out, robot.joint_names, bodies) if out else None
        self._record()

    @property
    def elapsed(self) -> float:
        return self.steps * TIMESTEP

    def advance(self, targets: Array, velocities: Array) -> None:
        """Take one physics step for each row."""
        model, data = self.model, self.data
        leads, reached = self._lead * velocities, targets + TIMESTEP * velocities
        for target, lead, after in zip(targets, leads, reached, strict=True):
            # Chasing only so large an error keeps a saturated servo from overshooting.
            q = data.actuator_length
            data.ctrl[:] = np.minimum(np.maximum(target, q - self._chase), q + self._chase) + lead
            # The two halves in this order leave poses and contacts in step with the joints.
            mujoco.mj_step2(model, data)
            self.steps += 1
            self._target = after
            self._move_visitors()
            mujoco.mj_step1(model, data)
            self._record()

    def sight(self) -> dict[str, Array]:
        """Each object's 4×4 pose."""
        return {name: body_pose(self.data, body) for name, body in self._objects.items()}

    def carry(self, base: Array) -> None:
        """Put the robot's base frame at this pose, as a mobile base does."""
        self.model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        for link in self._robot.links:
            if link.parent < 0:
                body, placed = body_id(self.model, link.name), placement(base @ link.origin)
                self.model.body_pos[body], self.model.body_quat[body] = (
                    placed["pos"],
                    placed["quat"],
                )

    def weaken_grip(self, share: float) -> None:
        """Leave each gripper this share of its force."""
        for gripper in self._robot.grippers:
            index = self._robot.joint_names.index(gripper.joint)
            self.model.actuator_forcerange[index] = share * self._force[index]

    def close(self) -> None:
        if self._truth:
            self._truth.close()
            self._truth = None

    def _describe(self, objects: list[Placed]) -> list[Body]:
        bodies = []
        for link in self._robot.links:
            shapes = tuple(part.vertices for part in self._robot.parts if part.link == link.name)
            body = self.model.body(body_id(self.model, link.name))
            fixed = body_pose(self.data, body.id) if body.weldid[0] == 0 else None
            if shapes or body.id == self._hand:
                bodies.append(Body(link.name, BodyKind.LINK, shapes, fixed))
        for thing in objects:
            fixed = None if thing.moves else thing.pose
            bodies.append(
                Body(thing.name, BodyKind.OBJECT, thing.shapes, fixed, thing.config.colour)
            )
        return bodies

    def _move_visitors(self) -> None:
        for thing, began in self._visits.items():
            visit, place = thing.config.visit, thing.pose[:3, 3]
            assert visit is not None
            present = 0.0
            if began is not None:
                since = self.elapsed - began
                leaving = 2 * visit.takes + visit.stays - since
                present = min(max(min(since, leaving) / visit.takes, 0.0), 1.0)
            elif (self._held >= 0 or not visit.carrying) and np.linalg.norm(
                self.data.xpos[self._hand] - place
            ) < visit.hand_within:
                self._visits[thing] = self.elapsed
            away = 1 - present**2 * (3 - 2 * present)
            mocap = self.model.body_mocapid[self._objects[thing.name]]
            self.data.mocap_pos[mocap] = place + away * np.asarray(visit.waits_at)

    def _record(self) -> None:
        """Write a row at 100 Hz, and at each contact's first step, so that none falls between."""
        pairs = self.model.geom_bodyid[self.data.contact.geom].tolist()
        watched = self._links | {self._held}
        touching = {(a, b) for a, b in pairs if a in watched or b in watched}
        began, self._touching = touching - self._touching, touching
        if self.steps % STEPS_PER_ROW and not began:
            return
        data = self.data
        q, velocity = self.joints.position(data), self.joints.velocity(data)
        self._held = self._find_held(q)
        if self._truth:
            poses = np.concatenate((data.xpos, data.xquat), axis=1)[self._moving]
            held = self._index.get(self._held, -1)
            self._truth.write(self.elapsed, held, q, velocity, self._target, poses)

    def _find_held(self, q: Array) -> int:
        """The loose body that two fingers touch while their gripper squeezes, or -1."""
        for gripper, fingers in zip(self._robot.grippers, self._fingers, strict=True):
            index = self._robot.joint_names.index(gripper.joint)
            if (q[index] - self._target[index]) / (gripper.open - gripper.closed) < SQUEEZE:
                continue
            for body in self._loose:
                others = {a + b - body for a, b in self._touching if body in (a, b)}
                # A grasp outlasts one finger's contact flickering.
                if len(others & fingers) >= (1 if body == self._held else 2):
                    return int(body)
        return -1
