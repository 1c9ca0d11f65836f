"""Requests to a workbench of the test's own, as other pages and other users would make them."""

import os
import socket
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
import viser
from support.workbench import workbench
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from interlock_cli.main import main
from interlock_cli.workbench.server import listen, serving


@pytest.fixture(scope="module")
def port():
    with listen(0) as listener, serving(listener) as server:
        assert server.request_share_url() is None
        yield listener.getsockname()[1]


def get(port, path="/", **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET", path, headers=named)
        response = connection.getresponse()
        response.read()
        return response


def opens(port, origin, host="127.0.0.1"):
    """Whether a WebSocket opens and is sent the scene. It goes to loopback under any name."""
    options = {"origin": origin, "subprotocols": [f"viser-v{viser.__version__}"], "max_size": None}
    try:
        with (
            socket.create_connection(("127.0.0.1", port)) as line,
            connect(f"ws://{host}:{port}", sock=line, **options) as websocket,
        ):
            return bool(websocket.recv())
    except InvalidStatus as refusal:
        assert refusal.response.status_code == 403
        return False


def test_only_its_own_page_gets_a_websocket(port):
    assert opens(port, f"http://127.0.0.1:{port}")
    assert opens(port, f"http://localhost:{port}", "localhost")
    others = (f"http://127.0.0.1:{port + 1}", f"https://127.0.0.1:{port}", "http://other.test")
    for origin in (None, "null", f"http://127.0.0.1:{port}.other.test", *others):
        assert not opens(port, origin), origin


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.other.test"])
def test_a_name_that_was_pointed_at_loopback_gets_nothing(port, host):
    assert get(port, Host=f"{host}:{port}").status == 403
    assert not opens(port, f"http://{host}:{port}", host)


def test_the_page_is_served_alone_and_to_no_other_page(port):
    page = get(port)
    assert page.status == 200 and not page.getheader("Access-Control-Allow-Origin")
    assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")
    assert get(port, Host="localhost:9000").status == 200
    assert get(port, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 200
    assert get(port, Sec_Fetch_Site="same-site", Sec_Fetch_Dest="iframe").status == 403
    assert get(port, Origin="http://other.test").status == 403
    for path in ("/?websocket=ws://other.test", "/?playbackPath=x", "/index.html", "/../x"):
        assert get(port, path).status == 403


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make a request as another user")
def test_another_user_of_the_machine_is_refused(port):
    ask = r"printf 'GET / HTTP/1.1\r\nHost: localhost\r\n\r\n' >&3; head -n 1 <&3"
    command = ["bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{port}; {ask}"]
    assert b" 200 " in subprocess.check_output(command, cwd="/")
    assert b" 403 " in subprocess.check_output(command, cwd="/", user=65534)


def test_it_listens_on_one_loopback_port_and_no_other(wall_run):
    with workbench(wall_run) as process:
        assert get(process.port).status == 200
        sockets = psutil.Process(process.pid).net_connections("inet")
        assert {tuple(one.laddr) for one in sockets} == {("127.0.0.1", process.port)}


def test_a_taken_port_or_a_missing_run_is_bad_input(port, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for arguments, why in ((["--port", port], "another --port"), ([tmp_path], "not a run folder")):
        with pytest.raises(SystemExit, match="2"):
            main(["view", *map(str, arguments)])
        assert why in capsys.readouterr().err
