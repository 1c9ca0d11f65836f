import signal

import pytest
from support.graph import live, write_scene
from support.isolation import own_list_of_graphs  # noqa: F401


@pytest.fixture(autouse=True, scope="module")
def _interruptible():
    """A shell's background jobs ignore Ctrl-C, and their children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def graph(tmp_path):
    with live(write_scene(tmp_path)) as running:
        yield running
