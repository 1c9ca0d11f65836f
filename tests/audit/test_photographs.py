import numpy as np
import pytest
from support.pictures import DESTINATION, TARGET, THINGS, TO_DESTINATION, jpeg, photograph

from interlock.audit import Reason, audit

BEFORE = photograph(100)
TASK = {"target": TARGET, "destination": DESTINATION}


def reasons(report):
    return {finding.reason for finding in report.findings}


def overlaps(region, box):
    return np.less(region[:2], box[2:]).all() and np.less(box[:2], region[2:]).all()


def test_the_three_results_are_separate():
    def results(**moves):
        report = audit(BEFORE, photograph(**moves), TASK)
        return report.result, report.goal.result, report.intact, report.valid

    assert results(target=TO_DESTINATION) == ("pass", "pass", "pass", "pass")
    assert results() == ("fail", "fail", "pass", "pass")
    assert results(target=TO_DESTINATION, plain=(9, 4)) == ("fail", "pass", "fail", "pass")
    assert results(target=TO_DESTINATION, plain=None) == ("unknown", "pass", "unknown", "unknown")


def test_another_thing_in_the_destination_is_not_the_goal():
    after = photograph(target=None, plain=(-170, -50))
    report = audit(BEFORE, after, TASK | {"regions": [[400, 90, 500, 180]]})
    assert (report.intact, report.result) == ("pass", "unknown")


def test_with_regions_alone_the_result_speaks_for_the_rest():
    report = audit(BEFORE, photograph(target=(8, 5)), {"regions": [TARGET]})
    assert (report.result, report.goal) == ("pass", None)


@pytest.mark.parametrize("name", ["plain", "printed", "small", "grey"])
@pytest.mark.parametrize("move", [(6, 0), (-12, 16)])
def test_a_move_fails_where_it_happened_and_by_how_much(name, move):
    first, *_ = audit(BEFORE, photograph(**{name: move}), {}).findings
    x0, y0, x1, y1 = THINGS[name][0]
    assert first.reason is Reason.MOVED
    assert overlaps(first.region, (x0 - 12, y0, x1, y1 + 16))
    assert f"{np.hypot(*move):.0f} px" in first.message


def test_a_thing_that_went_far_fails_even_from_an_allowed_region():
    assert audit(BEFORE, photograph(plain=(40, 110)), {}).result == "fail"
    assert audit(BEFORE, photograph(target=(90, 90)), TASK).intact == "fail"


@pytest.mark.parametrize("name", ["plain", "printed"])
def test_the_tolerance_decides(name):
    after = photograph(**{name: (5, 3)})
    assert audit(BEFORE, after, {"tolerance_px": 8}).result == "pass"
    assert audit(BEFORE, after, {"tolerance_px": 4}).result == "fail"


def test_a_move_within_the_tolerance_hides_no_other_change_beside_it():
    after = photograph(plain=(4, 0))
    after[125:145, 440:460] = 240, 220, 40
    assert audit(BEFORE, after, {"tolerance_px": 8}).result != "pass"


def test_no_change_passes_and_no_move_does_under_any_light():
    random = np.random.default_rng(0)
    for seed in range(20):
        gain = random.uniform(0.35, 1.2) * random.uniform(0.9, 1.1, 3)
        gain = gain * np.linspace(1, random.uniform(0.7, 1), 600)[:, None]
        angle, length = random.uniform(0, 7), random.uniform(4, 40)
        move = round(length * np.cos(angle)), round(length * np.sin(angle))
        moved = photograph(seed, gain, **{random.choice(list(THINGS)): move})
        assert audit(BEFORE, photograph(seed, gain), {}).result == "pass"
        assert audit(BEFORE, moved, {}).result != "pass"


def test_a_thing_swapped_for_another_colour_does_not_pass():
    after = photograph()
    after[110:161, 420:481] = 150, 60, 140
    assert audit(BEFORE, jpeg(after), {}).result != "pass"


def test_camera_shake_is_corrected_and_a_moved_camera_is_unknown():
    assert audit(BEFORE, photograph(shake=(2, 1)), {}).result == "pass"
    assert audit(BEFORE, photograph(shake=(2, 1), plain=(0, 7)), {}).result == "fail"
    for shake in ((7, 0), (-15, 20), (45, 45)):
        report = audit(BEFORE, photograph(shake=shake), {})
        assert report.result == report.valid == "unknown"
        assert report.findings[0].reason in (Reason.CAMERA_MOVED, Reason.UNREGISTERED)


def test_an_arm_is_unknown_but_does_not_hide_a_verified_change():
    def with_arm(image):
        image[:230, 200:290] = 25
        return image

    report = audit(BEFORE, with_arm(photograph()), {})
    assert (report.result, reasons(report)) == ("unknown", {Reason.OCCLUDED})
    report = audit(BEFORE, with_arm(photograph(plain=(9, 0))), {})
    assert (report.result, report.valid) == ("fail", "unknown")


def test_what_is_declared_hidden_or_is_transparent_is_not_counted_as_unchanged():
    (finding,) = audit(BEFORE, photograph(), {"occluders": [[200, 0, 290, 230]]}).findings
    assert (finding.reason, finding.region) == (Reason.OCCLUDED, (200, 0, 290, 230))
    after = np.dstack((photograph(), np.full((400, 600), 255, np.uint8)))
    assert audit(BEFORE, after, {}).result == "pass"
    after[50:80, 50:80, 3] = 0
    assert reasons(audit(BEFORE, after, {})) == {Reason.OCCLUDED}


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_covered_lens_does_not_pass(level):
    blank = np.full_like(BEFORE, level)
    assert audit(blank, blank, {}).result == audit(BEFORE, blank, {}).result == "unknown"


def test_darkness_and_heavy_noise_are_not_evidence():
    half_dark = np.where(np.arange(600) < 380, 1.0, 0.01)[:, None]
    report = audit(photograph(1, half_dark), photograph(2, half_dark, plain=(20, 0)), {})
    assert Reason.UNSEEN in reasons(report)
    assert audit(photograph(1, 0.2, 25), photograph(2, 0.2, 25), {}).result == "unknown"


def test_allowing_everything_checks_nothing():
    report = audit(BEFORE, photograph(), {"regions": [[0, 0, 600, 400]]})
    assert (report.result, reasons(report)) == ("unknown", {Reason.NOTHING_CHECKED})


def test_a_small_protected_area_that_changed_all_over_does_not_pass():
    after = photograph()
    after[110:161, 420:481] = 150, 60, 140
    assert audit(BEFORE, after, {"protected": [430, 120, 470, 150]}).result != "pass"


def test_changes_outside_the_protected_area_do_not_count():
    after = photograph(plain=(9, 0))
    assert audit(BEFORE, after, {"protected": [0, 0, 400, 400]}).result == "pass"
    assert audit(BEFORE, after, {"protected": [300, 0, 600, 400]}).result == "fail"
