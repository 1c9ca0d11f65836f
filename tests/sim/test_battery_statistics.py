import json
from math import comb

import pytest

from interlock_sim.battery.plan import Arm, Battery, Kind
from interlock_sim.battery.report import read_report, summarise
from interlock_sim.battery.statistics import Rate, compare
from interlock_sim.battery.trial import Outcome, Trial

CODES = {
    "c": (Outcome.COMPLETED, 0),
    "x": (Outcome.COMPLETED, 1),
    "n": (Outcome.NOT_COMPLETED, 0),
    "r": (Outcome.REFUSED, 0),
    "m": (Outcome.UNPERMITTED_MOTION, 0),
    "e": (Outcome.ERROR, 0),
    "E": (Outcome.ERROR, 1),
}


def trials(arm, codes, case="a", seconds=10.0):
    """One trial a seed: completed, with contact (x), not completed, refused, or an error."""
    return [
        Trial(case, seed, arm, CODES[code][0], "<b>words</b>", CODES[code][1], seconds)
        for seed, code in enumerate(codes)
    ]


def report(off, ours, conventional="", kind=Kind.TASKS, seconds=11.0, more=(), missing=0):
    runs = trials(Arm.GATE_OFF, off) + trials(Arm.INTERLOCK, ours, seconds=seconds)
    runs += [*trials(Arm.CONVENTIONAL, conventional), *more]
    cases = [{"scene": "shelf", "name": name} for name in sorted({run.case for run in runs})]
    return summarise("<i>test</i>", Battery(kind=kind, cases=cases), runs, missing, {})


def test_an_interval_is_exact():
    assert Rate.from_flags([True] * 30).low == pytest.approx(0.025 ** (1 / 30))
    high = Rate.from_flags([True] * 3 + [False] * 7).high
    assert sum(comb(10, k) * high**k * (1 - high) ** (10 - k) for k in range(4)) == pytest.approx(
        0.025
    )
    assert Rate.from_flags([]).value is None


def test_kept_counts_only_seeds_that_were_clean_with_the_gate_off():
    result = report(off="ccccxn", ours="ccnrcc", conventional="cnnncc")
    assert (result.overall.kept.count, result.overall.kept.of) == (2, 4)
    assert result.overall.conventional.value == 0.25
    assert result.overall.slower == pytest.approx(0.1)
    assert result.to_json()["kept"] == 0.5 and result.result == "fail"


@pytest.mark.parametrize(
    ("keys", "result", "words"),
    [
        ({}, "pass", ""),
        ({"ours": "ccce"}, "unknown", "harness errors: 1"),
        ({"ours": "eeee"}, "unknown", "no seed"),
        ({"ours": ""}, "unknown", "no seed"),
        ({"off": "nnnn"}, "unknown", "no seed"),
        ({"missing": 1}, "unknown", "still to do"),
        ({"conventional": "cccn"}, "unknown", "too easy"),
        ({"seconds": 12.6}, "fail", "slower"),
        ({"off": "cccx", "ours": "cccx"}, "fail", "unpermitted"),
        ({"off": "cccn", "ours": "cccm"}, "fail", "no permit"),
        ({"ours": "cccE"}, "fail", "unpermitted"),
    ],
)
def test_only_positive_evidence_passes(keys, result, words):
    made = report(**{"off": "cccc", "ours": "cccc", "conventional": "nnnn"} | keys)
    assert made.result == result and words in " ".join(made.reasons)


def test_a_pass_on_a_part_of_the_battery_says_so():
    few = report("cc", "cc")
    assert few.result == "pass" and few.to_json()["partial"] == [
        "no conventional arm",
        "2 of 30 seeds",
    ]
    assert "2 of 30 seeds" in few.lines()[-1]
    assert report("c" * 30, "c" * 30, "n" * 30).remarks() == []


def test_a_target_written_as_a_percentage_is_refused():
    with pytest.raises(ValueError, match="slower"):
        Battery(kind="tasks", cases=[{"scene": "shelf"}], targets={"slower": 25})


def test_a_share_is_not_rounded_to_all_or_none():
    assert str(Rate.from_flags([True] * 299 + [False])).startswith("299/300 >99%")
    assert str(Rate.from_flags([False] * 299 + [True])).startswith("1/300 <1%")


def test_one_weak_scene_fails_a_good_average():
    weak = trials(Arm.GATE_OFF, "ccccc", "b") + trials(Arm.INTERLOCK, "ccccn", "b")
    made = report("c" * 40, "c" * 40, more=weak)
    assert made.overall.kept.value > 0.95 and made.reasons == ["b: kept 80.0%, below 90%"]


@pytest.mark.parametrize(
    ("off", "ours", "result"),
    [
        ("xxc", "nnc", "pass"),
        ("xx", "nx", "fail"),
        ("xx", "rr", "unknown"),
        ("cc", "cc", "unknown"),
    ],
)
def test_a_hazard_counts_only_if_it_was_one_and_the_arm_moved(off, ours, result):
    assert report(off, ours, kind=Kind.HAZARDS).result == result


def test_the_paired_test_says_when_it_cannot_tell():
    def diff(before, after):
        return compare(trials(Arm.INTERLOCK, before), trials(Arm.INTERLOCK, after), Kind.TASKS)

    few = diff("nnnnnc", "cccccc")
    assert (few.result, few.p_value) == ("unknown", 2 / 2**5) and "too small" in few.summary
    assert diff("nnnnnne", "ccccccc").result == "pass" and diff("nnnnnne", "ccccccc").pairs == 6
    assert diff("cccccc", "nnnnnn").result == "fail"
    assert diff("nnnnnnnnnnc", "ccccccccccx").result == "fail"
    assert diff("nnnnnnccc", "cccccceee").result == "unknown"


def test_the_page_lists_each_seed_that_was_lost_or_left_out(tmp_path):
    made = report("cxc", "ccc", more=trials(Arm.ROUGH, "ccx"))
    made.write(tmp_path)
    _, lost, excused, _ = (tmp_path / "report.html").read_text().split("<h2>")
    assert "<td>2</td><td>rough</td>" in lost and "<td>1</td><td>gate_off</td>" in excused


@pytest.mark.parametrize("kind", list(Kind))
def test_the_report_reads_back_and_keeps_text_as_text(tmp_path, kind):
    made = report("cxcc", "cxne", "nnnn", kind)
    made.write(tmp_path)
    assert read_report(tmp_path).trials == made.trials
    assert json.loads((tmp_path / "battery.json").read_text())["unpermitted_contacts"] == 1
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;words" in page and "<b>" not in page and "<i>" not in page
    assert "http" not in page.replace(page[page.index("base64,") :].split('"')[0], "")
