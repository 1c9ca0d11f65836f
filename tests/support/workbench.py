"""A workbench in a process of its own, and a page of it in headless Chromium."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright
from support.graph import INTERLOCK, PATIENCE

CHROMIUM = shutil.which("chromium")
expect.set_options(timeout=1000 * PATIENCE)


@contextmanager
def workbench(*arguments, cwd=None):
    """Yield its process, with its `port` and `url`. It must end cleanly when it is asked to."""
    command = [*INTERLOCK, "view", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd) as process:
        try:
            found = re.search(r"http://127\.0\.0\.1:(\d+)", process.stdout.readline())
            process.url, process.port = found[0], int(found[1])
            yield process
        finally:
            process.terminate()
        assert process.wait(PATIENCE) == 0


@contextmanager
def chromium(*options):
    """No name resolves in it, unless an option says otherwise, so it reaches only loopback."""
    rules = ",".join((*options, "MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"))
    flags = ["--enable-unsafe-swiftshader", f"--host-resolver-rules={rules}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            yield browser
        finally:
            browser.close()


class Page:
    """What a user does. Drawing in software is costly, so by default there are few pixels."""

    def __init__(self, browser, size=(1000, 760), scale=0.5):
        viewport = dict(zip(("width", "height"), size, strict=True))
        self.page = browser.new_page(viewport=viewport, device_scale_factor=scale)
        self.page.set_default_timeout(1000 * PATIENCE)
        self.requests = []
        self.page.context.on("request", lambda request: self.requests.append(request.url))

    def button(self, name):
        return self.page.get_by_role("button", name=name).first

    def click(self, name):
        self.button(name).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def fill(self, label, text):
        row = self.page.locator(f'.mantine-Flex-root:has(label:text-is("{label}"))')
        row.locator("input").fill(str(text))

    def seek(self, share):
        box = self.page.locator(".mantine-Slider-track").first.bounding_box()
        self.page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)

    def shows(self, selector, text):
        expect(self.page.locator(selector).first).to_contain_text(text)
