"""Sensors as real drivers deliver them, rendered by the simulator, through the whole pipeline."""

from dataclasses import replace

import numpy as np
import octomap
import pytest
from support.cell import EVERYWHERE, Cell, open_scene
from support.cells import TABLE, cell

from interlock.client import Arm
from interlock.kernel.node import KernelNode
from interlock.nodes import build
from interlock.records import (
    Cause,
    Cloud,
    DepthFrame,
    GateStatus,
    JointState,
    Payload,
    Phase,
    Piece,
    Progress,
    Refusal,
    Role,
    Stop,
    Tree,
)
from interlock.world.bridge import Bridge
from interlock.world.world import Space
from interlock_sim.plant import MujocoPlant

DT = 1 / 30
FRONT = {"name": "front", "pose": {"position": [0.3, -1.0, 0.9], "look_at": [0.2, 0.0, 0.4]}}
WRIST = {"name": "wrist", "link": "panda_hand", "pose": {"position": [0.07, 0.0, 0.0]}}
ROOM = {
    "name": "room",
    "hollow": {"inside": [5, 5, 3], "open": []},
    "pose": {"position": [0, 0, -1]},
}


class Watched(Cell):
    """A simulated cell whose sensor records pass through `tamper`."""

    def __init__(self, camera=FRONT, objects=(), lens=None, robot="panda", **sim):
        lens = {"width": 160, "height": 120} | (lens or {})
        sim |= {"cameras": {camera["name"]: lens}, "objects": [ROOM, TABLE, *objects]}
        super().__init__(cell(robot, sim, cameras=[camera], clear=EVERYWHERE))
        self.plant = MujocoPlant(self.scene)
        self.tamper, step = lambda record: [record], self.plant.step
        self.plant.step = lambda: [each for record in step() for each in self.tamper(record)]

    @property
    def q(self):
        return self.plant.state.positions

    @property
    def replica(self):
        return self.nodes[Role.KERNEL].checker.replica

    def on_frames(self, change):
        self.tamper = lambda record: change(record) if isinstance(record, DepthFrame) else [record]

    def is_occupied(self, point):
        return self.replica.world.state([point])[0] == Space.OCCUPIED


@pytest.mark.parametrize(
    ("kind", "noise", "words"),
    [
        ("camera_dies", 0.002, "more than 0.5 s old"),
        ("camera_freezes", 0.002, "repeats one frame"),
        ("camera_freezes", 0.0, "repeats one frame"),
        ("camera_blanks", 0.002, "no readings"),
    ],
)
def test_a_failing_camera_holds_the_arm_within_the_age_limit_and_is_named(kind, noise, words):
    faults = [{"kind": kind, "at": 0.5, "lasts": 1.5}]
    lens = {"holes": 0.0, "latency": 0.0}
    with (
        Watched(FRONT | {"noise": noise}, lens=lens, faults=faults) as rig,
        Arm(rig, rig.scene) as arm,
    ):
        arm.sleep(0.3)
        arm.send(rig.sweep(0.54, 1.8), DT)
        arm.sleep(0.5 + 0.5 + 0.12)
        held = rig.q[0]
        arm.sleep(0.7)
        assert 0.15 < held < 0.35
        assert rig.q[0] == pytest.approx(held, abs=2e-3)
        assert (arm.receipt.progress, arm.receipt.cause) == (Progress.HELD, Cause.STALE_DEPTH)
        assert "front (front/depth/image_rect_raw)" in arm.receipt.message
        assert words in arm.receipt.message
        assert arm.wait().progress is Progress.DONE


@pytest.mark.parametrize("really", [False, True])
def test_zeros_hold_the_arm_if_a_camera_sees_through_it_there(really):
    camera = {"name": "front", "pose": {"position": [0.2, -0.7, 0.4], "look_at": [0.2, 0, 0.2]}}
    rig = Watched(camera, robot="so101", start={} if really else {"shoulder_pan": 1.5})
    zeros, lying = np.eye(6)[5] * rig.q[5], True
    rig.tamper = lambda one: [
        replace(one, positions=zeros) if isinstance(one, JointState) and lying else one
    ]
    with rig, Arm(rig, rig.scene) as arm:
        began = rig.q
        arm.sleep(0.3)
        lying = not really
        arm.send([[0.1]], 0.3, ["shoulder_pan"], mode="joint_delta")
        arm.sleep(0.7)
        if really:
            assert arm.receipt.progress is Progress.DONE
        else:
            assert rig.q == pytest.approx(began, abs=0.01)
            assert "all read zero" in arm.receipt.message


