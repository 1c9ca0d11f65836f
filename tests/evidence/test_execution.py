"""Soundly signed records of a robot that misbehaved."""

from dataclasses import replace

import pytest
from support.records import record_run, stream

from interlock import records as r
from interlock.evidence.verify import Check, messages, verify


def altered(kind, seq, **changes):
    for record, now in stream(2):
        hit = isinstance(record, kind) and record.seq in seq
        yield replace(record, **changes) if hit else record, now


@pytest.fixture(params=[1, messages.BATCH_BYTES], autouse=True)
def batch_bytes(request, monkeypatch):
    monkeypatch.setattr(messages, "BATCH_BYTES", request.param)


@pytest.mark.parametrize(
    ("kind", "changes", "check", "words"),
    [
        (r.HalStatus, {"permit": 999}, Check.PERMIT, "permit 999, which is absent"),
        (r.HalStatus, {"motion": "f" * 64}, Check.PERMIT, "held motion ffffffffffff"),
        (r.HalStatus, {"motion": ""}, Check.PERMIT, "moving without a motion"),
        (r.HalStatus, {"cursor": 1.01}, Check.PERMIT, "beyond what permit"),
        (r.HalStatus, {"cursor": float("nan")}, Check.PERMIT, "beyond what permit"),
        (r.HalStatus, {"submitted": 1.01}, Check.PERMIT, "beyond what permit"),
        (r.HalStatus, {"fault": r.Cause.OFF_PATH}, Check.FAULT, "left its path"),
        (r.Permit, {"hal_boot": "0" * 16}, Check.PERMIT, "which is absent"),
        (r.Permit, {"deadline": 0.5}, Check.PERMIT, "after its deadline"),
        (r.Permit, {"deadline": 99.0}, Check.CERTIFICATE, "outlasts its certificate"),
        (r.Permit, {"generation": 2}, Check.CERTIFICATE, "another generation"),
        (r.Certificate, {"clear_to": 0.1}, Check.CERTIFICATE, "another certificate"),
        (r.Certificate, {"motion": None}, Check.MOTION, "its path is not in the record"),
    ],
)
def test_execution_fails_while_integrity_passes(tmp_path, scene, kind, changes, check, words):
    record_run(tmp_path / "run", scene, altered(kind, {13}, **changes))
    report = verify(tmp_path / "run")
    assert (report.result, report.integrity.result) == ("fail", "pass")
    assert any(one.check is check and words in one.message for one in report.execution.findings)


def test_lost_feedback_leaves_execution_unknown(tmp_path, scene):
    record_run(tmp_path / "run", scene, altered(r.HalStatus, {13}, fault=r.Cause.NO_FEEDBACK))
    report = verify(tmp_path / "run")
    assert (report.execution.result, report.integrity.result) == ("unknown", "pass")


@pytest.mark.parametrize("missing", [r.Permit, r.Certificate])
def test_a_run_without_any_permit_or_certificate_fails(tmp_path, scene, missing):
    records = [(record, now) for record, now in stream(2) if not isinstance(record, missing)]
    record_run(tmp_path / "run", scene, records)
    assert verify(tmp_path / "run").execution.result == "fail"


@pytest.mark.parametrize("kind", [r.Certificate, r.Permit])
@pytest.mark.parametrize(("replaced", "result"), [(True, "unknown"), (False, "fail")])
def test_last_words_are_excused_only_if_their_node_was_replaced(
    tmp_path, scene, kind, replaced, result
):
    records = [item for item in stream(2) if not (type(item[0]) is kind and item[0].seq > 14)]
    if replaced:
        first = next(record for record, _ in records if type(record) is kind)
        news = {"boot": "e" * 16}
        if kind is r.Permit:
            news["certificate"] = replace(first.certificate, boot="f" * 16, gate_boot="e" * 16)
            records.append((news["certificate"], 3.0))
        records.append((replace(first, **news), 3.0))
    record_run(tmp_path / "run", scene, records)
    report = verify(tmp_path / "run")
    assert (report.execution.result, report.integrity.result) == (result, "pass")


def test_permits_may_be_recorded_after_the_statuses_that_name_them(tmp_path, scene):
    records = sorted(stream(2), key=lambda item: item[1] + 0.7 * isinstance(item[0], r.Permit))
    assert not record_run(tmp_path / "run", scene, records, close=False, annex=True).problem
    record_run(tmp_path / "again", scene, records)
    assert verify(tmp_path / "again").result == "pass"


@pytest.mark.parametrize("records", [[], list(altered(r.HalStatus, range(999), rate=0.0))])
def test_a_run_in_which_nothing_moved_is_no_pass(tmp_path, scene, records):
    record_run(tmp_path / "run", scene, records)
    report = verify(tmp_path / "run")
    assert (report.result, report.integrity.result) == ("unknown", "pass")


@pytest.mark.parametrize(
    ("kind", "seq"), [(r.KernelInput, 60), (r.HalStatus, 26), (r.Certificate, 1), (r.Permit, 7)]
)
def test_a_gap_turns_health_bad_and_fails_verification(tmp_path, scene, kind, seq):
    records = [item for item in stream(2) if not (type(item[0]) is kind and item[0].seq == seq)]
    recorder = record_run(tmp_path / "run", scene, records, close=False)
    (health,) = recorder.tick(4.0)
    assert not health.ok and f"gap: {kind.__name__} {seq + 1}" in health.message
    recorder.close(4.0)
    assert [one.check for one in verify(tmp_path / "run").integrity.findings] == [Check.GAP]


def test_permits_that_stop_arriving_turn_health_bad(tmp_path, scene):
    records = [item for item in stream(3) if not (type(item[0]) is r.Permit and item[0].seq > 2)]
    assert "permit 3 never reached it" in record_run(tmp_path / "run", scene, records).problem


def test_a_permit_in_the_backlog_of_a_recorder_that_was_held_up_is_no_gap(tmp_path, scene):
    records = list(stream(1))
    early = [item for item in records if type(item[0]) is not r.Permit]
    recorder = record_run(tmp_path / "run", scene, early, close=False)
    recorder.tick(5.0)
    for record, _ in records:
        if type(record) is r.Permit:
            recorder.write(record, 5.0)
    assert not recorder.problem
    recorder.close(5.0)
