"""Plans that name their parents, and what they would do if they ran. No node imports this."""

from interlock.plans.course import Course, Model
from interlock.plans.evaluator import Evaluator
from interlock.plans.plan import Plan, PosePlan

__all__ = ["Course", "Evaluator", "Model", "Plan", "PosePlan"]
