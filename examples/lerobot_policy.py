"""Runs a LeRobot-shaped policy through the gate: `python examples/lerobot_policy.py`.

Put your policy, with its pre- and post-processors, in place of `Nod`, and your camera in place of
`grab`. Nothing here imports LeRobot.
"""

from pathlib import Path

import numpy as np

import interlock

HERE = Path(__file__).parent
ROWS_PER_QUERY = 25


def run(scene, policy, grab, queries, via=None):
    with interlock.connect(scene, via, contract=HERE / "lerobot_so101.yaml") as arm:
        for _ in range(queries):
            seen = arm.observe({"observation.images.front": grab(arm.now())})
            batch = {name: leaf[None] for name, leaf in seen.leaves.items()}
            arm.send(policy.predict_action_chunk(batch))  # (1, steps, 6)
            arm.sleep(ROWS_PER_QUERY / arm.contract.rate)
        return arm.wait()


class Nod:
    """Goes to a fixed pose, in degrees and with the gripper from 0 to 100."""

    goal = np.array([30.0, -20.0, 15.0, 25.0, 40.0, 10.0])

    def predict_action_chunk(self, batch):
        state = batch["observation.state"][0]
        return np.linspace(state, self.goal, 51)[None, 1:].astype(np.float32)


def grab(now):
    """An image, and when it was captured."""
    return np.zeros((3, 480, 640), np.float32), now


if __name__ == "__main__":
    print(run(HERE / "so101_cell.yaml", Nod(), grab, queries=3).progress)
