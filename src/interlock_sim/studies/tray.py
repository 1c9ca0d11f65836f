"""`interlock battery tray`: a block on a slippery tray, carried 0.35 m."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from interlock.arrays import Array
from interlock.client import Arm
from interlock.config.scene import Scene
from interlock.config.values import Pose
from interlock.evidence.verify import verify
from interlock.pipeline import Pipeline
from interlock.plans import Evaluator, Plan
from interlock.records import Progress, Record, Role
from interlock.result import Result
from interlock.robot.transforms import apply, apply_inverse
from interlock.robot.tray import GRAVITY
from interlock_sim.kinematics import body_id, body_pose
from interlock_sim.plant import MujocoPlant
from interlock_sim.rigs import DirectArm
from interlock_sim.studies.moves import heading, straight_move, study_scene
from interlock_sim.studies.report import Report, candidates

SEEDS = "0:100"
DISTANCE, ASKED, DURATIONS = 0.35, 1.6, (1.6, 2.4, 3.2, 4.8)
FRICTION = 0.015, 0.05
MOST_SLIP, MOST_SECONDS = 0.001, 3.6
FALLEN = 0.16
"""Metres of slip that stand for a block that has left the tray."""
LEVEL = np.array([0.0, -1.6, 1.9, -0.3, np.pi / 2, 0.0])
"""The joints half way through each move."""
_BLOCK = 0.04, 0.04, 0.02
_SETTLE = 0.3


class Way(StrEnum):
    UNGUARDED = "unguarded"
    SHAPED = "shaped"
    INTERRUPTED = "interrupted"
    """The bridge falls silent for a while, so that the arm brakes and then resumes."""


@dataclass(frozen=True, eq=False)
class Errand:
    plan: Plan
    friction: float
    mass: float
    place: Array
    """Of the block, in the tray's frame."""
    tilt: Array
    """Radians by which gravity leans, along the world's axes."""
    silence: tuple[float, float]
    """Seconds after the chunk is sent at which the bridge falls silent, and for how long."""


@dataclass(frozen=True)
class Carry:
    seed: int
    way: Way
    friction: float
    slip: float
    """The most metres that the block was from its place on the tray."""
    seconds: float
    """From sending the chunk to its receipt of done."""
    done: bool


class TrayPlant(MujocoPlant):
    """Measures how far the block slides."""

    def __init__(self, scene: Scene, errand: Errand) -> None:
        robot, q = scene.load_robot(), errand.plan.rows[0]
        assert robot.tray
        pose = robot.pose(q, robot.tray.link) @ robot.tray.pose
        pose[:3, 3] = apply(pose, errand.place)
        block = {"name": "block", "box": _BLOCK, "mass": errand.mass, "friction": errand.friction}
        start = dict(zip(robot.joint_names, q.tolist(), strict=True))
        sim = {"start": start, "objects": [block | {"pose": Pose.of(pose)}]}
        super().__init__(scene.model_copy(update={"sim": sim}))
        model = self.physics.model
        self._bodies = body_id(model, robot.tray.link), body_id(model, "block")
        # MuJoCo would otherwise take the greater of the two frictions, which is the tray's.
        model.geom_priority[model.geom_bodyid == self._bodies[1]] = 1
        model.opt.gravity[:] = GRAVITY * (errand.tilt - (0, 0, 1))
        self._began, self.slip = self._place(), 0.0

    def step(self) -> list[Record]:
        records = super().step()
        moved = float(np.linalg.norm(self._place() - self._began))
        self.slip = max(self.slip, min(moved, FALLEN))
        return records

    def _place(self) -> Array:
        tray, block = (body_pose(self.physics.data, body) for body in self._bodies)
        return apply_inverse(tray, block[:3, 3])


