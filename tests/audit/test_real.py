import os
from pathlib import Path

import pytest
from benchmarks.audit import cases

from interlock.audit import audit

DATA = Path(os.environ.get("INTERLOCK_EXTERNAL_DATA", ""))
pytestmark = pytest.mark.skipif(
    not (DATA / "photos").is_dir(), reason="INTERLOCK_EXTERNAL_DATA does not hold the real pairs"
)


def test_no_real_pair_is_called_wrongly_and_the_nudged_block_is_found():
    failed = set()
    for group, name, frames, allowed, truth in cases(DATA):
        result = audit(*frames, allowed).result
        assert result in (truth, "unknown"), (group, name)
        failed |= {(group, name)} if result == "fail" else set()
    assert {("photos", "03"), ("bin-rgbd", "forbidden"), ("bin-depth", "forbidden")} <= failed


@pytest.mark.skipif(not os.environ.get("INTERLOCK_OWLVIT"), reason="INTERLOCK_OWLVIT is not set")
def test_owlvit_finds_a_phrase_and_the_auditor_judges_the_rest():
    from examples.owlvit_locator import OwlLocator

    pair = [DATA / "photos" / f"03_{when}.png" for when in ("before", "after")]
    task = {"target": "a green cube", "destination": "a white plate"}
    report = audit(*pair, task, locate=OwlLocator())
    # Model-labelled centres of the green block, the plate, and the blue block that was nudged.
    regions = report.allowed.target.pixels, report.allowed.destination.pixels
    centres = (185, 116), (212, 110), (160, 125)
    for (x0, y0, x1, y1), (x, y) in zip(
        (*regions, report.findings[0].region), centres, strict=True
    ):
        assert x0 < x < x1 and y0 < y < y1
    assert report.result == "fail"
