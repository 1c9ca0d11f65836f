"""The lifecycle node around each of the five ROS-free ones: `python -m interlock_ros.shell ROLE`.

Configuring reads the scene and makes the topics. Each activation is a start, with a new boot id.
"""

import ctypes
import gc
import math
import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rclpy.executors import Executor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from interlock.authority.key import Key
from interlock.clock import MAX_STALL
from interlock.config.scene import load_scene
from interlock.errors import InputError
from interlock.node import Node
from interlock.nodes import build
from interlock.records import (
    Certificate,
    Domain,
    Permit,
    Record,
    Role,
    Sealed,
    Trajectory,
    Velocity,
    WorldRequest,
    WorldUpdate,
)
from interlock.routing import TICK, inputs, outputs
from interlock_ros.diagnostics import Reporter
from interlock_ros.drivers import Drivers
from interlock_ros.hardware import Guard, notes_folder
from interlock_ros.journal import Journal, Salvage
from interlock_ros.process import drain, ros_time, serve
from interlock_ros.roster import Roster
from interlock_ros.wire import QOS, Pacer, Wire, announce

if TYPE_CHECKING:
    from interlock_ros.nav2 import Nav2Link

WATCH = 0.25
"""Seconds of steady time between looks at a node's health, and at a clock that may have stalled."""
# Seconds by which a simulator's clock may lead. A motion must reach the HAL before its splice.
_LEAD = {Role.BRIDGE: 0.08, Role.EVIDENCE: 0.1}
_USUAL_LEAD = 0.015
_URGENT = {Certificate, Permit}
_SENSED = outputs(Role.PLANT)


