import pytest
from support.isolation import own_list_of_graphs  # noqa: F401
from support.runs import drive, wall_scene


@pytest.fixture(scope="session")
def wall_run(tmp_path_factory, _signing_key):
    """A cube stops at a wall, backs off, stops at it again, and then loses its camera."""
    folder = tmp_path_factory.mktemp("wall")
    drive(folder / "run", wall_scene(folder), [0.6, 0.0, 0.1, 0.6, 0.0, 0.2], blind_after=8.0)
    return folder / "run"
