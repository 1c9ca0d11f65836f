"""Evaluating plans, and choosing among them."""

from collections.abc import Iterable

from interlock.config.declared import declared_world
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.kernel.kernel import Kernel
from interlock.plans.course import Course, Model
from interlock.plans.models import Geometry, Limits, Slip
from interlock.plans.plan import Plan
from interlock.records import Choice, Evaluation
from interlock.result import Result
from interlock.world.world import World

MAX_CANDIDATES = 64


class Evaluator:
    """Asks the scene's own models about a plan, and then any `models` that are given.

    `world` is what to check against, and its later changes are followed. By default it is what
    the scene declares. Space that the scene leaves to its sensors is left to the kernel, which
    checks it as the plan runs.
    """

    def __init__(self, scene: Scene, *models: Model, world: World | None = None) -> None:
        robot = self.robot = scene.load_robot()
        if not robot.joint_names:
            raise InputError("this robot has no arm, so it has no plans")
        name = "given world" if world else "declared world"
        if not world:
            world = declared_world(scene, robot)
            if scene.cameras or (scene.octomap and scene.octomap.topic):
                world.declare_clear(*world.bounds)
                name = "fixtures only"
        self._geometry = Geometry(Kernel(robot, world), name)
        slip = [Slip(robot.tray)] if robot.tray else []
        self._others: tuple[Model, ...] = Limits(robot), *slip, *models

    def evaluate(self, plan: Plan) -> Evaluation:
        """Every envelope of this very plan. Nothing is carried over from its parent."""
        course = Course(self.robot, plan)
        models: tuple[Model, ...] = self._geometry, *self._others
        envelopes = tuple(one for model in models for one in model.envelopes(course))
        return Evaluation(plan.lineage, plan.joint_names, plan.rows, plan.dt, envelopes)

    def allows(self, plan: Plan) -> bool:
        """Whether `evaluate` would pass it. This stops at the first refusal, and keeps nothing."""
        course = Course(self.robot, plan)
        if self._geometry.refuses_rows(course):
            return False
        others = (one for model in self._others for one in model.envelopes(course))
        if any(one.result is not Result.PASS for one in others):
            return False
        return all(one.result is Result.PASS for one in self._geometry.envelopes(course, False))

    def choose(self, candidates: Iterable[Plan]) -> Choice:
        """The shortest of those that pass. Digests break ties, so their order does not matter."""
        plans = {plan.digest: plan for plan in candidates}
        if not 0 < len(plans) <= MAX_CANDIDATES:
            raise InputError(f"a choice has 1 to {MAX_CANDIDATES} candidates, not {len(plans)}")
        found = sorted(
            map(self.evaluate, plans.values()), key=lambda one: (round(one.seconds, 9), one.digest)
        )
        allowed = (one.digest for one in found if one.result is Result.PASS)
        return Choice(tuple(found), next(allowed, ""))
