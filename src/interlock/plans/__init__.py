"""Plans that name their parents, and what they would do if they ran. No node imports this."""

from interlock.plans.course import Course, Model
from interlock.plans.evaluator import Evaluator
from interlock.plans.pendulum import Pendulum
from interlock.plans.plan import Plan, PosePlan
from interlock.plans.swing import SwingModel, Trial
from interlock.plans.torque import Mass, Torque

__all__ = [
    "Course",
    "Evaluator",
    "Mass",
    "Model",
    "Pendulum",
    "Plan",
    "PosePlan",
    "SwingModel",
    "Torque",
    "Trial",
]
