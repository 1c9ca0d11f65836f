"""The recorder gets from a node's journal just what DDS has not brought it."""

import time

import pytest

from interlock.authority.key import Key
from interlock.evidence import cdr
from interlock.records import RecorderHealth
from interlock_ros import journal as journals
from interlock_ros.journal import Journal, Salvage

KEY = Key()


def record(seq):
    return KEY.seal(RecorderHealth(True), "boot", seq, 0.0)


def write(journal, *numbers):
    journal.write([(RecorderHealth, cdr.encode(record(seq))) for seq in numbers])


def numbers(salvage):
    return [one.seq for one in salvage.collect()]


def test_each_undelivered_record_comes_once_and_its_late_copy_is_known(tmp_path):
    salvage, journal = Salvage(tmp_path, lambda _: 2, time.monotonic()), Journal(tmp_path)
    write(journal, 1, 2, 3)
    assert numbers(salvage) == [3]
    write(journal, 4)
    journal.close()
    assert (numbers(salvage), numbers(salvage)) == ([4], [])
    assert [salvage.has_overtaken(record(seq)) for seq in (2, 3, 3)] == [False, True, False]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("short", [1, 50, 120])
def test_a_step_comes_whole_or_not_at_all(tmp_path, short):
    salvage, journal = Salvage(tmp_path, lambda _: 0, time.monotonic()), Journal(tmp_path)
    write(journal, 1)
    write(journal, 2, 3)
    (page,) = tmp_path.glob("*/*.page")
    whole = page.read_bytes()
    page.write_bytes(whole[:-short])
    assert numbers(salvage) == [1]
    page.write_bytes(whole)
    assert numbers(salvage) == [2, 3]
    journal.close()


def test_a_journal_keeps_only_its_newest_records(tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "KEPT", 3)
    salvage, journal = Salvage(tmp_path, lambda _: 0, time.monotonic()), Journal(tmp_path)
    for seq in range(1, 32):
        write(journal, seq)
        journal.trim()
    assert numbers(salvage) == [28, 29, 30, 31]
    journal.close()


def test_a_new_recorder_does_not_repeat_what_the_last_one_had(tmp_path):
    journal = Journal(tmp_path)
    write(journal, 1)
    salvage = Salvage(tmp_path, lambda _: 0, time.monotonic())
    write(journal, 2)
    assert numbers(salvage) == [2]
    journal.close()


def test_what_queued_up_while_the_recorder_was_built_is_not_overtaken(tmp_path):
    journal, subscribed = Journal(tmp_path), time.monotonic()
    write(journal, 1)
    salvage = Salvage(tmp_path, lambda _: 0, subscribed)
    write(journal, 2)
    assert [one.seq for one in salvage.collect()] == [1, 2]
    journal.close()