def test_a_noiseless_camera_may_repeat_itself_while_nothing_moves_in_its_view():
    away = {"position": [1.5, 0, 0.5], "look_at": [2.5, 0, 0.5]}
    for camera in (FRONT, FRONT | {"pose": away}):
        with Watched(camera | {"noise": 0}, lens={"holes": 0.0}) as rig, Arm(rig, rig.scene) as arm:
            arm.sleep(1.0)
            arm.send(rig.sweep(0.4, 1.5), DT)
            assert arm.wait().progress is Progress.DONE
            assert not rig.all(Stop)


def test_a_noisy_camera_that_repeats_itself_is_frozen_though_nothing_moves():
    with Watched() as rig:
        rig.run(1.0)
        rig.on_frames(lambda frame: [replace(frame, depth=stuck)])
        stuck = rig.plant.cameras.cameras[0].last
        rig.run(1.0)
        assert "repeats one frame" in rig.replica.doubt(rig.now())[1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: [], "check the topic's name"),
        (lambda frame: [replace(frame, sensor="frnot")], "check the topic's name"),
        (lambda frame: [replace(frame, stamp=frame.stamp + 60)], "stamped"),
        (lambda frame: [replace(frame, stamp=frame.stamp - 60)], "stamped"),
        (lambda frame: [replace(frame, stamp=np.nan)], "stamped"),
        (lambda frame: [replace(frame, depth=frame.depth.astype(np.float32))], "millimetres"),
        (lambda frame: [replace(frame, depth=frame.depth.ravel())], "shape"),
        (lambda frame: [replace(frame, fx=0.0)], "fx"),
    ],
)
def test_depth_that_cannot_be_used_is_unknown_and_never_an_empty_world(change, words):
    with Watched() as rig:
        rig.on_frames(change)
        with Arm(rig, rig.scene) as arm:
            arm.send(rig.sweep(0.3), DT)
            arm.sleep(0.6)
            assert abs(rig.q[0]) < 1e-3
            assert arm.receipt.cause is Cause.STALE_DEPTH
            assert "front/depth/image_rect_raw" in arm.receipt.message
            assert words in arm.receipt.message


def test_republishing_a_frame_does_not_refresh_it():
    with Watched() as rig:
        frames = []
        rig.on_frames(lambda frame: frames.append(frame) or [frames[0]])
        rig.run(1.0)
        assert rig.replica.doubt(rig.now())[0] is Cause.STALE_DEPTH


def as_cloud(frame):
    rows, columns = np.indices(frame.depth.shape)
    rays = np.dstack(((columns - frame.cx) / frame.fx, (rows - frame.cy) / frame.fy, rows * 0 + 1))
    points = rays * np.where(frame.depth > 0, frame.depth / 1000, np.nan)[..., None]
    return [Cloud(frame.sensor, frame.stamp, points.astype(np.float32))]


@pytest.mark.parametrize(
    ("camera", "lens", "change"),
    [
        (FRONT, {"latency": 0.1}, lambda frame: [frame]),
        (FRONT, {}, lambda frame: [replace(frame, depth=frame.depth / np.float32(1000))]),
        (FRONT | {"cloud_topic": "points"}, {}, as_cloud),
        (WRIST, {"latency": 0.1}, lambda frame: [frame]),
    ],
)
def test_the_arm_sweeps_through_a_late_camera_and_a_post_beside_it_stays(camera, lens, change):
    # The post's top is 50 mm below the fingertips, half way round their sweep.
    post = {"name": "post", "box": [0.04, 0.04, 0.428], "pose": {"position": [0.283, 0.12, 0]}}
    with Watched(camera, [post], lens | {"width": 320, "height": 240}) as rig:
        rig.on_frames(change)
        with Arm(rig, rig.scene) as arm:
            arm.sleep(0.3)
            for turn in (0.8, -0.8):
                arm.send(rig.sweep(turn, 1.0), DT)
                assert arm.wait().progress is Progress.DONE
            assert not rig.all(Stop)
            assert rig.is_occupied([0.283, 0.12, 0.428])
            found = rig.replica.world.surface([-0.3, -0.5, 0.05], [0.7, 0.5, 0.9])
            assert np.abs(found[:, :2] - [0.283, 0.12]).max() < 0.02 + 0.025


