import numpy as np
import pytest
from support.descriptions import pieces_of

import interlock
from interlock import InputError, load_robot

PANDA = "mounts: [{robot: panda}]\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "robot.yaml").write_text(text)
        return load_robot(tmp_path / "robot.yaml")

    return load


def verdict(robot, q):
    world = interlock.World(robot)
    world.declare_clear([-3] * 3, [3] * 3)
    return interlock.Kernel(robot, world).check_path([q])


def test_a_tool_is_a_link_that_can_hit_the_arm(load):
    robot = load(
        PANDA + "tools:\n  - {name: probe, link: panda_hand, cylinder: {radius: 0.01, length: 0.3},"
        " pose: {position: [0, 0, 0.25]}}"
    )
    assert pieces_of(robot, "probe")[0][:, 2].max() == pytest.approx(0.4)
    folded = [0, -0.3, 0, -2.6, 0, 1.45, 0.8, 0.04]
    assert verdict(load_robot("panda"), folded).outcome == "clear"
    hit = verdict(robot, folded)
    assert hit.outcome == "blocked"
    assert "probe" in (hit.part, hit.other)


def test_two_arms_are_checked_against_each_other(load):
    robot = load(
        "mounts:\n  - {robot: panda, prefix: a_}\n"
        "  - {robot: panda, prefix: b_, pose: {position: [1.1, 0, 0], rpy: [0, 0, 3.1416]}}"
    )
    assert len(robot.joint_names) == 16
    assert [gripper.hand for gripper in robot.grippers] == ["a_panda_hand", "b_panda_hand"]
    assert verdict(robot, robot.home).outcome == "clear"
    hit = verdict(robot, [0, 0, 0, -1.57, 0, 1.57, 0.8, 0.04] * 2)
    assert hit.outcome == "blocked"
    assert {hit.part[:2], hit.other[:2]} == {"a_", "b_"}


def test_a_locked_joint_and_its_mimic_stay_where_they_are_put(load):
    panda = load_robot("panda")
    description = f"description: {panda.description}\n"
    robot = load(
        description + "joints: {panda_finger_joint1: {locked: 0.03}, panda_joint3: {locked: 1}}"
    )
    assert len(robot.joint_names) == 6
    q = np.array([0.1, 0.2, 1.0, -2.0, 0.3, 1.0, 0.4, 0.03])
    np.testing.assert_allclose(robot.poses(np.delete(q, [2, 7])), panda.poses(q), atol=1e-12)


def test_a_file_adds_to_the_settings_of_a_robot_that_it_mounts(load):
    robot = load(PANDA + "joints: {panda_joint2: {max_velocity: 0.5}}")
    assert (robot.max_velocity[1], robot.max_acceleration[1]) == (0.5, 7.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "description: missing"),
        ("descripton: a.urdf", "descripton: unknown key.*did you mean 'description'.*srdf"),
        ("description: gone.urdf", "description: cannot find .*gone.urdf"),
        ("mounts: [{robot: robot.yaml}]", "nested more than 4 deep"),
        ("mounts: [{robot: pnda}]", r"mounts\[0\].robot: .*panda, .*so101, .*ur5"),
        ("mounts: [{robot: panda}, {robot: panda}]", r"mounts\[1\]: .*two links.*prefix"),
        (PANDA + "joints: {joint1: {home: 0}}", "joints.joint1: unknown joint.*panda_joint7"),
        (PANDA + "joints: {panda_joint4: {home: 0}}", "joints.panda_joint4: home should be from"),
        (PANDA + "joints: {panda_joint1: {upper: 170}}", "joints.panda_joint1: upper .*2.8973"),
        (PANDA + "joints: {panda_joint1: {max_velocity: 0}}", "max_velocity: should be greater"),
        (
            PANDA + "joints: {panda_joint2: {home: 0.8}, panda_joint4: {home: -3}}",
            "at home, .* touch",
        ),
        (PANDA + "tools: [{name: t, link: hand, sphere: 1}]", r"tools\[0\]: unknown link 'hand'"),
        (PANDA + "skip_pairs: [[panda_hand, x]]", r"skip_pairs\[0\]: unknown link 'x'"),
        (PANDA + "split: [x]", "split: unknown link 'x'"),
        (
            PANDA + "grippers: [{joint: panda_finger_joint1, hand: panda_hand,"
            " fingers: [panda_leftfinger], open: 0.08, closed: 0}]",
            r"grippers\[0\]: open should be from 0 to 0.04",
        ),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_key(load, text, message):
    with pytest.raises(InputError, match=f"robot.yaml: .*{message}") as caught:
        load(text)
    assert "\n" not in str(caught.value)
