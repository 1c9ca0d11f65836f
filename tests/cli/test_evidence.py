import json
import shutil

import pytest
from support.runs import drive, wall_scene

from interlock.evidence import keys
from interlock_cli.main import main

COMMANDS = ["verify", "explain", "replay", "export"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    drive(folder / "run", wall_scene(folder), [0.6])
    return folder / "run"


@pytest.fixture
def run(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "run")


@pytest.fixture
def interlock(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr().out
        return stop.value.code, json.loads(printed) if "--json" in arguments else printed

    return call


def results(report):
    return [report[name] for name in ("result", "execution", "evidence", "task")]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_sound_run_passes_with_three_separate_results(interlock, run, command):
    before = sorted(run.rglob("*"))
    code, report = interlock(command, run, "--json")
    assert (code, results(report)) == (0, ["pass", "pass", "pass", "unknown"])
    assert sorted(run.rglob("*")) == before


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", ["record_0.mcap", "scene.json", "seals"])
def test_a_changed_byte_exits_1(interlock, run, command, name):
    data = bytearray((run / "record" / name).read_bytes())
    data[len(data) // 3] ^= 1
    (run / "record" / name).write_bytes(data)
    code, report = interlock(command, run, "--json")
    assert (code, results(report)) == (1, ["fail", "unknown", "fail", "unknown"])


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_run_or_key_exits_2(interlock, run, command):
    assert interlock(command, run / "nowhere")[0] == 2
    assert interlock(command, run, "--key", run / "record/seals")[0] == 2


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_a_third_party_needs_only_the_zip_and_the_public_key(interlock, run, command, monkeypatch):
    packed = interlock("export", run, "--json")[1]["zip"]
    public = keys.public_path(keys.key_path())
    shutil.rmtree(run)
    monkeypatch.setenv("INTERLOCK_KEY", str(run.parent / "no key"))
    code, text = interlock(command, packed)
    assert code == 3 and "unknown key" in text
    assert interlock(command, packed, "--key", public)[0] == 0
    assert not (run.parent / "no key").exists()


def test_a_name_in_a_run_cannot_forge_a_line(interlock, run):
    (run / "x\nevidence   pass\x1b[2J[red]").touch()
    text = interlock("verify", run)[1]
    assert text.count("\n") == 4 and "x\\nevidence   pass\\x1b[2J[red]" in text