def test_a_frame_waits_for_joint_states_that_come_after_it():
    with Watched(lens={"latency": 0.0}) as rig:
        late = []

        def delay(record):
            if not isinstance(record, JointState):
                return [record]
            late.append(record)
            return [late.pop(0)] if len(late) > 5 else []

        rig.tamper = delay
        with Arm(rig, rig.scene) as arm:
            arm.send(rig.sweep(0.8, 1.0), DT)
            assert arm.wait().progress is Progress.DONE
        assert not rig.all(Stop)


def test_a_repeated_cloud_is_frozen():
    camera = FRONT | {"cloud_topic": "points", "noise": 0.0}
    faults = [{"kind": "camera_freezes", "at": 0.2}]
    with Watched(camera, lens={"holes": 0.0}, faults=faults) as rig:
        rig.on_frames(as_cloud)
        with Arm(rig, rig.scene) as arm:
            arm.send(rig.sweep(0.54, 1.8), DT)
            arm.sleep(1.2)
            assert "front (points): it repeats one frame" in arm.receipt.message


def assert_replica_is_exact(rig):
    assert rig.replica.doubt(rig.now()) is None
    points = np.random.default_rng(0).uniform([-0.6, -0.6, -0.05], [0.8, 0.6, 0.8], (50_000, 3))
    states = rig.nodes[Role.BRIDGE].world.state(points)
    assert len(set(states.tolist())) > 1
    assert np.array_equal(rig.replica.world.state(points), states)


def test_a_lost_update_makes_the_world_unknown_until_a_snapshot():
    with Watched() as rig:
        rig.run(0.5)
        kernel = rig.nodes.pop(Role.KERNEL)
        rig.run(0.12)
        for update in rig.nodes[Role.BRIDGE].tick(rig.now() + 0.1):
            kernel.handle(update, rig.now())
        rig.nodes[Role.KERNEL] = kernel
        cause, message = rig.replica.doubt(rig.now())
        assert cause is Cause.NO_WORLD
        assert "lost" in message
        rig.run(0.7)
        assert_replica_is_exact(rig)


@pytest.mark.parametrize(("role", "kind"), [(Role.KERNEL, KernelNode), (Role.BRIDGE, Bridge)])
def test_a_restarted_node_catches_up(role, kind):
    with Watched() as rig, Arm(rig, rig.scene) as arm:
        arm.sleep(0.5)
        rig.nodes[role] = kind(rig.scene, rig.key)
        arm.sleep(0.4)
        assert_replica_is_exact(rig)
        arm.send(rig.sweep(0.2, 0.5), DT)
        assert arm.wait().progress is Progress.DONE
        assert rig.last(GateStatus).phase is Phase.OWNED


def test_a_frame_from_an_unknown_sensor_is_refused_by_name():
    rig = Cell()
    rig.publish(DepthFrame("frnot", rig.now(), np.ones((4, 4), np.uint16), 1, 1, 2, 2))
    assert "'frnot'" in rig.last(Refusal).message


def test_a_payload_record_takes_effect_once():
    rig = Cell()
    rig.run(0.1)
    world, replica = rig.nodes[Role.BRIDGE].world, rig.nodes[Role.KERNEL].checker.replica
    cube = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * 0.04
    held, place = Piece("cup", "panda_hand", cube), Piece("cup", "", cube + 0.5)
    script = [
        (Payload(1, (), occupy=(place,)), Space.OCCUPIED, False),
        (Payload(2, (held,), erase=(place,)), Space.CLEAR, True),
        (Payload(1, (), occupy=(place,)), Space.CLEAR, True),
        (Payload(3, ()), Space.CLEAR, False),
    ]
    for seq, (payload, state, carried) in enumerate(script, 1):
        rig.publish(rig.key.seal(payload, "kernel", seq, rig.now()))
        assert replica.world.state([[0.5, 0.5, 0.5]])[0] == state
        assert bool(world.payloads) == carried
    assert replica.payload == 3


