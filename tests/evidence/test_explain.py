import numpy as np
import pytest
from PIL import Image
from support.cell import IdealPlant
from support.runs import CLEAR, WALL, drive, wall_scene

from interlock import Pipeline
from interlock.client import Arm
from interlock.errors import InputError
from interlock.evidence import rebuild
from interlock.evidence.drawing import palette, picture, section
from interlock.evidence.explain import explain
from interlock.evidence.recording import Recording
from interlock.records import Ask, Cause, DepthFrame, Request, Role


def test_a_stop_is_rebuilt_and_told_in_plain_words(walled):
    found = explain(walled)
    (account,) = found.accounts
    (stop,) = account.stops
    assert (found.result, account.incident.cause, stop.rebuilt) == ("pass", Cause.OCCUPIED, True)
    assert sum(stop.margins) - 0.008 < WALL - (stop.stop.q[0] + 0.05) <= sum(stop.margins)
    # `hold_limit`, and the pause before it in which the motion was timed afresh.
    assert account.incident.held == pytest.approx(0.3 + 0.06, abs=0.05)
    said = " ".join(" ".join(found.lines()).split())
    for words in ("slide would touch an obstacle", "1 chunk was given up", "Move the obstacle"):
        assert words in said
    assert found.to_json()["verdicts"] == {"unadjudicated": 1}


def test_a_stop_that_does_not_rebuild_is_unknown(walled, monkeypatch):
    apply = rebuild.Replica.apply

    def emptied(replica, update):
        apply(replica, update)
        replica.world.set_boxes([[WALL, 0, 0.2]], 0.4, section.Space.CLEAR)

    monkeypatch.setattr(rebuild.Replica, "apply", emptied)
    found = explain(walled)
    assert (found.result, found.stops[0].rebuilt) == ("unknown", False)


def test_the_cut_shows_the_part_and_the_wall_to_scale(walled):
    stop = explain(walled).stops[0].stop
    with Recording(walled) as recording:
        ((_, moment),) = rebuild.moments(recording, [stop])
        image, legend = section.draw(moment, None, 800)
    pixels = np.asarray(image)
    part = (pixels == palette.PART).all(axis=2)
    wall = (pixels == palette.OCCUPIED).all(axis=2)
    assert {"refused", "occupied, with margin"} <= set(legend)
    row = int(np.flatnonzero(part.any(axis=1)).mean())
    assert np.flatnonzero(part[row]).max() == pytest.approx(400, abs=5)
    expected = 400 + 800 * (WALL - stop.q[0] - 0.05) / section.SPAN
    assert wall[row, round(expected)] and not wall[row, :395].any()


def test_the_picture_shows_the_refused_part_in_both_views(walled, tmp_path):
    assert explain(walled, tmp_path / "stops.png").picture == tmp_path / "stops.png"
    pixels = np.asarray(Image.open(tmp_path / "stops.png"), dtype=int)
    red = pixels[..., 0] > 2 * pixels[..., 1] + 20
    middle = picture.WIDTH - picture.VIEW - picture.GAP
    assert red[:, :middle].sum() > 3000 and red[:, middle:].sum() > 3000


BLOCK = {"name": "block", "box": [0.1, 0.1, 0.1], "pose": {"position": [0.4, 0, 0.2]}}


@pytest.mark.parametrize(
    ("changes", "target", "cause", "words"),
    [
        ({"fixtures": [BLOCK]}, 0.6, Cause.FIXTURE, "further from the fixture"),
        ({"clear": [{**CLEAR[0], "upper": [0.3, 0.2, 0.4]}]}, 0.6, Cause.UNSEEN, "Point a camera"),
        ({}, -0.1, Cause.JOINT_LIMIT, "within the limits"),
    ],
)
def test_each_kind_of_geometry_is_rebuilt(tmp_path, changes, target, cause, words):
    drive(tmp_path / "run", wall_scene(tmp_path, cameras=[], **changes), [0.1, target])
    found = explain(tmp_path / "run", tmp_path / "stops.png")
    (account,) = found.accounts
    assert (account.incident.cause, account.stops[0].rebuilt) == (cause, True)
    assert words in account.fix and found.picture


@pytest.mark.parametrize("declared", [True, False])
def test_a_shadow_is_not_to_be_declared_clear(tmp_path, declared):
    """A board comes between a camera at the side and the cube's way."""
    side = {"name": "eye", "pose": {"position": [0.3, -0.9, 0.2], "look_at": [0.3, 0, 0.2]}}
    box = {"lower": [-1, -1, 0], "upper": [1.2 if declared else 0.2, 0.2, 0.4]}
    scene = wall_scene(tmp_path, cameras=[side], clear=[box])
    plant = IdealPlant(scene.load_robot(), q=[0.0])

    def sense(state):
        depth = np.full((60, 80), 1.3 + 1e-6 * (state.stamp - 100), np.float32)
        if declared or state.stamp > 101:
            depth[:, 42:] -= 0.7
        frame = DepthFrame("eye", state.stamp, depth, 100.0, 100.0, 39.5, 29.5)
        return [state] if round(state.stamp * 100) % 10 else [state, frame]

    plant.sense = sense
    with Pipeline(scene, plant, out=tmp_path / "run") as pipeline, Arm(pipeline, scene) as arm:
        arm.sleep(1.2)
        arm.send(np.linspace([0.0], [0.6], 31)[1:], dt=1 / 30)
        assert arm.wait().cause is Cause.UNSEEN
    (account,) = explain(tmp_path / "run").accounts
    assert "shadow" in account.fix and "add a box" not in account.fix


def test_a_dead_camera_is_named(tmp_path):
    drive(tmp_path / "run", wall_scene(tmp_path), [0.1, 0.2], blind_after=1.2)
    found = explain(tmp_path / "run", tmp_path / "stops.png")
    (account,) = found.accounts
    assert account.incident.cause is Cause.STALE_DEPTH and "eye" in account.title
    assert (found.result, bool(found.picture)) == ("pass", True)


def test_an_operators_stop_is_told(tmp_path):
    def stop(pipeline):
        pipeline.publish(Request(Ask.STOP, "the operator"))

    drive(tmp_path / "run", wall_scene(tmp_path, cameras=[]), [0.1, 0.2], after=stop)
    account = explain(tmp_path / "run").accounts[0]
    assert "the operator" in account.title and "interlock approve" in account.fix


@pytest.mark.parametrize("role", [Role.KERNEL, Role.GATE, Role.HAL])
def test_a_dead_node_is_named(tmp_path, role):
    def kill(pipeline):
        del pipeline.nodes[role]
        for _ in range(200):
            pipeline.step()

    drive(tmp_path / "run", wall_scene(tmp_path, cameras=[]), [0.1], after=kill)
    assert any(role in account.title.lower() for account in explain(tmp_path / "run").accounts)


def test_a_free_run_has_nothing_to_explain(tmp_path):
    drive(tmp_path / "run", wall_scene(tmp_path, cameras=[]), [0.3])
    found = explain(tmp_path / "run", tmp_path / "stops.png")
    assert (found.result, found.accounts, found.picture) == ("pass", (), None)
    with pytest.raises(InputError, match="no stop 1: the run has 0"):
        explain(tmp_path / "run", only=1)
