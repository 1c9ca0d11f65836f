"""The arm's world on a base that moves."""

import numpy as np
import pytest

from interlock import InputError, Pipeline, Space
from interlock import records as r
from interlock.config.scene import parse_scene
from interlock.nodes import build

CAMERA = {"name": "mast", "pose": {"position": [0.5, 0, 1.0], "look_at": [0.7, 0, 0]}}
IN_VIEW = [[0.6, 0, 0.5]]


class PushedCart:
    """A mobile Panda that is pushed along at `speed`, with a camera that can freeze."""

    def __init__(self, robot, noise=0.002):
        self.noise = noise
        self.robot, self.time, self.x, self.speed, self.frozen = robot, 100.0, 0.0, 0.0, False
        self._rng = np.random.default_rng(0)

    def step(self):
        self.time, self.x = round(self.time + 0.02, 6), self.x + 0.02 * self.speed
        if not self.frozen:
            self._depth = self._rng.normal(1 + self.x / 10, self.noise, (60, 80)).astype(np.float32)
        return [
            r.Odometry(self.time, np.array([self.x, 0, 0]), r.Twist(self.speed)),
            r.JointState(self.time, self.robot.joint_names, self.robot.home),
            r.DepthFrame("mast", self.time, self._depth, 200, 200, 40, 30),
        ]

    def drive(self, *_):
        pass

    command = close = drive


def riding(scene, point, noise=0.002):
    """A pipeline, and a call that lets time pass and tells of doubt and of the state at `point`."""
    cart = PushedCart(scene.load_robot(), noise)
    pipeline = Pipeline(scene, cart)
    replica = pipeline.nodes[r.Role.KERNEL].checker.replica

    def after(seconds, **changes):
        vars(cart).update(changes)
        for _ in range(round(seconds / 0.02)):
            pipeline.step()
        return bool(replica.doubt(cart.time)), replica.world.state(point)[0]

    return pipeline, after


@pytest.mark.parametrize("noise", [0.002, 0.0])
@pytest.mark.parametrize("freezes_on_the_way", [False, True])
def test_a_drive_does_not_make_a_frozen_camera_trusted_again(freezes_on_the_way, noise):
    _, after = riding(parse_scene({"robot": "mobile_panda", "cameras": [CAMERA]}), IN_VIEW, noise)
    assert after(1.0) == (False, Space.CLEAR)
    if freezes_on_the_way:
        after(0.5, speed=0.3)
    assert after(1.0, frozen=True)[0] or not noise
    after(1.0, speed=0.3)
    assert after(2.0, speed=0.0) == (True, Space.UNSEEN)
    assert after(1.0, frozen=False) == (False, Space.CLEAR)


def test_a_noiseless_camera_that_is_live_is_trusted_after_a_drive():
    _, after = riding(parse_scene({"robot": "mobile_panda", "cameras": [CAMERA]}), IN_VIEW, 0.0)
    after(0.5)
    after(0.5, speed=0.3)
    assert after(1.0, speed=0.0) == (False, Space.CLEAR)


@pytest.mark.parametrize("stood", [0.04, 0.5])
@pytest.mark.parametrize(
    ("metres", "restart", "expected"),
    [
        (0.01, False, Space.CLEAR),
        (0.07, False, Space.UNSEEN),
        (0.5, False, Space.UNSEEN),
        (0.5, True, Space.UNSEEN),
    ],
)
def test_the_start_clearance_stays_where_the_base_began(stood, metres, restart, expected):
    scene = parse_scene({"robot": "mobile_panda", "start_clearance": 0.1})
    robot = scene.load_robot()
    hand = robot.pose(robot.home, "panda_hand")[:3, 3]
    # The hand is 60 mm thick, so this is about 50 mm in front of it.
    pipeline, after = riding(scene, [hand + (0.08, 0, -0.03)])
    assert after(stood)[1] == Space.CLEAR
    after(0.2, speed=metres / 0.2)
    if restart:
        pipeline.nodes[r.Role.BRIDGE] = build(r.Role.BRIDGE, scene, pipeline.key)
    assert after(0.8, speed=0.0) == (False, expected)


def test_a_map_on_a_topic_cannot_ride_on_a_base():
    with pytest.raises(InputError, match=r"octomap\.topic: .* rides on its base"):
        parse_scene({"robot": "mobile_panda", "octomap": {"topic": "octomap_binary"}})
