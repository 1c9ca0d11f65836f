import pytest
from support.records import record_run, slider_scene, stream
from support.runs import drive, wall_scene


@pytest.fixture
def scene(tmp_path):
    return slider_scene(tmp_path)


@pytest.fixture
def run(tmp_path, scene):
    """A sound run of three seconds, in three files."""
    record_run(tmp_path / "run", scene, stream(3), file_seconds=1.0)
    return tmp_path / "run"


@pytest.fixture(scope="session")
def walled(tmp_path_factory):
    """A real run with noisy depth: out to 0.2, blocked by the wall, and back. Do not change it."""
    folder = tmp_path_factory.mktemp("walled")
    receipts = drive(folder / "run", wall_scene(folder), [0.2, 0.6, 0.1])
    assert [receipt.progress for receipt in receipts] == ["done", "blocked", "done"]
    (folder / "slider.urdf").unlink()  # A run needs no other file.
    return folder / "run"
