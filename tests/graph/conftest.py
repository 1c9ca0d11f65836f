import pytest
from support.graph import live, write_scene


@pytest.fixture(autouse=True, scope="package")
def _own_list_of_graphs(tmp_path_factory):
    """`interlock stop` in a test must not find a graph that the user is running."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("runtime")))
        yield


@pytest.fixture
def graph(tmp_path):
    with live(write_scene(tmp_path)) as running:
        yield running
