import json
import subprocess
import sys

import pytest
from support.graph import write_scene
from support.records import SLIDER

from interlock_cli.main import COMMANDS, main


def fails(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    assert stop.value.code == 2
    assert printed.err.count("\n") == 1
    return printed


def test_help_lists_every_command_and_loads_nothing_heavy():
    code = """
import atexit, sys
atexit.register(lambda: print(sorted({"numpy", "rclpy", "rich", "pydantic"} & set(sys.modules))))
from interlock_cli.main import main
main(["--help"])
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert all(f"\n  {name} " in printed for name in COMMANDS)
    assert printed.endswith("[]\n")


@pytest.mark.parametrize("mode", [[], ["--in-process"], ["--gate-off"]])
@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"camreas": []}, ["camreas", "valid choices", "cameras"]),
        ({"robot": "pando"}, ["robot", "panda"]),
        ({"sim": {"faults": [{"kind": "fire", "at": 1}]}}, ["sim.faults[0].kind", "camera_dies"]),
        ({"sim": {"start": {"[red]elbow": 0}}}, ["sim.start", "[red]elbow", "panda_joint4"]),
    ],
)
def test_a_mistake_in_a_scene_is_one_line_and_nothing_starts(
    tmp_path, capsys, mode, changes, words
):
    path = write_scene(tmp_path, **changes)
    line = fails(capsys, "run", path, "--out", tmp_path / "run", *mode).err
    assert all(word in line for word in [str(path), *words])
    assert not (tmp_path / "run").exists()


def test_a_name_in_a_file_can_neither_forge_a_line_nor_steer_the_terminal(tmp_path, capsys):
    (tmp_path / "arm.urdf").write_text(SLIDER.replace('"slider"', '"a&#x9b;31m&#10;pass: forged"'))
    with pytest.raises(SystemExit):
        main(["inspect", str(tmp_path / "arm.urdf")])
    assert capsys.readouterr().out.startswith(r"a\x9b31m\npass: forged: 1 joints")
    assert "\x1b" not in fails(capsys, "verify", tmp_path / "\x1b[2J").err


def test_bad_input_is_still_one_json_object(capsys):
    report = json.loads(fails(capsys, "run", "shelve", "--json").out)
    assert report["result"] == "unknown" and "shelf" in report["error"]


def test_a_folder_that_holds_something_is_not_written_to(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not empty" in fails(capsys, "run", "shelf", "--out", tmp_path).err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_approving_needs_a_key(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    assert "--key" in fails(capsys, "approve").err


def test_the_audit_battery_says_that_it_needs_egl(tmp_path, capsys, monkeypatch):
    def missing(name):
        raise OSError(name)

    monkeypatch.setenv("MUJOCO_GL", "egl")
    monkeypatch.setattr("ctypes.CDLL", missing)
    assert "libegl1" in fails(capsys, "battery", "audit", "--out", tmp_path / "out").err
    assert not (tmp_path / "out").exists()