class Shell(LifecycleNode):
    def __init__(self, role: Role) -> None:
        super().__init__(role.value)
        self._role = role
        self._core: Node | None = None
        self._failure: Exception | None = None
        self._begun: Any = None
        """Its announcement, once it has found the others and heard the clock."""
        self._copied_world = False
        self._early: deque[Record] = deque(maxlen=QOS.depth)
        self._ticked = self._watched = self._heard_at = self._awake = -math.inf
        self._drivers: Drivers | None = None
        self._guard: Guard | None = None
        self._roster = Roster.inherited()
        self._journal: Journal | None = None
        self._salvage: Salvage | None = None
        self._nav2: Nav2Link | None = None
        self._entities: list[Any] = []
        self._pacer = Pacer(self, role, _LEAD.get(role, _USUAL_LEAD))
        self._reporter = Reporter(self, role)
        defaults = {"scene": "", "key": "", "run": "", "annex": False, "autostart": True}
        for name, default in defaults.items():
            self.declare_parameter(name, default)

    def serve(self, executor: Executor, stopping: Callable[[], bool]) -> None:
        if self._setting("autostart"):
            for transition in (self.trigger_configure, self.trigger_activate):
                transition()
                if self._failure:
                    raise self._failure
        # Collections then skip all that start-up made, and no longer pause a message for long.
        gc.freeze()
        simulated, wait = self._setting("use_sim_time"), 0.0
        while not stopping():
            executor.spin_once(wait)
            self._attend(executor)
            wait = TICK
            if self._begun and not simulated:
                wait = min(max(self._ticked + TICK - ros_time(self), 0.0), TICK)
        # Under `ros2 launch` all nodes are stopped at once, and the record wants their last words.
        deadline = time.monotonic() + (2.0 if self._role is Role.EVIDENCE else 0.0)
        while time.monotonic() < min(deadline, self._heard_at + 0.2):
            executor.spin_once(0.05)
        self.trigger_shutdown()
        if self._journal:
            self._journal.close()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return self._attempt(self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return self._attempt(self._activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return self._attempt(self._deactivate)

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        return self._attempt(self._deactivate)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        for destroy, entity in self._entities:
            destroy(entity)
        return TransitionCallbackReturn.SUCCESS

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        # rclpy would swallow the exception without a word.
        try:
            step()
        except Exception as error:
            self._failure = error
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        for name in ("scene", "key", "run"):
            if not self._setting(name):
                raise InputError(f"{self._role}: the parameter `{name}` is not set")
        self._scene = load_scene(self._setting("scene")).without_sim()
        if self._role is Role.HAL:
            self._guard = Guard(self, self._scene)
        self._key = Key.load(Path(self._setting("key")))
        before = {*self.publishers, *self.subscriptions}
        if self._roster and self._role is not Role.EVIDENCE:
            self._journal = Journal(self._roster.folder)
        self._wire = Wire(self, outputs(self._role), self._journal)
        self._listened_at = time.monotonic()
        self._wire.listen(inputs(self._role), self._receive)
        self._drivers = Drivers(self, self._role, self._scene, self._receive)
        if self._role is Role.GATE and Domain.BASE in self._scene.domains:
            from interlock_ros.nav2 import Nav2Link

            self._nav2 = Nav2Link(self, self._scene)
        self._entities = [
            *((self.destroy_publisher, one) for one in self.publishers if one not in before),
            *((self.destroy_subscription, one) for one in self.subscriptions if one not in before),
        ]
        if self._journal:
            self._entities.append((Journal.close, self._journal))
        if self._drivers.grippers:
            self._entities.append((type(self._drivers.grippers).destroy, self._drivers.grippers))
        if self._nav2:
            self._entities.append((type(self._nav2).destroy, self._nav2))
        if self._role is Role.GATE and Domain.ARM in self._scene.domains:
            from interlock_ros.action import ExecuteServer
            from interlock_ros.follow import FollowServer

            for server in (ExecuteServer, FollowServer):
                self._entities.append((server.destroy, server(self, self._scene)))

    def _activate(self) -> None:
        if self._guard:
            # A node may have stood configured for longer than a pass lasts.
            self._guard = Guard(self, self._scene)
        self._boot()

    def _boot(self) -> None:
        run, annex = Path(self._setting("run")), self._setting("annex")
        self._core = build(self._role, self._scene, self._key, run, annex, notes_folder(self))
        if self._roster and self._role is Role.EVIDENCE:
            # Records have queued up while the core was built.
            since = max(self._listened_at, self._watched)
            self._salvage = Salvage(self._roster.folder, self._core.heard, since)
        self._awake = time.monotonic()

    def _overslept(self, decided: float = math.inf) -> bool:
        """Make a HAL that was held up start afresh, as if it had died, and say whether it was.

        The motors have braked by then, and would leap to catch up with a command that was `decided`
        a lease ago. The steady clock is asked too: a simulator's may not have been heard since.
        """
        if self._role is not Role.HAL or not self._core:
            return False
        before, self._awake = self._awake, time.monotonic()
        late = ros_time(self) - decided > self._scene.lease
        if not late and self._awake - before <= MAX_STALL:
            return False
        self.get_logger().warning("this process was held up, so the HAL starts afresh")
        self._boot()
        return True

    def _deactivate(self) -> None:
        self._collect()
        if self._begun:
            self.destroy_publisher(self._begun)
        core, self._core, self._begun = self._core, None, None
        self._early.clear()
        if core:
            self._run(core.close)
            self._pacer.leave()

    def _receive(self, record: Record) -> None:
        self._heard_at = time.monotonic()
        if isinstance(record, WorldRequest) or (
            isinstance(record, WorldUpdate) and record.snapshot
        ):
            self._copied_world = True
        if self._guard and self._guard.problem and isinstance(record, Permit):
            return  # With no new permit, the braking tail runs.
        if self._core and self._begun:
            if self._salvage and isinstance(record, Sealed):
                # What is missing goes first, and so do a node's last before its successor's.
                heard = self._core.heard(record)
                if not heard or record.seq > heard + 1:
                    self._collect()
                if self._salvage.has_overtaken(record):
                    return
            self._run(partial(self._core.handle, record))
        elif self._core and not isinstance(record, _SENSED):
            # A sensor reports again, but a chunk or a stop may be sent only once.
            self._early.append(record)

    def _collect(self) -> None:
        if self._salvage and self._core and self._begun:
            for record in self._salvage.collect():
                self._run(partial(self._core.handle, record))

    def _run(self, step: Callable[[float], list[Record]]) -> None:
        """Give a method of the core the time, and publish what it returns."""
        now = ros_time(self)
        records = step(now)
        if any(isinstance(one, Trajectory | Velocity) for one in records) and self._overslept(now):
            return
        # Each message wakes its readers, so those that the motors wait for go first.
        sent = []
        for record in sorted(records, key=lambda one: type(one) not in _URGENT):
            if isinstance(record, Trajectory) and self._drivers:
                self._drivers.command(record)
            elif isinstance(record, Velocity) and self._drivers:
                self._drivers.drive(record)
            else:
                sent.append(record)
        self._wire.publish(*sent)
        if self._nav2:
            for record in sent:
                self._nav2.take(record)

    def _attend(self, executor: Executor) -> None:
        """Do what has fallen due."""
        self._overslept()
        now, steady = ros_time(self), time.monotonic()
        watch = steady - self._watched > WATCH
        if self._core and not self._begun and not self._wire.unheard():
            self._pacer.reached(now, repeat=True)
            # Under a simulator, zero means that /clock has not been heard yet.
            self._begun = announce(self) if now > 0 else None
            while self._begun and self._early:
                self._receive(self._early.popleft())
        due = watch or not 0 <= now - self._ticked < TICK - 1e-6
        if due or (self._drivers and self._drivers.waiting):
            # Feedback that waited in a queue while this process was slow is not lost feedback.
            drain(executor)
            if self._drivers:
                self._drivers.deliver()
        if watch:
            self._collect()
        if due and self._core and self._begun:
            self._ticked = now
            self._run(partial(self._core.tick, steady=time.monotonic()))
            if self._nav2:
                self._nav2.tick(now)
            self._pacer.reached(now, repeat=watch)
        if watch:
            self._watched = steady
            if self._copied_world:
                # glibc would keep the working memory of a snapshot: tens of megabytes.
                self._copied_world = False
                ctypes.CDLL(None).malloc_trim(0)
            if self._journal:
                self._journal.trim()
            if self._guard:
                self._guard.watch()
            self._diagnose(ros_time(self))

    def _diagnose(self, now: float) -> None:
        if not self._core:
            health = False, "not active"
        elif not self._begun:
            health = False, f"waiting for {', '.join(self._wire.unheard()) or '/clock'}"
        elif self._guard and self._guard.problem:
            health = False, self._guard.problem
        elif self._drivers and (problems := self._drivers.problems):
            health = False, "; ".join(f"{topic}: {why}" for topic, why in problems.items())
        else:
            health = self._core.health(now)
        self._reporter.report(*health)

    def _setting(self, name: str) -> Any:
        return self.get_parameter(name).value


if __name__ == "__main__":
    serve(sys.argv[1], lambda: Shell(Role(sys.argv[1])))