def test_an_octomap_topic_becomes_the_world_and_keeps_its_own_age():
    tree = octomap.OcTree(0.02)
    tree.updateNodes(np.array([[0.51, 0.01, 0.51]]), True)
    data = tree.writeBinary().partition(b"\ndata\n")[2]
    rig = Cell(open_scene(octomap={"topic": "octomap_binary"}))
    replica = rig.nodes[Role.KERNEL].checker.replica
    rig.run(0.2)
    assert "octomap_binary" in replica.doubt(rig.now())[1]
    message = Tree("octomap", rig.now() - 1.5, True, "OcTree", 0.02, data)
    rig.publish(message)
    assert replica.doubt(rig.now()) is None
    assert replica.world.state([[0.51, 0.01, 0.51]])[0] == Space.OCCUPIED
    rig.run(0.6)
    rig.publish(message)
    rig.publish(replace(message, stamp=rig.now(), data=data[:-2]))
    rig.run(0.1)
    assert "cut short" in replica.doubt(rig.now())[1]


@pytest.mark.parametrize("role", [Role.KERNEL, Role.BRIDGE])
def test_a_restart_does_not_lose_the_rod_that_the_arm_carries(role):
    # Only the rod's tip reaches down to the block.
    block = {"name": "block", "box": [0.3, 0.05, 0.25], "pose": {"position": [0.3, 0.17, 0.125]}}
    rod = {"box": [0.02, 0.03, 0.3], "pose": {"position": [0, 0, 0.24]}}
    rig = Cell(open_scene(fixtures=[block], payload=rod))
    rig.plant.disturb = lambda q: np.append(q[:7], max(q[7], 0.015))
    with Arm(rig, rig.scene) as arm:
        arm.send(rig.sweep(-0.04, 1.0, joint=7), DT)
        arm.sleep(1.5)
        rig.nodes[role] = build(role, rig.scene, rig.key)
        arm.sleep(0.1)
        arm.send(np.linspace(0, 0.9, 30)[:, None], DT, ["panda_joint1"])
        arm.sleep(2.0)
        assert arm.receipt.progress is Progress.HELD
        assert (rig.last(Stop).part, rig.last(Stop).other) == ("payload", "block")
        assert rig.q[0] > 0.2


def test_a_new_kernel_finds_the_old_payload_in_the_world():
    rig = Cell()
    rig.run(0.1)
    del rig.nodes[Role.KERNEL]
    rod = np.indices((2, 2, 2)).reshape(3, -1).T * [0.02, 0.02, 0.3] + [-0.01, -0.01, 0.1]
    rig.publish(rig.key.seal(Payload(1, (Piece("rod", "panda_hand", rod),)), "old", 1, rig.now()))
    kernel = rig.nodes[Role.KERNEL] = KernelNode(rig.scene, rig.key)
    rig.run(0.04)
    tip = rig.robot.pose(rig.q, "panda_hand") @ [0, 0, 0.39, 1]
    assert kernel.checker.replica.world.state([tip[:3]])[0] == Space.OCCUPIED
    assert not rig.nodes[Role.BRIDGE].world.payloads


def test_a_restarted_bridge_does_not_take_the_start_clearance_again():
    rig = Cell(open_scene(clear=[], start_clearance=0.1))
    with Arm(rig, rig.scene) as arm:
        arm.send(rig.sweep(1.0), dt=DT)
        assert arm.wait().cause == Cause.UNSEEN
        edge = rig.q[0]
        rig.nodes[Role.BRIDGE] = Bridge(rig.scene, rig.key)
        arm.sleep(1.0)
        arm.send(rig.sweep(1.0), dt=DT)
        assert arm.wait().cause == Cause.UNSEEN
        assert rig.q[0] < edge + 0.005
        arm.send(rig.sweep(-0.1), dt=DT)
        assert arm.wait().progress == Progress.DONE
