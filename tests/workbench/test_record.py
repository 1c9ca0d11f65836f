"""What the workbench looks up in a record, against what the other readers and the plant say."""

import shutil
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from support.graph import until
from support.records import slider_scene, stream
from support.runs import KEPT, WALL

from interlock import records as r
from interlock.config.declared import declared_world
from interlock.evidence.explain import explain
from interlock.evidence.keys import public_key
from interlock.evidence.recorder import Recorder
from interlock.evidence.recording import Recording
from interlock.evidence.verify import verify
from interlock.evidence.verify.report import Section
from interlock.result import Result
from interlock_cli.workbench.page import markup
from interlock_cli.workbench.run import worlds
from interlock_cli.workbench.run.events import Kind
from interlock_cli.workbench.run.source import Source
from interlock_cli.workbench.scene.sight import Sight


def opened(run, keys=None):
    source = Source(run, keys)
    source.wanted.set()
    source.thread.join()
    return source


def every(run, kind):
    with Recording(run) as recording:
        return [one for batch in recording.batches for one in recording.read(batch, kind)]


def test_each_incident_is_told_as_explain_tells_it(wall_run):
    source, accounts = opened(wall_run), explain(wall_run).accounts
    told = [event for event in source.history.events if event.incident]
    assert {one.incident.cause for one in accounts} >= {r.Cause.OCCUPIED, r.Cause.STALE_DEPTH}
    assert [(one.number, one.time, one.end, one.kind) for one in told] == [
        (one.number, one.incident.time, one.incident.end, Kind.STOP) for one in accounts
    ]
    sight = Sight(source)
    for event, account in zip(told, accounts, strict=True):
        ours = sight.explain(event)
        assert ours.details().items() <= account.details().items()
        assert [one.rebuilt for one in ours.stops] == [one.rebuilt for one in account.stops[:1]]
    assert source.report == verify(wall_run)


def test_any_order_of_seeks_gives_the_world_that_playing_through_does(wall_run, monkeypatch):
    monkeypatch.setattr(worlds, "KEYFRAME_BYTES", 1)
    source = opened(wall_run)
    history, keyframes, steps = (
        source.history,
        source.survey.keyframes,
        every(wall_run, r.KernelInput),
    )
    assert len(keyframes.counts) > 2
    rng, rewinder = np.random.default_rng(0), worlds.Rewinder(history, keyframes)
    points, seen = rng.uniform((0.3, -0.2, 0), (0.45, 0.2, 0.4), (20_000, 3)), set()
    for time in (*rng.uniform(history.start, history.end, 10), history.start - 1):
        plain = declared_world(history.scene, history.robot)
        for step in steps:
            plain.apply(step.cells if step.stamp <= time else b"")
        rewinder.seek(time)
        assert np.array_equal(rewinder.world.state(points), plain.state(points))
        seen.add(plain.state(points).tobytes())
    assert len(seen) > 2


def test_the_clearance_plot_follows_the_distance_to_the_wall(wall_run):
    source = opened(wall_run)
    history, plotted = source.history, np.array(source.survey.arm)
    statuses = [one for one in every(wall_run, r.HalStatus) if one.positions.size]
    times = history.start + worlds.SAMPLE * np.arange(len(plotted))
    x = np.interp(times, [one.stamp for one in statuses], [one.positions[0] for one in statuses])
    gap = WALL - 0.05 - x
    assert (near := gap < 0.04).sum() > 3
    # It is less by the camera's margin, and the status that was kept may be a frame old.
    assert np.all((gap - 0.025 < plotted)[near]) and np.all((plotted < gap + 0.005)[near])
    assert np.all(plotted[(gap > 0.15) & (times > history.start + 1)] == worlds.ARM_RANGE)


def test_each_status_leads_to_its_motion_and_its_cursors(wall_run):
    history = opened(wall_run).history
    kept = history.statuses.between(0, len(history.statuses.times))
    moving = [one for one in kept if one.rate > 0]
    assert len(moving) > 50
    for status in moving:
        assert history.motion(status.motion).at(status.cursor)[0] == pytest.approx(status.commanded)
        index = kept.index(status)
        assert history.accepted[index] == status.accepted - status.observed
        assert history.submitted[index] == status.submitted - status.observed


def test_a_growing_record_is_followed_across_its_files(tmp_path, request):
    source = Source(tmp_path / "run", graph=SimpleNamespace())
    request.addfinalizer(source.close)
    recorder = Recorder(tmp_path / "run", slider_scene(tmp_path), file_seconds=1.0)
    records, chunks = stream(4.0), []
    while part := list(islice(records, 200)):
        for record, now in part:
            recorder.write(record, now)
            recorder.tick(now)
            chunks += [record.number] if isinstance(record, r.Chunk) else []
        until(lambda end=now - 0.6: source.problem or (source.history and source.history.end > end))
    recorder.close(now)
    until(lambda: source.problem or source.history.end == pytest.approx(now))
    assert not source.problem and len(list(tmp_path.glob("run/record/*.mcap"))) > 2
    assert [one.number for one in source.history.chunks.between(0, len(chunks))] == chunks
    assert source.history.statuses.times == opened(tmp_path / "run").history.statuses.times


def test_a_run_of_the_first_format_opens():
    source = opened(KEPT / "format-1.zip", [public_key(str(KEPT / "format-1.pub"))])
    (stop,) = (one for one in source.history.events if one.kind is Kind.STOP)
    assert source.report.integrity.result == "pass" and not source.problem
    assert Sight(source).explain(stop).stops[0].rebuilt


@pytest.mark.parametrize(("name", "shown"), [("record_0.mcap", True), ("robot.json", False)])
def test_a_changed_run_fails_and_shows_what_is_still_sound(wall_run, tmp_path, name, shown):
    path = shutil.copytree(wall_run, tmp_path / "run") / "record" / name
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    source = opened(tmp_path / "run")
    assert source.report.integrity.result == "fail"
    assert (bool(source.history), bool(source.problem)) == (shown, not shown)


def test_a_failed_audit_is_shown_beside_the_other_results(wall_run):
    report = verify(wall_run)
    audited = replace(report, audit=Section(Result.FAIL, "the mug moved"))
    assert "Audit" not in markup.render("results", report, False)
    page = markup.render("results", audited, False)
    assert "Audit <b>fail</b>" in page and "the mug moved" in page
