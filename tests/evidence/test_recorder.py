import errno
import os
import resource
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation
from support.records import record_run, slider_scene, stream
from support.runs import drive, wall_scene

from interlock import records as r
from interlock.encoding import digest
from interlock.errors import InputError
from interlock.evidence import bag
from interlock.evidence.recorder import Recorder
from interlock.evidence.recording import Recording
from interlock.evidence.seals import seal_run
from interlock.evidence.verify import Check, verify


def read_bag(run):
    """Every message by topic. Standard types are read by ROS's own definitions, not the bag's."""
    jazzy, found = get_typestore(Stores.ROS2_JAZZY), {}
    with AnyReader([run / "record"]) as reader:
        for connection, _, data in reader.messages():
            store = reader.typestore if "interlock" in connection.msgtype else jazzy
            message = store.deserialize_cdr(data, connection.msgtype)
            assert bytes(store.serialize_cdr(message, connection.msgtype)) == data
            reader.deserialize(data, connection.msgtype)
            found.setdefault(connection.topic, []).append(message)
        assert reader.message_count == sum(map(len, found.values()))
    return found


def test_rosbags_reads_every_record_across_files(run):
    assert len(list(run.glob("record/*.mcap"))) == 3
    found = read_bag(run)
    permits = [record for record, _ in stream(3) if isinstance(record, r.Permit)]
    assert [one.deadline for one in found["/interlock/permit"]] == [p.deadline for p in permits]
    (motion,) = found["/interlock/permit"][4].certificate.motion
    positions = motion.positions.reshape(motion.positions_shape)
    np.testing.assert_array_equal(positions, permits[4].certificate.motion.positions)
    assert {topic: len(found[topic]) for topic in found} == verify(run).messages


def test_viewers_get_joints_transforms_and_markers(tmp_path):
    wall = {"name": "wall", "box": [0.1, 1, 1], "pose": {"position": [2, 0, 0]}}
    base = {"position": [0, 0, 1], "rpy": [0, 0, np.pi / 2]}
    scene = slider_scene(tmp_path, fixtures=[wall], base=base)
    cup = r.Piece("cup", "slide", np.vstack([np.eye(3), np.zeros(3)]))
    stop = r.Stop(1, 1, "", r.Cause.FIXTURE, "slide would hit wall", 1, place=np.ones(3), seq=1)
    extra = [(r.Payload(1, (cup,)), 2.0), (r.Payload(2, (), seq=1), 2.0), (stop, 2.0)]
    record_run(tmp_path / "run", scene, [*stream(1), *extra])
    found = read_bag(tmp_path / "run")
    x = found["/joint_states"][0].position[0]
    (slide,) = [one for one in found["/tf"][0].transforms if one.child_frame_id == "slide"]
    place, turn = slide.transform.translation, slide.transform.rotation
    np.testing.assert_allclose([place.x, place.y, place.z], [0, x, 1.2], atol=1e-9)
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])
    np.testing.assert_allclose(rotation.apply([1, 0, 0]), [0, 1, 0], atol=1e-9)
    cell, held, released, stopped = (array.markers for array in found["/markers"])
    assert [(one.ns, one.header.frame_id) for one in cell] == [
        ("robot", "slide"),
        ("fixture", "world"),
    ]
    faces = np.array([[p.x, p.y, p.z] for p in cell[0].points]).reshape(-1, 3, 3)
    assert np.linalg.det(faces).sum() / 6 == pytest.approx(0.1**3, rel=1e-3)
    assert (held[0].action, released[0].action) == (0, 2)
    assert stopped[1].text == "slide would hit wall"


def test_records_come_back_as_they_went_in(run):
    with Recording(run) as recording:
        found = [one for batch in recording.batches for one in recording.read(batch, r.Permit)]
    sent = [record for record, _ in stream(3) if isinstance(record, r.Permit)]
    assert list(map(digest, found)) == list(map(digest, sent))


