"""Every way of altering a run that we can think of, tried on a real record."""

import hashlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from support.records import record_run, stream

from interlock.errors import InputError
from interlock.evidence import keys, seals
from interlock.evidence.verify import Check, verify


def failed(report):
    return {one.check for one in report.integrity.findings if one.result == "fail"}


def lines_of(run):
    return (run / "record/seals").read_bytes().splitlines(keepends=True)


def with_lines(run, lines):
    (run / "record/seals").write_bytes(b"".join(lines))
    return verify(run)


def flip(path, at, mask=1):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ mask]))


def test_a_sound_run_passes_and_leaves_the_task_unknown(run):
    report = verify(run)
    assert report.results() == {"evidence": "pass", "execution": "pass", "task": "unknown"}
    assert report.result == "pass"
    assert report.messages["/interlock/hal_status"] == 150


def test_the_documented_recipe_checks_a_run(run):
    header, *rest = lines_of(run)
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(header.split()[3].decode()))
    covered = {}
    for before, line in zip([header, *rest], rest, strict=False):
        text, signature = line.decode().rsplit(" ", 1)
        key.verify(bytes.fromhex(signature), text.encode())
        word, *fields, link = text.split()
        assert link == hashlib.sha256(before).hexdigest()
        if word == "data":
            name, start, end, digest = fields
            block = (run / name).read_bytes()[int(start) : int(end)]
            assert hashlib.sha256(block).hexdigest() == digest
            covered[name] = covered.get(name, b"") + block
    assert word == "end"
    files = [path for path in (run / "record").iterdir() if path.name != "seals"]
    assert covered == {f"record/{path.name}": path.read_bytes() for path in files}


def test_any_changed_byte_of_any_file_fails(run):
    rng = np.random.default_rng(1)
    for path in sorted((run / "record").iterdir()):
        size = path.stat().st_size
        for at in (0, size - 1, *rng.integers(size, size=12)):
            flip(path, at, mask := 1 << int(rng.integers(8)))
            assert verify(run).integrity.result == "fail", (path.name, at)
            flip(path, at, mask)
    assert verify(run).result == "pass"


@pytest.mark.parametrize("mask", [1, 0x20])
def test_every_byte_of_the_first_and_last_seal_matters(tmp_path, scene, mask):
    record_run(run := tmp_path / "short", scene, [])
    lines = lines_of(run)
    size = sum(map(len, lines))
    for at in (*range(len(lines[0])), *range(size - len(lines[-1]) - 1, size)):
        flip(run / "record/seals", at, mask)
        assert verify(run).integrity.result == "fail", at
        flip(run / "record/seals", at, mask)


def test_a_dropped_repeated_or_swapped_seal_is_caught(run):
    lines = lines_of(run)
    for at in range(len(lines) - 1):
        head, (one, other, *tail) = lines[:at], lines[at:]
        for altered in ([other], [one, one, other], [other, one]):
            assert with_lines(run, head + altered + tail).integrity.result == "fail", at


def test_a_block_dropped_with_its_seal_fails(run):
    lines = lines_of(run)
    at = [i for i, line in enumerate(lines) if b"record_0.mcap" in line][1]
    start, end = map(int, lines.pop(at).split()[2:4])
    data = (path := run / "record/record_0.mcap").read_bytes()
    path.write_bytes(data[:start] + data[end:])
    assert Check.CHAIN in failed(with_lines(run, lines))


def test_a_chain_rebuilt_without_the_key_fails(run):
    flip(path := run / "record/record_0.mcap", 100)
    lines = lines_of(run)
    for at in range(1, len(lines)):
        words = lines[at].split()
        if words[1] == b"record/record_0.mcap":
            block = path.read_bytes()[int(words[2]) : int(words[3])]
            words[4] = hashlib.sha256(block).hexdigest().encode()
        words[-2] = hashlib.sha256(lines[at - 1]).hexdigest().encode()
        lines[at] = b" ".join(words) + b"\n"
    assert Check.SIGNATURE in failed(with_lines(run, lines))


def test_a_splice_from_another_run_by_the_same_key_fails(run, scene, tmp_path):
    record_run(other := tmp_path / "other", scene, stream(3), file_seconds=1.0)
    ours, theirs = lines_of(run), lines_of(other)
    at = next(i for i, line in enumerate(ours) if b"record_1.mcap" in line)
    for path in (other / "record").iterdir():
        if path.name != "record_0.mcap":
            shutil.copy(path, run / "record")
    assert failed(with_lines(run, ours[:at] + theirs[at:])) >= {Check.CHAIN}


def test_every_failing_check_is_reported(run):
    record = run / "record"
    flip(record / "record_0.mcap", 50)
    (record / "record_1.mcap").rename(record / "record_9.mcap")
    (record / "record_2.mcap").write_bytes((record / "record_2.mcap").read_bytes()[:-1])
    (record / "metadata.yaml").write_text((record / "metadata.yaml").read_text() + " ")
    report = verify(run, keys=[])
    said = "\n".join(report.lines())
    for expected in (
        "unknown key",
        "record_0.mcap was changed between bytes 0 and",
        "record_1.mcap is missing",
        "record_9.mcap was added",
        "record_2.mcap was cut",
        "metadata.yaml has 1 bytes more",
    ):
        assert expected in said
    assert report.execution.result == "unknown"


