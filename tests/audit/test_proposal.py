import pytest
from support.pictures import DESTINATION, TARGET, TO_DESTINATION, photograph

from interlock import InputError
from interlock.audit import audit

BEFORE, AFTER = photograph(1), photograph(2, target=TO_DESTINATION)
BOUNDS = {"target": [50, 100, 220, 220], "destination": [225, 20, 400, 140], "tolerance_px": 3}
PHRASES = {"target": "red block", "destination": "mat"}


def test_a_proposal_that_narrows_is_used():
    report = audit(BEFORE, AFTER, BOUNDS, proposal={"target": TARGET, "destination": DESTINATION})
    assert (report.result, list(report.allowed.target.pixels)) == ("pass", TARGET)
    assert audit(BEFORE, AFTER, BOUNDS, proposal={"target": [50, 100, 100, 220]}).intact != "pass"


@pytest.mark.parametrize(
    ("scene", "proposal", "words"),
    [
        (BOUNDS, {"target": [49, 100, 220, 220]}, "widens"),
        (BOUNDS, {"regions": [[420, 100, 500, 170]]}, "widens"),
        (BOUNDS, {"tolerance_px": 4}, "widens the tolerance"),
        (PHRASES, {"tolerance_px": 2.5}, "widens the tolerance"),
        (BOUNDS, {"tolerance_mm": 6}, "widens the tolerance"),
        (BOUNDS, {"protected": [0, 0, 300, 300]}, "protected area"),
        (BOUNDS, {"target": DESTINATION, "destination": TARGET}, "swaps roles"),
        (PHRASES, {"target": {"phrase": "mat", "pixels": DESTINATION}}, "swaps roles"),
        (PHRASES, {"target": TARGET, "destination": TARGET}, "one place"),
        (PHRASES, {"target": [0, 0, 400, 200]}, "implausibly large"),
        (PHRASES, {"target": {"lower": [-9, -9, -9], "upper": [9, 9, 9]}}, "widens"),
        ({"regions": ["cup"]}, {"regions": [TARGET, DESTINATION]}, "widens"),
        ({"regions": list("abc")}, {"regions": [[0, 0, 240, 240]] * 3}, "implausibly large"),
    ],
)
def test_a_proposal_that_allows_more_is_refused(scene, proposal, words):
    with pytest.raises(InputError, match=f"refused: .*{words}"):
        audit(BEFORE, AFTER, scene, proposal=proposal)


def test_a_locator_is_asked_for_each_phrase_and_is_not_trusted():
    def run(scene=PHRASES, **places):
        found = {"red block": TARGET, "mat": DESTINATION} | places
        return audit(BEFORE, AFTER, scene, locate=lambda picture, phrase: found[phrase])

    assert run().result == "pass"
    for place, words in ((None, "did not find"), ([0, 0, 600, 400], "large"), ([1, 2], "x0, y0")):
        with pytest.raises(InputError, match=words):
            run(mat=place)
    with pytest.raises(InputError, match="widens"):
        run(PHRASES | {"destination": {"phrase": "mat", "pixels": [300, 0, 600, 200]}})
    with pytest.raises(InputError, match="'red block' has no place"):
        audit(BEFORE, AFTER, PHRASES)