KILLED = """
import os, pathlib, signal, sys
from support.records import record_run, slider_scene, stream
folder = pathlib.Path(sys.argv[1])
recorder = record_run(folder / "run", slider_scene(folder), stream(3.3), close=False, annex=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def killed(tmp_path):
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, "-c", KILLED, tmp_path], env={**os.environ, "PYTHONPATH": paths}
    )
    assert done.returncode == -signal.SIGKILL
    return tmp_path / "run"


def test_after_kill_all_but_the_last_second_is_checked_and_the_run_is_cut_short(killed):
    assert not seal_run(killed)
    report = verify(killed)
    assert [one.check for one in report.integrity.findings] == [Check.COMPLETE]
    assert report.result == "unknown" and "8 motions ran" in report.execution.summary
    assert report.seconds > 2.3


def test_a_restarted_recorder_carries_the_chain_on(killed, scene):
    later = [(record, now) for record, now in stream(6) if now > 5]
    recorder = record_run(killed, scene, later, close=False)
    assert recorder.tick(8.0)[0].ok
    recorder.close(8.0)
    report = verify(killed)
    assert report.result == "unknown" and report.seconds > 5.9
    assert "interrupted" in "".join(report.lines())


@pytest.mark.parametrize("room", [9_000, 20_000, 33_333])
def test_a_full_disk_turns_health_bad_and_keeps_what_was_sealed(tmp_path, scene, room):
    recorder, limits = Recorder(tmp_path / "run", scene), resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python ignores SIGXFSZ, so a write is cut off and then fails, as on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        healths = []
        for record, now in stream(5):
            recorder.write(record, now)
            healths += [(now, health) for health in recorder.tick(now)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    recorder.close(6.0)
    failed_at = next(now for now, health in healths if not health.ok)
    assert all(health.ok == (now < failed_at) for now, health in healths)
    assert "cannot be written" in healths[-1][1].message
    report = verify(tmp_path / "run")
    assert [one.check for one in report.integrity.findings] == [Check.COMPLETE]
    assert 1.0 + report.seconds > failed_at - 1.0


@pytest.mark.parametrize("trouble", ["none", "disk", "gap"])
def test_the_robot_moves_only_while_it_is_recorded(tmp_path, monkeypatch, trouble):
    def no_space(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def go_wrong(pipeline):
        plants.append(pipeline.plant)
        if trouble == "disk":
            monkeypatch.setattr(bag, "write_all", no_space)
        elif trouble == "gap":
            pipeline.nodes[r.Role.HAL].tick(pipeline.now())  # Its status goes nowhere.
        for _ in range(30):
            pipeline.step()

    plants = []
    drive(tmp_path / "run", wall_scene(tmp_path, cameras=[]), [0.1, 0.3], after=go_wrong)
    assert plants[0].q[0] == pytest.approx(0.3 if trouble == "none" else 0.1)
    expected = {"none": "pass", "disk": "unknown", "gap": "fail"}[trouble]
    assert verify(tmp_path / "run").integrity.result == expected


def test_a_finished_or_live_run_is_never_written_over(run, scene, tmp_path):
    with pytest.raises(InputError, match="already holds a run"):
        Recorder(run, scene)
    assert verify(run).result == "pass"
    live = Recorder(tmp_path / "live", scene)
    with pytest.raises(InputError, match="another process is recording"):
        Recorder(tmp_path / "live", scene)
    live.close(0.0)


def test_memory_is_flat_across_files(tmp_path, scene):
    recorder, held = Recorder(tmp_path / "run", scene, file_seconds=2.0), {}
    tracemalloc.start()
    try:
        for record, now in stream(30):
            recorder.write(record, now)
            recorder.tick(now)
            third = int((now - 1) // 10)
            held[third] = max(held.get(third, 0), tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    recorder.close(31.0)
    assert held[2] - held[1] < 50_000
