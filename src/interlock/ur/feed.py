"""RTDE samples as joint states on this machine's clock."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from interlock.errors import InputError
from interlock.records import JointState
from interlock.robot.model import Robot
from interlock.ur import rtde

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
DRIFT = 1e-4
"""The most that the two clocks are taken to part, in seconds each second."""


class Feed:
    """Reads in a thread, since a controller drops a reader that falls behind."""

    def __init__(self, robot: Robot, host: str, port: int) -> None:
        self._names = robot.joint_names
        if len(self._names) != len(JOINTS) or not all(
            name.endswith(f"{joint}_joint") for name, joint in zip(self._names, JOINTS, strict=True)
        ):
            raise InputError(
                f"RTDE gives a UR's six joints, but {robot.name} has {', '.join(self._names)}; "
                "set `locked` for any others in the robot file"
            )
        self.problem = ""
        """Why the samples ended, if they did."""
        self._states: SimpleQueue[JointState] = SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._read, args=(host, port), daemon=True)

    def poll(self, wait: float = 0.0) -> list[JointState]:
        if not self._thread.ident:
            self._thread.start()
        states = []
        with suppress(Empty):
            states.append(self._states.get(timeout=wait))
            while True:
                states.append(self._states.get_nowait())
        return states

    def listen(self, seconds: float, receive: Callable[[JointState, float], None]) -> float:
        """Pass on samples until the time is up, they end, or Ctrl-C. Returns the time then."""
        end = time.monotonic() + seconds
        with suppress(KeyboardInterrupt):
            while time.monotonic() < end and not (self.problem and self._states.empty()):
                for state in self.poll(0.05):
                    receive(state, state.stamp)
        return time.time()

    def close(self) -> None:
        self._closed = True

    def _read(self, host: str, port: int) -> None:
        offset = math.inf
        try:
            for stamp, q in rtde.joints(host, port):
                if self._closed:
                    return
                # The sample that came soonest shows best how the clocks stand.
                offset = min(offset + DRIFT / rtde.RATE, time.time() - stamp)
                self._states.put(JointState(stamp + offset, self._names, q))
        except (OSError, InputError) as error:
            self.problem = f"{host}:{port}: {getattr(error, 'strerror', None) or error}"
