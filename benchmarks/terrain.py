"""Times the rover's observation, and runs its scene over seeds with each profile."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from interlock import load_scene
from interlock.config.scene import Scene
from interlock.config.terrain import PROFILES
from interlock.policy.adapter import Adapter
from interlock.policy.observations import pack
from interlock.records import STILL, HeightMap, JointState
from interlock.terrain.hold import Hold
from interlock_sim.terrain.plant import Mapper
from interlock_sim.terrain.run import run_terrain


def observation_ms(scene: Scene, side: int, profile: str) -> float:
    """The median CPU time from a mapper's record to the packed vector."""
    ground = np.random.default_rng(0).uniform(-0.1, 0.1, (side, side))
    truth = HeightMap(0.0, np.full(2, -2.0), 4 / side, ground, np.ones(3), STILL, ground)
    sensed = Mapper(PROFILES[profile].model_copy(update={"dropped": 0.0}), 0).sense(truth, 0)
    observer, state = Adapter(scene, scene.contract).observer, JointState(0.0, (), np.empty(0))
    times = []
    for _ in range(100):
        hold, began = Hold(scene.contract), time.process_time()
        hold.take(sensed, 0.0)
        pack(observer.leaves(state, {}, 0.0, hold.current(0.0)))
        times.append(time.process_time() - began)
    return 1000 * float(np.median(times))


def grade(scene: Scene, profile: str, seeds: range) -> str:
    terrain = scene.contract.terrain.model_copy(update={"profile": PROFILES[profile]})
    contract = scene.contract.model_copy(update={"terrain": terrain})
    scene, reports = scene.model_copy(update={"contract": contract}), []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            reports.append(run_terrain(scene, seed, Path(folder), picture=False).to_json())
    gains = [1 - one["misplaced_after"] / one["misplaced_before"] for one in reports]
    passed = sum(one["result"] == "pass" for one in reports)
    return (
        f"{terrain.profile}: {passed} of {len(seeds)} pass; "
        f"{sum(one['unpermitted_contacts'] for one in reports)} contacts; "
        f"{min(gains):.0%} to {max(gains):.0%} of the misplaced soil put right; "
        f"oldest map {max(one['oldest_map'] for one in reports):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="for each profile, from seed 200")
    runs, scene = parser.parse_args().runs, load_scene("rover")
    for side in (100, 316, 1000):
        times = (f"{name} {observation_ms(scene, side, name):.2f} ms" for name in PROFILES)
        print(f"{side}×{side} cells: {', '.join(times)}")
    for profile in PROFILES if runs else ():
        print(grade(scene, profile, range(200, 200 + runs)))


if __name__ == "__main__":
    main()
