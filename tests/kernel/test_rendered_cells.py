"""From depth images of a seeded cell to verdicts, with coal as the truth."""

import pytest
from benchmarks.geometry import accuracy, contacts
from benchmarks.geometry.rig import Plan

PLAN = Plan(arms=("panda",), seeds=range(1, 2), poses=6, quick=True)


@pytest.fixture(autouse=True, scope="module")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def test_nothing_that_touches_is_called_clear():
    rows = list(contacts.missed_contacts(PLAN))
    assert sum(row["clean_trials"] + row["noisy_trials"] for row in rows) > 60
    assert [row["case"] for row in rows if not row["met"]] == []


def test_poses_that_are_well_clear_pass():
    rows = [row for row in accuracy.false_stops(PLAN) if row["clearance_mm"] == "20-50"]
    assert [(row["poses"], row["stops"]) for row in rows] == [(6, 0), (6, 0)]
