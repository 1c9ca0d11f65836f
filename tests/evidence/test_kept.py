"""Runs recorded by earlier versions must still open. Never record one of these again."""

from dataclasses import dataclass

import pytest
from support.runs import KEPT, WALL

from interlock import records as r
from interlock.encoding import digest
from interlock.errors import InputError
from interlock.evidence import keys
from interlock.evidence.explain import explain
from interlock.evidence.rebuild import moments
from interlock.evidence.recording import Recording
from interlock.evidence.replay import replay
from interlock.evidence.seals import VERSION
from interlock.evidence.verify import verify
from interlock.routing import inputs
from interlock.world.world import Space

MIGRATE = (
    "A record changed so that older runs cannot be read: give new fields defaults and keep old "
    "enum values, or convert the old form in Recording._upgrade."
)


@pytest.fixture(params=range(1, VERSION + 1))
def kept(request):
    run = KEPT / f"format-{request.param}.zip"
    assert run.exists(), "Keep a run of the new format: PYTHONPATH=tests python -m support.runs"
    return run, [keys.public_key(run.with_suffix(".pub"))]


def test_it_verifies(kept):
    assert verify(*kept).results() == {"execution": "pass", "evidence": "pass", "task": "unknown"}


def test_every_record_in_it_can_be_read(kept):
    count = 0
    try:
        with Recording(*kept) as recording:
            for batch in recording.batches:
                for kind in inputs(r.Role.EVIDENCE):
                    count += len(list(recording.read(batch, kind)))
                for step in recording.read(batch, r.KernelInput):
                    recording.consumed(step)
            topics = recording.finish().messages
    except InputError as error:
        pytest.fail(f"{error}. {MIGRATE}")
    assert count == sum(topics[name] for name in topics if name.startswith("/interlock/"))


def test_its_stop_is_explained_in_the_world_that_it_had(kept, tmp_path):
    found = explain(kept[0], tmp_path / "stops.png", keys=kept[1])
    assert [one.incident.cause for one in found.accounts] == [r.Cause.OCCUPIED] and found.picture
    with Recording(*kept) as recording:
        ((_, moment),) = moments(recording, [found.stops[0].stop])
        states = moment.world.state([[WALL + step, 0, 0.2] for step in (-0.02, 0.0, 0.03)])
    assert moment.exact and states.tolist() == [Space.CLEAR, Space.OCCUPIED, Space.UNSEEN]


def test_it_replays_though_a_later_kernel_may_decide_otherwise(kept):
    found = replay(kept[0], keys=kept[1])
    assert found.result == ("unknown" if found.differences else "pass")
    assert found.compared or any("replayed only: motion" in one for one in found.differences)


def test_records_may_gain_and_lose_fields(kept):
    @dataclass(frozen=True)
    class Motion:
        splice: float
        added: str = "new"

    @dataclass(frozen=True)
    class Certificate:
        motion: Motion | None
        clear_to: float

    @dataclass(frozen=True)
    class Stop:
        cause: r.Cause
        needed: int

    with Recording(*kept) as recording:
        batch = next(recording.batches)
        pairs = zip(
            *(recording.read(batch, kind) for kind in (Certificate, r.Certificate)), strict=True
        )
        for new, old in pairs:
            motion = old.motion and Motion(old.motion.splice, "new")
            assert digest(new) == digest(Certificate(motion, old.clear_to))
        with pytest.raises(InputError, match=r"cannot read the run's Stop.*needed"):
            list(recording.read(batch, Stop))
