"""Every connection here goes to a server that the test itself has opened on 127.0.0.1."""

import json
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support.commands import command

from interlock.ur import dashboard, mock, rtde
from interlock.ur.dashboard import Read, read_status

READS = {
    b"PolyscopeVersion\n",
    b"get robot model\n",
    b"get serial number\n",
    b"robotmode\n",
    b"safetystatus\n",
    b"programState\n",
    b"is in remote control\n",
}


def ask(talk, **options):
    with mock.serving(talk) as (port, heard):
        return read_status(mock.HOST, port, **options), heard


def independent(code):
    """ur-rtde brings its own C++ libraries, so it runs in a process of its own."""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    return json.loads(printed.splitlines()[-1])


def test_ur_rtdes_client_reads_from_the_pretend_dashboard_what_we_do():
    with mock.serving(mock.dashboard()) as (port, heard):
        theirs = independent(f"""
import json, dashboard_client
ur = dashboard_client.DashboardClient("127.0.0.1", {port})
ur.connect()
print(json.dumps([ur.polyscopeVersion(), ur.getRobotModel(), ur.getSerialNumber(), ur.robotmode(),
                  ur.safetystatus(), ur.programState(), str(ur.isInRemoteControl()).lower()]))
""")
        assert set(heard) == READS
        heard.clear()
        ours = read_status(mock.HOST, port)
    assert set(heard) == READS and ours.result == "pass"
    for read, reply in zip(Read, theirs, strict=True):
        assert ours.values[read] in reply or ours.values[read].startswith(reply)


def test_ur_rtdes_client_reads_the_same_joints_from_the_pretend_rtde():
    q = [0.1, -1.2, 1.3, -0.4, 0.5, 6.0]
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((mock.HOST, rtde.PORT))
        except OSError:
            pytest.skip("ur-rtde uses only port 30004, and something else has it")
    with mock.serving(mock.rtde(lambda _: q), rtde.PORT):
        theirs = independent("""
import json, os, rtde_receive
ur = rtde_receive.RTDEReceiveInterface("127.0.0.1", 125.0, ["timestamp", "actual_q"])
print(json.dumps(ur.getActualQ()), flush=True)
os._exit(0)
""")
        with closing(rtde.joints(mock.HOST)) as samples:
            assert next(samples)[1].tolist() == theirs == q


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ("Safetystatus: NORMAL", "pass"),
        ("Safetystatus: REDUCED", "pass"),
        ("Safetystatus: PROTECTIVE_STOP", "fail"),
        ("Safetystatus: FAULT", "fail"),
        ("Safetystatus: NORMALISH", "unknown"),
        ("\x1b[2J[red]NORMAL", "unknown"),
        ("", "unknown"),
    ],
)
def test_safety_decides_and_an_odd_reply_is_shown_as_it_came(reply, result):
    status, _ = ask(mock.dashboard(mock.E_SERIES | {"safetystatus": reply}))
    assert status.result == result
    assert status.not_understood == ({Read.SAFETY: reply} if result == "unknown" else {})
    assert all(line.isprintable() for line in status.lines())


def test_an_old_cb3_is_asked_only_what_it_knows():
    version = {"PolyscopeVersion": "URSoftware 3.5.4.10845 (Mar 15 2018)"}
    status, heard = ask(mock.dashboard(mock.E_SERIES | version))
    assert status.result == "pass"
    assert heard == [b"PolyscopeVersion\n", b"robotmode\n", b"safetymode\n", b"programState\n"]


def test_polyscope_x_is_tried_with_get_when_the_dashboard_is_refused(monkeypatch):
    stopped = mock.POLYSCOPE_X | {"/robotstate/v1/safetymode": {"mode": "EMERGENCY_STOP"}}
    with socket.socket() as closed, mock.serving(mock.rest(stopped)) as (port, heard):
        closed.bind((mock.HOST, 0))
        monkeypatch.setattr(dashboard, "DASHBOARD_PORT", closed.getsockname()[1])
        monkeypatch.setattr(dashboard, "REST_PORT", port)
        status = read_status(mock.HOST)
    assert (status.result, status.values[Read.MODEL]) == ("fail", "UR10e")
    assert {request.split()[0] for request in heard} == {b"GET"}


@pytest.mark.parametrize("safety", [{}, {"/robotstate/v1/safetymode": ["NORMAL"]}])
def test_polyscope_x_without_a_safety_mode_is_unknown(safety):
    status, _ = ask(mock.rest({"/program/v1/state": {"state": "PLAYING"}} | safety), rest=True)
    assert (status.result, status.values[Read.PROGRAM]) == ("unknown", "PLAYING")


@pytest.mark.parametrize("rest", [False, True])
@pytest.mark.parametrize(("size", "pause", "words"), [(1, 0.02, "timed out"), (9999, 0, "longer")])
def test_an_endless_reply_is_cut_off(rest, size, pause, words):
    def talk(peer, *_):
        while True:
            peer.sendall(b"x" * size)
            time.sleep(pause)

    status, _ = ask(talk, timeout=0.3 if pause else 30, rest=rest)
    assert status.result == "unknown" and words in status.problem


def test_another_kind_of_server_is_sent_nothing():
    def talk(peer, lines, heard):
        peer.sendall(b"220 mail ready\r\n")
        heard.extend(lines)

    status, heard = ask(talk)
    assert "220 mail ready" in status.problem and not heard


@pytest.mark.parametrize("flags", [[], ["--rest"]])
def test_mock_needs_no_robot(capsys, flags):
    code, report = command(capsys, "ur", "--mock", *flags)
    assert (code, report["safety"], report["mock"]) == (0, "NORMAL", True)
