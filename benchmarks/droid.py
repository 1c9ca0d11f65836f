"""Runs teleoperated DROID commands through the five nodes and a simulated Panda.

    python -m benchmarks.droid FOLDER [--json]

FOLDER holds `episode*_commanded.csv`: a time column and seven joint columns, at 15 Hz. The scene
is declared clear and has no floor. Each episode is sent in three ways, and the simulator's truth
gives how far the fingertips strayed from the commanded path and how much longer they took. For
comparison, the whole episode is also given straight to the same servos, with no gate.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from interlock.arrays import Array
from interlock.client import Arm
from interlock.config.scene import Scene, parse_scene
from interlock.pipeline import Pipeline
from interlock.records import Cause, Progress
from interlock_sim.kinematics import Kinematics
from interlock_sim.plant import MujocoPlant
from interlock_sim.rigs import DirectArm
from interlock_sim.truth import Truth

DT = 1 / 15
FINGERTIPS = np.array([0.0, 0.0, 0.1034, 1.0])
Wait = Callable[[Arm, int, float], None]
"""Waits until the next chunk is to be sent, given the last one's rows and when they were due."""


def by_clock(arm: Arm, rows: int, due: float) -> None:
    arm.sleep(due - arm.now())


def when_done(arm: Arm, rows: int, due: float) -> None:
    arm.wait()


WAYS: dict[str, tuple[int, Wait | None]] = {
    "8 rows, by the clock": (8, by_clock),
    "8 rows, each when the last is done": (8, when_done),
    "1 row, by the clock": (1, by_clock),
    "gate off": (0, None),
}


def gated(
    scene: Scene, plant: MujocoPlant, rows: Array, names: tuple[str, ...], size: int, wait: Wait
) -> tuple[float, int]:
    """The seconds that the rows took, and how often they were stopped."""
    stops = 0
    with closing(Pipeline(scene, plant)) as pipeline, Arm(pipeline, scene) as arm:
        began = arm.now()
        for first in range(1, len(rows), size):
            chunk = rows[first : first + size]
            arm.send(chunk, DT, names)
            wait(arm, len(chunk), began + (first - 1 + len(chunk)) * DT)
            stops += arm.receipt.cause is not Cause.NONE
        stops += arm.wait().progress is not Progress.DONE
        return arm.now() - began, stops


def direct(plant: MujocoPlant, rows: Array) -> tuple[float, int]:
    arm, seconds = DirectArm(plant), (len(rows) - 1) * DT
    arm.send(np.column_stack((rows, np.full(len(rows), plant.state.positions[-1])))[1:], dt=DT)
    arm.sleep(seconds + 0.1)
    return seconds, 0


def run(file: Path, size: int, wait: Wait | None) -> dict[str, float]:
    table = np.genfromtxt(file, delimiter=",", names=True)
    names = table.dtype.names[1:]
    rows = np.column_stack([table[name] for name in names])
    start = dict(zip(names, rows[0].tolist(), strict=True))
    everywhere = {"lower": [-2, -2, -2], "upper": [2, 2, 2]}
    scene = parse_scene({"robot": "panda", "clear": [everywhere], "sim": {"start": start}})
    with tempfile.TemporaryDirectory() as folder:
        with closing(MujocoPlant(scene, 0, Path(folder))) as plant:
            seconds, stops = (
                gated(scene, plant, rows, names, size, wait) if wait else direct(plant, rows)
            )
        truth = Truth.load(Path(folder))

    robot = scene.load_robot()
    kinematics = Kinematics(robot, np.eye(4))

    def tips(path: Array, pieces: int) -> Array:
        """Along straight lines between rows, closely enough to stand for the whole path."""
        places = np.linspace(0, len(path) - 1, pieces * (len(path) - 1) + 1)
        fine = np.tile(robot.home, (len(places), 1))
        for joint in range(len(names)):
            fine[:, joint] = np.interp(places, np.arange(len(path)), path[:, joint])
        points = np.array([(kinematics.pose(q, "panda_hand") @ FINGERTIPS)[:3] for q in fine])
        return np.linspace(points[:-1], points[1:], 30).reshape(-1, 3)

    asked = tips(rows, 8)

    def strayed(path: Array) -> float:
        """Millimetres, taken both ways so that a cut corner counts too."""
        ran = tips(path, 1)
        return 1000 * max(KDTree(asked).query(ran)[0].max(), KDTree(ran).query(asked)[0].max())

    return {
        "commanded_mm": strayed(truth.target),
        "measured_mm": strayed(truth.q),
        "slower": seconds / ((len(rows) - 1) * DT) - 1,
        "stops": stops,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    files = sorted(arguments.folder.glob("episode*_commanded.csv"))
    if not files:
        parser.error(f"{arguments.folder} holds no episode*_commanded.csv")
    results = {way: [run(file, *how) for file in files] for way, how in WAYS.items()}
    if arguments.json:
        print(json.dumps(results))
        return
    for way, episodes in results.items():
        print(f"{way}: {sum(episode['stops'] for episode in episodes)} stops")
        for key, style in (("commanded_mm", "6.2f"), ("measured_mm", "6.2f"), ("slower", "6.1%")):
            print(f"  {key:12}", *(format(episode[key], style) for episode in episodes))


if __name__ == "__main__":
    main()
