import signal

import pytest
from support.graph import live, write_scene


@pytest.fixture(autouse=True, scope="module")
def _own_list_of_graphs(tmp_path_factory):
    """`interlock stop` in a test must not find a graph that the user is running."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("runtime")))
        # Nor may anything that misses its graph look for one on the network.
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        yield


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
