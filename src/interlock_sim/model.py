"""Builds the MuJoCo model of a robot and its cell."""

import itertools

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from interlock.arrays import Array
from interlock.robot.model import JointKind, Link, Robot
from interlock_sim.config import Servo
from interlock_sim.kinematics import JointMap, add_links, body_name, placement
from interlock_sim.layout import Placed

TIMESTEP = 0.002
# Descriptions often lack inertias, so links weigh what their hulls would in water. That makes a
# Panda 20 kg, against the maker's 18.
DENSITY = 1000.0
ROTOR_SHARE = 0.1
"""Each arm joint's reflected rotor inertia, as a share of the heaviest joint's load."""
LEAST_ROTOR = 0.03
"""kg m². In a small arm the geared motors outweigh the links."""
PEAK_ACCELERATION = 50.0
"""rad/s² at which a servo saturates: 8 to 90 N m on a Panda, close to the maker's limits."""
FINGER_ACCELERATION = 150.0
"""m/s² of a fingertip under the whole grip force, which gives its drive's reflected mass."""
FINGER_FRICTION = 1.2
_STIFF = {"solref": [0.005, 1.0], "solimp": [0.95, 0.99, 0.001, 0.5, 2.0]}


def build_model(
    robot: Robot, base: Array, objects: list[Placed], servo: Servo, q: Array
) -> mujoco.MjModel:
    """Compile the cell. Actuator `i` is a position servo on `robot.joint_names[i]`."""
    spec = mujoco.MjSpec()
    option = spec.option
    option.timestep = TIMESTEP
    option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # Elliptic cones with stiff friction keep a grasped object from creeping.
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10.0
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_FILTERPARENT
    option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    _add_robot(spec, robot, base)
    for thing in objects:
        _add_object(spec, thing)
    model = spec.compile()
    _tune_servos(model, robot, servo, q)
    return model


def add_mesh(
    spec: mujoco.MjSpec, body: mujoco.MjsBody, vertices: Array, **settings: object
) -> None:
    """Give a body the convex hull of `vertices`, which is both drawn and collided."""
    mesh = spec.add_mesh(name=f"mesh{len(spec.meshes)}", uservert=vertices.ravel())
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, **settings)


def _drivers(robot: Robot) -> list[Link]:
    by_joint = {link.joint: link for link in robot.links if link.kind != JointKind.FIXED}
    return [by_joint[name] for name in robot.joint_names]


def _add_robot(spec: mujoco.MjSpec, robot: Robot, base: Array) -> None:
    bodies = dict(
        zip((link.name for link in robot.links), add_links(spec, robot, base), strict=True)
    )
    fingers = {finger for gripper in robot.grippers for finger in gripper.fingers}
    for body in bodies.values():
        body.gravcomp = 1.0
    for part in robot.parts:
        # Fingertips are soft pads, which also resist twisting.
        pad = {"condim": 4, "friction": [FINGER_FRICTION, 0.01, 0]} if part.link in fingers else {}
        add_mesh(spec, bodies[part.link], part.vertices, density=DENSITY, **_STIFF, **pad)

    checked = {frozenset(pair) for pair in robot.self_pairs}
    solid = dict.fromkeys(part.link for part in robot.parts)
    for first, second in itertools.combinations(solid, 2):
        if frozenset((first, second)) not in checked:
            spec.add_exclude(bodyname1=body_name(first), bodyname2=body_name(second))

    drivers = _drivers(robot)
    for link, low, high in zip(drivers, robot.lower, robot.upper, strict=True):
        if np.isfinite([low, high]).all():
            spec.joint(link.name).range = [low, high]
        spec.add_actuator(
            target=link.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=[-1, 1],
        )
    for link in robot.links:
        if link.kind != JointKind.FIXED and link not in drivers:
            mimic = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, **_STIFF)
            mimic.name1, mimic.name2 = link.name, drivers[link.index].name
            mimic.data[:5] = [link.offset, link.multiplier, 0, 0, 0]


def _add_object(spec: mujoco.MjSpec, thing: Placed) -> None:
    config = thing.config
    body = spec.worldbody.add_body(
        name=body_name(thing.name), mocap=config.visit is not None, **placement(thing.pose)
    )
    density = (config.mass or 1.0) / sum(ConvexHull(shape).volume for shape in thing.shapes)
    for shape in thing.shapes:
        settings = {"density": density, "friction": [config.friction, 0.005, 0], **_STIFF}
        low, high = shape.min(axis=0), shape.max(axis=0)
        if len(shape) == 8 and ((shape == low) | (shape == high)).all():
            # The same solid, with a far cheaper collider.
            size, centre = (high - low) / 2, (high + low) / 2
            body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=size, pos=centre, **settings)
        else:
            add_mesh(spec, body, shape, **settings)
    if config.slide:
        length = float(np.linalg.norm(config.slide.travel))
        body.add_joint(
            type=mujoco.mjtJoint.mjJNT_SLIDE,
            axis=np.divide(config.slide.travel, length),
            range=[0, length],
            frictionloss=config.slide.friction,
            damping=5.0,
        )
    elif config.mass:
        body.add_freejoint()


def _tune_servos(model: mujoco.MjModel, robot: Robot, servo: Servo, q: Array) -> None:
    """Scale each joint's gains and force limit to its load, critically damped."""
    data, joints = mujoco.MjData(model), JointMap(model, robot)
    drivers = _drivers(robot)
    dofs = np.array([model.joint(link.name).dofadr[0] for link in drivers])
    joints.place(data, q)
    mujoco.mj_forward(model, data)
    load, column = np.empty(len(dofs)), np.empty(model.nv)
    for index, dof in enumerate(dofs):
        mujoco.mj_mulM(model, data, column, np.eye(1, model.nv, dof)[0])
        load[index] = column[dof]

    rotor = np.full(len(dofs), max(ROTOR_SHARE * load.max(), LEAST_ROTOR))
    force = (load + rotor) * PEAK_ACCELERATION
    for gripper in robot.grippers:
        index = robot.joint_names.index(gripper.joint)
        lever = _finger_lever(robot, drivers[index])
        force[index] = servo.grip_force * lever
        rotor[index] = force[index] * lever / FINGER_ACCELERATION
    stiffness = (load + rotor) * servo.bandwidth**2
    model.dof_armature[dofs] = rotor
    model.actuator_gainprm[:, 0] = stiffness
    model.actuator_biasprm[:, 1] = -stiffness
    model.actuator_biasprm[:, 2] = -2 * stiffness / servo.bandwidth
    model.actuator_forcerange[:] = np.outer(force, [-1, 1])
    mujoco.mj_setConst(model, data)


def _finger_lever(robot: Robot, link: Link) -> float:
    if link.kind == JointKind.PRISMATIC:
        return 1.0
    pieces = [part.vertices for part in robot.parts if part.link == link.name]
    if not pieces:
        return 0.05
    return float(np.linalg.norm(np.cross(np.vstack(pieces), link.axis), axis=1).max())
