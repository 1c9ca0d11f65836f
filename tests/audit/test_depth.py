from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.pictures import AREA, BACK, FRONT, around, block, depth_frame

import interlock
from interlock.audit import Frame, Reason, Snapshot, audit
from interlock_sim.audit.cases import Case, pairs

TARGET, ARRIVED, OTHER = block(0.55, -0.08), block(0.55, 0.08), block(0.44, 0.0)
TASK = {"target": around(TARGET), "destination": around(ARRIVED), "protected": AREA}


def seen(*blocks, seed=0, views=(FRONT, BACK), **more):
    return Snapshot(tuple(depth_frame(blocks, view, seed, **more) for view in views))


def reasons(report):
    return {finding.reason for finding in report.findings}


BEFORE = seen(TARGET, OTHER, seed=100)


@pytest.mark.parametrize("angle", np.arange(0, 6, 0.8).round(1).tolist())
def test_a_move_of_twice_the_tolerance_fails_and_a_third_of_it_passes(angle):
    def result(distance, tolerance):
        moved = block(0.44 + distance * np.cos(angle), distance * np.sin(angle))
        return audit(BEFORE, seen(TARGET, moved), {"protected": AREA, "tolerance_mm": tolerance})

    report = result(0.01, 5)
    assert report.result == "fail"
    assert report.findings[0].place == pytest.approx((0.44, 0.0, 0.03), abs=0.04)
    assert result(0.0015, 5).result == result(0.01, 25).result == "pass"


def test_a_wide_tolerance_does_not_let_a_low_thing_slide_away():
    before, after = seen(block(0.5, -0.05, 0.012), seed=1), seen(block(0.5, 0.05, 0.012))
    assert audit(before, after, {"protected": AREA, "tolerance_mm": 20}).result == "fail"


def test_what_the_target_hides_or_uncovers_needs_another_camera():
    report = audit(BEFORE, seen(ARRIVED, OTHER), TASK)
    assert (report.result, report.goal.result) == ("pass", "pass")
    alone = audit(
        seen(TARGET, OTHER, views=[FRONT], seed=1), seen(ARRIVED, OTHER, views=[FRONT]), TASK
    )
    assert (alone.result, reasons(alone)) == ("unknown", {Reason.OCCLUDED, Reason.UNCOVERED})


def test_the_goal_fails_if_the_target_stays_and_is_unknown_for_a_thing_of_another_size():
    assert audit(BEFORE, seen(TARGET, OTHER), TASK).goal.result == "fail"
    crumb = block(0.55, 0.08, 0.015, 0.009)
    assert audit(BEFORE, seen(crumb, OTHER), TASK).goal.result == "unknown"


def test_a_hole_is_not_unchanged():
    before, after = (depth_frame([OTHER], seed=seed) for seed in (1, 2))
    for frame in (after, before):
        frame.depth[100:150, 140:200] = 0
        assert reasons(audit(before, after, {"protected": AREA})) == {Reason.UNSEEN}
    others = (depth_frame([], BACK, seed) for seed in (1, 2))
    filled = map(Snapshot, zip((before, after), others, strict=True))
    assert audit(*filled, {"protected": AREA}).result == "pass"


def test_a_camera_that_looks_elsewhere_fills_nothing():
    def snapshot(seed):
        front = depth_frame([OTHER], seed=seed)
        front.depth[100:150, 140:200] = 0
        return Snapshot((front, depth_frame([], ((0.5, 0.6, 0.4), (0.5, 0.9, 0.0)), seed)))

    assert reasons(audit(snapshot(1), snapshot(2), {"protected": AREA})) == {Reason.UNSEEN}


def test_a_camera_that_is_missing_or_blank_afterwards_is_unknown():
    report = audit(BEFORE, seen(TARGET, OTHER, views=[FRONT]), {"protected": AREA})
    assert reasons(report) == {Reason.NO_FRAME}
    frame = BEFORE.frames[0]
    blank = replace(frame, depth=np.zeros_like(frame.depth))
    assert {audit(a, b, {}).result for a in (frame, blank) for b in (blank,)} == {"unknown"}
    assert audit(blank, frame, {}).result == "unknown"


@pytest.mark.parametrize("knock", [(0, 0, 0.006), (0.008, 0.008, 0), (0, -0.02, 0)])
def test_a_knocked_camera_is_unknown_and_no_failure(knock):
    things = [TARGET, ARRIVED, OTHER, block(0.42, -0.13), block(0.42, 0.14)]
    report = audit(depth_frame(things, seed=1), depth_frame(things, knock=knock), {})
    assert (report.result, reasons(report)) == ("unknown", {Reason.CAMERA_MOVED})