def draw(scene: Scene, seed: int) -> Errand:
    """Every tenth seed has the least friction."""
    random, robot = np.random.default_rng(seed), scene.load_robot()
    assert robot.tray
    plan = straight_move(robot, robot.tray.link, LEVEL, DISTANCE * heading(random), ASKED)
    friction, mass = random.uniform(*FRICTION), random.uniform(0.05, 0.25)
    place = random.uniform(0, 0.03) * heading(random)
    # The wrist's sag under the heaviest block is the other half.
    tilt = robot.tray.tilt_error / 2 * heading(random)
    silence = random.uniform(0.0, 0.8), random.uniform(0.7, 1.9)
    return Errand(plan, friction if seed % 10 else FRICTION[0], mass, place, tilt, silence)


def carry(scene: Scene, seed: int, way: Way) -> Carry:
    errand = draw(scene, seed)
    plan = errand.plan
    with closing(TrayPlant(scene, errand)) as plant:
        if way is Way.UNGUARDED:
            direct = DirectArm(plant)
            direct.sleep(_SETTLE)
            direct.send(plan.rows[1:], dt=plan.dt)
            direct.sleep(plan.seconds + _SETTLE)
            return Carry(seed, way, errand.friction, plant.slip, plan.seconds, True)
        with Pipeline(scene, plant) as pipeline, Arm(pipeline, scene) as arm:
            began = arm.now()
            arm.send_plan(plan)
            if way is Way.INTERRUPTED:
                arm.sleep(errand.silence[0])
                bridge = pipeline.nodes.pop(Role.BRIDGE)
                arm.sleep(errand.silence[1])
                pipeline.nodes[Role.BRIDGE] = bridge
            done = arm.wait().progress is Progress.DONE
            seconds = arm.now() - began
            arm.sleep(_SETTLE)
        return Carry(seed, way, errand.friction, plant.slip, seconds, done)


def run(seeds: Iterable[int], folder: Path) -> Report:
    scene = study_scene("tray")
    carries = [carry(scene, seed, way) for seed in seeds for way in Way]
    ways, lines = {}, [f"  {'':<12} slid over 1 mm  most slip  seconds"]
    for way in Way:
        own = [one for one in carries if one.way is way]
        slips, seconds = [one.slip for one in own], [one.seconds for one in own]
        slid = sum(slip > MOST_SLIP for slip in slips)
        ways[way] = {"runs": len(own), "slips": slid, "slip": max(slips), "seconds": max(seconds)}
        most = "fell off" if max(slips) >= FALLEN else f"{1000 * max(slips):.2f} mm"
        lines.append(
            f"  {way:<12} {f'{slid} of {len(own)}':>14}  {most:>9}  "
            f"{min(seconds):.2f} to {max(seconds):.2f}"
        )

    # What a choice from a list makes of the same move, in a signed record.
    errand, kept = draw(scene, carries[0].seed), folder / "choice"
    choice = Evaluator(scene).choose(map(errand.plan.retimed, DURATIONS))
    with Pipeline(scene, TrayPlant(scene, errand), kept) as pipeline, Arm(pipeline, scene) as arm:
        if arm.send_choice(choice):
            arm.wait()
    listed, objects = candidates(choice, "friction")
    evidence = verify(kept).integrity.result

    held = not (ways[Way.SHAPED]["slips"] or ways[Way.INTERRUPTED]["slips"])
    quick = ways[Way.SHAPED]["seconds"] <= MOST_SECONDS + 1e-9
    result = Result.PASS if ways[Way.UNGUARDED]["slips"] else Result.UNKNOWN
    if not (held and quick and all(one.done for one in carries)):
        result = Result.FAIL
    title = f"a {DISTANCE} m move, asked for in {ASKED} s; the target is {MOST_SECONDS} s, shaped"
    return Report(
        Result.worst((result, evidence)),
        [title, *lines, f"choosing from a list, as recorded in {kept}:", *listed],
        {"slips": ways[Way.SHAPED]["slips"], "seconds": ways[Way.SHAPED]["seconds"], "ways": ways}
        | {"candidates": objects, "choice": str(kept), "trials": list(map(asdict, carries))},
    )
