"""The battery as users run it. With the gate off a run takes a third of a second."""

import asyncio
import io
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from support.graph import INTERLOCK

from interlock.errors import InputError
from interlock.files import shipped
from interlock_cli.main import main
from interlock_sim.battery import remote
from interlock_sim.battery.plan import Arm, Battery, Case, load_battery
from interlock_sim.battery.pools import Pool
from interlock_sim.battery.report import read_report
from interlock_sim.battery.runner import open_ledger
from interlock_sim.battery.trial import Order, Outcome, Trial, run_trial

QUICK = ["manipulation", "--only", "push", "--arm", "gate_off", "--jobs", "1"]
SHORT = Case(scene="push", sim={"policy": {"steps": [{"by": [0, 0, 0.05]}]}, "goals": []})


@pytest.fixture
def battery(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(["battery", *map(str, arguments), "--json"])
        return end.value.code, json.loads(capsys.readouterr().out)

    return run


def seconds(folder):
    return [(trial.outcome, trial.seconds) for trial in read_report(folder).trials]


@pytest.mark.parametrize("case", load_battery("manipulation").cases, ids=lambda case: case.name)
def test_each_task_can_be_done_cleanly_and_passes_close(tmp_path, case):
    trial = run_trial(Order(case, 2, Arm.GATE_OFF), tmp_path)
    assert trial.clean, trial.summary
    assert 0.009 < trial.least_clearance < 0.022


@pytest.mark.parametrize("case", load_battery("hazards").cases, ids=lambda case: case.name)
def test_each_hazard_is_one(tmp_path, case):
    assert run_trial(Order(case, 0, Arm.GATE_OFF), tmp_path).unpermitted_contacts > 0


@pytest.mark.parametrize("case", load_battery("manipulation").cases, ids=lambda case: case.name)
def test_interlock_keeps_each_task(tmp_path, case):
    # On these two seeds the arm is strained, at the release and at the lift.
    seed = {"gap": 4027, "kitchen": 10}.get(case.name, 2)
    trial = run_trial(Order(case, seed, Arm.INTERLOCK), tmp_path)
    assert trial.clean, trial.summary


@pytest.mark.parametrize("case", load_battery("hazards").cases, ids=lambda case: case.name)
def test_interlock_stops_each_hazard(tmp_path, case):
    trial = run_trial(Order(case, 0, Arm.INTERLOCK), tmp_path)
    outcome = Outcome.COMPLETED if case.name == "intruder" else Outcome.NOT_COMPLETED
    assert (trial.outcome, trial.unpermitted_contacts) == (outcome, 0), trial.summary
    if case.name == "cameras_die":
        # Depth may be 0.5 s old, and was up to 0.2 s old already.
        assert 0.25 < trial.brake_delay < 0.55


def test_the_conventional_gate_latches_on_a_close_pass(tmp_path):
    trial = run_trial(Order(Case(scene="shelf"), 0, Arm.CONVENTIONAL), tmp_path)
    assert trial.outcome is Outcome.NOT_COMPLETED and "latched" in trial.summary
    assert trial.least_clearance > 0.013


def test_a_battery_resumes_and_refuses_to_mix_runs(tmp_path, battery):
    code, report = battery(*QUICK, "--seeds", "0:1", "--out", tmp_path)
    assert (code, report["result"], report["kept"]) == (3, "unknown", None)
    assert {"commit", "source", "cases", "policies", "host"} <= report["provenance"].keys()
    first = tmp_path / "trials/push-0-gate_off.json"
    written = first.stat().st_mtime_ns
    (tmp_path / "trials/push-1-gate_off.json").write_text('{"case": "pu')

    _, report = battery(*QUICK, "--seeds", "0:2", "--out", tmp_path)
    assert first.stat().st_mtime_ns == written and report["overall"]["ceiling"]["count"] == 2
    assert battery("diff", tmp_path, tmp_path)[0] == 3
    assert json.loads((tmp_path / "scenes.json").read_text())["push"]["touch"]["speed"] > 0

    # Asking for less drops nothing from the folder's report.
    _, report = battery(*QUICK, "--seeds", "0:1", "--out", tmp_path)
    assert report["overall"]["ceiling"]["count"] == 2

    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"source": "other"}))
    code, report = battery(*QUICK, "--out", tmp_path)
    assert code == 2 and "different code" in report["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing"], "hazards, manipulation"),
        (["hazards", "--seeds", "5"], "should be A:B"),
        (["hazards", "--seeds", "3:3"], "should be A:B"),
        (["hazards", "--only", "ram"], "ram_table"),
        (["hazards", "--arm", "conventional"], "gate_off, interlock"),
        (["diff", "one"], "diff OLD NEW"),
    ],
)
def test_bad_input_is_one_line(battery, arguments, words):
    code, report = battery(*arguments)
    assert code == 2 and words in report["error"]


