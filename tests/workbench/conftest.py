import pytest
from support.runs import drive, wall_scene


@pytest.fixture(autouse=True, scope="module")
def _own_list_of_graphs(tmp_path_factory):
    """A workbench in a test must not find a graph that the user is running."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("runtime")))
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        yield


@pytest.fixture(scope="session")
def wall_run(tmp_path_factory, _signing_key):
    """A cube stops at a wall, backs off, stops at it again, and then loses its camera."""
    folder = tmp_path_factory.mktemp("wall")
    drive(folder / "run", wall_scene(folder), [0.6, 0.0, 0.1, 0.6, 0.0, 0.2], blind_after=8.0)
    return folder / "run"
