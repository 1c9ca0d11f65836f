"""`interlock check` on tables."""

import io
import json
import subprocess
import sys
import zipfile
from functools import cache

import coal
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from examples.lerobot_policy import HERE
from support.cell import EVERYWHERE
from support.checking import check

from interlock import load_robot

PANDA = load_robot("panda")
ARM = list(PANDA.joint_names[:7])
ROWS = np.tile(PANDA.home[:7], (20, 1))
ROWS[:, 0] = np.arange(20) * 0.05
POST = {"name": "post", "box": [0.1, 0.1, 1.0], "pose": {"position": [0.15, 0.35, 0.5]}}


@pytest.fixture
def scene(tmp_path):
    path = tmp_path / "cell.yaml"
    path.write_text(json.dumps({"robot": "panda", "clear": EVERYWHERE, "fixtures": [POST]}))
    return path


def text(rows=ROWS, names=ARM, between=",", end="\n"):
    lines = [
        ["time", *names],
        *([f"{i / 10}", *map(str, row.tolist())] for i, row in enumerate(rows)),
    ]
    return "".join(between.join(line) + end for line in lines)


@cache
def first_hit():
    """The first row that meets the post, by coal."""
    box = coal.Box(*POST["box"]), coal.Transform3s(np.eye(3), np.array(POST["pose"]["position"]))
    for index, row in enumerate(ROWS):
        for part in PANDA.parts:
            points = coal.StdVec_Vec3s()
            points.extend(part.vertices)
            pose = PANDA.pose(np.append(row, 0.04), part.link)
            hull = (
                coal.Convex.convexHull(points, False, "Qt"),
                coal.Transform3s(pose[:3, :3], pose[:3, 3]),
            )
            if coal.collide(*hull, *box, coal.CollisionRequest(), coal.CollisionResult()):
                return index


@pytest.mark.parametrize(
    ("content", "skipped", "options"),
    [
        (text(), 0, []),
        (text().replace("\n0.3,", "\n# a remark\n#N/A,").replace("panda_j", "Panda J"), 1, []),
        ("\ufeff" + text(between=";", end=";;\r\n").replace(".", ",") + ";;;\r\n", 0, []),
        ("sep=;\nMonday's run\n\n" + text(between=";"), 3, []),
        ("# " + text(between=" "), 0, []),
        (text(ROWS[:, ::-1], [f'"{name.upper()} "' for name in ARM[::-1]], "\t", "\r"), 0, []),
        (text(np.degrees(ROWS), [f"{name} (deg)" for name in ARM]), 0, []),
        (text(np.degrees(ROWS), [f"{name}.pos" for name in ARM]), 0, ["--degrees"]),
        (text(np.hstack((ROWS + 9, ROWS)), [f"{name}_velocity" for name in ARM] + ARM), 0, []),
    ],
    ids=range(9),
)
def test_a_csv_gives_one_result_however_it_was_saved(tmp_path, scene, content, skipped, options):
    (tmp_path / "path.csv").write_bytes(content.encode())
    code, report = check(tmp_path / "path.csv", "--scene", scene, *options)
    assert (code, report["rows"], report["failures"]) == (1, 20, 1)
    found = report["findings"][0]
    assert (found["first"], found["other"]) == (f"line {first_hit() + 2 + skipped}", "post")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (text(np.degrees(ROWS)), "line 2: panda_joint2 cannot be at -45 rad; if it is in degrees"),
        (text(ROWS[:, :6], ARM[:6]), "no column for panda_joint7"),
        (text(np.hstack((ROWS, ROWS[:, :1])), ARM + ARM[:1]), "two columns for panda_joint1"),
        (text().replace("\n0.3,", "\n0,3,"), "line 5: has 9 cells, under 8 headings"),
        (text()[:-20], "line 21: has 6 cells"),
        (text().replace(",0.25,", ",nan,"), "line 7: panda_joint1 is 'nan'"),
        (text().replace(",0.25,", ",,"), "line 7: panda_joint1 is ''"),
        (text().replace(",0.25,", ",1e999,"), "line 7: panda_joint1 cannot be inf"),
        (text().replace("\n0.3,", "\n0.0,"), "line 5: time goes back"),
        (text(ROWS[:0]), "has no rows"),
        (text().partition("\n")[2], "no line names the joints"),
        ("", "no line names the joints"),
    ],
    ids=range(12),
)
def test_a_bad_csv_gets_one_line(tmp_path, content, words):
    (tmp_path / "path.csv").write_text(content)
    code, report = check(tmp_path / "path.csv", "--robot", "panda")
    assert code == 2 and words in report["error"]


def test_a_robot_alone_is_checked_against_itself_and_says_so(tmp_path):
    def run(rows):
        np.save(tmp_path / "path.npy", rows)
        return check(tmp_path / "path.npy", "--robot", "panda")

    code, report = run(ROWS)
    assert code == 0 and "surroundings were not checked" in report["notes"][-1]
    for last, cause in (
        ([3, 0, 0, -1, 0, 1, 0], "joint_limit"),
        ([0, 0.8, 0, -3, 0, 1, 0], "self_collision"),
    ):
        code, report = run([ROWS[0], last])
        assert (code, report["findings"][0]["cause"]) == (1, cause)


