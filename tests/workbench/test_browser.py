"""Real headless Chromium, clicking as a user would."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from playwright.sync_api import expect
from support.graph import DT, PATIENCE, sweep, until, write_scene
from support.records import SLIDER
from support.runs import CAMERA, CLEAR, drive
from support.workbench import CHROMIUM, Page, chromium, workbench

from interlock.client import Arm
from interlock.config.scene import load_scene, parse_scene
from interlock.evidence.explain import explain
from interlock.evidence.verify import verify
from interlock.transport import AuthorityError
from interlock_ros.roster import Roster
from interlock_ros.transport import attach
from interlock_sim.truth import Truth

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="it needs `chromium` on the PATH")

NAME = '<img class="planted" src=x onerror="window.planted=1">{1+1}**b**[a](b)'


def own(graph, scene, turn):
    """As a policy would, turn the arm slowly. Return how that ended."""
    with closing(attach(graph, lead=0.06)) as link:
        link.await_nodes(timeout=PATIENCE)
        try:
            with Arm(link, load_scene(scene), timeout=30.0) as arm:
                arm.send(sweep(turn, 20 * abs(turn), arm.observe().positions), DT)
                return arm.wait().progress
        except AuthorityError as error:
            return error.cause


@pytest.fixture(scope="module")
def browser():
    with chromium("MAP other.test 127.0.0.1") as running:
        yield running


@pytest.fixture
def user(browser):
    page = Page(browser)
    yield page
    page.page.close()


def test_a_recorded_stop_is_found_compared_and_downloaded_offline(user, tmp_path):
    # Every name that a user's files can give is markup, to HTML, Markdown and MDX alike.
    model = tmp_path / "model.urdf"
    named = SLIDER.replace('"slide"', quoteattr(NAME)).replace('"x"', '"slide"')
    model.write_text(named.replace('"slider"', quoteattr(NAME)))
    settings = {"robot": str(model), "clear": CLEAR, "cameras": [CAMERA], "hold_limit": 0.3}
    drive(run := tmp_path / NAME, parse_scene(settings), [0.6, 0.0, 0.1, 0.6])
    first, second = (one.incident for one in explain(run).accounts)
    page = user.page
    with workbench(run) as served:
        page.goto(served.url)
        user.shows(".banner", "RECORDED")
        user.shows(".banner .title", NAME)
        user.shows(".card h2", f"{NAME} would touch an obstacle")
        expect(page.get_by_role("button", name="Stop", exact=True)).to_have_count(0)

        user.click("Next stop")
        user.shows(".card small", f"stop 2 · 1:{second.time - 60:.2f}")
        user.seek(0.01)
        expect(page.locator(".card")).to_have_count(0)
        user.click(f"1:{first.time - 60:.2f}")
        user.shows(".card small", "stop 1")
        page.get_by_label("Stops").click()
        expect(page.locator(".marks .stop")).to_have_count(0)
        expect(page.locator(".marks .owner")).not_to_have_count(0)

        user.tab("Plans")
        for name, end in ((f"{NAME}.csv", 0.6), ("short.csv", 0.2)):
            rows = "\n".join(
                [
                    "slide",
                    *map(str, 0.1 + (end - 0.1) * (1 - np.cos(np.linspace(0, np.pi, 90))) / 2),
                ]
            ).encode()
            file = {"name": name, "mimeType": "text/csv", "buffer": rows}
            page.locator("input[type=file]").set_input_files(file)
            user.shows(".card.wide", name)
        heads, verdicts = (page.locator(f".card.wide tr:nth-child({n}) > *") for n in (1, 2))
        table = dict(zip(heads.all_inner_texts(), verdicts.all_inner_texts(), strict=True))
        assert (table[f"{NAME}.csv"], table["short.csv chosen"]) == ("fail", "pass")

        user.tab("Evidence")
        with page.expect_download() as download:
            user.click("Download evidence")
        assert verify(download.value.path()).id == verify(run).id
        results = ["Execution pass", "Integrity pass", "Task unknown"]
        expect(page.locator(".result h3")).to_have_text(results)

        user.tab("Model")
        user.fill("Or a model", model)
        user.click("Preview")
        user.shows(".banner", "PREVIEW")
        user.shows(".card pre", f"{NAME}: 1 joints")

        assert page.locator(".planted").count() == 0 and page.evaluate("window.planted") is None
        asked = {url for url in user.requests if not url.startswith(("data:", "blob:"))}
        assert asked == {f"{served.url}/"}
    expect(page.locator(".banner .lost")).to_be_visible()


def test_another_page_can_neither_read_nor_frame_nor_connect(user, wall_run, tmp_path):
    attempts = """async ([url, version]) => ({
        read: await fetch(url).then(() => true, () => false),
        loaded: await fetch(url, {mode: "no-cors"}).then(reply => reply.ok, () => false),
        connected: await new Promise(done => {
            const line = new WebSocket(url.replace("http", "ws"), `viser-v${version}`);
            line.onmessage = () => done(true);
            line.onclose = () => done(false);
        }),
        framed: await new Promise(done => {
            const frame = Object.assign(document.createElement("iframe"), {src: url});
            frame.onload = () => done(null);
            document.body.append(frame);
        }),
    })"""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, workbench(wall_run) as served:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        user.page.goto(f"http://127.0.0.1:{other.server_port}/")
        found = user.page.evaluate(attempts, [served.url, version("viser")])
        assert not any(found.values()), found
        assert user.page.frames[1].locator("#root").count() == 0
        # A site that points its own name at loopback would be of the page's own origin.
        assert user.page.goto(f"http://other.test:{served.port}/").status == 403
        other.shutdown()


def test_a_scene_is_run_stopped_drained_and_recovered(user, tmp_path):
    scene = write_scene(tmp_path, {"cameras": {}}, cameras=[])

    with workbench(cwd=tmp_path) as served:
        user.page.goto(served.url)
        user.fill("Or a file", scene)
        user.click("Run scene")
        user.shows(".gauges", "idle")
        (graph,) = Roster.running()
        with ThreadPoolExecutor() as pool:
            owner = pool.submit(own, graph, scene, -2.8)
            until(lambda: owner.done() or Truth.load(graph.run).q[-1, 0] < -0.02)
            user.shows(".banner .badge", "LIVE")
            user.page.get_by_role("button", name="Stop", exact=True).click()
            assert owner.result() == "stopped"
        user.shows(".recovery", "Drained")
        user.shows(".card", "asked for a stop")
        stopped_at = Truth.load(graph.run).q[-1, 0]
        assert stopped_at > -2.7

        user.click("Approve recovery")
        user.shows(".said", "approved recovery")
        assert own(graph, scene, 0.05) == "done"
        user.seek(0.1)
        user.shows(".banner .badge", "PAST")
        user.click("End the run")
        user.shows(".banner", "Integrity pass")
        user.shows(".banner .badge", "RECORDED")
        expect(user.page.get_by_role("button", name="Stop", exact=True)).to_have_count(0)
    assert Truth.load(graph.run).q[-1, 0] == pytest.approx(stopped_at + 0.05, abs=0.01)
    assert verify(graph.run).result == "pass" and not Roster.running()
