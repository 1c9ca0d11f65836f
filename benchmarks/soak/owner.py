"""A policy that keeps trying to hit things, and an operator who approves every recovery."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from interlock import AuthorityError, operator
from interlock.authority.key import Key
from interlock.client import Arm
from interlock.config.scene import Scene
from interlock.records import Progress
from interlock.transport import Transport

DT = 1 / 30
SPEED = 0.7
"""rad/s of the fastest joint."""
REACH = np.array([1.7, 0.45, 0.3, 0.4, 0.6, 0.4, 0.8, 0.0])
"""How far from home each joint's goals lie. The first reaches through the wall and the post."""
PATIENCE = 2.0
"""Simulated seconds that it waits for a node, before it claims the arm afresh."""


class Owner:
    def __init__(self, link: Transport, scene: Scene, key: Key, seed: int) -> None:
        self.endings: Counter[str] = Counter()
        """Why each turn as owner ended, or never began."""
        self._link, self._scene, self._key = link, scene, key
        self._home, self._random = scene.load_robot().home, np.random.default_rng(seed)

    def work(self, until: Callable[[], bool]) -> None:
        while not until():
            try:
                operator.approve(self._link, self._key, timeout=PATIENCE)
                with Arm(self._link, self._scene, policy="soak", timeout=PATIENCE) as arm:
                    while not until():
                        self._wander(arm)
            except AuthorityError as error:
                self.endings[error.cause] += 1

    def _wander(self, arm: Arm) -> None:
        """Head for a random place, and give up soon after anything holds the arm."""
        # U-shaped, so that many goals lie far out.
        offsets = REACH * (2 * self._random.beta(0.5, 0.5, len(REACH)) - 1)
        start, goal = arm.observe().positions, self._home + offsets
        seconds = np.abs(goal - start).max() / SPEED
        receipt = arm.send(np.linspace(start, goal, 2 + int(seconds / DT))[1:], DT)
        # Most chunks are replaced on the way, as a policy's are.
        end = arm.now() + seconds * self._random.uniform(0.5, 1.3)
        while arm.now() < end:
            arm.sleep(0.2)
            receipt = arm.receipt or receipt
            if receipt.progress not in (Progress.PENDING, Progress.RUNNING):
                break