def test_the_path_between_rows_counts_but_not_between_episodes(tmp_path, scene):
    ends = np.tile(ROWS[0], (2, 1))
    ends[1, 0] = 2.5
    np.savez(tmp_path / "path.npz", positions=ends[:, ::-1], joint_names=ARM[::-1], time=[0, 1])
    assert check(tmp_path / "path.npz", "--scene", scene)[0] == 1
    np.save(tmp_path / "episodes.npy", ends[:, None])
    assert check(tmp_path / "episodes.npy", "--scene", scene)[0] == 0


def test_space_that_nothing_shows_is_unknown(tmp_path, scene):
    np.save(tmp_path / "path.npy", ROWS)
    camera = {"name": "eye", "pose": {"position": [1, 0, 1]}}
    for keys in ({}, {"clear": EVERYWHERE, "cameras": [camera]}):
        scene.write_text(json.dumps({"robot": "panda"} | keys))
        assert check(tmp_path / "path.npy", "--scene", scene)[0] == 3


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "path.npy", np.array([{}]))
    np.savez(tmp_path / "path.npz", np.array([{}]))
    for name in ("path.npy", "path.npz"):
        code, report = check(tmp_path / name, "--robot", "panda")
        assert code == 2 and "not a whole NumPy array of numbers" in report["error"]


@pytest.mark.parametrize("version", [2, 3])
def test_a_lerobot_dataset_is_read_by_its_own_names_and_the_contracts_units(tmp_path, version):
    joints = load_robot("so101").joint_names[::-1]
    names = (
        {"motors": [f"main_{j}" for j in joints]} if version == 2 else [f"{j}.pos" for j in joints]
    )
    (tmp_path / "meta").mkdir()
    (tmp_path / "data/chunk-000").mkdir(parents=True)
    features = {key: {"names": names} for key in ("observation.state", "action")}
    (tmp_path / "meta/info.json").write_text(json.dumps({"features": features}))
    state = np.tile(np.float32([100, 0, 0, 0, 0, 0]), (6, 1))
    state[:, 5] = [0, 50, 100, 0, 105, 115]  # shoulder_pan ends at 110°.
    kind = pa.list_(pa.float32(), 6 if version == 2 else -1)
    table = pa.table(
        {
            "observation.state": pa.array(state.tolist(), kind),
            "action": pa.array((state / 2).tolist(), kind),
            "timestamp": np.float32([0, 0.1, 0.2] * 2),
            "frame_index": [0, 1, 2] * 2,
            "episode_index": [0, 0, 0, 1, 1, 1],
        }
    )
    for number, part in enumerate([table[:3], table[3:]] if version == 2 else [table]):
        pq.write_table(part, last := tmp_path / f"data/chunk-000/file-{number}.parquet")
    options = "--robot", "so101", "--contract", HERE / "lerobot_so101.yaml"
    for path in (tmp_path, last):
        code, report = check(path, *options)
        (found,) = report["findings"]
        assert (code, found["first"], found["part"]) == (1, "episode 1, frame 2", "shoulder_pan")
    assert check(tmp_path, *options, "--episode", 0)[0] == 0
    assert check(tmp_path, *options, "--column", "action")[0] == 0
    assert "no episode 7" in check(tmp_path, *options, "--episode", 7)[1]["error"]
    assert "degrees" in check(tmp_path, *options[:2])[1]["error"]
    last.write_bytes(last.read_bytes()[:-9])
    assert "cannot be read as Parquet" in check(tmp_path, *options)[1]["error"]


def test_input_past_each_limit_is_refused_under_a_memory_cap(tmp_path):
    def sparse(name, size, start=b""):
        with (tmp_path / name).open("wb") as file:
            file.write(start)
            file.truncate(size)

    def header(shape):
        out = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            out, {"descr": "<f8", "fortran_order": False, "shape": shape}
        )
        return out.getvalue()

    sparse("huge.csv", 10**10)
    sparse("wide.csv", 10**7)
    (tmp_path / "long.csv").write_text(text() + "\n" * 10**6)
    sparse("long.npy", 128 + 56 * 2 * 10**6, header((2 * 10**6, 7)))
    sparse("lying.npy", 999, header((10**12, 7)))
    with zipfile.ZipFile(tmp_path / "lying.npz", "w") as archive:
        archive.writestr("positions.npy", header((10**12, 7)))
    pq.write_table(
        pa.table({"observation.state": pa.nulls(2 * 10**6, pa.list_(pa.float32()))}),
        tmp_path / "long.parquet",
    )
    sparse("huge.yaml", 10**10)
    (tmp_path / "deep.yaml").write_text("actions: " + "[" * 500 + "]" * 500)
    sparse("huge.stl", 10**10)
    (tmp_path / "mesh.yaml").write_text("robot: panda\nfixtures: [{name: big, mesh: huge.stl}]")
    cases = {
        "huge.csv": "limit of 100 MB",
        "wide.csv": "limit of 100,000 characters",
        "long.csv": "limit is 1,000,000",
        "long.npy": "limit is 1,000,000",
        "lying.npy": "not a whole NumPy array",
        "lying.npz": "not a whole NumPy array",
        "long.parquet": "limit is 1,000,000",
        "wide.csv --contract huge.yaml": "limit of 0.256 MB",
        "wide.csv --contract deep.yaml": "nested more than 20",
        "wide.csv --scene mesh.yaml": "limit of 100 MB",
    }
    code = """
import contextlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from interlock_cli.main import main
for case in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        main(["check", *case.split(), "--robot", "panda"])
"""
    ended = subprocess.run(
        [sys.executable, "-c", code, *cases], cwd=tmp_path, capture_output=True, text=True
    )
    for words, line in zip(cases.values(), ended.stderr.splitlines(), strict=True):
        assert words in line
