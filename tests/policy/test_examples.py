import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from examples import gymnasium_env, lerobot_policy, openpi_policy
from support.cell import Cell, open_scene

from interlock import load_contract, load_robot, load_scene
from interlock.policy.actions import Actions, Start
from interlock.policy.gym import Gated
from interlock.records import Cause, Progress

HERE = openpi_policy.HERE
PANDA = load_robot("panda")


def hand(rows):
    return PANDA.pose(rows, "panda_hand")[..., :3, 3]


def test_a_lerobot_policy_works_in_degrees():
    cell = Cell(load_scene(HERE / "so101_cell.yaml"))
    receipt = lerobot_policy.run(cell.scene, lerobot_policy.Nod(), lerobot_policy.grab, 2, cell)
    assert receipt.progress is Progress.DONE
    # 10 of 100 along a jaw that travels from -10° to 100°.
    assert np.degrees(cell.q) == pytest.approx([30, -20, 15, 25, 40, 1], abs=0.5)


def test_an_openpi_policy_is_stopped_at_the_post():
    scene = load_scene(HERE / "panda_cell.yaml").model_copy(update={"hold_limit": 0.2})
    cell = Cell(scene)
    receipt = openpi_policy.run(scene, openpi_policy.Turn(), openpi_policy.grab, "", 4, cell)
    assert (receipt.progress, receipt.cause) == (Progress.BLOCKED, Cause.FIXTURE)
    assert 0.2 < cell.q[0] < 0.7


@pytest.fixture(scope="module")
def episodes():
    """For each, the measured rows and the actions that DROID's controller was given."""
    if not (data := os.environ.get("INTERLOCK_EXTERNAL_DATA")):
        pytest.skip("INTERLOCK_EXTERNAL_DATA does not name the folder with the DROID episodes")
    found = []
    for file in sorted(Path(data, "droid").glob("*_measured.csv")):
        commanded = file.with_name(file.name.replace("measured", "commanded"))
        real, asked = (np.loadtxt(f, delimiter=",", skiprows=1)[:, 1:] for f in (file, commanded))
        wide = np.zeros((len(real), 1))
        found.append((np.hstack((real, wide + 0.04)), np.hstack(((asked - real) / 0.2, wide))))
    assert len(found) == 7
    return found


def test_droid_actions_give_the_real_hands_path_only_with_the_response(episodes):
    contract = load_contract(HERE / "openpi_droid.yaml")
    naive = contract.actions[0].model_copy(update={"response": 1.0}), contract.actions[1]

    def misses(contract):
        actions, found = Actions(contract, PANDA), []
        for real, given in episodes:
            for at in range(0, len(real) - 8, 8):
                rows = actions.rows(
                    actions.values(given[at : at + 8]), 1, Start(real[at], real[at])
                )
                found.append(np.linalg.norm(hand(rows[-1]) - hand(real[at + 8])))
        return np.percentile(found, [50, 95])

    ours, theirs = misses(contract), misses(contract.model_copy(update={"actions": naive}))
    print(f"mm after 8 rows, median and 95th: {1000 * ours} against {1000 * theirs}")
    assert (ours < [0.025, 0.08]).all() and (theirs > 5 * ours).all()


class Operator:
    """Aims at a recorded operator's commands, from where it sees the arm, as DROID's arm would."""

    def __init__(self, commands):
        self.commands, self.seen = commands, []

    def infer(self, observation):
        at, actions = 8 * len(self.seen), []
        q = np.append(observation["observation/joint_position"], 0.04)
        self.seen.append(q)
        for command in self.commands[at : at + 10]:
            actions.append((command - q) / 0.2)
            q = q + 0.22 * (command - q).clip(-0.2, 0.2)
        return {"actions": np.array(actions)}


def test_the_openpi_example_retraces_the_droid_episodes(episodes):
    misses = []
    for real, given in episodes:
        policy, queries = Operator(real + 0.2 * given), (len(real) - 2) // 8
        cell = Cell(open_scene(), q=real[0])
        receipt = openpi_policy.run(cell.scene, policy, openpi_policy.grab, "", queries, cell)
        assert receipt.progress is Progress.DONE
        misses.append(np.linalg.norm(hand(policy.seen) - hand(real[: 8 * queries : 8]), axis=1))
    medians = np.array([np.median(one) for one in misses])
    print(f"median mm from the real hand: {(1000 * medians).round()}")
    assert np.median(medians) < 0.03 and medians.max() < 0.09


class Counted(gymnasium.Wrapper):
    steps, push = 0, 0.0

    def step(self, action):
        self.steps += 1
        return self.env.step(action + self.push)


def test_a_gated_environment_steps_once_a_step_and_stops_short_of_the_post():
    inner = Counted(gymnasium_env.Panda())
    with Gated(
        inner, HERE / "panda_cell.yaml", lambda q: q, contract=gymnasium_env.CONTRACT
    ) as env:
        assert env.action_space == gymnasium.spaces.Box(-1, 1, (3,))
        ends = []
        for _ in range(2):
            env.reset(seed=0)
            for _ in range(30):
                q, _, _, truncated, info = env.step(np.array([0, 0.5, 0]))
            ends.append(q)
    assert inner.steps == 60 and np.array_equal(*ends)
    assert info["receipt"].cause is Cause.FIXTURE and not truncated
    assert 0.05 < hand(q)[1] < 0.13


def test_a_fault_truncates_the_episode_and_reset_recovers():
    inner = Counted(gymnasium_env.Panda())
    with Gated(inner, open_scene(), lambda q: q, 0.05) as env:
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(PANDA.home)
        env.reset()
        inner.push = 0.1
        *_, truncated, info = [env.step(PANDA.home) for _ in range(5)][-1]
        assert truncated and "ownership ended" in info["fault"]
        inner.push = 0.0
        env.reset()
        assert not any(env.step(PANDA.home)[3] for _ in range(5))


def test_the_gymnasium_example_needs_neither_ros_nor_the_simulator():
    code = f"""
import runpy, sys
sys.modules.update(rclpy=None, interlock_ros=None, interlock_sim=None, mujoco=None)
runpy.run_path({str(HERE / "gymnasium_env.py")!r}, run_name="__main__")
"""
    assert "would touch post" in subprocess.check_output([sys.executable, "-c", code], text=True)
