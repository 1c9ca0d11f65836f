"""Interlock passes robot motion that is authorised and collision-free, and brakes the rest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from interlock.client import connect as connect
    from interlock.config.contract import Contract as Contract
    from interlock.config.contract import load_contract as load_contract
    from interlock.config.scene import load_scene as load_scene
    from interlock.errors import InputError as InputError
    from interlock.errors import ObservationError as ObservationError
    from interlock.kernel.kernel import Kernel as Kernel
    from interlock.kernel.verdict import Outcome as Outcome
    from interlock.kernel.verdict import Verdict as Verdict
    from interlock.pipeline import Pipeline as Pipeline
    from interlock.policy.driver import drive as drive
    from interlock.robot.load import load_robot as load_robot
    from interlock.robot.model import Robot as Robot
    from interlock.transport import AuthorityError as AuthorityError
    from interlock.world.camera import Camera as Camera
    from interlock.world.world import Space as Space
    from interlock.world.world import World as World

# Names load on first use, so that `interlock --help` and `interlock verify` start quickly.
_HOMES = {
    "AuthorityError": "transport",
    "Pipeline": "pipeline",
    "connect": "client",
    "load_robot": "robot.load",
    "load_scene": "config.scene",
    "InputError": "errors",
    "ObservationError": "errors",
    "drive": "policy.driver",
    "Contract": "config.contract",
    "load_contract": "config.contract",
    "Robot": "robot.model",
    "Camera": "world.camera",
    "Space": "world.world",
    "World": "world.world",
    "Kernel": "kernel.kernel",
    "Outcome": "kernel.verdict",
    "Verdict": "kernel.verdict",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'interlock' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"interlock.{_HOMES[name]}"), name)
    return value