def test_depth_settles_a_hard_shadow_but_not_a_flat_thing():
    def frame(seed, card=0, shadow=False):
        colour = np.full((240, 320, 3), 170.0)
        colour[20:50, 30:70] = colour[190:220, 250:290] = colour[20:40, 250:280] = 60
        colour[150:180, 100 + card : 140 + card] = 200, 40, 40
        if shadow:
            colour *= 0.8
            colour[70:130, 180:260] *= 0.6
        return replace(depth_frame([], seed=seed), colour=colour.astype(np.uint8))

    assert audit(frame(1), frame(2, shadow=True), {}).result == "pass"
    assert audit(frame(1).colour, frame(2, shadow=True).colour, {}).result == "unknown"
    assert audit(frame(1), frame(2, card=12, shadow=True), {}).result == "fail"


def test_a_grey_card_beside_an_allowed_region_is_not_taken_for_a_shadow():
    def frame(seed, card):
        colour = np.full((240, 320), 170, np.uint8)
        colour[20:50, 30:70] = colour[190:220, 250:290] = colour[20:40, 250:280] = 60
        colour[150:180, 100 + card : 140 + card] = 130
        return replace(depth_frame([], seed=seed), colour=cv2.GaussianBlur(colour, (0, 0), 0.7))

    assert audit(frame(1, 0), frame(2, 12), {"regions": [[90, 100, 160, 148]]}).result != "pass"


@pytest.fixture(scope="module")
def rendered():
    found = pairs(1, interlock.load_robot("panda"), [Case.ARM, Case.ARM_MOVE, Case.TARGET])
    return {pair.case: pair for pair in found}


def only(snapshot, keep):
    return replace(snapshot, frames=tuple(filter(keep, snapshot.frames)))


def test_the_arm_is_masked_and_what_it_hides_is_filled(rendered):
    pair = rendered[Case.ARM]
    assert audit(pair.before, pair.after, pair.in_metres).intact == "pass"
    unmasked = (
        Snapshot(tuple(replace(frame, q=None) for frame in one.frames))
        for one in (pair.before, pair.after)
    )
    assert audit(*unmasked, pair.in_metres).intact != "pass"


def test_a_move_behind_the_arm_never_passes_and_is_found_once_it_is_filled(rendered):
    pair = rendered[Case.ARM_MOVE]
    before = only(pair.before, lambda frame: frame.name == "front")
    front = only(pair.after, lambda frame: frame.name == "front")
    last = only(pair.after, lambda frame: frame.stamp == 10)
    hidden = audit(before, only(front, lambda frame: frame.stamp == 10), pair.in_metres)
    assert (hidden.intact, Reason.OCCLUDED in reasons(hidden)) == ("unknown", True)
    assert audit(before, front, pair.in_metres).intact == "fail"
    assert audit(pair.before, last, pair.in_metres).intact == "fail"


def test_an_arm_parked_in_the_way_both_times_does_not_pass(rendered):
    parked = only(
        rendered[Case.ARM].after, lambda frame: (frame.name, frame.stamp) == ("front", 10)
    )
    report = audit(parked, parked, {"protected": rendered[Case.ARM].in_metres.protected})
    assert (report.result, reasons(report)) == ("unknown", {Reason.OCCLUDED})


def test_a_moment_fills_nothing_if_it_is_old_or_the_scene_has_changed_since():
    def result(blocks, stamp):
        last = depth_frame([OTHER], seed=2, stamp=10.0)
        last.depth[150:190, 140:200] = 0
        after = Snapshot((last, depth_frame(blocks, seed=3, stamp=stamp)))
        return audit(depth_frame([OTHER]), after, {"protected": AREA}).result

    assert result([OTHER], 9.0) == "pass"
    assert result([OTHER], 5.0) == result([block(0.42, 0.0)], 9.0) == "unknown"


def test_a_moment_fills_nothing_that_the_arm_has_been_near_since():
    robot = interlock.load_robot("panda")

    def result(height):
        # The base is placed so that the fingertips hang at this height over the hole.
        base, q = np.eye(4), robot.home
        base[:3, 3] = (0.5, 0.0, height + 0.11) - robot.pose(q, "panda_hand")[:3, 3]
        before, earlier, last = (depth_frame([], seed=s, stamp=s, q=q) for s in (0, 9, 10))
        last.depth[105:135, 145:175] = 0
        snapshots = (Snapshot(frames, robot, base) for frames in ((before,), (earlier, last)))
        return audit(*snapshots, {"protected": around(block(0.5, 0.0, 0.0, 0.02))}).result

    assert (result(0.2), result(0.015)) == ("pass", "unknown")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Frame(), "colour, depth or both"),
        (lambda: Frame(np.zeros((99, 99, 3))), "uint8 or uint16"),
        (lambda: Frame(depth=np.ones((99, 99), np.uint16)), "intrinsics"),
        (lambda: replace(BEFORE.frames[0], colour=np.zeros((99, 99), np.uint8)), "align depth"),
        (lambda: Snapshot(BEFORE.frames, interlock.load_robot("panda")), "needs joints"),
        (lambda: audit(BEFORE, BEFORE, {"regions": [[0, 0, 9, 9]]}), "box in metres"),
    ],
)
def test_bad_frames_are_named(make, words):
    with pytest.raises(interlock.InputError, match=words):
        make()
