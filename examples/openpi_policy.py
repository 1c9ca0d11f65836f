"""Runs an openpi-shaped DROID policy through the gate: `python examples/openpi_policy.py`.

Put `openpi_client`'s `WebsocketClientPolicy` in place of `Turn`, and your cameras in place of
`grab`. Nothing here imports openpi.
"""

from pathlib import Path

import numpy as np

import interlock

HERE = Path(__file__).parent
ROWS_PER_QUERY = 8


def run(scene, policy, grab, prompt, queries, via=None):
    with interlock.connect(scene, via, contract=HERE / "openpi_droid.yaml") as arm:
        for _ in range(queries):
            seen = arm.observe(grab(arm.now()))
            due = arm.now() + ROWS_PER_QUERY / arm.contract.rate
            # The rows after the eighth keep the arm moving until the next answer has come.
            arm.send(policy.infer(seen.leaves | {"prompt": prompt})["actions"])
            arm.sleep(due - arm.now())
        return arm.wait()


class Turn:
    """Turns the base, with the gripper open, whatever is in the way."""

    def infer(self, observation):
        return {"actions": np.tile([0.6, 0, 0, 0, 0, 0, 0, 0], (10, 1))}


def grab(now):
    """Each image, and when it was captured."""
    image = np.zeros((224, 224, 3), np.uint8)
    return {
        f"observation/{name}_left": (image, now) for name in ("exterior_image_1", "wrist_image")
    }


if __name__ == "__main__":
    receipt = run(HERE / "panda_cell.yaml", Turn(), grab, "turn left", queries=5)
    print(f"{receipt.progress}: {receipt.message}")
