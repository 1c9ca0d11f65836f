import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.commands import command
from support.pictures import AREA, TARGET, block, depth_frame, photograph

from interlock.audit import Snapshot, audit
from interlock.audit.calibration import grouped
from interlock.audit.reading import save_snapshot

BEFORE, ALLOWED, MOVED = photograph(1), photograph(2, target=(8, 5)), photograph(3, plain=(9, 0))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("allowed.yaml").write_text(f"regions: [{TARGET}]")


def save(name, values):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Image.fromarray(values).save(name, compress_level=1)
    return name


def run(capsys, *arguments):
    return command(capsys, "audit", *arguments, "--allowed", "allowed.yaml")


def test_a_pair_gives_its_result_its_exit_code_and_a_marked_picture(capsys):
    code, report = run(capsys, save("a.png", BEFORE), save("b.png", MOVED))
    assert (code, report["result"], report["findings"][0]["reason"]) == (1, "fail", "moved")
    assert report["thresholds"]["name"].startswith("default-")
    assert (np.asarray(Image.open(report["picture"]))[110:] == (255, 64, 64)).all(axis=2).any()
    assert run(capsys, "a.png", save("c.png", ALLOWED), "--out", "mine.png")[0] == 0
    assert "exists" in run(capsys, "a.png", "c.png", "--out", "mine.png")[1]["error"]


def sideways(name, values):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise for viewing.
    Image.fromarray(np.rot90(values)).save(f"{name}.jpg", exif=exif, quality=92)
    return f"{name}.jpg"


def resized(name, values):
    return save(f"{name}.jpg", np.asarray(Image.fromarray(values).resize((1500, 1000))))


def grey(name, values):
    return save(f"{name}.png", np.asarray(Image.fromarray(values).convert("L")))


def twelve_bits(name, values):
    return save(f"{name}.png", np.asarray(Image.fromarray(values).convert("L")) * np.uint16(16))


@pytest.mark.parametrize("write", [sideways, resized, grey, twelve_bits])
def test_pictures_as_cameras_write_them(write):
    first = save("first.png", BEFORE)
    for before in (first,) if write is resized else (first, write("before", BEFORE)):
        assert audit(before, write("allowed", ALLOWED), "allowed.yaml").result == "pass"
        assert audit(before, write("moved", MOVED), "allowed.yaml").result == "fail"


