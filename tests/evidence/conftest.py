import pytest
from support.records import record_run, slider_scene, stream


@pytest.fixture
def scene(tmp_path):
    return slider_scene(tmp_path)


@pytest.fixture
def run(tmp_path, scene):
    """A sound run of three seconds, in three files."""
    record_run(tmp_path / "run", scene, stream(3), file_seconds=1.0)
    return tmp_path / "run"
