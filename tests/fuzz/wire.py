"""Records as they come off a topic: their two encodings, and what the nodes make of them."""

import atexit
import os
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path
from shutil import rmtree

import numpy as np
from fuzz.draw import NOISE, Draw
from support.cell import IdealPlant
from support.records import SLIDER

from interlock import encoding
from interlock import records as r
from interlock.client import Arm
from interlock.config.scene import parse_scene
from interlock.evidence import cdr
from interlock.pipeline import Pipeline
from interlock.routing import ROUTES

CODECS = (encoding, cdr)
KINDS = [kind for kind in ROUTES if kind not in (r.DepthFrame, r.Cloud)]
FOLDER = Path(tempfile.mkdtemp())
atexit.register(rmtree, FOLDER)
os.environ["INTERLOCK_KEY"] = str(FOLDER / "key")
(FOLDER / "slider.urdf").write_text(SLIDER)
(FOLDER / "cart.yaml").write_text(
    "description: slider.urdf\nbase: {radius: 2, max_speed: 0.5, max_turn: 1, braking: 1, "
    "turn_braking: 2, command_timeout: 0.25}"
)
BOX = {"lower": [-1, -1, -1], "upper": [2, 1, 1]}
SCENE = parse_scene({"robot": str(FOLDER / "cart.yaml"), "clear": [BOX], "touch": BOX})
SEEDS = {
    "records": [
        bytes([number, which]) + codec.encode(Draw(NOISE[number % 30] * 9).value(kind))
        for number, kind in enumerate(KINDS)
        for which, codec in enumerate(CODECS)
    ],
    "nodes": NOISE,
}


def records(data):
    """Whatever decodes says the same after a trip through either encoding."""
    if len(data) < 2:
        return
    kind = KINDS[data[0] % len(KINDS)]
    record = CODECS[data[1] % 2].decode(kind, data[2:])
    for codec in CODECS:
        again = codec.decode(kind, codec.encode(record))
        assert encoding.digest(again) == encoding.digest(record)


class _Cart(IdealPlant):
    def step(self):
        return [*super().step(), _odometry(self.time), _scan(self.time)]

    def drive(self, velocity):
        assert np.hypot(velocity.twist.x, velocity.twist.y) <= 0.5001
        assert abs(velocity.twist.yaw) <= 1.0001


def _odometry(now):
    return r.Odometry(now, np.zeros(3), r.STILL)


def _scan(now):
    return r.Scan(now, np.zeros(2), -3.1, 0.26, 0.1, 9.0, np.full(24, np.inf))


def _session():
    """The five nodes, and an owner of the arm. A fresh pair costs as much as fifty inputs."""
    for number in count():
        out = FOLDER / str(number)
        pipeline = Pipeline(SCENE, _Cart(SCENE.load_robot(), q=[0.3]), out)
        if number % 2:
            Arm(pipeline, SCENE).__enter__()
        else:
            gate = pipeline.nodes[r.Role.GATE]
            while not gate.authority.owner:
                pipeline.publish(r.Request(r.Ask.CLAIM, "me", 0.0, gate.boot, 0, r.Domain.BASE))
                pipeline.step()
        yield from [pipeline] * 50
        rmtree(out)


_SESSIONS, _NUMBERS = _session(), count(1)


def nodes(data):
    """No record that needs no key ends a node, not even with `InputError`."""
    draw, pipeline = Draw(data), next(_SESSIONS)
    gate, now = pipeline.nodes[r.Role.GATE], pipeline.now()
    owner = gate.authority.owner, gate.authority.generation
    rows = draw.array(np.full((1 + draw.below(5), 1), 0.3), 0.2)
    usual = draw.pick(
        [
            r.Chunk(*owner, next(_NUMBERS), now, ("x",), rows, 0.05, touch=r.Touch()),
            r.Command(now, r.Twist(0.1), *owner),
            r.Request(r.Ask.RENEW, "other", now, gate.boot),
            r.JointState(now + 0.001, ("x",), pipeline.plant.q),
            r.NavigatorStatus(now, "nav", now, True, True),
            _odometry(now + 0.001),
            _scan(now),
            draw.value(draw.pick([kind for kind in KINDS if r.Role.CLIENT in ROUTES[kind][0]])),
        ]
    )
    # A driver's arrays come from typed messages, which fix their shapes.
    driver = r.Role.PLANT in ROUTES[type(usual)][0]
    changes = {}
    for _ in range(draw.below(3)):
        name, hint = draw.pick(encoding.layout(type(usual)))
        old = getattr(usual, name)
        if driver and isinstance(old, np.ndarray):
            changes[name] = np.resize(draw.array(old), old.shape)
        elif name != "number":
            changes[name] = draw.value(hint)
    try:
        pipeline.publish(replace(usual, **changes))
        for _ in range(3):
            pipeline.step()
    except ValueError as error:
        raise AssertionError(f"a node raised {error!r}").with_traceback(
            error.__traceback__
        ) from None