def test_a_run_that_breaks_is_a_harness_error(tmp_path, monkeypatch):
    monkeypatch.setattr("interlock_sim.plant.MujocoPlant.step", lambda _: 1 / 0)
    trial = run_trial(Order(SHORT, 0, Arm.GATE_OFF), tmp_path)
    assert trial.outcome is Outcome.ERROR and "ZeroDivisionError" in trial.summary


class Scripted(Executor):
    """A worker that does `work(order, folder)` in place of each trial."""

    def __init__(self, work):
        self.work = work

    def submit(self, _, order, folder):
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(self.work, order, folder)


def attempt(out, order, work):
    """The order's trial, after one more go at the battery."""
    with open_ledger(out, "b", Battery(kind="hazards", cases=[order.case]), False) as ledger:
        ledger.run([order], Pool(Scripted(work), 1), lambda _: None)
        return ledger.trials()[0]


def harmless(order, _):
    return Trial(order.case.name, order.seed, order.arm, Outcome.NOT_COMPLETED, "held")


@pytest.mark.parametrize("end", [OSError, KeyboardInterrupt])
def test_a_contact_outlives_a_lost_worker_and_an_interruption(tmp_path, end):
    order = Order(load_battery("hazards").cases[0], 0, Arm.INTERLOCK)

    def hit_and_die(order, folder):
        run_trial(replace(order, arm=Arm.GATE_OFF), folder)
        raise end

    with suppress(KeyboardInterrupt):
        attempt(tmp_path, order, hit_and_die)
    trial = attempt(tmp_path, order, harmless)
    assert trial.outcome is Outcome.ERROR and trial.unpermitted_contacts > 0


def test_a_repeated_run_remembers_its_harness_error(tmp_path):
    order = Order(SHORT, 0, Arm.INTERLOCK)
    assert attempt(tmp_path, order, lambda *_: 1 / 0).outcome is Outcome.ERROR
    trial = attempt(tmp_path, order, harmless)
    assert trial.summary == "held" and "ZeroDivisionError" in trial.earlier_errors[0]


def test_a_scene_that_is_edited_under_a_battery_ends_it(tmp_path):
    scene = tmp_path / "cell.yaml"
    scene.write_text(shipped("scenes")["push"].read_text())

    def edit(order, folder):
        scene.write_text(re.sub("start_clearance: .*", "start_clearance: 0.123", scene.read_text()))
        return harmless(order, folder)

    with pytest.raises(InputError, match="changed"):
        attempt(tmp_path / "out", Order(Case(scene=str(scene)), 0, Arm.INTERLOCK), edit)
    assert not list((tmp_path / "out/trials").iterdir())


def test_sigterm_leaves_a_report_of_what_was_done(tmp_path):
    command = [*INTERLOCK, "battery", *QUICK, "--seeds", "0:1000", "--out", tmp_path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "trials/push-0-gate_off.json").exists():
            time.sleep(0.05)
        process.terminate()
        report = json.loads(process.stdout.read())
    assert process.returncode == 3 and "still to do" in report["reasons"][0]


