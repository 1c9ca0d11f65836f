"""Gates a Gymnasium environment, with no ROS: `python examples/gymnasium_env.py`."""

from pathlib import Path

import gymnasium
import numpy as np

import interlock
from interlock.policy.gym import Gated

HERE = Path(__file__).parent
CONTRACT = interlock.Contract(
    rate=20,
    actions=[
        # Up to 20 mm a step, with the hand kept level.
        {
            "mode": "cartesian_delta",
            "link": "panda_hand",
            "rotation": "held",
            "saturation": [-1, 1],
            "scale": 0.02,
        }
    ],
)


class Panda(gymnasium.Env):
    """Stands in for your simulator. It takes joint targets, and observes joint positions."""

    def __init__(self):
        self.robot = interlock.load_robot("panda")
        self.action_space = gymnasium.spaces.Box(self.robot.lower, self.robot.upper, dtype=float)
        self.observation_space = self.action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.q = self.robot.home.copy()
        return self.q, {}

    def step(self, action):
        self.q = self.q + 0.9 * (action - self.q)
        return self.q, 0.0, False, False, {}


def make():
    return Gated(Panda(), HERE / "panda_cell.yaml", joints=lambda q: q, contract=CONTRACT)


if __name__ == "__main__":
    with make() as env:
        env.reset(seed=0)
        for _ in range(60):
            *_, info = env.step(np.array([0.0, 0.5, 0.0]))  # Straight at the post.
        print(f"{info['receipt'].progress}: {info['receipt'].message}")