def test_swapped_files_fail(run):
    first, second = run / "record/record_0.mcap", run / "record/record_1.mcap"
    data = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(data)
    assert Check.BYTES in failed(verify(run))


def test_a_run_cut_at_any_seal_is_cut_short_and_no_pass(run):
    data = b"".join(lines := lines_of(run))
    ends = np.cumsum([len(line) for line in lines])
    for size in (*ends[:-1], *(ends[1:] - 40), len(data) - 1):
        report = with_lines(run, [data[:size]])
        assert [one.check for one in report.integrity.findings] == [Check.COMPLETE]
        assert report.result == report.execution.result == "unknown"


@pytest.mark.parametrize("extra", [b"\n", b"x", b"data x 0 0\n"])
def test_bytes_after_the_end_fail(run, extra):
    assert with_lines(run, [*lines_of(run), extra]).integrity.result == "fail"


def test_not_even_the_signer_may_add_to_an_ended_run(run):
    text = b"end " + hashlib.sha256(lines_of(run)[-1]).hexdigest().encode()
    signature = keys.private_key(keys.key_path()).sign(text).hex().encode()
    assert failed(with_lines(run, [*lines_of(run), b"%s %s\n" % (text, signature)])) == {
        Check.CHAIN
    }


def test_missing_seals_fail(run):
    (run / "record/seals").unlink()
    assert verify(run).results() == {"evidence": "fail", "execution": "unknown", "task": "unknown"}


def test_an_unknown_key_is_unknown_until_it_is_given(tmp_path, scene):
    record_run(run := tmp_path / "theirs", scene, stream(1), key=tmp_path / "their.key")
    report = verify(run)
    assert [one.check for one in report.integrity.findings] == [Check.KEY]
    assert set(report.results().values()) == {"unknown"}
    assert verify(run, [keys.public_key(tmp_path / "their.key.pub")]).result == "pass"


def test_a_later_format_is_named(tmp_path, scene, monkeypatch):
    monkeypatch.setattr(seals, "VERSION", 99)
    record_run(tmp_path / "run", scene, [])
    with pytest.raises(InputError, match="format 99 needs a newer Interlock"):
        verify(tmp_path / "run")


@pytest.mark.parametrize("task", ["pass", "fail"])
def test_the_task_is_a_separate_result_and_is_signed(tmp_path, scene, task):
    record_run(run := tmp_path / "run", scene, stream(1), annex=True)
    (run / "result.json").write_text(json.dumps({"task": task}))
    (run / "a film, 100%.gif").write_bytes(b"GIF")
    assert verify(run).results() == dict.fromkeys(("evidence", "execution", "task"), "unknown")
    assert seals.seal_run(run)
    (run / "notes.txt").write_text("added later")
    report = verify(run)
    assert (report.result, report.task.result, report.unsigned) == ("pass", task, ("notes.txt",))
    (run / "result.json").write_text(json.dumps({"task": "pass"}).upper())
    assert verify(run).results() == {"evidence": "fail", "execution": "unknown", "task": "unknown"}


def test_a_contact_that_the_simulator_counted_fails_execution(tmp_path, scene):
    record_run(run := tmp_path / "run", scene, stream(1), annex=True)
    (run / "result.json").write_text(json.dumps({"task": "pass", "unpermitted_contacts": 1}))
    seals.seal_run(run)
    assert verify(run).results() == {"evidence": "pass", "execution": "fail", "task": "pass"}


def test_signed_nonsense_is_a_finding_and_no_crash(run):
    rng = np.random.default_rng(2)
    sound = (run / "record/record_0.mcap").read_bytes()
    outcomes = set()
    for attempt in range(40):
        chain = seals.Seals(folder := run.with_name(f"nonsense{attempt}"))
        data = bytearray(sound)
        for at in rng.integers(len(data), size=20):
            data[at] = rng.integers(256)
        (folder / "record/record_0.mcap").write_bytes(data)
        chain.cover_file("record/record_0.mcap")
        chain.add("end")
        chain.close()
        outcomes |= failed(verify(folder))
    assert Check.FORMAT in outcomes


def test_the_verifier_needs_neither_ros_nor_the_writer(run):
    script = (
        "import sys; from interlock.evidence.verify import verify;"
        "print(verify(sys.argv[1]).result, *sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, run], capture_output=True, text=True)
    result, *modules = done.stdout.split()
    assert result == "pass"
    assert not {"rclpy", "mcap", "scipy", "pydantic"} & set(modules)
    ours = {name for name in modules if name.startswith("interlock") and ".verify" not in name}
    shared = {"errors", "result", "evidence", "evidence.keys"}
    assert ours == {"interlock", *(f"interlock.{name}" for name in shared)}
