import pytest
from support.records import record_run, slider_scene, stream

from interlock import records as r
from interlock.evidence.incidents import incidents
from interlock.evidence.recording import Recording


@pytest.mark.parametrize(("outlives", "silent"), [(r.RecorderHealth, False), (r.HalStatus, True)])
def test_a_node_is_silent_only_if_the_run_went_on_without_it(tmp_path, outlives, silent):
    records = list(stream(1.0))
    later = [one for one in stream(4.0) if one[1] > 2 and isinstance(one[0], outlives)]
    if outlives is r.RecorderHealth:
        later = [(r.RecorderHealth(True, boot="e" * 16, seq=1, stamp=4.0), 4.0)]
    record_run(tmp_path / "run", slider_scene(tmp_path), records + later)
    with Recording(tmp_path / "run") as recording:
        assert (
            any("kernel node fell silent" in one.message for one in incidents(recording)) == silent
        )
