import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from interlock_cli.workbench.page.banner import SILENT, State, banner
from interlock_cli.workbench.playhead import Mode, Playhead


def state(head, graph=True, silence=0.0):
    graph = SimpleNamespace(simulated=True, domain=1) if graph else None
    grew_at = time.monotonic() - silence
    source = SimpleNamespace(path=Path("run"), graph=graph, report=None, grew_at=grew_at)
    return banner(SimpleNamespace(source=source), head, None).state


def test_only_the_newest_moment_of_a_growing_record_is_live():
    head = Playhead(0.0, 10.0, True, 10.0, Mode.FOLLOWING)
    assert state(head) is State.LIVE
    assert state(head, silence=SILENT + 1) is State.STALE
    assert state(head, graph=False) is State.RECORDED
    head.scrub(0.5)
    assert state(head) is State.PAST
    head.toggle()
    head.advance(1.0, 11.0)
    assert (head.time, state(head)) == (6.0, State.PAST)
    head.follow()
    assert (head.time, state(head)) == (11.0, State.LIVE)


def test_following_is_smooth_and_never_far_behind():
    head, times = Playhead(0.0, 1.0, True, 1.0, Mode.FOLLOWING), []
    for frame in range(30):
        head.advance(0.05, 1.5 + frame // 10 / 2)
        times.append(head.time)
    assert times == pytest.approx([1.05 + frame / 20 for frame in range(30)])
    head.advance(0.05, 100.0)
    assert head.time >= 99.0


def test_a_recording_plays_to_its_end_and_cannot_be_followed():
    head = Playhead(0.0, 10.0, False, 9.5, Mode.PLAYING)
    head.advance(1.0, 10.0)
    head.follow()
    assert (head.time, head.mode) == (10.0, Mode.PAUSED)


def test_a_zoomed_window_stays_put_under_a_drag_and_follows_a_jump():
    head = Playhead(0.0, 600.0, False, 300.0, Mode.PAUSED, span=10.0)
    for share in (1.0, 0.0, 0.25):
        head.scrub(share)
        assert (head.window, head.time) == ((295.0, 305.0), 295 + 10 * share)
    head.go(700.0)
    assert (head.window, head.share) == ((590.0, 600.0), 1.0)
