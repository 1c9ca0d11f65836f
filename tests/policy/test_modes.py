"""Each mode against MuJoCo's kinematics, and then through the five nodes."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.cell import Cell, open_scene

from interlock import Contract, InputError, connect, load_robot
from interlock.policy.actions import Actions, Start
from interlock.records import Cause, Chunk, Progress
from interlock.robot.transforms import from_rpy
from interlock_sim.kinematics import Kinematics

PANDA = load_robot("panda")
ARM = PANDA.joint_names[:7]
BASE = from_rpy((0.5, -0.2, 0.1), (0.1, 0.0, 1.0))
TOOL = {"position": [0.0, 0.0, 0.1], "rpy": [0.0, 0.0, 0.5]}
POST = {"name": "post", "box": [0.05, 0.05, 0.8], "pose": {"position": [0.3, 0.3, 0.4]}}


def convert(action, numbers, robot=PANDA, dt=0.1, observed=None):
    actions = Actions(Contract(rate=1 / dt, actions=[action]), robot, BASE)
    start = Start(robot.home, robot.home if observed is None else observed)
    return actions.rows(actions.values(numbers), dt, start)


def poses(rows, robot=PANDA, link="panda_hand", base=None, tool=None):
    kinematics = Kinematics(robot, base)
    offset = from_rpy(tool["position"], tool["rpy"]) if tool else np.eye(4)
    return np.array([kinematics.pose(q, link) @ offset for q in np.atleast_2d(rows)])


@pytest.mark.parametrize(
    ("action", "moves"),
    [
        ({"mode": "joint_position", "units": "deg", "scale": 9, "offset": 4}, np.radians([13, 22])),
        ({"mode": "joint_delta", "scale": 0.1}, [0.1, 0.3]),
        (
            {"mode": "joint_delta", "scale": 0.1, "saturation": [-1, 1], "response": 0.5},
            [0.05, 0.1],
        ),
        ({"mode": "joint_delta", "scale": 0.1, "relative_to": "observation"}, [0.6, 0.7]),
        ({"mode": "joint_velocity", "units": "deg/s"}, np.radians([0.1, 0.3])),
    ],
)
def test_joint_modes(action, moves):
    rows = convert(action | {"joints": "panda_joint3"}, [[1], [2]], observed=PANDA.home + 0.5)
    assert rows[:, 2] == pytest.approx(moves)
    assert (np.delete(rows, 2, axis=1) == np.delete(PANDA.home, 2)).all()


@pytest.mark.parametrize(("binary", "widths"), [(False, [0.04, 0.03, 0]), (True, [0.04, 0.04, 0])])
def test_a_gripper_may_count_either_way(binary, widths):
    action = {"mode": "gripper", "joints": PANDA.joint_names[7], "open": -1, "closed": 1}
    assert convert(action | {"binary": binary}, [[-1], [-0.5], [1]])[:, 7] == pytest.approx(widths)


@pytest.mark.parametrize(
    ("rotation", "spell"),
    [
        ("rotvec", lambda turn: turn.as_rotvec(degrees=True)),
        ("rpy", lambda turn: turn.as_euler("xyz", degrees=True)),
        ("quaternion_xyzw", lambda turn: -1.05 * turn.as_quat()),
        ("quaternion_wxyz", lambda turn: turn.as_quat(scalar_first=True)),
    ],
)
def test_poses_in_the_world_are_reached_without_a_jump(rotation, spell):
    path = np.linspace(PANDA.home, PANDA.home + np.array([2.5, 1, 0.2, 1, -1, 0.6, -2, 0]), 60)
    wanted = poses(path, base=BASE, tool=TOOL)
    numbers = np.hstack((1000 * wanted[:, :3, 3], spell(Rotation.from_matrix(wanted[:, :3, :3]))))
    action = {"mode": "cartesian_pose", "link": "panda_hand", "tool": TOOL, "frame": "world"}
    units = ["mm"] if "quat" in rotation else ["mm", "deg"]
    rows = convert(action | {"rotation": rotation, "units": units}, numbers)
    assert poses(rows, base=BASE, tool=TOOL) == pytest.approx(wanted, abs=1e-5)
    assert np.abs(np.diff(rows, axis=0)).max() < 0.15
    assert ((PANDA.lower <= rows) & (rows <= PANDA.upper)).all()


@pytest.mark.parametrize("frame", ["base", "world", "tool"])
@pytest.mark.parametrize(("mode", "share"), [("cartesian_delta", 1), ("cartesian_twist", 0.1)])
def test_steps_add_up_in_their_frame(frame, mode, share):
    action = {"mode": mode, "link": "panda_hand", "tool": TOOL, "frame": frame}
    rows = convert(action, np.tile([0, 0.005, 0, 0, 0.02, 0], (10, 1)) / share)
    before, after = poses([PANDA.home, rows[-1]], base=BASE, tool=TOOL)
    axis = {"base": BASE, "world": np.eye(4), "tool": before}[frame][:3, 1]
    assert after[:3, 3] - before[:3, 3] == pytest.approx(0.05 * axis, abs=1e-5)
    turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T)
    assert turn.as_rotvec() == pytest.approx(0.2 * axis, abs=1e-4)


def test_an_arm_with_five_joints_follows_positions_if_its_hand_may_turn():
    robot = load_robot("so101")
    action = {"mode": "cartesian_delta", "link": "gripper_link", "rotation": "free"}
    steps = np.tile([-0.003, 0.005, 0.0], (10, 1))
    ends = poses([robot.home, convert(action, steps, robot)[9]], robot, "gripper_link")[:, :3, 3]
    assert ends[1] - ends[0] == pytest.approx(steps.sum(axis=0), abs=1e-5)
    assert len(convert(action | {"rotation": "held"}, steps, robot)) < 10


@pytest.mark.parametrize("mode", ["torque", "joint_effort", "cartesian_wrench", "joint_postion"])
def test_an_unsupported_mode_is_refused_by_name(mode):
    cell = Cell()
    with connect(cell.scene, cell) as arm, pytest.raises(InputError, match=f"{mode}.*joint_delta"):
        arm.send(np.zeros(8), 0.1, mode=mode)
    assert not cell.all(Chunk)


@pytest.mark.parametrize("size", [1, 10])
def test_a_twist_covers_its_distance_row_by_row_as_in_chunks(size):
    cell = Cell(lag=0.04)
    with connect(cell.scene, cell) as arm:
        start = arm.now()
        for sent in range(size, 31, size):
            arm.send(
                np.tile([0.1, 0, -0.05, 0, 0, 0], (size, 1)).squeeze(),
                1 / 30,
                mode="cartesian_twist",
            )
            arm.sleep(start + sent / 30 - arm.now())
        assert arm.wait().progress is Progress.DONE
        assert arm.now() - start < 1.3
    path = poses(cell.plant.log)[:, :3, 3] - poses(PANDA.home)[0, :3, 3]
    assert path[-1] == pytest.approx([0.1, 0, -0.05], abs=1e-4)
    assert np.abs(path[:, 0] + 2 * path[:, 2]).max() < 0.001


def test_steps_do_not_pile_up_against_an_obstacle():
    cell = Cell(open_scene(fixtures=[POST]))
    with connect(cell.scene, cell) as arm:

        def push(speed, seconds):
            for _ in range(round(20 * seconds)):
                arm.send([0, speed, 0, 0, 0, 0], 0.05, mode="cartesian_twist")
                arm.sleep(0.05)
            return poses(cell.q)[0, 1, 3]

        stopped = push(0.25, 2.5)
        assert arm.receipt.cause is Cause.FIXTURE and 0.15 < stopped < 0.175
        assert push(-0.25, 0.6) < stopped - 0.08


def test_an_arm_that_cannot_keep_up_stops_soon_after_its_policy():
    cell = Cell()
    with connect(cell.scene, cell) as arm:
        for _ in range(10):
            arm.send([8.0], 0.05, ["panda_joint1"], mode="joint_velocity")
            arm.sleep(0.05)
        at = cell.q[0]
        assert arm.wait().progress is Progress.DONE
    assert at > 0.39 and cell.q[0] - at < 1.5  # All of the 4 rad would pass the joint's limit.
    assert np.diff(np.array(cell.plant.log)[:, 0]).min() > -1e-3


def test_a_chunk_runs_as_far_as_the_arm_reaches_and_ends_as_blocked():
    cell = Cell()
    with connect(cell.scene, cell) as arm:
        arm.send(np.tile([0.02, 0, 0, 0, 0, 0], (50, 1)), 0.05, mode="cartesian_delta")
        receipt = arm.wait()
        assert (receipt.progress, receipt.cause) == (Progress.BLOCKED, Cause.UNREACHABLE)
        moved = poses(cell.q)[0, :3, 3] - poses(PANDA.home)[0, :3, 3]
        assert moved == pytest.approx([0.02 * receipt.rows_run, 0, 0], abs=0.002)
        assert 0.3 < moved[0] < 0.55
        arm.send([5, 5, 5, 0, 0, 0], 0.05, mode="cartesian_pose")
        assert (arm.wait().progress, arm.receipt.rows_run) == (Progress.BLOCKED, 0)
        arm.send([0.0], 0.05, mode="gripper")
        assert arm.wait().progress is Progress.DONE
    assert cell.q[7] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([[0.1] * 6, [0.1] * 5 + [np.inf]], r"inf at \[1, 5\]"),
        ([0.1, np.nan, 0, 0, 0, 0], "nan"),
        ([1e300, 0, 0, 0, 0, 0], "x cannot be"),
        (np.zeros((3, 7)), "x, y, z, rx, ry, rz"),
        (np.zeros((2, 3, 6)), "shape"),
        (np.zeros((0, 6)), "shape"),
        ([[0] * 6, [0]], "numbers"),
        (np.broadcast_to(np.float32(0), (10**9, 6)), "2000 rows"),
    ],
)
def test_bad_actions_are_refused_whole_and_the_next_work(rows, words):
    cell = Cell()
    with connect(cell.scene, cell) as arm:
        with pytest.raises(InputError, match=words):
            arm.send(rows, 0.1, mode="cartesian_twist")
        assert cell.is_still(0.1)
        arm.send([0.1, 0, 0, 0, 0, 0], 0.1, mode="cartesian_twist")
        assert arm.wait().progress is Progress.DONE
    assert poses(cell.q)[0, 0, 3] - poses(PANDA.home)[0, 0, 3] == pytest.approx(0.01, abs=1e-5)
