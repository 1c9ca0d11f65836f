"""The arm's world on a base that moves."""

import numpy as np
import pytest

from interlock import Pipeline, Space
from interlock import records as r
from interlock.config.scene import parse_scene

CAMERA = {"name": "mast", "pose": {"position": [0.5, 0, 1.0], "look_at": [0.7, 0, 0]}}
IN_VIEW = [[0.6, 0, 0.5]]


class PushedCart:
    """A mobile Panda that is pushed along at `speed`, with a camera that can freeze."""

    def __init__(self, robot):
        self.robot, self.time, self.x, self.speed, self.frozen = robot, 100.0, 0.0, 0.0, False
        self._rng = np.random.default_rng(0)

    def step(self):
        self.time, self.x = round(self.time + 0.02, 6), self.x + 0.02 * self.speed
        if not self.frozen:
            self._depth = self._rng.normal(1, 0.002, (60, 80)).astype(np.float32)
        return [
            r.Odometry(self.time, np.array([self.x, 0, 0]), r.Twist(self.speed)),
            r.JointState(self.time, self.robot.joint_names, self.robot.home),
            r.DepthFrame("mast", self.time, self._depth, 200, 200, 40, 30),
        ]

    def drive(self, *_):
        pass

    command = close = drive


@pytest.mark.parametrize("freezes_on_the_way", [False, True])
def test_a_drive_does_not_make_a_frozen_camera_trusted_again(freezes_on_the_way):
    scene = parse_scene({"robot": "mobile_panda", "cameras": [CAMERA]})
    cart = PushedCart(scene.load_robot())
    pipeline = Pipeline(scene, cart)
    replica = pipeline.nodes[r.Role.KERNEL].checker.replica

    def after(seconds, **changes):
        vars(cart).update(changes)
        for _ in range(round(seconds / 0.02)):
            pipeline.step()
        return bool(replica.doubt(cart.time)), replica.world.state(IN_VIEW)[0]

    assert after(1.0) == (False, Space.CLEAR)
    if freezes_on_the_way:
        after(0.5, speed=0.3)
    assert after(1.0, frozen=True)[0]
    after(1.0, speed=0.3)
    assert after(2.0, speed=0.0) == (True, Space.UNSEEN)
    assert after(1.0, frozen=False) == (False, Space.CLEAR)