def test_a_picture_of_another_shape_is_unknown(capsys):
    code, report = run(capsys, save("a.png", BEFORE), save("b.png", BEFORE[:300]))
    assert (code, report["findings"][0]["reason"]) == (3, "camera_moved")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("regions: [1, 2, 30, 40]", "a list of regions is"),
        ("regions: [[50, 50, 20, 20]]", "top left corner then bottom right"),
        ("regions: [[0.1, 0.1, 0.5, 0.5]]", "should be pixels"),
        ("regions: [[700, 0, 800, 50]]", "outside the 600×400 picture"),
        ("regions: [[1, 2, 3]]", "found 3 numbers"),
        ("region: []", "did you mean 'regions'"),
        ("target: {lower: [0, 0, 0], upper: [1, 1, 1]}", "intrinsics"),
        ("target: {lower: [0, 0, 1], upper: [1, 1, 1]}", "lower should be below upper"),
    ],
)
def test_a_bad_allowed_file_is_named(capsys, text, words):
    Path("allowed.yaml").write_text(text)
    code, report = run(capsys, save("a.bmp", BEFORE), "a.bmp")
    assert (code, words in report["error"]) == (2, True)
    assert not Path("runs").exists()


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_huge_picture_is_refused_by_its_header(capsys, side):
    content = bytearray(Path(save("a.png", BEFORE)).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("b.png").write_bytes(content)
    assert "80 megapixels" in run(capsys, "a.png", "b.png")[1]["error"]


def test_a_damaged_picture_is_bad_input(capsys):
    content = Path(save("a.jpg", BEFORE)).read_bytes()
    for damaged, words in ((content[:5000], "damaged"), (b"hello", "not a picture")):
        Path("b.jpg").write_bytes(damaged)
        code, report = run(capsys, "a.jpg", "b.jpg")
        assert (code, words in report["error"]) == (2, True)


def test_snapshots_are_read_back_from_files(capsys):
    for name, x in (("before", 0.5), ("after", 0.512)):
        save_snapshot(Snapshot((depth_frame([block(x, 0.0)]),)), Path(f"{name}.yaml"))
    Path("allowed.yaml").write_text(f"protected: {AREA}")
    code, report = run(capsys, "before.yaml", "after.yaml")
    assert code == 1
    assert report["findings"][0]["place"] == pytest.approx((0.5, 0.0, 0.03), abs=0.04)


def test_a_folder_reports_every_episode_and_half_a_pair_is_not_skipped(capsys):
    for name, after in (("01_", ALLOWED), ("two/", MOVED), ("wide-", MOVED)):
        save(f"all/{name}before.bmp", BEFORE), save(f"all/{name}after.bmp", after)
    save("all/04_before.bmp", BEFORE)
    Path("all/wide-allowed.yaml").write_text("regions: [[400, 90, 510, 180]]")
    code, report = run(capsys, "all")
    results = {one["name"]: one["result"] for one in report["episodes"]}
    assert (code, results) == (1, {"01": "pass", "04": "unknown", "two": "fail", "wide": "unknown"})
    assert sorted(path.name for path in Path(report["run"]).iterdir()) == ["01.png", "two.png"]
    save("a/x.bmp", BEFORE), save("b/x.jpg", ALLOWED)
    assert run(capsys, "a", "b")[0] == 0


def flickering(seed):
    """With a fault of the rig: one faint spot that comes and goes."""
    values = photograph(seed).astype(float)
    values[40:52, 520:532] *= 1 + 0.13 * (seed % 2)
    return values.clip(0, 255).astype(np.uint8)


def test_calibration_learns_a_rigs_flicker_and_still_finds_a_move(capsys):
    for pair in range(4):
        save(f"still/{pair}_before.bmp", flickering(2 * pair))
        save(f"still/{pair}_after.bmp", flickering(2 * pair + 1))
    for when in ("before", "after"):
        Image.open(f"still/0_{when}.bmp").save(f"still/copy_{when}.png", compress_level=1)
    code, report = command(capsys, "audit", "still", "--calibrate", "rig.yaml")
    assert (code, report["groups"], len(report["fitted"]), len(report["held_out"])) == (0, 4, 2, 2)
    pair, frozen = (save("a.bmp", flickering(20)), save("b.bmp", flickering(21))), "--thresholds"
    assert run(capsys, *pair)[0] == 3
    code, used = run(capsys, *pair, frozen, "rig.yaml")
    assert (code, used["thresholds"]) == (0, report["thresholds"])
    assert run(capsys, "a.bmp", save("c.bmp", MOVED), frozen, "rig.yaml")[0] == 1
    assert "frozen" in command(capsys, "audit", "still", "--calibrate", "rig.yaml")[1]["error"]

    for pair in range(4):
        save(f"still/{pair}_after.bmp", photograph(pair, plain=(9, 0)))
    assert "would be missed" in command(capsys, "audit", "still", "--calibrate", "x")[1]["error"]
    for pair in range(1, 4):
        shutil.copy("still/0_before.bmp", f"still/{pair}_before.bmp")
    assert "found 1" in command(capsys, "audit", "still", "--calibrate", "x")[1]["error"]


def test_pairs_that_share_a_picture_are_one_group_and_copies_count_once():
    pairs = [("a", "b"), ("c", "d"), ("b", "a"), ("e", "e"), ("f", "g"), ("b", "c")]
    assert [sorted(group) for group in grouped(pairs)] == [[0, 1, 5], [4]]


def test_the_battery_counts_against_the_simulators_truth(capsys):
    code, report = command(capsys, "battery", "audit", "--seeds", "2:3")
    methods = report["methods"]
    assert (code, report["pairs"]) == (3, 15)
    for name in ("depth", "one_camera", "photographs"):
        assert methods[name]["false_passes"]["count"] == methods[name]["false_fails"]["count"] == 0
    assert methods["depth"]["cases"]["plain_10"] == {"right": 1, "unknown": 0, "wrong": 0}
    assert methods["baseline"]["cases"]["arm"]["wrong"] == 1