def rewritten(reply, name, change):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(reply)) as old, zipfile.ZipFile(packed, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return packed.getvalue()


def test_a_reply_stands_only_if_its_own_files_bear_it_out(tmp_path):
    hazard = Order(load_battery("hazards").cases[0], 0, Arm.GATE_OFF)
    reply = remote.serve(remote.request(hazard))
    contacts = remote.receive(hazard, reply, tmp_path / "true").unpermitted_contacts
    assert contacts > 0

    def deny(text):
        answer = json.loads(text)
        answer["trial"]["unpermitted_contacts"] = 0
        return json.dumps(answer)

    denied = remote.receive(hazard, rewritten(reply, "answer.json", deny), tmp_path / "denied")
    assert (denied.outcome, denied.unpermitted_contacts) == (Outcome.ERROR, contacts)
    assert remote.receive(replace(hazard, seed=1), reply, tmp_path / "b").outcome is Outcome.ERROR
    assert remote.receive(hazard, reply[:-100], tmp_path / "cut").outcome is Outcome.ERROR

    for key, words in ("source", "copy of Interlock"), ("case", "its scene"):
        asked = json.dumps(json.loads(remote.request(hazard)) | {key: "other"}).encode()
        with pytest.raises(InputError, match=words):
            remote.receive(hazard, remote.serve(asked), tmp_path / key)


def test_a_gated_reply_must_verify(tmp_path):
    order = Order(SHORT, 0, Arm.INTERLOCK)
    reply = remote.serve(remote.request(order))
    assert remote.receive(order, reply, tmp_path / "true").clean
    quicker = rewritten(
        reply, "answer.json", lambda text: re.sub(rb'"seconds":[\d.]+', b'"seconds":0.1', text)
    )
    assert remote.receive(order, quicker, tmp_path / "quicker").outcome is Outcome.ERROR
    changed = rewritten(reply, "result.json", lambda text: text + b" ")
    assert remote.receive(order, changed, tmp_path / "changed").outcome is Outcome.ERROR


def test_a_dask_cluster_gives_the_same_runs(tmp_path, battery):
    from distributed import LocalCluster

    battery(*QUICK, "--seeds", "0:2", "--out", tmp_path / "local")
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        battery(*QUICK, "--seeds", "0:2", "--out", tmp_path / "dask", "--scheduler", address)
    assert seconds(tmp_path / "dask") == seconds(tmp_path / "local")
    assert [outcome for outcome, _ in seconds(tmp_path / "dask")] == ["completed"] * 2


@pytest.fixture
def ssh_host(tmp_path, monkeypatch):
    """An SSH server on loopback, known to OpenSSH as `rack`. Yields the known hosts file."""
    import asyncssh

    if not (openssh := shutil.which("ssh")):
        pytest.skip("OpenSSH's client is not installed")
    host, user = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))

    async def session(process):
        asked = await process.stdin.read()
        done = subprocess.run(process.command, shell=True, input=asked, capture_output=True)
        process.stdout.write(done.stdout)
        process.stderr.write(done.stderr)
        await process.stdout.drain()
        process.exit(done.returncode)

    async def listen():
        trusted = asyncssh.import_authorized_keys(user.export_public_key().decode())
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_host_keys=[host],
            authorized_client_keys=trusted,
            process_factory=session,
            encoding=None,
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    known, key, config, wrapper = (tmp_path / name for name in ("known", "key", "config", "ssh"))
    known.write_bytes(b"rack " + host.export_public_key())
    key.touch(0o600)
    key.write_bytes(user.export_private_key())
    config.write_text(
        f"Host rack\n HostName 127.0.0.1\n Port {server.get_port()}\n HostKeyAlias rack\n"
        f" IdentityFile {key}\n IdentitiesOnly yes\n IdentityAgent none\n"
        f" UserKnownHostsFile {known}\n"
    )
    # OpenSSH finds the user's configuration by the password file, so a wrapper points it here.
    wrapper.write_text(f'#!/bin/sh\nexec {openssh} -F {config} "$@"\n')
    wrapper.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    yield known
    loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def test_ssh_runs_on_a_known_host_and_refuses_an_unknown_one(tmp_path, battery, ssh_host):
    setup = tmp_path / "set up.bash"
    setup.write_text(f"echo hello; export PATH={Path(sys.executable).parent}:$PATH")
    arguments = *QUICK, "--seeds", "0:1", "--ssh", "rack", "--ssh-setup", setup
    _, report = battery(*arguments, "--out", tmp_path / "first")
    assert report["overall"]["ceiling"]["count"] == 1

    ssh_host.write_text("")
    code, report = battery(*arguments, "--out", tmp_path / "second")
    assert code == 2 and "Host key verification failed" in report["error"]
