"""What the fuzzers in tests/fuzz have found."""

import io
import json
import struct
import zipfile

import numpy as np
import pytest
from support.cell import open_scene
from support.records import slider_scene

from interlock import Camera, InputError, Kernel, World, encoding, load_robot
from interlock.evidence import cdr, cell
from interlock.evidence.verify import verify
from interlock.records import JointState
from interlock.ur import rtde
from interlock.ur.link import ReplyError

CUBE = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5


def test_a_focal_length_under_a_pixel_cannot_make_the_margin_endless():
    with pytest.raises(InputError, match="in pixels"):
        Camera(1e-300, 500, 320, 240)


def test_a_payload_in_millimetres_is_refused_before_it_can_hang_a_check():
    with pytest.raises(InputError, match="metres"):
        World(load_robot("panda")).attach("cup", "panda_hand", 80 * CUBE)
    with pytest.raises(InputError, match=r"payload: .*metres"):
        open_scene(payload={"box": [0.1, 0.1, 15]})


@pytest.mark.parametrize(
    "call",
    [
        lambda kernel, q: kernel.clearance(q + 2e9),
        lambda kernel, q: kernel.clearances([q + 2e9], 0.1),
        lambda kernel, q: kernel.world.declare_clear_around(q + 2e9, 0.1),
        lambda kernel, q: kernel.world.state([[2e9, 0, 0]]),
    ],
    ids=["clearance", "clearances", "declare", "state"],
)
def test_numbers_that_the_native_code_refuses_are_bad_input(call):
    robot = load_robot("panda")
    with pytest.raises(InputError, match="1e6"):
        call(Kernel(robot, World(robot)), robot.home)


def test_an_array_with_no_axes_reads_alike_in_both_encodings():
    state = JointState(1.0, ("x",), np.array(0.5))
    shapes = {
        codec.decode(JointState, codec.encode(state)).positions.shape for codec in (cdr, encoding)
    }
    assert shapes == {(1,)}


def test_a_zip_member_with_no_name_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("record/seals", "")
    content = (tmp_path / "run.zip").read_bytes().replace(b"record/", b"\0ecord/")
    (tmp_path / "run.zip").write_bytes(content)
    with pytest.raises(InputError, match="not a plain relative path"):
        verify(tmp_path / "run.zip")


@pytest.mark.parametrize(
    "change",
    [
        lambda robot: robot.update(lower=0),
        lambda robot: robot.update(self_pairs=[[]]),
        lambda robot: robot["links"][1].update(parent=99),
        lambda robot: robot["links"][1].update(index=7),
        lambda robot: robot["links"][1].update(origin=[]),
        lambda robot: robot["parts"][0].update(vertices=[["nan", 0, 0]]),
    ],
    ids=["limit", "pair", "parent", "joint", "origin", "hull"],
)
def test_a_stored_robot_that_makes_no_sense_is_bad_input(tmp_path, change):
    scene = slider_scene(tmp_path)
    files = cell.describe(scene, scene.load_robot())
    change(robot := json.loads(files[cell.ROBOT]))
    with pytest.raises(InputError, match="cannot read the run's robot"):
        cell.restore(files[cell.SCENE], json.dumps(robot).encode())


@pytest.mark.parametrize("stamp", [np.nan, np.inf, 1e300, -1.0])
def test_a_wild_rtde_stamp_ends_the_feed(monkeypatch, stamp):
    replies = [("V", b"\1"), ("O", b"\1DOUBLE,VECTOR6D"), ("S", b"\1")]
    replies.append(("U", struct.pack(">B7d", 1, stamp, *[0.0] * 6)))
    link = io.BytesIO(b"".join(rtde.package(ord(kind), body) for kind, body in replies))
    link.send = len
    monkeypatch.setattr(rtde, "Link", lambda *_: link)
    with pytest.raises(ReplyError, match="stamped"):
        next(rtde.joints("127.0.0.1"))
